//! Reads the forms in which an interval is written.

use arrow::array::Int64Array;
use datafusion_common::{DataFusionError, Result, ScalarValue};
use itertools::Itertools;

use super::{IntervalType, Unit};
use crate::calendar::DAY;
use crate::error::{error, refuse};
use crate::{Typed, parse};

fn malformed(text: &str) -> DataFusionError {
    error("INVALID_INTERVAL_FORMAT", format!("'{text}' is not a valid interval of this type."))
}

impl IntervalType {
    /// The constant for the quoted text of a literal such as `INTERVAL '1 02:03' DAY TO MINUTE`.
    /// Fails if the text does not fit this type.
    pub fn parse_literal(self, text: &str, negated: bool) -> Result<Typed> {
        let amount = self.parse(text).ok_or_else(|| malformed(text))?;
        self.literal(if negated { -i128::from(amount) } else { amount.into() }, text)
    }

    /// Reads months or microseconds from a literal's quoted text, or from the whole literal.
    pub(crate) fn parse(self, text: &str) -> Option<i64> {
        let text = match text.split('\'').collect_tuple() {
            Some((before, quoted, after)) => {
                let words = before.split_whitespace().chain(after.split_whitespace()).join(" ");
                words.eq_ignore_ascii_case(&self.name()).then_some(quoted)?
            }
            None => text,
        };
        let (negative, mut rest) = parse::sign(text.trim());
        let mut amount = 0;
        if let (Unit::Second, Some((whole, fraction))) = (self.end, rest.split_once('.')) {
            (rest, amount) = (whole, parse::fraction(fraction)?.into());
        }
        for (larger, unit) in self.units().iter().tuple_windows().collect_vec().into_iter().rev() {
            let (before, digits) = rest.rsplit_once(unit.separator())?;
            let part = Some(parse::digits(digits, 1..=2)? * unit.size())
                .filter(|part| *part < larger.size())?;
            (rest, amount) = (before, amount + i128::from(part));
        }
        amount += i128::from(parse::digits(rest, 1..=18)?) * i128::from(self.start.size());
        self.fit(if negative { -amount } else { amount })
    }

    /// The constant of so many months or microseconds. Fails, quoting `text`, if that is out of
    /// range.
    pub fn literal(self, amount: i128, text: &str) -> Result<Typed> {
        let amount = self.fit(amount).ok_or_else(|| malformed(text))?;
        ScalarValue::try_from_array(&self.array(&Int64Array::from(vec![amount]))?, 0)
            .map(Typed::literal)
    }
}

/// The amounts and units of `interval 1 day 2 hours`. There is at least one.
pub(super) fn pairs(text: &str) -> Option<Vec<(String, String)>> {
    let words = text.split_whitespace().skip_while(|word| word.eq_ignore_ascii_case("interval"));
    let words = words.map(str::to_owned).collect_vec();
    (!words.is_empty() && words.len().is_multiple_of(2))
        .then(|| words.into_iter().tuples().collect())
}

/// The constant for `INTERVAL '1 day 2 hours'`, from its quoted text. Fails as [`from_units`] does.
pub fn from_text(text: &str) -> Result<Typed> {
    from_units(&pairs(text).ok_or_else(|| malformed(text))?)
}

/// The constant for `INTERVAL 1 DAY 2 HOURS`, from its amounts and units. Fails for a malformed
/// part, an overflow, or a mix of year-month and day-time units.
pub fn from_units(parts: &[(String, String)]) -> Result<Typed> {
    let text = parts.iter().map(|(amount, unit)| format!("{amount} {unit}")).join(" ");
    let (mut total, mut units) = (0, Vec::new());
    for (amount, unit) in parts {
        let whole = || parse::integer(amount).map(i128::from);
        let (unit, amount) = match unit.to_ascii_lowercase().trim_end_matches('s') {
            "week" => (Unit::Day, whole().map(|weeks| weeks * i128::from(7 * DAY))),
            "second" => (Unit::Second, parse::decimal(amount, 25, 6)),
            "millisecond" => (Unit::Second, whole().map(|millis| millis * 1000)),
            "microsecond" => (Unit::Second, whole()),
            other => {
                let unit = Unit::named(other).ok_or_else(|| malformed(&text))?;
                (unit, whole().map(|count| count * i128::from(unit.size())))
            }
        };
        total =
            amount.and_then(|amount| amount.checked_add(total)).ok_or_else(|| malformed(&text))?;
        units.push(unit);
    }
    let (start, end) = units.into_iter().minmax().into_option().ok_or_else(|| malformed(&text))?;
    match IntervalType::new(start, end) {
        Ok(interval) => interval.literal(total, &text),
        Err(_) => refuse(
            "INVALID_INTERVAL_FORMAT",
            format!("Cannot mix year-month and day-time fields: {text}."),
        ),
    }
}
