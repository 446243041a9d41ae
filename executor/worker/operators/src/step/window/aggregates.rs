//! Aggregate functions over frames.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Float64Array, Int64Array, PrimitiveArray, UInt64Array,
    make_comparator,
};
use arrow::buffer::NullBuffer;
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{
    ArrowNativeTypeOp, ArrowPrimitiveType, DataType, Decimal128Type, Int64Type,
};
use datafusion_common::Result;
use datafusion_expr::EmitTo;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::aggregate::AggregateFunctionExpr;
use datafusion_physical_expr::window::{
    AggregateWindowExpr, PlainAggregateWindowExpr, SlidingAggregateWindowExpr,
};
use datafusion_physical_plan::WindowExpr;

use super::chunk::{Chunk, Span};

/// `None` if it is another function, or a sum that might overflow.
pub(super) fn evaluate(window: &dyn WindowExpr, chunk: &Chunk) -> Result<Option<ArrayRef>> {
    let Some(call) = unfiltered(window).filter(|call| !call.is_distinct()) else { return Ok(None) };
    let (arguments, frame) = (window.evaluate_args(&chunk.rows)?, window.get_window_frame());
    let is_whole = frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded();
    if is_whole && call.groups_accumulator_supported() {
        return whole_partitions(call, &arguments, &chunk.partitions).map(Some);
    }
    let (name @ ("count" | "min" | "max" | "spark_sum"), [values]) =
        (call.fun().name(), &arguments[..])
    else {
        return Ok(None);
    };
    let frames = chunk.frames(window)?;
    let before = counts_before(values.logical_nulls().as_ref(), values.len());
    let counts = frames.iter().map(|frame| (before[frame.end] - before[frame.start]) as i64);
    let nulls = || Some(counts.clone().map(|count| count > 0).collect());
    let returns = call.field().data_type().clone();
    Ok(match (name, &returns) {
        ("count", _) => Some(Arc::new(Int64Array::from_iter_values(counts))),
        ("min" | "max", _) => Some(extremes(values, &frames, name == "max")?),
        (_, DataType::Float64) => {
            Some(Arc::new(Float64Array::new(float_sums(values, &frames).into(), nulls())))
        }
        (_, DataType::Int64) => {
            exact_sums::<Int64Type>(values, &frames, i64::MAX, nulls(), returns)
        }
        (_, DataType::Decimal128(precision, _)) => {
            let most = 10_i128.pow((*precision).into()) - 1;
            exact_sums::<Decimal128Type>(values, &frames, most, nulls(), returns)
        }
        _ => None,
    })
}

/// The aggregate that the window function applies, unless it is none or has a `FILTER`.
pub(super) fn unfiltered(window: &dyn WindowExpr) -> Option<&AggregateFunctionExpr> {
    call_and_filter(window).and_then(|(call, filter)| filter.is_none().then_some(call))
}

/// The aggregate that the window function applies and its `FILTER`, unless it is none.
pub(super) fn call_and_filter(
    window: &dyn WindowExpr,
) -> Option<(&AggregateFunctionExpr, Option<&Arc<dyn PhysicalExpr>>)> {
    let window = window.as_any();
    Some(match window.downcast_ref::<PlainAggregateWindowExpr>() {
        Some(aggregate) => (aggregate.get_aggregate_expr(), aggregate.filter_expr()),
        None => {
            let aggregate = window.downcast_ref::<SlidingAggregateWindowExpr>()?;
            (aggregate.get_aggregate_expr(), aggregate.filter_expr())
        }
    })
}

/// For each row and for the end, how many rows before it are not null.
pub(super) fn counts_before(nulls: Option<&NullBuffer>, rows: usize) -> Vec<usize> {
    let Some(nulls) = nulls else { return (0..=rows).collect() };
    let mut count = 0;
    let after = nulls.iter().map(|valid| {
        count += usize::from(valid);
        count
    });
    [0].into_iter().chain(after).collect()
}

fn whole_partitions(
    call: &AggregateFunctionExpr,
    arguments: &[ArrayRef],
    partitions: &[Span],
) -> Result<ArrayRef> {
    let groups = partitions.iter().enumerate();
    let groups: Vec<_> =
        groups.flat_map(|(group, partition)| partition.clone().map(move |_| group)).collect();
    let mut accumulator = call.create_groups_accumulator()?;
    accumulator.update_batch(arguments, &groups, None, partitions.len())?;
    let groups = UInt64Array::from_iter_values(groups.into_iter().map(|group| group as u64));
    Ok(take(&accumulator.evaluate(EmitTo::All)?, &groups, None)?)
}

/// `None` unless every sum of any of the values lies within `most` of zero.
fn exact_sums<T: ArrowPrimitiveType>(
    values: &ArrayRef,
    frames: &[Span],
    most: T::Native,
    nulls: Option<NullBuffer>,
    returns: DataType,
) -> Option<ArrayRef> {
    let zero = T::Native::ZERO;
    let (mut before, mut sum, mut reach) = (vec![zero], zero, zero);
    for value in values.as_primitive::<T>().iter().map(Option::unwrap_or_default) {
        let size = if value.is_lt(zero) { value.neg_checked().ok()? } else { value };
        reach = reach.add_checked(size).ok().filter(|reach| reach.is_le(most))?;
        sum = sum.add_wrapping(value);
        before.push(sum);
    }
    let sums = frames.iter().map(|frame| before[frame.end].sub_wrapping(before[frame.start]));
    Some(Arc::new(PrimitiveArray::<T>::new(sums.collect(), nulls).with_data_type(returns)))
}

/// A frame that has lost a row is added up afresh, as in Spark: subtracting does not undo adding.
fn float_sums(values: &ArrayRef, frames: &[Span]) -> Vec<f64> {
    let values: &Float64Array = values.as_primitive();
    let values: Vec<_> = values.iter().map(Option::unwrap_or_default).collect();
    let (mut added, mut sum) = (0..0, 0.0);
    let next = |frame: &Span| {
        if frame.start != added.start {
            (added, sum) = (frame.start..frame.start, 0.0);
        }
        sum = values[added.end..frame.end].iter().fold(sum, |sum, value| sum + value);
        added.end = frame.end;
        sum
    };
    frames.iter().map(next).collect()
}

fn extremes(values: &ArrayRef, frames: &[Span], greatest: bool) -> Result<ArrayRef> {
    let compare = make_comparator(values, values, SortOptions::new(greatest, false))?;
    let nulls = values.logical_nulls();
    // The rows that no later row beats, from the best.
    let (mut leaders, mut seen) = (VecDeque::new(), 0);
    let best = frames.iter().map(|frame| {
        for row in
            (seen..frame.end).filter(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)))
        {
            while leaders.pop_back_if(|last| compare(row, *last).is_lt()).is_some() {}
            leaders.push_back(row);
        }
        seen = frame.end;
        while leaders.pop_front_if(|first| *first < frame.start).is_some() {}
        leaders.front().map(|row| *row as u64)
    });
    Ok(take(values, &best.collect::<UInt64Array>(), None)?)
}
