//! Committing a write, again and again until no other gets there first.
//!
//! Files are put in place before the commit, after a record of them. If the driver then dies, a
//! later writer revokes its lease, commits, and only then removes the files that no commit names.

use firesteel_storage::table::Rows;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arrow::array::{
    ArrayRef, Int64Array, MapBuilder, MapFieldNames, RecordBatch, StringArray, StringBuilder,
    StructArray,
};
use arrow::datatypes::DataType;
use bytes::Bytes;
use datafusion_common::{DataFusionError, Result};
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::schema::{DataType as KernelType, StructField, StructType};
use delta_kernel::transaction::{CommitResult, Transaction};
use delta_kernel::{FilteredEngineData, KernelResult, Snapshot, SnapshotRef};
use firesteel_functions::interchange;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::write::DeltaWrite;
use crate::{Log, Version};
use firesteel_errors::CommitFate;
use firesteel_storage::error::{bad_message, io_failure, is_retryable, with_fate};
use firesteel_storage::fence;
use firesteel_storage::store::Location;
use firesteel_storage::write::output::Written;
use firesteel_storage::write::read_manifests;
use firesteel_storage::write::staging::StagingArea;

const MAX_ATTEMPTS: u32 = 200;
/// After failures of storage, each of which has had its own retries.
const MAX_RETRIES: u32 = 3;
const USUAL_CHECKPOINT_INTERVAL: u64 = 10;
const PLACED: &str = "placed";
/// Marks a commit that has no new file to be known by.
const WRITE_ID: &str = "firesteelWriteId";
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'=').remove(b'-').remove(b'_').remove(b'.');

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Write,
    Delete,
    Update,
    Merge,
    AddColumns,
}

/// What a write takes out of its table.
pub enum Change<'a> {
    Nothing,
    Everything,
    /// The partitions that get new files.
    Partitions,
    /// These values of `_metadata.file_path`, which were chosen by reading the table. The function
    /// says whether files that others have added would have changed the write.
    Files(HashSet<String>, &'a dyn Fn(Rows) -> Result<bool>),
}

/// The files that a driver may have put in place.
#[derive(Serialize, Deserialize)]
struct Placed {
    first_version: u64,
    paths: Vec<String>,
}

impl Log {
    fn actions_between(
        &self,
        versions: std::ops::RangeInclusive<u64>,
    ) -> Result<Option<Vec<Value>>> {
        let each =
            versions.map(|version| self.actions(version)).collect::<Result<Option<Vec<_>>>>()?;
        Ok(each.map(|all| all.concat()))
    }

    /// Once its lease is revoked and `committed` follows that, the area's write can never commit.
    fn clear(&self, area: &StagingArea, committed: u64) -> Result<()> {
        let record = self.store.read(&area.folder().child(PLACED))?;
        if let Some(Placed { first_version, paths }) =
            record.and_then(|content| serde_json::from_slice(&content).ok())
            && self
                .actions_between(first_version..=committed)?
                .is_some_and(|all| !has_commit_of(&all, area))
        {
            self.store.remove(
                &self.root,
                &paths.iter().map(|path| self.root.child(path)).collect::<Vec<_>>(),
            )?;
        }
        area.discard(&[])
    }
}

fn has_commit_of(actions: &[Value], area: &StagingArea) -> bool {
    let marks =
        actions.iter().flat_map(|action| [&action["add"]["path"], &action["commitInfo"][WRITE_ID]]);
    marks.filter_map(Value::as_str).any(|mark| mark.contains(area.uuid()))
}

impl DeltaWrite {
    pub fn commit(
        mut self,
        manifests: &[Bytes],
        operation: Operation,
        change: &Change,
    ) -> Result<()> {
        let (files, area, log) = (
            read_manifests::<Written>(manifests)?,
            self.staging.area.clone(),
            self.plan.log.clone(),
        );
        let first_version = self.plan.read.as_ref().map_or(0, |read| read.number() + 1);
        let record =
            Placed { first_version, paths: files.iter().map(|file| file.path.clone()).collect() };
        fence::wait();
        self.staging.renew()?;
        let lapsed = area.lapsed()?;
        lapsed.iter().try_for_each(StagingArea::revoke)?;
        log.store.put(
            &area.folder().child(PLACED),
            serde_json::to_vec(&record).map_err(bad_message)?,
            true,
        )?;
        self.staging.placed = None;
        area.place(&files)?;

        let mut is_in_doubt = false;
        let outcome = self.commit_placed(&files, operation, change, &mut is_in_doubt);
        if !matches!(outcome, Ok(Some(_))) && !is_in_doubt {
            log.store.remove(
                &log.root,
                &record.paths.iter().map(|path| log.root.child(path)).collect::<Vec<_>>(),
            )?;
        }
        self.staging.placed = (outcome.is_ok() || !is_in_doubt).then_some(files);
        let outcome = outcome.map_err(|error| {
            if is_in_doubt { with_fate(CommitFate::InDoubt, error) } else { error }
        });
        let Some(version) = outcome? else { return Ok(()) };
        let cleared = lapsed.iter().map(|other| log.clear(other, version));
        for error in cleared.chain([checkpoint(&log, version)]).filter_map(Result::err) {
            tracing::warn!("the write has committed, but: {}", error.message());
        }
        Ok(())
    }

    /// Gives the new version, unless another has made the write's transaction. After an attempt,
    /// the write `is_in_doubt` until the log shows that it has not committed and never will.
    fn commit_placed(
        &self,
        files: &[Written],
        operation: Operation,
        change: &Change,
        is_in_doubt: &mut bool,
    ) -> Result<Option<u64>> {
        let (plan, log) = (&self.plan, &self.plan.log);
        let (mut base, mut retries) = (plan.read.clone(), 0);
        for attempt in 0..MAX_ATTEMPTS {
            self.staging.renew()?;
            let failure = |cause| log.failure(cause);
            let outcome = match &base {
                None => match plan.creation() {
                    Err(_) if plan.is_forestalled()? => Ok(Err(None)),
                    creation => self.attempt(creation.map_err(failure)?, files),
                },
                Some(base) => {
                    let mut update = plan
                        .update(
                            &base.snapshot,
                            operation,
                            matches!(change, Change::Nothing)
                                && !files.is_empty()
                                && !self.reads_table,
                        )
                        .map_err(failure)?;
                    self.removals(&base.snapshot, files, change)?
                        .into_iter()
                        .for_each(|files| update.remove_files(files));
                    self.attempt(update, files)
                }
            };
            let error = match outcome? {
                Ok(version) => return Ok(Some(version)),
                Err(error) => error,
            };
            let was_in_doubt = std::mem::replace(is_in_doubt, true);
            let (first, latest) =
                (base.as_ref().map_or(0, |version| version.number() + 1), log.latest()?);
            let actions = match &latest {
                Some(latest) => log.actions_between(first..=latest.number())?,
                None => Some(Vec::new()),
            };
            let actions = actions.ok_or_else(|| {
                io_failure("write", &log.root, "its log has been cleaned meanwhile")
            })?;
            // The answer to a commit may be lost, and the kernel may fail after making one.
            if has_commit_of(&actions, &self.staging.area) {
                return Ok(latest.as_ref().map(Version::number));
            }
            // A request that has had no answer may yet arrive, until another takes its version.
            let is_refused = error.as_ref().is_some_and(|error| !is_retryable(error));
            *is_in_doubt = actions.is_empty() && (was_in_doubt || !is_refused);
            match error {
                Some(error) if is_refused || retries == MAX_RETRIES => return Err(error),
                Some(_) => retries += 1,
                None => {}
            }
            let Some(latest) = latest else { continue };
            if latest.covers(plan.transaction.as_ref())? {
                return Ok(None);
            }
            plan.check(
                &latest,
                &actions,
                (change, self.reads_table),
                &files.iter().map(|file| self.values(file)).collect(),
            )?;
            base = Some(latest);
            std::thread::sleep(Duration::from_millis(rand::random_range(
                0..=10 * u64::from(attempt.min(50)),
            )));
        }
        Err(io_failure("write", &log.root, "other writers kept committing first"))
    }

    /// After the inner error only the log tells what happened. It has a cause unless it is a conflict.
    fn attempt<S>(
        &self,
        mut transaction: Transaction<S>,
        files: &[Written],
    ) -> Result<Result<u64, Option<DataFusionError>>> {
        for file in files {
            transaction.add_files(Box::new(ArrowEngineData::new(self.addition(file)?)));
        }
        if let Some(mark) = &self.plan.transaction {
            transaction = transaction.with_transaction_id(mark.application.clone(), mark.version);
        }
        let log = &self.plan.log;
        if files.is_empty() {
            let id: ArrayRef = Arc::new(StringArray::from(vec![self.staging.area.uuid()]));
            let row = RecordBatch::try_from_iter_with_nullable([(WRITE_ID, id, true)])?;
            let schema = StructType::try_new([StructField::nullable(WRITE_ID, KernelType::STRING)]);
            let schema = Arc::new(schema.map_err(|cause| log.failure(cause))?);
            transaction = transaction.with_commit_info(Box::new(ArrowEngineData::new(row)), schema);
        }
        fence::wait();
        Ok(match transaction.commit(&*log.engine) {
            Ok(CommitResult::Committed(done)) => Ok(done.commit_version()),
            Ok(CommitResult::Conflicted(_)) => Err(None),
            Ok(CommitResult::Retryable(failed)) => {
                Err(Some(io_failure("write", &log.root, &failed.error)))
            }
            Err(cause) => Err(Some(log.failure(cause))),
        })
    }

    /// A file's value in each partition column, as the log spells it.
    fn values(&self, file: &Written) -> Vec<Option<String>> {
        let spelt = |((_, of), value): (&(String, DataType), &Option<String>)| match (of, value) {
            (DataType::Timestamp(_, Some(_)), Some(utc)) => {
                Some(format!("{}Z", utc.replace(' ', "T")))
            }
            _ => value.clone(),
        };
        self.partitions.iter().zip(&file.values).map(spelt).collect()
    }

    fn addition(&self, file: &Written) -> Result<RecordBatch> {
        let names =
            MapFieldNames { entry: "key_value".into(), key: "key".into(), value: "value".into() };
        let mut values = MapBuilder::new(Some(names), StringBuilder::new(), StringBuilder::new());
        for ((name, _), value) in self.partitions.iter().zip(self.values(file)) {
            values.keys().append_value(name);
            values.values().append_option(value);
        }
        values.append(true)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        let statistics =
            StructArray::from(interchange::read(&file.statistics.clone().unwrap_or_default())?);
        Ok(RecordBatch::try_from_iter_with_nullable([
            (
                "path",
                Arc::new(StringArray::from(vec![
                    utf8_percent_encode(&file.path, ESCAPED).to_string(),
                ])) as ArrayRef,
                false,
            ),
            ("partitionValues", Arc::new(values.finish()), false),
            ("size", Arc::new(Int64Array::from(vec![file.size as i64])), false),
            ("modificationTime", Arc::new(Int64Array::from(vec![now])), false),
            ("stats", Arc::new(statistics), true),
        ])?)
    }

    fn removals(
        &self,
        base: &SnapshotRef,
        files: &[Written],
        change: &Change,
    ) -> Result<Vec<FilteredEngineData>> {
        let log = &self.plan.log;
        let version = Version { log: log.clone(), snapshot: Arc::clone(base) };
        let doomed: HashSet<String> = match change {
            Change::Nothing => return Ok(Vec::new()),
            Change::Everything => HashSet::new(),
            Change::Files(paths, _) => paths.clone(),
            Change::Partitions => version
                .content()?
                .table
                .paths_in(&files.iter().map(|file| self.values(file)).collect::<BTreeSet<_>>())?,
        };
        let is_doomed = |path: &str| {
            matches!(change, Change::Everything)
                || log.locate(path).is_ok_and(|file: Location| doomed.contains(&file.uri(1)))
        };
        let chosen = || -> KernelResult<Vec<_>> {
            let (scan, mut all) = (Arc::clone(base).scan_builder().build()?, Vec::new());
            for batch in scan.scan_metadata(&*log.engine)? {
                let batch = batch?;
                let mut verdicts = batch
                    .visit_scan_files(Vec::new(), |all, file| all.push(file.path))?
                    .into_iter()
                    .map(|path| is_doomed(&path));
                let (data, mut selected) = batch.scan_files.into_parts();
                selected.resize(data.len(), true);
                selected
                    .iter_mut()
                    .filter(|chosen| **chosen)
                    .for_each(|chosen| *chosen = verdicts.next() == Some(true));
                if selected.contains(&true) {
                    all.push(FilteredEngineData::try_new(data, selected)?);
                }
            }
            Ok(all)
        };
        chosen().map_err(|cause| log.failure(cause))
    }
}

fn checkpoint(log: &Log, version: u64) -> Result<()> {
    let written = || {
        let snapshot = Snapshot::builder_for(&log.url).at_version(version).build(&*log.engine)?;
        let interval = snapshot
            .table_properties()
            .checkpoint_interval
            .map_or(USUAL_CHECKPOINT_INTERVAL, u64::from);
        // A writer that died may have left one out.
        let last = snapshot.log_segment().checkpoint_version.unwrap_or(0);
        if version > last && (version.is_multiple_of(interval) || version - last > interval) {
            snapshot.checkpoint(&*log.engine, None)?;
        }
        Ok(())
    };
    written().map_err(|cause| log.failure(cause))
}
