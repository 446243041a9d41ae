//! The settings that change what an expression means.

use std::time::{SystemTime, UNIX_EPOCH};

use datafusion_common::{DataFusionError, Result};
use firesteel_settings::{InvalidSetting, Settings, known};

use crate::Zone;

/// The session's settings that decide the types and results of expressions, for one query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Context {
    /// Whether overflow and invalid input are errors: `spark.sql.ansi.enabled`.
    pub ansi: bool,
    /// The zone in which timestamps are read and printed: `spark.sql.session.timeZone`.
    pub zone: Zone,
    /// Whether a map keeps the last value of a repeated key, where it would otherwise fail:
    /// `spark.sql.mapKeyDedupPolicy`.
    pub last_key_wins: bool,
    /// Whether JSON output leaves out null fields: `spark.sql.jsonGenerator.ignoreNullFields`.
    pub json_ignores_nulls: bool,
    /// When the query started, in microseconds since 1970.
    pub now: i64,
}

impl Default for Context {
    fn default() -> Self {
        Self { ansi: true, zone: Zone::UTC, last_key_wins: false, json_ignores_nulls: true, now: 0 }
    }
}

impl Context {
    /// Reads the settings for a query that starts now. Fails if one of them has an invalid value.
    pub fn new(settings: &Settings) -> Result<Self, InvalidSetting> {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let policy = |name: &str| match name.to_uppercase().as_str() {
            "LAST_WIN" => Ok(true),
            "EXCEPTION" => Ok(false),
            _ => Err("expected EXCEPTION or LAST_WIN"),
        };
        Ok(Self {
            ansi: settings.value(known::ANSI)?,
            zone: match settings.text(known::TIME_ZONE) {
                Some(_) => settings.value_as(known::TIME_ZONE, str::parse)?,
                None => Zone::machine(),
            },
            last_key_wins: settings.value_as(known::MAP_KEY_POLICY, policy)?,
            json_ignores_nulls: settings.value(known::JSON_IGNORES_NULLS)?,
            now: since_1970.as_micros() as i64,
        })
    }

    pub(crate) fn rules(&self) -> Rules {
        Rules { mode: if self.ansi { Mode::Ansi } else { Mode::Legacy }, ..self.trying() }
    }

    /// The rules of the `try_` functions.
    pub(crate) fn trying(&self) -> Rules {
        Rules {
            mode: Mode::Try,
            zone: self.zone,
            last_key_wins: self.last_key_wins,
            json_ignores_nulls: self.json_ignores_nulls,
        }
    }
}

/// The settings that a kernel needs when it runs. They travel to executors with each call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Rules {
    pub mode: Mode,
    pub zone: Zone,
    pub last_key_wins: bool,
    pub json_ignores_nulls: bool,
}

/// What an operation does on overflow or invalid input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Mode {
    /// It raises an error.
    Ansi,
    /// Integers wrap round, and anything else is null.
    Legacy,
    /// It gives null, as the `try_` functions do.
    Try,
}

impl Mode {
    /// For an operation that raises its error without ANSI mode too.
    pub fn always(self) -> Self {
        if self == Self::Try { Self::Try } else { Self::Ansi }
    }

    /// For a `try_` function, turns an error into a null.
    pub fn rescue<T>(self, outcome: Result<T>) -> Result<Option<T>> {
        if self == Self::Try { Ok(outcome.ok()) } else { outcome.map(Some) }
    }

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
