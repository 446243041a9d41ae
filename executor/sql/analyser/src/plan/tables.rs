//! Tables that no file holds.

use std::any::Any;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::Result;
use datafusion_common::tree_node::Transformed;
use datafusion_expr::{LogicalPlan, TableScan, TableSource};

/// The table `range(start, end, step, partitions)`, with the one column `id`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RangeTable {
    /// The first value.
    pub start: i64,
    /// Not included.
    pub end: i64,
    /// Never zero.
    pub step: i64,
    /// `None` leaves their number to the planner.
    pub partitions: Option<usize>,
}

impl RangeTable {
    /// The range that a plan's leaf reads, if it reads one.
    pub fn of(scan: &TableScan) -> Option<&Self> {
        (scan.source.as_ref() as &dyn Any).downcast_ref()
    }
}

impl TableSource for RangeTable {
    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(vec![Field::new("id", DataType::Int64, false)]))
    }
}

/// Rows that the driver holds.
pub struct LocalTable(pub RecordBatch);

impl TableSource for LocalTable {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }
}

/// The rows of `anchor`, and those of `step` run on its own last rows until it gives none.
pub struct RecursiveTable {
    /// Gives the first rows.
    pub anchor: LogicalPlan,
    /// Gives the next rows from the last ones.
    pub step: LogicalPlan,
    /// The statement's own limit on the rounds, in place of the setting's.
    pub max_levels: Option<usize>,
    /// The columns of both plans.
    pub schema: SchemaRef,
}

/// DataFusion's walks take its scan for a leaf.
impl RecursiveTable {
    /// The recursive table that a plan's leaf reads, if it reads one.
    pub fn of(scan: &TableScan) -> Option<&Self> {
        (scan.source.as_ref() as &dyn Any).downcast_ref()
    }

    /// Rewrites both plans of the table, if `node` scans one.
    pub fn rewrite(
        node: LogicalPlan,
        mut rewrite: impl FnMut(LogicalPlan) -> crate::Result<LogicalPlan>,
    ) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::TableScan(scan) = &node else { return Ok(Transformed::no(node)) };
        let Some(table) = Self::of(scan) else { return Ok(Transformed::no(node)) };
        let source = Arc::new(Self {
            anchor: rewrite(table.anchor.clone())?,
            step: rewrite(table.step.clone())?,
            max_levels: table.max_levels,
            schema: Arc::clone(&table.schema),
        });
        Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, ..scan.clone() })))
    }
}

impl TableSource for RecursiveTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }
}

/// What the step of a [`RecursiveTable`] reads.
pub struct PreviousRows(pub SchemaRef);

impl TableSource for PreviousRows {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0)
    }
}
