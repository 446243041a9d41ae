//! Batches as the bytes of a file, in any format.

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use bytes::Bytes;
use datafusion_common::Result;
use firesteel_settings::Settings;
use serde::{Deserialize, Serialize};

use crate::error::refusal;
use crate::options::{Direction, Source};
use crate::{Format, Options, avro, parquet, text};

#[derive(Serialize, Deserialize)]
pub enum Encoding {
    Parquet(parquet::WriteOptions),
    Avro(avro::WriteOptions),
    Text(text::WriteOptions),
}

impl Default for Encoding {
    fn default() -> Self {
        Self::Parquet(parquet::WriteOptions::default())
    }
}

impl Encoding {
    pub fn new(
        format: Format,
        schema: &Schema,
        mut options: Options,
        settings: &Settings,
    ) -> Result<Self> {
        format.check_types(schema.fields())?;
        let encoding = match format {
            Format::Parquet => Self::Parquet(parquet::WriteOptions::new(&mut options, settings)?),
            Format::Avro => Self::Avro(avro::WriteOptions::new(&mut options, settings)?),
            Format::Csv | Format::Json | Format::Text => {
                Self::Text(text::WriteOptions::new(format, &mut options, settings)?)
            }
            Format::Orc => {
                return Err(refusal(
                    "UNSUPPORTED_FEATURE",
                    "Writing ORC is not supported. Use parquet.",
                ));
            }
        };
        options.finish(Source::Files(format), Direction::Writing).map(|()| encoding)
    }

    pub fn is_for_delta(&self) -> bool {
        matches!(self, Self::Parquet(own) if own.statistics.is_some())
    }

    pub fn extension(&self) -> String {
        match self {
            Self::Parquet(own) => own.extension(),
            Self::Avro(_) => ".avro".to_owned(),
            Self::Text(own) => own.extension(),
        }
    }

    pub fn encoder(&self, schema: &SchemaRef) -> Result<Encoder> {
        Ok(match self {
            Self::Parquet(own) => Box::new(own.encoder(schema)?),
            Self::Avro(options) => Box::new(avro::Writer::new(schema, options)?),
            Self::Text(own) => Box::new(own.encoder(schema)?),
        })
    }
}

pub type Encoder = Box<dyn Encode>;

pub trait Encode: Send {
    fn write(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()>;

    /// The bytes of memory that it holds back.
    fn held(&self) -> usize {
        0
    }

    fn flush(&mut self, _out: &mut Vec<u8>) -> Result<()> {
        Ok(())
    }

    /// Gives the file's statistics, if it keeps any.
    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<Option<Bytes>>;
}
