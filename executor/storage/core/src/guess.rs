//! The type that a column of text suggests, by Spark's rules for CSV and for folder names.

use arrow::datatypes::DataType;
use firesteel_functions::records::Options;
use firesteel_functions::{Zone, parse, types};
use serde::{Deserialize, Serialize};

/// The narrowest type that fits the values seen so far. Numbers come in order of width.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Guess {
    /// Only nulls so far.
    Nothing,
    /// `INT`
    Int,
    /// `BIGINT`
    Long,
    /// A whole number of this many digits.
    Decimal(u8),
    /// `DOUBLE`
    Double,
    /// `DATE`
    Date,
    /// `TIMESTAMP`
    Timestamp,
    /// `BOOLEAN`
    Boolean,
    /// `STRING`, which fits any text.
    String,
}

impl Guess {
    /// The narrowest type that fits the values so far and `text` too.
    pub fn with_field(self, text: &str, options: &Options) -> Self {
        let fits = |to: &DataType| options.time(text, to).is_some();
        match self {
            Self::String => self,
            Self::Double if double(text).is_some() => self,
            _ => self.merge(match Self::of(text) {
                guess @ (Self::Date | Self::Timestamp | Self::String)
                    if options.has_time_patterns() =>
                {
                    match guess {
                        Self::Date | Self::String if fits(&DataType::Date32) => Self::Date,
                        _ if fits(&types::timestamp()) => Self::Timestamp,
                        _ => Self::String,
                    }
                }
                Self::Date if !options.flag("preferdate", true) => Self::Timestamp,
                guess => guess,
            }),
        }
    }

    /// A folder's value is never a boolean, and a timestamp only when written in full.
    pub fn with_folder(self, text: &str) -> Self {
        self.merge(match Self::of(text) {
            Self::Timestamp if text.get(10..11) == Some(" ") && text.len() >= 19 => Self::Timestamp,
            Self::Timestamp | Self::Boolean => Self::String,
            other => other,
        })
    }

    fn of(text: &str) -> Self {
        let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
        let digits = digits.strip_suffix('.').unwrap_or(digits);
        if let Ok(number) = text.parse::<i64>() {
            if i32::try_from(number).is_ok() { Self::Int } else { Self::Long }
        } else if (1..=38).contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_digit()) {
            Self::Decimal(digits.trim_start_matches('0').len().max(1) as u8)
        } else if double(text).is_some() {
            Self::Double
        } else if text.len() == 10 && parse::date(text).is_some() && !text.contains([' ', 'T']) {
            Self::Date
        } else if parse::timestamp(text, Zone::UTC).is_some() {
            Self::Timestamp
        } else if boolean(text).is_some() {
            Self::Boolean
        } else {
            Self::String
        }
    }

    /// The narrowest type that fits the values of both.
    pub fn merge(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Long, Self::Decimal(digits)) => Self::Decimal(digits.max(20)),
            (narrow, wide) if narrow == wide || wide <= Self::Double => wide,
            (Self::Nothing, wide) | (Self::Date, wide @ Self::Timestamp) => wide,
            _ => Self::String,
        }
    }

    /// The type of the column.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Int => DataType::Int32,
            Self::Long => DataType::Int64,
            Self::Decimal(digits) => DataType::Decimal128(digits, 0),
            Self::Double => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::Timestamp => types::timestamp(),
            Self::Boolean => DataType::Boolean,
            Self::Nothing | Self::String => types::STRING,
        }
    }
}

/// As a cast reads it, except that the words are only those that Java and Spark write.
pub fn double(text: &str) -> Option<f64> {
    let word = text.trim().trim_start_matches(['+', '-']);
    let is_number = !word.starts_with(char::is_alphabetic);
    (is_number || matches!(word, "NaN" | "Inf" | "Infinity")).then(|| parse::double(text))?
}

/// Reads `true` or `false`, in any case.
pub fn boolean(text: &str) -> Option<bool> {
    let truth = text.eq_ignore_ascii_case("true");
    (truth || text.eq_ignore_ascii_case("false")).then_some(truth)
}
