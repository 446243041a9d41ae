//! What the commits of a log say, for people and for the check of conflicts.

use datafusion_common::Result;
use firesteel_storage::table::HistoryEntry;
use serde_json::Value;

use crate::{LOG, Log, Version};
use firesteel_storage::error::malformed;

impl Log {
    /// `None` if the commit has been cleaned away.
    pub(super) fn actions(&self, version: u64) -> Result<Option<Vec<Value>>> {
        let file = self.root.child(&format!("{LOG}/{version:020}.json"));
        let actions = self
            .store
            .read(&file)?
            .map(|text| serde_json::Deserializer::from_slice(&text).into_iter().collect());
        actions.transpose().map_err(|cause: serde_json::Error| malformed(&file, cause))
    }
}

impl Version {
    /// Latest first.
    pub fn commits(&self) -> Result<Vec<HistoryEntry>> {
        let summary = |version| {
            let actions = self.log.actions(version).transpose()?;
            Some(actions.map(|all| {
                let facts =
                    all.iter().find_map(|action| action.get("commitInfo")).unwrap_or(&Value::Null);
                HistoryEntry {
                    version,
                    millis: facts["timestamp"].as_i64(),
                    operation: facts["operation"].as_str().map(Into::into),
                }
            }))
        };
        (0..=self.number()).rev().map_while(summary).collect()
    }
}
