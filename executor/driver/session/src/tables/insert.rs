//! Adds rows to a table that exists, or replaces some of its rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::Fields;
use firesteel_functions::StorePolicy;
use firesteel_functions::types::same_name;
use firesteel_sql::tree::{Expression, FieldMatch, Insert, Relation};
use firesteel_sql::{Frame, Result, SparkError, match_fields};
use firesteel_storage::{Replace, SaveMode, Storage};
use itertools::Itertools;

use super::conform::Rules;
use super::create::check_unique_names;
use super::partitions::PartitionSpec;
use super::save::Commit;
use super::{Save, TABLE_CHANGED, TableHandle};
use crate::Run;
use firesteel_catalog::{Entry, TableMetadata};
use firesteel_storage::table::WriteIntent;

/// The options of one write to a table of plain files. How the files are laid out is for the table's
/// own options to say, or else it could not read them.
const OF_ONE_WRITE: [&str; 4] = ["txnappid", "txnversion", "compression", "maxrecordsperfile"];

/// The error of a step that follows a write's commit point.
pub(super) fn after_commit(error: SparkError) -> SparkError {
    let message = format!("The catalog has not learnt of it: {}", error.message);
    SparkError::plain(message).with_commit(firesteel_sql::CommitFate::Committed)
}

impl Run<'_> {
    /// `INSERT`, `insertInto` and `writeTo`.
    pub fn insert(&self, insert: &Insert, query: Relation) -> Result<()> {
        self.retrying(TABLE_CHANGED, || {
            let handle = self.writable(&insert.name, "INSERT")?;
            let mut paths = handle.table.files.paths.iter().filter(|_| handle.ident.is_none());
            if let Some(pattern) = paths.find(|path| path.contains(['*', '?', '[', '{'])) {
                let message = format!("The pattern {pattern} is no folder to insert into.");
                return Err(SparkError::new("UNSUPPORTED_INSERT.MULTI_PATH", message));
            }
            let inserted = self.insert_into(&handle, insert, &self.analyse(query.clone())?);
            // A DataFrame's files are listed again after a write through its view.
            handle.catch_up(self.changes());
            inserted
        })
    }

    /// Takes no notice of the insert's name.
    pub(super) fn insert_into(
        &self,
        handle: &Arc<TableHandle>,
        insert: &Insert,
        rows: &Arc<Frame>,
    ) -> Result<()> {
        let (table, layout) = (&handle.table, self.layout(handle)?);
        let capabilities = self.capabilities(&table.files)?;
        let spec = self.partition_spec(&insert.partition, &layout)?;
        let rows = self.inserted_rows(table, &layout.columns, insert, rows, &spec)?;
        let overwrites = insert.overwrite || insert.replace_where.is_some();
        let mode = if overwrites { SaveMode::Overwrite } else { SaveMode::Append };
        let mut save = Save::new(table.files.clone(), mode, layout.partitioned_by);
        (save.fixed, save.replace_where) = (spec.spelt.clone(), insert.replace_where.clone());
        (save.intent, save.is_static) = (WriteIntent::Insert, insert.is_static);
        if !insert.is_from_writer {
            save.policy = self.store_policy()?;
        }
        let applies = |(name, value): &(String, String)| {
            capabilities.keeps_definition
                || OF_ONE_WRITE.contains(&name.as_str())
                // Spark ignores this here, so it may keep partitions but never remove more.
                || name == "partitionoverwritemode" && !value.eq_ignore_ascii_case("static")
                || Storage::is_key(name)
        };
        save.target.options.extend(insert.options.clone().into_iter().filter(applies));
        let replace = self.replaced(&save)?;
        let is_static = overwrites && matches!(replace, Replace::Under(_));
        let is_prefix = spec.spelt.iter().zip(&save.partitioned_by).all(|(it, name)| it.0 == *name);
        match (table.is_held(), overwrites) {
            (true, true) => {
                return self.overwrite_held(handle, &rows, (&spec, &replace), save.replace_where);
            }
            (true, false) => return self.append_held(handle, &rows),
            _ if is_static && capabilities.changes_rows => {
                save.replace_where = spec.condition().or(save.replace_where);
            }
            _ if is_static && !is_prefix => {
                let message =
                    "A partition column with no value cannot come before one with a value.";
                return Err(SparkError::new("INVALID_SQL_SYNTAX", message));
            }
            _ => {}
        }
        self.write(&rows, &save, &|mut written, commit| {
            written.extend(spec.is_complete.then(|| spec.path()));
            self.commit_to(handle, written, is_static.then_some(&spec), commit)
        })
    }

    /// The rows with the table's columns. By name, those of a table that evolves are left to its write.
    fn inserted_rows(
        &self,
        table: &TableMetadata,
        columns: &Fields,
        insert: &Insert,
        rows: &Arc<Frame>,
        spec: &PartitionSpec,
    ) -> Result<Arc<Frame>> {
        let is_fixed = |name: &str| spec.values.iter().any(|(fixed, _)| same_name(fixed, name));
        let open: Fields = columns.iter().filter(|it| !is_fixed(it.name())).cloned().collect();
        let (by_name, policy) = (insert.by_name, self.store_policy()?);
        let evolves = self.capabilities(&table.files)?.evolves_columns;
        let conformed = match &insert.columns[..] {
            _ if by_name && evolves => Ok(Arc::clone(rows)),
            [] if by_name => {
                let (columns, fields) = (FieldMatch::NameOrNull, FieldMatch::Name);
                self.conformed(rows, &open, Rules { columns, fields, policy })
            }
            [] => {
                let (columns, fields) = (FieldMatch::Position, FieldMatch::Position);
                self.conformed(rows, &open, Rules { columns, fields, policy })
            }
            listed => self.listed_rows(rows, listed, columns, &open, policy),
        };
        if spec.values.is_empty() {
            return conformed;
        }
        let rows = conformed.map_err(|error| match error.is("INSERT_COLUMN_ARITY_MISMATCH") {
            true => SparkError::new("INSERT_PARTITION_COLUMN_ARITY_MISMATCH", error.message),
            false => error,
        })?;
        let given = (0..rows.columns().count()).map(Expression::column);
        let fixed = spec.values.iter().map(|(name, value)| value.clone().aliased(name));
        let rows = self.analyse(rows.relation().select(given.chain(fixed)))?;
        if evolves { Ok(rows) } else { self.conformed(&rows, columns, Rules::UNCHANGED) }
    }

    /// The rows of an insert that lists its columns, with all of the `open` ones.
    fn listed_rows(
        &self,
        rows: &Arc<Frame>,
        listed: &[String],
        columns: &Fields,
        open: &Fields,
        policy: StorePolicy,
    ) -> Result<Arc<Frame>> {
        check_unique_names(listed.iter())?;
        let column = |name: &String| {
            columns.iter().find(|column| same_name(column.name(), name)).cloned().ok_or_else(|| {
                let message = format!("The table has no column `{name}`.");
                SparkError::new("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", message)
            })
        };
        let named: Vec<_> = listed.iter().map(column).try_collect()?;
        let given = rows.columns().map(|(name, ..)| name).collect_vec();
        match_fields(&given, &named, FieldMatch::Position, None)?;
        let items =
            listed.iter().enumerate().map(|(at, name)| Expression::column(at).aliased(name));
        let rows = self.analyse(rows.relation().select(items))?;
        self.conformed(&rows, open, Rules { policy, ..Rules::UNCHANGED })
    }

    /// Commits a write, unless the table has meanwhile left its name. The catalog gains the partitions
    /// that were `written`, and loses any others that were `replaced`.
    pub(super) fn commit_to(
        &self,
        handle: &TableHandle,
        written: BTreeSet<String>,
        replaced: Option<&PartitionSpec>,
        commit: Commit,
    ) -> Result<()> {
        let Some(ident) = &handle.ident else { return commit() };
        if self.capabilities(&handle.table.files)?.keeps_definition {
            // These settle their own conflicts, which may take long.
            self.check_current(handle, ident, self.catalog.load(ident)?.as_ref())?;
            return commit();
        }
        self.change_entry(ident, |claim| {
            let current = self.check_current(handle, ident, claim.entry())?;
            let store = |table: TableMetadata| claim.store(Some(Entry::Table(table.into())));
            let mut table = current.clone();
            // The new ones come first, so that no crash hides rows that have committed.
            if let Some(known) = table.partitions.as_mut().filter(|it| !it.is_superset(&written)) {
                known.extend(written.clone());
                store(table.clone())?;
            }
            commit()?;
            if let Some((known, spec)) = table.partitions.as_mut().zip(replaced) {
                *known = &(&*known - &spec.among(&*known)) | &written;
            }
            store(table.revised()).map_err(after_commit)
        })
    }
}
