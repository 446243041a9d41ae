//! Converts between the engine's Arrow types and those that PySpark writes and reads.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, Int64Array, LargeBinaryArray, RecordBatch,
    RecordBatchOptions, StructArray, new_null_array,
};
use arrow::compute::{CastOptions, cast, cast_with_options, concat_batches};
use arrow::datatypes::{
    DataType, Field, FieldRef, Fields, Int32Type, Int64Type, IntervalMonthDayNano,
    IntervalMonthDayNanoType, IntervalUnit, IntervalYearMonthType, Schema, TimeUnit,
};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion_common::Result;
use itertools::Itertools;

use crate::document::variant;
pub use crate::document::variant::unshred;
use crate::error::{refuse, unsupported};
use crate::interval::IntervalType;
use crate::kernel::Lists;
use crate::types;

/// Serialises a batch as an Arrow IPC stream, in the types that PySpark expects.
pub fn export(batch: &RecordBatch) -> Result<Vec<u8>> {
    let fields = batch.schema_ref().fields().iter();
    let fields: Fields =
        fields.map(|field| foreign_field(field.name(), field.data_type())).collect();
    let batch = converted(batch, fields)?;
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
    writer.write(&batch)?;
    Ok(writer.into_inner()?)
}

/// Reads a whole Arrow IPC stream into one batch, without converting its types.
pub fn read(stream: &[u8]) -> Result<RecordBatch> {
    let reader = StreamReader::try_new(stream, None)?;
    let schema = reader.schema();
    Ok(concat_batches(&schema, &reader.try_collect::<_, Vec<_>, _>()?)?)
}

/// Converts a batch's columns, by position, to the names and types of `fields`. Fails if the counts
/// differ or a value does not fit.
pub fn converted(batch: &RecordBatch, fields: Fields) -> Result<RecordBatch> {
    let columns = convert_all(batch.columns(), &fields)?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)?)
}

/// The engine's type for an Arrow type from Python. Fails if Spark has no such type.
pub fn native_type(foreign: &DataType) -> Result<DataType> {
    use DataType::*;
    Ok(match foreign {
        Null | Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Date32
        | Decimal128(..) => foreign.clone(),
        Utf8 | LargeUtf8 | Utf8View => types::STRING,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => types::BINARY,
        Timestamp(_, Some(_)) => types::timestamp(),
        Timestamp(_, None) => types::TIMESTAMP_NTZ,
        Duration(_) => IntervalType::DAY_TIME.data_type(),
        Interval(IntervalUnit::YearMonth) => IntervalType::YEAR_MONTH.data_type(),
        Interval(IntervalUnit::MonthDayNano) => types::CALENDAR_INTERVAL,
        Dictionary(_, values) => native_type(values)?,
        List(element) | LargeList(element) | FixedSizeList(element, _) => {
            types::array(native_type(element.data_type())?)
        }
        Map(..) if let [key, value] = types::parts(foreign) => {
            types::map(native_type(key.data_type())?, native_type(value.data_type())?)
        }
        Struct(fields) if fields.iter().any(|field| field.metadata().contains_key("variant")) => {
            types::VARIANT
        }
        Struct(fields) => {
            let native_field =
                |field: &FieldRef| Ok((field.name().clone(), native_type(field.data_type())?));
            types::structure(fields.iter().map(native_field).collect::<Result<Vec<_>>>()?)
        }
        other => return unsupported(format!("the Arrow type {other}")),
    })
}

fn foreign_field(name: &str, native: &DataType) -> Field {
    use DataType::*;
    let foreign = match native {
        _ if let Some(units) = IntervalType::of(native) => match units.counts_months() {
            true => Interval(IntervalUnit::YearMonth),
            false => Duration(TimeUnit::Microsecond),
        },
        Utf8View => Utf8,
        BinaryView => Binary,
        &types::VARIANT => {
            let marked = Field::new("metadata", Binary, true).with_metadata(
                std::collections::HashMap::from([("variant".into(), "true".into())]),
            );
            Struct(vec![Field::new("value", Binary, true), marked].into())
        }
        List(element) => List(foreign_field("element", element.data_type()).into()),
        Map(..) if let [key, value] = types::parts(native) => {
            let part_type =
                |field: &FieldRef| foreign_field("", field.data_type()).data_type().clone();
            types::map(part_type(key), part_type(value))
        }
        // Python reads a struct as a dict, so PySpark numbers the names that repeat.
        Struct(fields) => {
            let numbered = |(place, field): (usize, &FieldRef)| {
                let same = |other: &&FieldRef| other.name() == field.name();
                let name = match fields.iter().filter(same).count() {
                    1 => field.name().clone(),
                    _ => {
                        format!("{}_{}", field.name(), fields[..place].iter().filter(same).count())
                    }
                };
                foreign_field(&name, field.data_type())
            };
            Struct(fields.iter().enumerate().map(numbered).collect())
        }
        other => other.clone(),
    };
    Field::new(name, foreign, true)
}

fn convert_all(columns: &[ArrayRef], fields: &Fields) -> Result<Vec<ArrayRef>> {
    if columns.len() != fields.len() {
        let message = format!("Expected {} columns, but got {}.", fields.len(), columns.len());
        return refuse("RESULT_COLUMNS_MISMATCH", message);
    }
    columns.iter().zip(fields).map(|(column, field)| convert(column, field.data_type())).collect()
}

/// Converts an array from PySpark's type to the engine's, or back. A struct's fields match by
/// position. Fails if a value does not fit.
pub fn convert(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let (from, strict) = (values.data_type(), CastOptions { safe: false, ..Default::default() });
    Ok(match (from, to) {
        (Interval(IntervalUnit::MonthDayNano), _) => Arc::clone(values),
        (LargeBinary, Struct(fields)) => {
            let halves = values.as_binary::<i64>().iter().map(|bytes| bytes.map(variant::halves));
            let (metadata, value): (Vec<_>, Vec<_>) = halves.map(Option::unzip).unzip();
            let columns =
                [value, metadata].map(|half| Arc::new(BinaryArray::from(half)) as ArrayRef);
            Arc::new(StructArray::try_new(fields.clone(), columns.into(), values.nulls().cloned())?)
        }
        (Struct(_), LargeBinary) if let [value, metadata] = values.as_struct().columns() => {
            let (value, metadata) = (cast(value, &Binary)?, cast(metadata, &Binary)?);
            let halves = metadata.as_binary::<i32>().iter().zip(value.as_binary::<i32>());
            let joined = halves.enumerate().map(|(row, (metadata, value))| {
                Some(variant::joined(metadata?, value?)).filter(|_| values.is_valid(row))
            });
            Arc::new(joined.collect::<LargeBinaryArray>())
        }
        _ if from == to && !types::holds(from, |part| *part == types::CALENDAR_INTERVAL) => {
            Arc::clone(values)
        }
        (Null, _) => new_null_array(to, values.len()),
        (Struct(_), Interval(_)) => {
            let months = cast(&cast(values.as_struct().column(0), &Int64)?, &Int32)?;
            let months = months.as_primitive::<Int32Type>().reinterpret_cast();
            arrow::compute::nullif(
                &months as &arrow::array::PrimitiveArray<IntervalYearMonthType>,
                &arrow::compute::is_null(values)?,
            )?
        }
        (Struct(_), Duration(_) | Int32 | Int64) if IntervalType::of(from).is_some() => {
            let amounts = arrow::compute::nullif(
                values.as_struct().column(0),
                &arrow::compute::is_null(values)?,
            )?;
            cast(&cast(&amounts, &Int64)?, to)?
        }
        (Duration(_), _) if let Some(units) = IntervalType::of(to) => {
            let micros = cast(&cast(values, &Duration(TimeUnit::Microsecond))?, &Int64)?;
            units.array(micros.as_primitive::<Int64Type>())?
        }
        (Interval(IntervalUnit::YearMonth), _) if let Some(units) = IntervalType::of(to) => {
            let months: Int64Array =
                values.as_primitive::<IntervalYearMonthType>().unary(i64::from);
            units.array(&months)?
        }
        (LargeList(element) | FixedSizeList(element, _), List(_)) => {
            convert(&cast(values, &List(element.clone()))?, to)?
        }
        (List(_), List(_)) | (Map(..), Map(..)) => {
            let lists = Lists::of(values)?;
            lists.with_elements(convert(&lists.elements, types::element(to))?, to)?
        }
        (Struct(_), Struct(fields)) => Arc::new(StructArray::try_new_with_length(
            fields.clone(),
            convert_all(values.as_struct().columns(), fields)?,
            values.nulls().cloned(),
            values.len(),
        )?),
        _ => cast_with_options(values, to, &strict)?,
    })
    .and_then(|converted| in_nanoseconds(converted, from))
}

/// Rescales calendar intervals for export: the engine counts microseconds where Arrow counts
/// nanoseconds. Python cannot make such an interval, so none is ever imported.
fn in_nanoseconds(values: ArrayRef, from: &DataType) -> Result<ArrayRef> {
    if *from != types::CALENDAR_INTERVAL {
        return Ok(values);
    }
    let finer = |interval: IntervalMonthDayNano| IntervalMonthDayNano {
        nanoseconds: interval.nanoseconds.saturating_mul(1000),
        ..interval
    };
    let intervals = values.as_primitive::<IntervalMonthDayNanoType>();
    Ok(Arc::new(intervals.unary::<_, IntervalMonthDayNanoType>(finer)))
}
