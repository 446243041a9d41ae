//! Tables whose rows only the executors hold. A pod with no warehouse has nowhere else for them.

use firesteel_catalog::{HeldRows, TableMetadata};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Fields;
use datafusion_expr::TableSource;
use firesteel_planner::Kept;
use firesteel_sql::plan::LocalTable;
use firesteel_sql::tree::Expression;
use firesteel_sql::tree::{
    ExpressionKind, FrameOperation, JoinCriteria, JoinKind, Logical, Relation, RelationKind,
};
use firesteel_sql::{Frame, Result, compose};
use firesteel_storage::Replace;
use itertools::Itertools;

use super::conform::Rules;
use super::handle::{Layout, Listed};
use super::partitions::PartitionSpec;
use super::{TableHandle, declared_row, table_changed};
use crate::{Run, positional};

/// The rows for which the condition is not true.
pub(super) fn without(rows: Relation, condition: Expression) -> Result<Relation> {
    Ok(rows.then(FrameOperation::Filter(compose("NOT (:a <=> true)", [condition])?)))
}

impl Run<'_> {
    pub(super) fn open_held(&self, table: &TableMetadata) -> Result<Listed> {
        let columns = table.columns.clone().unwrap_or_default();
        let schema = positional(&declared_row(&columns).0);
        let parts = table.held.0.iter().map(|part| Relation::clone(part)).collect_vec();
        let source: Arc<dyn TableSource> = match &parts[..] {
            [] => Arc::new(LocalTable(RecordBatch::new_empty(schema))),
            [Relation { kind: RelationKind::Source(only), .. }] => Arc::clone(&only.table),
            _ => Arc::new(Kept::new(self.plan(&*self.analyse(Relation::union(parts))?)?, schema)),
        };
        let names = columns.iter().map(|column| column.name().clone()).collect();
        let layout = Layout { columns, partitioned_by: table.partition_columns().to_vec() };
        Ok(Listed { leaf: source, names, places: None, layout, version: None })
    }

    /// Computes each of the relations, which have their table's columns.
    pub(super) fn hold(&self, parts: impl IntoIterator<Item = Relation>) -> Result<HeldRows> {
        let keep = |rows| self.keep(&*self.analyse(rows)?, true).map(Arc::new);
        parts.into_iter().map(keep).try_collect().map(HeldRows)
    }

    /// Changes the table, unless its rows are no longer those that `change` was computed from.
    pub(super) fn rewrite_held(
        &self,
        handle: &TableHandle,
        change: impl FnOnce(&mut TableMetadata),
    ) -> Result<()> {
        self.update_table(handle, |table| {
            if table.held != handle.table.held || table.columns != handle.table.columns {
                return Err(table_changed("The table"));
            }
            change(table);
            Ok(())
        })
    }

    pub(super) fn append_held(&self, handle: &TableHandle, rows: &Arc<Frame>) -> Result<()> {
        let HeldRows(new) = self.hold([rows.relation()])?;
        self.update_table(handle, |table| {
            if table.columns != handle.table.columns {
                return Err(table_changed("The table"));
            }
            table.held.0.extend(new);
            Ok(())
        })
    }

    /// Replaces the rows that meet `condition`, or else those that `replace` names.
    pub(super) fn overwrite_held(
        &self,
        handle: &Arc<TableHandle>,
        rows: &Arc<Frame>,
        (partition, replace): (&PartitionSpec, &Replace),
        condition: Option<Expression>,
    ) -> Result<()> {
        let (mut held, old) = (self.hold([rows.relation()])?, self.rows_of(handle)?);
        let kept = match (condition.or_else(|| partition.condition()), replace) {
            (_, Replace::Written) => {
                let pair = |name: &String| {
                    let side = |side: &str| ExpressionKind::Name(vec![side.into(), name.clone()]);
                    compose(":a <=> :b", [side("old").into(), side("new").into()])
                };
                let operands = handle.table.partition_columns().iter().map(pair).try_collect()?;
                let on = ExpressionKind::Logical { operator: Logical::And, operands }.into();
                let new = Relation::clone(&held.0[0]).aliased("new");
                Some(old.aliased("old").join(new, JoinKind::Anti, JoinCriteria::On(on), false))
            }
            (Some(condition), _) => Some(without(old, condition)?),
            (None, _) => None,
        };
        held.0.splice(..0, self.hold(kept)?.0);
        self.rewrite_held(handle, |table| table.held = held)
    }

    /// The table's rows without those of the partitions.
    pub(super) fn held_outside(
        &self,
        handle: &Arc<TableHandle>,
        partitions: &[PartitionSpec],
    ) -> Result<HeldRows> {
        let Some(conditions) =
            partitions.iter().map(PartitionSpec::condition).collect::<Option<Vec<_>>>()
        else {
            return Ok(HeldRows::default());
        };
        self.hold([conditions.into_iter().try_fold(self.rows_of(handle)?, without)?])
    }

    /// The table's rows, with NULL in those of `columns` that are new.
    pub(super) fn held_widened(
        &self,
        handle: &Arc<TableHandle>,
        columns: &Fields,
    ) -> Result<HeldRows> {
        let rows = self.analyse(self.rows_of(handle)?)?;
        self.hold([self.conformed(&rows, columns, Rules::UNCHANGED)?.relation()])
    }
}
