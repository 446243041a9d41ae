//! What the driver holds for a program once that has a `SparkContext`.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow, bail};
use bytes::Bytes;
use firesteel_jobs::{Accumulator, JobError, JobOptions, Jobs, Premise};
use firesteel_session::SparkError;
use firesteel_settings::Settings;
use firesteel_storage::blocking;
use firesteel_storage::raw::{PartSpec, new_folder};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::lineage::{Handles, Step};
use crate::requests::Reply;
use firesteel_python::distributed::Distributed;
use firesteel_python::stage::StageHeader;

pub struct Context {
    pub jobs: Jobs,
    /// The settings that the application runs with.
    pub settings: Settings,
    pub handles: Mutex<Handles>,
    files: Mutex<Vec<(u64, Distributed)>>,
    /// The number of accumulator updates so far, and those that Python has not yet fetched.
    updates: Mutex<Accumulator<(u64, Vec<Bytes>)>>,
    /// By the bridge's number for it: each job that runs, or that is cancelled before it starts.
    running: Mutex<HashMap<u64, Running>>,
}

#[derive(Default)]
struct Running {
    cancel: CancellationToken,
    /// The scheduler's id.
    id: u64,
}

/// A job that can be cancelled by its number. Dropping this cancels it too.
pub struct Cancellable<'a> {
    context: &'a Context,
    number: u64,
    pub cancel: CancellationToken,
}

impl Drop for Cancellable<'_> {
    fn drop(&mut self) {
        self.context.running.lock().remove(&self.number);
        self.cancel.cancel();
    }
}

#[derive(Deserialize)]
pub struct Job {
    number: u64,
    steps: Vec<Step>,
    partitions: Vec<u32>,
    pool: String,
    description: String,
    side_effects: bool,
    /// A folder for the partitions, Hadoop's class for their codec, and the keys to its store.
    save: Option<(String, Option<String>, Settings)>,
}

impl Context {
    pub fn new(jobs: Jobs, settings: Settings) -> Self {
        let updates = jobs.accumulator((0, Vec::new()), |(count, frames), update| {
            *count += 1;
            frames.push(update);
            Ok(())
        });
        let (handles, files, running) = Default::default();
        Self { jobs, settings, handles, files, updates: Mutex::new(updates), running }
    }

    pub fn cache(&self) -> u64 {
        let cache = self.jobs.cache();
        self.handles.lock().shared.entry(cache.id()).or_insert(cache).id()
    }

    /// With no `ranges`, the whole file is one partition.
    pub fn blob(&self, path: &Path, mut ranges: Vec<Range<u64>>) -> Result<u64> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        if ranges.is_empty() {
            ranges.push(0..file.metadata()?.len());
        }
        let blob = self.jobs.blob(file, ranges);
        Ok(self.handles.lock().shared.entry(blob.id()).or_insert(blob).id())
    }

    /// Whether workers get the file already.
    pub fn has(&self, file: &Distributed) -> Result<bool> {
        is_among(file, &self.files.lock())
    }

    /// Gives the file to the workers of every later stage. False if they get it already.
    pub fn distribute(&self, file: &Distributed) -> Result<bool> {
        let mut files = self.files.lock();
        let is_new = !is_among(file, &files)?;
        if is_new {
            files.push((self.blob(&file.path, Vec::new())?, file.clone()));
        }
        Ok(is_new)
    }

    /// What the code of a DataFrame's Python operators starts with.
    pub fn prelude(&self, worker_config: &Value) -> Result<Bytes> {
        self.code(format!("{worker_config}\n").as_bytes(), None)
    }

    /// Registers a job under Python's number for it, so that it can be cancelled.
    pub fn begin(&self, number: u64) -> Cancellable<'_> {
        Cancellable {
            context: self,
            number,
            cancel: self.running.lock().entry(number).or_default().cancel.clone(),
        }
    }

    /// A Python stage's code: the pickled steps, after what every worker needs to run them.
    pub fn code(&self, pickled: &[u8], part: Option<PartSpec>) -> Result<Bytes> {
        let header = StageHeader {
            files: self.files.lock().clone(),
            updates: self.updates.lock().id(),
            part,
        };
        Ok(header.encode(pickled)?)
    }

    pub fn shuffle(&self, steps: Vec<Step>, reduces: u32, pickled: &[u8]) -> Result<u64> {
        let dataset = self.handles.lock().dataset(&self.jobs, steps)?;
        let shuffle = self.jobs.shuffle(&dataset, reduces, self.code(pickled, None)?);
        Ok(self.handles.lock().shuffles.entry(shuffle.id()).or_insert(shuffle).id())
    }

    /// The chunks of the job's partitions, in the order in which they were asked for, with the
    /// `revision` of their input. Or no chunks, and why the job is `outdated` and must be planned anew.
    pub async fn run(&self, job: Job, pickled: &[u8]) -> Result<Reply> {
        let (number, cancellable) = (job.number, self.begin(job.number));
        let outcome = cancellable.cancel.run_until_cancelled(self.compute(job, pickled)).await;
        outcome.unwrap_or_else(|| Err(anyhow!("Job {number} cancelled")))
    }

    async fn compute(&self, job: Job, pickled: &[u8]) -> Result<Reply> {
        let Job { number, steps, partitions, pool, description, side_effects, save } = job;
        let (folder, part) = match save {
            Some((path, codec, storage)) => Some(
                blocking(move || new_folder(&path, codec.as_deref(), &storage))
                    .await
                    .map_err(SparkError::from)?,
            ),
            None => None,
        }
        .unzip();
        let dataset = self.handles.lock().dataset(&self.jobs, steps)?;
        let code = self.code(pickled, part)?;
        let mut distinct = partitions.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let options = JobOptions { pool, side_effects, description };
        let on_start = |id| {
            self.running.lock().entry(number).and_modify(|running| running.id = id);
        };
        let results = match self.jobs.gather(&dataset, distinct, code, options, on_start).await {
            Err(error @ JobError::Outdated) => {
                return Ok((json!({"outdated": error.to_string()}), Vec::new()));
            }
            outcome => outcome.map_err(SparkError::from)?,
        };
        let revision: u64 = dataset.input_premises().iter().map(Premise::revision).sum();
        let chunks =
            partitions.iter().filter_map(|partition| results.get(partition)).flatten().cloned();
        let Some(folder) = folder else {
            return Ok((json!({"revision": revision}), chunks.collect()));
        };
        let manifests: Vec<_> = chunks.collect();
        blocking(move || folder.publish(&manifests)).await.map_err(SparkError::from)?;
        Ok((json!({"revision": revision}), Vec::new()))
    }

    pub fn cancel(&self, number: u64) {
        self.running.lock().entry(number).or_default().cancel.cancel();
    }

    pub fn count_updates(&self) -> u64 {
        self.updates.lock().value().0
    }

    pub fn take_updates(&self) -> (u64, Vec<Bytes>) {
        let mut updates = self.updates.lock();
        let (count, frames) = updates.value();
        (*count, std::mem::take(frames))
    }

    /// Each running stage: whether it ends a job, that job's number or its shuffle, and its counts.
    pub fn progress(&self) -> Value {
        let running = self.running.lock();
        let number_of =
            |id| running.iter().find(|(_, job)| job.id == id).map(|(number, _)| *number);
        let stages = self.jobs.progress().borrow().clone();
        let described = stages.iter().filter_map(|stage| {
            let key = stage.stage?;
            let owner = if key.result { number_of(key.id)? } else { key.id };
            Some(json!([key.result, owner, stage.done, stage.running, stage.attempt, stage.failed]))
        });
        described.collect()
    }
}

/// It is an error if another file has its name.
fn is_among(file: &Distributed, files: &[(u64, Distributed)]) -> Result<bool> {
    match files.iter().find(|(_, known)| known.name == file.name) {
        Some((_, known)) if known != file => {
            bail!("{} has already been added as {}", known.path.display(), file.name)
        }
        same => Ok(same.is_some()),
    }
}
