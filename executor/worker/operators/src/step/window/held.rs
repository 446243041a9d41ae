//! A function that needs a large partition all at once. Only the columns that it reads are held.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take};
use datafusion_common::{Result, internal_err};
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_physical_expr::utils::collect_columns;
use datafusion_physical_plan::WindowExpr;
use firesteel_stage::block::{compacted, used_bytes};

use super::aggregates;
use super::chunk::Chunk;

pub(super) struct Held {
    /// The places of the columns that the function reads.
    columns: HashSet<usize>,
    rows: Vec<RecordBatch>,
    memory: MemoryReservation,
}

impl Held {
    pub(super) fn new(window: &dyn WindowExpr, context: &TaskContext) -> Self {
        let all = window.all_expressions();
        let read = all.args.iter().chain(&all.partition_by_exprs).chain(&all.order_by_exprs);
        let filter = aggregates::call_and_filter(window).and_then(|(_, filter)| filter);
        let columns = read.chain(filter).flat_map(collect_columns).map(|column| column.index());
        let memory = MemoryConsumer::new("a window function that needs its whole partition")
            .register(context.memory_pool());
        Self { columns: columns.collect(), rows: Vec::new(), memory }
    }

    /// Keeps copies, since the columns of a batch may share one allocation.
    pub(super) fn see(&mut self, rows: &RecordBatch) -> Result<()> {
        let all = UInt32Array::from_iter_values(0..rows.num_rows() as u32);
        let mut columns = Vec::new();
        for (place, values) in rows.columns().iter().enumerate() {
            let values = match self.columns.contains(&place) {
                true => take(values, &all, None)?,
                false => Arc::new(NullArray::new(all.len())),
            };
            columns.push((rows.schema_ref().field(place).name(), values, true));
        }
        let rows = compacted(&RecordBatch::try_from_iter_with_nullable(columns)?)?;
        // The rows, and their copy in one batch.
        self.memory.try_grow(2 * used_bytes(&rows))?;
        self.rows.push(rows);
        Ok(())
    }

    /// The function's value for each row that it has seen, and the memory that those take.
    pub(super) fn evaluate(self, window: &dyn WindowExpr) -> Result<(ArrayRef, MemoryReservation)> {
        let Some(first) = self.rows.first() else { return internal_err!("a partition is empty") };
        let rows = concat_batches(first.schema_ref(), &self.rows)?;
        drop(self.rows);
        let values = super::evaluate(window, &Chunk::new(window, rows)?)?;
        self.memory.resize(values.get_array_memory_size());
        Ok((values, self.memory))
    }
}
