//! Functions that make and inspect arrays and structs.

use std::sync::Arc;

use arrow::array::{ArrayRef, StructArray, new_empty_array};
use arrow::compute::interleave;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue, internal_err};
use itertools::Itertools;

use crate::coercion::{common_shape, unify};
use crate::context::Mode;
use crate::error::refuse;
use crate::kernel::{Input, Lists, check_elements, elements_in};
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Shape, Typed, types};

pub const FAMILY: Family = (
    "Arrays and structs",
    &[
        total("array(any...)", array).sees_nulls().planned_by(|call| {
            let (values, to) = unify(call.context, call.name(), call.arguments)?;
            let element = common_shape(&values);
            Ok(call
                .context
                .rules()
                .kernel("array", values, types::array(to))?
                .with_parts([element]))
        }),
        total("named_struct(any...)", structure).sees_nulls().planned_by(named_struct),
        planned("struct(any...)", |call| {
            let named = (1..)
                .zip(call.arguments)
                .flat_map(|(place, value)| [Typed::literal(format!("col{place}").as_str()), value]);
            call.context.call("named_struct", named.collect_vec())
        }),
        computed("sequence(any, any, any?)", sequence).planned_by(|call| {
            let numbers = if types::is_time(&call.data_type(0)) {
                super::timestamps::plan_sequence(call)?
            } else {
                let (values, to) = unify(call.context, call.name(), call.arguments)?;
                if !to.is_integer() {
                    let message = "`sequence` takes whole numbers, dates or timestamps.";
                    return refuse("DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES", message);
                }
                call.context.rules().kernel("sequence", values, types::array(to))?
            };
            Ok(numbers.with_parts([Shape::new(false)]))
        }),
        total("size|cardinality(array or map)", |input| {
            let (lists, of_null) =
                (input.lists(0)?, (input.rules.mode == Mode::Legacy).then_some(-1));
            input.each_row(|row| lists.span(row).map(|span| span.len() as i32).or(of_null))
        })
        .sees_nulls()
        .planned_by(|call| {
            let nullable = call.context.ansi && call.arguments[0].shape.nullable;
            Ok(call.run(DataType::Int32)?.never_null().or_null(nullable))
        }),
        planned("unwrap_udt(any)", |mut call| match call.arguments[0].shape.user_type.take() {
            Some(_) => Ok(call.arguments.remove(0)),
            None => call.wrong_type(&call.data_type(0)),
        }),
    ],
);

fn array(input: &Input) -> Result<ArrayRef> {
    let copies = |column: &ArrayRef| if column.len() == 1 { input.rows } else { 1 };
    let inner: usize = input.arrays.iter().map(|column| elements_in(column) * copies(column)).sum();
    check_elements(input.rows * input.arrays.len() + inner)?;
    let columns = input.columns()?;
    let places =
        (0..input.rows).flat_map(|row| (0..columns.len()).map(move |column| (column, row)));
    let elements = match columns.is_empty() {
        true => new_empty_array(&DataType::Null),
        false => {
            interleave(&columns.iter().map(AsRef::as_ref).collect_vec(), &places.collect_vec())?
        }
    };
    Lists::regular(elements, columns.len(), input.rows).finish(input.returns)
}

/// How many values lead from `start` to `stop`.
pub(super) fn steps(start: i64, stop: i64, step: i128) -> Result<i128> {
    let distance = i128::from(stop) - i128::from(start);
    if distance != 0 && distance.signum() != step.signum() {
        let message = format!("A step of {step} does not lead from {start} to {stop}.");
        return refuse("_LEGACY_ERROR_TEMP_3243", message);
    }
    Ok(distance.checked_div(step).unwrap_or(0) + 1)
}

fn sequence(input: &Input) -> Result<ArrayRef> {
    let mut total = 0;
    let mut numbers = |start: i64, stop: i64, step: i64| -> Result<_> {
        let (count, step) = (steps(start, stop, step.into())?, i128::from(step));
        total += count;
        check_elements(total)?;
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
    let parts = call.arguments.iter().map(|argument| argument.shape.clone()).collect_vec();
    Ok(call.run(types::structure(fields))?.with_parts(parts))
}

fn structure(input: &Input) -> Result<ArrayRef> {
    let DataType::Struct(fields) = input.returns else {
        return internal_err!("{} is no struct", input.returns);
    };
    Ok(Arc::new(StructArray::try_new_with_length(
        fields.clone(),
        input.columns()?,
        None,
        input.rows,
    )?))
}

#[cfg(test)]
mod tests {

    use crate::testing::{Argument, NULL, answer, call, constant, eval, typed_answer};
    use crate::{Context, ops};

    #[test]
    fn an_arrays_elements_take_their_common_type() {
        assert_eq!(
            typed_answer(call!("array", 1, constant("2.5", "decimal(2,1)"), NULL)),
            "[1.0, 2.5, NULL]: array<decimal(11,1)>"
        );
    }

    #[test]
    fn an_index_out_of_bounds_is_an_error_except_in_get() {
        let one = || call!("array", 1).typed();
        assert_eq!(
            answer(ops::subscript(&Context::default(), one(), 1.typed())),
            "error INVALID_ARRAY_INDEX"
        );
        assert_eq!(eval!("get", one(), 5), "NULL");
    }

    #[test]
    fn element_at_counts_back_from_the_end() {
        assert_eq!(eval!("element_at", call!("array", 1, 2), -1), "2");
    }

    #[test]
    fn a_search_that_fails_among_nulls_is_unknown() {
        let array = || call!("array", 1_i64, NULL, 1_i64);
        assert_eq!(eval!("array_contains", array(), 1_i64), "true");
        assert_eq!(eval!("array_contains", array(), 2_i64), "NULL");
    }

    #[test]
    fn a_sequence_stops_at_or_before_its_bound() {
        assert_eq!(eval!("sequence", 1, 3), "[1, 2, 3]");
        assert_eq!(typed_answer(call!("sequence", 3_i64, 0, -2)), "[3, 1]: array<bigint>");
    }

    #[test]
    fn a_map_refuses_a_repeated_key() {
        assert_eq!(eval!("map", 1, "a", 1, "b", NULL, "c"), "error DUPLICATED_MAP_KEY");
    }
}
