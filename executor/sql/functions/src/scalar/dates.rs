//! Functions that make, move, print and read dates and times.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::Expr;

use crate::calendar::{self, Civil, DAY, HOUR, MINUTE, SECOND};
use crate::error::{error, overflow};
use crate::kernel::Input;
use crate::pattern::{Pattern, weekday_named};
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Typed, Zone, cast, coerce, try_cast, types};

const USUAL_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

pub const FAMILY: Family = (
    "Dates and times",
    &[
        planned("current_timestamp|now()", |call| now(&call)),
        total("query_start", |input| input.full(0)),
        planned("current_date|curdate()", |call| {
            coerce(call.context, now(&call)?, &DataType::Date32)
        })
        .shown(|_, _| "current_date()".to_owned()),
        computed("make_date(int, int, int) -> date", |input| {
            input.map3(|year, month, day| {
                input.rules.mode.check(Civil { year, month, day }.date(), || {
                    let message =
                        format!("There is no date with year {year}, month {month} and day {day}.");
                    error("DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION", message)
                })
            })
        }),
        total("datediff|date_diff(date, date) -> int", |input| input.map2(i32::wrapping_sub)),
        computed("add_months(date, int) -> date", |input| {
            input.map2(|date, months| {
                calendar::add_months(date, months).ok_or_else(|| overflow("add_months"))
            })
        }),
        computed("next_day(date, string) -> date", |input| {
            input.map2(|date: i32, name: &str| {
                let next = weekday_named(name)
                    .map(|day| date.wrapping_add((day - calendar::weekday(date) + 6) % 7 + 1));
                input.rules.mode.check(next, || {
                    error("ILLEGAL_DAY_OF_WEEK", format!("'{name}' is no day of the week."))
                })
            })
        }),
        total("last_day(date) -> date", |input| {
            input.map(|date| {
                Civil { day: Civil::of(date).days_in_month(), ..Civil::of(date) }.date()
            })
        }),
        total("trunc(date, string) -> date", |input| {
            input.map2(|date, unit: &str| start_of(date, &unit.to_uppercase()))
        }),
        total("date_trunc(string, timestamp) -> timestamp", |input| {
            input.map2(|unit: &str, time| truncate(time, &unit.to_uppercase(), input.rules.zone))
        }),
        computed("date_format(timestamp, string) -> string", |input| {
            let zone = input.zone_of(0);
            with_pattern(input, Pattern::new, |pattern, time| Ok(pattern.format(time, zone)))
        }),
        planned("from_unixtime(bigint, string = 'yyyy-MM-dd HH:mm:ss')", |mut call| {
            let [seconds, pattern] = call.take()?;
            let time = call.rules().kernel("wrapping_seconds", [seconds], types::timestamp())?;
            call.context.call("date_format", [time, pattern])
        }),
        total("wrapping_seconds", |input| input.map(|seconds: i64| seconds.wrapping_mul(SECOND))),
        planned("unix_timestamp|to_unix_timestamp(any?, string?)", |mut call| {
            let defaults = [now(&call)?, Typed::literal(USUAL_PATTERN)];
            call.arguments.extend_from_slice(&defaults[call.arguments.len()..]);
            if call.data_type(0) == types::TIMESTAMP_NTZ {
                let utc = crate::Context { zone: Zone::UTC, ..*call.context };
                call.arguments[0] = cast(&utc, call.arguments[0].clone(), &types::timestamp())?;
            }
            let (context, time) = (call.context, read(call, &types::timestamp())?);
            crate::ops::binary(
                context,
                crate::ops::BinaryOp::IntegerDivide,
                context.call("unix_micros", [time])?,
                Typed::literal(calendar::SECOND),
            )
        })
        .shown(|name, texts| {
            let defaults = ["current_timestamp()", USUAL_PATTERN].map(str::to_owned);
            format!("{name}({})", [texts, &defaults[texts.len()..]].concat().join(", "))
        }),
        planned("to_timestamp_ntz(any, string?)", |call| read(call, &types::TIMESTAMP_NTZ)),
        planned("to_date|try_to_date(any, string?)", |call| read(call, &DataType::Date32)),
        planned("to_timestamp|try_to_timestamp|to_timestamp_ltz(any, string?)", |call| {
            read(call, &types::timestamp())
        }),
        computed("parse_time", |input| {
            with_pattern(input, Pattern::for_parsing, |pattern, text: &str| {
                let time = match *input.returns {
                    types::TIMESTAMP_NTZ => {
                        pattern.parse_local(text, Zone::UTC).map(|(local, _)| local)
                    }
                    _ => pattern.parse(text, input.rules.zone),
                };
                input.rules.mode.check(time, || {
                    let message =
                        format!("The text '{text}' does not fit the pattern '{pattern}'.");
                    error("CANNOT_PARSE_TIMESTAMP", message)
                })
            })
        }),
        computed("from_utc_timestamp(timestamp, string) -> timestamp", |input| {
            input.map2(|time, zone: &str| -> Result<_> { Ok(zone.parse::<Zone>()?.local(time)) })
        }),
        computed("to_utc_timestamp(timestamp, string) -> timestamp", |input| {
            input.map2(|time, zone: &str| -> Result<_> { Ok(zone.parse::<Zone>()?.instant(time)) })
        }),
    ],
);

/// A DataFrame may run long after it was analysed, so [`restart_clock`] replaces this.
pub(super) fn now(call: &Call) -> Result<Typed> {
    call.context.rules().kernel("query_start", [instant(call.context.now)], types::timestamp())
}

fn instant(micros: i64) -> Typed {
    Typed::literal(ScalarValue::TimestampMicrosecond(Some(micros), Some("UTC".into())))
}

/// If `expr` stands for the query's start time, the constant `now` to put in its place, in
/// microseconds since 1970. A DataFrame may run long after it was analysed.
pub fn restart_clock(expr: &Expr, now: i64) -> Option<Expr> {
    matches!(expr, Expr::ScalarFunction(call) if call.name() == "query_start")
        .then(|| instant(now).expr)
}

/// A cast, unless the value is text and comes with a pattern.
fn read(mut call: Call, to: &DataType) -> Result<Typed> {
    let (context, tries) = (call.context, call.name().starts_with("try_"));
    // Only without a pattern is a number a timestamp's seconds.
    if call.data_type(0).is_numeric() && (call.arguments.len() == 2 || *to != types::timestamp()) {
        call.arguments[0] = cast(context, call.arguments[0].clone(), &types::STRING)?;
    }
    let value = match call.arguments.len() == 2 && call.data_type(0) == types::STRING {
        true => {
            let parsed = if *to == DataType::Date32 { types::timestamp() } else { to.clone() };
            call.rules().kernel("parse_time", call.arguments, parsed)?.or_null(!context.ansi)
        }
        false => call.arguments.swap_remove(0),
    };
    if tries { try_cast(context, value, to) } else { cast(context, value, to) }
}

/// Maps the first argument by the pattern in the second.
fn with_pattern<'a, T: crate::kernel::Value<'a>, O: crate::kernel::Output>(
    input: &Input<'a>,
    compile: fn(&str) -> Result<Pattern>,
    apply: impl Fn(&Pattern, T) -> Result<O>,
) -> Result<ArrayRef> {
    input.map_compiled(1, compile, {
        let values = input.reader::<T>(0)?;
        move |pattern, row| values.get(row).map(|value| apply(pattern, value))
    })
}

fn start_of(date: i32, unit: &str) -> Option<i32> {
    let Civil { year, month, .. } = Civil::of(date);
    let month = match unit {
        "WEEK" => return date.checked_sub(calendar::weekday(date)),
        "MONTH" | "MM" | "MON" => month,
        "QUARTER" => month - (month - 1) % 3,
        "YEAR" | "YYYY" | "YY" => 1,
        _ => return None,
    };
    Civil { year, month, day: 1 }.date()
}

fn truncate(time: i64, unit: &str, zone: Zone) -> Option<i64> {
    let local = zone.local(time);
    let size = match unit {
        "MICROSECOND" => 1,
        "MILLISECOND" => 1000,
        "SECOND" => SECOND,
        "MINUTE" => MINUTE,
        "HOUR" => HOUR,
        "DAY" | "DD" => return Some(zone.instant(local.checked_sub(local.rem_euclid(DAY))?)),
        _ => {
            return Some(
                zone.instant(calendar::join(start_of(calendar::split(local).0, unit)?, 0)?),
            );
        }
    };
    time.checked_sub(local.rem_euclid(size))
}
