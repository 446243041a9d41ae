//! Powers, logarithms, angles and shifts.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::Result;

use crate::Typed;
use crate::kernel::Input;
use crate::registry::{Call, Family, planned, total};

pub const FAMILY: Family = (
    "Mathematics",
    &[
        total("SQRT(double) -> double", |input| input.map(f64::sqrt)),
        total("CBRT(double) -> double", |input| input.map(f64::cbrt)),
        total("EXP(double) -> double", |input| input.map(f64::exp)),
        total("POWER|pow(double, double) -> double", |input| {
            // Java has no result for 1 to a power that is not finite.
            input.map2(|base: f64, power: f64| {
                if base.abs() == 1.0 && !power.is_finite() { f64::NAN } else { base.powf(power) }
            })
        }),
        total("ln(double) -> double", |input| input.map(|x| positive(x).map(f64::ln))),
        total("LOG10(double) -> double", |input| input.map(|x| positive(x).map(f64::log10))),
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
        total("ASIN(double) -> double", |input| input.map(f64::asin)),
        total("ACOS(double) -> double", |input| input.map(f64::acos)),
        total("ATAN(double) -> double", |input| input.map(f64::atan)),
        total("ATAN2(double, double) -> double", |input| {
            input.map2(|y: f64, x: f64| (y + 0.0).atan2(x + 0.0))
        }),
        total("DEGREES(double) -> double", |input| input.map(f64::to_degrees)),
        total("RADIANS(double) -> double", |input| input.map(f64::to_radians)),
        planned("PI()", |_| Ok(Typed::literal(std::f64::consts::PI))),
        planned("E()", |_| Ok(Typed::literal(std::f64::consts::E))),
        planned("shiftleft(integral, int)", of_int_or_long)
            .with_kernel(|input| shift(input, i32::wrapping_shl, i64::wrapping_shl)),
        planned("shiftright(integral, int)", of_int_or_long)
            .with_kernel(|input| shift(input, i32::wrapping_shr, i64::wrapping_shr)),
        planned("shiftrightunsigned(integral, int)", of_int_or_long).with_kernel(|input| {
            shift(
                input,
                |n, by| (n as u32).wrapping_shr(by) as i32,
                |n, by| (n as u64).wrapping_shr(by) as i64,
            )
        }),
    ],
);

fn positive(x: f64) -> Option<f64> {
    (x > 0.0 || x.is_nan()).then_some(x)
}

fn logarithm(base: f64, x: f64) -> Option<f64> {
    Some(positive(x)?.ln() / positive(base)?.ln())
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
