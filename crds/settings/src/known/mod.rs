//! Every setting that Firesteel acts on. `docs/settings.md` is generated from these.

mod driver;
mod formats;
mod pods;
mod scheduling;
mod sql;

pub use self::{driver::*, formats::*, pods::*, scheduling::*, sql::*};
use crate::Entry;

/// The settings of SQL and DataFrames, which a session may change.
pub const OF_SESSIONS: &[Entry] = sql::ENTRIES;

/// The settings of file formats, which a session may change too.
pub const OF_FORMATS: &[Entry] = formats::ENTRIES;

/// Every setting, in groups under the manual's headings.
pub const GROUPS: [(&str, &[Entry]); 5] = [
    ("SQL and DataFrames", OF_SESSIONS),
    ("File formats", OF_FORMATS),
    ("Pods", pods::ENTRIES),
    ("Drivers, executors and Python", driver::ENTRIES),
    ("Scheduling", scheduling::ENTRIES),
];

/// Whether Firesteel acts on a setting of this full name.
pub fn has(key: &str) -> bool {
    GROUPS.iter().any(|(_, entries)| entries.iter().any(|entry| entry.key == key))
}
