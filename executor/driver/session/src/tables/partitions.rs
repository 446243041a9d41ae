//! A table's partitions, and the statements that add, drop and recover them.
//!
//! As in Spark, the catalog lists the partitions of a table of plain files, and other folders are no
//! part of it. Where it has no such list, every folder counts.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::AsArray;
use firesteel_functions::StorePolicy;
use firesteel_functions::types::{self, same_name};
use firesteel_sql::tree::{
    Expression, ExpressionKind, FieldMatch, Logical, Partition, Relation, RelationKind,
};
use firesteel_sql::{Position, Result, SparkError};
use firesteel_storage::partition_path;
use itertools::Itertools;

use super::TableHandle;
use super::handle::Layout;
use crate::Run;
use firesteel_catalog::TableMetadata;

/// `PARTITION (…)`: values for some partition columns, in the table's order.
#[derive(Clone, Default)]
pub(super) struct PartitionSpec {
    /// Each column's name, and its value as the column stores it.
    pub values: Vec<(String, Expression)>,
    /// The same, as folders' names spell them.
    pub spelt: Vec<(String, Option<String>)>,
    /// Whether every partition column has a value.
    pub is_complete: bool,
}

impl PartitionSpec {
    /// Such as `year=2024/month=1`.
    pub fn path(&self) -> String {
        partition_path(self.spelt.iter().map(|(name, value)| (name, value)))
    }

    /// Picks the folders that have all of the values.
    pub fn among<'a>(&self, folders: impl IntoIterator<Item = &'a String>) -> BTreeSet<String> {
        let path = self.path();
        let has_all = |folder: &&String| {
            path.split_terminator('/').all(|part| folder.split('/').contains(&part))
        };
        folders.into_iter().filter(has_all).cloned().collect()
    }

    /// What the partition's rows meet. `None` if it has no value, and so every row.
    pub fn condition(&self) -> Option<Expression> {
        let equal = |(name, value): &(String, Expression)| {
            let column = ExpressionKind::Name(vec![name.clone()]).into();
            Expression::call("<=>", vec![column, value.clone()], Position::NOWHERE)
        };
        let operands = self.values.iter().map(equal).collect_vec();
        (!operands.is_empty())
            .then(|| ExpressionKind::Logical { operator: Logical::And, operands }.into())
    }

    pub fn not_found(&self) -> SparkError {
        SparkError::new(
            "PARTITIONS_NOT_FOUND",
            format!("The table has no partition {}.", self.path()),
        )
    }
}

impl Run<'_> {
    /// Refuses a column that is no partition column, and a value that its column cannot take.
    pub(super) fn partition_spec(
        &self,
        given: &Partition,
        layout: &Layout,
    ) -> Result<PartitionSpec> {
        let is_known = |name| layout.partitioned_by.iter().any(|column| same_name(column, name));
        if let Some((name, _)) = given.iter().find(|(name, _)| !is_known(name)) {
            let message = format!("`{name}` is no partition column of the table.");
            return Err(SparkError::new("PARTITIONS_NOT_FOUND", message));
        }
        if let Some((name, _)) = given.iter().duplicates_by(|(name, _)| name.to_lowercase()).next()
        {
            return Err(SparkError::new(
                "DUPLICATE_KEY",
                format!("Found duplicate keys `{name}`."),
            ));
        }
        let policy = match self.store_policy()? {
            StorePolicy::Legacy => StorePolicy::Legacy,
            _ => StorePolicy::Explicit,
        };
        let value = |name: &String| {
            let written = given.iter().find(|(other, _)| same_name(other, name))?.1.clone()?;
            let column = layout.columns.iter().find(|column| same_name(column.name(), name))?;
            let value = written.cast(&types::STRING).assigned(column, policy, FieldMatch::Position);
            Some((name.clone(), value))
        };
        let values = layout.partitioned_by.iter().filter_map(value).collect_vec();
        if values.is_empty() {
            return Ok(PartitionSpec::default());
        }
        let texts = values.iter().map(|(_, value)| value.clone().cast(&types::STRING));
        let texts = self.texts(Relation::from(RelationKind::OneRow).select(texts))?.concat();
        if texts.iter().flatten().any(String::is_empty) {
            let message = "A partition's value cannot be the empty string.";
            return Err(SparkError::new("INVALID_PARTITION_SPEC", message));
        }
        let spelt = values.iter().map(|(name, _)| name.clone()).zip(texts).collect();
        Ok(PartitionSpec {
            is_complete: values.len() == layout.partitioned_by.len(),
            values,
            spelt,
        })
    }

    /// Collects rows of strings.
    fn texts(&self, rows: Relation) -> Result<Vec<Vec<Option<String>>>> {
        let mut all = Vec::new();
        for batch in self.collect(&*self.analyse(rows)?)? {
            let mut columns =
                batch.columns().iter().map(|it| it.as_string_view().iter()).collect_vec();
            let mut row = || columns.iter_mut().map(|it| it.next()?.map(str::to_owned)).collect();
            all.extend((0..batch.num_rows()).map(|_| row()));
        }
        Ok(all)
    }

    /// The paths of the table's partitions within it.
    pub(super) fn partitions(&self, handle: &Arc<TableHandle>) -> Result<BTreeSet<String>> {
        let table = &handle.table;
        match table.is_held() {
            false => self.folders(table),
            true => {
                let names = table.partition_columns();
                let name =
                    |name: &String| Expression::from(ExpressionKind::Name(vec![name.clone()]));
                let values = names.iter().map(|column| name(column).cast(&types::STRING));
                let rows = RelationKind::Distinct(self.rows_of(handle)?.select(values).into());
                let rows = self.texts(rows.into())?;
                let with_rows = rows.iter().map(|row| partition_path(names.iter().zip(row)));
                Ok(with_rows.chain(table.partitions.iter().flatten().cloned()).collect())
            }
        }
    }

    /// The partitions that the catalog lists, or else all that have files.
    pub(super) fn folders(&self, table: &TableMetadata) -> Result<BTreeSet<String>> {
        table.partitions.clone().map_or_else(|| self.folders_with_files(table), Ok)
    }

    /// Whether or not the catalog lists them.
    pub(super) fn folders_with_files(&self, table: &TableMetadata) -> Result<BTreeSet<String>> {
        Ok(self.snapshot(&TableMetadata { partitions: None, ..table.clone() })?.partitions()?)
    }

    /// `ALTER TABLE … ADD PARTITION`
    pub(super) fn add_partitions(
        &self,
        handle: &Arc<TableHandle>,
        specs: &[PartitionSpec],
        if_not_exists: bool,
    ) -> Result<()> {
        if !specs.iter().all(|spec| spec.is_complete) {
            let columns = handle.table.partition_columns().join(", ");
            let message = format!("A new partition needs a value for each of ({columns}).");
            return Err(SparkError::new("INVALID_PARTITION_SPEC", message));
        }
        let held = handle.table.is_held().then(|| self.partitions(handle)).transpose()?;
        self.update_table(handle, |table| {
            let known = held.clone().map_or_else(|| self.folders(table), Ok)?;
            let mut paths = specs.iter().map(PartitionSpec::path);
            if let Some(path) = paths.clone().find(|path| !if_not_exists && known.contains(path)) {
                let message = format!("The table already has the partition {path}.");
                return Err(SparkError::new("PARTITIONS_ALREADY_EXIST", message));
            }
            let listed = if held.is_some() { BTreeSet::new() } else { known };
            table.partitions.get_or_insert(listed).extend(&mut paths);
            Ok(())
        })
    }

    /// `ALTER TABLE … DROP PARTITION`. The files of an external table stay.
    pub(super) fn drop_partitions(
        &self,
        handle: &Arc<TableHandle>,
        specs: &[PartitionSpec],
        if_exists: bool,
    ) -> Result<()> {
        // Only Hive's catalog takes values for some columns to mean every partition that has them.
        let takes_partial = crate::session::asks_for_hive(self.settings())?;
        let (specs, partial): (Vec<_>, Vec<_>) =
            specs.iter().cloned().partition(|spec| spec.is_complete || takes_partial);
        let named = |known: &BTreeSet<String>| {
            let absent = specs.iter().filter(|spec| spec.among(known).is_empty());
            match absent.chain(&partial).next().filter(|_| !if_exists) {
                Some(missing) => Err(missing.not_found()),
                None => {
                    Ok(specs.iter().flat_map(|spec| spec.among(known)).collect::<BTreeSet<_>>())
                }
            }
        };
        if handle.table.is_held() {
            let (dropped, held) =
                (named(&self.partitions(handle)?)?, self.held_outside(handle, &specs)?);
            return self.rewrite_held(handle, |table| {
                table.partitions.iter_mut().for_each(|added| *added = &*added - &dropped);
                table.held = held;
            });
        }
        self.update_table(handle, |table| {
            let known = self.folders(table)?;
            let dropped = named(&known)?;
            table.partitions = Some(&known - &dropped);
            if table.is_managed { self.empty_folders(table, dropped) } else { Ok(()) }
        })
    }

    /// `MSCK REPAIR TABLE`
    pub(super) fn recover_partitions(
        &self,
        handle: &TableHandle,
        adds: bool,
        drops: bool,
    ) -> Result<()> {
        if handle.table.is_held() {
            return Ok(());
        }
        self.update_table(handle, |table| {
            let found = self.folders_with_files(table)?;
            let known = table.partitions.get_or_insert_with(|| found.clone());
            known.retain(|folder| !drops || found.contains(folder));
            known.extend(found.into_iter().filter(|_| adds));
            Ok(())
        })
    }
}
