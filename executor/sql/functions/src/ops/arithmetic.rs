//! The types of arithmetic's operands and results.

use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::{Operator, binary_expr};

use super::{BinaryOp, temporal};
use crate::coercion::beside_decimal;
use crate::context::Rules;
use crate::decimal::Digits;
use crate::interval::IntervalType;
use crate::registry::{Call, Family, planned};
use crate::types::STRING;
use crate::{Context, Typed, coerce, common_type};

pub const FAMILY: Family = (
    "Mathematics",
    &[
        planned("try_add(any, any)", |call| tried(call, BinaryOp::Add)),
        planned("try_subtract(any, any)", |call| tried(call, BinaryOp::Subtract)),
        planned("try_multiply(any, any)", |call| tried(call, BinaryOp::Multiply)),
        planned("try_divide(any, any)", |call| tried(call, BinaryOp::Divide)),
        planned("try_mod(any, any)", |call| tried(call, BinaryOp::Remainder)),
        planned("mod(any, any)", |mut call| {
            let [left, right] = call.take()?;
            super::binary(call.context, BinaryOp::Remainder, left, right)
        }),
        planned("pmod(any, any)", |mut call| {
            let [left, right] = call.take()?;
            let (operands, returns) = numeric(call.context, BinaryOp::Remainder, left, right)?;
            call.context.rules().kernel("positive_remainder", operands, returns)
        }),
        planned("positive(numeric or interval)", |mut call| call.take().map(|[value]| value))
            .shown(|_, texts| format!("(+ {})", texts.concat())),
    ],
);

fn tried(mut call: Call, op: BinaryOp) -> Result<Typed> {
    let [left, right] = call.take()?;
    build(call.context, call.context.trying(), op, left, right)
}

pub fn build(
    context: &Context,
    rules: Rules,
    op: BinaryOp,
    left: Typed,
    right: Typed,
) -> Result<Typed> {
    let is_time = |value: &Typed| {
        value.data_type.is_temporal() || IntervalType::of(&value.data_type).is_some()
    };
    if is_time(&left) || is_time(&right) {
        return temporal::build(context, rules, op, left, right);
    }
    let kernel = match op {
        BinaryOp::Add => "add",
        BinaryOp::Subtract => "subtract",
        BinaryOp::Multiply => "multiply",
        BinaryOp::Divide => "divide",
        BinaryOp::IntegerDivide => "integer_divide",
        _ => "remainder",
    };
    let by_zero = matches!(op, BinaryOp::Divide | BinaryOp::IntegerDivide | BinaryOp::Remainder);
    // Beside a decimal, Spark cuts a whole literal to its digits with a cast that it calls nullable.
    let is_cut = [&left, &right].iter().any(|operand| {
        operand.expr.as_literal().is_some()
            && matches!(operand.data_type, DataType::Int16 | DataType::Int32 | DataType::Int64)
    });
    let (operands, returns) = numeric(context, op, left, right)?;
    let may_be_null = matches!(returns, DataType::Decimal128(..))
        && (is_cut || rules.mode != crate::context::Mode::Ansi);
    Ok(rules.kernel(kernel, operands, returns)?.or_null(by_zero || may_be_null))
}

/// Both operands have one type, or else both are decimals.
fn numeric(
    context: &Context,
    op: BinaryOp,
    left: Typed,
    right: Typed,
) -> Result<([Typed; 2], DataType)> {
    use DataType::*;
    let read =
        |given: &DataType| if *given == STRING && !context.ansi { Float64 } else { given.clone() };
    let common = match common_type(context, &[read(&left.data_type), read(&right.data_type)]) {
        Some(Null) if op == BinaryOp::IntegerDivide => Int64,
        Some(Null) => Float64,
        Some(common) if op == BinaryOp::IntegerDivide && common.is_floating() => {
            return op.mismatch(&left.data_type, &right.data_type);
        }
        Some(common) if common.is_numeric() => common,
        _ => return op.mismatch(&left.data_type, &right.data_type),
    };
    let Decimal128(..) = common else {
        let to = match op {
            BinaryOp::Divide => Float64,
            BinaryOp::IntegerDivide => Int64,
            _ => common,
        };
        // Spark takes a divisor first.
        let divides =
            matches!(op, BinaryOp::Divide | BinaryOp::IntegerDivide | BinaryOp::Remainder);
        let (first, second) = if divides { (right, left) } else { (left, right) };
        let first = coerce(context, first, &to)?;
        let second = crate::cast::coerce_after(context, std::slice::from_ref(&first), second, &to)?;
        let (left, right) = if divides { (second, first) } else { (first, second) };
        return Ok(([left, right], to));
    };
    let as_decimal = |value: Typed| {
        let value = beside_decimal(value, &common);
        let digits = Digits::find(&value.data_type).map_or_else(|| Digits::of(&common), Ok)?;
        coerce(context, value, &digits.data_type()).map(|value| (value, digits))
    };
    let ((left, ours), (right, theirs)) = (as_decimal(left)?, as_decimal(right)?);
    let scale = ours.scale.max(theirs.scale);
    let returns = match op {
        BinaryOp::IntegerDivide => return Ok(([left, right], Int64)),
        BinaryOp::Multiply => {
            Digits::adjusted(ours.whole() + theirs.whole() + 1, ours.scale + theirs.scale)
        }
        BinaryOp::Divide => Digits::adjusted(
            ours.whole() + theirs.scale,
            (ours.scale + theirs.precision + 1).max(6),
        ),
        BinaryOp::Remainder => Digits::adjusted(ours.whole().min(theirs.whole()), scale),
        _ => Digits::adjusted(ours.whole().max(theirs.whole()) + 1, scale),
    };
    Ok(([left, right], returns.data_type()))
}

pub fn bitwise(context: &Context, op: BinaryOp, left: Typed, right: Typed) -> Result<Typed> {
    let to = match common_type(context, &[left.data_type.clone(), right.data_type.clone()]) {
        Some(DataType::Null) => DataType::Int32,
        Some(common) if common.is_integer() => common,
        _ => return op.mismatch(&left.data_type, &right.data_type),
    };
    let operator = match op {
        BinaryOp::BitAnd => Operator::BitwiseAnd,
        BinaryOp::BitOr => Operator::BitwiseOr,
        _ => Operator::BitwiseXor,
    };
    let (left, right) = (coerce(context, left, &to)?, coerce(context, right, &to)?);
    let nullable = left.shape.nullable || right.shape.nullable;
    Ok(Typed::new(binary_expr(left.expr, operator, right.expr), to, nullable))
}
