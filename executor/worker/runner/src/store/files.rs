//! One shuffle's files on this executor: an index, and as many data files as tasks wrote at once.
//!
//! Files are only appended to and never synced. Blocks count for nothing until a record in the
//! index names them, so a crash at any point leaves whole outputs or none.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, IoSlice, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::index::{self, Extent, Output};
use crate::Block;

pub const INDEX_EXTENSION: &str = "index";

pub struct ShuffleFiles {
    shuffle: u64,
    dirs: Arc<[PathBuf]>,
    appends: Mutex<Appends>,
    data: RwLock<Vec<Arc<File>>>,
    /// By generation and map. A later attempt replaces an earlier one.
    outputs: RwLock<BTreeMap<(u32, u32), Arc<Output>>>,
}

#[derive(Default)]
struct Appends {
    /// Made before any data file and deleted after them, so a restart finds every file.
    index: Option<Tail>,
    /// The data files that no task is writing to, with their numbers.
    idle: Vec<(u32, Tail)>,
    deleted: bool,
}

/// The end of a file's sound contents. What a failed write leaves past it is written over.
struct Tail {
    file: Arc<File>,
    length: u64,
}

impl ShuffleFiles {
    pub fn new(shuffle: u64, dirs: Arc<[PathBuf]>) -> Self {
        let (appends, data, outputs) = Default::default();
        Self { shuffle, dirs, appends, data, outputs }
    }

    /// Takes up the outputs that an earlier process recorded and whose blocks are all there.
    pub fn recover(&self) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).open(self.index_path())?;
        let mut records = Vec::new();
        file.read_to_end(&mut records)?;
        let (outputs, length) = index::parse(&records);
        file.set_len(length as u64)?;
        self.appends.lock().index = Some(Tail { file: Arc::new(file), length: length as u64 });

        // These are never appended to, or a cut file could grow back under its old records.
        let files: Vec<_> = (0..).map_while(|n| File::open(self.data_path(n)).ok()).collect();
        let lengths = files.iter().map(|file| Ok(file.metadata()?.len()));
        let lengths = lengths.collect::<io::Result<Vec<_>>>()?;
        *self.data.write() = files.into_iter().map(Arc::new).collect();

        let present = |block: &Extent| lengths.get(block.file as usize) >= Some(&block.end());
        let whole = outputs.into_iter().filter(|output| output.blocks.iter().all(present));
        whole.for_each(|output| self.hold(output));
        Ok(())
    }

    /// Writes blocks to one data file, and adds where they lie to `output`.
    pub fn append(&self, blocks: &[Block], output: &mut Output) -> io::Result<()> {
        if blocks.is_empty() {
            return Ok(());
        }
        let (file, mut tail) = self.take_data_file()?;
        let mut offset = tail.length;
        let extents = blocks.iter().map(|block| {
            let length = u32::try_from(block.data.len())
                .map_err(|_| io::Error::other("a shuffle block must be smaller than 4 GiB"))?;
            let checksum = crc32fast::hash(&block.data);
            let extent = Extent { reduce: block.reduce, file, offset, length, checksum };
            offset = extent.end();
            Ok(extent)
        });
        let written = extents.collect::<io::Result<Vec<_>>>().and_then(|extents| {
            let mut slices: Vec<_> = blocks.iter().map(|block| IoSlice::new(&block.data)).collect();
            tail.append(&mut slices)?;
            output.blocks.extend(extents);
            Ok(())
        });
        self.appends.lock().idle.push((file, tail));
        written
    }

    /// Records a finished output, which can be read from now on and after a restart.
    pub fn publish(&self, mut output: Output) -> io::Result<()> {
        output.blocks.sort_by_key(|block| block.reduce);
        output.blocks.shrink_to_fit();
        let record = output.to_record();
        let mut appends = self.appends.lock();
        self.index(&mut appends)?.append(&mut [IoSlice::new(&record)])?;
        self.hold(output);
        Ok(())
    }

    pub fn output(&self, generation: u32, map: u32) -> Option<Arc<Output>> {
        self.outputs.read().get(&(generation, map)).cloned()
    }

    /// In order of generation and map.
    pub fn outputs(&self) -> Vec<Arc<Output>> {
        self.outputs.read().values().cloned().collect()
    }

    pub fn read(&self, file: u32, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let file = self.data.read().get(file as usize).cloned();
        file.ok_or(io::ErrorKind::NotFound)?.read_exact_at(into, offset)
    }

    /// Removes the files. A task that is still writing can make no new one.
    pub fn delete(&self) -> io::Result<()> {
        let mut appends = self.appends.lock();
        let had_index = appends.index.is_some();
        *appends = Appends { deleted: true, ..Appends::default() };
        let data = std::mem::take(&mut *self.data.write());
        let paths = (0..data.len()).rev().map(|number| self.data_path(number));
        paths
            .chain(had_index.then(|| self.index_path()))
            .map(fs::remove_file)
            .fold(Ok(()), Result::and)
    }

    fn hold(&self, output: Output) {
        self.outputs.write().insert((output.generation, output.map), Arc::new(output));
    }

    fn take_data_file(&self) -> io::Result<(u32, Tail)> {
        let mut appends = self.appends.lock();
        if let Some(idle) = appends.idle.pop() {
            return Ok(idle);
        }
        self.index(&mut appends)?;
        let number = self.data.read().len();
        let tail = Tail::create(self.data_path(number))?;
        self.data.write().push(Arc::clone(&tail.file));
        Ok((number as u32, tail))
    }

    fn index<'a>(&self, appends: &'a mut Appends) -> io::Result<&'a mut Tail> {
        if appends.deleted {
            return Err(released());
        }
        match &mut appends.index {
            Some(index) => Ok(index),
            none => Ok(none.insert(Tail::create(self.index_path())?)),
        }
    }

    fn index_path(&self) -> PathBuf {
        self.dirs[0].join(format!("{}.{INDEX_EXTENSION}", self.shuffle))
    }

    fn data_path(&self, number: usize) -> PathBuf {
        let dir = &self.dirs[(self.shuffle as usize).wrapping_add(number) % self.dirs.len()];
        dir.join(format!("{}-{number}.data", self.shuffle))
    }
}

pub fn released() -> io::Error {
    io::Error::other("the shuffle has been released")
}

impl Tail {
    fn create(path: PathBuf) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(true).open(path)?;
        Ok(Self { file: Arc::new(file), length: 0 })
    }

    fn append(&mut self, mut slices: &mut [IoSlice]) -> io::Result<()> {
        let mut end = self.length;
        while !slices.is_empty() {
            let write = || rustix::io::pwritev(&self.file, slices, end);
            let written = rustix::io::retry_on_intr(write)?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            end += written as u64;
            IoSlice::advance_slices(&mut slices, written);
        }
        self.length = end;
        Ok(())
    }
}
