//! From Spark's types and values to PostgreSQL's binary ones.

use arrow::array::{Array, AsArray};
use arrow::datatypes::*;
use bytes::{BufMut, BytesMut};
use datafusion_common::Result;
use firesteel_functions::types;
use firesteel_storage::error::refusal;
use postgres_protocol::{IsNull, types as wire};
use tokio_postgres::types::Type;

use super::decode::{EPOCH_DAYS, EPOCH_MICROS};

type WireError = Box<dyn std::error::Error + Sync + Send>;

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

/// The type of a column in `createTableColumnTypes`.
pub fn declared_type(column: &Field) -> Result<String> {
    let sized =
        |kind| Some(format!("{kind}({})", column.metadata().get(kind)?.parse::<u32>().ok()?));
    let is_flat = types::parts(column.data_type()).is_empty();
    let usual = || match column.data_type() {
        // Spark hands the server these names as they are.
        DataType::Float32 | DataType::Timestamp(_, Some(_)) => Some(types::sql(column.data_type())),
        other => sql_type(other).filter(|_| is_flat),
    };
    ["char", "varchar"].into_iter().find_map(sized).or_else(usual).ok_or_else(|| {
        let given = types::sql(column.data_type());
        refusal("UNSUPPORTED_FEATURE", format!("createTableColumnTypes does not support {given}."))
    })
}

/// Adds a field of `COPY`'s binary format: a value, after its length.
pub fn field(values: &dyn Array, row: usize, out: &mut BytesMut) -> Result<(), WireError> {
    let start = out.len();
    out.put_i32(-1);
    if let IsNull::No = value(values, row, out)? {
        let length = i32::try_from(out.len() - start - 4)?;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    }
    Ok(())
}

fn value(values: &dyn Array, row: usize, out: &mut BytesMut) -> Result<IsNull, WireError> {
    if values.is_null(row) {
        return Ok(IsNull::Yes);
    }
    macro_rules! native {
        ($type:ty) => {
            values.as_primitive::<$type>().value(row)
        };
    }
    match values.data_type() {
        DataType::Boolean => wire::bool_to_sql(values.as_boolean().value(row), out),
        DataType::Int8 => wire::int2_to_sql(native!(Int8Type).into(), out),
        DataType::Int16 => wire::int2_to_sql(native!(Int16Type), out),
        DataType::Int32 => wire::int4_to_sql(native!(Int32Type), out),
        DataType::Int64 => wire::int8_to_sql(native!(Int64Type), out),
        DataType::Float32 => wire::float4_to_sql(native!(Float32Type), out),
        DataType::Float64 => wire::float8_to_sql(native!(Float64Type), out),
        DataType::Date32 => wire::date_to_sql(native!(Date32Type).saturating_sub(EPOCH_DAYS), out),
        DataType::Timestamp(..) => wire::timestamp_to_sql(
            native!(TimestampMicrosecondType).saturating_sub(EPOCH_MICROS),
            out,
        ),
        DataType::Decimal128(_, scale) => numeric(native!(Decimal128Type), *scale as u32, out),
        DataType::Utf8View => wire::text_to_sql(values.as_string_view().value(row), out),
        DataType::BinaryView => wire::bytea_to_sql(values.as_binary_view().value(row), out),
        _ => {
            let elements = values.as_list::<i32>().value(row);
            let oid = scalar_type(elements.data_type()).map_or(0, |element| element.oid());
            let dimension =
                wire::ArrayDimension { len: elements.len().try_into()?, lower_bound: 1 };
            let element = |place, out: &mut BytesMut| value(&elements, place, out);
            wire::array_to_sql([dimension], oid, 0..elements.len(), element, out)?;
        }
    }
    Ok(IsNull::No)
}

/// `postgres-protocol` has no encoder for this type.
fn numeric(unscaled: i128, scale: u32, out: &mut BytesMut) {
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
