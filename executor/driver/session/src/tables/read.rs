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
use firesteel_sql::tree::{DataSource, Expression, ExpressionKind, Relation, RelationKind, Source};
use firesteel_sql::{Frame, Result, SparkError};
use itertools::Itertools;

use super::handle::{Listed, Versions};
use super::{TableHandle, declared_row};
use crate::Run;
use crate::names::not_found;
use crate::rows::scan_as;
use firesteel_catalog::{Entry, TableMetadata};

/// Stands in a plan for a table, until the plan is about to run.
struct Live {
    handle: Arc<TableHandle>,
    /// The one that the plan was analysed with.
    first: Listed,
}

impl Live {
    fn of(scan: &TableScan) -> Option<&Self> {
        (scan.source.as_ref() as &dyn Any).downcast_ref()
    }
}

impl TableSource for Live {
    fn schema(&self) -> SchemaRef {
        self.first.leaf.schema()
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion_common::Result<Vec<TableProviderFilterPushDown>> {
        self.first.leaf.supports_filters_pushdown(filters)
    }
}

/// What a query has found so far, so that all its scans of one table read the same rows.
#[derive(Default)]
struct Found {
    /// Each keeps the handle whose address is its key.
    listings: HashMap<*const TableHandle, (Arc<TableHandle>, Listed)>,
    versions: Versions,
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

/// The table's columns in their order, read through `leaf`. With `files_as`, the last of the leaf's
/// fields follows under that name.
pub(super) fn relation(
    leaf: Arc<dyn TableSource>,
    listed: &Listed,
    files_as: Option<&str>,
) -> Relation {
    let (columns, stored) = (&listed.layout.columns, listed.leaf.schema());
    let (row, shape) = declared_row(columns);
    let width = match (&listed.places, files_as) {
        (_, Some(_)) => listed.names.len() - 1,
        (Some(places), _) => places.iter().max().map_or(0, |last| last + 1),
        (None, _) => columns.len(),
    };
    let names = listed.names[..width].iter().cloned().chain(files_as.map(Into::into)).collect();
    let scan = |shape| Relation::from(RelationKind::Source(Source { table: leaf, names, shape }));
    let Some(places) = &listed.places else { return scan(shape) };
    let mut shapes = vec![Shape::default(); width];
    let mut items = Vec::new();
    for (index, (column, place)) in columns.iter().zip(places).enumerate() {
        let (value, to, shape) =
            (Expression::column(*place), types::part(&row, index), shape.part(index));
        let value = if *stored.field(*place).data_type() == to { value } else { value.cast(&to) };
        shapes[*place].metadata.clone_from(&shape.metadata);
        let value = value.aliased(column.name()).into();
        let metadata = shape.metadata.clone();
        items.push(ExpressionKind::Declared { value, metadata, shape: Some(shape) }.into());
    }
    items.extend(files_as.map(|_| Expression::column(width)));
    scan(Shape::default().with_parts(shapes)).select(items)
}

impl Run<'_> {
    /// A DataFrame reader's source. `predicates` are its own conditions for its partitions.
    pub fn read(
        &self,
        files: DataSource,
        schema: Option<Fields>,
        predicates: Vec<String>,
    ) -> Result<Relation> {
        self.rows_of(&self.reader_handle(TableMetadata::of(files, schema), predicates))
    }

    pub(crate) fn rows_of(&self, handle: &Arc<TableHandle>) -> Result<Relation> {
        let first = self.listed(handle, &mut Versions::new())?;
        let live = Arc::new(Live { handle: Arc::clone(handle), first: first.clone() });
        Ok(relation(live, &first, None))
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
        if !found.listings.contains_key(&key) {
            let listed = self.listed(&handle, &mut found.versions)?;
            found.listings.insert(key, (handle, listed));
        }
        let Listed { leaf: source, names, .. } = found.listings[&key].1.clone();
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
            table.files.paths == old.table.files.paths
                && (table.is_held() || !table.files.paths.is_empty())
        };
        match self.load(ident)? {
            Some(Entry::Table(table)) if is_in_place(&table) => Ok(self.handle(ident, &table)),
            _ if old.table.is_managed => Err(not_found(&ident.parts())),
            _ => Ok(Arc::clone(old)),
        }
    }
}
