//! Interval literals and the units of interval types.

use datafusion_common::ScalarValue;
use firesteel_functions::Typed;
use firesteel_functions::interval::{self, IntervalType, Unit};

use super::Parser;
use super::lexer::{Kind, Token};
use crate::{Result, SparkError};

const UNITS: [&str; 9] =
    ["YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"];

fn is_unit(token: Token) -> bool {
    let singular = token.text.strip_suffix(['s', 'S']).unwrap_or(token.text);
    UNITS.iter().any(|unit| unit.eq_ignore_ascii_case(singular))
}

impl Parser<'_> {
    pub(super) fn sees_interval(&self) -> bool {
        self.sees("INTERVAL") && (self.ahead(1).kind == Kind::String || self.has_amount_and_unit(1))
    }

    fn has_amount_and_unit(&self, distance: usize) -> bool {
        let amount = distance + usize::from(self.ahead(distance).is_any(&["+", "-"]));
        matches!(self.ahead(amount).kind, Kind::Number | Kind::String)
            && is_unit(self.ahead(amount + 1))
    }

    pub(super) fn interval(&mut self) -> Result<ScalarValue> {
        let at = self.advance().at;
        let value = self.interval_value().map_err(|error| error.or_at(at))?;
        value.constant()?.ok_or_else(|| self.expected("an interval"))
    }

    fn interval_value(&mut self) -> Result<Typed> {
        let mut parts = Vec::new();
        while self.has_amount_and_unit(0) {
            let negative = self.choose(&[("-", true), ("+", false)]).unwrap_or(false);
            let quoted = self.peek().kind == Kind::String;
            let amount = if quoted { self.string()? } else { self.advance().text.to_owned() };
            if parts.is_empty() && quoted && self.ahead(1).is("TO") {
                return Ok(self.interval_type()?.parse_literal(&amount, negative)?);
            }
            let amount = match amount.trim().strip_prefix('-') {
                _ if !negative => amount,
                Some(positive) => positive.to_owned(),
                None => format!("-{}", amount.trim().trim_start_matches('+')),
            };
            parts.push((amount, self.advance().text.to_owned()));
        }
        Ok(match parts.is_empty() {
            true => interval::from_text(&self.string()?)?,
            false => interval::from_units(&parts)?,
        })
    }

    pub(super) fn interval_type(&mut self) -> Result<IntervalType> {
        let start = self.unit()?;
        let end = self.after("TO", Self::unit)?.unwrap_or(start);
        IntervalType::new(start, end).map_err(SparkError::from)
    }

    fn unit(&mut self) -> Result<Unit> {
        let unit = Unit::named(self.peek().text).ok_or_else(|| self.expected("a unit of time"))?;
        self.advance();
        Ok(unit)
    }
}
