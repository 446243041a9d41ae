//! Whole partitions in order, and where each row's peers and frame lie among them.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::partition;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::window_state::WindowFrameContext;
use datafusion_expr::{WindowFrameBound, WindowFrameUnits};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::WindowExpr;
use itertools::Itertools;

pub(super) type Span = Range<usize>;

pub(super) struct Chunk {
    pub(super) rows: RecordBatch,
    pub(super) partitions: Vec<Span>,
    peers: OnceCell<Vec<Span>>,
}

pub(super) fn partitions(window: &dyn WindowExpr, rows: &RecordBatch) -> Result<Vec<Span>> {
    runs(window.partition_by().iter(), rows)
}

/// The runs of rows whose keys are equal.
pub(super) fn runs<'a>(
    keys: impl Iterator<Item = &'a Arc<dyn PhysicalExpr>>,
    rows: &RecordBatch,
) -> Result<Vec<Span>> {
    let keys: Vec<ArrayRef> =
        keys.map(|key| key.evaluate(rows)?.into_array(rows.num_rows())).try_collect()?;
    let all = 0..rows.num_rows();
    Ok(if keys.is_empty() { vec![all] } else { partition(&keys)?.ranges() })
}

impl Chunk {
    pub(super) fn new(window: &dyn WindowExpr, rows: RecordBatch) -> Result<Self> {
        Ok(Self { partitions: partitions(window, &rows)?, rows, peers: OnceCell::new() })
    }

    pub(super) fn slice(&self, span: &Span) -> RecordBatch {
        self.rows.slice(span.start, span.len())
    }

    /// Each row with its partition.
    pub(super) fn each_row(&self) -> impl Iterator<Item = (usize, &Span)> {
        self.partitions
            .iter()
            .flat_map(|partition| partition.clone().map(move |row| (row, partition)))
    }

    /// For each row, those of its partition that the order does not tell from it.
    pub(super) fn peers(&self, window: &dyn WindowExpr) -> Result<impl Iterator<Item = &Span>> {
        let runs = match self.peers.get() {
            Some(runs) => runs,
            None => {
                let order = window.order_by().iter().map(|key| &key.expr);
                let runs = runs(window.partition_by().iter().chain(order), &self.rows)?;
                self.peers.get_or_init(|| runs)
            }
        };
        Ok(runs.iter().flat_map(|run| std::iter::repeat_n(run, run.len())))
    }

    /// Each row's frame. Neither end ever moves back, and no frame ends before it starts.
    pub(super) fn frames(&self, window: &dyn WindowExpr) -> Result<Vec<Span>> {
        let frame = window.get_window_frame();
        let offsets = offset(&frame.start_bound).zip(offset(&frame.end_bound));
        let mut frames = Vec::with_capacity(self.rows.num_rows());
        let is_open = |bound: &WindowFrameBound| {
            bound.is_unbounded() || *bound == WindowFrameBound::CurrentRow
        };
        match (frame.units, offsets) {
            (WindowFrameUnits::Rows, Some((start, end))) => {
                frames.extend(self.each_row().map(|(row, partition)| {
                    let at = |offset| {
                        row.saturating_add_signed(offset).clamp(partition.start, partition.end)
                    };
                    at(start)..at(end.saturating_add(1)).max(at(start))
                }));
            }
            _ if is_open(&frame.start_bound) && is_open(&frame.end_bound) => {
                let (from_start, to_end) =
                    (frame.start_bound.is_unbounded(), frame.end_bound.is_unbounded());
                frames.extend(self.each_row().zip(self.peers(window)?).map(
                    |((_, partition), peers)| {
                        let [start, end] =
                            [from_start, to_end].map(|all| if all { partition } else { peers });
                        start.start..end.end
                    },
                ));
            }
            _ => {
                let order = window.order_by_columns(&self.rows)?;
                let options = window.order_by().iter().map(|key| key.options).collect_vec();
                for partition in &self.partitions {
                    let keys =
                        order.iter().map(|key| key.values.slice(partition.start, partition.len()));
                    let (keys, mut last) = (keys.collect_vec(), 0..0);
                    let mut search = WindowFrameContext::new(Arc::clone(frame), options.clone());
                    for row in 0..partition.len() {
                        last = search.calculate_range(&keys, &last, partition.len(), row)?;
                        frames.push(
                            partition.start + last.start
                                ..partition.start + last.end.max(last.start),
                        );
                    }
                }
            }
        }
        Ok(frames)
    }
}

/// In rows after the current one.
fn offset(bound: &WindowFrameBound) -> Option<isize> {
    let distance = |rows: &ScalarValue| match rows {
        ScalarValue::UInt64(Some(rows)) => Some(isize::try_from(*rows).unwrap_or(isize::MAX)),
        other => other.is_null().then_some(isize::MAX),
    };
    match bound {
        WindowFrameBound::Preceding(rows) => distance(rows).map(|rows| -rows),
        WindowFrameBound::CurrentRow => Some(0),
        WindowFrameBound::Following(rows) => distance(rows),
    }
}
