//! Parquet's types as Spark's. An Arrow schema embedded in a file is ignored, as Spark ignores it.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};
use firesteel_functions::types;
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};

/// The types to decode a file's columns to: as near to Spark's as the decoder can go by itself.
pub fn decoded_fields(schema: &SchemaDescriptor) -> Result<Fields> {
    let natural = parquet::arrow::parquet_to_arrow_schema(schema, None)?;
    let mut leaves = schema.columns().iter();
    Ok(natural.fields().iter().map(|field| decoded_field(field, &mut leaves)).collect())
}

fn decoded_field(field: &Field, leaves: &mut std::slice::Iter<ColumnDescPtr>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| decoded_field(field, leaves)).collect())
        }
        DataType::List(element) => DataType::List(decoded_field(element, leaves)),
        DataType::Map(entry, sorted) => DataType::Map(decoded_field(entry, leaves), *sorted),
        natural => {
            let stored = leaves.next().map(|leaf| (leaf.physical_type(), leaf.converted_type()));
            match (natural, stored) {
                (_, Some((Physical::INT96, _))) => types::timestamp(),
                (DataType::Utf8, _) | (_, Some((_, ConvertedType::ENUM))) => types::STRING,
                (DataType::Binary, _) => types::BINARY,
                _ => natural.clone(),
            }
        }
    };
    Arc::new(field.clone().with_data_type(data_type))
}

/// Spark's type for a decoded one, if it has any.
pub fn spark_type(decoded: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match decoded {
        Null | UInt16 => Int32,
        UInt8 => Int16,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        FixedSizeBinary(_) => types::BINARY,
        Decimal256(precision @ ..=38, scale) => Decimal128(*precision, *scale),
        Timestamp(_, Some(_)) => types::timestamp(),
        Timestamp(_, None) => Timestamp(TimeUnit::Microsecond, None),
        Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Decimal128(..) | Date32
        | Utf8View | BinaryView => decoded.clone(),
        List(element) => types::array(spark_type(element.data_type())?),
        Struct(fields) => {
            let member = |f: &FieldRef| Some((f.name().clone(), spark_type(f.data_type())?));
            types::structure(fields.iter().map(member).collect::<Option<Vec<_>>>()?)
        }
        Map(entry, _) => {
            let Struct(pair) = entry.data_type() else { return None };
            let key = Field::new("key", spark_type(pair.first()?.data_type())?, false);
            let value = Field::new("value", spark_type(pair.get(1)?.data_type())?, true);
            Map(Arc::new(Field::new_struct("entries", vec![key, value], false)), false)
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
        (List(from), List(to)) => readable(from, to),
        (Map(from, _), Map(to, _)) => match (from.data_type(), to.data_type()) {
            (Struct(from), Struct(to)) => from.iter().zip(to).all(|(from, to)| readable(from, to)),
            _ => false,
        },
        (Struct(from), Struct(to)) => to.iter().all(|to| {
            crate::schema::position(from, to.name()).is_none_or(|at| readable(&from[at], to))
        }),
        _ => spark_type(decoded).is_some_and(|own| match (&own, wanted) {
            (Int8, Int16) | (Int8 | Int16, Int32) | (Int8 | Int16 | Int32, Int64) => true,
            (Int8 | Int16 | Int32 | Float32, Float64) => true,
            (Int8 | Int16 | Int32, Decimal128(p, s)) => digits(*p, *s) >= 10,
            (Int64, Decimal128(p, s)) => digits(*p, *s) >= 20,
            (Decimal128(p, s), Decimal128(q, t)) => t >= s && digits(*q, *t) >= digits(*p, *s),
            (Utf8View, BinaryView) | (BinaryView, Utf8View) => true,
            (Date32, Timestamp(_, None)) | (Timestamp(..), Timestamp(..)) => true,
            _ => own == *wanted,
        }),
    }
}
