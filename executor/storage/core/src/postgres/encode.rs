//! From Spark's types and values to PostgreSQL's binary ones.

use arrow::array::{Array, AsArray};
use arrow::datatypes::*;
use firesteel_functions::types;
use tokio_postgres::types::Type;

use super::decode::{EPOCH_DAYS, EPOCH_MICROS};

fn scalar_type(of: &DataType) -> Option<Type> {
    Some(match of {
        DataType::Boolean => Type::BOOL,
        DataType::Int8 | DataType::Int16 => Type::INT2,
        DataType::Int32 => Type::INT4,
        DataType::Int64 => Type::INT8,
        DataType::Float32 => Type::FLOAT4,
        DataType::Float64 => Type::FLOAT8,
        DataType::Decimal128(..) => Type::NUMERIC,
        DataType::Utf8View => Type::TEXT,
        DataType::BinaryView => Type::BYTEA,
        DataType::Date32 => Type::DATE,
        DataType::Timestamp(_, None) => Type::TIMESTAMP,
        DataType::Timestamp(..) => Type::TIMESTAMPTZ,
        _ => return None,
    })
}

/// As a column's definition names it.
pub fn sql_type(of: &DataType) -> Option<String> {
    match of {
        DataType::Decimal128(precision, scale) => Some(format!("numeric({precision},{scale})")),
        DataType::List(element) if types::parts(element.data_type()).is_empty() => {
            Some(sql_type(element.data_type())? + "[]")
        }
        _ => Some(scalar_type(of)?.name().to_owned()),
    }
}

/// Adds a value, after its length.
pub fn value(values: &dyn Array, row: usize, out: &mut Vec<u8>) {
    if values.is_null(row) {
        return out.extend((-1i32).to_be_bytes());
    }
    let start = out.len();
    out.extend([0; 4]);
    macro_rules! own {
        ($type:ty) => {
            values.as_primitive::<$type>().value(row)
        };
    }
    match values.data_type() {
        DataType::Boolean => out.push(values.as_boolean().value(row).into()),
        DataType::Int8 => out.extend(i16::from(own!(Int8Type)).to_be_bytes()),
        DataType::Int16 => out.extend(own!(Int16Type).to_be_bytes()),
        DataType::Int32 => out.extend(own!(Int32Type).to_be_bytes()),
        DataType::Int64 => out.extend(own!(Int64Type).to_be_bytes()),
        DataType::Float32 => out.extend(own!(Float32Type).to_be_bytes()),
        DataType::Float64 => out.extend(own!(Float64Type).to_be_bytes()),
        DataType::Date32 => out.extend(own!(Date32Type).saturating_sub(EPOCH_DAYS).to_be_bytes()),
        DataType::Timestamp(..) => {
            out.extend(own!(TimestampMicrosecondType).saturating_sub(EPOCH_MICROS).to_be_bytes())
        }
        DataType::Decimal128(_, scale) => numeric(own!(Decimal128Type), *scale as u32, out),
        DataType::Utf8View => out.extend(values.as_string_view().value(row).as_bytes()),
        DataType::BinaryView => out.extend(values.as_binary_view().value(row)),
        _ => {
            let elements = values.as_list::<i32>().value(row);
            let kind = scalar_type(elements.data_type()).map_or(0, |own| own.oid());
            // One dimension, which may hold nulls and counts from 1.
            out.extend([1, 1, kind, elements.len() as u32, 1].map(u32::to_be_bytes).concat());
            (0..elements.len()).for_each(|at| value(&elements, at, out));
        }
    }
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
}

fn numeric(unscaled: i128, scale: u32, out: &mut Vec<u8>) {
    // Digits are in base 10,000, and the point lies between two of them.
    let padding = 10u128.pow(scale.next_multiple_of(4) - scale);
    let (mut rest, mut digits) = (unscaled.unsigned_abs(), Vec::with_capacity(11));
    digits.push((rest % (10_000 / padding) * padding) as u16);
    rest /= 10_000 / padding;
    while rest > 0 {
        digits.push((rest % 10_000) as u16);
        rest /= 10_000;
    }
    let weight = digits.len() as i16 - 1 - scale.div_ceil(4) as i16;
    let head =
        [digits.len() as u16, weight as u16, if unscaled < 0 { 0x4000 } else { 0 }, scale as u16];
    out.extend(head.into_iter().chain(digits.into_iter().rev()).flat_map(u16::to_be_bytes));
}
