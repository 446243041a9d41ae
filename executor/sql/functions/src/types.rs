//! The one Arrow type that stands for each of Spark's.

use arrow::datatypes::{DataType, Field, FieldRef, IntervalUnit, TimeUnit};
use datafusion_common::Result;
use itertools::Itertools;

use crate::decimal::MAX_PRECISION;
use crate::error::refuse;
use crate::interval::IntervalType;

/// Spark's `STRING`.
pub const STRING: DataType = DataType::Utf8View;
/// Spark's `BINARY`.
pub const BINARY: DataType = DataType::BinaryView;
/// Spark's `TIMESTAMP_NTZ`: a local date and time, in microseconds since 1970.
pub const TIMESTAMP_NTZ: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
/// Spark's `VARIANT`: the metadata's length in four bytes, the metadata and the value, the last two
/// in Parquet's variant encoding.
pub const VARIANT: DataType = DataType::LargeBinary;
/// Spark's calendar `INTERVAL`: months, days and, in Arrow's field for nanoseconds, microseconds.
pub const CALENDAR_INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// Spark's `TIMESTAMP`: an instant, in microseconds since 1970. The session's zone is no part of
/// the type.
pub fn timestamp() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

/// Spark's `DECIMAL(precision, scale)`. Fails unless the precision is from 1 to 38, and at least
/// the scale.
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

/// Spark's `ARRAY<element>`.
pub fn array(element: DataType) -> DataType {
    DataType::new_list(element, true)
}

/// Spark's `STRUCT` of these names and types.
pub fn structure(fields: impl IntoIterator<Item = (String, DataType)>) -> DataType {
    DataType::Struct(fields.into_iter().map(|(name, to)| Field::new(name, to, true)).collect())
}

/// Spark's `MAP<key, value>`.
pub fn map(key: DataType, value: DataType) -> DataType {
    let pair = vec![Field::new("key", key, false), Field::new("value", value, true)];
    DataType::Map(Field::new_struct("entries", pair, false).into(), false)
}

/// An array's element, a map's key and value, or a struct's fields. Empty for any other type.
pub fn parts(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::List(element) => std::slice::from_ref(element),
        DataType::Map(entry, _) => parts(entry.data_type()),
        DataType::Struct(fields) if IntervalType::of(data_type).is_none() => fields,
        _ => &[],
    }
}

/// The type of one of the [`parts`], or `VOID` if there is no such part.
pub fn part(data_type: &DataType, index: usize) -> DataType {
    parts(data_type).get(index).map_or(DataType::Null, |part| part.data_type().clone())
}

/// The type of an array's elements or a map's entries.
pub(crate) fn element(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::List(element) | DataType::Map(element, _) => element.data_type(),
        other => other,
    }
}

/// Whether it is Spark's `STRUCT`. An interval is not, though Arrow stores it as one.
pub fn is_struct(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Struct(_)) && IntervalType::of(data_type).is_none()
}

/// Whether it is `DATE`, `TIMESTAMP` or `TIMESTAMP_NTZ`.
pub fn is_time(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Date32 | DataType::Timestamp(..))
}

/// Whether its values can be sorted: it holds no map, variant or calendar interval.
pub fn is_orderable(data_type: &DataType) -> bool {
    !holds(data_type, |part| matches!(*part, DataType::Map(..) | VARIANT | CALENDAR_INTERVAL))
}

/// A declared type without its `NOT NULL` flags and metadata, at any depth.
pub fn plain(declared: &DataType) -> DataType {
    let plain_part = |index| plain(&part(declared, index));
    match declared {
        DataType::List(_) => array(plain_part(0)),
        DataType::Map(..) => map(plain_part(0), plain_part(1)),
        _ if is_struct(declared) => structure(
            parts(declared).iter().map(|field| (field.name().clone(), plain(field.data_type()))),
        ),
        other => other.clone(),
    }
}

/// The type that one word such as `bigint` names, in any case, or `None` if it names none.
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
        "interval" => CALENDAR_INTERVAL,
        "variant" => VARIANT,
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
        Time64(_) => "time(6)",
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
        &VARIANT => "variant",
        &CALENDAR_INTERVAL => "interval",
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
        DataType::Map(..) => {
            format!("MAP<{}, {}>", sql(&part(data_type, 0)), sql(&part(data_type, 1)))
        }
        DataType::Struct(fields) if IntervalType::of(data_type).is_none() => {
            let mut fields =
                fields.iter().map(|field| format!("{}: {}", field.name(), sql(field.data_type())));
            format!("STRUCT<{}>", fields.join(", "))
        }
        _ => name(data_type).to_uppercase(),
    }
}

/// Whether two column or field names are equal, ignoring case as Spark does.
pub fn same_name(a: &str, b: &str) -> bool {
    match a.is_ascii() && b.is_ascii() {
        true => a.eq_ignore_ascii_case(b),
        false => a.to_lowercase() == b.to_lowercase(),
    }
}

/// A name as SQL must spell it: in backquotes, unless it is a plain word.
pub fn quoted_if_needed(name: &str) -> String {
    let is_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    match name.starts_with(|character: char| !character.is_ascii_digit())
        && name.chars().all(is_word)
    {
        true => name.to_owned(),
        false => format!("`{}`", name.replace('`', "``")),
    }
}

/// Whether the type, or any inside it, passes the test.
pub fn holds(data_type: &DataType, test: fn(&DataType) -> bool) -> bool {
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

    /// The value, or `None` if it is outside the type's range.
    pub fn fit(self, value: i128) -> Option<i64> {
        Some(self.wrap(value)).filter(|wrapped| i128::from(*wrapped) == value)
    }
}
