//! Powers, logarithms, angles and shifts.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::Result;

use crate::error::refuse;
use crate::kernel::Input;
use crate::registry::{Call, Family, computed, planned, total};
use crate::types::Width;
use crate::{Typed, cast};

const BITMAP_BITS: i64 = 32_768;

pub const FAMILY: Family = (
    "Mathematics",
    &[
        total("SQRT(double) -> double", |input| input.map(f64::sqrt)),
        total("CBRT(double) -> double", |input| input.map(libm::cbrt)),
        total("EXP(double) -> double", |input| input.map(libm::exp)),
        total("POWER|pow(double, double) -> double", |input| {
            // Java has no result for 1 to a power that is not finite.
            input.map2(|base: f64, power: f64| {
                if base.abs() == 1.0 && !power.is_finite() {
                    f64::NAN
                } else {
                    libm::pow(base, power)
                }
            })
        }),
        total("ln(double) -> double", |input| input.map(|x| positive(x).map(libm::log))),
        total("LOG10(double) -> double", |input| input.map(|x| positive(x).map(libm::log10))),
        total("LOG2(double) -> double", |input| input.map(|x| logarithm(2.0, x))),
        planned("LOG(double, double?)", |mut call| {
            if call.arguments.len() == 1 {
                call.arguments.insert(0, Typed::literal(std::f64::consts::E));
            }
            call.run(DataType::Float64)
        })
        .with_kernel(|input| input.map2(logarithm))
        .shown(|name, texts| {
            format!("{name}({}{})", if texts.len() == 1 { "E(), " } else { "" }, texts.join(", "))
        }),
        total("SIGNUM|sign(double) -> double", |input| {
            input.map(|x: f64| if x == 0.0 { x } else { x.signum() })
        }),
        total("SIN(double) -> double", |input| input.map(f64::sin)),
        total("COS(double) -> double", |input| input.map(f64::cos)),
        total("TAN(double) -> double", |input| input.map(f64::tan)),
        total("ASIN(double) -> double", |input| input.map(libm::asin)),
        total("ACOS(double) -> double", |input| input.map(libm::acos)),
        total("ATAN(double) -> double", |input| input.map(libm::atan)),
        total("ATAN2(double, double) -> double", |input| {
            input.map2(|y: f64, x: f64| libm::atan2(y + 0.0, x + 0.0))
        }),
        total("SINH(double) -> double", |input| input.map(libm::sinh)),
        total("COSH(double) -> double", |input| input.map(libm::cosh)),
        total("TANH(double) -> double", |input| input.map(libm::tanh)),
        total("ASINH(double) -> double", |input| input.map(libm::asinh)),
        total("ACOSH(double) -> double", |input| {
            input.map(|number: f64| if number < 1.0 { f64::NAN } else { libm::acosh(number) })
        }),
        total("ATANH(double) -> double", |input| {
            input.map(|x: f64| 0.5 * (libm::log1p(x) - libm::log1p(-x)))
        }),
        total("COT(double) -> double", |input| input.map(|x: f64| 1.0 / x.tan())),
        total("SEC(double) -> double", |input| input.map(|x: f64| 1.0 / x.cos())),
        total("CSC(double) -> double", |input| input.map(|x: f64| 1.0 / x.sin())),
        total("EXPM1(double) -> double", |input| input.map(libm::expm1)),
        total("LOG1P(double) -> double", |input| {
            input.map(|x: f64| positive(x + 1.0).map(|_| libm::log1p(x)))
        }),
        total("HYPOT(double, double) -> double", |input| input.map2(libm::hypot)),
        total("rint(double) -> double", |input| input.map(f64::round_ties_even)),
        total("factorial(int) -> bigint", |input| {
            input.map(|n: i64| (0..=20).contains(&n).then(|| (1..=n).product::<i64>()))
        }),
        planned(
            "width_bucket(numeric or interval, numeric or interval, numeric or interval, bigint)",
            |mut call| {
                for bound in call.arguments[..3]
                    .iter_mut()
                    .filter(|argument| argument.data_type.is_numeric())
                {
                    *bound = cast(call.context, bound.clone(), &DataType::Float64)?;
                }
                call.run(DataType::Int64)
            },
        )
        .with_kernel(|input| match input.data_type(0) {
            DataType::Float64 => input.map4(width_bucket),
            _ => input.map4(|value: i64, low: i64, high: i64, count| {
                width_bucket(value as f64, low as f64, high as f64, count)
            }),
        }),
        total("bit_count(any)", |input| {
            // Spark widens a negative number first, and so counts its sign bits.
            input.map(|bits: i64| bits.count_ones() as i32)
        })
        .planned_by(|mut call| match call.data_type(0) {
            DataType::Boolean | DataType::Null => {
                cast(call.context, call.arguments.remove(0), &DataType::Int32)
            }
            given if given.is_integer() => call.run(DataType::Int32),
            other => call.wrong_type(&other),
        }),
        computed("bit_get|getbit(integral, int) -> tinyint", |input| {
            let width = Width::of(input.data_type(0)).bits as i32;
            input.map2(|bits: i64, at: i32| match (0..width).contains(&at) {
                true => Ok(bits >> at & 1),
                false => refuse(
                    "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE",
                    format!("There is no bit {at} in {width}."),
                ),
            })
        }),
        total("bitmap_bit_position(bigint) -> bigint", |input| {
            input.map(
                |value: i64| if value > 0 { value - 1 } else { value.wrapping_neg() } % BITMAP_BITS,
            )
        }),
        total("bitmap_bucket_number(bigint) -> bigint", |input| {
            input.map(
                |value: i64| {
                    if value > 0 { 1 + (value - 1) / BITMAP_BITS } else { value / BITMAP_BITS }
                },
            )
        }),
        total("bitmap_count(binary) -> bigint", |input| {
            input.map(|bits: &[u8]| {
                bits.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>()
            })
        }),
        total("DEGREES(double) -> double", |input| input.map(f64::to_degrees)),
        total("RADIANS(double) -> double", |input| input.map(f64::to_radians)),
        planned("PI()", |_| Ok(Typed::literal(std::f64::consts::PI))),
        planned("E()", |_| Ok(Typed::literal(std::f64::consts::E))),
        planned("shiftleft(int or bigint, int)", of_int_or_long)
            .with_kernel(|input| shift(input, i32::wrapping_shl, i64::wrapping_shl)),
        planned("shiftright(int or bigint, int)", of_int_or_long)
            .with_kernel(|input| shift(input, i32::wrapping_shr, i64::wrapping_shr)),
        planned("shiftrightunsigned(int or bigint, int)", of_int_or_long).with_kernel(|input| {
            shift(
                input,
                |n, by| (n as u32).wrapping_shr(by) as i32,
                |n, by| (n as u64).wrapping_shr(by) as i64,
            )
        }),
    ],
);

fn width_bucket(value: f64, first: f64, last: f64, count: i64) -> Option<i64> {
    let is_valid = (1..i64::MAX).contains(&count)
        && !value.is_nan()
        && first != last
        && first.is_finite()
        && last.is_finite();
    let (done, whole) =
        if first < last { (value - first, last - first) } else { (first - value, first - last) };
    is_valid.then(|| match () {
        () if done < 0.0 => 0,
        () if value == last || (value > last) == (first < last) => count + 1,
        // As in Spark, a product that is infinite wraps round.
        () => ((count as f64 * done / whole) as i64).wrapping_add(1),
    })
}

fn positive(x: f64) -> Option<f64> {
    (x > 0.0 || x.is_nan()).then_some(x)
}

fn logarithm(base: f64, x: f64) -> Option<f64> {
    Some(libm::log(positive(x)?) / libm::log(positive(base)?))
}

fn of_int_or_long(call: Call) -> Result<Typed> {
    let is_long = call.data_type(0) == DataType::Int64;
    call.run(if is_long { DataType::Int64 } else { DataType::Int32 })
}

fn shift(input: &Input, int: fn(i32, u32) -> i32, long: fn(i64, u32) -> i64) -> Result<ArrayRef> {
    match input.returns {
        DataType::Int64 => input.map2(|number, by: i32| long(number, by as u32)),
        _ => input.map2(|number, by: i32| int(number, by as u32)),
    }
}
