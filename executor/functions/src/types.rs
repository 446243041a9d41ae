//! The one Arrow type that stands for each of Spark's.

use arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion_common::Result;
use itertools::Itertools;

use crate::decimal::MAX_PRECISION;
use crate::error::refuse;
use crate::interval::IntervalType;

pub const STRING: DataType = DataType::Utf8View;
pub const BINARY: DataType = DataType::BinaryView;
pub const TIMESTAMP_NTZ: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

/// An instant. The session's zone is no part of the type.
pub fn timestamp() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

pub fn decimal(precision: u32, scale: u32) -> Result<DataType> {
    if precision > MAX_PRECISION as u32 {
        let message =
            format!("Decimal precision {precision} exceeds max precision {MAX_PRECISION}.");
        return refuse("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message);
    }
    if precision == 0 || scale > precision {
        let message = format!(
            "DECIMAL({precision},{scale}) needs a precision of at least 1 and at least its scale."
        );
        return refuse("UNSUPPORTED_DATATYPE", message);
    }
    Ok(DataType::Decimal128(precision as u8, scale as i8))
}

pub fn array(element: DataType) -> DataType {
    DataType::new_list(element, true)
}

pub fn structure(fields: impl IntoIterator<Item = (String, DataType)>) -> DataType {
    DataType::Struct(fields.into_iter().map(|(name, to)| Field::new(name, to, true)).collect())
}

/// The type that one word names, in any case.
pub fn named(name: &str) -> Option<DataType> {
    Some(match name.to_ascii_lowercase().as_str() {
        "void" => DataType::Null,
        "boolean" => DataType::Boolean,
        "tinyint" | "byte" => DataType::Int8,
        "smallint" | "short" => DataType::Int16,
        "int" | "integer" => DataType::Int32,
        "bigint" | "long" => DataType::Int64,
        "float" | "real" => DataType::Float32,
        "double" => DataType::Float64,
        "decimal" | "dec" | "numeric" => DataType::Decimal128(10, 0),
        "string" => STRING,
        "binary" => BINARY,
        "date" => DataType::Date32,
        "timestamp" | "timestamp_ltz" => timestamp(),
        "timestamp_ntz" => TIMESTAMP_NTZ,
        _ => return None,
    })
}

/// As `typeof` prints it: `array<decimal(10,2)>`.
pub fn name(data_type: &DataType) -> String {
    use DataType::*;
    let word = match data_type {
        _ if let Some(interval) = IntervalType::of(data_type) => return interval.name(),
        Decimal128(precision, scale) => return format!("decimal({precision},{scale})"),
        List(element) => return format!("array<{}>", name(element.data_type())),
        Struct(fields) => {
            let mut fields =
                fields.iter().map(|field| format!("{}:{}", field.name(), name(field.data_type())));
            return format!("struct<{}>", fields.join(","));
        }
        Map(entry, _) if let Struct(pair) = entry.data_type() => {
            return format!("map<{}>", pair.iter().map(|part| name(part.data_type())).join(","));
        }
        Null => "void",
        Boolean => "boolean",
        Int8 => "tinyint",
        Int16 => "smallint",
        Int32 => "int",
        Int64 => "bigint",
        Float32 => "float",
        Float64 => "double",
        Utf8View => "string",
        BinaryView => "binary",
        Date32 => "date",
        Timestamp(_, Some(_)) => "timestamp",
        Timestamp(_, None) => "timestamp_ntz",
        other => return other.to_string(),
    };
    word.to_owned()
}

/// As SQL text and errors spell it: `ARRAY<DECIMAL(10,2)>`.
pub fn sql(data_type: &DataType) -> String {
    match data_type {
        DataType::List(element) => format!("ARRAY<{}>", sql(element.data_type())),
        DataType::Struct(fields) if IntervalType::of(data_type).is_none() => {
            let mut fields =
                fields.iter().map(|field| format!("{}: {}", field.name(), sql(field.data_type())));
            format!("STRUCT<{}>", fields.join(", "))
        }
        _ => name(data_type).to_uppercase(),
    }
}

/// Whether the type, or any inside it, passes the test.
pub(crate) fn holds(data_type: &DataType, test: fn(&DataType) -> bool) -> bool {
    test(data_type)
        || match data_type {
            DataType::List(inner) | DataType::Map(inner, _) => holds(inner.data_type(), test),
            DataType::Struct(fields) => fields.iter().any(|field| holds(field.data_type(), test)),
            _ => false,
        }
}

/// The size of an integer type. Kernels compute in 64 bits and then fit the result to this.
#[derive(Clone, Copy)]
pub(crate) struct Width {
    pub bits: u32,
}

impl Width {
    pub fn of(data_type: &DataType) -> Self {
        Self { bits: 8 * data_type.primitive_width().unwrap_or(8).min(8) as u32 }
    }

    /// Keeps the low bits, as Java does.
    pub fn wrap(self, value: i128) -> i64 {
        (value as i64) << (64 - self.bits) >> (64 - self.bits)
    }

    pub fn fit(self, value: i128) -> Option<i64> {
        Some(self.wrap(value)).filter(|wrapped| i128::from(*wrapped) == value)
    }
}
