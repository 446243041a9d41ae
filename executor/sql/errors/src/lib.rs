//! The engine's one type of error.
//!
//! Code that must react to an error reads its fields and never its message. A [`SparkError`] passes
//! whole through DataFusion's errors, and the protocol carries a task's fields to its driver.

#![deny(missing_docs)]

mod position;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;

use datafusion_common::DataFusionError;

pub use position::Position;

/// A result whose error is a [`SparkError`] unless another is named.
pub type Result<T, E = SparkError> = std::result::Result<T, E>;

/// What has gone wrong with a statement, its data or its storage.
#[derive(Debug, Clone, Default, PartialEq, Eq, thiserror::Error)]
pub struct SparkError {
    /// Spark's name for the kind of error, such as `UNRESOLVED_COLUMN.WITH_SUGGESTION`.
    pub condition: Option<Cow<'static, str>>,
    /// The cause, in words for the user.
    pub message: String,
    /// Values that the message is about, under Spark's names for them.
    pub parameters: BTreeMap<String, String>,
    /// The place in the statement's text, if it is known.
    pub position: Option<Position>,
    /// Where it was raised.
    pub origin: Origin,
    /// Whether another attempt may succeed, as after an outage of a store.
    pub is_retryable: bool,
    /// What became of the write, if the error came at or after its commit point.
    pub commit: Option<CommitFate>,
}

/// Where an error was raised.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    /// In the process that holds the error.
    #[default]
    Local,
    /// In a task. The message is the scheduler's, which quotes the task's with its condition.
    Task,
    /// The same, in the program's own Python code. The message has the traceback.
    Python,
}

/// What a rerun of a failed write would find.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitFate {
    /// Its rows are visible.
    Committed,
    /// Nobody can tell whether they are.
    InDoubt,
    /// They are not, and never will be.
    RolledBack,
}

impl SparkError {
    /// An error with one of Spark's conditions, which every attempt would meet.
    pub fn new(condition: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        Self { condition: Some(condition.into()), message: message.into(), ..Self::default() }
    }

    /// An error for which Spark has no condition.
    pub fn plain(cause: impl ToString) -> Self {
        Self { message: cause.to_string(), ..Self::default() }
    }

    /// A failure that another attempt may not meet.
    pub fn retryable(cause: impl ToString) -> Self {
        Self { is_retryable: true, ..Self::plain(cause) }
    }

    /// Refuses something that Spark has and Firesteel lacks.
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Self::new("UNSUPPORTED_FEATURE", format!("Firesteel does not support {what}."))
    }

    /// The one among the causes of `error`, itself included, if there is one.
    pub fn find<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a Self> {
        std::iter::successors(Some(error), |&cause| cause.source())
            .find_map(|cause| cause.downcast_ref())
    }

    /// Whether it has this condition, or one below it as `A.B` is below `A`.
    pub fn is(&self, condition: &str) -> bool {
        let rest = self.condition.as_ref().and_then(|name| name.strip_prefix(condition));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// The value of a parameter, if it has one of that name.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }

    /// Adds a parameter.
    #[must_use]
    pub fn with_parameter(mut self, name: &str, value: impl ToString) -> Self {
        self.parameters.insert(name.to_owned(), value.to_string());
        self
    }

    /// Notes what became of the write that failed.
    #[must_use]
    pub fn with_commit(self, fate: CommitFate) -> Self {
        Self { commit: Some(fate), ..self }
    }

    /// Places the error, unless something nearer to its cause already has.
    #[must_use]
    pub fn or_at(self, position: Position) -> Self {
        let given = (position != Position::NOWHERE).then_some(position);
        Self { position: self.position.or(given), ..self }
    }
}

impl fmt::Display for SparkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = self.position {
            write!(f, "{position}: ")?;
        }
        if let (Some(condition), Origin::Local) = (&self.condition, self.origin) {
            write!(f, "[{condition}] ")?;
        }
        f.write_str(match self.commit {
            Some(CommitFate::Committed) => "The write has committed. ",
            Some(CommitFate::InDoubt) => "The write may have committed. ",
            Some(CommitFate::RolledBack) => "The write has not committed. ",
            None => "",
        })?;
        f.write_str(&self.message)
    }
}

impl From<DataFusionError> for SparkError {
    fn from(error: DataFusionError) -> Self {
        if let Some(original) = Self::find(&error) {
            return original.clone();
        }
        match error.find_root() {
            DataFusionError::External(cause) => Self::plain(cause),
            DataFusionError::Plan(message) | DataFusionError::Execution(message) => {
                Self::plain(message)
            }
            DataFusionError::IoError(cause) => Self::retryable(cause),
            root => Self::plain(root.strip_backtrace()),
        }
    }
}

impl From<SparkError> for DataFusionError {
    fn from(error: SparkError) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<firesteel_settings::InvalidSetting> for SparkError {
    fn from(error: firesteel_settings::InvalidSetting) -> Self {
        Self::new("INVALID_CONF_VALUE", error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_comes_back_whole_from_within_datafusions() {
        let error = SparkError::new("A.B", "text").with_parameter("name", 1);
        let wrapped = DataFusionError::from(error.clone()).context("planning");
        assert_eq!(SparkError::from(DataFusionError::Shared(wrapped.into())), error);
    }

    #[test]
    fn a_condition_covers_those_below_it_and_no_longer_name() {
        let error = SparkError::new("CAST_OVERFLOW.WIDE", "[CAST] text");
        assert_eq!(
            ["CAST_OVERFLOW", "CAST_OVERFLOW.WIDE", "CAST"].map(|it| error.is(it)),
            [true, true, false]
        );
    }

    #[test]
    fn the_text_has_the_place_the_condition_and_the_fate() {
        let error = SparkError::new("A", "Text.").with_commit(CommitFate::InDoubt);
        let text = error.or_at(Position::START).to_string();
        assert_eq!(text, "line 1, column 1: [A] The write may have committed. Text.");
    }
}
