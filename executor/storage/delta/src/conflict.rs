//! Whether a write still holds after what others have committed meanwhile.

use firesteel_storage::table::WRITE_CONFLICT;
use std::collections::{BTreeSet, HashSet};

use datafusion_common::{DataFusionError, Result};
use firesteel_functions::types;
use serde_json::Value;

use crate::write::Plan;
use crate::{Change, Version};
use firesteel_storage::error::refusal;

impl Plan {
    /// The error of a write that may succeed if it runs again. `deed` is what the other writer did.
    pub(super) fn conflict(&self, deed: &str) -> DataFusionError {
        let message = format!("Another writer has {deed} {} meanwhile. Try again.", self.log.root);
        refusal(WRITE_CONFLICT, message)
    }

    /// Fails if a commit up to `latest` changes the table's definition, or what `change` relied on.
    pub(super) fn check(
        &self,
        latest: &Version,
        actions: &[Value],
        (change, reads_table): (&Change, bool),
        partitions: &BTreeSet<Vec<Option<String>>>,
    ) -> Result<()> {
        let has = |kind: &str| {
            actions.iter().filter_map(|action| action.get(kind)).cloned().collect::<Vec<_>>()
        };
        // Two writers may each have created the same table, or added the same columns.
        let is_ours = || {
            let theirs = latest.columns()?;
            let pairs = theirs.iter().zip(&self.columns);
            let same = pairs.filter(|(a, b)| {
                a.name() == b.name()
                    && types::plain(a.data_type()) == types::plain(b.data_type())
                    && a.is_nullable() >= b.is_nullable()
            });
            Ok::<_, DataFusionError>(
                same.count() == theirs.len().max(self.columns.len())
                    && latest.partition_columns() == self.partitioned_by
                    && latest
                        .stored_columns()?
                        .iter()
                        .zip(&theirs)
                        .all(|(a, b)| a.name() == b.name()),
            )
        };
        if !has("metaData").is_empty() && !is_ours()? {
            return Err(self.conflict("changed the columns of"));
        }
        let paths = |kind| -> Result<HashSet<_>> {
            has(kind)
                .iter()
                .map(|action| {
                    Ok(self.log.locate(action["path"].as_str().unwrap_or_default())?.uri(1))
                })
                .collect()
        };
        let (removed, added) =
            (paths("remove")?, || Ok::<_, DataFusionError>(latest.content()?.only(&paths("add")?)));
        let mut files = has("add").into_iter().chain(has("remove"));
        let is_affected = match change {
            _ if reads_table && files.any(|file| file["dataChange"] != false) => true,
            Change::Nothing => false,
            Change::Everything => {
                self.read.is_none() || !removed.is_empty() || !has("add").is_empty()
            }
            Change::Partitions => !added()?.table.paths_in(partitions)?.is_empty(),
            Change::Files(read, affects) => {
                !read.is_disjoint(&removed) || affects(added()?.into())?
            }
        };
        if is_affected {
            return Err(self.conflict("changed the same rows of"));
        }
        Ok(())
    }
}
