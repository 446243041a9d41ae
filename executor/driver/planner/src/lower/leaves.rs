//! Lowers tables and literal rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use arrow::compute::{cast, concat};
use arrow::datatypes::{Field, Schema};
use datafusion_common::{DFSchema, Result, not_impl_err};
use datafusion_expr::{Expr, LogicalPlan, TableScan};
use firesteel_sql::plan::RangeTable;
use firesteel_stage::block::with_columns;
use firesteel_storage::ScanLeaf;
use itertools::Itertools;

use super::{Lowered, Lowering, Scope, filtered, unsupported};
use crate::fragment::physical;
use crate::tree::{Node, Op, Scan};

impl Lowering<'_> {
    pub(super) fn leaf(&mut self, plan: &LogicalPlan) -> Result<Lowered> {
        let fields = plan.schema().fields();
        match plan {
            LogicalPlan::TableScan(scan) => self.table(scan),
            LogicalPlan::EmptyRelation(empty) => {
                let rows = usize::from(empty.produce_one_row);
                let nulls = fields.iter().map(|field| new_null_array(field.data_type(), rows));
                self.values(plan.schema(), nulls.collect(), rows)
            }
            LogicalPlan::Values(values) => {
                let columns = fields.iter().enumerate().map(|(index, field)| {
                    let cells = values
                        .values
                        .iter()
                        .map(|row| Ok(cast(&self.evaluate(&row[index])?, field.data_type())?));
                    let cells = cells.collect::<Result<Vec<_>>>()?;
                    Ok(concat(&cells.iter().map(AsRef::as_ref).collect_vec())?)
                });
                self.values(plan.schema(), columns.collect::<Result<_>>()?, values.values.len())
            }
            _ => unsupported(plan),
        }
    }

    fn table(&mut self, scan: &TableScan) -> Result<Lowered> {
        let schema =
            DFSchema::try_from_qualified_schema(scan.table_name.clone(), &scan.source.schema())?;
        let scope = Scope { names: self.fresh_for(&schema), schema: &schema };
        let op = match RangeTable::of(scan) {
            _ if let Some(rows) = self.tables.get(&scan.table_name) => {
                Op::Ready(Box::new(rows.clone().relabel(&scope.names)?))
            }
            Some(range) => Op::Range(*range, scope.names[0].clone()),
            None => {
                let Some(source) = ScanLeaf::source_of(scan) else {
                    return not_impl_err!("executors cannot read this table");
                };
                let narrower = source.only_fields(self.used_fields.narrowed(scan));
                let source = narrower.unwrap_or_else(|| Arc::clone(source));
                Op::Scan(Scan { source, names: scope.names.clone(), filters: Vec::new() })
            }
        };
        let mut node = Node::new(op, scope.names.clone());
        for filter in &scan.filters {
            node = filtered(node, self.expr(filter, &scope)?);
        }
        let names = match &scan.projection {
            Some(indices) => indices.iter().map(|index| scope.names[*index].clone()).collect(),
            None => scope.names,
        };
        Ok(Lowered { node, names })
    }

    fn values(
        &mut self,
        schema: &DFSchema,
        columns: Vec<ArrayRef>,
        rows: usize,
    ) -> Result<Lowered> {
        let names = self.fresh_for(schema);
        let fields = names
            .iter()
            .zip(&columns)
            .map(|(name, column)| Field::new(name, column.data_type().clone(), true));
        let batch = with_columns(Arc::new(Schema::new(fields.collect_vec())), columns, rows)?;
        Ok(Lowered { node: Node::new(Op::Values(batch), vec![]), names })
    }

    fn evaluate(&self, constant: &Expr) -> Result<ArrayRef> {
        let nothing = DFSchema::empty();
        let constant = self.expr(constant, &Scope { schema: &nothing, names: Vec::new() })?;
        let one_row: RecordBatch = with_columns(Arc::new(Schema::empty()), Vec::new(), 1)?;
        physical(&constant, &nothing)?.evaluate(&one_row)?.into_array(1)
    }
}
