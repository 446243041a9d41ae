//! The forms in which a Parquet file can store instants.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{ArrayRef, FixedSizeBinaryArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, TimeUnit, TimestampMillisecondType};
use arrow::error::ArrowError;
use firesteel_functions::types;
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::schema::types::ColumnDescriptor;
use serde::{Deserialize, Serialize};

use crate::calendar::DAY;

const INT96_BYTES: i32 = 12;
/// The number of 1 January 1970 among the days that `INT96` counts.
const INT96_EPOCH: i32 = 2_440_588;

/// A value of `spark.sql.parquet.outputTimestampType`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimestampForm {
    #[default]
    Micros,
    Millis,
    /// The encoder lacks this type. It gets plain bytes, and the footer is changed afterwards.
    Int96,
}

impl FromStr for TimestampForm {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_uppercase().as_str() {
            "TIMESTAMP_MICROS" => Ok(Self::Micros),
            "TIMESTAMP_MILLIS" => Ok(Self::Millis),
            "INT96" => Ok(Self::Int96),
            _ => Err("expected TIMESTAMP_MICROS, TIMESTAMP_MILLIS or INT96"),
        }
    }
}

impl TimestampForm {
    /// The type that [`Self::encode`] gives.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Micros => types::timestamp(),
            Self::Millis => DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
            Self::Int96 => DataType::FixedSizeBinary(INT96_BYTES),
        }
    }

    /// The instants as the encoder takes them.
    pub fn encode(self, instants: TimestampMicrosecondArray) -> Result<ArrayRef, ArrowError> {
        Ok(match self {
            Self::Micros => Arc::new(instants),
            Self::Millis => {
                let millis =
                    instants.unary::<_, TimestampMillisecondType>(|micros| micros.div_euclid(1000));
                Arc::new(millis.with_data_type(self.data_type()))
            }
            Self::Int96 => Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                instants.iter().map(|instant| instant.map(int96)),
                INT96_BYTES,
            )?),
        })
    }
}

/// Whether a leaf of the encoder's schema holds what [`TimestampForm::Int96`] gives.
pub fn stands_for_int96(leaf: &ColumnDescriptor) -> bool {
    leaf.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY
        && leaf.type_length() == INT96_BYTES
        && leaf.converted_type() == ConvertedType::NONE
}

/// The nanoseconds of the day, and then the day.
fn int96(instant: i64) -> [u8; INT96_BYTES as usize] {
    let mut bytes = [0; INT96_BYTES as usize];
    bytes[..8].copy_from_slice(&(instant.rem_euclid(DAY) * 1000).to_le_bytes());
    bytes[8..].copy_from_slice(&(instant.div_euclid(DAY) as i32 + INT96_EPOCH).to_le_bytes());
    bytes
}
