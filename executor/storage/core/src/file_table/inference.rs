//! Finding the types of a table's columns from all its values, on the executors if there are many.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use firesteel_settings::{KIB, MIB};
use futures::TryStreamExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Decoding, FileRange, Framing, Survey};
use crate::error::bad_message;
use crate::files::{Access, DataFile, OpenFile};
use crate::store::pending::{cores, in_parallel};
use crate::write::{TaskWriter, manifest, read_manifests, task_spec};

/// The bytes of which one thread finds the types at a time.
const RANGE_BYTES: u64 = 8 * MIB;
/// The bytes that a task looks at. The driver does one task's work itself.
const TASK_BYTES: u64 = 32 * MIB;
/// What opening a file counts as.
const OPEN_BYTES: u64 = 128 * KIB;
/// How many ranges in an object store are waited for at once.
const REMOTE_LANES: usize = 8;

/// How a format finds what some records say of a table's types. It travels to the executors.
#[typetag::serde]
pub trait Inference: Send + Sync {
    /// What one range of a file says. Equal findings may be reported only once.
    fn infer(&self, file: &Arc<OpenFile>, range: Range<u64>) -> Result<Value>;
}

/// The application's executors, for a format that is being loaded.
pub trait Executors: Send + Sync {
    /// Set if the table's records are the lines of a query. Its file then has only the first few.
    fn framing(&self) -> Option<&Framing>;

    /// Runs the writer with this spec and gives each task's manifest, in order. It runs on each
    /// partition of the lines, or else in so many `tasks`. Blocks until they have ended.
    fn run(&self, spec: Bytes, tasks: usize) -> Result<Vec<Bytes>>;
}

/// Its manifests list findings, and it writes nothing.
#[derive(Serialize, Deserialize)]
struct InferenceJob {
    inference: Box<dyn Inference>,
    access: Access,
    /// For each task.
    ranges: Vec<Vec<(DataFile, Range<u64>)>>,
    framing: Option<Framing>,
}

impl InferenceJob {
    fn findings(&self, ranges: &[(DataFile, Range<u64>)], lanes: usize) -> Result<Vec<Value>> {
        let is_remote = ranges.iter().any(|(file, _)| file.location.bucket().is_some());
        let lanes = if is_remote { lanes.max(REMOTE_LANES) } else { lanes };
        let found = in_parallel(ranges, lanes, |(file, range)| {
            let opened = OpenFile::open(file, &self.access.storage);
            self.access.pardon(opened.and_then(|file| self.inference.infer(&file, range.clone())))
        });
        Ok(found?.into_iter().flatten().dedup().collect())
    }
}

#[typetag::serde]
impl TaskWriter for InferenceJob {
    fn stage(
        &self,
        partition: usize,
        _attempt: u64,
        mut lines: SendableRecordBatchStream,
    ) -> BoxFuture<'_, Result<Bytes>> {
        Box::pin(async move {
            let Some(framing) = &self.framing else {
                return manifest(&self.findings(&self.ranges[partition], 1)?);
            };
            let mut found = Vec::new();
            while let Some(batch) = lines.try_next().await? {
                let file = framing.file_of(&batch);
                found.push(self.inference.infer(&file, 0..file.size())?);
                found.dedup();
            }
            manifest(&found)
        })
    }
}

impl Survey<'_> {
    /// For formats whose values must all be looked at: the findings of all ranges, in order.
    pub fn infer<T: DeserializeOwned>(
        &self,
        decoding: &dyn Decoding,
        inference: impl Inference + 'static,
    ) -> Result<Vec<T>> {
        let (mut tasks, mut bytes) = (Vec::<Vec<_>>::new(), TASK_BYTES);
        for (index, file) in self.files.iter().enumerate() {
            for part in FileRange::cut(index, file, decoding.can_cut(file).then_some(RANGE_BYTES)) {
                if bytes >= TASK_BYTES {
                    bytes = 0;
                    tasks.push(Vec::new());
                }
                bytes += part.bytes + OPEN_BYTES;
                tasks
                    .last_mut()
                    .into_iter()
                    .for_each(|task| task.push((file.clone(), part.range.clone())));
            }
        }
        let job = InferenceJob {
            inference: Box::new(inference),
            access: self.access.clone(),
            ranges: tasks,
            framing: self.executors.and_then(|executors| executors.framing().cloned()),
        };
        match self.executors.filter(|_| job.framing.is_some() || job.ranges.len() > 1) {
            Some(executors) => read_manifests(&executors.run(task_spec(&job)?, job.ranges.len())?),
            None => {
                let found = job.findings(&job.ranges.concat(), cores())?;
                found.into_iter().map(serde_json::from_value).try_collect().map_err(bad_message)
            }
        }
    }
}
