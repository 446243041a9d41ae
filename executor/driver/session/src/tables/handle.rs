//! An open table: its metadata, and its files as they were last listed.

use std::any::Any;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use arrow::datatypes::{DataType, Fields};
use datafusion_expr::TableSource;
use firesteel_functions::types;
use firesteel_sql::tree::Files;
use firesteel_sql::{Result, parse_type};
use firesteel_storage::delta::{Content, Log, Version};
use firesteel_storage::postgres::PostgresTable;
use firesteel_storage::{FileTable, Format, Location, Options, Request};
use parking_lot::Mutex;

use super::location::only_path;
use super::{Kind, TableMetadata, kind_of, plain_fields, table_changed};
use crate::Run;
use crate::catalog::{Definition, TableIdent};
use crate::changes::{ChangeLog, Mark, Target};
use crate::names::Ident;

/// A table keeps these for its writers.
const WRITERS_OPTIONS: [&str; 2] = ["partitionOverwriteMode", "maxRecordsPerFile"];

pub(crate) struct TableHandle {
    pub table: Arc<TableMetadata>,
    /// Of a table of the catalog.
    pub ident: Option<TableIdent>,
    /// A change of one of these may change its rows.
    pub targets: Vec<Target>,
    /// The conditions of a database's partitions.
    predicates: Vec<String>,
    /// Whether it is listed again after each write. As in Spark, a DataFrame's files are not, unless
    /// it is cached.
    follows_writes: bool,
    opened: Mutex<Option<Opened>>,
}

struct Opened {
    snapshot: Snapshot,
    /// Up to when changes have been looked at. `None` once one has made the snapshot stale.
    checked: Option<Mark>,
}

/// A table's rows at one moment.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub source: Arc<dyn TableSource>,
    /// For each of the source's fields, the name that it has in every snapshot.
    pub names: Arc<[String]>,
    pub delta: Option<(Version, Content)>,
}

impl Snapshot {
    fn of(source: Arc<dyn TableSource>) -> Self {
        let names = source.schema().fields().iter().map(|field| field.name().clone()).collect();
        Self { source, names, delta: None }
    }

    pub fn files(&self) -> Option<&FileTable> {
        (&*self.source as &dyn Any).downcast_ref()
    }
}

/// The latest version of each Delta table that one query reads, by path.
pub(super) type DeltaVersions = BTreeMap<Vec<String>, Version>;

/// A table's columns as it declares them.
pub(crate) struct Layout {
    pub columns: Fields,
    pub partitioned_by: Vec<String>,
}

pub(super) fn options(files: &Files) -> Options {
    files.options.iter().collect()
}

fn declared_columns(files: &FileTable) -> Fields {
    files.shape().declare(&DataType::Struct(files.columns().into()))
}

fn readers_options(files: &Files) -> Options {
    let mut options = options(files);
    WRITERS_OPTIONS.iter().for_each(|name| drop(options.take(name)));
    options
}

/// What a read of the files depends on, and a write to them changes.
pub(super) fn targets(files: &Files) -> Vec<Target> {
    if kind_of(files) != Kind::Database {
        let paths = files.paths.iter().filter_map(|path| Location::parse(path).ok());
        return paths.map(Target::Path).collect();
    }
    let option = |name| files.options.get(name).map_or("", String::as_str);
    let url = option("url").split('?').next().unwrap_or_default().to_owned();
    let text = format!("{} {}", option("dbtable"), option("query")).to_lowercase();
    let words = text.split(|next: char| !next.is_alphanumeric() && next != '_');
    let words = words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
    vec![Target::Database { url, words }]
}

impl TableHandle {
    fn new(table: Arc<TableMetadata>, ident: Option<TableIdent>) -> Self {
        let mut targets = targets(&table.files);
        targets.extend(ident.clone().map(Target::Table));
        let (predicates, opened) = Default::default();
        Self { table, ident, targets, predicates, follows_writes: true, opened }
    }

    /// For a view over a source, and for a path that a statement changes.
    pub fn of_view(table: TableMetadata) -> Arc<Self> {
        Self::new(table.into(), None).into()
    }

    /// For one DataFrame or query. `predicates` are the conditions of a database's partitions.
    pub fn of_reader(table: TableMetadata, predicates: Vec<String>) -> Arc<Self> {
        Self { predicates, follows_writes: false, ..Self::new(table.into(), None) }.into()
    }

    /// If the application has changed it since it was listed, its next use lists it again.
    pub fn catch_up(&self, changes: &ChangeLog) {
        let now = changes.now();
        if let Some(Opened { checked, .. }) = &mut *self.opened.lock() {
            *checked = checked.filter(|it| !changes.has_changed(&self.targets, *it)).map(|_| now);
        }
    }

    fn travels_in_time(&self) -> bool {
        let options = &self.table.files.options;
        options.contains_key("versionasof") || options.contains_key("timestampasof")
    }
}

impl Run<'_> {
    /// `None` for a view over a query or a DataFrame.
    pub(crate) fn handle_of(
        &self,
        ident: &Ident,
        definition: &Definition,
    ) -> Option<Arc<TableHandle>> {
        match (ident, definition) {
            (Ident::Catalog(ident), Definition::Table(table)) => Some(self.handle(ident, table)),
            (_, Definition::SourceView(handle)) => Some(Arc::clone(handle)),
            _ => None,
        }
    }

    /// The application keeps one for each table, for as long as the table's entry stays the same.
    pub(super) fn handle(
        &self,
        ident: &TableIdent,
        table: &Arc<TableMetadata>,
    ) -> Arc<TableHandle> {
        let mut handles = self.session.application.handles.lock();
        if let Some(known) = handles.get(ident).filter(|known| known.table == *table) {
            return Arc::clone(known);
        }
        let handle = Arc::new(TableHandle::new(Arc::clone(table), Some(ident.clone())));
        handles.insert(ident.clone(), Arc::clone(&handle));
        handle
    }

    /// To be called once an entry has changed, so that the caches of it are computed again.
    pub(super) fn forget_table(&self, ident: &TableIdent) {
        self.session.application.handles.lock().remove(ident);
        self.changes().record(&[Target::Table(ident.clone())]);
    }

    /// Fails unless the catalog's `entry` is the table of the handle. Gives it as it is now.
    pub(super) fn check_current<'a>(
        &self,
        handle: &TableHandle,
        ident: &TableIdent,
        entry: Option<&'a Definition>,
    ) -> Result<&'a TableMetadata> {
        let current = entry.and_then(Definition::table).filter(|it| it.is_same(&handle.table));
        current.map(|table| &**table).ok_or_else(|| table_changed(ident))
    }

    pub(crate) fn layout(&self, handle: &TableHandle) -> Result<Layout> {
        let table = &handle.table;
        if let (Some(columns), Some(partitioned_by)) = (&table.columns, &table.partitioned_by) {
            return Ok(Layout { columns: columns.clone(), partitioned_by: partitioned_by.clone() });
        }
        if table.kind() == Kind::Delta {
            let version = self.delta_version(&table.files)?;
            let partitioned_by = version.partition_columns().to_vec();
            return Ok(Layout { columns: version.columns()?, partitioned_by });
        }
        let snapshot = self.snapshot(handle, &mut DeltaVersions::new())?;
        let (columns, partitioned_by) = match snapshot.files() {
            Some(files) => (declared_columns(files), files.partition_columns()),
            None => (snapshot.source.schema().fields().clone(), Vec::new()),
        };
        Ok(Layout { columns, partitioned_by })
    }

    /// Lists the table, unless the last listing still holds.
    pub(super) fn snapshot(
        &self,
        handle: &TableHandle,
        versions: &mut DeltaVersions,
    ) -> Result<Snapshot> {
        if handle.follows_writes {
            handle.catch_up(self.changes());
        }
        let (table, now) = (&handle.table, self.changes().now());
        let last = handle.opened.lock().as_ref().map(|it| (it.snapshot.clone(), it.checked));
        let is_fresh = matches!(last, Some((_, Some(_))));
        let snapshot = match (table.kind(), last.map(|(snapshot, _)| snapshot)) {
            (Kind::Delta, last) => self.open_delta(handle, last, versions)?,
            (_, Some(last)) if is_fresh => return Ok(last),
            (Kind::Held, _) => self.open_held(table)?,
            (Kind::Database, _) => Snapshot::of(self.open_database(handle)?),
            (Kind::Files, last) => {
                // The columns stay those that were first inferred.
                let inferred = last.as_ref().and_then(Snapshot::files).map(declared_columns);
                let columns = table.columns.clone().or(inferred);
                let files = self.list(&TableMetadata { columns, ..TableMetadata::clone(table) })?;
                // Another application may just have renamed or dropped it.
                if let Some(ident) = handle.ident.as_ref().filter(|_| table.is_managed)
                    && files.paths().next().is_none()
                {
                    self.check_current(handle, ident, self.catalog.load(ident)?.as_ref())?;
                }
                Snapshot::of(Arc::new(files))
            }
        };
        *handle.opened.lock() = Some(Opened { snapshot: snapshot.clone(), checked: Some(now) });
        Ok(snapshot)
    }

    /// The version that the options choose, or else the latest.
    pub(super) fn delta_version(&self, files: &Files) -> Result<Version> {
        let mut options = readers_options(files);
        Ok(Log::new(only_path(files)?, &mut options, self.settings())?.chosen(options)?)
    }

    fn open_delta(
        &self,
        handle: &TableHandle,
        last: Option<Snapshot>,
        versions: &mut DeltaVersions,
    ) -> Result<Snapshot> {
        let files = &handle.table.files;
        let version = match (versions.entry(files.paths.clone()), &last) {
            (_, Some(last)) if handle.travels_in_time() => return Ok(last.clone()),
            _ if handle.travels_in_time() => self.delta_version(files)?,
            (Entry::Occupied(known), _) => known.get().clone(),
            (Entry::Vacant(place), _) => place.insert(self.delta_version(files)?).clone(),
        };
        let is_same = |(listed, _): &(Version, Content)| {
            listed.number() == version.number() && listed.table_id() == version.table_id()
        };
        if let Some(last) = last.filter(|last| last.delta.as_ref().is_some_and(is_same)) {
            return Ok(last);
        }
        let content = version.content()?;
        let snapshot = Snapshot::of(content.table.clone());
        Ok(Snapshot { delta: Some((version, content)), ..snapshot })
    }

    /// Lists a table of plain files now.
    pub(super) fn list(&self, table: &TableMetadata) -> Result<FileTable> {
        let request = Request {
            paths: table.files.paths.clone(),
            schema: table.columns.clone(),
            options: readers_options(&table.files),
            partitioned_by: table.partitioned_by.clone(),
            partitions: table.partitions.clone(),
        };
        let (format, settings) = (Format::named(&table.files.format)?, self.settings().clone());
        self.wait(firesteel_storage::blocking(move || FileTable::open(format, request, &settings)))
    }

    fn open_database(&self, handle: &TableHandle) -> Result<Arc<dyn TableSource>> {
        let mut options = options(&handle.table.files);
        let custom = options.take("customSchema").map(|text| parse_type(&text)).transpose()?;
        let custom = custom.map(|(row, _)| types::parts(&row).into());
        let columns =
            custom.or(handle.table.columns.as_ref().map(plain_fields)).unwrap_or_default();
        let predicates = handle.predicates.clone();
        Ok(Arc::new(PostgresTable::open(options, predicates, &columns, self.settings())?))
    }
}
