//! Reaching into structs, arrays and maps.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::Expr;
use itertools::Itertools;

use crate::error::{error, index_of_zero, refuse};
use crate::interval::IntervalType;
use crate::kernel::{Input, Lists, keys, take_checked};
use crate::registry::{Call, Family, computed, planned};
use crate::{Context, Shape, Typed, coerce, types};

pub const FAMILY: Family = (
    "Arrays and structs",
    &[
        computed("field", |input| {
            field_of(&input.arrays[0], input.reader::<i32>(1)?.get(0).unwrap_or(0) as usize)
        }),
        computed("map_value", map_value),
        computed("subscript", |input| element(input, "INVALID_ARRAY_INDEX", |index, _| Ok(index))),
        planned("get(array, int)", |call| {
            let (returns, [array, index]) =
                (element_type(&call, 0)?, [0, 1].map(|at| &call.arguments[at]));
            let shape = element_shape(false, array, index, |index, _| Some(index));
            Ok(Typed {
                shape,
                ..call.context.trying().kernel("subscript", call.arguments, returns)?
            })
        }),
        planned("element_at|try_element_at(any, any)", element_at).with_kernel(|input| {
            element(input, "INVALID_ARRAY_INDEX_IN_ELEMENT_AT", |position, length| match position {
                0 => Err(index_of_zero()),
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

/// `base.name`: a struct's field, that field of each struct in an array, or a map's value. Fails if
/// a struct has no field of that name, or several.
pub fn field(context: &Context, base: Typed, name: &str) -> Result<Typed> {
    let holder = match &base.data_type {
        DataType::List(element) if element.data_type().is_nested() => element.data_type(),
        DataType::List(_) | DataType::Map(..) => {
            return subscript(context, base, Typed::literal(name));
        }
        other => other,
    };
    let (DataType::Struct(fields), None) = (holder, IntervalType::of(holder)) else {
        return not_nested(holder);
    };
    let found = fields.iter().positions(|field| types::same_name(field.name(), name));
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
    field_at(context, base, index)
}

/// The field at `index` of a struct, or of each struct in an array. The field must exist.
pub fn field_at(context: &Context, base: Typed, index: usize) -> Result<Typed> {
    let inner = |holder: &Shape| holder.part(index).or_null(holder.nullable);
    let (returns, shape) = match &base.data_type {
        DataType::List(element) => (
            types::array(types::part(element.data_type(), index)),
            Shape::new(base.shape.nullable).with_parts([inner(&base.shape.part(0))]),
        ),
        holder => (types::part(holder, index), inner(&base.shape)),
    };
    let value = context.rules().kernel("field", [base, Typed::literal(index as i32)], returns)?;
    Ok(Typed { shape, ..value })
}

/// The base and the index of an expression that [`field_at`] has made.
pub fn as_field(expr: &Expr) -> Option<(&Expr, usize)> {
    let Expr::ScalarFunction(call) = expr else { return None };
    match (call.name(), &call.args[..]) {
        ("field", [base, Expr::Literal(ScalarValue::Int32(Some(index)), _)]) => {
            Some((base, *index as usize))
        }
        _ => None,
    }
}

/// `base[index]`: an array's element, counted from 0, or a map's value. An index out of bounds is
/// an error in ANSI mode, and otherwise null. A missing key is always null.
pub fn subscript(context: &Context, base: Typed, index: Typed) -> Result<Typed> {
    let last = types::parts(&base.data_type).len().saturating_sub(1);
    let shape = match base.data_type {
        DataType::List(_) => element_shape(context.ansi, &base, &index, |index, _| Some(index)),
        _ => base.shape.part(last).or_null(true),
    };
    let value = match &base.data_type.clone() {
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
    };
    Ok(Typed { shape, ..value? })
}

fn element_at(mut call: Call) -> Result<Typed> {
    if let DataType::Map(..) = call.data_type(0) {
        let [map, key] = call.take()?;
        return subscript(call.context, map, key);
    }
    let returns = element_type(&call, 0)?;
    call.arguments[1] = coerce(call.context, call.arguments[1].clone(), &DataType::Int32)?;
    let index_of = |position, length| match position {
        0 => None,
        1.. => Some(position - 1),
        _ => Some(length + position),
    };
    let ansi = call.context.ansi && call.name() == "element_at";
    let shape = element_shape(ansi, &call.arguments[0], &call.arguments[1], index_of);
    Ok(Typed { shape, ..call.run(returns)? })
}

/// What Spark reports of an array's element. `index_of` turns what the user gave and the array's
/// length into an index from 0, or into `None` where that is always an error.
fn element_shape(
    ansi: bool,
    array: &Typed,
    position: &Typed,
    index_of: fn(i64, i64) -> Option<i64>,
) -> Shape {
    let shape = array.shape.part(0);
    // A constant that fails does so only if a row needs it.
    let constant = position.constant().ok().flatten().filter(|_| !position.shape.nullable);
    let nullable = match (constant.map(|value| value.cast_to(&DataType::Int64)), &array.expr) {
        (None, _) => !ansi || shape.nullable || array.shape.nullable,
        (Some(Ok(ScalarValue::Int64(Some(position)))), Expr::ScalarFunction(listed))
            if listed.name() == "array" =>
        {
            let element = |index| listed.args.get(usize::try_from(index).ok()?);
            match index_of(position, listed.args.len() as i64).map(element) {
                None => false,
                Some(None) => !ansi,
                Some(Some(element)) => {
                    shape.nullable && element.as_literal().is_none_or(ScalarValue::is_null)
                }
            }
        }
        _ => true,
    };
    Shape { nullable, ..shape }
}

fn field_of(base: &ArrayRef, index: usize) -> Result<ArrayRef> {
    if let DataType::List(_) = base.data_type() {
        let lists = Lists::of(base)?;
        let fields = field_of(&lists.elements, index)?;
        return lists.with_elements(Arc::clone(&fields), &types::array(fields.data_type().clone()));
    }
    let column = base.as_struct().column(index);
    let is_whole = base.null_count() == 0 || column.data_type().is_null();
    Ok(if is_whole { Arc::clone(column) } else { nullif(column, &is_null(base)?)? })
}

/// `index_of` turns what the user gave, and an array's length, into an index from 0.
fn element(
    input: &Input,
    condition: &'static str,
    index_of: fn(i64, i64) -> Result<i64>,
) -> Result<ArrayRef> {
    let (lists, positions) = (input.arrays[0].as_list::<i32>(), input.reader::<i64>(1)?);
    let place = |row: usize| {
        // A constant array is there only once.
        let list_row = row.min(lists.len() - 1);
        let Some(position) = positions.get(row).filter(|_| lists.is_valid(list_row)) else {
            return Ok(None);
        };
        let (start, length) =
            (lists.value_offsets()[list_row], i64::from(lists.value_length(list_row)));
        let index = Some(index_of(position, length)?).filter(|index| (0..length).contains(index));
        input.rules.mode.check(index.map(|index| start as u32 + index as u32), || {
            error(
                condition,
                format!("The index {position} is out of bounds. The array has {length} elements."),
            )
        })
    };
    take_checked(lists.values(), &(0..input.rows).map(place).collect::<Result<UInt32Array>>()?)
}

fn map_value(input: &Input) -> Result<ArrayRef> {
    // One map is often looked into by every row.
    let (maps, wanted) = (Lists::of(&input.arrays[0])?, keys(&input.full(1)?)?);
    let (map_keys, asked) = (keys(maps.part(0))?, wanted.iter());
    let places: UInt32Array = if maps.rows() == 1 {
        let known: foldhash::HashMap<_, _> = map_keys.iter().zip(0..).collect();
        asked.map(|key| known.get(&key).copied()).collect()
    } else {
        let find =
            |(row, key)| maps.span(row)?.find(|at| map_keys.row(*at) == key).map(|at| at as u32);
        asked.enumerate().map(find).collect()
    };
    take_checked(maps.part(1), &places)
}
