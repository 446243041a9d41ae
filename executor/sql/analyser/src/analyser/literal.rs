//! Literals, with the text that Spark would name them by.

use arrow::datatypes::DataType;
use data_encoding::HEXUPPER;
use datafusion_common::ScalarValue;
use firesteel_functions::{Context, Typed, text, try_cast, types};

use super::Analyser;
use super::expression::Term;
use crate::{Result, SparkError};

impl Analyser<'_> {
    pub(super) fn literal(&self, value: ScalarValue) -> Result<Term> {
        let shown = || -> Result<String> {
            Ok(text::to_strings(&value.to_array()?, self.context.zone)?.value(0).to_owned())
        };
        let data_type = value.data_type();
        let text = match &value {
            _ if value.is_null() => "NULL".to_owned(),
            ScalarValue::Utf8View(Some(text)) => text.clone(),
            ScalarValue::BinaryView(Some(bytes)) => format!("X'{}'", HEXUPPER.encode(bytes)),
            // As Java writes a very small one.
            ScalarValue::Decimal128(Some(unscaled), _, scale)
                if let digits = unscaled.unsigned_abs().to_string()
                    && digits.len() + 6 <= *scale as usize =>
            {
                let (sign, point) =
                    (if *unscaled < 0 { "-" } else { "" }, if digits.len() > 1 { "." } else { "" });
                format!(
                    "{sign}{}{point}{}E-{}",
                    &digits[..1],
                    &digits[1..],
                    *scale as usize + 1 - digits.len()
                )
            }
            _ if data_type.is_integer() => value.to_string(),
            ScalarValue::Time64Nanosecond(_) => format!("TIME '{}'", shown()?),
            _ if types::is_time(&data_type) => {
                format!("{} '{}'", types::sql(&data_type), shown()?)
            }
            _ => shown()?,
        };
        Ok(Term::new(Typed::literal(value), text))
    }

    pub(super) fn typed_literal(&self, data_type: &DataType, text: &str) -> Result<Term> {
        let context = Context { ansi: true, ..self.context };
        match try_cast(&context, Typed::literal(text), data_type)?.constant()? {
            Some(value) if !value.is_null() => self.literal(value),
            _ => {
                let name = types::sql(data_type);
                let message =
                    format!("The value of the typed literal \"{name}\" is invalid: '{text}'.");
                Err(SparkError::new("INVALID_TYPED_LITERAL", message))
            }
        }
    }
}
