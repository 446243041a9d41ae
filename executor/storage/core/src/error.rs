//! The two kinds of failure: those that would repeat, and those worth a retry.

use std::fmt::Display;

use datafusion_common::DataFusionError;
use firesteel_errors::{CommitFate, SparkError};
use firesteel_settings::InvalidSetting;

/// An error that every attempt would meet, under one of Spark's error conditions.
pub fn refusal(condition: &'static str, message: impl Into<String>) -> DataFusionError {
    SparkError::new(condition, message).into()
}

/// A file whose content cannot be read.
pub fn malformed(path: impl Display, reason: impl Display) -> DataFusionError {
    refusal("FAILED_READ_FILE", format!("Cannot read {path}: {reason}"))
}

/// A failure of storage, which another attempt may not meet.
pub fn io_failure(verb: &str, path: impl Display, cause: impl Display) -> DataFusionError {
    SparkError::retryable(format!("Cannot {verb} {path}: {cause}")).into()
}

/// A failure at or after a write's commit point, where the program must know what a rerun would do.
pub fn with_fate(fate: CommitFate, error: DataFusionError) -> DataFusionError {
    SparkError::from(error).with_commit(fate).into()
}

/// Whether another attempt may not meet the error.
pub fn is_retryable(error: &DataFusionError) -> bool {
    SparkError::find(error).is_some_and(|cause| cause.is_retryable)
}

/// The error for a setting whose value cannot be used.
pub fn invalid_setting(setting: InvalidSetting) -> DataFusionError {
    refusal("INVALID_CONF_VALUE", setting.to_string())
}

/// A failure to encode or decode what the driver and its tasks send each other.
pub fn bad_message(cause: serde_json::Error) -> DataFusionError {
    DataFusionError::External(Box::new(cause))
}
