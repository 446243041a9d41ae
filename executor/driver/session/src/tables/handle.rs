//! An open table: its metadata, and its files as they were last listed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as MapEntry;
use std::sync::Arc;

use arrow::datatypes::Fields;
use datafusion_expr::TableSource;
use firesteel_catalog::{Entry, TableIdent, TableMetadata};
use firesteel_sql::Result;
use firesteel_sql::tree::DataSource;
use firesteel_storage::ScanLeaf;
use firesteel_storage::table::{Rows, Snapshot, TableSpec};
use parking_lot::Mutex;

use super::table_changed;
use crate::Run;
use crate::changes::{ChangeLog, Mark, Target};
use crate::names::{Definition, Ident};

/// A table keeps these for its writers.
const WRITERS_OPTIONS: [&str; 2] = ["partitionoverwritemode", "maxrecordsperfile"];

pub(crate) struct TableHandle {
    pub table: Arc<TableMetadata>,
    /// Of a table of the catalog.
    pub ident: Option<TableIdent>,
    /// A change of one of these may change its rows.
    pub targets: Vec<Target>,
    /// A reader's own condition for each partition.
    predicates: Vec<String>,
    /// Whether it is listed again after each write. As in Spark, a DataFrame's files are not, unless
    /// it is cached.
    follows_writes: bool,
    opened: Mutex<Option<Opened>>,
}

struct Opened {
    listed: Listed,
    /// Up to when changes have been looked at. `None` once one has made the listing stale.
    checked: Option<Mark>,
}

/// A table's rows at one moment, ready to be scanned.
#[derive(Clone)]
pub(super) struct Listed {
    /// The leaf of a plan that reads them. Its fields have the same names in every listing.
    pub leaf: Arc<dyn TableSource>,
    /// The name of each of the leaf's fields in the table.
    pub names: Arc<[String]>,
    /// As [`Rows::places`].
    pub places: Option<Vec<usize>>,
    pub layout: Layout,
    pub version: Option<String>,
}

impl Listed {
    pub fn new(Rows { source, places }: Rows, layout: Layout) -> Self {
        let names = source.schema().fields().iter().map(|field| field.name().clone()).collect();
        Self { leaf: Arc::new(ScanLeaf(source)), names, places, layout, version: None }
    }
}

/// The latest version of each versioned table that one query reads, by its paths.
pub(super) type Versions = BTreeMap<Vec<String>, Arc<dyn Snapshot>>;

/// A table's columns as it declares them.
#[derive(Clone)]
pub(crate) struct Layout {
    pub columns: Fields,
    pub partitioned_by: Vec<String>,
}

impl Layout {
    pub(super) fn of(snapshot: &dyn Snapshot) -> Result<Self> {
        Ok(Self { columns: snapshot.columns()?, partitioned_by: snapshot.partition_columns() })
    }

    fn in_catalog(table: &TableMetadata) -> Option<Self> {
        Some(Self {
            columns: table.columns.clone()?,
            partitioned_by: table.partitioned_by.clone()?,
        })
    }
}

impl TableHandle {
    /// If the application has changed it since it was listed, its next use lists it again.
    pub fn catch_up(&self, changes: &ChangeLog) {
        let now = changes.now();
        if let Some(Opened { checked, .. }) = &mut *self.opened.lock() {
            *checked = checked.filter(|it| !changes.has_changed(&self.targets, *it)).map(|_| now);
        }
    }
}

impl Run<'_> {
    /// What a read of the files depends on, and a write to them changes.
    pub(super) fn targets(&self, files: &DataSource) -> Vec<Target> {
        let spec = TableMetadata::of(files.clone(), None).spec();
        let resources = self.format(files).map(|format| format.resources(&spec));
        resources.into_iter().flatten().map(Target::Stored).collect()
    }

    fn new_handle(&self, table: Arc<TableMetadata>, ident: Option<TableIdent>) -> TableHandle {
        let mut targets = self.targets(&table.files);
        targets.extend(ident.clone().map(Target::Table));
        let (predicates, opened) = Default::default();
        TableHandle { table, ident, targets, predicates, follows_writes: true, opened }
    }

    /// For a view over a source, and for a path that a statement changes.
    pub(crate) fn view_handle(&self, table: TableMetadata) -> Arc<TableHandle> {
        self.new_handle(table.into(), None).into()
    }

    /// For one DataFrame or query, with its own condition for each partition if it has any.
    pub(crate) fn reader_handle(
        &self,
        table: TableMetadata,
        predicates: Vec<String>,
    ) -> Arc<TableHandle> {
        TableHandle { predicates, follows_writes: false, ..self.new_handle(table.into(), None) }
            .into()
    }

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
        let handle = Arc::new(self.new_handle(Arc::clone(table), Some(ident.clone())));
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
        entry: Option<&'a Entry>,
    ) -> Result<&'a TableMetadata> {
        let current = entry.and_then(Entry::table).filter(|it| it.is_same(&handle.table));
        current.map(|table| &**table).ok_or_else(|| table_changed(ident))
    }

    pub(crate) fn layout(&self, handle: &TableHandle) -> Result<Layout> {
        match Layout::in_catalog(&handle.table) {
            Some(layout) => Ok(layout),
            None if self.capabilities(&handle.table.files)?.is_versioned => {
                Layout::of(&*self.snapshot(&handle.table)?)
            }
            None => Ok(self.listed(handle, &mut Versions::new())?.layout),
        }
    }

    /// Loads the table now, or the version that its options choose.
    pub(super) fn snapshot(&self, table: &TableMetadata) -> Result<Arc<dyn Snapshot>> {
        self.load_spec(&table.files, table.spec())
    }

    pub(super) fn load_spec(
        &self,
        files: &DataSource,
        mut spec: TableSpec,
    ) -> Result<Arc<dyn Snapshot>> {
        spec.executors.get_or_insert_with(|| self.executors(None));
        spec.options.retain(|name, _| !WRITERS_OPTIONS.contains(&name.as_str()));
        let format = Arc::clone(self.formats().named(&files.format)?);
        let settings = self.settings().clone();
        self.wait(firesteel_storage::blocking(move || format.load(&spec, &settings)))
    }

    /// Lists the table, unless the last listing still holds.
    pub(super) fn listed(&self, handle: &TableHandle, versions: &mut Versions) -> Result<Listed> {
        if handle.follows_writes {
            handle.catch_up(self.changes());
        }
        let (table, now) = (&handle.table, self.changes().now());
        let (format, spec) = (self.format(&table.files)?, table.spec());
        let last =
            handle.opened.lock().as_ref().map(|it| (it.listed.clone(), it.checked.is_some()));
        let listed = match last {
            Some((last, _)) if format.travels_in_time(&spec) => return Ok(last),
            last if format.capabilities().is_versioned && !format.travels_in_time(&spec) => {
                let latest = match versions.entry(spec.paths) {
                    MapEntry::Occupied(known) => Arc::clone(known.get()),
                    MapEntry::Vacant(place) => Arc::clone(place.insert(self.snapshot(table)?)),
                };
                let version = latest.version();
                match last.filter(|(last, _)| version.is_some() && last.version == version) {
                    Some((last, _)) => return Ok(last),
                    None => {
                        Listed { version, ..Listed::new(latest.rows()?, Layout::of(&*latest)?) }
                    }
                }
            }
            Some((last, true)) => return Ok(last),
            _ if table.is_held() => self.open_held(table)?,
            last => self.list_again(handle, spec, last.map(|(last, _)| last.layout.columns))?,
        };
        *handle.opened.lock() = Some(Opened { listed: listed.clone(), checked: Some(now) });
        Ok(listed)
    }

    /// Plain files keep the columns that were first `inferred` from them.
    fn list_again(
        &self,
        handle: &TableHandle,
        mut spec: TableSpec,
        inferred: Option<Fields>,
    ) -> Result<Listed> {
        let table = &handle.table;
        if !self.capabilities(&table.files)?.keeps_definition {
            spec.columns = spec.columns.or(inferred);
        }
        spec.predicates.clone_from(&handle.predicates);
        let snapshot = self.load_spec(&table.files, spec)?;
        let rows = snapshot.rows()?;
        // Another application may just have renamed or dropped it.
        if let Some(ident) = handle.ident.as_ref().filter(|_| table.is_managed)
            && rows.source.files().is_some_and(|files| files.is_empty())
        {
            self.check_current(handle, ident, self.catalog.load(ident)?.as_ref())?;
        }
        let layout = Layout::in_catalog(table).map_or_else(|| Layout::of(&*snapshot), Ok)?;
        Ok(Listed::new(rows, layout))
    }
}
