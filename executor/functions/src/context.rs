//! The settings that change what an expression means.

use std::time::{SystemTime, UNIX_EPOCH};

use datafusion_common::{DataFusionError, Result};
use firesteel_settings::{InvalidSetting, Settings};

use crate::Zone;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Context {
    /// `spark.sql.ansi.enabled`
    pub ansi: bool,
    /// `spark.sql.session.timeZone`
    pub zone: Zone,
    /// When the query started, in microseconds since 1970.
    pub now: i64,
}

impl Default for Context {
    fn default() -> Self {
        Self { ansi: true, zone: Zone::UTC, now: 0 }
    }
}

impl Context {
    /// For a query that starts now.
    pub fn new(settings: &Settings) -> Result<Self, InvalidSetting> {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Self {
            ansi: settings.flag("spark.sql.ansi.enabled")?.unwrap_or(true),
            zone: settings.parse("spark.sql.session.timeZone", str::parse)?.unwrap_or(Zone::UTC),
            now: since_1970.as_micros() as i64,
        })
    }

    pub(crate) fn rules(&self) -> Rules {
        Rules { mode: if self.ansi { Mode::Ansi } else { Mode::Legacy }, zone: self.zone }
    }

    /// The rules of the `try_` functions.
    pub(crate) fn trying(&self) -> Rules {
        Rules { mode: Mode::Try, zone: self.zone }
    }
}

/// What a kernel is told of the settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Rules {
    pub mode: Mode,
    pub zone: Zone,
}

/// What becomes of a value that has no right result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Mode {
    /// An error.
    Ansi,
    /// Integers wrap round, and anything else is null.
    Legacy,
    /// Null.
    Try,
}

impl Mode {
    /// Turns a missing result into an error or a null.
    #[inline]
    pub fn check<T>(
        self,
        value: Option<T>,
        error: impl FnOnce() -> DataFusionError,
    ) -> Result<Option<T>> {
        match value {
            None if self == Self::Ansi => Err(error()),
            value => Ok(value),
        }
    }
}
