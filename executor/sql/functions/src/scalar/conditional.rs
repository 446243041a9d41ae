//! Functions that choose among their arguments.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, BooleanArray, make_comparator};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{SortOptions, is_not_null};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::Expr;

use crate::coercion::{common_shape, types_of, unify, unify_as};
use crate::error::refuse;
use crate::kernel::Input;
use crate::ops::{self, BinaryOp};
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Shape, Typed, common_type_without_strings};

pub const FAMILY: Family = (
    "Conditions",
    &[
        planned("coalesce(any, any...)", coalesce).with_kernel(first_present),
        planned("nvl|ifnull(any, any)", coalesce),
        planned("nvl2(any, any, any)", |mut call| {
            let [tested, present, absent] = call.take()?;
            ops::case(call.context, vec![(ops::is_not_null(tested), present)], Some(absent))
        }),
        planned("IF(any, any, any)", |mut call| {
            let [test, then, otherwise] = call.take()?;
            ops::case(call.context, vec![(test, then)], Some(otherwise))
        })
        .shown(|name, texts| format!("({name}({}))", texts.join(", "))),
        planned("nullif(any, any)", |mut call| {
            let [value, other] = call.take()?;
            let equal = ops::binary(call.context, BinaryOp::Eq, value.repeated()?, other)?;
            ops::case(call.context, vec![(equal, Typed::null(&value.data_type)?)], Some(value))
        }),
        planned("nullifzero(any)", |call| with_zero(call, "nullif")),
        planned("zeroifnull(any)", |call| with_zero(call, "coalesce")),
        planned("equal_null(any, any)", |mut call| {
            let [left, right] = call.take()?;
            ops::binary(call.context, BinaryOp::NullSafeEq, left, right)
        }),
        total("isnan(double) -> boolean", |input| {
            let numbers = input.reader::<f64>(0)?;
            input.each_row(|row| numbers.get(row).is_some_and(f64::is_nan))
        })
        .sees_nulls(),
        planned("nanvl(numeric, numeric)", |mut call| {
            let is_float = |at| call.data_type(at) == DataType::Float32;
            let to = if is_float(0) && is_float(1) { DataType::Float32 } else { DataType::Float64 };
            let [value, other] =
                call.take()?.map(|argument| crate::cast(call.context, argument, &to));
            let value = value?;
            let is_nan = call.context.call("isnan", [value.repeated()?])?;
            ops::case(call.context, vec![(is_nan, other?)], Some(value))
        }),
        planned("greatest(ordered, ordered, ordered...)", of_one_type)
            .with_kernel(|input| extreme(input, Ordering::Greater)),
        planned("least(ordered, ordered, ordered...)", of_one_type)
            .with_kernel(|input| extreme(input, Ordering::Less)),
        computed("raise_error(string) -> void", |input| {
            input.map(|message: &str| refuse::<bool>("USER_RAISED_EXCEPTION", message))?;
            refuse("USER_RAISED_EXCEPTION", "null")
        })
        .sees_nulls()
        .volatile(),
        planned("assert_true(boolean, string?)", |mut call| {
            let failed = || {
                format!("'{}' is not true!", call.modifiers.texts.first().map_or("", |text| text))
            };
            let message =
                call.arguments.get(1).cloned().unwrap_or_else(|| Typed::literal(failed().as_str()));
            let [test] = call.take()?;
            call.arguments = vec![test, message];
            call.run(DataType::Null)
        })
        .with_kernel(|input| {
            let (tests, messages) = (input.reader::<bool>(0)?, input.reader::<&str>(1)?);
            match (0..input.rows).find(|row| tests.get(*row) != Some(true)) {
                Some(row) => refuse("USER_RAISED_EXCEPTION", messages.get(row).unwrap_or("null")),
                None => Ok(arrow::array::new_null_array(input.returns, input.rows)),
            }
        })
        .volatile()
        .shown(|name, texts| match texts {
            [test] => format!("{name}({test}, '{test}' is not true!)"),
            _ => format!("{name}({})", texts.join(", ")),
        }),
    ],
);

fn with_zero(mut call: Call, function: &str) -> Result<Typed> {
    let [value] = call.take()?;
    call.context.call(function, [value, Typed::literal(0)])
}

fn coalesce(call: Call) -> Result<Typed> {
    let (mut values, to) = unify(call.context, call.name(), call.arguments)?;
    let nullable = values.iter().all(|value| value.shape.nullable);
    let shape = Shape { nullable, ..common_shape(&values) };
    let is_certain =
        |value: &Typed| value.expr.as_literal().is_some_and(|literal| !literal.is_null());
    values.truncate(values.iter().position(is_certain).map_or(usize::MAX, |last| last + 1));
    // An argument that might fail may be computed only for the rows that need it.
    if values[1..].iter().all(|value| matches!(value.expr, Expr::Column(_) | Expr::Literal(..)))
        && !to.is_null()
    {
        return Ok(Typed { shape, ..call.context.rules().kernel("coalesce", values, to)? });
    }
    let otherwise = values.pop();
    let branches = values.into_iter().map(|value| Ok((ops::is_not_null(value.repeated()?), value)));
    Ok(Typed { shape, ..ops::case(call.context, branches.collect::<Result<_>>()?, otherwise)? })
}

fn first_present(input: &Input) -> Result<ArrayRef> {
    (1..input.arrays.len()).try_fold(input.full(0)?, |known, next| match known.null_count() {
        0 => Ok(known),
        _ => Ok(zip(&is_not_null(&known)?, &known, &input.full(next)?)?),
    })
}

fn of_one_type(mut call: Call) -> Result<Typed> {
    let to = common_type_without_strings(call.context, &types_of(&call.arguments));
    let (values, to) =
        unify_as(call.context, call.name(), std::mem::take(&mut call.arguments), to)?;
    call.arguments = values.into_iter().map(ops::normalize).collect();
    let nullable = call.arguments.iter().all(|value| value.shape.nullable);
    if to.is_null() { Typed::null(&to) } else { Ok(call.run(to)?.never_null().or_null(nullable)) }
}

/// The greatest or the least argument of each row, leaving out nulls.
fn extreme(input: &Input, wanted: Ordering) -> Result<ArrayRef> {
    (1..input.arrays.len()).try_fold(input.full(0)?, |best, next| {
        let next = input.full(next)?;
        let compare = make_comparator(&next, &best, SortOptions::default())?;
        let wins: BooleanArray = (0..input.rows)
            .map(|row| next.is_valid(row) && (best.is_null(row) || compare(row, row) == wanted))
            .collect();
        Ok(zip(&wins, &next, &best)?)
    })
}
