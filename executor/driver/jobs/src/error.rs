//! Why a driver cannot start, and why a job did not finish.

use firesteel_errors::{Origin, SparkError};
use firesteel_protocol::TransportError;
use firesteel_protocol::control::ErrorDetail;
use firesteel_settings::InvalidSetting;

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(transparent)]
    Setting(#[from] InvalidSetting),
    #[error(transparent)]
    Transport(#[from] TransportError),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JobError {
    /// In the scheduler's words.
    #[error("{message}")]
    Failed {
        message: String,
        /// Of the task whose error ended the job, if one did.
        detail: Option<Box<ErrorDetail>>,
    },
    #[error("the result is larger than spark.driver.maxResultSize ({0} bytes)")]
    TooLarge(u64),
    /// Some of its partitions came from input that has changed since.
    #[error(
        "part of the result was computed from output that was then lost, and computing that output \
         again gave other rows; checkpoint the input, or run the job again"
    )]
    RolledBack,
    /// A [`Premise`](crate::Premise) no longer holds. The job has had no side effects, so it can be
    /// planned and run again.
    #[error(
        "rows were lost and computing them again gave others, which do not match what has been \
         cached or derived from the first; checkpoint the input, or build the job again"
    )]
    Outdated,
    /// No job of this driver can run any more.
    #[error("{0}")]
    Disconnected(String),
}

/// The condition of a [`JobError::Outdated`].
pub const OUTDATED: &str = "INPUT_CHANGED_IN_RECOMPUTATION";

impl JobError {
    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::Failed { message: message.into(), detail: None }
    }
}

impl From<JobError> for SparkError {
    fn from(error: JobError) -> Self {
        match error {
            JobError::Failed { message, detail: Some(detail) } => {
                let ErrorDetail { condition, parameters, python_exception } = *detail;
                let error = Self {
                    condition: (!condition.is_empty()).then(|| condition.into()),
                    parameters: parameters.into_iter().collect(),
                    origin: Origin::Task,
                    ..Self::plain(message)
                };
                match python_exception.is_empty() {
                    true => error,
                    false => Self { origin: Origin::Python, ..error }
                        .with_parameter("pythonException", python_exception),
                }
            }
            JobError::Outdated => Self::new(OUTDATED, error.to_string()),
            other => Self::plain(other),
        }
    }
}
