//! Parquet, ORC, Avro, CSV, JSON and text files, read and written as Spark does.

#![deny(missing_docs)]

mod avro;
mod calendar;
mod conform;
mod csv;
mod decoding;
mod format;
mod json;
mod options;
mod orc;
mod parquet;
mod text;

use std::sync::Arc;

use firesteel_storage::file_table::{Decoding as Decode, PlainFiles};
use firesteel_storage::table::TableFormat;

use crate::decoding::Decoding;
use crate::format::Format;
pub use crate::parquet::WriteOptions as ParquetEncoding;

/// A table format for folders of each kind of file.
pub fn table_formats() -> impl Iterator<Item = Arc<dyn TableFormat>> {
    Format::ALL.into_iter().map(|format| Arc::new(PlainFiles(format)) as _)
}

/// How to read the Parquet files that a table's log lists. It takes the options that say so.
pub fn parquet_decoding(
    options: &mut firesteel_storage::Options,
    settings: &firesteel_settings::Settings,
) -> datafusion_common::Result<Arc<dyn Decode>> {
    Ok(Arc::new(Decoding::Parquet(parquet::ReadOptions::new(options, settings)?)))
}
