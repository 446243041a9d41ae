//! From a column's fields to its values, by the rules of Spark's CSV reader.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, BooleanArray, PrimitiveArray, StringViewArray};
use arrow::datatypes::*;
use firesteel_functions::{Zone, parse};

use crate::guess;

/// A field that does not fit gives null. `None` if CSV cannot hold the type.
pub fn convert<'a>(
    texts: impl Iterator<Item = Option<&'a str>>,
    to: &DataType,
    zone: Zone,
) -> Option<ArrayRef> {
    Some(match to {
        DataType::Utf8View => Arc::new(texts.collect::<StringViewArray>()),
        DataType::BinaryView => Arc::new(texts.collect::<BinaryViewArray>()),
        DataType::Boolean => {
            Arc::new(texts.map(|text| guess::boolean(text?)).collect::<BooleanArray>())
        }
        DataType::Int8 => each::<Int8Type>(texts, to, |text| text.parse().ok()),
        DataType::Int16 => each::<Int16Type>(texts, to, |text| text.parse().ok()),
        DataType::Int32 => each::<Int32Type>(texts, to, |text| text.parse().ok()),
        DataType::Int64 => each::<Int64Type>(texts, to, |text| text.parse().ok()),
        DataType::Float32 => each::<Float32Type>(texts, to, |text| {
            guess::double(text).map(|wide| text.parse().unwrap_or(wide as f32))
        }),
        DataType::Float64 => each::<Float64Type>(texts, to, guess::double),
        &DataType::Decimal128(precision, scale) => each::<Decimal128Type>(texts, to, |text| {
            parse::decimal(text, precision, scale)
                .or_else(|| parse::decimal(&text.replace(',', ""), precision, scale))
        }),
        DataType::Date32 => each::<Date32Type>(texts, to, parse::date),
        DataType::Timestamp(_, Some(_)) => {
            each::<TimestampMicrosecondType>(texts, to, |text| parse::timestamp(text, zone))
        }
        DataType::Timestamp(_, None) => {
            each::<TimestampMicrosecondType>(texts, to, parse::timestamp_ntz)
        }
        _ => return None,
    })
}

fn each<'a, T: ArrowPrimitiveType>(
    texts: impl Iterator<Item = Option<&'a str>>,
    to: &DataType,
    read: impl Fn(&str) -> Option<T::Native>,
) -> ArrayRef {
    let values: PrimitiveArray<T> = texts.map(|text| read(text?)).collect();
    Arc::new(values.with_data_type(to.clone()))
}
