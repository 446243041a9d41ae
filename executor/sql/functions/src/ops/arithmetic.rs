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

#[cfg(test)]
mod tests {

    use super::BinaryOp::*;
    use super::*;
    use crate::testing::{Argument, answer, constant, eval, legacy, typed_answer};

    fn ansi(left: impl Argument, op: BinaryOp, right: impl Argument) -> Result<Typed> {
        crate::ops::binary(&Context::default(), op, left.typed(), right.typed())
    }

    fn not_ansi(left: impl Argument, op: BinaryOp, right: impl Argument) -> Result<Typed> {
        crate::ops::binary(&legacy(), op, left.typed(), right.typed())
    }

    #[test]
    fn division_gives_a_double_and_div_a_bigint() {
        assert_eq!(typed_answer(ansi(7, Divide, 2)), "3.5: double");
        assert_eq!(typed_answer(ansi(7, IntegerDivide, 2)), "3: bigint");
    }

    #[test]
    fn a_remainder_has_the_sign_of_the_dividend_unless_it_is_pmod() {
        assert_eq!(answer(ansi(-7, Remainder, 3)), "-1");
        assert_eq!(eval!("pmod", -7, 3), "2");
    }

    #[test]
    fn operands_widen_to_a_common_type() {
        assert_eq!(typed_answer(ansi(2_i8, Multiply, 3_i16)), "6: smallint");
        assert_eq!(typed_answer(ansi(16_777_217, Add, 0_f32)), "1.6777217E7: double");
    }

    #[test]
    fn a_string_beside_an_integer_is_a_bigint_only_in_ansi_mode() {
        assert_eq!(typed_answer(ansi("2", Add, 1)), "3: bigint");
        assert_eq!(typed_answer(not_ansi("2", Add, 1)), "3.0: double");
    }

    #[test]
    fn overflow_and_a_zero_divisor_are_errors_in_ansi_mode() {
        assert_eq!(answer(ansi(i32::MAX, Add, 1)), "error ARITHMETIC_OVERFLOW");
        assert_eq!(eval!("negative", i32::MIN), "error ARITHMETIC_OVERFLOW");
        assert_eq!(answer(ansi(1, Divide, 0)), "error DIVIDE_BY_ZERO");
        assert_eq!(answer(ansi(1.0, Remainder, 0)), "error REMAINDER_BY_ZERO");
    }

    #[test]
    fn without_ansi_mode_overflow_wraps_and_a_zero_divisor_gives_null() {
        assert_eq!(answer(not_ansi(i32::MAX, Add, 1)), "-2147483648");
        assert_eq!(answer(not_ansi(1, Divide, 0)), "NULL");
        assert_eq!(answer(not_ansi(5, Remainder, 0)), "NULL");
    }

    #[test]
    fn try_functions_give_null_in_place_of_an_error() {
        assert_eq!(eval!("try_add", i32::MAX, 1), "NULL");
        assert_eq!(eval!("try_multiply", i64::MAX, 2), "NULL");
        assert_eq!(eval!("try_divide", 1, 0), "NULL");
    }

    #[test]
    fn each_operator_has_its_own_rule_for_a_decimals_digits() {
        let two_and_three = |op| {
            typed_answer(ansi(constant("2", "decimal(10,2)"), op, constant("3", "decimal(10,2)")))
        };
        assert_eq!(two_and_three(Add), "5.00: decimal(11,2)");
        assert_eq!(two_and_three(Subtract), "-1.00: decimal(11,2)");
        assert_eq!(two_and_three(Multiply), "6.0000: decimal(21,4)");
        assert_eq!(two_and_three(Divide), "0.6666666666667: decimal(23,13)");
        assert_eq!(two_and_three(Remainder), "2.00: decimal(10,2)");
    }

    #[test]
    fn an_integer_literal_beside_a_decimal_counts_only_its_digits() {
        assert_eq!(
            typed_answer(ansi(constant("2", "decimal(10,2)"), Multiply, 2)),
            "4.00: decimal(12,2)"
        );
        assert_eq!(
            typed_answer(ansi(constant("2", "decimal(10,2)"), Divide, 3)),
            "0.666667: decimal(14,6)"
        );
    }

    #[test]
    fn past_38_digits_the_scale_shrinks_to_no_less_than_6() {
        let wide = || constant("12345.6789012345", "decimal(38,10)");
        assert_eq!(typed_answer(ansi(wide(), Add, wide())), "24691.357802469: decimal(38,9)");
        assert_eq!(typed_answer(ansi(wide(), Multiply, wide())), "152415787.532387: decimal(38,6)");
    }

    #[test]
    fn a_decimal_product_may_overflow() {
        let huge = || constant("1e30", "decimal(38,0)");
        assert_eq!(answer(ansi(huge(), Multiply, huge())), "error NUMERIC_VALUE_OUT_OF_RANGE");
    }
}
