//! Functions that make, move, print and read dates and times.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};

use crate::calendar::{self, Civil, DAY, HOUR, MINUTE, SECOND};
use crate::error::{error, overflow};
use crate::kernel::Input;
use crate::pattern::Pattern;
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Typed, Zone, cast, coerce, try_cast, types};

pub const FAMILY: Family = (
    "Dates and times",
    &[
        planned("current_timestamp|now()", |call| Ok(now(&call))),
        planned("current_date|curdate()", |call| {
            coerce(call.context, now(&call), &DataType::Date32)
        }),
        computed("make_date(int, int, int) -> date", |input| {
            input.map3(|year, month, day| {
                input.rules.mode.check(Civil { year, month, day }.date(), || {
                    let message =
                        format!("There is no date with year {year}, month {month} and day {day}.");
                    error("DATETIME_FIELD_OUT_OF_BOUNDS", message)
                })
            })
        }),
        total("datediff|date_diff(date, date) -> int", |input| input.map2(i32::wrapping_sub)),
        computed("add_months(date, int) -> date", |input| {
            input.map2(|date, months| {
                calendar::add_months(date, months).ok_or_else(|| overflow("add_months"))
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
        planned("timestamp_seconds(numeric)", |mut call| {
            cast(call.context, call.arguments.remove(0), &types::timestamp())
        }),
        computed("date_format(any timestamp, string) -> string", |input| {
            let zone = input.zone_of(0);
            with_pattern(input, |pattern, time| Ok(pattern.format(time, zone)))
        }),
        planned("from_unixtime(bigint, string = 'yyyy-MM-dd HH:mm:ss')", |mut call| {
            let [seconds, pattern] = call.take()?;
            call.context
                .call("date_format", [cast(call.context, seconds, &types::timestamp())?, pattern])
        }),
        planned("unix_timestamp|to_unix_timestamp(any, string = 'yyyy-MM-dd HH:mm:ss')", |call| {
            cast(call.context, read(call, &types::timestamp())?, &DataType::Int64)
        }),
        planned("to_date|try_to_date(any, string?)", |call| read(call, &DataType::Date32)),
        planned("to_timestamp|try_to_timestamp(any, string?)", |call| {
            read(call, &types::timestamp())
        }),
        computed("parse_time", |input| {
            with_pattern(input, |pattern, text: &str| {
                input.rules.mode.check(pattern.parse(text, input.rules.zone), || {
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

fn now(call: &Call) -> Typed {
    Typed::literal(ScalarValue::TimestampMicrosecond(Some(call.context.now), Some("UTC".into())))
}

/// A cast, unless the value is text and comes with a pattern.
fn read(mut call: Call, to: &DataType) -> Result<Typed> {
    let (context, tries) = (call.context, call.name().starts_with("try_"));
    let value = match call.arguments.len() == 2 && call.data_type(0) == types::STRING {
        true => {
            let rules = if tries { context.trying() } else { context.rules() };
            rules.kernel("parse_time", call.arguments, types::timestamp())?
        }
        false => call.arguments.swap_remove(0),
    };
    if tries { try_cast(context, value, to) } else { cast(context, value, to) }
}

/// Maps the first argument by the pattern in the second.
fn with_pattern<'a, T: crate::kernel::Value<'a>, O: crate::kernel::Output>(
    input: &Input<'a>,
    apply: impl Fn(&Pattern, T) -> Result<O>,
) -> Result<ArrayRef> {
    input.map_compiled(1, Pattern::new, {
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
