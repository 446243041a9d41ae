//! Functions that read one field of a date or a time.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion_common::Result;

use crate::calendar::{self, Civil, DAY, HOUR, MINUTE, SECOND};
use crate::error::refuse;
use crate::interval::{IntervalType, Unit};
use crate::kernel::Input;
use crate::registry::{Call, Family, planned, total};
use crate::types::CALENDAR_INTERVAL;
use crate::{Typed, pattern};

pub const FAMILY: Family = (
    "Dates and times",
    &[
        total("year(date) -> int", |input| input.map(|date| Civil::of(date).year)),
        total("quarter(date) -> int", |input| input.map(|date| (Civil::of(date).month + 2) / 3)),
        total("month(date) -> int", |input| input.map(|date| Civil::of(date).month)),
        total("day|dayofmonth(date) -> int", |input| input.map(|date| Civil::of(date).day)),
        total("dayofyear(date) -> int", |input| input.map(calendar::day_of_year)),
        total("dayofweek(date) -> int", |input| {
            input.map(|date| (calendar::weekday(date) + 1) % 7 + 1)
        }),
        total("weekday(date) -> int", |input| input.map(calendar::weekday)),
        total("dayname(date) -> string", |input| input.map(pattern::day_name)),
        total("monthname(date) -> string", |input| input.map(pattern::month_name)),
        total("interval_field", |input| {
            input.map3(|amount: i64, unit: i64, limit: i64| i128::from(amount / unit % limit))
        }),
        total("calendar_amount", |input| {
            // Whole days of its time count as days, but its days never count as time.
            input.map2(|interval: IntervalMonthDayNano, unit: &str| match unit {
                "months" => i64::from(interval.months),
                "days" => {
                    (i64::from(interval.days) + interval.nanoseconds / DAY).saturating_mul(DAY)
                }
                _ => interval.nanoseconds,
            })
        }),
        total("iso_weekday", |input| input.map(|date| calendar::weekday(date) + 1)),
        total("weekofyear(date) -> int", |input| {
            input.map(|date| (calendar::day_of_year(thursday(date)) + 6) / 7)
        }),
        total("week_year", |input| input.map(|date| Civil::of(thursday(date)).year)),
        total("hour(any timestamp) -> int", |input| on_clock(input, |time| time / HOUR)),
        total("minute(any timestamp) -> int", |input| on_clock(input, |time| time / MINUTE % 60)),
        total("second(any timestamp) -> int", |input| on_clock(input, |time| time / SECOND % 60)),
        total("exact_second", |input| {
            input.map(|time| i128::from(input.zone_of(0).local(time).rem_euclid(MINUTE)))
        }),
        planned("extract(string, any)", extract)
            .shown(|name, texts| format!("{name}({})", texts.join(" FROM "))),
        planned("date_part(string, any)", extract),
        planned("datepart(string, any)", extract)
            .shown(|name, texts| format!("{name}({})", texts.join(" FROM "))),
    ],
);

/// An ISO week belongs to the year of its Thursday.
fn thursday(date: i32) -> i32 {
    date.saturating_add(3 - calendar::weekday(date))
}

fn on_clock(input: &Input, field: impl Fn(i64) -> i64) -> Result<ArrayRef> {
    let zone = input.zone_of(0);
    input.map(|time| field(calendar::split(zone.local(time)).1) as i32)
}

fn extract(mut call: Call) -> Result<Typed> {
    let field = call.constant(0)?.to_string();
    let ([_, source], context) = (call.take()?, call.context);
    let function = match field.to_uppercase().as_str() {
        "YEAR" | "Y" | "YEARS" | "YR" | "YRS" => "year",
        "QUARTER" | "QTR" => "quarter",
        "MONTH" | "MON" | "MONS" | "MONTHS" => "month",
        "WEEK" | "W" | "WEEKS" => "weekofyear",
        "DAY" | "D" | "DAYS" => "day",
        "DAYOFWEEK" | "DOW" => "dayofweek",
        "DOY" => "dayofyear",
        "HOUR" | "H" | "HOURS" | "HR" | "HRS" => "hour",
        "MINUTE" | "M" | "MIN" | "MINS" | "MINUTES" => "minute",
        "SECOND" | "S" | "SEC" | "SECONDS" | "SECS" => "second",
        "YEAROFWEEK" => "week_year",
        "DAYOFWEEK_ISO" | "DOW_ISO" => "iso_weekday",
        _ => return refuse("INVALID_EXTRACT_FIELD", format!("Cannot extract `{field}`.")),
    };
    if IntervalType::of(&source.data_type).is_some() || source.data_type == CALENDAR_INTERVAL {
        return of_interval(&call, &field, Unit::named(function), source);
    }
    let (kernel, takes, returns) = match function {
        "week_year" | "iso_weekday" => (function, DataType::Date32, DataType::Int32),
        "second" => ("exact_second", crate::types::TIMESTAMP_NTZ, DataType::Decimal128(8, 6)),
        _ => return context.call(function, [source]),
    };
    context.rules().kernel(kernel, [crate::cast(context, source, &takes)?], returns)
}

fn of_interval(call: &Call, field: &str, unit: Option<Unit>, mut source: Typed) -> Result<Typed> {
    let units = IntervalType::of(&source.data_type);
    let Some(unit) =
        unit.filter(|unit| units.is_none_or(|range| (range.start..=range.end).contains(unit)))
    else {
        return refuse("INVALID_EXTRACT_FIELD", format!("This interval has no `{field}`."));
    };
    if units.is_none() {
        let part = Typed::literal(match unit {
            Unit::Year | Unit::Month => "months",
            Unit::Day => "days",
            _ => "time",
        });
        source = call.context.rules().kernel("calendar_amount", [source, part], DataType::Int64)?;
    }
    let (size, limit, returns) = match unit {
        Unit::Year | Unit::Day => (unit.size(), i64::MAX, DataType::Int32),
        Unit::Month => (1, 12, DataType::Int8),
        Unit::Hour => (HOUR, 24, DataType::Int8),
        Unit::Minute => (MINUTE, 60, DataType::Int8),
        Unit::Second => (1, MINUTE, DataType::Decimal128(8, 6)),
    };
    let exact = if unit == Unit::Second { returns.clone() } else { DataType::Decimal128(10, 0) };
    let amount = call.context.rules().kernel(
        "interval_field",
        [source, Typed::literal(size), Typed::literal(limit)],
        exact,
    )?;
    crate::cast(call.context, amount, &returns)
}
