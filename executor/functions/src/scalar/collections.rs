//! Functions that make and inspect arrays and structs.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::interleave;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue, internal_err};
use itertools::Itertools;

use crate::coercion::unify;
use crate::context::Mode;
use crate::error::refuse;
use crate::kernel::{Input, list};
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Typed, types};

const MAX_ELEMENTS: i128 = 100_000_000;

pub const FAMILY: Family = (
    "Arrays and structs",
    &[
        total("array(any...)", array).sees_nulls().planned_by(|call| {
            let (values, to) = unify(call.context, call.name(), call.arguments)?;
            call.context.rules().kernel("array", values, types::array(to))
        }),
        total("named_struct(string, any, any...)", structure).sees_nulls().planned_by(named_struct),
        planned("struct(any, any...)", |call| {
            let named = (1..)
                .zip(call.arguments)
                .flat_map(|(place, value)| [Typed::literal(format!("col{place}").as_str()), value]);
            call.context.call("named_struct", named.collect_vec())
        }),
        computed("sequence(integral, integral, integral?)", sequence).planned_by(|call| {
            let (values, to) = unify(call.context, call.name(), call.arguments)?;
            call.context.rules().kernel("sequence", values, types::array(to))
        }),
        total("size|cardinality(array) -> int", |input| {
            let (lists, of_null) =
                (input.full(0)?, (input.rules.mode == Mode::Legacy).then_some(-1));
            let lists = lists.as_list::<i32>();
            input.each_row(|row| lists.is_valid(row).then(|| lists.value_length(row)).or(of_null))
        })
        .sees_nulls(),
    ],
);

fn columns(input: &Input) -> Result<Vec<ArrayRef>> {
    (0..input.arrays.len()).map(|at| input.full(at)).collect()
}

fn array(input: &Input) -> Result<ArrayRef> {
    let columns = columns(input)?;
    let places =
        (0..input.rows).flat_map(|row| (0..columns.len()).map(move |column| (column, row)));
    let elements = match columns.is_empty() {
        true => new_empty_array(&DataType::Null),
        false => {
            interleave(&columns.iter().map(AsRef::as_ref).collect_vec(), &places.collect_vec())?
        }
    };
    Ok(Arc::new(list(
        OffsetBuffer::from_repeated_length(columns.len(), input.rows),
        elements,
        None,
    )?))
}

fn sequence(input: &Input) -> Result<ArrayRef> {
    let mut room = MAX_ELEMENTS;
    let mut numbers = |start: i64, stop: i64, step: i64| {
        let (distance, step) = (i128::from(stop) - i128::from(start), i128::from(step));
        if distance != 0 && distance.signum() != step.signum() {
            return refuse(
                "INVALID_PARAMETER_VALUE",
                format!("A step of {step} does not lead from {start} to {stop}."),
            );
        }
        let count = distance.checked_div(step).unwrap_or(0) + 1;
        room -= count;
        if room < 0 {
            let message = format!(
                "A batch of rows may have at most {MAX_ELEMENTS} elements in its sequences."
            );
            return refuse("COLLECTION_SIZE_LIMIT_EXCEEDED", message);
        }
        Ok((0..count).map(|place| (i128::from(start) + place * step) as i64).collect_vec())
    };
    match input.arrays.len() {
        2 => input.map2(|start, stop| numbers(start, stop, if stop < start { -1 } else { 1 })),
        _ => input.map3(numbers),
    }
}

fn named_struct(mut call: Call) -> Result<Typed> {
    let field = |place: usize| match call.constant(place)? {
        ScalarValue::Utf8View(Some(name)) if place + 1 < call.arguments.len() => {
            Ok((name, call.data_type(place + 1)))
        }
        _ => refuse(
            "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
            "`named_struct` takes pairs of a name and a value.",
        ),
    };
    let fields: Vec<_> = (0..call.arguments.len()).step_by(2).map(field).try_collect()?;
    call.arguments = call.arguments.drain(..).skip(1).step_by(2).collect();
    call.run(types::structure(fields))
}

fn structure(input: &Input) -> Result<ArrayRef> {
    let DataType::Struct(fields) = input.returns else {
        return internal_err!("{} is no struct", input.returns);
    };
    Ok(Arc::new(StructArray::try_new(fields.clone(), columns(input)?, None)?))
}
