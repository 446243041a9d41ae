//! A flat column chunk that is dictionary-encoded throughout, read as keys.
//!
//! Keys are cheap to unpack. Values are then looked up only for the rows that survive, and a
//! filter can be run on the dictionary instead of the rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{DataType, Field};
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;

use super::chunk::RowGroup;
use super::dictionary::DictionaryPage;
use super::hybrid::{decode_bits, decode_keys};
use crate::conform::conform;
use firesteel_storage::scan::window::{Column, Dictionary};

/// Between nulls that are this far apart on average, keys are copied in runs.
const SHORTEST_COPIED_RUN: usize = 10;
/// A page is decoded whole, and a few bytes can claim billions of rows.
const MAX_PAGE_ROWS: usize = 1 << 24;

pub struct KeyReader {
    pages: Box<dyn PageReader>,
    dictionary: Arc<Dictionary>,
    is_optional: bool,
    /// Decoded pages, each with the number of its first row.
    decoded: VecDeque<(usize, UInt32Array)>,
    /// The first row of the page that `pages` gives next.
    next_row: usize,
}

/// Whether the footer promises that a chunk can be read as keys.
pub fn holds_only_keys(chunk: &ColumnChunkMetaData) -> bool {
    let is_keys =
        |encoding| matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
    match chunk.page_encoding_stats_mask() {
        Some(of_pages) => {
            of_pages.encodings().next().is_some() && of_pages.encodings().all(is_keys)
        }
        // This list also has the encodings of the dictionary and of the nulls.
        None => {
            chunk.encodings().any(is_keys)
                && chunk.encodings().all(|encoding| is_keys(encoding) || encoding == Encoding::RLE)
        }
    }
}

impl KeyReader {
    /// `None` if the chunk must be left to the general decoder after all.
    pub fn open(
        group: &RowGroup,
        leaf: usize,
        decoded: &Field,
        wanted: &DataType,
    ) -> Result<Option<Self>> {
        let column = group.facts().column(leaf).column_descr();
        let mut pages = group.pages(leaf)?;
        let Some(Page::DictionaryPage { buf, num_values, .. }) = pages.get_next_page()? else {
            return Ok(None);
        };
        let page = DictionaryPage { group, bytes: buf, count: num_values };
        let values = conform(&page.decode(column, decoded)?, wanted, &group.times)?;
        Ok(Some(Self {
            pages,
            dictionary: Arc::new(Dictionary { values, rows: group.num_rows() }),
            is_optional: column.max_def_level() > 0,
            decoded: VecDeque::new(),
            next_row: 0,
        }))
    }

    /// Rows that come after all those read before. Pages in between are not decompressed.
    /// `None` if the rest of the chunk must be left to the general decoder.
    pub fn read(&mut self, rows: Range<usize>) -> Result<Option<Column>> {
        self.decoded.retain(|(first, keys)| first + keys.len() > rows.start);
        while self.next_row < rows.end {
            let next = self.pages.peek_next_page()?;
            let count = next.and_then(|page| page.num_rows.or(page.num_levels));
            let count = count.filter(|&count| count <= self.dictionary.rows - self.next_row);
            let count =
                count.ok_or_else(|| corrupt("a column's pages do not add up to its rows"))?;
            if self.next_row + count <= rows.start {
                self.pages.skip_next_page()?;
            } else if count > MAX_PAGE_ROWS {
                return Ok(None);
            } else {
                let keys = self.decode_page(count)?;
                self.decoded.push_back((self.next_row, keys));
            }
            self.next_row += count;
        }
        let within = |(first, keys): &(usize, UInt32Array)| {
            let (start, end) = (rows.start.max(*first), rows.end.min(first + keys.len()));
            keys.slice(start - first, end - start)
        };
        let pieces: Vec<_> = self.decoded.iter().map(within).collect();
        let keys = match &pieces[..] {
            [whole] => whole.clone(),
            _ => {
                let pieces: Vec<_> = pieces.iter().map(|piece| piece as &dyn Array).collect();
                arrow::compute::concat(&pieces)?.as_primitive().clone()
            }
        };
        Ok(Some(Column::Coded { dictionary: Arc::clone(&self.dictionary), keys }))
    }

    fn decode_page(&mut self, rows: usize) -> Result<UInt32Array> {
        let page = self.pages.get_next_page()?.ok_or_else(|| corrupt("a page is missing"))?;
        let (levels, keys) = split_page(&page, self.is_optional)
            .ok_or_else(|| corrupt("a page is not encoded as the footer says"))?;
        let present = self.is_optional.then(|| decode_bits(levels, rows)).transpose()?;
        let keys = decode_keys(keys, present.as_ref().map_or(rows, BooleanBuffer::count_set_bits))?;

        let size = self.dictionary.values.len() as u32;
        if !keys.is_empty() && keys.iter().fold(0, |most, &key| key.max(most)) >= size {
            return Err(corrupt("a key lies outside its dictionary"));
        }
        Ok(match present.filter(|_| keys.len() < rows) {
            None => keys.into(),
            Some(present) => UInt32Array::new(
                spread(&keys, &present, size).into(),
                Some(NullBuffer::new(present)),
            ),
        })
    }
}

/// The keys in the rows that are `present`, and `null` in the others.
fn spread(mut keys: &[u32], present: &BooleanBuffer, null: u32) -> Vec<u32> {
    let rows = present.len();
    if (rows - keys.len()) * SHORTEST_COPIED_RUN > rows {
        let mut spread = vec![null; rows];
        present.set_indices().zip(keys).for_each(|(row, key)| spread[row] = *key);
        return spread;
    }
    let mut spread = Vec::with_capacity(rows);
    for gap in (!present).set_indices() {
        let run;
        (run, keys) = keys.split_at(gap - spread.len());
        spread.extend_from_slice(run);
        spread.push(null);
    }
    spread.extend_from_slice(keys);
    spread
}

/// A data page's definition levels and its keys.
fn split_page(page: &Page, is_optional: bool) -> Option<(&[u8], &[u8])> {
    if !matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY) {
        return None;
    }
    match page {
        Page::DataPage { buf, .. } if !is_optional => Some((&[], buf)),
        Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } => {
            let (length, rest) = buf.split_first_chunk()?;
            rest.split_at_checked(u32::from_le_bytes(*length) as usize)
        }
        Page::DataPageV2 { buf, rep_levels_byte_len, def_levels_byte_len, .. } => buf
            .get(*rep_levels_byte_len as usize..)?
            .split_at_checked(*def_levels_byte_len as usize),
        _ => None,
    }
}

fn corrupt(reason: &str) -> ParquetError {
    ParquetError::General(reason.to_owned())
}
