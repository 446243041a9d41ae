//! Creating and replacing tables: `CREATE TABLE`, and a DataFrame's `saveAsTable`.
//!
//! A new table's rows are staged first. They are then published, and the entry stored, under one claim.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::Fields;
use firesteel_catalog::{Entry, TableIdent, TableMetadata, already_exists};
use firesteel_functions::types::{self, same_name};
use firesteel_settings::known;
use firesteel_sql::tree::{DataSource, FieldMatch, IfExists, Insert, TableDefinition};
use firesteel_sql::{Frame, Result, SparkError, match_fields};
use firesteel_storage::schema::nullable;
use firesteel_storage::table::{WRITE_CONFLICT, WriteIntent};
use firesteel_storage::{Location, SaveMode};
use itertools::Itertools;

use super::conform::Rules;
use super::handle::Layout;
use super::insert::after_commit;
use super::save::{Commit, Committer, JUST_COMMIT};
use super::{Save, TABLE_CHANGED, TableHandle, named_by, table_changed};
use crate::Run;
use crate::names::Ident;

/// Options that belong to one write, and so not to the table that it creates.
const OF_ONE_WRITE: [&str; 2] = ["txnappid", "txnversion"];

/// One attempt to create a table.
struct Creation<'a> {
    ident: &'a TableIdent,
    /// What it replaces.
    old: Option<Entry>,
    table: TableMetadata,
    /// Whether the folder must have no files before the table's.
    needs_empty_folder: bool,
    /// Whether it overwrites an external folder, where a dynamic overwrite leaves other partitions.
    overwrites_external: bool,
}

impl Creation<'_> {
    /// Fails with [`TABLE_CHANGED`] unless the entry is still what the creation found.
    fn check_entry(&self, entry: Option<&Entry>) -> Result<()> {
        match (&self.old, entry) {
            (None, None) => Ok(()),
            (Some(old), Some(entry)) if old.is_same(entry) => Ok(()),
            _ => Err(table_changed(self.ident)),
        }
    }
}

pub(super) fn check_unique_names<'a>(names: impl Iterator<Item = &'a String>) -> Result<()> {
    match names.duplicates_by(|name| name.to_lowercase()).next() {
        Some(name) => Err(SparkError::new(
            "COLUMN_ALREADY_EXISTS",
            format!("The column `{name}` is named twice."),
        )),
        None => Ok(()),
    }
}

pub(super) fn check_unique(columns: &Fields) -> Result<()> {
    check_unique_names(columns.iter().map(|column| column.name()))
}

/// Refuses Hive's property that keeps a dropped table's files. Here they would go all the same.
pub(super) fn check_properties(properties: &BTreeMap<String, String>) -> Result<()> {
    if !properties.keys().any(|name| same_name(name, "external")) {
        return Ok(());
    }
    let message = "The table property EXTERNAL is reserved. Only a table that is created with a \
                   LOCATION keeps its files when it is dropped.";
    Err(SparkError::new("UNSUPPORTED_FEATURE.SET_TABLE_PROPERTY", message))
}

fn mismatch(ident: &TableIdent, what: &str, has: &str, given: &str) -> SparkError {
    let message = format!("The {what} of {ident} is ({has}), and the write asks for ({given}).");
    SparkError::new("INCOMPATIBLE_WRITE_TO_TABLE", message)
}

impl Run<'_> {
    /// `CREATE TABLE`. Temporary views of the name are neither in its way nor replaced.
    pub fn create_table(
        &self,
        name: &[String],
        if_exists: IfExists,
        definition: TableDefinition,
    ) -> Result<()> {
        let mode = match if_exists {
            IfExists::Replace => SaveMode::Overwrite,
            IfExists::Keep => SaveMode::Ignore,
            IfExists::Fail => SaveMode::ErrorIfExists,
        };
        self.create_or_append(name, mode, &definition, false)
    }

    /// A DataFrame's `saveAsTable`, whose rows are the definition's query.
    pub fn save_as_table(
        &self,
        name: &[String],
        mode: SaveMode,
        definition: &TableDefinition,
    ) -> Result<()> {
        self.create_or_append(name, mode, definition, true)
    }

    fn create_or_append(
        &self,
        name: &[String],
        mode: SaveMode,
        definition: &TableDefinition,
        is_from_writer: bool,
    ) -> Result<()> {
        let rows = definition.query.clone().map(|query| self.analyse(query)).transpose()?;
        check_properties(&definition.properties)?;
        if let Some(files) = self.path_table(name, &definition.files.options)
            && self.capabilities(&files).is_ok_and(|able| able.is_versioned)
        {
            let definition = TableDefinition { files, ..definition.clone() };
            return self.define(&definition, mode, rows.as_ref(), JUST_COMMIT);
        }
        let overwrites_in_part = |table: &TableMetadata| {
            let format = self.format(&table.files);
            format.is_ok_and(|format| format.overwrites_in_part(&definition.files.options))
        };
        let ident = &self.table_ident(name)?;
        self.retrying(TABLE_CHANGED, || match (self.load(ident)?, mode, &rows) {
            (Some(_), SaveMode::Ignore, _) => Ok(()),
            (Some(_), SaveMode::ErrorIfExists, _) => Err(already_exists(ident)),
            (Some(Entry::Table(table)), _, Some(rows))
                if mode == SaveMode::Append || is_from_writer && overwrites_in_part(&table) =>
            {
                self.write_by_name(&self.handle(ident, &table), mode, definition, rows)
            }
            (Some(old), ..)
                if old.table().is_none() && (!is_from_writer || mode == SaveMode::Append) =>
            {
                Err(crate::views::expects_table("This write", name))
            }
            (old, ..) => {
                if let Some(Entry::View(_)) = old {
                    self.require_readable(ident)?;
                }
                self.create(ident, old, mode, definition.clone(), rows.as_ref())
            }
        })
    }

    /// `saveAsTable` into a table that exists. What the writer says of the table must be so.
    fn write_by_name(
        &self,
        handle: &Arc<TableHandle>,
        mode: SaveMode,
        definition: &TableDefinition,
        rows: &Arc<Frame>,
    ) -> Result<()> {
        let (table, Layout { columns, partitioned_by }) = (&handle.table, self.layout(handle)?);
        let (DataSource { format, paths, options }, asked) =
            (&definition.files, &definition.partitioned_by);
        let Some(ident) = &handle.ident else { return Ok(()) };
        if !format.is_empty() && !self.format(&table.files)?.is_named(format) {
            return Err(mismatch(ident, "format", &table.files.format, format));
        }
        if !paths.is_empty() {
            let (has, given) =
                (table.files.paths.concat(), self.external_folder(&definition.files, ident, true)?);
            if has != given {
                return Err(mismatch(ident, "location", &has, &given));
            }
        }
        let lower = |names: &[String]| names.join(", ").to_lowercase();
        if !asked.is_empty() && lower(asked) != lower(&partitioned_by) {
            return Err(mismatch(ident, "partitioning", &lower(&partitioned_by), &lower(asked)));
        }
        if !self.capabilities(&table.files)?.evolves_columns {
            let given = rows.columns().map(|(name, ..)| name).collect_vec();
            match_fields(&given, &columns, FieldMatch::Name, None)?;
        }
        let (overwrite, options) = (mode == SaveMode::Overwrite, options.clone());
        let insert =
            Insert { by_name: true, is_from_writer: true, overwrite, options, ..Insert::default() };
        self.insert_into(handle, &insert, rows)
    }

    fn create(
        &self,
        ident: &TableIdent,
        old: Option<Entry>,
        mode: SaveMode,
        mut definition: TableDefinition,
        rows: Option<&Arc<Frame>>,
    ) -> Result<()> {
        if definition.is_external && definition.files.paths.is_empty() {
            let message = "CREATE EXTERNAL TABLE needs a LOCATION.";
            return Err(SparkError::new("CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION", message));
        }
        self.require_database(&ident.namespace)?;
        let replaced = old.as_ref().and_then(Entry::table);
        let mut table = self.locate(ident, replaced.map(|table| &**table), &mut definition)?;
        let capabilities = self.capabilities(&table.files)?;
        let is_in_place = replaced.is_some_and(|old| old.files.paths == table.files.paths);
        let needs_empty_folder = match table.is_managed {
            true => !is_in_place && !table.is_held(),
            false => {
                !capabilities.keeps_definition && rows.is_some() && mode != SaveMode::Overwrite
            }
        };
        let query_columns = rows.map(|rows| rows.table_columns());
        let layout =
            match (capabilities.keeps_definition, definition.schema.clone().or(query_columns)) {
                (true, _) => None,
                (_, Some(columns)) => {
                    let partitioned_by = definition.partitioned_by.clone();
                    Some(self.file_columns(&table.files, Layout { columns, partitioned_by })?)
                }
                (_, None) => Some(self.inferred_layout(&table, &definition)?),
            };
        if let Some(Layout { columns, partitioned_by }) = layout {
            // As in Spark, folders that are already there count only once they are recovered.
            let is_declared = definition.schema.is_some() || rows.is_some();
            table.partitions = (is_declared && !partitioned_by.is_empty()).then(BTreeSet::new);
            (table.columns, table.partitioned_by) = (Some(columns), Some(partitioned_by));
        }
        let overwrites_external = rows.is_some() && !table.is_managed && !needs_empty_folder;
        let mut creation = Creation { ident, old, table, needs_empty_folder, overwrites_external };
        if needs_empty_folder {
            self.change_entry(ident, |claim| {
                creation.check_entry(claim.entry())?;
                self.require_empty(&creation.table.files, creation.table.is_managed)
            })?;
        }
        let rows = match (rows, &creation.table.columns) {
            (Some(rows), Some(columns)) => Some(self.created_rows(rows, columns)?),
            (rows, _) => rows.cloned(),
        };
        if creation.table.is_held() {
            creation.table.held = self.hold(rows.iter().map(|rows| rows.relation()))?;
        }
        let is_stored = Cell::new(false);
        let committer = |written, commit: Commit| {
            self.commit_creation(&creation, written, commit).map(|()| is_stored.set(true))
        };
        self.fill(&creation, mode, &definition, rows.as_ref(), &committer)?;
        if is_stored.get() { Ok(()) } else { committer(BTreeSet::new(), Box::new(|| Ok(()))) }
    }

    /// The new table without its columns. The definition gets its format and its folder.
    fn locate(
        &self,
        ident: &TableIdent,
        replaced: Option<&TableMetadata>,
        definition: &mut TableDefinition,
    ) -> Result<TableMetadata> {
        let adopts = definition.schema.is_none() && definition.query.is_none();
        let is_versioned =
            |files: &DataSource| self.capabilities(files).is_ok_and(|able| able.is_versioned);
        let (files, old_versioned) =
            (&mut definition.files, replaced.filter(|old| is_versioned(&old.files)));
        if files.format.is_empty() {
            let usual = self.settings().text(known::DEFAULT_FORMAT).unwrap_or_default();
            files.format = old_versioned.map_or(usual, |old| &old.files.format).to_lowercase();
        }
        let format = self.format(files)?;
        let (capabilities, old_versioned) =
            (format.capabilities(), old_versioned.filter(|old| format.is_named(&old.files.format)));
        let (mut id, mut is_managed) = (Some(uuid::Uuid::new_v4().to_string()), false);
        if !files.paths.is_empty() {
            files.paths = vec![self.external_folder(files, ident, adopts)?];
        }
        match (old_versioned, replaced.filter(|old| old.is_managed && !old.is_held())) {
            // Replacing a versioned table adds a version to it, wherever it lies.
            (Some(old), _) if files.paths.is_empty() || files.paths == old.files.paths => {
                (id, is_managed) = (old.id.clone(), old.is_managed);
                files.paths.clone_from(&old.files.paths);
            }
            (Some(old), _) => {
                return Err(mismatch(
                    ident,
                    "location",
                    &old.files.paths.concat(),
                    &files.paths.concat(),
                ));
            }
            _ if capabilities.is_remote || !files.paths.is_empty() => {}
            (_, Some(old)) if capabilities.is_versioned || is_versioned(&old.files) => {
                let (old, new) = (&old.files.format, format.name());
                let what =
                    format!("replacing a managed {old} table by a {new} table. Drop it first");
                return Err(SparkError::unsupported(what));
            }
            (_, Some(old)) => (is_managed, files.paths) = (true, old.files.paths.clone()),
            (_, None) => {
                // The executors can hold only the rows of plain files.
                let usual =
                    capabilities.keeps_definition.then(|| Location::parse("spark-warehouse"));
                let root = self.tables_folder()?.or(usual.transpose()?);
                files.paths.extend(root.map(|root| self.managed_folder(&root, ident)).transpose()?);
                is_managed = true;
            }
        }
        let mut files = files.clone();
        files.options.retain(|name, _| {
            let name = name.as_str();
            !(OF_ONE_WRITE.contains(&name) || format.options_of_one_write().contains(&name))
        });
        let (properties, comment) = (definition.properties.clone(), definition.comment.clone());
        Ok(TableMetadata { id, files, properties, comment, is_managed, ..TableMetadata::default() })
    }

    /// The layout as a table of plain files keeps it, with the partition columns last and, as in
    /// Spark, NULL allowed anywhere. Refuses one that
    /// the files could not hold.
    pub(super) fn file_columns(
        &self,
        files: &DataSource,
        Layout { columns, partitioned_by }: Layout,
    ) -> Result<Layout> {
        check_unique(&columns).and(check_unique_names(partitioned_by.iter()))?;
        let partition_column =
            |name: &String| match columns.iter().find(|column| same_name(column.name(), name)) {
                Some(column) if types::parts(column.data_type()).is_empty() => Ok(column),
                Some(_) => Err(SparkError::new(
                    "INVALID_PARTITION_COLUMN_DATA_TYPE",
                    format!("The nested column `{name}` cannot name a folder."),
                )),
                None => Err(SparkError::new(
                    "COLUMN_NOT_DEFINED_IN_TABLE",
                    format!("The table has no column `{name}` to be partitioned by."),
                )),
            };
        let last: Vec<_> = partitioned_by.iter().map(partition_column).try_collect()?;
        let stored =
            columns.iter().filter(|column| !last.contains(column)).map(nullable).collect_vec();
        if stored.is_empty() {
            let message = "A table needs a column that is not a partition column.";
            return Err(SparkError::new("ALL_PARTITION_COLUMNS_NOT_ALLOWED", message));
        }
        let format = self.format(files)?;
        if !files.paths.is_empty() {
            format.check_columns(&super::plain_fields(&stored.clone().into()))?;
        }
        Ok(Layout {
            partitioned_by: last.iter().map(|column| column.name().clone()).collect(),
            columns: stored.into_iter().chain(last.into_iter().map(nullable)).collect(),
        })
    }

    /// Takes the columns from the files that are there.
    fn inferred_layout(
        &self,
        table: &TableMetadata,
        definition: &TableDefinition,
    ) -> Result<Layout> {
        if !definition.partitioned_by.is_empty() {
            let message =
                "A table with no list of columns takes its partition columns from its folders.";
            return Err(SparkError::new("SPECIFY_PARTITION_IS_NOT_ALLOWED", message));
        }
        let no_files = || {
            let message = "A table needs its columns, a query, or a location that has files.";
            SparkError::new("UNABLE_TO_INFER_SCHEMA", message)
        };
        if table.is_managed {
            return Err(no_files());
        }
        let found = self.snapshot(table).map_err(|error| match error.is("PATH_NOT_FOUND") {
            true => SparkError { message: error.message, ..no_files() },
            false => error,
        })?;
        Layout::of(&*found)
    }

    fn created_rows(&self, rows: &Arc<Frame>, columns: &Fields) -> Result<Arc<Frame>> {
        let rules =
            Rules { fields: FieldMatch::Name, policy: self.store_policy()?, ..Rules::UNCHANGED };
        self.conformed(rows, columns, rules)
    }

    /// Writes the new table's first rows, or its empty log.
    fn fill(
        &self,
        Creation { table, needs_empty_folder, .. }: &Creation,
        mode: SaveMode,
        definition: &TableDefinition,
        rows: Option<&Arc<Frame>>,
        committer: Committer,
    ) -> Result<()> {
        // Whether others have come first is settled under the claim.
        let mode = if *needs_empty_folder { SaveMode::Append } else { mode };
        let capabilities = self.capabilities(&table.files)?;
        match rows {
            _ if table.is_held() => Ok(()),
            // The catalog's lock is not held for as long as another system may take.
            _ if capabilities.is_remote => {
                self.define(definition, mode, rows, JUST_COMMIT)?;
                self.snapshot(table).map(drop)
            }
            _ if capabilities.keeps_definition => self.define(definition, mode, rows, committer),
            Some(rows) => {
                let save =
                    Save::new(definition.files.clone(), mode, table.partition_columns().to_vec());
                // Nothing of a managed table outlasts its replacement.
                let (intent, is_static) = (WriteIntent::Define, table.is_managed);
                self.write(rows, &Save { intent, is_static, ..save }, committer)
            }
            None if table.is_managed => {
                committer(BTreeSet::new(), Box::new(|| self.remove_files(table)))
            }
            None => Ok(()),
        }
    }

    /// Creates or replaces a table that keeps its own definition, or checks the one that is there.
    fn define(
        &self,
        definition: &TableDefinition,
        mode: SaveMode,
        rows: Option<&Arc<Frame>>,
        committer: Committer,
    ) -> Result<()> {
        let TableDefinition { files, partitioned_by, properties, schema, .. } = definition.clone();
        let save = Save::new(files.clone(), mode, partitioned_by);
        let save = Save { properties, intent: WriteIntent::Define, ..save };
        let (format, columns) = match (rows, schema) {
            (Some(rows), _) => return self.write(rows, &save, committer),
            (None, Some(columns)) => (self.format(&files)?, columns),
            (None, None) => return self.snapshot(&TableMetadata::of(files, None)).map(drop),
        };
        let create = || {
            let request = self.write_request(&save, columns.clone())?;
            let write = format.begin_create(request, self.settings())?;
            write.map_or(Ok(()), |write| self.finish_write(&files, write, None, None, committer))
        };
        self.retrying(WRITE_CONFLICT, create).map_err(|error| named_by(format, error))
    }

    fn commit_creation(
        &self,
        creation: &Creation,
        written: BTreeSet<String>,
        commit: Commit,
    ) -> Result<()> {
        let (ident, mut table) = (creation.ident, creation.table.clone());
        self.change_entry(ident, |claim| {
            creation.check_entry(claim.entry())?;
            // A table that keeps its definition may have begun to, and settles its own conflicts.
            if creation.needs_empty_folder && !self.capabilities(&table.files)?.keeps_definition {
                self.require_empty(&table.files, table.is_managed)?;
            }
            let replaced = claim.entry().and_then(Entry::table);
            let is_in_place = replaced.is_some_and(|old| old.files.paths == table.files.paths);
            if let Some(old) = replaced.filter(|old| is_in_place && old.partitions.is_some()) {
                // After a crash the old entry shows the new rows, and must show all of them.
                let partitions = old.partitions.as_ref().map(|known| known | &written);
                let both = TableMetadata { partitions, ..TableMetadata::clone(old) };
                claim.store(Some(Entry::Table(both.into())))?;
            }
            let committed = commit();
            self.forget_table(ident);
            self.session.uncache_table(&Ident::Catalog(ident.clone()));
            committed?;
            if table.partitions.is_some() && !table.is_held() {
                table.partitions = Some(written);
            }
            if creation.overwrites_external && table.partitions.is_some() {
                table.partitions = Some(self.folders_with_files(&table).map_err(after_commit)?);
            }
            let holds_new = |old: &TableMetadata| {
                let (old, new) = (old.files.paths.concat(), table.files.paths.concat());
                format!("{new}/").starts_with(&format!("{old}/"))
            };
            let abandoned = replaced.filter(|old| !holds_new(old)).cloned();
            claim.store(Some(Entry::Table(table.into()))).map_err(after_commit)?;
            self.forget_table(ident);
            abandoned.map_or(Ok(()), |old| self.remove_files(&old))
        })
    }
}
