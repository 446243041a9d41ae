//! From PostgreSQL's types and binary values to Spark's.

use postgres_protocol::types as wire;
use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, BooleanArray, ListArray, PrimitiveArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::*;
use datafusion_common::Result;
use firesteel_functions::{Zone, parse, types};
use itertools::Itertools;
use tokio_postgres::types::{FromSql, Kind, Type};

use firesteel_storage::error::refusal;

/// PostgreSQL counts from the year 2000.
pub const EPOCH_DAYS: i32 = 10_957;
pub const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

/// A value's bytes, whatever its type.
pub struct Raw<'a>(pub &'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(
        _: &Type,
        bytes: &'a [u8],
    ) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Self(bytes))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// The type that its binary values have, and the cast that a query needs to give them.
pub fn spark_type(stored: &Type, modifier: i32) -> (DataType, &'static str) {
    let plain = match *stored {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::Int16,
        Type::INT4 => DataType::Int32,
        Type::INT8 => DataType::Int64,
        Type::FLOAT4 => DataType::Float32,
        Type::FLOAT8 => DataType::Float64,
        Type::BYTEA => types::BINARY,
        Type::DATE => DataType::Date32,
        Type::TIMESTAMP => types::TIMESTAMP_NTZ,
        Type::TIMESTAMPTZ => types::timestamp(),
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME => types::STRING,
        Type::NUMERIC => match (((modifier - 4) >> 16) & 0xffff, ((modifier - 4) << 21) >> 21) {
            _ if modifier < 4 => DataType::Decimal128(38, 18),
            (precision, scale @ ..0) => DataType::Decimal128((precision - scale).min(38) as u8, 0),
            (precision, scale) => DataType::Decimal128(
                precision.max(scale).min(38) as u8,
                (scale - (precision - 38).max(0)).clamp(0, 38) as i8,
            ),
        },
        Type::MONEY => return (DataType::Float64, "::numeric::float8"),
        Type::OID => return (DataType::Int64, "::int8"),
        _ => match stored.kind() {
            Kind::Domain(base) => return spark_type(base, modifier),
            Kind::Array(element) => match spark_type(element, modifier) {
                (element, "") => types::array(element),
                _ => return (types::array(types::STRING), "::text[]"),
            },
            _ => return (types::STRING, "::text"),
        },
    };
    (plain, "")
}

/// `zone` is that of a column with no zone which is read as instants.
pub fn column(values: &[Option<&[u8]>], of: &DataType, zone: Option<Zone>) -> Result<ArrayRef> {
    fn each<T: ArrowPrimitiveType>(
        values: &[Option<&[u8]>],
        of: &DataType,
        read: impl Fn(&[u8]) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let values = values
            .iter()
            .map(|value| value.map(|bytes| read(bytes).ok_or_else(|| unfit(of))).transpose());
        Ok(Arc::new(values.collect::<Result<PrimitiveArray<T>>>()?.with_data_type(of.clone())))
    }
    match of {
        DataType::Boolean => Ok(Arc::new(
            values.iter().map(|value| value.map(|bytes| bytes != [0])).collect::<BooleanArray>(),
        )),
        DataType::Int16 => each::<Int16Type>(values, of, |bytes| wire::int2_from_sql(bytes).ok()),
        DataType::Int32 => each::<Int32Type>(values, of, |bytes| wire::int4_from_sql(bytes).ok()),
        DataType::Int64 => each::<Int64Type>(values, of, |bytes| wire::int8_from_sql(bytes).ok()),
        DataType::Float32 => {
            each::<Float32Type>(values, of, |bytes| wire::float4_from_sql(bytes).ok())
        }
        DataType::Float64 => {
            each::<Float64Type>(values, of, |bytes| wire::float8_from_sql(bytes).ok())
        }
        // As in Spark, the infinities become the first and the last day of four-digit years.
        DataType::Date32 => {
            each::<Date32Type>(values, of, |bytes| match wire::date_from_sql(bytes).ok()? {
                i32::MIN => parse::date("0001-01-01"),
                i32::MAX => parse::date("9999-12-31"),
                days => days.checked_add(EPOCH_DAYS),
            })
        }
        DataType::Timestamp(..) => each::<TimestampMicrosecondType>(values, of, |bytes| {
            match wire::timestamp_from_sql(bytes).ok()? {
                i64::MIN => parse::timestamp_ntz("0001-01-01"),
                i64::MAX => parse::timestamp_ntz("9999-12-31 23:59:59.999"),
                time => time
                    .checked_add(EPOCH_MICROS)
                    .map(|micros| zone.map_or(micros, |zone| zone.instant(micros))),
            }
        }),
        DataType::Decimal128(precision, scale) => each::<Decimal128Type>(values, of, |bytes| {
            parse::decimal(&numeric(bytes)?, *precision, *scale)
        }),
        DataType::List(element) => {
            let arrays = values.iter().map(|value| {
                value
                    .map(|bytes| Vec::<Option<Raw>>::from_sql(&Type::BYTEA_ARRAY, bytes))
                    .transpose()
            });
            let arrays: Vec<_> = arrays.try_collect().map_err(|_| unfit(of))?;
            let elements = arrays
                .iter()
                .flatten()
                .flatten()
                .map(|element| element.as_ref().map(|raw| raw.0))
                .collect_vec();
            let offsets = OffsetBuffer::from_lengths(
                arrays.iter().map(|array| array.as_ref().map_or(0, Vec::len)),
            );
            let nulls = Some(arrays.iter().map(Option::is_some).collect());
            Ok(Arc::new(ListArray::try_new(
                Arc::clone(element),
                offsets,
                column(&elements, element.data_type(), zone)?,
                nulls,
            )?))
        }
        DataType::Utf8View => {
            Ok(Arc::new(values.iter().copied().collect::<BinaryViewArray>().to_string_view()?))
        }
        _ => Ok(Arc::new(values.iter().copied().collect::<BinaryViewArray>())),
    }
}

fn unfit(of: &DataType) -> datafusion_common::DataFusionError {
    refusal(
        "FAILED_JDBC",
        format!(
            "A value of the database does not fit {}. Cast it in the option query.",
            types::sql(of)
        ),
    )
}

/// Its digits are in base 10,000, after their count, the weight of the first, and the sign.
fn numeric(bytes: &[u8]) -> Option<String> {
    let mut words = bytes.as_chunks::<2>().0.iter().map(|word| i16::from_be_bytes(*word));
    let (count, weight, sign, _) = words.next_tuple()?;
    let mut text = match sign {
        0 => "0",
        0x4000 => "-0",
        _ => return None,
    }
    .to_owned();
    words.try_for_each(|digit| write!(text, "{digit:04}")).ok()?;
    Some(format!("{text}e{}", 4 * (i32::from(weight) + 1 - i32::from(count))))
}
