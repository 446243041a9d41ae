//! Comparisons, logic and `CASE`, nearly all as DataFusion's own expressions.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::{Case, Expr, Like, Operator, binary_expr};
use itertools::Itertools;

use super::BinaryOp;
use crate::coercion::{beside_decimal, common_shape, comparison_type, unify};
use crate::error::refuse;
use crate::kernel::{Lists, keys, map_children, place};
use crate::registry::{Family, computed, total};
use crate::types::{self, STRING};
use crate::{Context, SparkError, Typed, coerce};

pub const FAMILY: Family = (
    "Conditions",
    &[
        total("normalize", |input| with_sorted_maps(&normalized(&input.arrays[0])?)),
        total(UnknownAsFalse::KERNEL, |input| {
            let answers = input.reader::<bool>(0)?;
            input.each_row(|row| answers.get(row) == Some(true))
        })
        .sees_nulls(),
        total("one_nan", |input| with_zero(&input.arrays[0], -0.0)),
        computed("only_row", |input| {
            let (counts, message) = (
                input.reader::<i64>(1)?,
                "A subquery used as an expression returned more than one row.",
            );
            match (0..input.rows).any(|row| counts.get(row) > Some(1)) {
                true => refuse("SCALAR_SUBQUERY_TOO_MANY_ROWS", message),
                false => input.full(0),
            }
        })
        .sees_nulls(),
        computed("failure", |input| {
            let (condition, message) = (input.reader::<&str>(0)?, input.reader::<&str>(1)?);
            let [condition, message] = [condition, message].map(|text| text.get(0).unwrap_or(""));
            Err(SparkError::new(condition.to_owned(), message).into())
        })
        .volatile(),
        computed("like_pattern", |input| {
            input.map2(|pattern, escape: &str| like_pattern(pattern, escape))
        }),
    ],
);

fn boolean(expr: Expr, nullable: bool) -> Typed {
    Typed::new(expr, DataType::Boolean, nullable)
}

/// Checks the condition of a `WHERE`, a join or a `WHEN`. Fails unless it is a boolean or `NULL`.
pub fn condition(context: &Context, value: Typed) -> Result<Typed> {
    if !matches!(value.data_type, DataType::Boolean | DataType::Null) {
        let message =
            format!("A condition must be a BOOLEAN, not {}.", types::sql(&value.data_type));
        return refuse("DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", message);
    }
    coerce(context, value, &DataType::Boolean)
}

/// An operand of `AND`, `OR` or `NOT`.
pub(super) fn truth(context: &Context, value: Typed) -> Result<Typed> {
    match value.data_type == STRING && context.ansi {
        true => coerce(context, value, &DataType::Boolean),
        false => condition(context, value),
    }
}

pub(super) fn logical(context: &Context, op: BinaryOp, left: Typed, right: Typed) -> Result<Typed> {
    let operator = if op == BinaryOp::And { Operator::And } else { Operator::Or };
    let (left, right) = (truth(context, left)?, truth(context, right)?);
    Ok(boolean(
        binary_expr(left.expr, operator, right.expr),
        left.shape.nullable || right.shape.nullable,
    ))
}

pub(super) fn compare(context: &Context, op: BinaryOp, left: Typed, right: Typed) -> Result<Typed> {
    // Without ANSI mode, true equals 1.
    let as_number = |operand: Typed, other: &DataType| match operand.data_type {
        DataType::Boolean
            if other.is_numeric()
                && !context.ansi
                && matches!(op, BinaryOp::Eq | BinaryOp::NullSafeEq) =>
        {
            coerce(context, operand, &DataType::Int8)
        }
        _ => Ok(operand),
    };
    let left = as_number(left, &right.data_type)?;
    let right = as_number(right, &left.data_type)?;
    let left = beside_decimal(left, &right.data_type);
    let right = beside_decimal(right, &left.data_type);
    let to = match comparison_type(context, &left.data_type, &right.data_type) {
        Some(DataType::Null) => DataType::Boolean,
        Some(to) if types::is_orderable(&to) || to == types::CALENDAR_INTERVAL => to,
        _ => return op.mismatch(&left.data_type, &right.data_type),
    };
    let operator = match op {
        BinaryOp::Lt => Operator::Lt,
        BinaryOp::LtEq => Operator::LtEq,
        BinaryOp::Gt => Operator::Gt,
        BinaryOp::GtEq => Operator::GtEq,
        BinaryOp::NullSafeEq => Operator::IsNotDistinctFrom,
        _ => Operator::Eq,
    };
    let left = normalize(coerce(context, left, &to)?);
    let earlier = if op == BinaryOp::NullSafeEq { &[] } else { std::slice::from_ref(&left) };
    let right = normalize(crate::cast::coerce_after(context, earlier, right, &to)?);
    let nullable = op != BinaryOp::NullSafeEq && (left.shape.nullable || right.shape.nullable);
    Ok(boolean(binary_expr(left.expr, operator, right.expr), nullable))
}

/// `value BETWEEN low AND high`, which includes both bounds.
pub fn between(context: &Context, value: Typed, low: Typed, high: Typed) -> Result<Typed> {
    let above = compare(context, BinaryOp::GtEq, value.repeated()?, low)?;
    logical(context, BinaryOp::And, above, compare(context, BinaryOp::LtEq, value, high)?)
}

/// `value IN (list)`, which is false for an empty list. Fails if the values have no common type.
pub fn in_list(context: &Context, value: Typed, list: Vec<Typed>) -> Result<Typed> {
    let mut values = vec![value];
    values.extend(list);
    let nullable = values.iter().any(|value| value.shape.nullable);
    let boolean = |expr| boolean(expr, nullable);
    if values.len() == 1
        || values[0].data_type.is_nested()
        || values.iter().all(|value| value.data_type.is_null())
    {
        let value = values.remove(0);
        let tests = values.into_iter().map(|candidate| {
            Ok(compare(context, BinaryOp::Eq, value.repeated()?, candidate)?.expr)
        });
        let any = tests.collect::<Result<Vec<_>>>()?.into_iter().tree_reduce(Expr::or);
        return Ok(any.map_or(Typed::literal(false), boolean));
    }
    let mut exprs = unify(context, "IN", values)?.0.into_iter().map(|value| normalize(value).expr);
    Ok(boolean(exprs.next().unwrap_or_default().in_list(exprs.collect(), false)))
}

/// A scalar subquery's `value`, which raises an error where its count of `rows` is above one.
pub fn only_row(value: Typed, rows: Typed) -> Typed {
    wrapped("only_row", value, Some(rows))
}

/// A boolean that raises this error wherever it is evaluated.
pub fn failure(condition: &str, message: &str) -> Result<Typed> {
    let arguments = [condition, message].map(Typed::literal);
    Context::default().rules().kernel("failure", arguments, DataType::Boolean)
}

/// The answer of `IN (query)` as Spark gives it: false where it is unknown. Unlike `IS TRUE`, it
/// can be told from what a query spells, so a `NOT` above it can be moved inside.
pub struct UnknownAsFalse;

impl UnknownAsFalse {
    const KERNEL: &str = "unknown_as_false";

    /// True where `answer` is, and false elsewhere.
    pub fn of(answer: Expr) -> Expr {
        wrapped(Self::KERNEL, boolean(answer, true), None).expr
    }

    /// The answer that `expr` was made of, if [`Self::of`] made it.
    pub fn operand(expr: &Expr) -> Option<&Expr> {
        let Expr::ScalarFunction(call) = expr else { return None };
        call.args.first().filter(|_| call.name() == Self::KERNEL)
    }
}

/// Passes a value through one of the kernels above, which always exist and read no setting.
fn wrapped(kernel: &str, value: Typed, other: Option<Typed>) -> Typed {
    let arguments = [value.clone()].into_iter().chain(other);
    match Context::default().rules().kernel(kernel, arguments, value.data_type.clone()) {
        Ok(passed) => Typed { expr: passed.expr, ..value },
        Err(_) => value,
    }
}

/// `value IS NULL`, for any type.
pub fn is_null(value: Typed) -> Typed {
    Typed::new(value.expr.is_null(), DataType::Boolean, false)
}

/// `value IS NOT NULL`, for any type.
pub fn is_not_null(value: Typed) -> Typed {
    Typed::new(value.expr.is_not_null(), DataType::Boolean, false)
}

/// `CASE WHEN condition THEN result … ELSE otherwise END`, from at least one such pair. Fails if a
/// condition is no boolean, or the results have no common type.
pub fn case(
    context: &Context,
    branches: Vec<(Typed, Typed)>,
    otherwise: Option<Typed>,
) -> Result<Typed> {
    let (conditions, mut results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
    results.extend(otherwise);
    let (results, to) = unify(context, "CASE", results)?;
    if to.is_null() {
        return Typed::null(&to);
    }
    let shape = common_shape(&results).or_null(results.len() == conditions.len());
    let mut results = results.into_iter().map(|result| Box::new(result.expr));
    let tests = conditions.into_iter().map(|test| condition(context, test));
    let branches = tests.zip(&mut results).map(|(test, result)| Ok((Box::new(test?.expr), result)));
    let branches = branches.collect::<Result<_>>()?;
    Ok(Typed { shape, ..Typed::of(Expr::Case(Case::new(None, branches, results.next())), to) })
}

/// `value LIKE pattern`, or `ILIKE` with `ignore_case`. The escape is a backslash unless one is
/// given. Fails for a nested operand, or a constant pattern that misuses the escape.
pub fn like(
    context: &Context,
    value: Typed,
    pattern: Typed,
    escape: Option<char>,
    ignore_case: bool,
) -> Result<Typed> {
    if let Some(nested) =
        [&value, &pattern].into_iter().find(|operand| operand.data_type.is_nested())
    {
        let message = format!("LIKE takes strings, not {}.", types::sql(&nested.data_type));
        return refuse("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message);
    }
    let escape = Typed::literal(escape.unwrap_or('\\').to_string().as_str());
    let pattern = context.rules().kernel(
        "like_pattern",
        [coerce(context, pattern, &STRING)?, escape],
        STRING,
    )?;
    let pattern = pattern.constant()?.map_or(pattern, Typed::literal);
    let value = coerce(context, value, &STRING)?;
    let test = Like::new(false, Box::new(value.expr), Box::new(pattern.expr), None, ignore_case);
    Ok(boolean(Expr::Like(test), value.shape.nullable || pattern.shape.nullable))
}

/// Checks a pattern, and writes it with a backslash for its escape.
fn like_pattern(pattern: &str, escape: &str) -> Result<String> {
    let (mut written, mut characters) = (String::new(), pattern.chars());
    while let Some(mut next) = characters.next() {
        let escaped = escape.starts_with(next);
        if escaped {
            next = match characters.next() {
                Some(next) if next == '%' || next == '_' || escape.starts_with(next) => next,
                found => {
                    let condition = found.map_or(
                        "INVALID_FORMAT.ESC_AT_THE_END",
                        |_| "INVALID_FORMAT.ESC_IN_THE_MIDDLE",
                    );
                    return refuse(
                        condition,
                        format!("In '{pattern}', the escape must come before %, _ or itself."),
                    );
                }
            };
        }
        if next == '\\' || escaped && matches!(next, '%' | '_') {
            written.push('\\');
        }
        written.push(next);
    }
    Ok(written)
}

/// Makes all NaNs one value and both zeros another, and sorts each map by its keys, so that bits
/// compare as Spark compares values.
pub fn normalize(value: Typed) -> Typed {
    let is_done = match &value.expr {
        Expr::ScalarFunction(call) => call.name() == "normalize",
        Expr::Literal(ScalarValue::Float64(Some(number)), _) => number.is_normal(),
        _ => false,
    };
    if is_done || !types::holds(&value.data_type, |part| part.is_floating() || is_map(part)) {
        return value;
    }
    wrapped("normalize", value, None)
}

fn is_map(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Map(..))
}

fn with_sorted_maps(values: &ArrayRef) -> Result<ArrayRef> {
    if !types::holds(values.data_type(), is_map) {
        return Ok(Arc::clone(values));
    }
    let values = map_children(values, with_sorted_maps)?;
    if !is_map(values.data_type()) {
        return Ok(values);
    }
    let maps = Lists::of(&values)?;
    let order = keys(maps.part(0))?;
    let sorted = maps.choose(|_, span, picks| {
        picks.extend(span.sorted_by_key(|at| order.row(*at)).map(place));
        Ok(Some(()))
    });
    sorted?.finish(values.data_type())
}

/// Makes all NaNs one value, and leaves a zero its sign.
pub(crate) fn with_one_nan(value: Typed) -> Typed {
    if value.data_type.is_floating() { wrapped("one_nan", value, None) } else { value }
}

pub(crate) fn normalized(values: &ArrayRef) -> Result<ArrayRef> {
    with_zero(values, 0.0)
}

/// Adding 0.0 turns -0.0 into 0.0, and adding -0.0 changes no number.
fn with_zero(values: &ArrayRef, zero: f32) -> Result<ArrayRef> {
    Ok(match values.data_type() {
        DataType::Float32 => {
            Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float32Type>(|number| {
                if number.is_nan() { f32::NAN } else { number + zero }
            }))
        }
        DataType::Float64 => {
            Arc::new(values.as_primitive::<Float64Type>().unary::<_, Float64Type>(|number| {
                if number.is_nan() { f64::NAN } else { number + f64::from(zero) }
            }))
        }
        nested if types::holds(nested, DataType::is_floating) => {
            map_children(values, |child| with_zero(child, zero))?
        }
        _ => Arc::clone(values),
    })
}
