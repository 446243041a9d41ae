//! Reading a file's bytes on the thread that decodes them.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use datafusion_common::{DataFusionError, Result};

use super::{DataFile, Location};
use crate::error::{io_failure, malformed};

pub struct OpenFile {
    pub location: Location,
    pub size: u64,
    /// By this machine's copy of the file, which need not be the driver's.
    pub modified: SystemTime,
    file: File,
    /// Decoders flatten errors into text, so the file itself remembers that storage failed.
    failed: AtomicBool,
}

impl OpenFile {
    pub fn open(listed: &DataFile) -> Result<Arc<Self>> {
        let location = listed.location.clone();
        let failure = |cause| io_failure("read", &location, cause);
        let file = File::open(location.local()).map_err(failure)?;
        let facts = file.metadata().map_err(failure)?;
        if facts.len() != listed.size {
            let cause = "it has changed since it was listed; run REFRESH TABLE";
            return Err(io_failure("read", &location, cause));
        }
        let modified = facts.modified().map_err(failure)?;
        Ok(Arc::new(Self { location, size: listed.size, modified, file, failed: false.into() }))
    }

    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        if range.start > range.end || range.end > self.size {
            return Err(io::Error::other("it refers to bytes past its end"));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.read_at(&mut bytes, range.start)?;
        Ok(bytes)
    }

    fn read_at(&self, out: &mut [u8], offset: u64) -> io::Result<()> {
        let read = self.file.read_exact_at(out, offset);
        read.inspect_err(|_| self.failed.store(true, Ordering::Relaxed))
    }

    /// The error for a failure to decode: worth a retry only if storage was its cause.
    pub fn error(&self, cause: impl Display) -> DataFusionError {
        match self.failed.load(Ordering::Relaxed) {
            true => io_failure("read", &self.location, cause),
            false => malformed(&self.location, cause),
        }
    }
}

/// A range of a file, read from its start.
pub struct Section {
    pub file: Arc<OpenFile>,
    pub range: Range<u64>,
}

impl Read for Section {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.range.end.saturating_sub(self.range.start).min(out.len() as u64);
        self.file.read_at(&mut out[..count as usize], self.range.start)?;
        self.range.start += count;
        Ok(count as usize)
    }
}
