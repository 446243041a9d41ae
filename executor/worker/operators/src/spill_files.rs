//! The files that operators spill to. Each block's checksum stays in memory, and is checked as the
//! block is read.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use bytes::Bytes;
use datafusion_common::Result;
use datafusion_execution::spill_file::{SpillFile, SpillWriter, TempFileFactory};
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempPath};

const BLOCK_BYTES: usize = 128 << 10;

/// Makes files in each of some folders in turn.
pub(crate) struct SpillFiles {
    folders: Vec<PathBuf>,
    made: AtomicUsize,
    bytes: Arc<AtomicU64>,
}

impl SpillFiles {
    pub(crate) fn new(folders: Vec<PathBuf>) -> Self {
        Self { folders, made: AtomicUsize::new(0), bytes: Arc::default() }
    }

    /// What all its files hold now.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }
}

impl TempFileFactory for SpillFiles {
    fn create_temp_file(&self, _purpose: &str) -> Result<Arc<dyn SpillFile>> {
        let folder = &self.folders[self.made.fetch_add(1, Relaxed) % self.folders.len()];
        let (path, all_bytes) =
            (NamedTempFile::new_in(folder)?.into_temp_path(), self.bytes.clone());
        Ok(Arc::new(Spilled(Arc::new(Blocks { path, written: Mutex::default(), all_bytes }))))
    }
}

/// It is open only while it is written or read, and goes with its last user.
struct Blocks {
    path: TempPath,
    written: Mutex<Vec<Block>>,
    all_bytes: Arc<AtomicU64>,
}

#[derive(Clone, Copy)]
struct Block {
    start: u64,
    length: usize,
    checksum: u32,
}

impl Blocks {
    fn size(&self) -> u64 {
        self.written.lock().last().map_or(0, |last| last.start + last.length as u64)
    }

    fn read(&self, file: &File, Block { start, length, checksum }: Block) -> Result<Bytes> {
        let mut bytes = vec![0; length];
        file.read_exact_at(&mut bytes, start)?;
        if crc32fast::hash(&bytes) != checksum {
            let message = format!("the spill file {} is damaged", self.path.display());
            return Err(io::Error::other(message).into());
        }
        Ok(bytes.into())
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        self.all_bytes.fetch_sub(self.size(), Relaxed);
    }
}

struct Spilled(Arc<Blocks>);

impl SpillFile for Spilled {
    fn path(&self) -> Option<&std::path::Path> {
        Some(&self.0.path)
    }

    fn size(&self) -> Option<u64> {
        Some(self.0.size())
    }

    fn read_stream(&self) -> Result<BoxStream<'static, Result<Bytes>>> {
        let (blocks, file) = (Arc::clone(&self.0), File::open(&self.0.path)?);
        let read = (0..).map_while(move |index| {
            let block = blocks.written.lock().get(index).copied();
            block.map(|block| blocks.read(&file, block))
        });
        Ok(stream::iter(read).boxed())
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        let file = File::options().append(true).open(&self.0.path)?;
        let blocks = BlockWriter { blocks: Arc::clone(&self.0), file };
        Ok(Box::new(Buffered(io::BufWriter::with_capacity(BLOCK_BYTES, blocks))))
    }
}

/// Each write is a block.
struct BlockWriter {
    blocks: Arc<Blocks>,
    file: File,
}

impl Write for BlockWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (start, length) = (self.blocks.size(), bytes.len().min(BLOCK_BYTES));
        self.file.write_all(&bytes[..length])?;
        let checksum = crc32fast::hash(&bytes[..length]);
        self.blocks.written.lock().push(Block { start, length, checksum });
        self.blocks.all_bytes.fetch_add(length as u64, Relaxed);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Buffered(io::BufWriter<BlockWriter>);

impl Write for Buffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl SpillWriter for Buffered {
    fn finish(&mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}

#[cfg(test)]
mod tests {
    use firesteel_worker::TaskError;
    use futures::TryStreamExt;
    use futures::executor::block_on;

    use super::*;

    #[test]
    fn bytes_come_back_unless_one_has_changed_and_then_the_task_is_tried_again() {
        let folder = tempfile::tempdir().unwrap();
        let files = SpillFiles::new(vec![folder.path().into()]);
        let (file, content) = (files.create_temp_file("").unwrap(), b"rows ".repeat(100_000));
        let mut writer = file.open_writer().unwrap();
        content.chunks(200_001).for_each(|piece| writer.write_all(piece).unwrap());
        writer.finish().unwrap();
        let read = || block_on(file.read_stream().unwrap().try_collect::<Vec<_>>());
        assert_eq!((read().unwrap().concat(), files.bytes()), (content, 500_000));

        let opened = File::options().write(true).open(file.path().unwrap()).unwrap();
        opened.write_all_at(b"?", 300_000).unwrap();
        let failure = crate::task_error(read().unwrap_err());
        assert!(matches!(failure, TaskError::Failed { repeats: false, .. }));

        drop((file, writer));
        assert_eq!((files.bytes(), folder.path().read_dir().unwrap().count()), (0, 0));
    }
}
