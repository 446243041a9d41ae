//! The kernels of arithmetic.
//!
//! Each first tries a loop with no branch, and goes row by row only where that may be wrong.

use std::ops::{Add, Mul, Rem, Sub};

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int32Type, Int64Type, i256};
use datafusion_common::{DataFusionError, Result};

use crate::context::Mode;
use crate::decimal::{Digits, power, shifted};
use crate::error::{divide_by_zero, error, overflow};
use crate::interval::IntervalType;
use crate::kernel::Input;
use crate::registry::{Family, computed};
use crate::types::{self, Width};

pub const FAMILY: Family = (
    "Mathematics",
    &[
        computed("add", |input| match input.returns {
            DataType::Decimal128(..) => decimal_sum::<1>(input),
            _ => plain(input, "+", i32::overflowing_add, i64::overflowing_add, i128::add, f64::add),
        }),
        computed("subtract", |input| match input.returns {
            DataType::Decimal128(..) => decimal_sum::<-1>(input),
            _ => plain(input, "-", i32::overflowing_sub, i64::overflowing_sub, i128::sub, f64::sub),
        }),
        computed("multiply", |input| match input.returns {
            DataType::Decimal128(..) => decimal_product(input),
            _ => plain(input, "*", i32::overflowing_mul, i64::overflowing_mul, i128::mul, f64::mul),
        }),
        computed("divide", divide),
        computed("integer_divide", integer_divide),
        computed("remainder", |input| remainder(input, false)),
        computed("saturating_add", |input| input.map2(i32::saturating_add)),
        computed("positive_remainder", |input| remainder(input, true)),
        computed("negative(numeric or interval) -> same", |input| {
            signed(input, |value| -value, |value| -value)
        }),
        computed("abs(numeric or interval) -> same", |input| signed(input, i128::abs, f64::abs)),
    ],
);

/// An exact result as an integer of the call's type.
#[inline]
fn fitted(input: &Input, exact: i128, what: impl FnOnce() -> String) -> Result<Option<i64>> {
    let width = Width::of(input.returns);
    match input.rules.mode {
        Mode::Legacy => Ok(Some(width.wrap(exact))),
        mode => mode.check(width.fit(exact), || {
            let (what, of) = (what(), types::sql(input.returns));
            match width.bits < 32 && what.contains(' ') {
                true => crate::error::error(
                    "BINARY_ARITHMETIC_OVERFLOW",
                    format!("Overflow in {what} of type {of}."),
                ),
                false => overflow(format!("{what} of type {of}")),
            }
        }),
    }
}

fn plain(
    input: &Input,
    symbol: &str,
    int: impl Fn(i32, i32) -> (i32, bool),
    long: impl Fn(i64, i64) -> (i64, bool),
    exact: fn(i128, i128) -> i128,
    float: impl Fn(f64, f64) -> f64,
) -> Result<ArrayRef> {
    let quick = match input.returns {
        DataType::Int32 => input.zip_quickly::<Int32Type, _>(int)?,
        DataType::Int64 => input.zip_quickly::<Int64Type, _>(long)?,
        DataType::Int8 | DataType::Int16 => None,
        _ => input.zip_quickly::<Float64Type, _>(|left, right| (float(left, right), false))?,
    };
    let careful = |left: i64, right: i64| {
        fitted(input, exact(left.into(), right.into()), || format!("{left} {symbol} {right}"))
    };
    quick.map_or_else(|| input.map2(careful), Ok)
}

/// The digits of the left operand, the right operand and the result.
fn digits(input: &Input) -> Result<(Digits, Digits, Digits)> {
    Ok((
        Digits::of(input.data_type(0))?,
        Digits::of(input.data_type(1))?,
        Digits::of(input.returns)?,
    ))
}

#[inline]
fn is_long(value: i128) -> bool {
    i128::from(value as i64) == value
}

/// One machine multiplication. The product of two longs has at most 38 digits.
#[inline]
fn long_product(left: i128, right: i128) -> i128 {
    i128::from(left as i64) * i128::from(right as i64)
}

/// Finishes row by row, from each exact result at `scale`, unless there is a `quick` answer.
fn or_exactly(
    quick: Option<ArrayRef>,
    input: &Input,
    scale: i32,
    exact: impl Fn(i128, i128) -> Option<i256>,
) -> Result<ArrayRef> {
    let to = Digits::of(input.returns)?;
    let careful = |left, right| {
        let result = exact(left, right).and_then(|exact| to.narrow(exact, scale));
        input.rules.mode.check(result, || to.out_of_range("The result"))
    };
    quick.map_or_else(|| input.map2(careful), Ok)
}

fn decimal_sum<const SIGN: i128>(input: &Input) -> Result<ArrayRef> {
    let (ours, theirs, to) = digits(input)?;
    let scale = ours.scale.max(theirs.scale);
    let (our_shift, their_shift) = (scale - ours.scale, scale - theirs.scale);
    let (our_factor, their_factor) = (power(our_shift), SIGN * power(their_shift));
    let quick = if to.scale < scale || our_shift.max(their_shift) > 18 {
        None
    } else if ours.scale != theirs.scale {
        input.zip_quickly::<Decimal128Type, _>(|left, right| {
            let sum = long_product(left, our_factor) + long_product(right, their_factor);
            (sum, !(is_long(left) & is_long(right)))
        })?
    } else if to.whole() > ours.whole().max(theirs.whole()) {
        input.zip_quickly::<Decimal128Type, _>(|left, right| {
            (left.wrapping_add(right.wrapping_mul(SIGN)), false)
        })?
    } else {
        input.zip_quickly::<Decimal128Type, _>(|left, right| {
            let (sum, wrapped) = left.overflowing_add(right.wrapping_mul(SIGN));
            (sum, wrapped | to.fit(sum).is_none())
        })?
    };
    or_exactly(quick, input, scale, |left, right| {
        shifted(left, our_shift)?.checked_add(shifted(right * SIGN, their_shift)?)
    })
}

fn decimal_product(input: &Input) -> Result<ArrayRef> {
    let (ours, theirs, to) = digits(input)?;
    let scale = ours.scale + theirs.scale;
    let quick = if to.scale < scale {
        None
    } else if ours.precision.max(theirs.precision) <= 18 {
        input.zip_quickly::<Decimal128Type, _>(|left, right| (long_product(left, right), false))?
    } else {
        input.zip_quickly::<Decimal128Type, _>(|left, right| {
            (long_product(left, right), !(is_long(left) & is_long(right)))
        })?
    };
    or_exactly(quick, input, scale, |left, right| {
        Some(i256::from_i128(left).wrapping_mul(i256::from_i128(right)))
    })
}

fn divide(input: &Input) -> Result<ArrayRef> {
    let mode = input.rules.mode;
    if *input.returns == DataType::Float64 {
        let quick =
            input.zip_quickly::<Float64Type, _>(|left, right| (left / right, right == 0.0))?;
        let careful = |left: f64, right: f64| {
            mode.check((right != 0.0).then(|| left / right), divide_by_zero)
        };
        return quick.map_or_else(|| input.map2(careful), Ok);
    }
    let (ours, theirs, to) = digits(input)?;
    input.map2(|left: i128, right: i128| match right {
        0 => mode.check(None, divide_by_zero),
        _ => mode.check(to.quotient((left, ours.scale), (right, theirs.scale)), || {
            to.out_of_range("The quotient")
        }),
    })
}

type Aligned = Option<(i256, i256)>;

/// Brings two decimals to the larger of their scales, which it also gives.
fn aligner(input: &Input) -> Result<(impl Fn(i128, i128) -> Aligned, i32)> {
    let (ours, theirs, _) = digits(input)?;
    let scale = ours.scale.max(theirs.scale);
    Ok((
        move |left, right| {
            Some((shifted(left, scale - ours.scale)?, shifted(right, scale - theirs.scale)?))
        },
        scale,
    ))
}

fn integer_divide(input: &Input) -> Result<ArrayRef> {
    let by_zero = || input.rules.mode.check(None, divide_by_zero);
    if input.data_type(0).is_integer() {
        return input.map2(|left: i64, right: i64| match left.checked_div(right) {
            None if right == 0 => by_zero(),
            None => fitted(input, -i128::from(left), || format!("{left} div {right}")),
            quotient => Ok(quotient),
        });
    }
    let (align, _) = aligner(input)?;
    input.map2(|left, right| {
        match align(left, right).and_then(|(left, right)| left.checked_div(right)) {
            Some(quotient) => Ok(Some(quotient.as_i128() as i64)),
            None => by_zero(),
        }
    })
}

fn remainder_by_zero() -> DataFusionError {
    error("REMAINDER_BY_ZERO", "Remainder by zero. Use `try_mod` to get NULL instead.")
}

/// `positive` asks for `pmod`, which adds the divisor to a negative remainder.
fn remainder(input: &Input, positive: bool) -> Result<ArrayRef> {
    fn of<T>(left: T, right: T, positive: bool) -> Option<T>
    where
        T: Copy + Default + PartialOrd + Add<Output = T> + Rem<Output = T>,
    {
        let rest = (right != T::default()).then(|| left % right)?;
        Some(if positive && rest < T::default() { (rest + right) % right } else { rest })
    }
    let mode = input.rules.mode;
    match input.returns {
        DataType::Float32 | DataType::Float64 => {
            input.map2(|left: f64, right| mode.check(of(left, right, positive), remainder_by_zero))
        }
        DataType::Decimal128(..) => {
            let ((align, scale), to) = (aligner(input)?, Digits::of(input.returns)?);
            input.map2(|left, right| {
                match align(left, right).and_then(|(left, right)| of(left, right, positive)) {
                    Some(rest) => {
                        mode.check(to.narrow(rest, scale), || to.out_of_range("The remainder"))
                    }
                    None => mode.check(None, remainder_by_zero),
                }
            })
        }
        _ => input.map2(|left: i64, right: i64| {
            let rest = match left.checked_rem(right) {
                Some(rest) if rest >= 0 || !positive => Some(rest),
                Some(rest) => Some(rest.wrapping_add(right).wrapping_rem(right)),
                None => (right != 0).then_some(0),
            };
            mode.check(rest, remainder_by_zero)
        }),
    }
}

fn signed(input: &Input, exact: fn(i128) -> i128, float: fn(f64) -> f64) -> Result<ArrayRef> {
    match input.returns {
        DataType::Float32 | DataType::Float64 => input.map(float),
        DataType::Decimal128(..) => input.map(exact),
        to if let Some(to) = IntervalType::of(to) => input
            .map(|amount: i64| to.fit(exact(amount.into())).ok_or_else(|| overflow("an interval"))),
        _ => input.map(|value: i64| fitted(input, exact(value.into()), || format!("-({value})"))),
    }
}
