//! The executors, lent to a format while it loads a table.

use std::sync::Arc;

use bytes::Bytes;
use datafusion_common::Result;
use datafusion_expr::{LogicalPlan, TableScanBuilder};
use firesteel_planner::{Planner, Spread};
use firesteel_sql::plan::RangeTable;
use firesteel_storage::file_table::{Executors, Framing};

use crate::Run;
use crate::session::Waiter;

struct Lent {
    planner: Planner,
    waiter: Waiter,
    lines: Option<(LogicalPlan, Framing)>,
}

impl Executors for Lent {
    fn framing(&self) -> Option<&Framing> {
        self.lines.as_ref().map(|(_, framing)| framing)
    }

    fn run(&self, spec: Bytes, tasks: usize) -> Result<Vec<Bytes>> {
        let plan = match &self.lines {
            Some((lines, _)) => lines.clone(),
            None => {
                let range =
                    RangeTable { start: 0, end: tasks as i64, step: 1, partitions: Some(tasks) };
                LogicalPlan::TableScan(TableScanBuilder::new("tasks", Arc::new(range)).build()?)
            }
        };
        Ok(self.waiter.wait(self.planner.write(&plan, spec, Spread::default()))?)
    }
}

impl Run<'_> {
    /// `lines` is an optimised plan that gives the table's records, in place of its files.
    pub(super) fn executors(&self, lines: Option<(LogicalPlan, Framing)>) -> Arc<dyn Executors> {
        Arc::new(Lent { planner: self.planner.clone(), waiter: self.waiter.clone(), lines })
    }
}
