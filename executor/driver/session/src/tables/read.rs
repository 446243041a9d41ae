//! A table as a relation, which reads what the table holds when its query runs.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{FieldRef, Fields, SchemaRef};
use datafusion_common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion_expr::{Expr, LogicalPlan, TableProviderFilterPushDown, TableScan, TableSource};
use firesteel_functions::types::same_name;
use firesteel_functions::{Shape, types};
use firesteel_sql::plan::RecursiveTable;
use firesteel_sql::tree::{Expression, ExpressionKind, Files, Relation, RelationKind, Source};
use firesteel_sql::{Frame, Result, SparkError};
use firesteel_storage::delta::Content;
use itertools::Itertools;

use super::handle::{DeltaVersions, Snapshot};
use super::{Kind, TableHandle, TableMetadata, declared_row};
use crate::Run;
use crate::catalog::Definition;
use crate::names::not_found;
use crate::rows::scan_as;

/// Stands in a plan for a table, until the plan is about to run.
struct Live {
    handle: Arc<TableHandle>,
    /// The one that the plan was analysed with.
    first: Snapshot,
}

impl Live {
    fn of(scan: &TableScan) -> Option<&Self> {
        (scan.source.as_ref() as &dyn Any).downcast_ref()
    }
}

impl TableSource for Live {
    fn schema(&self) -> SchemaRef {
        self.first.source.schema()
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion_common::Result<Vec<TableProviderFilterPushDown>> {
        self.first.source.supports_filters_pushdown(filters)
    }
}

/// What a query has found so far, so that all its scans of one table read the same rows.
#[derive(Default)]
struct Found {
    /// Each keeps the handle whose address is its key.
    snapshots: HashMap<*const TableHandle, (Arc<TableHandle>, Snapshot)>,
    versions: DeltaVersions,
}

/// The tables that an analysed plan reads. `known` may answer for a part of the plan.
pub(crate) fn tables_of(
    plan: &LogicalPlan,
    known: &dyn Fn(&LogicalPlan) -> Option<Vec<Arc<TableHandle>>>,
) -> Result<Vec<Arc<TableHandle>>> {
    let mut tables = Vec::new();
    plan.apply_with_subqueries(|node| {
        if let Some(known) = known(node) {
            tables.extend(known);
            return Ok(TreeNodeRecursion::Jump);
        }
        if let LogicalPlan::TableScan(scan) = node {
            tables.extend(Live::of(scan).map(|live| Arc::clone(&live.handle)));
            for inner in RecursiveTable::of(scan).iter().flat_map(|it| [&it.anchor, &it.step]) {
                tables.extend(tables_of(inner, known)?);
            }
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(tables.into_iter().unique_by(Arc::as_ptr).collect())
}

/// The table that a DataFrame reads, if it does nothing else.
pub(super) fn table_behind(frame: &Frame) -> Option<Arc<TableHandle>> {
    let live: &Live = (frame.source()?.table.as_ref() as &dyn Any).downcast_ref()?;
    Some(Arc::clone(&live.handle))
}

/// Any column past `names` is the files' metadata.
fn scan(table: Arc<dyn TableSource>, names: Vec<String>, shape: Shape) -> Relation {
    RelationKind::Source(Source { table, names, shape }).into()
}

/// A version's columns in their order. With `shows_files`, the files' metadata comes last.
pub(super) fn delta_rows(
    table: Arc<dyn TableSource>,
    content: &Content,
    columns: &Fields,
    shows_files: Option<&str>,
) -> Relation {
    let stored = content.table.columns();
    let names = stored.iter().map(|field| field.name().clone()).chain(shows_files.map(Into::into));
    let (row, shape) = declared_row(columns);
    let column = |(index, (field, place)): (usize, (&FieldRef, &usize))| {
        let (value, to) = (Expression::column(*place), types::part(&row, index));
        let value = if *stored[*place].data_type() == to { value } else { value.cast(&to) };
        ExpressionKind::Declared {
            value: value.aliased(field.name()).into(),
            metadata: shape.part(index).metadata,
            shape: Some(shape.part(index)),
        }
        .into()
    };
    let items = columns.iter().zip(&content.places).enumerate().map(column);
    let mut shapes = vec![Shape::default(); stored.len()];
    for (index, place) in content.places.iter().enumerate() {
        shapes[*place].metadata = shape.part(index).metadata;
    }
    scan(table, names.collect(), Shape::default().with_parts(shapes))
        .select(items.chain(shows_files.map(|_| Expression::column(columns.len()))))
}

impl Run<'_> {
    /// A DataFrame reader's source. `predicates` are the conditions of a database's partitions.
    pub fn read(
        &self,
        files: Files,
        schema: Option<Fields>,
        predicates: Vec<String>,
    ) -> Result<Relation> {
        self.rows_of(&TableHandle::of_reader(TableMetadata::of(files, schema), predicates))
    }

    pub(crate) fn rows_of(&self, handle: &Arc<TableHandle>) -> Result<Relation> {
        let first = self.snapshot(handle, &mut DeltaVersions::new())?;
        let live = Arc::new(Live { handle: Arc::clone(handle), first: first.clone() });
        if let Some((version, content)) = &first.delta {
            return Ok(delta_rows(live, content, &version.columns()?, None));
        }
        let shown = first.files().map_or(first.names.len(), |files| files.columns().len());
        let shape = match (&handle.table.columns, first.files()) {
            (Some(columns), _) if handle.table.partitioned_by.is_some() => declared_row(columns).1,
            (_, Some(files)) => files.shape(),
            _ => Shape::default(),
        };
        Ok(scan(live, first.names[..shown].to_vec(), shape))
    }

    /// The plan, with each table as it is now.
    pub(crate) fn refreshed(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        self.refresh_scans(plan, &mut Found::default())
    }

    fn refresh_scans(&self, plan: LogicalPlan, found: &mut Found) -> Result<LogicalPlan> {
        let plan = plan.transform_up_with_subqueries(|node| {
            let LogicalPlan::TableScan(scan) = &node else { return Ok(Transformed::no(node)) };
            match Live::of(scan) {
                Some(live) => Ok(Transformed::yes(self.refresh_scan(scan, live, found)?)),
                None => RecursiveTable::rewrite(node, |plan| self.refresh_scans(plan, found)),
            }
        })?;
        Ok(plan.data)
    }

    /// Refuses a table that has lost one of the scan's columns.
    fn refresh_scan(
        &self,
        scan: &TableScan,
        live: &Live,
        found: &mut Found,
    ) -> Result<LogicalPlan> {
        let handle = self.current_handle(&live.handle)?;
        let key = Arc::as_ptr(&handle);
        if !found.snapshots.contains_key(&key) {
            let snapshot = self.snapshot(&handle, &mut found.versions)?;
            found.snapshots.insert(key, (handle, snapshot));
        }
        let Snapshot { source, names, .. } = found.snapshots[&key].1.clone();
        let (old, new) = (live.schema(), source.schema());
        if old == new {
            return Ok(LogicalPlan::TableScan(TableScan { source, ..scan.clone() }));
        }
        let place = |(name, field): (&String, &FieldRef)| {
            let place = names.iter().position(|other| same_name(other, name));
            place.filter(|place| new.field(*place).data_type() == field.data_type()).ok_or_else(
                || {
                    let message = format!(
                        "The column `{name}` has left its table, or changed its type, since this \
                     DataFrame was created. Create it again."
                    );
                    SparkError::new(
                        "INCOMPATIBLE_TABLE_CHANGE_AFTER_ANALYSIS.COLUMNS_MISMATCH",
                        message,
                    )
                },
            )
        };
        let places: Vec<_> = live.first.names.iter().zip(old.fields()).map(place).try_collect()?;
        scan_as(scan.table_name.clone(), source, &places, &scan.projected_schema)
    }

    /// A table's handle after whatever has become of its entry. An external table's files outlast that.
    fn current_handle(&self, old: &Arc<TableHandle>) -> Result<Arc<TableHandle>> {
        let Some(ident) = &old.ident else { return Ok(Arc::clone(old)) };
        let is_in_place = |table: &TableMetadata| {
            table.files.paths == old.table.files.paths && table.kind() != Kind::Database
        };
        match self.load(ident)? {
            Some(Definition::Table(table)) if is_in_place(&table) => Ok(self.handle(ident, &table)),
            _ if old.table.is_managed => {
                Err(not_found(&[ident.database.clone(), ident.name.clone()]))
            }
            _ => Ok(Arc::clone(old)),
        }
    }
}
