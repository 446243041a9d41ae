//! Numbers, strings and typed literals, each with the type that Spark gives it.

use data_encoding::HEXUPPER_PERMISSIVE;
use datafusion_common::ScalarValue;

use super::Parser;
use super::lexer::{Kind, unescape};
use crate::tree::ExpressionKind;
use crate::{Result, SparkError};

const MAX_PRECISION: i64 = 38;

impl Parser<'_> {
    /// The literal that comes next, if one does.
    pub(super) fn literal(&mut self) -> Result<Option<ExpressionKind>> {
        let (token, next) = (self.peek(), self.ahead(1));
        let value = match token.kind {
            Kind::String => ScalarValue::Utf8View(Some(self.string()?)),
            Kind::Number => number(self.advance().text).map_err(|error| error.or_at(token.at))?,
            Kind::Symbol if token.is("-") && next.kind == Kind::Number => {
                self.advance();
                number(&format!("-{}", self.advance().text)).map_err(|e| e.or_at(token.at))?
            }
            _ if self.sees_interval() => self.interval()?,
            _ if self.eat("NULL") => ScalarValue::Null,
            _ if self.eat("TRUE") => ScalarValue::from(true),
            _ if self.eat("FALSE") => ScalarValue::from(false),
            _ if next.kind != Kind::String => return Ok(None),
            _ if self.eat("X") => {
                let text = self.string()?;
                let message = format!("The value of the typed literal \"X\" is invalid: '{text}'.");
                let bytes = hexadecimal(&text);
                let bytes =
                    bytes.ok_or_else(|| token.at.error("INVALID_TYPED_LITERAL", message))?;
                ScalarValue::BinaryView(Some(bytes))
            }
            _ if token.is_any(&["DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ"]) => {
                let data_type = self.data_type()?;
                return Ok(Some(ExpressionKind::TypedLiteral { data_type, text: self.string()? }));
            }
            _ => return Ok(None),
        };
        Ok(Some(ExpressionKind::Literal(value)))
    }

    /// Strings that stand side by side are one string.
    pub(super) fn string(&mut self) -> Result<String> {
        if self.peek().kind != Kind::String {
            return Err(self.expected("a string in quotes"));
        }
        let mut text = String::new();
        while self.peek().kind == Kind::String {
            text += &unescape(self.advance().text);
        }
        Ok(text)
    }

    pub(super) fn whole_number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let value = self.peek().text.parse().map_err(|_| self.expected("a small whole number"))?;
        self.advance();
        Ok(value)
    }
}

fn hexadecimal(text: &str) -> Option<Vec<u8>> {
    let whole_bytes = "0".repeat(text.len() % 2) + text;
    HEXUPPER_PERMISSIVE.decode(whole_bytes.as_bytes()).ok()
}

fn number(text: &str) -> Result<ScalarValue> {
    let text = text.to_ascii_uppercase();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let double = || digits.parse::<f64>().ok().filter(|value| value.is_finite()).map(Into::into);
    let (value, type_name) = match &text[digits.len()..] {
        "Y" => (digits.parse::<i8>().ok().map(Into::into), "tinyint"),
        "S" => (digits.parse::<i16>().ok().map(Into::into), "smallint"),
        "L" => (digits.parse::<i64>().ok().map(Into::into), "bigint"),
        "F" => (digits.parse::<f32>().ok().filter(|v| v.is_finite()).map(Into::into), "float"),
        "D" => (double(), "double"),
        "" if digits.contains('E') => (double(), "double"),
        "" => {
            let int = digits.parse::<i32>().map(Into::into);
            let whole = int.or_else(|_| digits.parse::<i64>().map(Into::into));
            return whole.or_else(|_| decimal(digits));
        }
        _ => return decimal(digits),
    };
    value.ok_or_else(|| {
        let message = format!("Numeric literal {digits} is outside the range of {type_name}.");
        SparkError::new("INVALID_NUMERIC_LITERAL_RANGE", message)
    })
}

fn decimal(text: &str) -> Result<ScalarValue> {
    let exact = || {
        let (mantissa, exponent) = text.split_once('E').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut unscaled: i128 = format!("{whole}{fraction}").parse().ok()?;
        let mut scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
        if scale < 0 {
            unscaled = unscaled.checked_mul(10_i128.checked_pow(u32::try_from(-scale).ok()?)?)?;
            scale = 0;
        }
        let digits = unscaled.unsigned_abs().checked_ilog10().map_or(1, |log| log + 1);
        let precision = scale.max(digits.into());
        (precision <= MAX_PRECISION).then_some(ScalarValue::Decimal128(
            Some(unscaled),
            precision as u8,
            scale as i8,
        ))
    };
    exact().ok_or_else(|| {
        let message = format!("The decimal {text:.60} has more than {MAX_PRECISION} digits.");
        SparkError::new("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message)
    })
}
