//! Functions that make timestamps, count in them, and move them by named units.

use crate::ops;
use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};

use super::dates::now;
use crate::calendar::{self, Civil, DAY, HOUR, MINUTE, SECOND};
use crate::error::{error, overflow, refuse};
use crate::interval::IntervalType;
use crate::kernel::Input;
use crate::ops::moved;
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Typed, Zone, cast, coerce, types};

pub const FAMILY: Family = (
    "Dates and times",
    &[
        planned("localtimestamp()", |call| {
            coerce(call.context, now(&call)?, &types::TIMESTAMP_NTZ)
        }),
        planned("current_timezone()", |call| {
            Ok(Typed::literal(call.context.zone.to_string().as_str()))
        }),
        computed(
            "make_timestamp|try_make_timestamp|make_timestamp_ltz|try_make_timestamp_ltz\
             (any, any?, any?, any?, any?, any?, string?) -> timestamp",
            make,
        )
        .planned_by(plan_make)
        .shown(|name, texts| format!("{name}({})", texts[..if name == "try_make_timestamp" { texts.len().min(6) } else { texts.len() }].join(", "))),
        computed(
            "make_timestamp_ntz|try_make_timestamp_ntz(any, any, any?, any?, any?, any?) -> timestamp_ntz",
            make,
        )
        .planned_by(plan_make),
        total("time_fields", |input| input.map(|nanos: i64| vec![nanos / 1000 / HOUR, nanos / 1000 % HOUR / MINUTE, nanos / 1000 % MINUTE])),
        computed("timestamp_seconds(numeric) -> timestamp", from_seconds).planned_by(|mut call| {
            let from = call.data_type(0);
            if !matches!(from, DataType::Decimal128(..)) {
                let wide = if from.is_floating() { DataType::Float64 } else { DataType::Int64 };
                call.arguments[0] = coerce(call.context, call.arguments[0].clone(), &wide)?;
            }
            let nullable = from.is_floating() || call.arguments[0].shape.nullable;
            Ok(Typed { shape: crate::Shape::new(nullable), ..call.run(types::timestamp())? })
        }),
        computed("timestamp_millis(integral) -> timestamp", |input| {
            input.map(|millis: i64| {
                millis.checked_mul(1000).ok_or_else(|| too_far(millis, "milliseconds"))
            })
        }),
        total("timestamp_micros(integral) -> timestamp", |input| input.map(|micros: i64| micros)),
        total("unix_seconds(only timestamp) -> bigint", |input| {
            input.map(|time: i64| time.div_euclid(SECOND))
        }),
        total("unix_millis(only timestamp) -> bigint", |input| {
            input.map(|time: i64| time.div_euclid(1000))
        }),
        total("unix_micros(only timestamp) -> bigint", |input| input.map(|time: i64| time)),
        total("unix_date(only date) -> int", |input| input.map(|date: i32| date)),
        total("date_from_unix_date(int) -> date", |input| input.map(|days: i32| days)),
        computed("convert_timezone(any, any, any?)", |input| {
            input.map3(|from: &str, to: &str, time| -> Result<_> {
                Ok(to.parse::<Zone>()?.local(from.parse::<Zone>()?.instant(time)))
            })
        })
        .planned_by(|mut call| {
            if call.arguments.len() == 2 {
                call.arguments.insert(0, call.context.call("current_timezone", [])?);
            }
            let typed =
                call.arguments.drain(..).zip([types::STRING, types::STRING, types::TIMESTAMP_NTZ]);
            call.arguments =
                typed.map(|(argument, to)| cast(call.context, argument, &to)).collect::<Result<_>>()?;
            call.run(types::TIMESTAMP_NTZ)
        })
        .shown(|name, texts| {
            format!(
                "{name}({}{})",
                if texts.len() == 2 { "current_timezone(), " } else { "" },
                texts.join(", ")
            )
        }),
        total("months_between(timestamp, timestamp, boolean = true) -> double", |input| {
            input.map3(|end, start, rounds| {
                months_between([end, start], input.rules.zone, rounds)
            })
        }),
        computed("timestampadd(string, bigint, any timestamp)", |input| {
            input.map3(|name, count: i64, time| {
                let (months, micros) = unit(name)?;
                let moved = || {
                    moved(time, input.zone_of(2), months.checked_mul(count)?, 0).and_then(|time| {
                        match micros {
                            DAY.. => moved(time, input.zone_of(2), 0, micros.checked_mul(count)?),
                            _ => time.checked_add(micros.checked_mul(count)?),
                        }
                    })
                };
                moved().ok_or_else(|| {
                    error(
                        "DATETIME_OVERFLOW",
                        format!("Overflow in adding {count} {name} to a timestamp."),
                    )
                })
            })
        })
        .planned_by(|call| {
            let returns = call.data_type(2);
            unit(&call.text(0)?).and(call.run(returns))
        }),
        computed("timestampdiff(string, timestamp, timestamp) -> bigint", |input| {
            let zone = input.rules.zone;
            input.map3(|name, start, end| -> Result<_> {
                let (start, end) = (zone.local(start), zone.local(end));
                Ok(match unit(name)? {
                    (0, micros) => {
                        ((i128::from(end) - i128::from(start)) / i128::from(micros)) as i64
                    }
                    (months, _) => whole_months(start, end) / months,
                })
            })
        }),
        computed("time_bucket(interval, any timestamp, any timestamp?)", bucket)
            .planned_by(|mut call| {
                if crate::interval::amount_of(&call.constant(0)?).is_some_and(|size| size <= 0) {
                    return refuse(
                        "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                        "A bucket's size must be positive.",
                    );
                }
                let returns = call.data_type(1);
                let origin = call.arguments.get(2).cloned().unwrap_or(Typed::literal("1970-01-01"));
                call.arguments.splice(2.., [coerce(call.context, origin, &returns)?]);
                call.run(returns)
            })
            .shown(|name, texts| {
                format!(
                    "{name}({}{})",
                    texts.join(", "),
                    if texts.len() < 3 { ", TIMESTAMP '1970-01-01 00:00:00'" } else { "" }
                )
            }),
        computed("time_sequence", sequence),
    ],
);

fn too_far(amount: impl std::fmt::Display, unit: &str) -> datafusion_common::DataFusionError {
    error("DATETIME_OVERFLOW", format!("No timestamp lies {amount} {unit} from the epoch."))
}

/// The argument is a bigint, a double or a decimal.
fn from_seconds(input: &Input) -> Result<ArrayRef> {
    match *input.data_type(0) {
        DataType::Float64 => input
            .map(|seconds: f64| seconds.is_finite().then_some((seconds * SECOND as f64) as i64)),
        DataType::Decimal128(_, scale) => {
            let [finer, coarser] =
                [6 - scale, scale - 6].map(|digits| crate::decimal::power(digits.max(0).into()));
            input.map(|unscaled: i128| -> Result<i64> {
                if unscaled % coarser != 0 {
                    let message = "Rounding necessary: a timestamp counts whole microseconds.";
                    return refuse("CAST_OVERFLOW", message);
                }
                let micros = (unscaled / coarser).checked_mul(finer);
                let seconds = || unscaled / crate::decimal::power(scale.into());
                micros
                    .and_then(|micros| micros.try_into().ok())
                    .ok_or_else(|| too_far(seconds(), "seconds"))
            })
        }
        _ => input.map(|seconds: i64| {
            seconds.checked_mul(SECOND).ok_or_else(|| too_far(seconds, "seconds"))
        }),
    }
}

/// The arguments are the six fields, or a date and a time of day. A zone may follow either.
fn plan_make(mut call: Call) -> Result<Typed> {
    let context = call.context;
    if call.arguments.len() <= 3 {
        let [date] = call.take()?;
        let time = if call.arguments.is_empty() {
            Typed::literal(ScalarValue::Time64Nanosecond(Some(0)))
        } else {
            call.arguments.remove(0)
        };
        if !matches!(time.data_type, DataType::Time64(_)) {
            return call.wrong_type(&time.data_type);
        }
        let clock = context.rules().kernel("time_fields", [time], types::array(DataType::Int64))?;
        let [hour, minute, micros] =
            [0, 1, 2].map(|at| context.call("get", [clock.repeated()?, Typed::literal(at)]));
        let seconds = ops::binary(
            context,
            ops::BinaryOp::Multiply,
            micros?,
            Typed::literal(ScalarValue::Decimal128(Some(1), 6, 6)),
        );
        let fields = ["year", "month", "day"].map(|name| context.call(name, [date.repeated()?]));
        call.arguments.splice(
            ..0,
            fields.into_iter().chain([hour, minute, seconds]).collect::<Result<Vec<_>>>()?,
        );
    }
    call.rebind("make(int, int, int, int, int, seconds, string?)")?.run_as_declared()
}

fn make(input: &Input) -> Result<ArrayRef> {
    let numbers: Vec<_> = (0..6).map(|at| input.reader::<i128>(at)).collect::<Result<_>>()?;
    let (zones, default_zone) = (
        input.readers::<&str>(6)?,
        if *input.returns == types::TIMESTAMP_NTZ { Zone::UTC } else { input.rules.zone },
    );
    input.each_row(|row| {
        let number = |at: usize| numbers[at].get(row).map(|value| value as i64);
        let civil =
            Civil { year: number(0)? as i32, month: number(1)? as i32, day: number(2)? as i32 };
        let (hour, minute, micros) = (number(3)?, number(4)?, number(5)?);
        let zone =
            zones.first().map_or(Some(Ok(default_zone)), |names| names.get(row).map(str::parse))?;
        let on_clock =
            (0..24).contains(&hour) && (0..60).contains(&minute) && (0..=MINUTE).contains(&micros);
        let local = civil
            .date()
            .filter(|_| on_clock)
            .and_then(|date| calendar::join(date, hour * HOUR + minute * MINUTE + micros));
        let invalid = || match &zone {
            Err(cause) => datafusion_common::DataFusionError::from(cause.clone()),
            _ if micros / SECOND == 60 && micros > MINUTE => {
                error("INVALID_FRACTION_OF_SECOND", "The second 60 has no fraction.")
            }
            _ => error(
                "DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION",
                "A field of the timestamp is out of its range.",
            ),
        };
        Some(
            input.rules.mode.check(
                local.zip(zone.clone().ok()).map(|(local, zone)| zone.instant(local)),
                invalid,
            ),
        )
    })
}

/// A named unit's length as months and microseconds, of which one is zero.
fn unit(name: &str) -> Result<(i64, i64)> {
    Ok(match name.to_uppercase().as_str() {
        "YEAR" => (12, 0),
        "QUARTER" => (3, 0),
        "MONTH" => (1, 0),
        "WEEK" => (0, 7 * DAY),
        "DAY" | "DAYOFYEAR" => (0, DAY),
        "HOUR" => (0, HOUR),
        "MINUTE" => (0, MINUTE),
        "SECOND" => (0, SECOND),
        "MILLISECOND" => (0, 1000),
        "MICROSECOND" => (0, 1),
        _ => {
            return refuse(
                "INVALID_PARAMETER_VALUE.DATETIME_UNIT",
                format!("There is no unit {name}."),
            );
        }
    })
}

/// A local time's month since the year 0, and how far into that month it is.
fn in_months(local: i64) -> (i64, i64) {
    let (date, time) = calendar::split(local);
    let Civil { year, month, day } = Civil::of(date);
    (i64::from(year) * 12 + i64::from(month), i64::from(day) * DAY + time)
}

fn whole_months(start: i64, end: i64) -> i64 {
    let ((first, from), (last, to)) = (in_months(start), in_months(end));
    last - first - i64::from(last > first && to < from) + i64::from(last < first && to > from)
}

fn months_between(times: [i64; 2], zone: Zone, rounds: bool) -> f64 {
    // Time counts as it elapsed since midnight, and not as the clock shows it.
    let [(last, to, end), (first, from, start)] = times.map(|time| {
        let midnight = zone.local(time).saturating_sub(zone.local(time).rem_euclid(DAY));
        let (month, days) = in_months(midnight);
        (month, days + (time - zone.instant(midnight)), Civil::of(calendar::split(midnight).0 + 1))
    });
    let day = |time: i64| Civil::of(calendar::split(zone.local(time)).0).day;
    if day(times[0]) == day(times[1]) || end.day == 1 && start.day == 1 {
        return (last - first) as f64;
    }
    let months =
        (last - first) as f64 + (to / SECOND - from / SECOND) as f64 / (31 * DAY / SECOND) as f64;
    if rounds { (months * 1e8 + 0.5).floor() / 1e8 } else { months }
}

/// Moves a time by a multiple of the interval that is the argument `index`.
fn stepper(
    input: &Input,
    index: usize,
    zone: Zone,
) -> (impl Fn(i64, i64, i64) -> Option<i64>, i64) {
    let months = IntervalType::of(input.data_type(index)).is_some_and(IntervalType::counts_months);
    let step = move |time, size: i64, count| match size.checked_mul(count)? {
        amount if months => moved(time, zone, amount, 0),
        amount => moved(time, zone, 0, size / DAY * DAY * count)?
            .checked_add(amount - size / DAY * DAY * count),
    };
    (step, if months { 146_097 * DAY / 4800 } else { 1 })
}

fn bucket(input: &Input) -> Result<ArrayRef> {
    let (step, usual_unit) = stepper(input, 0, input.zone_of(1));
    input.map3(|size: i64, time: i64, origin: i64| {
        let near = (i128::from(time) - i128::from(origin))
            .div_euclid(i128::from(size) * i128::from(usual_unit)) as i64;
        let mut starts = (near.saturating_sub(2)..=near.saturating_add(2))
            .rev()
            .filter_map(|count| step(origin, size, count));
        starts.find(|start| *start <= time).ok_or_else(|| overflow("a timestamp"))
    })
}

/// `sequence` of dates or timestamps.
pub(super) fn plan_sequence(mut call: Call) -> Result<Typed> {
    let (context, bounds) = (call.context, call.take::<2>()?);
    let (mut arguments, to) = crate::coercion::unify(context, "sequence", bounds.into())?;
    for bound in &mut arguments {
        *bound = cast(
            context,
            bound.clone(),
            if to == DataType::Date32 { &types::TIMESTAMP_NTZ } else { &to },
        )?;
    }
    let times = types::array(arguments[0].data_type.clone());
    if let Some(step) =
        call.arguments.iter().find(|argument| IntervalType::of(&argument.data_type).is_none())
    {
        return call.wrong_type(&step.data_type);
    }
    arguments.append(&mut call.arguments);
    cast(context, context.rules().kernel("time_sequence", arguments, times)?, &types::array(to))
}

fn sequence(input: &Input) -> Result<ArrayRef> {
    let ((step, usual_unit), mut total) =
        (stepper(input, input.arrays.len() - 1, input.zone_of(0)), 0);
    let mut times = |start: i64, stop: i64, size: i64| -> Result<Vec<i64>> {
        total += super::collections::steps(start, stop, i128::from(size) * i128::from(usual_unit))?;
        crate::kernel::check_elements(total)?;
        let all = (0..if start == stop { 1 } else { i64::MAX })
            .map_while(|count| step(start, size, count));
        Ok(all.take_while(|time| (start.min(stop)..=start.max(stop)).contains(time)).collect())
    };
    match input.arrays.len() {
        2 => input.map2(|start, stop| times(start, stop, if stop < start { -DAY } else { DAY })),
        _ => input.map3(times),
    }
}
