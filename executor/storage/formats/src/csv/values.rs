//! From a column's fields to its values, by the rules of Spark's CSV reader.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryViewArray, BooleanArray, PrimitiveArray, StringViewArray, new_null_array,
};
use arrow::datatypes::*;
use datafusion_common::Result;
use firesteel_functions::interval::IntervalType;
use firesteel_functions::parse;
use firesteel_functions::records::Options;

use firesteel_storage::guess;

/// A field that does not fit gives null.
pub fn convert<'a>(
    texts: impl Iterator<Item = Option<&'a str>>,
    to: &DataType,
    options: &Options,
) -> Result<ArrayRef> {
    let words = [
        ("nanvalue", f64::NAN),
        ("positiveinf", f64::INFINITY),
        ("negativeinf", f64::NEG_INFINITY),
    ];
    let double = |text: &str| {
        let word = || {
            words.iter().find(|(name, _)| options.get(name, "\n") == text).map(|(_, value)| *value)
        };
        guess::double(text).or_else(word)
    };
    let time = |text: &str| options.time(text, to);
    Ok(match to {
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
            double(text).map(|wide| text.parse().unwrap_or(wide as f32))
        }),
        DataType::Float64 => each::<Float64Type>(texts, to, double),
        &DataType::Decimal128(precision, scale) => each::<Decimal128Type>(texts, to, |text| {
            parse::decimal(text, precision, scale)
                .or_else(|| parse::decimal(&text.replace(',', ""), precision, scale))
        }),
        DataType::Date32 => {
            each::<Date32Type>(texts, to, |text| time(text).map(|date| date as i32))
        }
        DataType::Timestamp(..) => each::<TimestampMicrosecondType>(texts, to, time),
        _ if let Some(units) = IntervalType::of(to) => {
            units.array(&texts.map(|text| time(text?)).collect())?
        }
        _ => new_null_array(to, texts.count()),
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
