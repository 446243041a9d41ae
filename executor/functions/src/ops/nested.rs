//! Reaching into structs, arrays and maps.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, make_comparator};
use arrow::compute::{SortOptions, is_null, nullif, take};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use crate::error::{error, refuse};
use crate::interval::IntervalType;
use crate::kernel::{Input, list};
use crate::registry::{Call, Family, computed, planned};
use crate::{Context, Typed, coerce, types};

pub const FAMILY: Family = (
    "Arrays and structs",
    &[
        computed("field", |input| {
            field_of(&input.arrays[0], input.reader::<i32>(1)?.get(0).unwrap_or(0) as usize)
        }),
        computed("map_value", map_value),
        computed("subscript", |input| element(input, |index, _| Ok(index))),
        planned("get(array, int)", |call| {
            let returns = element_type(&call, 0)?;
            call.context.trying().kernel("subscript", call.arguments, returns)
        }),
        planned("element_at|try_element_at(any, any)", element_at).with_kernel(|input| {
            element(input, |position, length| match position {
                0 => refuse(
                    "INVALID_INDEX_OF_ZERO",
                    "The index 0 is invalid: the first element has index 1.",
                ),
                1.. => Ok(position - 1),
                _ => Ok(length + position),
            })
        }),
    ],
);

pub(crate) fn element_type(call: &Call, index: usize) -> Result<DataType> {
    match call.data_type(index) {
        DataType::List(element) => Ok(element.data_type().clone()),
        other => call.wrong_type(&other),
    }
}

fn not_nested<T>(given: &DataType) -> Result<T> {
    let message = format!("Cannot extract this from a value of type {}.", types::sql(given));
    refuse("INVALID_EXTRACT_BASE_FIELD_TYPE", message)
}

/// A struct's field, that field of each struct in an array, or a map's value.
pub fn field(context: &Context, base: Typed, name: &str) -> Result<Typed> {
    let (holder, in_array) = match &base.data_type {
        DataType::List(element) if element.data_type().is_nested() => (element.data_type(), true),
        DataType::List(_) | DataType::Map(..) => {
            return subscript(context, base, Typed::literal(name));
        }
        other => (other, false),
    };
    let (DataType::Struct(fields), None) = (holder, IntervalType::of(holder)) else {
        return not_nested(holder);
    };
    let found = fields.iter().positions(|field| field.name().to_lowercase() == name.to_lowercase());
    let index = match found.collect_vec()[..] {
        [index] => index,
        [] => {
            let known = fields.iter().map(|field| format!("`{}`", field.name())).join(", ");
            return refuse("FIELD_NOT_FOUND", format!("No such struct field `{name}` in {known}."));
        }
        _ => {
            return refuse(
                "AMBIGUOUS_REFERENCE_TO_FIELDS",
                format!("Several fields are named `{name}`."),
            );
        }
    };
    let returns = fields[index].data_type().clone();
    let returns = if in_array { types::array(returns) } else { returns };
    context.rules().kernel("field", [base, Typed::literal(index as i32)], returns)
}

/// `base[index]`, which counts from 0.
pub fn subscript(context: &Context, base: Typed, index: Typed) -> Result<Typed> {
    match &base.data_type.clone() {
        DataType::List(element)
            if index.data_type.is_integer()
                || matches!(index.data_type, DataType::Null | DataType::Utf8View) =>
        {
            let index = coerce(context, index, &DataType::Int64)?;
            context.rules().kernel("subscript", [base, index], element.data_type().clone())
        }
        DataType::List(_) => {
            let message =
                format!("An array's index cannot be of type {}.", types::sql(&index.data_type));
            refuse("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message)
        }
        DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
            let key = coerce(context, index, pair[0].data_type())?;
            context.rules().kernel("map_value", [base, key], pair[1].data_type().clone())
        }
        other => not_nested(other),
    }
}

fn element_at(mut call: Call) -> Result<Typed> {
    if let DataType::Map(..) = call.data_type(0) {
        let [map, key] = call.take()?;
        return subscript(call.context, map, key);
    }
    let returns = element_type(&call, 0)?;
    call.arguments[1] = coerce(call.context, call.arguments[1].clone(), &DataType::Int32)?;
    call.run(returns)
}

fn field_of(base: &ArrayRef, index: usize) -> Result<ArrayRef> {
    if let Some(lists) = base.as_list_opt::<i32>() {
        let fields = field_of(lists.values(), index)?;
        return Ok(Arc::new(list(lists.offsets().clone(), fields, lists.nulls().cloned())?));
    }
    let column = base.as_struct().column(index);
    let is_whole = base.null_count() == 0 || column.data_type().is_null();
    Ok(if is_whole { Arc::clone(column) } else { nullif(column, &is_null(base)?)? })
}

/// `index_of` turns what the user gave, and an array's length, into an index from 0.
fn element(input: &Input, index_of: fn(i64, i64) -> Result<i64>) -> Result<ArrayRef> {
    let (lists, positions) = (input.full(0)?, input.reader::<i64>(1)?);
    let lists = lists.as_list::<i32>();
    let place = |row: usize| {
        let Some(position) = positions.get(row).filter(|_| lists.is_valid(row)) else {
            return Ok(None);
        };
        let (start, length) = (lists.value_offsets()[row], i64::from(lists.value_length(row)));
        let index = Some(index_of(position, length)?).filter(|index| (0..length).contains(index));
        input.rules.mode.check(index.map(|index| start as u32 + index as u32), || {
            error(
                "INVALID_ARRAY_INDEX",
                format!("The index {position} is out of bounds. The array has {length} elements."),
            )
        })
    };
    Ok(take(lists.values(), &(0..input.rows).map(place).collect::<Result<UInt32Array>>()?, None)?)
}

fn map_value(input: &Input) -> Result<ArrayRef> {
    let (maps, keys) = (input.full(0)?, input.full(1)?);
    let (maps, ends) = (maps.as_map(), maps.as_map().value_offsets());
    let compare = make_comparator(maps.keys(), &keys, SortOptions::default())?;
    let place = |row: usize| {
        (ends[row] as u32..ends[row + 1] as u32)
            .find(|at| maps.is_valid(row) && compare(*at as usize, row).is_eq())
    };
    Ok(take(maps.values(), &(0..input.rows).map(place).collect::<UInt32Array>(), None)?)
}
