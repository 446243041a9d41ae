//! Calendar intervals, which have months, days and a time, and the functions that make intervals.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, IntervalMonthDayNano as Calendar};
use datafusion_common::{Result, ScalarValue};
use itertools::Itertools;

use super::IntervalType;
use crate::calendar::{self, DAY, HOUR, MINUTE};
use crate::context::{Mode, Rules};
use crate::error::{error, interval_overflow, overflow};
use crate::kernel::Input;
use crate::ops::{BinaryOp, moved};
use crate::registry::{Family, computed};
use crate::types::{self, CALENDAR_INTERVAL};
use crate::{Context, Typed, coerce, text};

pub(crate) const FAMILY: Family = (
    "Dates and times",
    &[
        computed(
            "make_interval|try_make_interval(int = 0, int = 0, int = 0, int = 0, int = 0, int = 0, seconds = 0.000000)",
            |input| {
                totals(input, |[years, months, weeks, days, hours, minutes, micros]| {
                    let time = hours * i128::from(HOUR) + minutes * i128::from(MINUTE) + micros;
                    input.rules.mode.check(fit(years * 12 + months, weeks * 7 + days, time), || overflow("an interval"))
                })
            },
        )
        .planned_by(|call| call.run(CALENDAR_INTERVAL)),
        computed("make_dt_interval(int = 0, int = 0, int = 0, seconds = 0.000000)", |input| {
            totals(input, |[days, hours, minutes, micros]| {
                let micros = ((days * 24 + hours) * 60 + minutes) * i128::from(MINUTE) + micros;
                IntervalType::DAY_TIME.fit(micros).ok_or_else(interval_overflow)
            })
        })
        .planned_by(|call| call.run(IntervalType::DAY_TIME.data_type())),
        computed("make_ym_interval(int = 0, int = 0)", |input| {
            totals(input, |[years, months]| IntervalType::YEAR_MONTH.fit(years * 12 + months).ok_or_else(interval_overflow))
        })
        .planned_by(|call| call.run(IntervalType::YEAR_MONTH.data_type())),
        computed("add_calendar_interval", add),
        computed("scale_calendar_interval", |input| {
            input.map2(|interval: Calendar, factor: f64| {
                let (months, days) = (f64::from(interval.months) * factor, f64::from(interval.days) * factor);
                let time = interval.nanoseconds as f64 * factor + DAY as f64 * days.fract();
                let scaled = fit(months as i128, days as i128, time.round() as i128);
                input.rules.mode.check(scaled, || overflow("an interval"))
            })
        }),
    ],
);

fn totals<const N: usize, O: crate::kernel::Output>(
    input: &Input,
    make: impl Fn([i128; N]) -> O,
) -> Result<ArrayRef> {
    let parts = input.readers::<i128>(0)?;
    input.each_row(|row| {
        let parts: Vec<_> = parts.iter().map(|part| part.get(row)).collect::<Option<_>>()?;
        Some(make(parts.try_into().ok()?))
    })
}

fn fit(months: i128, days: i128, micros: i128) -> Option<Calendar> {
    Some(Calendar::new(months.try_into().ok()?, days.try_into().ok()?, micros.try_into().ok()?))
}

/// Reads a text such as `1 month 2 days`, or gives `None` if it is malformed or overflows.
pub fn parse(text: &str) -> Option<Calendar> {
    let mut totals = [0; 3];
    for pair in super::literal::pairs(text)? {
        let part = super::from_units(&[pair]).ok()?;
        let (units, amount) =
            (IntervalType::of(&part.data_type)?, super::amount_of(&part.constant().ok()??)?);
        match units {
            _ if units.counts_months() => totals[0] += i128::from(amount),
            IntervalType::DAYS => totals[1] += i128::from(amount / DAY),
            _ => totals[2] += i128::from(amount),
        }
    }
    fit(totals[0], totals[1], totals[2])
}

pub(crate) fn print(out: &mut String, interval: Calendar) {
    let (months, micros) = (i64::from(interval.months), interval.nanoseconds);
    let whole =
        [months / 12, months % 12, interval.days.into(), micros / HOUR, micros / MINUTE % 60];
    let whole = whole.into_iter().zip(["years", "months", "days", "hours", "minutes"]);
    let mut parts = whole
        .filter(|(amount, _)| *amount != 0)
        .map(|(amount, unit)| format!("{amount} {unit}"))
        .collect_vec();
    if micros % MINUTE != 0 || parts.is_empty() {
        let mut seconds = String::new();
        text::decimal(&mut seconds, (micros % MINUTE).into(), 6);
        parts.push(format!("{} seconds", seconds.trim_end_matches('0').trim_end_matches('.')));
    }
    *out += &parts.join(" ");
}

/// Plans arithmetic on a calendar interval, or gives `None` if the operator does not take these
/// types.
pub(crate) fn arithmetic(
    context: &Context,
    rules: Rules,
    op: BinaryOp,
    left: Typed,
    right: Typed,
) -> Result<Option<Typed>> {
    use BinaryOp::{Add, Divide, Multiply, Subtract};
    let scaled = |interval, factor| {
        let factor = coerce(context, factor, &DataType::Float64)?;
        rules.kernel("scale_calendar_interval", [interval, factor], CALENDAR_INTERVAL)
    };
    let (ours, theirs) = (left.data_type.clone(), right.data_type.clone());
    Ok(Some(match op {
        Multiply if theirs.is_numeric() => scaled(left, right)?,
        Multiply if ours.is_numeric() => scaled(right, left)?,
        Divide if theirs.is_numeric() => scaled(
            left,
            crate::ops::arithmetic::build(
                context,
                rules,
                Divide,
                Typed::literal(ScalarValue::from(1.0)),
                right,
            )?,
        )?,
        Add if types::is_time(&theirs) => return arithmetic(context, rules, op, right, left),
        Add | Subtract
            if theirs == CALENDAR_INTERVAL && (types::is_time(&ours) || ours == theirs) =>
        {
            let sign = Typed::literal(if op == Add { 1 } else { -1 });
            rules.kernel("add_calendar_interval", [left, right, sign], ours)?
        }
        _ => return Ok(None),
    }))
}

fn add(input: &Input) -> Result<ArrayRef> {
    let shifted = |time, step: Calendar, sign: i64| {
        let (zone, months, days) = (input.zone_of(0), i64::from(step.months), i64::from(step.days));
        moved(time, zone, sign * months, days.checked_mul(sign * DAY)?)?
            .checked_add(step.nanoseconds.checked_mul(sign)?)
    };
    match input.returns {
        DataType::Date32 => input.map3(|date: i32, step: Calendar, sign| {
            if step.nanoseconds != 0 && input.rules.mode == Mode::Ansi {
                let message = "Cannot add hours, minutes or seconds to a date.";
                return Err(error("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION", message));
            }
            let time = calendar::join(date, 0).and_then(|time| shifted(time, step, sign));
            time.map(|time| calendar::split(time).0).ok_or_else(|| overflow("a date"))
        }),
        DataType::Timestamp(..) => input.map3(|time, step, sign| {
            shifted(time, step, sign).ok_or_else(|| overflow("a timestamp"))
        }),
        _ => input.map3(|interval: Calendar, step: Calendar, sign: i128| {
            let sum = |amount: i64, step: i64| i128::from(amount) + sign * i128::from(step);
            let (months, days) = (
                sum(interval.months.into(), step.months.into()),
                sum(interval.days.into(), step.days.into()),
            );
            input
                .rules
                .mode
                .check(fit(months, days, sum(interval.nanoseconds, step.nanoseconds)), || {
                    overflow("an interval")
                })
        }),
    }
}
