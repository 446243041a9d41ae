//! Why a driver cannot start, and why a job did not finish.

use firesteel_protocol::TransportError;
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
    #[error("{0}")]
    Failed(String),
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
