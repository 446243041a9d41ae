//! From the columns of a file that lists its own, such as Parquet's, to those of its table.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::array::{RecordBatch, StringViewArray, TimestampMicrosecondArray};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use datafusion_common::DataFusionError;
use firesteel_functions::interval::IntervalType;
use firesteel_functions::types::{self, same_name};
use firesteel_functions::{FIELD_ID, Zone, interchange};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use crate::calendar::{Calendar, Rebase, out_of_range};
use firesteel_storage::error::{malformed, refusal};
use firesteel_storage::files::OpenFile;
use firesteel_storage::scan::rows::Rows;
use firesteel_storage::store::Location;

type Result<T, E = ArrowError> = std::result::Result<T, E>;

/// In the metadata of a decoded struct's field: the struct is a variant.
pub const VARIANT_MARK: &str = "variant";
/// Where Spark notes its own type on an integer of ORC's or Avro's.
pub const CATALYST_TYPE: &str = "spark.sql.catalyst.type";

/// What the numbers in a file's dates and timestamps mean.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Times {
    pub calendar: Calendar,
    pub int96_calendar: Calendar,
    /// If set, `INT96` values are clock times of this zone.
    pub int96_zone: Option<Zone>,
    /// Whether a plain integer that is read as a time counts milliseconds, not microseconds.
    pub counts_millis: bool,
}

/// The type to which Parquet's `INT96` is decoded. Its spelling of UTC tells it from other instants.
pub fn int96() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("+00".into()))
}

/// A file's columns with Spark's types.
pub fn spark_fields(decoded: &Fields, path: &Location) -> Result<Vec<Field>, DataFusionError> {
    let field = |field: &FieldRef| match type_of_field(field) {
        Some(data_type) => Ok(Field::new(field.name(), data_type, true)),
        None => Err(unsupported_type(field.name(), field.data_type(), path)),
    };
    decoded.iter().map(field).collect()
}

/// The error for a file's column whose type cannot be inferred.
pub fn unsupported_type(
    column: &str,
    stored: impl std::fmt::Display,
    path: &Location,
) -> DataFusionError {
    let message = format!(
        "The column `{column}` of {path} has the type {stored}, which is not supported. Give a \
         schema that leaves it out."
    );
    refusal("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message)
}

/// The type that a value of [`CATALYST_TYPE`] names, if it is supported.
pub fn catalyst_type(name: &str) -> Option<DataType> {
    let name = name.trim_matches('"').into();
    firesteel_functions::schema::from_json(&name).ok().map(|(named, _)| named)
}

/// The places of the decoded fields that have the wanted one's id or, if it has none, its name.
fn matches<'a>(decoded: &'a [FieldRef], wanted: &'a Field) -> impl Iterator<Item = usize> + 'a {
    let id = wanted.metadata().get(FIELD_ID);
    (0..decoded.len()).filter(move |place| match id {
        Some(_) => decoded[*place].metadata().get(PARQUET_FIELD_ID_META_KEY) == id,
        None => same_name(decoded[*place].name(), wanted.name()),
    })
}

/// The place in a file of one of the table's columns, if it has it.
pub fn find(
    decoded: &Fields,
    wanted: &Field,
    path: &Location,
) -> Result<Option<usize>, DataFusionError> {
    let (name, mut places) = (wanted.name(), matches(decoded, wanted));
    let Some(place) = places.next() else { return Ok(None) };
    if places.next().is_some() {
        return Err(malformed(
            path,
            format!("more than one column is named `{name}` or has its id"),
        ));
    }
    let stored = decoded[place].data_type();
    if !is_readable_as(stored, wanted.data_type()) {
        let stored =
            spark_type(stored).map_or_else(|| stored.to_string(), |known| types::name(&known));
        return Err(refusal(
            "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
            format!(
                "Cannot read {path}: its column `{name}` is {stored}, not {}.",
                types::name(wanted.data_type())
            ),
        ));
    }
    Ok(Some(place))
}

/// The wanted columns of a file's batch. One that it lacks is null.
pub fn by_name(
    batch: &RecordBatch,
    wanted: &Fields,
    times: &Times,
    file: &OpenFile,
) -> Result<Rows, DataFusionError> {
    let path = &file.listed.location;
    let column = |field: &FieldRef| match find(batch.schema_ref().fields(), field, path)? {
        Some(place) => conform(batch.column(place), field.data_type(), times)
            .map_err(|cause| file.error_of(&cause)),
        None => Ok(new_null_array(field.data_type(), batch.num_rows())),
    };
    Ok((batch.num_rows(), wanted.iter().map(column).collect::<Result<_, _>>()?))
}

/// A variant as Firesteel writes it.
pub fn stored_variant() -> DataType {
    types::structure(["value", "metadata"].map(|name| (name.to_owned(), DataType::Binary)))
}

/// Bytes or strings as the engine's strings, in which U+FFFD stands for what is not UTF-8.
pub fn text_of(values: &ArrayRef) -> Result<ArrayRef> {
    strict_cast(values, &types::STRING).or_else(|_| {
        let bytes = cast(values, &types::BINARY)?;
        let texts = bytes.as_binary_view().iter().map(|text| text.map(String::from_utf8_lossy));
        Ok(Arc::new(StringViewArray::from_iter(texts)))
    })
}

fn strict_cast(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    cast_with_options(values, to, &CastOptions { safe: false, ..Default::default() })
}

fn type_of_field(field: &Field) -> Option<DataType> {
    match field.metadata().get(CATALYST_TYPE) {
        Some(name) if field.data_type().is_integer() => catalyst_type(name),
        _ => spark_type(field.data_type()),
    }
}

fn struct_type(fields: &Fields) -> Option<DataType> {
    let member = |field: &FieldRef| Some((field.name().clone(), type_of_field(field)?));
    Some(types::structure(fields.iter().map(member).collect::<Option<Vec<_>>>()?))
}

/// Whether these are the fields of a variant, whole or shredded into types that a variant has.
fn holds_variant(fields: &Fields) -> bool {
    let is_foreign = |part: &DataType| {
        part.is_unsigned_integer()
            || matches!(
                part,
                DataType::FixedSizeBinary(_) | DataType::Timestamp(TimeUnit::Nanosecond, _)
            )
    };
    let fits = |field: &FieldRef| {
        ["metadata", "value", "typed_value"].contains(&field.name().as_str())
            && !types::holds(field.data_type(), is_foreign)
    };
    fields.len() > 1
        && fields.find("metadata").is_some()
        && fields.iter().all(fits)
        && struct_type(fields).is_some()
}

/// Spark's type for a decoded one, if it has any.
fn spark_type(decoded: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match decoded {
        Null | UInt16 => Int32,
        UInt8 => Int16,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Binary | FixedSizeBinary(_) => types::BINARY,
        Utf8 => types::STRING,
        Dictionary(_, values) => spark_type(values)?,
        Decimal256(precision @ ..=38, scale) => Decimal128(*precision, *scale),
        Timestamp(_, Some(_)) => types::timestamp(),
        Timestamp(_, None) => Timestamp(TimeUnit::Microsecond, None),
        Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Decimal128(..) | Date32
        | Utf8View | BinaryView => decoded.clone(),
        List(element) => types::array(type_of_field(element)?),
        Struct(fields)
            if fields.iter().any(|field| field.metadata().contains_key(VARIANT_MARK)) =>
        {
            holds_variant(fields).then_some(types::VARIANT)?
        }
        Struct(fields) => struct_type(fields)?,
        Map(..) if let [key, value] = types::parts(decoded) => {
            types::map(type_of_field(key)?, type_of_field(value)?)
        }
        _ => return None,
    })
}

/// Whether a column decoded as `decoded` can be read as `wanted` with no value changed.
pub fn is_readable_as(decoded: &DataType, wanted: &DataType) -> bool {
    use DataType::*;
    let digits = |precision: u8, scale: i8| i16::from(precision) - i16::from(scale);
    let readable =
        |from: &FieldRef, to: &FieldRef| is_readable_as(from.data_type(), to.data_type());
    match (decoded, wanted) {
        (Null, _) => true,
        (Struct(fields), &types::VARIANT) => holds_variant(fields),
        (Timestamp(TimeUnit::Nanosecond, _), Int64) => true,
        (Int32 | Int64, _) if IntervalType::of(wanted).is_some() => true,
        // As ORC has them.
        (Int64, Timestamp(_, None)) => true,
        (List(from), List(to)) => readable(from, to),
        (Map(from, _), Map(to, _)) => match (from.data_type(), to.data_type()) {
            (Struct(from), Struct(to)) => from.iter().zip(to).all(|(from, to)| readable(from, to)),
            _ => false,
        },
        (Struct(from), Struct(to)) if types::is_struct(wanted) => {
            to.iter().all(|to| matches(from, to).next().is_none_or(|at| readable(&from[at], to)))
        }
        _ => spark_type(decoded).is_some_and(|stored| match (&stored, wanted) {
            (Int8, Int16) | (Int8 | Int16, Int32) | (Int8 | Int16 | Int32, Int64) => true,
            (Int8 | Int16 | Int32 | Float32, Float64) => true,
            (Int8 | Int16 | Int32, Decimal128(p, s)) => digits(*p, *s) >= 10,
            (Int64, Decimal128(p, s)) => digits(*p, *s) >= 20,
            (Decimal128(p, s), Decimal128(q, t)) => t >= s && digits(*q, *t) >= digits(*p, *s),
            (Utf8View, BinaryView) | (BinaryView, Utf8View) => true,
            (Date32, Timestamp(_, None)) | (Timestamp(..), Timestamp(..)) => true,
            _ => stored == *wanted,
        }),
    }
}

/// What [`is_readable_as`] has allowed, for a file that counts time as `times` says.
pub fn conform(values: &ArrayRef, wanted: &DataType, times: &Times) -> Result<ArrayRef> {
    let stored = values.data_type();
    let is_rebased =
        times.calendar != Calendar::Gregorian && types::holds(stored, DataType::is_temporal);
    Ok(match (stored, wanted) {
        _ if stored == wanted && !is_rebased => Arc::clone(values),
        (DataType::Null, _) => new_null_array(wanted, values.len()),
        (DataType::Struct(fields), &types::VARIANT) => {
            let parts = conform(values, &struct_type(fields).unwrap_or(DataType::Null), times)?;
            interchange::unshred(&parts)?
        }
        (DataType::Int32 | DataType::Int64, _) if let Some(units) = IntervalType::of(wanted) => {
            units.array(cast(values, &DataType::Int64)?.as_primitive())?
        }
        (DataType::Dictionary(_, plain), _) => conform(&cast(values, plain)?, wanted, times)?,
        (DataType::Date32, _) => {
            let dates = times.calendar.dates(values.as_primitive(), Rebase::FromFile)?;
            strict_cast(&(Arc::new(dates) as ArrayRef), wanted)?
        }
        (DataType::Int64, DataType::Timestamp(..)) if times.counts_millis => {
            Arc::new(micros(values, TimeUnit::Millisecond)?)
        }
        // Spark never wrote local times in the hybrid calendar.
        (DataType::Timestamp(unit, _), DataType::Timestamp(_, None)) => {
            Arc::new(micros(values, *unit)?)
        }
        (DataType::Timestamp(unit, _), DataType::Timestamp(..)) => {
            let (calendar, zone) = match *stored == int96() {
                true => (times.int96_calendar, times.int96_zone),
                false => (times.calendar, None),
            };
            let mut instants = calendar.instants(&micros(values, *unit)?, Rebase::FromFile)?;
            if let Some(zone) = zone {
                instants = instants.unary(|local| zone.instant(local));
            }
            Arc::new(instants.with_data_type(wanted.clone()))
        }
        (DataType::List(_), DataType::List(element)) => {
            let (_, offsets, items, nulls) = values.as_list::<i32>().clone().into_parts();
            let items = conform(&items, element.data_type(), times)?;
            Arc::new(ListArray::try_new(Arc::clone(element), offsets, items, nulls)?)
        }
        (DataType::Struct(decoded), DataType::Struct(fields)) => {
            let source = |place: usize| matches(decoded, &fields[place]).next();
            Arc::new(conform_struct(values.as_struct(), fields, source, times)?)
        }
        (DataType::Map(..), DataType::Map(entry, sorted))
            if let DataType::Struct(pair) = entry.data_type() =>
        {
            let (_, offsets, entries, nulls, _) = values.as_map().clone().into_parts();
            let entries = conform_struct(&entries, pair, Some, times)?;
            Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries, nulls, *sorted)?)
        }
        (DataType::FixedSizeBinary(_), _) => {
            conform(&cast(values, &DataType::Binary)?, wanted, times)?
        }
        (DataType::Binary | DataType::BinaryView, &types::STRING) => text_of(values)?,
        _ => strict_cast(values, wanted)?,
    })
}

/// `source` finds the place within `values` of the wanted field at a place.
fn conform_struct(
    values: &StructArray,
    fields: &Fields,
    source: impl Fn(usize) -> Option<usize>,
    times: &Times,
) -> Result<StructArray> {
    let members = fields.iter().enumerate().map(|(place, field)| match source(place) {
        Some(stored) => conform(values.column(stored), field.data_type(), times),
        None => Ok(new_null_array(field.data_type(), values.len())),
    });
    let members = members.collect::<Result<_>>()?;
    StructArray::try_new_with_length(fields.clone(), members, values.nulls().cloned(), values.len())
}

/// Counts of `unit` as microseconds, with no zone.
fn micros(counts: &ArrayRef, unit: TimeUnit) -> Result<TimestampMicrosecondArray> {
    let counts = cast(counts, &DataType::Int64)?;
    let counts = counts.as_primitive::<Int64Type>();
    let scaled =
        |factor: i64| counts.try_unary(|count| count.checked_mul(factor).ok_or_else(out_of_range));
    match unit {
        TimeUnit::Second => scaled(1_000_000),
        TimeUnit::Millisecond => scaled(1000),
        TimeUnit::Microsecond => Ok(counts.reinterpret_cast()),
        TimeUnit::Nanosecond => Ok(counts.unary(|count| count.div_euclid(1000))),
    }
}
