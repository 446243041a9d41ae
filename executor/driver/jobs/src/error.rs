//! Why a driver cannot start, and why a job did not finish.

use firesteel_errors::{Origin, SparkError};
use firesteel_protocol::TransportError;
use firesteel_protocol::control::ErrorDetail;
use firesteel_settings::InvalidSetting;

/// Why a driver cannot start to submit jobs.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// A setting has an invalid value.
    #[error(transparent)]
    Setting(#[from] InvalidSetting),
    /// The driver cannot listen for its executors.
    #[error(transparent)]
    Transport(#[from] TransportError),
}

/// Why a job did not finish.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JobError {
    /// The scheduler gave the job up, or it was cancelled or refused.
    #[error("{message}")]
    Failed {
        /// The cause, for the user.
        message: String,
        /// The error of the task that ended the job, if one did.
        detail: Option<Box<ErrorDetail>>,
    },
    /// The result passed `spark.driver.maxResultSize`, which is this many bytes.
    #[error("the result is larger than spark.driver.maxResultSize ({0} bytes)")]
    TooLarge(u64),
    /// Some of its partitions came from input that has changed since.
    #[error(
        "part of the result was computed from output that was then lost, and computing that output \
         again gave other rows; checkpoint the input, or run the job again"
    )]
    /// Some of the result's partitions came from input that has changed since.
    RolledBack,
    /// A [`Premise`](crate::Premise) no longer holds. The job has had no side effects, so it can be
    /// planned and run again.
    #[error(
        "rows were lost and computing them again gave others, which do not match what has been \
         cached or derived from the first; checkpoint the input, or build the job again"
    )]
    Outdated,
    /// No job of this driver can run any more, for this reason.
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
