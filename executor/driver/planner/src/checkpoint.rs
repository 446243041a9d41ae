//! Writes rows to a checkpoint's folder, and reads them back with no lineage behind them.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use datafusion_common::{Result, internal_err};
use firesteel_stage::{ReadCheckpoint, Sink, Step, StepExec, external};
use firesteel_storage::raw::{self, Listed};
use firesteel_storage::{Storage, blocking};
use itertools::Itertools;

use crate::fragment::{Fragment, Lineage};
use crate::query::Query;

/// A checkpoint's folder, which goes when this is dropped.
struct Folder {
    path: String,
    storage: Storage,
}

impl Drop for Folder {
    fn drop(&mut self) {
        let (path, storage) = (std::mem::take(&mut self.path), self.storage.clone());
        // A store may be slow, and whoever drops a plan should not wait for it.
        let removal = std::thread::Builder::new().name("checkpoint".into()).spawn(move || {
            if let Err(error) = storage.remove(&path) {
                tracing::warn!("a checkpoint that is no longer used is left: {}", error.message());
            }
        });
        if let Err(error) = removal {
            tracing::warn!("a checkpoint that is no longer used is left: {error}");
        }
    }
}

impl Query<'_> {
    /// Writes the rows to the new folder `path`, and gives a fragment that reads them from there.
    pub(crate) async fn checkpoint(&self, rows: Fragment, path: &str) -> Result<Fragment> {
        let (schema, partitions) = (rows.schema(), rows.partitions());
        let estimate = rows.estimate.keep(&rows.names());
        let (settings, target) = (self.settings.clone(), path.to_owned());
        let (write, spec) = blocking(move || raw::new_folder(&target, None, &settings)).await?;
        let sink = Sink::Checkpoint(serde_json::to_vec(&spec).map_err(external)?.into());
        let (manifests, counts): (Vec<Bytes>, Vec<Bytes>) =
            self.finish(rows, sink).await?.into_iter().tuples::<(_, _)>().unzip();
        let counts = counts.into_iter().map(|mut count| count.try_get_u64_le());
        let count = counts.sum::<Result<u64, _>>().map_err(external)?;

        let folder = Folder { path: path.to_owned(), storage: Storage::new(self.settings) };
        let (settings, target) = (self.settings.clone(), path.to_owned());
        let mut files = blocking(move || {
            write.publish(&manifests)?;
            raw::list(&[target], &settings)
        })
        .await?;
        if files.len() != partitions {
            return internal_err!("{path} has {} files for {partitions} partitions", files.len());
        }
        // Past five digits, names sort by length first.
        files.sort_by_cached_key(|file| (file.name().len(), file.name().to_owned()));

        let input_bytes = files.iter().map(Listed::size).collect_vec();
        let estimate = estimate.measured(count, input_bytes.iter().sum());
        let lineage =
            Lineage { input_bytes, sources: vec![Arc::new(folder)], ..Lineage::default() };
        let plan = StepExec::plan(Step::ReadCheckpoint(ReadCheckpoint::new(&files)?), schema, None);
        Ok(Fragment::new(plan, estimate, lineage))
    }
}
