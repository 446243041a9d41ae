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
    #[error(
        "part of the result was computed from output that has been lost, and that may differ when \
         it is computed again; run the query again"
    )]
    RolledBack,
    /// No job of this driver can run any more.
    #[error("{0}")]
    Disconnected(String),
}
