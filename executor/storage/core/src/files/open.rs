//! Reading a file's bytes on the thread that decodes them.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::{Buf, Bytes};
use datafusion_common::{DataFusionError, Result};
use firesteel_functions::SparkError;
use rustix::buffer::spare_capacity;

use super::DataFile;
use super::ahead::{Extent, Fetches, Need, Object};
use crate::error::{io_failure, malformed, refusal};
use crate::store::{Location, Storage, Store};

pub const MISSING: &str = "FAILED_READ_FILE.FILE_NOT_EXIST";
/// A file up to this size is read in one call.
pub const SMALL_FILE: u64 = 128 << 10;
/// The most that a [`Section`] reads from a disk at once.
const LOCAL_STEP: u64 = 256 << 10;

/// A file from which ranges are read, on a disk or in an object store.
pub struct OpenFile {
    /// The file as it was listed. A read fails if it has changed since.
    pub listed: DataFile,
    origin: Origin,
    /// Decoders flatten errors into text, so the file itself remembers that storage failed.
    failed: OnceLock<ErrorKind>,
}

enum Origin {
    Memory(Bytes),
    Local(File),
    Remote(Arc<Object>, Fetches),
}

fn failure(listed: &DataFile, kind: ErrorKind, cause: impl Display) -> DataFusionError {
    let path = &listed.location;
    let missing = "Either it was removed, and REFRESH TABLE or a new DataFrame would list the \
                   files again, or the driver and the executors do not share its volume";
    match kind {
        ErrorKind::NotFound => refusal(MISSING, format!("Cannot find {path}. {missing}.")),
        _ => io_failure("read", path, cause),
    }
}

impl OpenFile {
    /// Opens a file. A small one is read whole.
    pub fn open(listed: &DataFile, storage: &Storage) -> Result<Arc<Self>> {
        Self::open_with(listed, storage, None)
    }

    /// The same, for a file of which a scan has been fetching parts ahead.
    pub fn open_with(
        listed: &DataFile,
        storage: &Storage,
        fetches: Option<Fetches>,
    ) -> Result<Arc<Self>> {
        let local = || {
            let file = File::open(listed.location.local())?;
            if file.metadata()?.len() != listed.size {
                return Err(io::Error::other(
                    "it has changed since it was listed; run REFRESH TABLE",
                ));
            }
            Ok(Origin::Local(file))
        };
        let origin = match storage.of(&listed.location)? {
            Store::Local => local().map_err(|cause| failure(listed, cause.kind(), cause))?,
            Store::Remote(bucket) => {
                let object = Object { bucket, file: listed.clone() };
                Origin::Remote(object.into(), fetches.unwrap_or_else(Fetches::alone))
            }
        };
        let mut file = Self { listed: listed.clone(), origin, failed: OnceLock::new() };
        if listed.size <= SMALL_FILE {
            file.origin = Origin::Memory(file.read(0..listed.size).map_err(|e| file.error(e))?);
        }
        Ok(file.into())
    }

    /// A file that lies nowhere, of lines that a query has given.
    pub fn in_memory(content: Bytes) -> Arc<Self> {
        let location = Location::default().child("a batch of lines");
        let listed = DataFile { location, size: content.len() as u64, ..DataFile::default() };
        Arc::new(Self { listed, origin: Origin::Memory(content), failed: OnceLock::new() })
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.listed.size
    }

    /// Starts fetching extents that the reader will need. A disk has no need of this.
    pub fn expect(&self, extents: Vec<Extent>) {
        if let Origin::Remote(object, fetches) = &self.origin {
            fetches.expect(object, extents);
        }
    }

    /// Says that the reader is done with the extents of the groups before this one.
    pub fn enter_group(&self, group: u64) {
        if let Origin::Remote(_, fetches) = &self.origin {
            fetches.enter_group(group);
        }
    }

    /// Waits for a range of the file's bytes.
    pub fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let length = range.end.saturating_sub(range.start) as usize;
        let first = self.read_some(range.clone())?;
        if first.len() >= length {
            return Ok(first.slice(..length));
        }
        let mut bytes = Vec::with_capacity(length);
        bytes.extend_from_slice(&first);
        while bytes.len() < length {
            let more = self.read_some(range.start + bytes.len() as u64..range.end)?;
            bytes.extend_from_slice(&more[..more.len().min(length - bytes.len())]);
        }
        Ok(bytes.into())
    }

    /// Bytes from the start of `range`, with no copy: those that were fetched ahead, which may be
    /// more or fewer than the range has, or else all of it.
    pub fn read_some(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.start > range.end || range.end > self.size() {
            return Err(io::Error::other("it refers to bytes past its end"));
        }
        let (start, end) = (range.start as usize, range.end as usize);
        self.noting(match &self.origin {
            _ if range.is_empty() => Ok(Bytes::new()),
            Origin::Memory(bytes) => Ok(bytes.slice(start..end)),
            Origin::Local(file) => read_exactly(file, range.start, end - start),
            Origin::Remote(object, fetches) => fetches
                .read(range.start)
                .unwrap_or_else(|| object.bucket.fetch(&object.file, range).wait()),
        })
    }

    fn noting<T>(&self, outcome: io::Result<T>) -> io::Result<T> {
        outcome.inspect_err(|cause| _ = self.failed.set(cause.kind()))
    }

    /// The error for a failure to decode: worth a retry only if storage was its cause.
    pub fn error(&self, cause: impl Display) -> DataFusionError {
        match self.failed.get() {
            Some(kind) => failure(&self.listed, *kind, cause),
            None => malformed(&self.listed.location, cause),
        }
    }

    /// The same, except that a cause with a condition of its own keeps it.
    pub fn error_of(&self, cause: &(dyn std::error::Error + 'static)) -> DataFusionError {
        match SparkError::find(cause) {
            Some(named) => {
                let message = format!("In {}: {}", self.listed.location, named.message);
                SparkError { message, ..named.clone() }.into()
            }
            None => self.error(cause),
        }
    }
}

/// A range of a file, read from its start. It reads further ahead the further it has come.
pub struct Section {
    file: Arc<OpenFile>,
    /// What has yet to be read from the file.
    range: Range<u64>,
    step: u64,
    ready: Bytes,
}

impl Section {
    /// Reads nothing until its first bytes are asked for.
    pub fn new(file: &Arc<OpenFile>, range: Range<u64>) -> Self {
        Self { file: Arc::clone(file), range, step: 8 << 10, ready: Bytes::new() }
    }

    /// Once it has come so far that it is no mere look, the rest is fetched ahead.
    fn expect_rest(&self) {
        if let Origin::Remote(object, fetches) = &self.file.origin
            && self.step == LOCAL_STEP
            && !fetches.covers(self.range.start)
        {
            let rest = Extent { group: 0, range: self.range.clone(), need: Need::Once };
            fetches.expect(object, vec![rest]);
        }
    }
}

impl io::BufRead for Section {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.ready.is_empty() && !self.range.is_empty() {
            self.step = LOCAL_STEP.min(self.step * 4);
            self.expect_rest();
            let Range { start, end } = self.range;
            self.ready = self.file.read_some(start..end.min(start + self.step))?;
            self.ready.truncate((end - start) as usize);
            self.range.start += self.ready.len() as u64;
        }
        Ok(&self.ready)
    }

    fn consume(&mut self, count: usize) {
        self.ready.advance(count);
    }
}

impl Read for Section {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        io::BufRead::fill_buf(self)?;
        (&mut self.ready).reader().read(out)
    }
}

/// Into a buffer that has not been zeroed first.
fn read_exactly(file: &File, start: u64, length: usize) -> io::Result<Bytes> {
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length {
        let at = start + bytes.len() as u64;
        if rustix::io::retry_on_intr(|| rustix::io::pread(file, spare_capacity(&mut bytes), at))?
            == 0
        {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    bytes.truncate(length);
    Ok(bytes.into())
}
