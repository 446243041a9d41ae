//! Places in SQL text.

use std::borrow::Cow;
use std::fmt;

use crate::SparkError;

/// A place in a script.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
}

impl Position {
    /// Of what a program has built without SQL text.
    pub const NOWHERE: Self = Self { line: 0, column: 0 };
    /// The first character of a script.
    pub const START: Self = Self { line: 1, column: 1 };

    /// Where the text that follows `text` starts.
    pub fn after(self, text: &str) -> Self {
        text.chars().fold(self, |Self { line, column }, character| match character {
            _ if self == Self::NOWHERE => self,
            '\n' => Self { line: line.saturating_add(1), column: 1 },
            _ => Self { line, column: column.saturating_add(1) },
        })
    }

    /// An error with one of Spark's conditions, at this place.
    pub fn error(
        self,
        condition: impl Into<Cow<'static, str>>,
        message: impl Into<String>,
    ) -> SparkError {
        SparkError::new(condition, message).or_at(self)
    }

    /// Refuses something that Spark has and Firesteel lacks.
    pub fn unsupported(self, what: impl fmt::Display) -> SparkError {
        SparkError::unsupported(what).or_at(self)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}
