//! Finding and opening files, whatever their format.

pub mod ahead;
pub mod codec;
pub mod folders;
pub mod lines;
pub mod listing;
mod open;
mod sink_log;

use datafusion_common::{DataFusionError, Result};
use firesteel_functions::SparkError;
use firesteel_settings::{Settings, known};
use serde::{Deserialize, Serialize};

pub use open::{OpenFile, SMALL_FILE, Section};

use crate::Options;
use crate::store::{Location, Storage};

/// A file of a table, as the driver listed it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DataFile {
    /// Where it lies.
    pub location: Location,
    /// In bytes.
    pub size: u64,
    /// In microseconds.
    pub modified: i64,
    /// An object's ETag.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The text of its value in each column that comes from folder names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folder_values: Vec<Option<String>>,
    /// The rows that the table's log has deleted, as the bounds of ascending runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deleted: Vec<(u64, u64)>,
    /// What the table's log says of its values, in the log's own form. It stays in the driver.
    #[serde(skip)]
    pub summary: Option<std::sync::Arc<str>>,
}

/// How a table's files are reached, and which failures the program has chosen to pass over.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Access {
    /// The keys of the stores.
    pub storage: Storage,
    skips_corrupt: bool,
    skips_missing: bool,
}

impl Access {
    /// Takes `ignoreCorruptFiles`, `ignoreMissingFiles` and the `fs.` options.
    pub fn new(settings: &Settings, options: &mut Options) -> Result<Self> {
        let skips_corrupt =
            options.flag_or("ignoreCorruptFiles", settings, known::IGNORE_CORRUPT_FILES)?;
        let skips_missing =
            options.flag_or("ignoreMissingFiles", settings, known::IGNORE_MISSING_FILES)?;
        Ok(Self { storage: Storage::with_options(settings, options), skips_corrupt, skips_missing })
    }

    /// `None` for a failure that is to be passed over.
    pub fn pardon<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        let is_pardoned = |error: &DataFusionError| match SparkError::find(error) {
            Some(cause) if cause.is(open::MISSING) => self.skips_missing,
            Some(cause) if cause.is("FAILED_READ_FILE") => self.skips_corrupt,
            _ => false,
        };
        match outcome {
            Err(error) if is_pardoned(&error) => {
                tracing::warn!("skipped the rest of a file: {}", error.message());
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Whether a read may leave out a file's rows and still succeed.
    pub fn pardons_failures(&self) -> bool {
        self.skips_corrupt || self.skips_missing
    }

    /// How many of these files are worth opening at once.
    pub fn lanes(&self, files: &[DataFile]) -> Result<usize> {
        files.first().map_or(Ok(1), |file| Ok(self.storage.of(&file.location)?.lanes()))
    }
}
