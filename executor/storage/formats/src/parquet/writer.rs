//! Writing files that Spark reads back with the same types.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};
use bytes::Bytes;
use datafusion_common::{Result, internal_datafusion_err};
use firesteel_functions::interval::IntervalType;
use firesteel_functions::{Context, Shape, interchange, schema, types};
use firesteel_settings::{SPARK_VERSION, Settings, known};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter, PARQUET_FIELD_ID_META_KEY};
use parquet::basic::{self, Compression};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde::{Deserialize, Serialize};

use super::footer::SPARK_SCHEMA;
use super::thrift;
use super::timestamps::{TimestampForm, stands_for_int96};
use crate::calendar::{Calendar, HYBRID_INT96_KEY, HYBRID_KEY, Rebase, RebaseMode, VERSION_KEY};
use crate::conform::stored_variant;
use firesteel_storage::error::invalid_setting;
use firesteel_storage::nested::{map_leaves, with_leaves};
use firesteel_storage::options::Options;
use firesteel_storage::write::{Encode, Encoder, Encoding};

/// What each column of a row group takes before it has any rows, and what a dictionary adds.
const COLUMN_BYTES: usize = 4 << 10;
const DICTIONARY_BYTES: usize = 60 << 10;
/// With more columns, their dictionaries and page indexes would leave no memory for rows.
const MAX_INDEXED_COLUMNS: usize = 800;
const GROUP_BYTES: &str = "parquet.block.size";

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
enum Codec {
    Uncompressed,
    #[default]
    Snappy,
    Gzip,
    Zstd,
    Lz4Raw,
    Brotli,
}

/// How Parquet files are written.
#[derive(Clone, Serialize, Deserialize)]
pub struct WriteOptions {
    codec: Codec,
    /// If set, the most that a row group takes.
    group_bytes: Option<NonZeroUsize>,
    times: TimeEncoding,
    /// The columns in Spark's JSON, if more is known of them than their types.
    described: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct TimeEncoding {
    form: TimestampForm,
    calendar: Calendar,
    int96_calendar: Calendar,
}

impl TimeEncoding {
    fn new(settings: &Settings) -> Result<Self> {
        let zone = Context::new(settings).map_err(invalid_setting)?.zone;
        let calendar = |names| RebaseMode::of(settings, names).map(|mode| mode.calendar(zone));
        Ok(Self {
            form: settings
                .value_as(known::PARQUET_TIMESTAMP_TYPE, str::parse)
                .map_err(invalid_setting)?,
            calendar: calendar(known::PARQUET_REBASE_IN_WRITE)?,
            int96_calendar: calendar(known::INT96_REBASE_IN_WRITE)?,
        })
    }

    fn encode(self, batch: RecordBatch) -> Result<RecordBatch> {
        if self == Self::default() {
            return Ok(batch);
        }
        let of_instants =
            if self.form == TimestampForm::Int96 { self.int96_calendar } else { self.calendar };
        let rows: ArrayRef = Arc::new(StructArray::from(batch));
        let rows = map_leaves(&rows, &|leaf| match leaf.data_type() {
            DataType::Timestamp(_, Some(_)) => {
                self.form.encode(of_instants.instants(leaf.as_primitive(), Rebase::ToFile)?)
            }
            _ => self.calendar.for_file(leaf),
        })?;
        Ok(rows.as_struct().into())
    }
}

impl WriteOptions {
    /// Takes Parquet's options, with the settings as their defaults.
    pub fn new(options: &mut Options, settings: &Settings) -> Result<Self> {
        let named = |codec: &str| match codec.to_lowercase().as_str() {
            "none" | "uncompressed" => Ok(Codec::Uncompressed),
            "snappy" => Ok(Codec::Snappy),
            "gzip" => Ok(Codec::Gzip),
            "zstd" => Ok(Codec::Zstd),
            "lz4" | "lz4_raw" => Ok(Codec::Lz4Raw),
            "brotli" => Ok(Codec::Brotli),
            _ => Err("expected none, snappy, gzip, zstd, lz4 or brotli"),
        };
        options.or_hadoop(GROUP_BYTES, settings);
        let usual = settings.value_as(known::PARQUET_CODEC, named).map_err(invalid_setting)?;
        let older = options.parse("parquet.compression", named)?;
        Ok(Self {
            codec: options.parse("compression", named)?.or(older).unwrap_or(usual),
            group_bytes: options.parse(GROUP_BYTES, str::parse)?,
            times: TimeEncoding::new(settings)?,
            described: None,
        })
    }

    /// Has files note the ids, metadata and user-defined types that their columns have in `shape`.
    pub fn describe(&mut self, columns: &Schema, shape: &Shape) {
        self.described = Some(schema::to_json(&DataType::Struct(columns.fields().clone()), shape));
    }

    fn compression(&self) -> (Compression, &'static str) {
        match self.codec {
            Codec::Uncompressed => (Compression::UNCOMPRESSED, ""),
            Codec::Snappy => (Compression::SNAPPY, ".snappy"),
            Codec::Gzip => (Compression::GZIP(Default::default()), ".gz"),
            Codec::Zstd => (Compression::ZSTD(Default::default()), ".zstd"),
            Codec::Lz4Raw => (Compression::LZ4_RAW, ".lz4raw"),
            Codec::Brotli => (Compression::BROTLI(Default::default()), ".br"),
        }
    }

    fn writer(&self, columns: &SchemaRef) -> Result<Writer> {
        let row = DataType::Struct(columns.fields().clone());
        let stored = with_leaves(&row, &|leaf| match IntervalType::of(leaf) {
            Some(units) if units.counts_months() => DataType::Int32,
            Some(_) => DataType::Int64,
            None if *leaf == types::VARIANT => stored_variant(),
            None => leaf.clone(),
        });
        let (described, stored) = match &self.described {
            Some(json) => (
                json.clone(),
                schema::from_json(json)?.1.with_field_ids(&stored, PARQUET_FIELD_ID_META_KEY),
            ),
            None => (schema::to_json(&row, &Shape::default()), stored),
        };
        let fields = Fields::from(types::parts(&stored));
        let encoded = with_leaves(&stored, &|leaf| match leaf {
            DataType::Timestamp(_, Some(_)) => self.times.form.data_type(),
            other => other.clone(),
        });
        let encoded = Arc::new(Schema::new(types::parts(&encoded)));
        // Parquet has no types for intervals or variants, so Spark takes them from its own schema.
        let mut keys = BTreeMap::from([
            (SPARK_SCHEMA, described.to_string()),
            (VERSION_KEY, SPARK_VERSION.to_owned()),
        ]);
        keys.extend(self.times.calendar.keys(HYBRID_KEY));
        keys.extend(self.times.int96_calendar.keys(HYBRID_INT96_KEY));
        let keys = keys.into_iter().map(|(key, value)| KeyValue::new(key.to_owned(), value));
        let mut properties = WriterProperties::builder()
            .set_compression(self.compression().0)
            .set_key_value_metadata(Some(keys.collect()))
            .set_coerce_types(true);
        if let Some(bytes) = self.group_bytes {
            properties = properties
                .set_max_row_group_bytes(Some(bytes.get()))
                .set_max_row_group_row_count(None);
        }
        let layout = ArrowSchemaConverter::new()
            .with_coerce_types(true)
            .convert(&encoded)
            .map_err(failure)?;
        let mut column_bytes = COLUMN_BYTES + DICTIONARY_BYTES;
        if layout.num_columns() > MAX_INDEXED_COLUMNS {
            column_bytes = COLUMN_BYTES;
            properties = properties
                .set_dictionary_enabled(false)
                .set_statistics_enabled(EnabledStatistics::Chunk)
                .set_offset_index_disabled(true);
        }
        for leaf in layout.columns().iter().filter(|leaf| stands_for_int96(leaf)) {
            properties = properties
                .set_column_dictionary_enabled(leaf.path().clone(), false)
                .set_column_encoding(leaf.path().clone(), basic::Encoding::PLAIN)
                .set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
        }
        let int96_leaves = layout.columns().iter().map(|leaf| stands_for_int96(leaf)).collect();
        let options = ArrowWriterOptions::new()
            .with_skip_arrow_metadata(true)
            .with_parquet_schema(layout)
            .with_properties(properties.build());
        let encoder =
            ArrowWriter::try_new_with_options(Vec::new(), encoded, options).map_err(failure)?;
        Ok(Writer { encoder, fields, times: self.times, int96_leaves, column_bytes })
    }
}

fn failure(cause: parquet::errors::ParquetError) -> datafusion_common::DataFusionError {
    firesteel_storage::error::refusal("TASK_WRITE_FAILED", format!("Cannot write Parquet: {cause}"))
}

pub struct Writer {
    encoder: ArrowWriter<Vec<u8>>,
    fields: Fields,
    times: TimeEncoding,
    /// For each leaf, whether the footer must call it `INT96`.
    int96_leaves: Vec<bool>,
    column_bytes: usize,
}

impl Encode for Writer {
    fn write(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        let batch = interchange::converted(batch, self.fields.clone())?;
        self.encoder.write(&self.times.encode(batch)?).map_err(failure)?;
        out.append(self.encoder.inner_mut());
        Ok(())
    }

    fn held(&self) -> usize {
        let columns = if self.encoder.in_progress_rows() > 0 { self.fields.len() } else { 0 };
        self.encoder.memory_size() + columns * self.column_bytes
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.encoder.flush().map_err(failure)?;
        out.append(&mut std::mem::take(self.encoder.inner_mut()));
        Ok(())
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<Option<Bytes>> {
        let mut rest = self.encoder.into_inner().map_err(failure)?;
        if self.int96_leaves.contains(&true) {
            let declare = |rest: &mut [u8]| {
                let (rest, last) = rest.split_last_chunk_mut::<8>()?;
                let start =
                    rest.len().checked_sub(u32::from_le_bytes(*last.first_chunk()?) as usize)?;
                thrift::declare_int96(&mut rest[start..], &self.int96_leaves)
            };
            declare(&mut rest).ok_or_else(|| internal_datafusion_err!("a footer is malformed"))?;
        }
        out.append(&mut rest);
        Ok(None)
    }
}

#[typetag::serde(name = "parquet")]
impl Encoding for WriteOptions {
    fn extension(&self) -> String {
        format!("{}.parquet", self.compression().1)
    }

    fn encoder(&self, schema: &SchemaRef) -> Result<Encoder> {
        Ok(Box::new(self.writer(schema)?))
    }
}
