//! Sorts a partition: as much at once as fits in memory, with the rest in runs on disk.
//!
//! DataFusion sorts each batch and merges them, comparing whole keys. Here the bytes in which keys
//! differ are packed into integers, so most rows are placed by comparing those alone.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take_record_batch};
use arrow::datatypes::SchemaRef;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::Result;
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::MemoryConsumer;
use datafusion_physical_expr::{LexOrdering, PhysicalSortExpr};
use firesteel_stage::Batches;
use firesteel_stage::block::used_bytes;
use futures::{StreamExt, TryStreamExt, stream};

use super::runs::Runs;
use super::spill;

/// More might overflow the offsets of a list.
const MAX_BYTES: usize = 2 << 30;
/// What placing a row takes, besides its key.
const ROW_BYTES: usize = 32;
/// An integer holds these bytes of a key, and the row's number.
const PACKED_BYTES: usize = 12;
/// How far into the keys one pass looks for bytes that differ.
const SEARCHED_BYTES: usize = 64;
/// So few rows are sooner compared than packed.
const FEW_ROWS: usize = 24;

/// The rows in `order`. Equal ones keep the order that they had, whether or not the sort spills.
pub(super) async fn sorted(
    mut unread: Batches,
    schema: SchemaRef,
    order: LexOrdering,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let memory = MemoryConsumer::new("sort").with_can_spill(true).register(context.memory_pool());
    let (mut read, mut runs) = (Vec::new(), Runs::new(Arc::clone(&schema), &context));
    let batch_rows = context.session_config().batch_size();
    let spilled_batch_bytes = spill::batch_bytes(&context)?;
    loop {
        let batch = unread.try_next().await?;
        // The rows, their copy in one batch, and their keys.
        let cost = batch.as_ref().map_or(0, |batch| {
            batch.get_array_memory_size() + 2 * used_bytes(batch) + ROW_BYTES * batch.num_rows()
        });
        let is_full = match batch {
            Some(_) => memory.size() + cost > MAX_BYTES || memory.try_grow(cost).is_err(),
            None => !runs.is_empty(),
        };
        if is_full {
            let rows = concat_batches(&schema, &std::mem::take(&mut read))?;
            if rows.num_rows() > 0 {
                let batch_rows = batch_rows.min(spill::rows_within(&rows, spilled_batch_bytes));
                runs.push(in_memory(rows, &order, batch_rows)?, batch_rows).await?;
            }
            // One batch is held whatever the pool says, so that the sort always gets on.
            memory.resize(cost);
        }
        let Some(batch) = batch else { break };
        read.push(batch);
    }
    if !runs.is_empty() {
        return runs.merge(&order, memory, &context).await;
    }
    let rows = concat_batches(&schema, &std::mem::take(&mut read))?;
    let held = rows.get_array_memory_size();
    let batches = in_memory(rows, &order, batch_rows)?;
    // The operators above need their share while this one is read.
    memory.shrink(memory.size().saturating_sub(held));
    Ok(spill::holding(batches, memory))
}

fn in_memory(rows: RecordBatch, order: &[PhysicalSortExpr], batch_rows: usize) -> Result<Batches> {
    let indices = UInt32Array::from(ascending(&keys(&rows, order)?));
    let batches = (0..indices.len()).step_by(batch_rows).map(move |start| {
        Ok(take_record_batch(&rows, &indices.slice(start, batch_rows.min(indices.len() - start)))?)
    });
    Ok(stream::iter(batches).boxed())
}

fn keys(rows: &RecordBatch, order: &[PhysicalSortExpr]) -> Result<Rows> {
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for key in order {
        let values = key.evaluate_to_sort_column(rows)?.values;
        fields.push(SortField::new_with_options(values.data_type().clone(), key.options));
        columns.push(values);
    }
    Ok(RowConverter::new(fields)?.convert_columns(&columns)?)
}

/// The rows' numbers in the order of their keys. Equal ones keep their order.
fn ascending(keys: &Rows) -> Vec<u32> {
    let mut packed: Vec<_> = (0..keys.num_rows() as u128).collect();
    // Runs of rows whose keys are equal up to some byte. No key is the start of another.
    let mut open: Vec<(Range<usize>, usize)> = vec![(0..packed.len(), 0)];
    while let Some((run, known)) = open.pop() {
        let rows = &mut packed[run.clone()];
        let rest = |row: u128| keys.row(row as u32 as usize).data().get(known..).unwrap_or(&[]);
        if rows.len() <= FEW_ROWS {
            rows.sort_by_key(|row| rest(*row));
            continue;
        }
        let (first, mut differs, mut longest) = (rest(rows[0]), [0; SEARCHED_BYTES], 0);
        for key in rows.iter().map(|row| rest(*row)) {
            longest = longest.max(key.len());
            differs.iter_mut().zip(key.iter().zip(first)).for_each(|(bits, (a, b))| *bits |= a ^ b);
        }
        let searched = longest.min(SEARCHED_BYTES);
        let mut telling = (0..searched).filter(|at| differs[*at] != 0 || *at >= first.len());
        let chosen: Vec<_> = telling.by_ref().take(PACKED_BYTES).collect();
        let settled = telling.next().unwrap_or(searched);
        if !chosen.is_empty() {
            for row in rows.iter_mut() {
                let (key, mut bytes) = (rest(*row), [0; 16]);
                let picked = chosen.iter().map(|at| key.get(*at).copied().unwrap_or(0));
                bytes.iter_mut().zip(picked).for_each(|(byte, picked)| *byte = picked);
                *row = u128::from_be_bytes(bytes) | u128::from(*row as u32);
            }
            rows.sort_unstable();
        }
        if settled < longest {
            let mut start = run.start;
            for ties in rows.chunk_by(|a, b| a >> 32 == b >> 32) {
                open.extend((ties.len() > 1).then(|| (start..start + ties.len(), known + settled)));
                start += ties.len();
            }
        }
    }
    packed.into_iter().map(|row| row as u32).collect()
}

#[cfg(test)]
mod tests {
    use arrow::array::{ArrayRef, Int64Array, StringViewArray};
    use arrow::compute::SortOptions;
    use itertools::Itertools;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_order_is_that_of_a_stable_sort() {
        for seed in 0..60 {
            let random = &mut StdRng::seed_from_u64(seed);
            let (rows, stem) =
                (random.random_range(0..1500), "x".repeat(random.random_range(0..150)));
            let column = |_| {
                let most = 1_i64 << random.random_range(0..40);
                let is_text = random.random_bool(0.5);
                let numbers = (0..rows)
                    .map(|_| random.random_bool(0.9).then(|| random.random_range(-most..most)));
                let text = |number: i64| format!("{}{number}", &stem[..stem.len() >> (number & 1)]);
                match is_text {
                    true => {
                        Arc::new(StringViewArray::from_iter(numbers.map(|number| number.map(text))))
                            as ArrayRef
                    }
                    false => Arc::new(Int64Array::from_iter(numbers)),
                }
            };
            let columns = (0..=seed % 4).map(column).collect_vec();
            let fields = columns.iter().map(|column| {
                let options = SortOptions::new(random.random(), random.random());
                SortField::new_with_options(column.data_type().clone(), options)
            });
            let keys =
                RowConverter::new(fields.collect()).unwrap().convert_columns(&columns).unwrap();
            let expected = (0..rows as u32).sorted_by_key(|row| keys.row(*row as usize));
            assert_eq!(ascending(&keys), expected.collect_vec(), "seed {seed}");
        }
    }
}
