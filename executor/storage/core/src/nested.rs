//! Changing the parts of nested types and arrays.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use arrow::error::ArrowError;
use firesteel_functions::types;

type Result<T> = std::result::Result<T, ArrowError>;

/// The type with others in place of those that hold none.
pub fn with_leaves(whole: &DataType, leaf: &impl Fn(&DataType) -> DataType) -> DataType {
    let part = |field: &FieldRef| retyped(field, &with_leaves(field.data_type(), leaf));
    match whole {
        DataType::List(element) => DataType::List(part(element)),
        DataType::Map(entry, sorted) => DataType::Map(part(entry), *sorted),
        DataType::Struct(fields) if types::is_struct(whole) => {
            DataType::Struct(fields.iter().map(part).collect())
        }
        other => leaf(other),
    }
}

/// The array with `change` applied to its elements, its keys and values, or its fields.
///
/// `change` also gets the part's place in [`types::parts`]. An array with no parts stays as it is.
pub fn map_parts(
    values: &ArrayRef,
    change: &dyn Fn(usize, &ArrayRef) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    Ok(match values.data_type() {
        DataType::List(_) => {
            let (element, offsets, items, nulls) = values.as_list::<i32>().clone().into_parts();
            let items = change(0, &items)?;
            Arc::new(ListArray::try_new(
                retyped(&element, items.data_type()),
                offsets,
                items,
                nulls,
            )?)
        }
        DataType::Map(..) => {
            let (entry, offsets, entries, nulls, sorted) = values.as_map().clone().into_parts();
            let entries = map_fields(&entries, change)?;
            let entry = retyped(&entry, entries.data_type());
            Arc::new(MapArray::try_new(entry, offsets, entries, nulls, sorted)?)
        }
        whole if types::is_struct(whole) => Arc::new(map_fields(values.as_struct(), change)?),
        _ => Arc::clone(values),
    })
}

/// The array with `change` applied to each array within it that has no parts.
pub fn map_leaves(
    values: &ArrayRef,
    change: &dyn Fn(&ArrayRef) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    match types::parts(values.data_type()) {
        [] => change(values),
        _ => map_parts(values, &|_, part| map_leaves(part, change)),
    }
}

fn map_fields(
    values: &StructArray,
    change: &dyn Fn(usize, &ArrayRef) -> Result<ArrayRef>,
) -> Result<StructArray> {
    let members = values.columns().iter().enumerate().map(|(place, member)| change(place, member));
    let members = members.collect::<Result<Vec<_>>>()?;
    let fields = values.fields().iter().zip(&members);
    let fields = fields.map(|(field, member)| retyped(field, member.data_type())).collect();
    StructArray::try_new_with_length(fields, members, values.nulls().cloned(), values.len())
}

fn retyped(field: &Field, data_type: &DataType) -> FieldRef {
    Arc::new(field.clone().with_data_type(data_type.clone()))
}
