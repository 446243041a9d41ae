//! Window functions over one partition that is too large to hold.
//!
//! Its rows go to disk, while the functions that need all of them take what they need. They are then
//! read again, and get their values as they pass.

use futures::stream::BoxStream;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanBufferBuilder, RecordBatch};
use arrow::compute::concat_batches;
use datafusion_common::{Result, ScalarValue};
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::MemoryReservation;
use datafusion_expr::Accumulator;
use datafusion_physical_plan::windows::BoundedWindowAggExec;
use datafusion_physical_plan::{ExecutionPlan, InputOrderMode, WindowExpr};
use firesteel_stage::Batches;
use firesteel_stage::block::with_columns;
use futures::StreamExt;
use itertools::Itertools;

use super::held::Held;
use super::positions::{self, from_one, shares, tile};
use super::{aggregates, chunk};
use crate::step::replay::replay_ordered;
use crate::step::spool::Spool;

/// How a function gets its values.
enum Method {
    /// DataFusion computes it from a few rows at a time.
    Streamed,
    /// An aggregate of the whole partition.
    Whole(Box<dyn Accumulator>),
    /// The value of one row of the partition: the next after so many more, or with `None` the last.
    Picked {
        after: Option<usize>,
        skips_nulls: bool,
        value: ScalarValue,
        is_found: bool,
    },
    Tiles(usize),
    PercentRank,
    CumeDist,
    /// It needs the whole partition at once.
    Held(Held),
    /// The value for each row.
    Computed {
        values: ArrayRef,
        _memory: MemoryReservation,
    },
}

impl Method {
    fn of(window: &dyn WindowExpr, context: &TaskContext) -> Result<Self> {
        Ok(Self::in_little_memory(window)?
            .unwrap_or_else(|| Self::Held(Held::new(window, context))))
    }

    fn in_little_memory(window: &dyn WindowExpr) -> Result<Option<Self>> {
        let frame = window.get_window_frame();
        let is_whole = frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded();
        if let Some(call) = aggregates::unfiltered(window).filter(|_| is_whole) {
            return Ok(Some(Self::Whole(call.create_accumulator()?)));
        }
        let streamed = window.uses_bounded_memory().then_some(Self::Streamed);
        let Some(call) = positions::call_of(window) else { return Ok(streamed) };
        let value = ScalarValue::try_from(window.field()?.data_type())?;
        let picked = |after| Self::Picked {
            after,
            skips_nulls: call.ignore_nulls(),
            value,
            is_found: false,
        };
        let count = |index| {
            usize::try_from(positions::number(call, index)?).ok().filter(|count| *count > 0)
        };
        Ok(match call.fun().name() {
            "ntile" => count(0).map(Self::Tiles),
            "percent_rank" => Some(Self::PercentRank),
            "cume_dist" => Some(Self::CumeDist),
            "first_value" if is_whole => Some(picked(Some(0))),
            "last_value" if is_whole => Some(picked(None)),
            "nth_value" if is_whole => count(1).map(|nth| picked(Some(nth - 1))),
            _ => streamed,
        })
    }

    /// The first pass over some rows.
    fn see(&mut self, window: &dyn WindowExpr, rows: &RecordBatch) -> Result<()> {
        match self {
            Self::Whole(accumulator) => accumulator.update_batch(&window.evaluate_args(rows)?)?,
            Self::Held(held) => held.see(rows)?,
            Self::Picked { after, skips_nulls, value, is_found: is_found @ false } => {
                let values = window.evaluate_args(rows)?.swap_remove(0);
                let nulls = values.logical_nulls().filter(|_| *skips_nulls);
                let mut counted = (0..values.len())
                    .filter(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)));
                let row = match after {
                    Some(left) => {
                        counted.find(|_| left.checked_sub(1).map(|fewer| *left = fewer).is_none())
                    }
                    None => counted.next_back(),
                };
                if let Some(row) = row {
                    (*value, *is_found) =
                        (ScalarValue::try_from_array(&values, row)?, after.is_some());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Between the passes.
    fn settle(self, window: &dyn WindowExpr) -> Result<Self> {
        Ok(match self {
            Self::Whole(mut accumulator) => {
                let value = accumulator.evaluate()?;
                Self::Picked { after: None, skips_nulls: false, value, is_found: true }
            }
            Self::Held(held) => {
                let (values, _memory) = held.evaluate(window)?;
                Self::Computed { values, _memory }
            }
            other => other,
        })
    }
}

/// For each row of the partition, whether the order tells it from the row before.
struct Peers {
    starts: BooleanBufferBuilder,
    last_row: Option<RecordBatch>,
}

impl Peers {
    fn see(&mut self, window: &dyn WindowExpr, rows: &RecordBatch) -> Result<()> {
        let runs =
            |rows: &RecordBatch| chunk::runs(window.order_by().iter().map(|key| &key.expr), rows);
        let before = self.starts.len();
        self.starts.append_n(rows.num_rows(), false);
        runs(rows)?.into_iter().for_each(|run| self.starts.set_bit(before + run.start, true));
        if let Some(last) = self.last_row.replace(rows.slice(rows.num_rows() - 1, 1)) {
            let edge = concat_batches(rows.schema_ref(), [&last, &rows.slice(0, 1)])?;
            self.starts.set_bit(before, runs(&edge)?.len() > 1);
        }
        Ok(())
    }
}

/// The rows of one partition, with the columns of `plan`'s functions.
pub(super) async fn batches(
    plan: &Arc<dyn ExecutionPlan>,
    functions: &[Arc<dyn WindowExpr>],
    rows: BoxStream<'_, Result<RecordBatch>>,
    context: &Arc<TaskContext>,
) -> Result<Batches> {
    let input = plan.children()[0];
    let mut methods: Vec<_> =
        functions.iter().map(|window| Method::of(&**window, context)).try_collect()?;
    let mut peers = Peers { starts: BooleanBufferBuilder::new(0), last_row: None };
    let see = |rows: &RecordBatch| {
        peers.see(&*functions[0], rows)?;
        methods
            .iter_mut()
            .zip(functions)
            .try_for_each(|(method, window)| method.see(&**window, rows))
    };
    let mut rows = Spool::write(rows, input.schema(), context, see).await?.read()?;
    let settled =
        methods.into_iter().zip(functions).map(|(method, window)| method.settle(&**window));
    let methods: Vec<_> = settled.try_collect()?;

    let streamed =
        functions.iter().zip(&methods).filter(|(_, method)| matches!(method, Method::Streamed));
    let streamed = streamed.map(|(window, _)| Arc::clone(window)).collect_vec();
    if !streamed.is_empty() {
        let sorted = replay_ordered(input.properties().eq_properties.clone(), rows);
        let operator =
            BoundedWindowAggExec::try_new(streamed, sorted, InputOrderMode::Sorted, false)?;
        rows = operator.execute(0, Arc::clone(context))?;
    }
    let (schema, width, starts) =
        (plan.schema(), input.schema().fields().len(), peers.starts.finish());
    let (all, mut done, mut run) = (starts.len(), 0, 0..0);
    let extend = move |batch: Result<RecordBatch>| {
        let batch = batch?;
        let numbers = done..done + batch.num_rows();
        done = numbers.end;
        let peers_of = |row| {
            if row >= run.end {
                run = row..(row + 1..all).find(|next| starts.value(*next)).unwrap_or(all);
            }
            run.clone()
        };
        let runs = numbers.clone().map(peers_of).collect_vec();
        let (mut columns, mut streamed) =
            (batch.columns()[..width].to_vec(), batch.columns()[width..].iter());
        for method in &methods {
            let column: Option<ArrayRef> = match method {
                Method::Streamed | Method::Whole(_) | Method::Held(_) => streamed.next().cloned(),
                Method::Computed { values, .. } => Some(values.slice(numbers.start, numbers.len())),
                Method::Picked { value, .. } => Some(value.to_array_of_size(batch.num_rows())?),
                Method::Tiles(tiles) => {
                    Some(from_one(numbers.clone().map(|row| tile(row, all, *tiles))))
                }
                Method::PercentRank => {
                    Some(shares(runs.iter().map(|run| (run.start, (all - 1).max(1)))))
                }
                Method::CumeDist => Some(shares(runs.iter().map(|run| (run.end, all)))),
            };
            columns.extend(column);
        }
        with_columns(Arc::clone(&schema), columns, batch.num_rows())
    };
    Ok(rows.map(extend).boxed())
}
