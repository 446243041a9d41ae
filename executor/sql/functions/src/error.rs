//! Shorthands for the errors that functions raise.

use std::fmt;

use datafusion_common::{DataFusionError, Result};
use firesteel_errors::SparkError;

#[cold]
pub(crate) fn error(condition: &'static str, message: impl Into<String>) -> DataFusionError {
    SparkError::new(condition, message).into()
}

pub(crate) fn refuse<T>(condition: &'static str, message: impl Into<String>) -> Result<T> {
    Err(error(condition, message))
}

pub(crate) fn unsupported<T>(what: impl fmt::Display) -> Result<T> {
    Err(SparkError::unsupported(what).into())
}

pub(crate) fn overflow(what: impl fmt::Display) -> DataFusionError {
    error("ARITHMETIC_OVERFLOW", format!("Overflow in {what}."))
}

pub(crate) fn divide_by_zero() -> DataFusionError {
    error("DIVIDE_BY_ZERO", "Division by zero. Use `try_divide` to get NULL instead.")
}

pub(crate) fn interval_overflow() -> DataFusionError {
    error("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "Overflow in an interval.")
}

pub(crate) fn index_of_zero() -> DataFusionError {
    error("INVALID_INDEX_OF_ZERO", "The index 0 is invalid: the first element has index 1.")
}
