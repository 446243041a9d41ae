//! ORC's types and values as Spark's.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringViewArray, TimestampMicrosecondArray};
use arrow::compute::{cast, try_binary};
use arrow::datatypes::{DataType, Decimal128Type, Int64Type};
use arrow::error::ArrowError;
use firesteel_functions::{Zone, types};
use orc_rust::proto::r#type::Kind;

use super::tail::Type;
use crate::calendar::{Calendar, DAY, FIRST_SHARED_INSTANT, HybridZone, Rebase, out_of_range};
use crate::conform::{CATALYST_TYPE, catalyst_type, text_of};
use firesteel_storage::nested::map_parts;

const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// The start of 2015, from which timestamps count in the writer's zone.
const EPOCH: i64 = 16_436 * DAY;

/// A decimal's precision and scale. Hive 0.11 gave none, and each value has a scale of its own.
pub fn decimal_size(stored: &Type) -> (u32, u32) {
    match stored.precision() {
        0 => (38, 10),
        precision => (precision, stored.scale.unwrap_or(10).min(precision)),
    }
}

/// Spark's type for a column, or else the name of the type within it that is not supported.
pub fn spark_type(all: &[Type], column: u32) -> Result<DataType, String> {
    let stored = &all[column as usize];
    let part = |place: usize| spark_type(all, stored.children[place]);
    // Spark stores intervals and local times as integers.
    let noted = stored.attributes.iter().find(|attribute| attribute.key == CATALYST_TYPE);
    Ok(match stored.kind().ok_or_else(|| format!("number {}", stored.code))? {
        Kind::List => types::array(part(0)?),
        Kind::Map => types::map(part(0)?, part(1)?),
        Kind::Struct => {
            let field = |(place, name): (usize, &String)| Ok((name.clone(), part(place)?));
            let fields = stored.names.iter().enumerate().map(field);
            types::structure(fields.collect::<Result<Vec<_>, String>>()?)
        }
        Kind::Union => return Err("UNIONTYPE".to_owned()),
        _ if let Some(noted) = noted => catalyst_type(&noted.value).ok_or(&noted.value)?,
        Kind::Boolean => DataType::Boolean,
        Kind::Byte => DataType::Int8,
        Kind::Short => DataType::Int16,
        Kind::Int => DataType::Int32,
        Kind::Long => DataType::Int64,
        Kind::Float => DataType::Float32,
        Kind::Double => DataType::Float64,
        Kind::String | Kind::Varchar | Kind::Char => types::STRING,
        Kind::Binary => types::BINARY,
        Kind::Date => DataType::Date32,
        Kind::Timestamp | Kind::TimestampInstant => types::timestamp(),
        Kind::Decimal => {
            let (precision, scale) = decimal_size(stored);
            types::decimal(precision, scale).map_err(|_| format!("DECIMAL({precision},{scale})"))?
        }
    })
}

/// What gives a stripe's stored values their meaning.
pub struct Meaning<'a> {
    pub types: &'a [Type],
    pub is_hybrid: bool,
    pub writer_zone: Zone,
    /// A plain timestamp is a clock time, which Spark takes to be of this zone.
    pub machine_zone: Zone,
}

impl Meaning<'_> {
    /// A column's values as Spark reads them.
    pub fn of(&self, values: &ArrayRef, column: u32) -> Result<ArrayRef, ArrowError> {
        let stored = &self.types[column as usize];
        Ok(match stored.kind() {
            Some(Kind::List | Kind::Map | Kind::Struct) => {
                map_parts(values, &|place, part| self.of(part, stored.children[place]))?
            }
            Some(Kind::String | Kind::Varchar) => text_of(values)?,
            Some(Kind::Char) => {
                let padded = text_of(values)?;
                let texts = padded.as_string_view().iter();
                Arc::new(StringViewArray::from_iter(
                    texts.map(|text| Some(text?.trim_end_matches(' '))),
                ))
            }
            Some(Kind::Date) if self.is_hybrid => Arc::new(
                Calendar::Hybrid(self.machine_zone)
                    .dates(values.as_primitive(), Rebase::FromFile)?,
            ),
            Some(Kind::Timestamp) => {
                let offset = EPOCH - self.writer_zone.instant(EPOCH);
                self.instants(values, offset, self.writer_zone)?
            }
            Some(Kind::TimestampInstant) => self.instants(values, 0, self.machine_zone)?,
            Some(Kind::Decimal) => decimals(values, stored)?,
            _ => Arc::clone(values),
        })
    }

    /// `parts` has the stored seconds, and nanoseconds decoded as if the writer's epoch were UTC's,
    /// which is `offset` later.
    fn instants(&self, parts: &ArrayRef, offset: i64, zone: Zone) -> Result<ArrayRef, ArrowError> {
        let writer = HybridZone::new(zone);
        let instant = |seconds: i64, sum: i128| {
            let seconds = i128::from(seconds) + i128::from(EPOCH / 1_000_000);
            let fraction = sum - seconds * NANOS_PER_SECOND;
            let fraction = (fraction.abs() < NANOS_PER_SECOND)
                .then(|| fraction.rem_euclid(NANOS_PER_SECOND))?;
            let seconds = seconds - i128::from(offset / 1_000_000);
            // Before 1970, writers round the seconds of a time with milliseconds towards zero.
            let seconds = seconds - i128::from(seconds < 0 && fraction > 999_999);
            let instant = i64::try_from(seconds * 1_000_000 + fraction / 1000).ok()?;
            if zone == self.machine_zone && instant >= FIRST_SHARED_INSTANT {
                return Some(instant);
            }
            let local = writer.local(instant);
            let local = if self.is_hybrid { Rebase::FromFile.local_time(local)? } else { local };
            Some(self.machine_zone.instant(local))
        };
        let (seconds, sums) = (parts.as_struct().column(0), parts.as_struct().column(1));
        let instants: TimestampMicrosecondArray = try_binary(
            seconds.as_primitive::<Int64Type>(),
            sums.as_primitive::<Decimal128Type>(),
            |seconds, sum| instant(seconds, sum).ok_or_else(out_of_range),
        )?;
        Ok(Arc::new(instants.with_data_type(types::timestamp())))
    }
}

fn decimals(values: &ArrayRef, stored: &Type) -> Result<ArrayRef, ArrowError> {
    let (precision, scale) = decimal_size(stored);
    let unscaled = match values.data_type() {
        DataType::Int64 => cast(values, &DataType::Decimal128(38, 0))?.as_primitive().clone(),
        _ if stored.precision() == 0 => {
            let spare_digit = values.as_primitive::<Decimal128Type>();
            spare_digit.unary(|digits| digits / 10 + digits % 10 / 5)
        }
        _ => return Ok(Arc::clone(values)),
    };
    let unscaled: arrow::array::Decimal128Array = unscaled;
    Ok(Arc::new(unscaled.with_precision_and_scale(precision as u8, scale as i8)?))
}
