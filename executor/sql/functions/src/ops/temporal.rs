//! Arithmetic on dates, timestamps and intervals.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::Result;

use super::BinaryOp;
use crate::calendar::{self, DAY};
use crate::context::Rules;
use crate::decimal::{self, Digits};
use crate::error::{divide_by_zero, error, interval_overflow, overflow};
use crate::interval::IntervalType;
use crate::kernel::Input;
use crate::registry::{Family, computed};
use crate::{Context, Typed, Zone, cast, coerce, common_type, types};

pub const FAMILY: Family = (
    "Dates and times",
    &[
        computed("date_add|dateadd(date, int) -> date", |input| input.map2(i32::wrapping_add))
            .shown(|_, texts| format!("date_add({})", texts.join(", "))),
        computed("date_sub(date, int) -> date", |input| input.map2(i32::wrapping_sub)),
        computed("add_interval", add_interval),
        computed("time_difference", |input| match input.zone_of(0) {
            _ if *input.data_type(0) == DataType::Date32 => input.map2(|end: i32, start: i32| {
                interval(input, Some(i128::from(DAY) * (i128::from(end) - i128::from(start))))
            }),
            zone => input.map2(|end, start| {
                interval(input, Some(i128::from(zone.local(end)) - i128::from(zone.local(start))))
            }),
        }),
        computed("multiply_interval", |input| scale_interval(input, false)),
        computed("divide_interval", |input| scale_interval(input, true)),
        computed("interval_amount", |input| input.map(|amount: i64| amount)),
        computed("interval_ratio", |input| {
            input.map2(|left: i64, right: i64| match right {
                0 => input.rules.mode.always().check(None, divide_by_zero),
                _ => Ok(Some(left as f64 / right as f64)),
            })
        }),
    ],
);

pub fn build(
    context: &Context,
    rules: Rules,
    op: BinaryOp,
    left: Typed,
    right: Typed,
) -> Result<Typed> {
    use BinaryOp::{Add, Divide, IntegerDivide, Multiply, Subtract};
    use DataType::*;
    let (ours, theirs) = (left.data_type.clone(), right.data_type.clone());
    let is_days = |given: &DataType| matches!(given, Int8 | Int16 | Int32);
    let is_factor = |given: &DataType| given.is_numeric() || matches!(given, Null | Utf8View);
    if ours == types::CALENDAR_INTERVAL || theirs == types::CALENDAR_INTERVAL {
        return crate::interval::calendar::arithmetic(context, rules, op, left, right)?
            .map_or_else(|| op.mismatch(&ours, &theirs), Ok);
    }
    match (op, IntervalType::of(&ours), IntervalType::of(&theirs)) {
        (Add | Subtract, Some(_), None) if theirs == Null => Typed::null(&ours),
        (Add | Subtract, None, Some(_)) if ours == Null => Typed::null(&theirs),
        (Add, Some(_), None) if !theirs.is_numeric() => build(context, rules, op, right, left),
        (Multiply, None, Some(_)) if is_factor(&ours) => build(context, rules, op, right, left),
        (Multiply | Divide, Some(units), None) if is_factor(&theirs) => {
            let factor =
                if theirs.is_numeric() { right } else { coerce(context, right, &Float64)? };
            let kernel = if op == Multiply { "multiply_interval" } else { "divide_interval" };
            rules.kernel(kernel, [left, factor], units.widest().data_type())
        }
        (Add | Subtract | IntegerDivide, Some(first), Some(second))
            if let Some(units) = first.wider(second) =>
        {
            match op {
                Add => rules.kernel("add_interval", [left, right], units.data_type()),
                Subtract => build(context, rules, Add, left, context.call("negative", [right])?),
                _ => cast(context, rules.kernel("interval_ratio", [left, right], Float64)?, &Int64),
            }
        }
        (Divide, Some(_), Some(_)) => crate::error::refuse(
            "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
            "Divide intervals with `div`.",
        ),
        (Add | Subtract, None, Some(units)) if ours.is_temporal() || ours == Utf8View => {
            let keeps_date =
                ours == Date32 && (units.counts_months() || units == IntervalType::DAYS);
            let to = if keeps_date || matches!(ours, Timestamp(..)) {
                ours.clone()
            } else {
                types::timestamp()
            };
            let step = if op == Add { right } else { context.call("negative", [right])? };
            let moved = rules.kernel("add_interval", [coerce(context, left, &to)?, step], to)?;
            if ours == Utf8View { cast(context, moved, &ours) } else { Ok(moved) }
        }
        (Add, None, None) if ours == Date32 && (is_days(&theirs) || theirs == Null) => {
            context.call("date_add", [left, right])
        }
        (Add, None, None) if theirs == Date32 && (is_days(&ours) || ours == Null) => {
            context.call("date_add", [right, left])
        }
        (Subtract, None, None) if ours == Date32 && is_days(&theirs) => {
            context.call("date_sub", [left, right])
        }
        (Subtract, None, None)
            if let Some(to) = common_type(
                &Context { ansi: true, ..*context },
                &[ours.clone(), theirs.clone()],
            ) =>
        {
            let to = if [&ours, &theirs].contains(&&types::TIMESTAMP_NTZ) {
                types::TIMESTAMP_NTZ
            } else {
                to
            };
            let units = if to == Date32 { IntervalType::DAYS } else { IntervalType::DAY_TIME };
            rules.kernel(
                "time_difference",
                [coerce(context, left, &to)?, coerce(context, right, &to)?],
                units.data_type(),
            )
        }
        _ => op.mismatch(&ours, &theirs),
    }
}

fn interval(input: &Input, amount: Option<i128>) -> Result<Option<i64>> {
    let fitted =
        IntervalType::of(input.returns).zip(amount).and_then(|(to, amount)| to.fit(amount));
    input.rules.mode.always().check(fitted, interval_overflow)
}

/// Months and days move the date and keep the time on the clock. What is left is elapsed time.
pub(crate) fn moved(time: i64, zone: Zone, months: i64, micros: i64) -> Option<i64> {
    let mut time = time;
    if months != 0 || micros / DAY != 0 {
        let (date, time_of_day) = calendar::split(zone.local(time));
        let date = if months == 0 { date } else { calendar::add_months(date, months)? };
        time = zone.instant(calendar::join(date.checked_add((micros / DAY) as i32)?, time_of_day)?);
    }
    time.checked_add(micros % DAY)
}

fn add_interval(input: &Input) -> Result<ArrayRef> {
    let months = IntervalType::of(input.data_type(1)).is_some_and(IntervalType::counts_months);
    let (mode, zone) = (input.rules.mode.always(), input.zone_of(0));
    match input.returns {
        DataType::Date32 => input.map2(|date: i32, step: i64| {
            let moved = if months {
                calendar::add_months(date, step)
            } else {
                date.checked_add((step / DAY) as i32)
            };
            mode.check(moved, || overflow("a date"))
        }),
        DataType::Timestamp(..) => input.map2(|time, step| {
            let moved =
                if months { moved(time, zone, step, 0) } else { moved(time, zone, 0, step) };
            mode.check(moved, || overflow("a timestamp"))
        }),
        _ => input.map2(|left: i64, right: i64| {
            interval(input, Some(i128::from(left) + i128::from(right)))
        }),
    }
}

fn scale_interval(input: &Input, divides: bool) -> Result<ArrayRef> {
    let by_zero =
        || {
            input.rules.mode.always().check(None, || {
                error("INTERVAL_DIVIDED_BY_ZERO", "Division of an interval by zero.")
            })
        };
    let Some(Digits { scale, .. }) = Digits::find(input.data_type(1)) else {
        return input.map2(|amount: i64, factor: f64| {
            let exact = if divides { amount as f64 / factor } else { amount as f64 * factor };
            if divides && factor == 0.0 {
                by_zero()
            } else {
                interval(input, exact.is_finite().then(|| exact.round() as i128))
            }
        });
    };
    input.map2(|amount: i64, factor: i128| {
        let (times, over) =
            if divides { (decimal::power(scale), factor) } else { (factor, decimal::power(scale)) };
        if over == 0 {
            return by_zero();
        }
        interval(
            input,
            i128::from(amount).checked_mul(times).map(|product| decimal::divide(product, over)),
        )
    })
}
