//! The tables that are neither files nor ranges. They run before the plan that reads them is lowered.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_common::{Result, TableReference};
use datafusion_expr::{LogicalPlan, TableSource};
use firesteel_jobs::{Dataset, Dependency};
use firesteel_sql::plan::LocalTable;
use firesteel_stage::{Python, Step, StepExec, merged_into};
use itertools::Itertools;

use crate::estimate::Estimate;
use crate::fragment::{Fragment, Lineage};
use crate::query::Query;
use crate::scan;
use crate::sizing::task_count;

/// The most rows that PySpark's `parallelize` keeps together.
const SLICE_ROWS: usize = 1024;
/// The guess for rows that Python has yet to make: too many to broadcast unmeasured.
const UNKNOWN_ROWS: f64 = 1e7;

/// A table whose rows a Python stage makes, as for a DataFrame built from an RDD.
pub struct External {
    /// The RDD's lineage.
    pub dataset: Dataset,
    /// How many partitions the RDD has. With none, the table is empty.
    pub partitions: u32,
    /// The stage that a Python worker runs to give a partition as Arrow batches.
    pub code: Bytes,
    /// The columns of those batches.
    pub schema: SchemaRef,
}

impl TableSource for External {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }
}

impl Query<'_> {
    pub(crate) async fn run_tables(
        &self,
        plan: &LogicalPlan,
    ) -> Result<HashMap<TableReference, Fragment>> {
        let mut scans = Vec::new();
        plan.apply(|node| {
            scans.extend(if let LogicalPlan::TableScan(scan) = node { Some(scan) } else { None });
            Ok(TreeNodeRecursion::Continue)
        })?;
        let mut tables = HashMap::new();
        // A plan that reads one scan twice may need more of its rows the second time.
        for (name, scans) in scans.into_iter().into_group_map_by(|scan| scan.table_name.clone()) {
            let fetch =
                scans.iter().try_fold(0, |most, scan| scan.fetch.map(|fetch| fetch.max(most)));
            let source = scans[0].source.as_ref() as &dyn Any;
            let rows = if let Some(LocalTable(rows)) = source.downcast_ref() {
                scan::values(&slices(rows, task_count(self.sizing.slots)? as usize))?
            } else if let Some(table) = source.downcast_ref() {
                self.keep(table).await?
            } else if let Some(table) = source.downcast_ref() {
                self.recurse(table, fetch).await?
            } else if let Some(table) = source.downcast_ref() {
                from_python(table)?
            } else {
                continue;
            };
            tables.insert(name, rows);
        }
        Ok(tables)
    }
}

/// The partitions that `parallelize` would make.
fn slices(rows: &RecordBatch, count: usize) -> Vec<RecordBatch> {
    let (total, together) = (rows.num_rows(), (rows.num_rows() / count).clamp(1, SLICE_ROWS));
    let slice = |partition| {
        let runs = merged_into(partition, total.div_ceil(together), count);
        let [start, end] = [runs.start, runs.end].map(|run| total.min(run * together));
        rows.slice(start, end - start)
    };
    (0..count).map(slice).collect()
}

fn from_python(table: &External) -> Result<Fragment> {
    if table.partitions == 0 {
        return scan::values(&[RecordBatch::new_empty(table.schema())]);
    }
    let step =
        Python { code: table.code.clone(), partitions: table.partitions, ..Python::default() };
    let dependencies =
        vec![Dependency::Ranges { parent: table.dataset.clone(), ranges: Vec::new() }];
    let repeatability = table.dataset.repeatability();
    let lineage = Lineage { dependencies, repeatability, ..Lineage::default() };
    Ok(Fragment::new(
        StepExec::plan(Step::Python(step), table.schema(), None),
        Estimate::of_rows(UNKNOWN_ROWS),
        lineage,
    ))
}
