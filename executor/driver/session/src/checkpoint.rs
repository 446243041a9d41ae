//! Checkpoints of DataFrames, which cut a plan and keep its rows.

use std::sync::Once;

use firesteel_planner::Keeping;
use firesteel_settings::known;
use firesteel_sql::tree::Relation;
use firesteel_sql::{Frame, Result};
use uuid::Uuid;

use crate::Run;

impl Run<'_> {
    /// The frame's rows, written under `folder` or else `spark.checkpoint.dir`: now if `eager`, or
    /// else when they are first read. With neither folder, it is a [local one](Self::local_checkpoint).
    pub fn checkpoint(
        &self,
        frame: &Frame,
        folder: Option<String>,
        eager: bool,
    ) -> Result<Relation> {
        let Some(folder) = folder.or(self.settings().given(known::CHECKPOINT_DIR)?) else {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                tracing::warn!(
                    "checkpoints stay on the executors, since no folder is set for them; call \
                     setCheckpointDir or set spark.checkpoint.dir"
                );
            });
            return self.local_checkpoint(frame, eager);
        };
        let path = format!("{}/dataframe-{}", folder.trim_end_matches('/'), Uuid::new_v4());
        self.keep_as(frame, Keeping::Checkpoint(path), eager)
    }

    /// The frame's rows, held by the executors as [`Self::keep`] holds a table's.
    pub fn local_checkpoint(&self, frame: &Frame, eager: bool) -> Result<Relation> {
        self.keep_as(frame, Keeping::Sealed("a local checkpoint"), eager)
    }
}
