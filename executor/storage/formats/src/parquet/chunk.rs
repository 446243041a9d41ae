//! The pages of a column chunk, read from the file as they are reached.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::footer::Footer;
use super::indexes::page_locations;
use crate::conform::Times;
use firesteel_storage::files::OpenFile;

/// Enough to take many small pages in one call, and little enough to stay in the CPU's cache.
const READ_AHEAD: u64 = 64 << 10;

/// One row group of an open file.
#[derive(Clone)]
pub struct RowGroup {
    pub file: Arc<OpenFile>,
    pub footer: Arc<Footer>,
    pub times: Times,
    pub index: usize,
    /// Those of its rows that are read.
    pub rows: Range<usize>,
    /// How many of them are decoded at a time.
    pub window_rows: usize,
}

impl RowGroup {
    pub fn facts(&self) -> &RowGroupMetaData {
        self.footer.metadata.row_group(self.index)
    }

    pub fn pages(&self, leaf: usize) -> Result<Box<dyn PageReader>> {
        let chunk = self.facts().column(leaf);
        let bytes = Arc::new(ChunkBytes::new(Arc::clone(&self.file), byte_range(chunk)?));
        // With these, a page that is skipped is not even fetched.
        let is_part = self.rows.len() < self.num_rows();
        let locations = is_part.then(|| page_locations(&self.file, self.facts(), chunk)).flatten();
        Ok(Box::new(SerializedPageReader::new(bytes, chunk, self.num_rows(), locations)?))
    }
}

pub fn byte_range(chunk: &ColumnChunkMetaData) -> Result<Range<u64>> {
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
    let start = u64::try_from(start)?;
    Ok(start..start + u64::try_from(chunk.compressed_size())?)
}

impl RowGroups for RowGroup {
    fn num_rows(&self) -> usize {
        self.facts().num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(Some(self.pages(leaf)?))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.facts()))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.footer.metadata
    }
}

pub struct OneChunk(pub Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}

/// A range of a file that is read from front to back.
#[derive(Clone)]
pub struct ChunkBytes {
    file: Arc<OpenFile>,
    end: u64,
    /// The bytes last read, and where they start.
    ahead: Arc<Mutex<(u64, Bytes)>>,
}

impl ChunkBytes {
    pub fn new(file: Arc<OpenFile>, range: Range<u64>) -> Self {
        Self { file, end: range.end, ahead: Arc::new(Mutex::new((range.start, Bytes::new()))) }
    }

    /// All of a file, of which the last `bytes` are read at once.
    pub fn last(file: Arc<OpenFile>, bytes: u64) -> io::Result<Self> {
        let (start, end) = (file.size().saturating_sub(bytes), file.size());
        Ok(Self { ahead: Arc::new(Mutex::new((start, file.read(start..end)?))), file, end })
    }

    /// At least `length` bytes from `start`.
    fn at_least(&self, start: u64, length: usize) -> io::Result<Bytes> {
        let mut ahead = self.ahead.lock();
        let end = start.saturating_add(length as u64);
        if start < ahead.0 || end > ahead.0 + ahead.1.len() as u64 {
            let limit = start.saturating_add(READ_AHEAD).min(self.end).min(self.file.size());
            let some = self.file.read_some(start..end.max(limit))?;
            *ahead = (start, if some.len() < length { self.file.read(start..end)? } else { some });
        }
        Ok(ahead.1.slice((start - ahead.0) as usize..))
    }
}

impl Length for ChunkBytes {
    fn len(&self) -> u64 {
        self.file.size()
    }
}

impl ChunkReader for ChunkBytes {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor> {
        Ok(Cursor { chunk: self.clone(), next: start, pending: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.at_least(start, length).map_err(ParquetError::from)?.slice(..length))
    }
}

/// Reads a page's header, whose length is not known beforehand.
pub struct Cursor {
    chunk: ChunkBytes,
    next: u64,
    pending: Bytes,
}

impl Read for Cursor {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.pending.is_empty() {
            self.pending = self.chunk.at_least(self.next, 1)?;
            self.next += self.pending.len() as u64;
        }
        bytes::Buf::reader(&mut self.pending).read(out)
    }
}
