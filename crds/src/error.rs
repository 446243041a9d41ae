//! Why an application cannot run as it is written.

use firesteel_settings::InvalidSetting;
use firesteel_settings::support::USE_THE_JVM;

/// Why a manifest is refused. Its text names the fields or settings at fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    /// A field has a value that cannot be used.
    #[error("{path}: {reason}")]
    Field {
        /// The field, such as `spec.driver.cores`.
        path: String,
        /// What is wrong with it, or what was expected.
        reason: String,
    },
    /// It is to run on Firesteel, and only Spark honours these fields and settings.
    #[error("not supported: {}. {}", .0.join(", "), USE_THE_JVM)]
    Unsupported(Vec<String>),
    /// The resource has no such fields.
    #[error("unknown field: {}", .0.join(", "))]
    UnknownFields(Vec<String>),
    /// A setting has a value that cannot be used.
    #[error(transparent)]
    Setting(#[from] InvalidSetting),
}

impl Invalid {
    /// The error for the field at `path`, such as `spec.driver.cores`.
    pub fn field(path: impl Into<String>, reason: impl ToString) -> Self {
        Self::Field { path: path.into(), reason: reason.to_string() }
    }
}
