//! Reads values from text as Spark's casts do. `None` means that the text is malformed.

use std::ops::RangeInclusive;

use crate::Zone;
use crate::calendar::{self, Civil, HOUR, MINUTE, SECOND};
use crate::decimal::Digits;

fn trim(text: &str) -> &str {
    text.trim_matches(|character: char| character <= ' ' || character == '\x7f')
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A number with no sign, of so many digits.
pub(crate) fn digits(text: &str, count: RangeInclusive<usize>) -> Option<i64> {
    (count.contains(&text.len()) && all_digits(text)).then(|| text.parse().ok())?
}

/// Whether it is negative, and the rest.
pub(crate) fn sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// The digits after a second's point, as microseconds.
pub(crate) fn fraction(text: &str) -> Option<i64> {
    let padded = text.bytes().chain([b'0'; 6]).take(6);
    all_digits(text).then(|| padded.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')))
}

/// Reads `t`, `true`, `y`, `yes` or `1`, or one of their opposites, in any case.
pub fn boolean(text: &str) -> Option<bool> {
    let is_among =
        |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(trim(text)));
    let truth = is_among(["t", "true", "y", "yes", "1"]);
    (truth || is_among(["f", "false", "n", "no", "0"])).then_some(truth)
}

/// Reads a whole number that fits a `BIGINT`. White space around it is ignored.
pub fn integer(text: &str) -> Option<i64> {
    trim(text).parse().ok()
}

/// Drops a fraction, as a cast does without ANSI mode.
pub(crate) fn truncated_integer(text: &str) -> Option<i64> {
    match trim(text).split_once('.') {
        Some((_, fraction)) if !all_digits(fraction) => None,
        Some(("" | "+" | "-", _)) => Some(0),
        Some((whole, _)) => whole.parse().ok(),
        None => integer(text),
    }
}

/// Reads a number, `NaN` or `Infinity`. A number may end in `d` or `f`, as in Java.
pub fn double(text: &str) -> Option<f64> {
    float(text)
}

pub(crate) fn float<F: std::str::FromStr>(text: &str) -> Option<F> {
    let text = trim(text);
    let without_suffix = text.strip_suffix(['d', 'D', 'f', 'F']);
    let number = without_suffix
        .filter(|rest| rest.ends_with(|last: char| last.is_ascii_digit() || last == '.'));
    number.unwrap_or(text).parse().ok()
}

/// Reads a decimal as its unscaled value, rounded half up. `None` also if it has too many digits.
pub fn decimal(text: &str, precision: u8, scale: i8) -> Option<i128> {
    Number::read(text)?.unscaled(Digits { precision: precision.into(), scale: scale.into() })
}

/// A well-formed decimal number of any length.
pub(crate) struct Number<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i32,
}

impl<'a> Number<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        let (negative, text) = sign(trim(text));
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let valid = whole.len() + fraction.len() > 0 && all_digits(whole) && all_digits(fraction);
        valid.then_some(Self { negative, whole, fraction, exponent: exponent.parse().ok()? })
    }

    pub fn unscaled(&self, to: Digits) -> Option<i128> {
        let kept = self.whole.len() as i64 + i64::from(self.exponent) + i64::from(to.scale);
        let mut digits = self.whole.bytes().chain(self.fraction.bytes()).map(|digit| digit - b'0');
        let mut size = 0_i128;
        for _ in 0..kept {
            match digits.next() {
                None if size == 0 => break,
                digit => size = size.checked_mul(10)?.checked_add(digit.unwrap_or(0).into())?,
            }
        }
        let size = size.checked_add((kept >= 0 && digits.next() >= Some(5)).into())?;
        to.fit(if self.negative { -size } else { size })
    }
}

/// `yyyy[-m[-d]]`. After a whole date, a space or `T` starts the rest, which is given too.
fn leading_date(text: &str) -> Option<(i32, Option<&str>)> {
    let (negative, text) = sign(trim(text));
    let (date, rest) =
        text.split_once([' ', 'T']).map_or((text, None), |(date, rest)| (date, Some(rest)));
    let mut parts = date.splitn(3, '-');
    let year = digits(parts.next()?, 4..=7)? as i32;
    let (month, day) = (parts.next(), parts.next());
    if rest.is_some() && day.is_none() {
        return None;
    }
    let number = |part: Option<&str>| Some(digits(part.unwrap_or("1"), 1..=2)? as i32);
    let year = if negative { -year } else { year };
    Some((Civil { year, month: number(month)?, day: number(day)? }.date()?, rest))
}

/// Reads `yyyy[-m[-d]]` as days since 1970. A time after a whole date is ignored.
pub fn date(text: &str) -> Option<i32> {
    leading_date(text).map(|(date, _)| date)
}

/// What the clocks show, and the zone if the text names one.
pub(crate) fn local_time(text: &str) -> Option<(i64, Option<Zone>)> {
    let (date, rest) = leading_date(text)?;
    let rest = rest.unwrap_or("0");
    let end = rest.find(|next: char| !next.is_ascii_digit() && next != ':' && next != '.');
    let (clock, zone) = rest.split_at(end.unwrap_or(rest.len()));
    let (clock, micros) =
        clock.split_once('.').map_or((clock, None), |(clock, part)| (clock, Some(part)));
    let mut parts = clock.splitn(3, ':');
    let (hour, minute, second) = (parts.next(), parts.next(), parts.next());
    if second.is_none() && (micros.is_some() || !zone.is_empty()) {
        return None;
    }
    let number =
        |part: Option<&str>, limit| digits(part.unwrap_or("0"), 1..=2).filter(|n| *n < limit);
    let time =
        number(hour, 24)? * HOUR + number(minute, 60)? * MINUTE + number(second, 60)? * SECOND;
    let zone = if zone.is_empty() { None } else { Some(zone.trim().parse().ok()?) };
    Some((calendar::join(date, time + fraction(micros.unwrap_or(""))?)?, zone))
}

/// Reads an instant as microseconds since 1970. `zone` applies unless the text names one, and a
/// time without a date is taken to be today's.
pub fn timestamp(text: &str, zone: Zone) -> Option<i64> {
    let dated = local_time(text).map(|(local, named)| named.unwrap_or(zone).instant(local));
    dated.or_else(|| time_today(text, zone))
}

/// `Th[:m[:s]]` or `h:m[:s]`, with the fraction and the zone that a timestamp may have.
fn time_today(text: &str, zone: Zone) -> Option<i64> {
    let has_hour = || trim(text).bytes().take(3).any(|byte| byte == b':');
    let clock = text.strip_prefix('T').or_else(|| has_hour().then(|| trim(text)))?;
    let (time, named) = local_time(&format!("1970-01-01 {clock}"))?;
    let now = std::time::UNIX_EPOCH.elapsed().ok()?.as_micros() as i64;
    let zone = named.unwrap_or(zone);
    Some(zone.instant(calendar::join(calendar::split(zone.local(now)).0, time)?))
}

/// Reads a local date and time as microseconds since 1970. A zone in the text is ignored.
pub fn timestamp_ntz(text: &str) -> Option<i64> {
    local_time(text).map(|(local, _)| local)
}
