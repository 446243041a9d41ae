//! Writing files that Spark reads back with the same types.

use std::fs::File;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion_common::Result;
use firesteel_functions::types;
use firesteel_settings::Settings;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde::{Deserialize, Serialize};

use super::types::spark_type;
use crate::error::{invalid_setting, refusal};
use crate::options::Options;

/// A writer holds a row group in memory.
const ROW_GROUP_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum WriteOptions {
    Uncompressed,
    Snappy,
    Gzip,
    Zstd,
}

impl WriteOptions {
    pub fn new(schema: &Schema, mut options: Options, settings: &Settings) -> Result<Self> {
        for field in schema.fields() {
            if spark_type(field.data_type()).as_ref() != Some(field.data_type()) {
                let (name, own) = (field.name(), types::sql(field.data_type()));
                let message =
                    format!("Cannot write the column `{name}` of the type {own} as Parquet.");
                return Err(refusal("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message));
            }
        }
        let default = settings.parse("spark.sql.parquet.compression.codec", Self::named);
        let chosen = options.parse("compression", Self::named)?;
        options.finish("writing parquet")?;
        Ok(chosen.or(default.map_err(invalid_setting)?).unwrap_or(Self::Snappy))
    }

    fn named(codec: &str) -> Result<Self, &'static str> {
        match codec.to_lowercase().as_str() {
            "none" | "uncompressed" => Ok(Self::Uncompressed),
            "snappy" => Ok(Self::Snappy),
            "gzip" => Ok(Self::Gzip),
            "zstd" => Ok(Self::Zstd),
            _ => Err("expected none, snappy, gzip or zstd"),
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Uncompressed => "parquet",
            Self::Snappy => "snappy.parquet",
            Self::Gzip => "gz.parquet",
            Self::Zstd => "zstd.parquet",
        }
    }

    pub fn writer(
        self,
        file: File,
        schema: SchemaRef,
    ) -> parquet::errors::Result<ArrowWriter<File>> {
        let compression = match self {
            Self::Uncompressed => Compression::UNCOMPRESSED,
            Self::Snappy => Compression::SNAPPY,
            Self::Gzip => Compression::GZIP(Default::default()),
            Self::Zstd => Compression::ZSTD(Default::default()),
        };
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
            .set_coerce_types(true);
        let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
        ArrowWriter::try_new_with_options(file, schema, options.with_properties(properties.build()))
    }
}
