//! Writing Avro's container files.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};
use arrow_avro::compression::CompressionCodec;
use arrow_avro::schema::{AVRO_NAME_METADATA_KEY, AVRO_NAMESPACE_METADATA_KEY};
use arrow_avro::writer::format::AvroOcfFormat;
use arrow_avro::writer::{AvroWriter, WriterBuilder};
use bytes::Bytes;
use datafusion_common::{DataFusionError, Result};
use firesteel_functions::{Context, interchange, types};
use firesteel_settings::{SPARK_VERSION, Settings, known};
use parking_lot::Mutex;
use prost::encoding::encode_varint;
use serde::{Deserialize, Serialize};

use crate::calendar::{Calendar, HYBRID_KEY, RebaseMode, VERSION_KEY};
use firesteel_storage::Options;
use firesteel_storage::error::invalid_setting;
use firesteel_storage::files::codec::Codec;
use firesteel_storage::nested::{map_leaves, with_leaves};
use firesteel_storage::write::{Encode, Encoder, Encoding};

/// The bytes that start a file, before its keys.
const MAGIC_BYTES: usize = 4;

/// What a task must know to write.
#[derive(Serialize, Deserialize)]
pub struct WriteOptions {
    codec: Codec,
    calendar: Calendar,
    /// The name and namespace of the rows' record, under the encoder's keys for them.
    naming: HashMap<String, String>,
}

impl WriteOptions {
    /// Takes the options of Avro's writer.
    pub fn new(options: &mut Options, settings: &Settings) -> Result<Self> {
        let mode = RebaseMode::of(settings, known::AVRO_REBASE_IN_WRITE)?;
        let naming = [
            ("recordName", AVRO_NAME_METADATA_KEY),
            ("recordNamespace", AVRO_NAMESPACE_METADATA_KEY),
        ]
        .map(|(option, key)| {
            Some((key.to_owned(), options.take(option).filter(|name| !name.is_empty())?))
        });
        Ok(Self {
            codec: codec(options, settings)?,
            calendar: mode.calendar(Context::new(settings).map_err(invalid_setting)?.zone),
            naming: naming.into_iter().flatten().collect(),
        })
    }

    /// Spark's keys as one block of the header's map, which the encoder offers no way to add to.
    fn keys(&self) -> Vec<u8> {
        let mut keys = self.calendar.keys(HYBRID_KEY);
        keys.push((VERSION_KEY, SPARK_VERSION.to_owned()));
        let mut block = Vec::new();
        encode_varint(2 * keys.len() as u64, &mut block);
        for text in keys.iter().flat_map(|(key, value)| [*key, value]) {
            encode_varint(2 * text.len() as u64, &mut block);
            block.extend(text.as_bytes());
        }
        block
    }
}

fn codec(options: &mut Options, settings: &Settings) -> Result<Codec> {
    let named = |name: &str| match Codec::named(&name.replace("zstandard", "zstd")) {
        Ok(Codec::Gzip | Codec::Lz4) | Err(_) => {
            Err("expected uncompressed, snappy, deflate, bzip2 or zstandard")
        }
        other => other,
    };
    let usual = settings.value_as(known::AVRO_CODEC, named).map_err(invalid_setting)?;
    Ok(options.parse("compression", named)?.unwrap_or(usual))
}

/// The encoder does not lend its output.
#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub struct Writer {
    encoder: AvroWriter<Shared>,
    bytes: Shared,
    fields: Fields,
    calendar: Calendar,
}

fn avro_type(leaf: &DataType) -> DataType {
    match leaf {
        DataType::Int8 | DataType::Int16 => DataType::Int32,
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        other => other.clone(),
    }
}

fn failure(cause: arrow_avro::errors::AvroError) -> DataFusionError {
    firesteel_storage::error::refusal("TASK_WRITE_FAILED", format!("Cannot write Avro: {cause}"))
}

impl Writer {
    pub fn new(schema: &SchemaRef, options: &WriteOptions) -> Result<Self> {
        let fields: Fields =
            types::parts(&with_leaves(&DataType::Struct(schema.fields().clone()), &avro_type))
                .into();
        let codec = match options.codec {
            Codec::Snappy => Some(CompressionCodec::Snappy),
            Codec::Deflate => Some(CompressionCodec::Deflate),
            Codec::Bzip2 => Some(CompressionCodec::Bzip2),
            Codec::Zstd => Some(CompressionCodec::ZStandard),
            _ => None,
        };
        let (builder, bytes) = (
            WriterBuilder::new(Schema::new_with_metadata(fields.clone(), options.naming.clone()))
                .with_compression(codec),
            Shared::default(),
        );
        let encoder = builder.build::<_, AvroOcfFormat>(bytes.clone()).map_err(failure)?;
        bytes.0.lock().splice(MAGIC_BYTES..MAGIC_BYTES, options.keys());
        Ok(Self { encoder, bytes, fields, calendar: options.calendar })
    }
}

impl Encode for Writer {
    fn write(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        if batch.num_rows() > 0 {
            let rows: ArrayRef =
                Arc::new(StructArray::from(interchange::converted(batch, self.fields.clone())?));
            let rows = map_leaves(&rows, &|leaf| self.calendar.for_file(leaf))?;
            self.encoder.write(&rows.as_struct().into()).map_err(failure)?;
        }
        out.append(&mut self.bytes.0.lock());
        Ok(())
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<Option<Bytes>> {
        self.encoder.finish().map_err(failure)?;
        out.append(&mut self.bytes.0.lock());
        Ok(None)
    }
}

#[typetag::serde(name = "avro")]
impl Encoding for WriteOptions {
    fn extension(&self) -> String {
        ".avro".to_owned()
    }

    fn encoder(&self, schema: &SchemaRef) -> Result<Encoder> {
        Ok(Box::new(Writer::new(schema, self)?))
    }
}
