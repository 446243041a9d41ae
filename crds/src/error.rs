//! Why an application cannot run as it is written.

use firesteel_settings::InvalidSetting;
use firesteel_settings::support::USE_THE_JVM;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("{path}: {reason}")]
    Field { path: String, reason: String },
    #[error("not supported: {}. {}", .0.join(", "), USE_THE_JVM)]
    Unsupported(Vec<String>),
    #[error("unknown field: {}", .0.join(", "))]
    UnknownFields(Vec<String>),
    #[error(transparent)]
    Setting(#[from] InvalidSetting),
}

impl Invalid {
    pub fn field(path: impl Into<String>, reason: impl ToString) -> Self {
        Self::Field { path: path.into(), reason: reason.to_string() }
    }
}
