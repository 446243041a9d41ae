//! A dictionary page's values, of whatever type.
//!
//! The page is laid out like a plain data page of a column without nulls, so it is handed to the
//! `parquet` crate's decoder as one.

use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::{Field, Fields};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{Encoding, Repetition};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type};

use super::chunk::{OneChunk, RowGroup};

pub struct DictionaryPage<'a> {
    pub group: &'a RowGroup,
    pub bytes: Bytes,
    pub count: u32,
}

impl DictionaryPage<'_> {
    pub fn decode(&self, column: &ColumnDescriptor, decoded: &Field) -> Result<ArrayRef> {
        if self.count == 0 {
            return Ok(new_empty_array(decoded.data_type()));
        }
        let short = || ParquetError::EOF("a dictionary has fewer values than it says".to_owned());
        if self.num_rows() / 8 > self.bytes.len() {
            return Err(short());
        }
        let hint = Fields::from(vec![decoded.clone().with_nullable(false)]);
        let schema = without_nulls(column)?;
        let levels = parquet_to_arrow_field_levels(&schema, ProjectionMask::all(), Some(&hint))?;
        let mut batches = ParquetRecordBatchReader::try_new_with_row_groups(
            &levels,
            self,
            self.num_rows(),
            None,
        )?;
        Ok(Arc::clone(batches.next().ok_or_else(short)??.column(0)))
    }
}

fn without_nulls(column: &ColumnDescriptor) -> Result<SchemaDescriptor> {
    let leaf = Type::primitive_type_builder(column.name(), column.physical_type())
        .with_repetition(Repetition::REQUIRED)
        .with_converted_type(column.converted_type())
        .with_logical_type(column.logical_type_ref().cloned())
        .with_length(column.type_length())
        .with_precision(column.type_precision())
        .with_scale(column.type_scale())
        .build()?;
    let root = Type::group_type_builder("dictionary").with_fields(vec![Arc::new(leaf)]).build()?;
    Ok(SchemaDescriptor::new(Arc::new(root)))
}

impl RowGroups for DictionaryPage<'_> {
    fn num_rows(&self) -> usize {
        self.count as usize
    }

    fn column_chunks(&self, _: usize) -> Result<Box<dyn PageIterator>> {
        let page = Page::DataPage {
            buf: self.bytes.clone(),
            num_values: self.count,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        Ok(Box::new(OneChunk(Some(Box::new(OnePage(Some(page)))))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        self.group.row_groups()
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.group.metadata()
    }
}

struct OnePage(Option<Page>);

impl Iterator for OnePage {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageReader for OnePage {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.take())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        let count = self.0.as_ref().map(|page| page.num_values() as usize);
        Ok(count.map(|_| PageMetadata { num_rows: count, num_levels: count, is_dict: false }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0 = None;
        Ok(())
    }
}
