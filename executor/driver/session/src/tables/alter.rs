//! `ALTER TABLE`, and what every change of a table's entry has in common.

use firesteel_catalog::{Entry, TableMetadata};
use firesteel_storage::table::WRITE_CONFLICT;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{Field, Fields};
use firesteel_sql::tree::{Alteration, ObjectKind, Partition};
use firesteel_sql::{Result, SparkError};
use itertools::Itertools;

use super::create::{check_properties, check_unique};
use super::handle::Layout;
use super::read::table_behind;
use super::{TABLE_CHANGED, TableHandle, named_by};
use crate::Run;
use crate::names::Definition;
use crate::names::not_found;
use crate::views::{check_altered, expects_table};

impl Run<'_> {
    /// What a `statement` writes rows to: a table, a view that only reads a source, or ``format.`path` ``.
    pub(super) fn writable(&self, name: &[String], statement: &str) -> Result<Arc<TableHandle>> {
        let Some((ident, definition)) = self.try_find(name)? else {
            let files = self.path_table(name, &BTreeMap::new()).ok_or_else(|| not_found(name))?;
            return Ok(self.view_handle(TableMetadata::of(files, None)));
        };
        let handle = match &definition {
            Definition::FrameView(frame) => table_behind(frame),
            _ => self.handle_of(&ident, &definition),
        };
        handle.ok_or_else(|| expects_table(statement, name))
    }

    /// What any other `statement` for tables is aimed at: a table, or the path of a versioned table.
    pub(super) fn real_table(&self, name: &[String], statement: &str) -> Result<Arc<TableHandle>> {
        let handle = self.writable(name, statement)?;
        match self.try_find(name)? {
            Some((_, definition)) if definition.table().is_none() => {
                Err(expects_table(statement, name))
            }
            None if !self.capabilities(&handle.table.files)?.is_versioned => Err(not_found(name)),
            _ => Ok(handle),
        }
    }

    /// Applies `change` to the table's entry as it is now, while nobody else can change it. Fails with
    /// [`TABLE_CHANGED`] if the entry is no longer that table's.
    pub(super) fn update_table(
        &self,
        handle: &TableHandle,
        change: impl FnOnce(&mut TableMetadata) -> Result<()>,
    ) -> Result<()> {
        let Some(ident) = &handle.ident else { return Ok(()) };
        self.change_entry(ident, |claim| {
            let mut table = self.check_current(handle, ident, claim.entry())?.revised();
            let changed =
                change(&mut table).and_then(|()| claim.store(Some(Entry::Table(table.into()))));
            self.forget_table(ident);
            changed
        })
    }

    pub(crate) fn alter_table(
        &self,
        name: &[String],
        kind: ObjectKind,
        alteration: &Alteration,
    ) -> Result<()> {
        let statement = match alteration {
            Alteration::AddColumns(_) => "ALTER TABLE … ADD COLUMNS",
            Alteration::SetProperties(_) => "ALTER TABLE … SET TBLPROPERTIES",
            Alteration::AddPartitions { .. } => "ALTER TABLE … ADD PARTITION",
            Alteration::DropPartitions { .. } => "ALTER TABLE … DROP PARTITION",
            Alteration::RecoverPartitions { .. } => "MSCK REPAIR TABLE",
        };
        if kind == ObjectKind::View {
            check_altered(name, kind, &self.find(name)?.1)?;
            return Err(SparkError::unsupported(statement.replace("TABLE ", "VIEW ")));
        }
        self.retrying(TABLE_CHANGED, || {
            let handle = self.real_table(name, statement)?;
            let layout = self.layout(&handle)?;
            let specs = |partitions: &[Partition]| -> Result<Vec<_>> {
                partitions.iter().map(|given| self.partition_spec(given, &layout)).try_collect()
            };
            match (alteration, self.capabilities(&handle.table.files)?.keeps_definition) {
                (Alteration::AddColumns(new), true) => self.commit_columns(&handle, new),
                (_, true) => {
                    let format = &handle.table.files.format;
                    Err(SparkError::unsupported(format!("{statement} on {format} tables")))
                }
                (Alteration::AddColumns(new), _) => self.add_columns(&handle, new),
                (Alteration::SetProperties(new), _) => self.update_table(&handle, |table| {
                    check_properties(new)?;
                    table.properties.extend(new.clone());
                    Ok(())
                }),
                _ if layout.partitioned_by.is_empty() => Err(SparkError::new(
                    "NOT_A_PARTITIONED_TABLE",
                    format!("{statement} needs a table with partition columns."),
                )),
                (Alteration::AddPartitions { partitions, if_not_exists }, _) => {
                    self.add_partitions(&handle, &specs(partitions)?, *if_not_exists)
                }
                (Alteration::DropPartitions { partitions, if_exists }, _) => {
                    self.drop_partitions(&handle, &specs(partitions)?, *if_exists)
                }
                (Alteration::RecoverPartitions { adds, drops }, _) => {
                    self.recover_partitions(&handle, *adds, *drops)
                }
            }
        })
    }

    fn add_columns(&self, handle: &Arc<TableHandle>, new: &Fields) -> Result<()> {
        let widened = |table: &TableMetadata| {
            let columns = table.columns.iter().flatten().chain(new).cloned().collect();
            let partitioned_by = table.partition_columns().to_vec();
            Ok::<_, SparkError>(
                self.file_columns(&table.files, Layout { columns, partitioned_by })?.columns,
            )
        };
        if handle.table.is_held() {
            let columns = widened(&handle.table)?;
            let held = self.held_widened(handle, &columns)?;
            return self.rewrite_held(handle, |it| (it.columns, it.held) = (Some(columns), held));
        }
        self.update_table(handle, |table| {
            table.columns = Some(widened(table)?);
            Ok(())
        })
    }

    /// Adds columns to a table that keeps its own definition.
    fn commit_columns(&self, handle: &TableHandle, new: &Fields) -> Result<()> {
        let added = self.retrying(WRITE_CONFLICT, || {
            let read = self.snapshot(&handle.table)?;
            let new = new.iter().map(|field| Field::clone(field).with_nullable(true).into());
            let columns: Fields = read.columns()?.iter().cloned().chain(new).collect();
            check_unique(&columns)?;
            Ok(read.add_columns(columns, self.settings())?)
        });
        self.changes().record(&handle.targets);
        let format = self.format(&handle.table.files)?;
        added.map_err(|error| named_by(format, error))
    }
}
