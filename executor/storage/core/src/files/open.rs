//! Reading a file's bytes on the thread that decodes them.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::{Buf, Bytes};
use datafusion_common::{DataFusionError, Result};
use firesteel_functions::SparkError;
use parking_lot::Mutex;
use rustix::buffer::spare_capacity;

use super::DataFile;
use crate::error::{io_failure, malformed, refusal};
use crate::store::pending::Pending;
use crate::store::remote::Bucket;
use crate::store::{Storage, Store};

pub const MISSING: &str = "FAILED_READ_FILE.FILE_NOT_EXIST";
/// A file up to this size is read in one call.
const SMALL_FILE: u64 = 128 << 10;
/// How far a request to an object store grows by reading ahead, or by joining ranges.
const REQUEST_BYTES: u64 = 8 << 20;
/// The most that is fetched before it is needed.
const EXPECTED_BYTES: u64 = 64 << 20;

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
    /// With the ranges that have been asked for ahead.
    Remote(Bucket, Mutex<Vec<(Range<u64>, Fetch)>>),
}

enum Fetch {
    Started(Pending<Bytes>),
    Done(Bytes),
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
            Store::Remote(bucket) => Origin::Remote(bucket, Mutex::default()),
        };
        let mut file = Self { listed: listed.clone(), origin, failed: OnceLock::new() };
        if listed.size <= SMALL_FILE {
            file.origin = Origin::Memory(file.read(0..listed.size).map_err(|e| file.error(e))?);
        }
        Ok(file.into())
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.listed.size
    }

    /// How much is worth reading at once, given that `local` is from a disk.
    pub fn stride(&self, local: u64) -> u64 {
        if matches!(self.origin, Origin::Remote(..)) { REQUEST_BYTES } else { local }
    }

    /// Starts fetching these ranges side by side, in place of those expected before.
    pub fn expect(&self, mut ranges: Vec<Range<u64>>) {
        let Origin::Remote(bucket, expected) = &self.origin else { return };
        ranges.sort_by_key(|range| range.start);
        let joined = itertools::Itertools::coalesce(ranges.into_iter(), |a, b| {
            let is_near = b.start <= a.end + SMALL_FILE && b.end - a.start <= REQUEST_BYTES;
            if is_near { Ok(a.start..b.end.max(a.end)) } else { Err((a, b)) }
        });
        let mut total = 0;
        let fits = |range: &Range<u64>| {
            total += range.end - range.start;
            total <= EXPECTED_BYTES && range.end <= self.size()
        };
        let start =
            |range: Range<u64>| (range.clone(), Fetch::Started(bucket.fetch(&self.listed, range)));
        *expected.lock() = joined.take_while(fits).map(start).collect();
    }

    /// Waits for a range of the file's bytes.
    pub fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.start > range.end || range.end > self.size() {
            return Err(io::Error::other("it refers to bytes past its end"));
        }
        let within = |start: u64| (range.start - start) as usize..(range.end - start) as usize;
        self.noting(match &self.origin {
            Origin::Memory(bytes) => Ok(bytes.slice(within(0))),
            Origin::Local(file) => read_exactly(file, range.start, within(0).len()),
            Origin::Remote(bucket, expected) => {
                let mut expected = expected.lock();
                let covers = |(fetched, _): &(Range<u64>, _)| {
                    fetched.start <= range.start && range.end <= fetched.end
                };
                let Some(place) = expected.iter().position(covers) else {
                    return self.noting(bucket.fetch(&self.listed, range).wait());
                };
                let (fetched, bytes) = match expected.swap_remove(place) {
                    (fetched, Fetch::Started(pending)) => (fetched, self.noting(pending.wait())?),
                    (fetched, Fetch::Done(bytes)) => (fetched, bytes),
                };
                expected.push((fetched.clone(), Fetch::Done(bytes.clone())));
                Ok(bytes.slice(within(fetched.start)))
            }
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
    /// What has yet to be asked for.
    range: Range<u64>,
    step: u64,
    ready: Bytes,
    next: Option<Pending<Bytes>>,
}

impl Section {
    /// Reads nothing until its first bytes are asked for.
    pub fn new(file: &Arc<OpenFile>, range: Range<u64>) -> Self {
        Self { file: Arc::clone(file), range, step: 8 << 10, ready: Bytes::new(), next: None }
    }

    fn advance(&mut self) -> Range<u64> {
        self.step = self.file.stride(256 << 10).min(self.step * 4);
        let start = self.range.start.min(self.range.end);
        self.range.start = self.range.end.min(start + self.step);
        start..self.range.start
    }
}

impl io::BufRead for Section {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.ready.is_empty() {
            let file = Arc::clone(&self.file);
            self.ready = match self.next.take() {
                Some(pending) => file.noting(pending.wait())?,
                None => file.read(self.advance())?,
            };
            if let Origin::Remote(bucket, _) = &file.origin
                && self.step > SMALL_FILE
            {
                self.next = Some(bucket.fetch(&file.listed, self.advance()));
            }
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
