//! Turning decoded values into the table's type, which `is_readable_as` has allowed.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Fields, Int64Type, TimeUnit, TimestampMicrosecondType};
use arrow::error::{ArrowError, Result};

pub fn conform(values: &ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    Ok(match (values.data_type(), wanted) {
        (own, _) if own == wanted => Arc::clone(values),
        (DataType::Null, _) => new_null_array(wanted, values.len()),
        (DataType::Timestamp(unit, _), DataType::Timestamp(_, zone)) => {
            let counts = cast(values, &DataType::Int64)?;
            let micros = counts.as_primitive::<Int64Type>();
            let micros =
                micros.try_unary::<_, TimestampMicrosecondType, _>(|n| to_micros(n, *unit));
            Arc::new(micros?.with_timezone_opt(zone.clone()))
        }
        (DataType::List(_), DataType::List(element)) => {
            let (_, offsets, items, nulls) = values.as_list::<i32>().clone().into_parts();
            let items = conform(&items, element.data_type())?;
            Arc::new(ListArray::try_new(Arc::clone(element), offsets, items, nulls)?)
        }
        (DataType::Struct(own), DataType::Struct(fields)) => {
            let by_name = |_, name: &str| crate::schema::position(own, name);
            Arc::new(conform_struct(values.as_struct(), fields, by_name)?)
        }
        (DataType::Map(..), DataType::Map(entry, sorted))
            if let DataType::Struct(pair) = entry.data_type() =>
        {
            let (_, offsets, entries, nulls, _) = values.as_map().clone().into_parts();
            let entries = conform_struct(&entries, pair, |place, _| Some(place))?;
            Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries, nulls, *sorted)?)
        }
        (DataType::FixedSizeBinary(_), _) => conform(&cast(values, &DataType::Binary)?, wanted)?,
        _ => cast_with_options(values, wanted, &CastOptions { safe: false, ..Default::default() })?,
    })
}

/// `source` finds a wanted field, given its place and name, among the struct's own.
fn conform_struct(
    values: &StructArray,
    fields: &Fields,
    source: impl Fn(usize, &str) -> Option<usize>,
) -> Result<StructArray> {
    let members =
        fields.iter().enumerate().map(|(place, field)| match source(place, field.name()) {
            Some(own) => conform(values.column(own), field.data_type()),
            None => Ok(new_null_array(field.data_type(), values.len())),
        });
    let members = members.collect::<Result<_>>()?;
    StructArray::try_new_with_length(fields.clone(), members, values.nulls().cloned(), values.len())
}

fn to_micros(count: i64, unit: TimeUnit) -> Result<i64> {
    let micros = match unit {
        TimeUnit::Second => count.checked_mul(1_000_000),
        TimeUnit::Millisecond => count.checked_mul(1000),
        TimeUnit::Microsecond => Some(count),
        TimeUnit::Nanosecond => Some(count.div_euclid(1000)),
    };
    micros.ok_or_else(|| ArrowError::CastError("a timestamp is out of range".to_owned()))
}
