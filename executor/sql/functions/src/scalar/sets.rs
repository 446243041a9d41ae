//! Arrays as sets. A result keeps the order in which its elements first appear.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use foldhash::HashSet;
use itertools::Itertools;

use crate::coercion::{common_shape, types_of};
use crate::error::refuse;
use crate::kernel::{Input, Lists, added, keys, place};
use crate::registry::{Call, Family, total};
use crate::{Typed, coerce, common_type_without_strings, ops};

pub const FAMILY: Family = (
    "Arrays and structs",
    &[
        total("array_distinct(ordered array)", |input| combine(input, None))
            .planned_by(of_one_type),
        total("array_union(ordered array, ordered array)", |input| combine(input, None))
            .planned_by(of_one_type),
        total("array_intersect(ordered array, ordered array)", |input| combine(input, Some(true)))
            .planned_by(of_one_type),
        total("array_except(ordered array, ordered array)", |input| combine(input, Some(false)))
            .planned_by(of_one_type),
        total("arrays_overlap(ordered array, ordered array)", overlap).planned_by(of_one_type),
    ],
);

fn of_one_type(mut call: Call) -> Result<Typed> {
    let Some(to) = common_type_without_strings(call.context, &types_of(&call.arguments)) else {
        let message = format!("`{}` takes arrays of one type.", call.name());
        return refuse("DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES", message);
    };
    let arrays =
        call.arguments.drain(..).map(|array| coerce(call.context, array, &to).map(ops::normalize));
    call.arguments = arrays.try_collect()?;
    let mut element = common_shape(&call.arguments).part(0);
    let mut with_nulls = call.arguments.iter().map(|array| array.shape.part(0).nullable);
    match call.name() {
        "arrays_overlap" => return Ok(call.run(DataType::Boolean)?.or_null(element.nullable)),
        "array_except" => element.nullable = with_nulls.next() == Some(true),
        "array_intersect" => element.nullable = with_nulls.all(|nullable| nullable),
        _ => {}
    }
    Ok(call.run(to)?.with_parts([element]))
}

/// The elements of all arguments or, with `in_second`, those of the first that the second has or lacks.
fn combine(input: &Input, in_second: Option<bool>) -> Result<ArrayRef> {
    let pool = input.pool()?;
    let (keys, mut seen, mut second) =
        (keys(&pool.elements)?, HashSet::default(), HashSet::default());
    let combined = Lists::gather(&pool.elements, input.rows, |row, picks| {
        let (Some(first), Some(last)) = (pool.span(0, row), pool.span(input.arrays.len() - 1, row))
        else {
            return Ok(None);
        };
        seen.clear();
        second.clear();
        second.extend(last.clone().filter(|_| in_second.is_some()).map(|at| keys.row(at)));
        let more = last.filter(|_| in_second.is_none() && input.arrays.len() > 1);
        let wanted =
            |at: &usize| in_second.is_none_or(|has| second.contains(&keys.row(*at)) == has);
        Ok(added(
            picks,
            first.chain(more).filter(wanted).filter(|at| seen.insert(keys.row(*at))).map(place),
        ))
    });
    combined?.finish(input.returns)
}

fn overlap(input: &Input) -> Result<ArrayRef> {
    let pool = input.pool()?;
    let (keys, nulls) = (keys(&pool.elements)?, pool.elements.logical_nulls());
    let is_null = |at: usize| nulls.as_ref().is_some_and(|nulls| nulls.is_null(at));
    input.each_row(|row| {
        let (left, right) = (pool.span(0, row)?, pool.span(1, row)?);
        let known: HashSet<_> =
            left.clone().filter(|at| !is_null(*at)).map(|at| keys.row(at)).collect();
        let shared = right.clone().any(|at| known.contains(&keys.row(at)));
        (shared || left.is_empty() || right.is_empty() || !left.chain(right).any(is_null))
            .then_some(shared)
    })
}
