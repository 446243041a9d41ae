//! Rounding. A double is rounded by the digits that it prints as, so `round(1.005, 2)` is 1.01.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};

use crate::Typed;
use crate::context::Mode;
use crate::decimal::{self, Digits, MAX_PRECISION, power};
use crate::error::overflow;
use crate::kernel::Input;
use crate::registry::{Call, Family, computed};
use crate::types::Width;

pub const FAMILY: Family = (
    "Mathematics",
    &[
        computed("round(numeric, int = 0)", |input| round(input, decimal::divide))
            .planned_by(rounded),
        computed("bround(numeric, int = 0)", |input| round(input, half_even)).planned_by(rounded),
        computed("FLOOR(numeric, int?)", |input| whole(input, f64::floor, i128::div_euclid))
            .planned_by(to_whole)
            .shown(lower_with_scale),
        computed("CEIL|ceiling(numeric, int?)", |input| {
            whole(input, f64::ceil, |n, unit| -(-n).div_euclid(unit))
        })
        .planned_by(to_whole)
        .shown(lower_with_scale),
    ],
);

/// Divides by a power of ten, and rounds the quotient.
type Divide = fn(i128, i128) -> i128;

fn half_even(number: i128, unit: i128) -> i128 {
    let is_tie = (number % unit).unsigned_abs() * 2 == unit as u128;
    let away = decimal::divide(number, unit);
    if is_tie && away % 2 != 0 { away - number.signum() } else { away }
}

fn rounded(call: Call) -> Result<Typed> {
    let places = if let ScalarValue::Int32(Some(places)) = call.constant(1)? { places } else { 0 };
    let returns = match call.data_type(0) {
        DataType::Decimal128(precision, scale) => {
            let (whole, scale) =
                (i32::from(precision) - i32::from(scale) + 1, places.clamp(0, scale.into()));
            Digits::bounded((whole + scale).max(1_i32.saturating_sub(places)), scale).data_type()
        }
        other => other,
    };
    call.run(returns)
}

/// A number less its last `count` digits.
fn drop_digits(number: i128, count: i64, divide: Divide) -> i128 {
    if count > MAX_PRECISION.into() { 0 } else { divide(number, power(count as i32)) }
}

/// An unscaled value of the scale `from`, rounded to `places` and given the scale `to`.
fn rescale(number: i128, from: i32, places: i32, to: i32, divide: Divide) -> Option<i128> {
    let places = i64::from(places.min(from));
    match drop_digits(number, i64::from(from) - places, divide) {
        0 => Some(0),
        kept => kept.checked_mul(power((i64::from(to) - places) as i32)),
    }
}

fn round(input: &Input, divide: Divide) -> Result<ArrayRef> {
    match input.data_type(0) {
        DataType::Float32 | DataType::Float64 => {
            input.map2(|number, places| round_double(number, places, divide))
        }
        DataType::Decimal128(_, from) => {
            let to = Digits::of(input.returns)?;
            input.map2(|number, places| {
                let result = rescale(number, (*from).into(), places, to.scale, divide);
                result
                    .and_then(|result| to.fit(result))
                    .ok_or_else(|| to.out_of_range("A rounded value"))
            })
        }
        integer => input.map2(|number: i64, places| {
            let (width, exact) =
                (Width::of(integer), rescale(number.into(), 0, places, 0, divide).unwrap_or(0));
            let wrapped = (input.rules.mode != Mode::Ansi).then(|| width.wrap(exact));
            width.fit(exact).or(wrapped).ok_or_else(|| overflow("round"))
        }),
    }
}

fn round_double(number: f64, places: i32, divide: Divide) -> f64 {
    // Far from a tie, the printed digits round as the number does. Both operands of the division
    // are exact, so it gives the double that the rounded digits would parse as.
    if let 0..=15 = places {
        let unit = power(places) as f64;
        let (scaled, nearest) = (number * unit, (number * unit).round_ties_even());
        if scaled.abs() < 1e12 && (scaled - nearest).abs() < 0.499 {
            return nearest / unit + 0.0;
        }
    }
    let printed = format!("{number:e}");
    let exact = || {
        let (mantissa, exponent) = printed.split_once('e')?;
        let decimals = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
        let excess = decimals - exponent.parse::<i64>().ok()? - i64::from(places);
        let digits = mantissa.replace('.', "").parse().ok().filter(|_| excess > 0)?;
        format!("{}e{}", drop_digits(digits, excess, divide), -i64::from(places)).parse().ok()
    };
    exact().unwrap_or(number + 0.0)
}

fn lower_with_scale(name: &str, texts: &[String]) -> String {
    format!(
        "{}({})",
        if texts.len() > 1 { name.to_lowercase() } else { name.to_owned() },
        texts.join(", ")
    )
}

fn to_whole(mut call: Call) -> Result<Typed> {
    match call.data_type(0) {
        given if call.arguments.len() > 1 => {
            call.arguments[0] =
                crate::cast(call.context, call.arguments[0].clone(), &decimal::holding(&given))?;
            rounded(call)
        }
        DataType::Decimal128(_, 0) => Ok(call.arguments.remove(0)),
        DataType::Decimal128(precision, scale) => {
            call.run(Digits::bounded(i32::from(precision) - i32::from(scale) + 1, 0).data_type())
        }
        given if given.is_integer() => Ok(call.arguments.remove(0).converted(&DataType::Int64)),
        _ => call.run(DataType::Int64),
    }
}

fn whole(input: &Input, of_double: fn(f64) -> f64, divide: Divide) -> Result<ArrayRef> {
    match input.data_type(0) {
        _ if input.arrays.len() > 1 => round(input, divide),
        DataType::Decimal128(_, scale) => {
            input.map(|number| divide(number, power((*scale).into())))
        }
        _ => input.map(|number: f64| match input.rules.mode {
            Mode::Ansi if number.abs() > i64::MAX as f64 => Err(overflow("a BIGINT")),
            _ => Ok(of_double(number) as i64),
        }),
    }
}

#[cfg(test)]
mod tests {

    use crate::testing::{call, constant, eval, typed_answer};

    #[test]
    fn a_double_is_rounded_by_its_printed_digits() {
        assert_eq!(eval!("round", 1.005, 2), "1.01");
        assert_eq!(eval!("round", 2.675, 2), "2.68");
        assert_eq!(eval!("round", -0.4), "0.0");
    }

    #[test]
    fn a_tie_goes_away_from_zero_in_round_and_to_even_in_bround() {
        assert_eq!(eval!("round", -2.5), "-3.0");
        assert_eq!(eval!("bround", 0.125, 2), "0.12");
        assert_eq!(eval!("bround", 3.5), "4.0");
    }

    #[test]
    fn a_rounded_decimal_has_room_for_a_carry() {
        assert_eq!(
            typed_answer(call!("round", constant("99.95", "decimal(4,2)"), 1)),
            "100.0: decimal(4,1)"
        );
    }

    #[test]
    fn a_rounded_integer_keeps_its_type_and_may_overflow() {
        assert_eq!(typed_answer(call!("round", 1234, -2)), "1200: int");
        assert_eq!(eval!("round", i32::MAX, -1), "error ARITHMETIC_OVERFLOW");
    }
}
