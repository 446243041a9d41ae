//! The window functions that number rows, or pick another row's value.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Float64Array, UInt64Array};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{is_null, take};
use datafusion_common::{Result, ScalarValue};
use datafusion_physical_expr::expressions::Literal;
use datafusion_physical_expr::window::StandardWindowExpr;
use datafusion_physical_plan::WindowExpr;
use datafusion_physical_plan::windows::WindowUDFExpr;

use super::chunk::{Chunk, Span};

/// `None` for an aggregate.
pub(super) fn call_of(window: &dyn WindowExpr) -> Option<&WindowUDFExpr> {
    window
        .as_any()
        .downcast_ref::<StandardWindowExpr>()?
        .get_standard_func_expr()
        .as_any()
        .downcast_ref()
}

fn constant(call: &WindowUDFExpr, index: usize) -> Option<&ScalarValue> {
    Some(call.args().get(index)?.downcast_ref::<Literal>()?.value())
}

/// An argument that is a constant integer.
pub(super) fn number(call: &WindowUDFExpr, index: usize) -> Option<isize> {
    match constant(call, index)? {
        ScalarValue::Int64(number) => isize::try_from((*number)?).ok(),
        _ => None,
    }
}

/// `None` if it is another function.
pub(super) fn evaluate(window: &dyn WindowExpr, chunk: &Chunk) -> Result<Option<ArrayRef>> {
    let Some(call) = call_of(window) else { return Ok(None) };
    let values = || call.args()[0].evaluate(&chunk.rows)?.into_array(chunk.rows.num_rows());
    let with_peers = || chunk.peers(window).map(|peers| chunk.each_row().zip(peers));
    let nth = |pick: &dyn Fn(Span) -> Option<usize>| {
        pick_in_frames(&values()?, &chunk.frames(window)?, call.ignore_nulls(), pick)
    };
    Ok(Some(match call.fun().name() {
        "row_number" => from_one(chunk.each_row().map(|(row, partition)| row - partition.start)),
        "rank" => {
            from_one(with_peers()?.map(|((_, partition), peers)| peers.start - partition.start))
        }
        "dense_rank" => from_one(with_peers()?.scan(0, |rank, ((row, partition), peers)| {
            *rank =
                if row == partition.start { 0 } else { *rank + usize::from(row == peers.start) };
            Some(*rank)
        })),
        "percent_rank" => shares(with_peers()?.map(|((_, partition), peers)| {
            (peers.start - partition.start, (partition.len() - 1).max(1))
        })),
        "cume_dist" => shares(
            with_peers()?
                .map(|((_, partition), peers)| (peers.end - partition.start, partition.len())),
        ),
        "ntile" if let Some(tiles @ 1..) = number(call, 0) => {
            from_one(chunk.each_row().map(|(row, partition)| {
                tile(row - partition.start, partition.len(), tiles as usize)
            }))
        }
        "first_value" => nth(&|mut frame| frame.next())?,
        "last_value" => nth(&|mut frame| frame.next_back())?,
        "nth_value" if let Some(n @ 1..) = number(call, 1) => {
            nth(&|mut frame| frame.nth(n as usize - 1))?
        }
        name @ ("lag" | "lead")
            if let Some(rows) = number(call, 1).filter(|_| !call.ignore_nulls()) =>
        {
            let (values, shift) = (values()?, if name == "lag" { -rows } else { rows });
            let from = chunk.each_row().map(|(row, partition)| {
                row.checked_add_signed(shift)
                    .filter(|at| partition.contains(at))
                    .map(|at| at as u64)
            });
            let from: UInt64Array = from.collect();
            let shifted = take(&values, &from, None)?;
            match constant(call, 2).filter(|default| !default.is_null()) {
                Some(default) => zip(&is_null(&from)?, &default.to_scalar()?, &shifted)?,
                None => shifted,
            }
        }
        _ => return Ok(None),
    }))
}

pub(super) fn from_one(numbers: impl Iterator<Item = usize>) -> ArrayRef {
    Arc::new(UInt64Array::from_iter_values(numbers.map(|number| number as u64 + 1)))
}

pub(super) fn shares(parts: impl Iterator<Item = (usize, usize)>) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(parts.map(|(part, all)| part as f64 / all as f64)))
}

/// The first tiles have one row more than the others.
pub(super) fn tile(row: usize, rows: usize, tiles: usize) -> usize {
    let (size, larger) = (rows / tiles, rows % tiles);
    if row < larger * (size + 1) { row / (size + 1) } else { (row - larger) / size }
}

fn pick_in_frames(
    values: &ArrayRef,
    frames: &[Span],
    skips_nulls: bool,
    pick: &dyn Fn(Span) -> Option<usize>,
) -> Result<ArrayRef> {
    let nulls = values.logical_nulls().filter(|_| skips_nulls);
    let before = super::aggregates::counts_before(nulls.as_ref(), values.len());
    let valid: Option<Vec<_>> = nulls.map(|nulls| nulls.valid_indices().collect());
    let picked = frames.iter().map(|frame| {
        let at = pick(before[frame.start]..before[frame.end])?;
        Some(valid.as_ref().map_or(at, |valid| valid[at]) as u64)
    });
    Ok(take(values, &picked.collect::<UInt64Array>(), None)?)
}
