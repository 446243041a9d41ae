//! Parquet's types as Spark's. An Arrow schema embedded in a file is ignored, as Spark ignores it.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};
use arrow::error::ArrowError;
use firesteel_functions::types;
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::options::Inference;
use crate::conform::{VARIANT_MARK, int96, text_of};
use firesteel_storage::nested::map_parts;

/// A leaf of a file's schema, and whether it is the metadata of a variant.
type Leaf<'a> = (&'a Type, bool);

/// The types to decode a file's columns to: as near to Spark's as the decoder can go by itself.
pub fn decoded_fields(schema: &SchemaDescriptor) -> Result<Fields> {
    let (natural, mut leaves) =
        (parquet::arrow::parquet_to_arrow_schema(schema, None)?, Vec::new());
    add_leaves(schema.root_schema(), &mut leaves);
    let mut leaves = leaves.into_iter();
    Ok(natural.fields().iter().map(|field| decoded_field(field, &mut leaves)).collect())
}

fn add_leaves<'a>(group: &'a Type, leaves: &mut Vec<Leaf<'a>>) {
    let is_variant =
        matches!(group.get_basic_info().logical_type_ref(), Some(LogicalType::Variant(_)));
    for field in group.get_fields() {
        match field.is_group() {
            true => add_leaves(field, leaves),
            false => leaves.push((field, is_variant && field.name() == "metadata")),
        }
    }
}

fn decoded_field(field: &Field, leaves: &mut std::vec::IntoIter<Leaf>) -> FieldRef {
    let mut metadata = field.metadata().clone();
    let data_type = match field.data_type() {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| decoded_field(field, leaves)).collect())
        }
        DataType::List(element) => DataType::List(decoded_field(element, leaves)),
        DataType::Map(entry, sorted) => DataType::Map(decoded_field(entry, leaves), *sorted),
        natural => {
            let leaf = leaves.next();
            if leaf.is_some_and(|(_, is_variant)| is_variant) {
                metadata.insert(VARIANT_MARK.to_owned(), "true".to_owned());
            }
            match (natural, leaf) {
                (_, Some((leaf, _))) if leaf.get_physical_type() == Physical::INT96 => int96(),
                (_, Some((leaf, _))) if is_text(leaf) => types::STRING,
                (DataType::Utf8, _) => types::STRING,
                (DataType::Binary, _) => types::BINARY,
                _ => natural.clone(),
            }
        }
    };
    Arc::new(field.clone().with_data_type(data_type).with_metadata(metadata))
}

fn is_text(leaf: &Type) -> bool {
    let annotation = leaf.get_basic_info().converted_type();
    matches!(annotation, ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON)
}

/// The type that the settings choose in place of a decoded one that holds no other.
pub fn inferred_leaf(decoded: &DataType, inference: Inference) -> DataType {
    match decoded {
        DataType::BinaryView if inference.binary_as_string => types::STRING,
        DataType::Timestamp(TimeUnit::Nanosecond, _) if inference.nanos_as_long => DataType::Int64,
        DataType::Timestamp(_, None) if !inference.infers_ntz => types::timestamp(),
        other => other.clone(),
    }
}

/// The name of a leaf's type, if Spark has it and Firesteel does not.
pub fn spatial_type(leaf: &Type) -> Option<&'static str> {
    match leaf.get_basic_info().logical_type_ref()? {
        LogicalType::Geometry(_) => Some("GEOMETRY"),
        LogicalType::Geography(_) => Some("GEOGRAPHY"),
        _ => None,
    }
}

/// The schema with plain bytes for strings, so that the decoder takes those that are not UTF-8.
pub fn without_text(node: &TypePtr) -> Result<TypePtr> {
    Ok(match &**node {
        Type::GroupType { basic_info, fields } => Arc::new(Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields.iter().map(without_text).collect::<Result<_>>()?,
        }),
        leaf if is_text(leaf) => Type::primitive_type_builder(leaf.name(), Physical::BYTE_ARRAY)
            .with_repetition(leaf.get_basic_info().repetition())
            .build()?
            .into(),
        _ => Arc::clone(node),
    })
}

/// What was decoded by [`without_text`], with strings again where `decoded` has them.
pub fn with_text(values: &ArrayRef, decoded: &DataType) -> Result<ArrayRef, ArrowError> {
    match decoded {
        DataType::Utf8View => text_of(values),
        _ => map_parts(values, &|place, part| with_text(part, &types::part(decoded, place))),
    }
}
