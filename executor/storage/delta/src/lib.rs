//! Delta Lake tables. The kernel reads and writes the log; the data files are read and written here.

#![deny(missing_docs)]

mod commit;
mod conflict;
mod format;
mod history;
mod options;
mod save;
mod skipping;
mod statistics;
mod write;

use arrow::array::AsArray;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{Field, Fields, Schema};
use datafusion_common::{DataFusionError, Result};
use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::history_manager::error::LogHistoryError;
use delta_kernel::history_manager::{HistoryCommitType, latest_version_as_of};
use delta_kernel::scan::state::ScanFile;
use delta_kernel::table_features::ColumnMappingMode;
use delta_kernel::{Engine, KernelError, Snapshot, SnapshotRef};
use delta_kernel_default_engine::DefaultEngine;
use delta_kernel_default_engine::executor::tokio::TokioMultiThreadExecutor;
use firesteel_functions::{Shape, Zone, parse, schema, types};
use firesteel_settings::Settings;
use itertools::Itertools;
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use url::Url;

use serde_json::Value;

use commit::{Change, Operation};
pub use format::DeltaFormat;
use statistics::StatisticsSpec;

use firesteel_storage::error::{io_failure, refusal};
use firesteel_storage::file_table::Decoding;
use firesteel_storage::files::{Access, DataFile};
use firesteel_storage::options::Direction;
use firesteel_storage::store::{Location, Store, pending};
use firesteel_storage::table::Rows;
use firesteel_storage::write::Transaction;
use firesteel_storage::{FileTable, Options};

pub(crate) const LOG: &str = "_delta_log";

/// A folder that has a table, or may get one.
#[derive(Clone)]
struct Log {
    root: Location,
    url: Url,
    access: Access,
    store: Store,
    engine: Arc<dyn Engine>,
    zone: Zone,
    parquet: Arc<dyn Decoding>,
}

impl Log {
    pub fn new(path: &str, options: &mut Options, settings: &Settings) -> Result<Self> {
        let (root, access) = (Location::parse(path)?, Access::new(settings, options)?);
        let store = access.storage.of(&root)?;
        let client: Arc<dyn ObjectStore> = match &store {
            Store::Local => Arc::new(LocalFileSystem::new().with_fsync(true)),
            Store::Remote(bucket) => Arc::clone(&bucket.client) as _,
        };
        let executor = Arc::new(TokioMultiThreadExecutor::new(pending::runtime().handle().clone()));
        let engine = Arc::new(DefaultEngine::builder(client).with_task_executor(executor).build());
        let url = Url::parse(&format!("{}/", root.uri(3).trim_end_matches('/')));
        let url =
            url.map_err(|cause| refusal("INVALID_PATH", format!("Cannot use {root}: {cause}")))?;
        let parquet = firesteel_formats::parquet_decoding(options, settings)?;
        Ok(Self { root, url, access, store, engine, parquet, zone: options.zone(settings)? })
    }

    fn failure(&self, cause: KernelError) -> DataFusionError {
        match cause {
            KernelError::ObjectStore(_) | KernelError::IOError(_) => {
                io_failure("use", &self.root, cause)
            }
            _ => refusal(
                "DELTA_OPERATION_FAILED",
                format!("Cannot use the Delta table {}: {cause}", self.root),
            ),
        }
    }

    /// `None` if there is no table.
    pub fn latest(&self) -> Result<Option<Version>> {
        let log = self.store.look_up(&self.root.child(LOG))?;
        match log.map(|_| Snapshot::builder_for(&self.url).build(&*self.engine)) {
            None | Some(Err(KernelError::EmptyLog)) => Ok(None),
            Some(built) => Ok(Some(Version {
                log: self.clone(),
                snapshot: built.map_err(|e| self.failure(e))?,
            })),
        }
    }

    pub fn existing(&self) -> Result<Version> {
        let missing =
            || refusal("DELTA_MISSING_DELTA_TABLE", format!("{} is not a Delta table.", self.root));
        self.latest()?.ok_or_else(missing)
    }

    /// The version that a reader's options choose.
    pub fn chosen(&self, mut options: Options) -> Result<Version> {
        let number = options.parse("versionAsOf", str::parse::<u64>)?;
        let time = options.parse("timestampAsOf", |text| {
            parse::timestamp(text, self.zone).ok_or("expected a timestamp")
        })?;
        options.finish(&crate::options::RULES, Direction::Reading)?;
        let (latest, failure) = (self.existing()?, |cause| self.failure(cause));
        let number = match (number, time) {
            (None, None) => return Ok(latest),
            (Some(number), None) if number > latest.number() => {
                let (root, last) = (&self.root, latest.number());
                let message = format!("{root} has no version {number}. Its last is {last}.");
                return Err(refusal("DELTA_VERSION_NOT_FOUND", message));
            }
            (Some(number), None) => number,
            (None, Some(time)) => {
                let millis = time.div_euclid(1000);
                if millis > latest.snapshot.get_timestamp(&*self.engine).map_err(failure)? {
                    let message = format!(
                        "The time is after the last version of {}, which is {}.",
                        self.root,
                        latest.number()
                    );
                    return Err(refusal("DELTA_TIMESTAMP_GREATER_THAN_COMMIT", message));
                }
                latest_version_as_of(
                    &latest.snapshot,
                    &*self.engine,
                    millis,
                    HistoryCommitType::Recreatable,
                )
                .map_err(|cause| match &cause {
                    KernelError::LogHistory(why)
                        if matches!(**why, LogHistoryError::TimestampOutOfRange { .. }) =>
                    {
                        let message = format!(
                            "The time is before the first version that {} keeps.",
                            self.root
                        );
                        refusal("DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION", message)
                    }
                    _ => failure(cause),
                })?
                .version
            }
            _ => {
                return Err(refusal(
                    "INVALID_OPTIONS",
                    "Set versionAsOf or timestampAsOf, not both.",
                ));
            }
        };
        let snapshot = Snapshot::builder_for(&self.url)
            .at_version(number)
            .build(&*self.engine)
            .map_err(failure)?;
        Ok(Version { log: self.clone(), snapshot })
    }

    fn locate(&self, path: &str) -> Result<Location> {
        let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        if path.starts_with('/') || Url::parse(&path).is_ok_and(|url| url.path().starts_with('/')) {
            return Location::parse(&path);
        }
        Ok(self.root.child(&path))
    }
}

/// One version of a table.
#[derive(Clone)]
struct Version {
    log: Log,
    snapshot: SnapshotRef,
}

/// The files of a version, and how their columns make the table's.
#[derive(Clone)]
struct Content {
    pub table: Arc<FileTable>,
    /// For each of the table's columns, the place of the file's or the folder's.
    pub places: Vec<usize>,
}

impl From<Content> for Rows {
    fn from(Content { table, places }: Content) -> Self {
        Self { source: table, places: Some(places) }
    }
}

impl Content {
    /// Only the files with these values of `_metadata.file_path`.
    pub fn only(&self, paths: &HashSet<String>) -> Self {
        Self {
            table: self.table.only(|file| paths.contains(&file.location.uri(1))).into(),
            ..self.clone()
        }
    }
}

/// Removes from a schema what only means something in its own table, such as its physical names.
fn drop_internal_metadata(described: &mut Value) {
    match described {
        Value::Array(fields) => fields.iter_mut().for_each(drop_internal_metadata),
        Value::Object(entries) => {
            entries
                .retain(|key, _| !key.starts_with("delta.") && !key.starts_with("parquet.field."));
            entries.values_mut().for_each(drop_internal_metadata);
        }
        _ => {}
    }
}

impl Version {
    pub fn number(&self) -> u64 {
        self.snapshot.version()
    }

    /// Tells it from the same version of an earlier table in the same folder.
    pub fn table_id(&self) -> &str {
        self.snapshot.table_configuration().metadata().id()
    }

    fn covers(&self, transaction: Option<&Transaction>) -> Result<bool> {
        let Some(transaction) = transaction else { return Ok(false) };
        let made = self.snapshot.get_app_id_version(&transaction.application, &*self.log.engine);
        Ok(transaction.is_covered_by(made.map_err(|cause| self.log.failure(cause))?))
    }

    pub fn partition_columns(&self) -> &[String] {
        self.snapshot.table_configuration().logical_partition_columns()
    }

    pub fn properties(&self) -> impl Iterator<Item = (String, String)> {
        self.snapshot.metadata_configuration().clone().into_iter()
    }

    /// Whether each column takes nulls is as the table declares.
    pub fn columns(&self) -> Result<Fields> {
        let described = self.snapshot.table_configuration().metadata().schema_string().parse();
        let mut described = described.map_err(firesteel_storage::error::bad_message)?;
        drop_internal_metadata(&mut described);
        let (row, shape): (_, Shape) = schema::from_json(&described)?;
        let field = |(at, column): (usize, &Arc<Field>)| {
            Field::clone(column).with_nullable(shape.part(at).nullable)
        };
        Ok(shape.declare(&row).iter().enumerate().map(field).collect())
    }

    /// As the kernel has them in files, with their field ids.
    fn stored_columns(&self) -> Result<Fields> {
        let stored: Schema =
            self.snapshot.table_configuration().physical_schema().as_ref().try_into_arrow()?;
        Ok(stored.fields)
    }

    /// With the places of the partition columns.
    fn partition_places(&self, columns: &Fields) -> Vec<usize> {
        self.partition_columns()
            .iter()
            .filter_map(|name| firesteel_storage::schema::position(columns, name))
            .collect()
    }

    /// Each with its statistics, as JSON.
    fn files(&self) -> Result<Vec<(ScanFile, Option<Arc<str>>)>> {
        let listed = || {
            let (scan, mut all) = (Arc::clone(&self.snapshot).scan_builder().build()?, Vec::new());
            for batch in scan.scan_metadata(&*self.log.engine)? {
                let batch = batch?;
                let files = batch.visit_scan_files(Vec::new(), Vec::push)?;
                let rows = ArrowEngineData::try_from_engine_data(
                    batch.scan_files.apply_selection_vector()?,
                )?;
                let texts = |name| rows.record_batch().column_by_name(name)?.as_string_opt::<i32>();
                let pairs = texts("path")
                    .zip(texts("stats"))
                    .into_iter()
                    .flat_map(|(paths, stats)| paths.iter().zip(stats));
                let summaries: HashMap<_, _> =
                    pairs.filter_map(|(path, stats)| path.zip(stats)).collect();
                all.extend(files.into_iter().map(|file| {
                    let summary = summaries.get(file.path.as_str()).map(|text| Arc::from(*text));
                    (file, summary)
                }));
            }
            Ok(all)
        };
        listed().map_err(|cause: KernelError| self.log.failure(cause))
    }

    pub fn content(&self) -> Result<Content> {
        let (log, columns, stored) = (&self.log, self.columns()?, self.stored_columns()?);
        let named = columns.iter().zip(&stored).map(|(column, stored)| {
            Field::new(
                stored.name(),
                with_stored_names(column.data_type(), stored.data_type()),
                true,
            )
        });
        let (named, folders) = (named.collect_vec(), self.partition_places(&columns));
        let order = (0..named.len())
            .filter(|at| !folders.contains(at))
            .chain(folders.iter().copied())
            .collect_vec();
        let file = |(listed, summary): &(ScanFile, Option<Arc<str>>)| {
            let deleted = listed
                .dv_info
                .get_row_indexes(&*log.engine, &log.url)
                .map_err(|e| log.failure(e))?;
            let runs = deleted.into_iter().flatten().sorted_unstable().map(|row| (row, row + 1));
            let value = |at: &usize| partition_value(&listed.partition_values, named[*at].name());
            Ok::<_, DataFusionError>(DataFile {
                location: log.locate(&listed.path)?,
                size: listed.size as u64,
                modified: listed.modification_time * 1000,
                version: None,
                summary: summary.clone(),
                folder_values: folders.iter().map(value).collect(),
                deleted: runs
                    .coalesce(|a, b| if a.1 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) })
                    .collect(),
            })
        };
        let mut files = pending::in_parallel(&self.files()?, log.store.lanes(), file)?;
        files.sort_by(|a, b| (a.modified, &a.location).cmp(&(b.modified, &b.location)));
        let mut fields = order.iter().map(|at| named[*at].clone()).collect_vec();
        let from_folders = fields.split_off(fields.len() - folders.len());
        let name = format!("delta {}", log.root);
        let mut table = FileTable::new(
            name,
            log.access.clone(),
            files,
            [fields, from_folders],
            log.zone,
            Arc::clone(&log.parquet),
        )?;
        table.summarise = Some(skipping::summarise);
        let mapping = self.snapshot.table_configuration().column_mapping_mode();
        table.field_ids = (mapping == ColumnMappingMode::Id).then_some(stored);
        let places = (0..order.len()).sorted_by_key(|place| order[*place]).collect();
        Ok(Content { table: table.into(), places })
    }
}

fn partition_value(values: &HashMap<String, String>, name: &str) -> Option<String> {
    values.get(name).filter(|value| !value.is_empty()).cloned()
}

/// Our type, with the names that the fields of its structs have in files.
fn with_stored_names(
    logical: &arrow::datatypes::DataType,
    stored: &arrow::datatypes::DataType,
) -> arrow::datatypes::DataType {
    use arrow::datatypes::DataType::{List, Map};
    let part = |at: usize| with_stored_names(&types::part(logical, at), &types::part(stored, at));
    match logical {
        List(_) => types::array(part(0)),
        Map(..) => types::map(part(0), part(1)),
        _ if types::is_struct(logical) => types::structure(
            types::parts(stored)
                .iter()
                .enumerate()
                .map(|(at, field)| (field.name().clone(), part(at))),
        ),
        _ => logical.clone(),
    }
}
