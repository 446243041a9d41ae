//! Orders and limits. A sorted fragment has its partitions in order, and the rows within each.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{SortColumn, concat_batches, lexsort_to_indices, take_record_batch};
use datafusion_common::Result;
use datafusion_physical_expr::expressions::col;
use datafusion_physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion_physical_plan::limit::GlobalLimitExec;
use datafusion_physical_plan::sorts::sort::SortExec;
use firesteel_jobs::Determinism;
use firesteel_stage::{Partitioner, Repartition, SortKey, Step, StepExec, block};
use itertools::Itertools;

use crate::fragment::Fragment;
use crate::hint::Hints;
use crate::query::Query;
use crate::sizing::task_count;
use crate::tree::{Name, Node, Op, Order};

/// How many sampled rows place each bound between ranges.
const SAMPLES_PER_RANGE: f64 = 100.0;
/// Up to this size, one task sorts sooner than two more stages could split the work.
const ONE_TASK_BYTES: f64 = (2 << 20) as f64;

impl Query<'_> {
    pub(crate) async fn sort(
        &self,
        input: &Node,
        order: &[Order],
        hints: &Hints,
    ) -> Result<Fragment> {
        let mut rows = self.plan(input, hints).await?;
        let is_large = |rows: &Fragment| rows.estimate.bytes() > ONE_TASK_BYTES;
        match &input.op {
            _ if rows.partitions() == 1 => {}
            // Reading the keys twice costs less than storing every column.
            Op::Scan(scan) if scan.is_cheap_to_repeat() && is_large(&rows) => {
                let keys = self.scan(scan, &columns_of(order), &Hints::default()).await?;
                rows = self.split_into_ranges(rows, keys, order, None).await?;
            }
            _ => {
                rows = self.store(rows, &[], 0.0).await?;
                rows = match is_large(&rows) {
                    true => self.split_into_ranges(rows.clone(), rows, order, None).await?,
                    false => self.group(rows, &[]).await?,
                };
            }
        }
        rows.sort_each(order, None)
    }

    /// The bounds are drawn from `keys`. With no `count`, the partitions get a good size.
    pub(crate) async fn split_into_ranges(
        &self,
        rows: Fragment,
        keys: Fragment,
        order: &[Order],
        count: Option<usize>,
    ) -> Result<Fragment> {
        let reduces =
            count.map_or_else(|| Ok(self.sizing.reduces(rows.estimate.bytes())), task_count)?;
        let stride = (keys.estimate.rows / (SAMPLES_PER_RANGE * f64::from(reduces))).max(1.0);
        let names = columns_of(order);
        let labels = (0..names.len()).map(|index| index.to_string()).collect_vec();
        let sample = keys.rename(&names, &labels)?;
        let (schema, plan) = (sample.schema(), sample.plan.clone());
        let sample =
            self.collect(sample.under(StepExec::over(Step::Sample(stride as u64), plan))).await?;
        let bounds = quantiles(&concat_batches(&schema, &sample)?, order, reduces as usize)?;

        let how = Repartition {
            reduces,
            partitioner: Partitioner::Range.into(),
            keys: rows.sort_keys(order)?,
            bounds: block::encode(&bounds)?,
            ..Default::default()
        };
        let stored = self.shuffle(rows, how).await?;
        match count {
            Some(_) => Ok(Fragment { stored: None, ..stored.read_each()? }),
            None => stored.read_buckets(reduces, self.balance(&stored.bytes_by_bucket(reduces))),
        }
    }

    pub(crate) async fn top(
        &self,
        mut rows: Fragment,
        order: &[Order],
        count: usize,
    ) -> Result<Fragment> {
        // Of rows that tie, the earlier ones stay.
        rows.lineage.apply(Determinism::OrderSensitive);
        let each = rows.sort_each(order, Some(count))?;
        if each.partitions() == 1 {
            return Ok(each);
        }
        self.group(each, &[]).await?.sort_each(order, Some(count))
    }

    pub(crate) async fn limit(
        &self,
        mut rows: Fragment,
        skip: usize,
        fetch: Option<usize>,
    ) -> Result<Fragment> {
        rows.lineage.apply(Determinism::OrderSensitive);
        if let Some(fetch) = fetch {
            rows = rows.first_of_each(skip.saturating_add(fetch));
        }
        let all = self.group(rows, &[]).await?;
        let plan = GlobalLimitExec::new(all.plan.clone(), skip, fetch);
        Ok(all.under(Arc::new(plan)))
    }
}

impl Fragment {
    pub(crate) fn sort_keys(&self, order: &[Order]) -> Result<Vec<SortKey>> {
        let schema = self.schema();
        let keys = order.iter().map(|Order { column, options }| {
            let column = schema.index_of(column)? as u32;
            Ok(SortKey { column, descending: options.descending, nulls_first: options.nulls_first })
        });
        keys.collect()
    }

    /// Sorts within each partition, and keeps its first `fetch` rows.
    pub(crate) fn sort_each(self, order: &[Order], fetch: Option<usize>) -> Result<Self> {
        let schema = self.schema();
        let exprs = order
            .iter()
            .map(|key| Ok(PhysicalSortExpr::new(col(&key.column, &schema)?, key.options)));
        let Some(ordering) = LexOrdering::new(exprs.collect::<Result<Vec<_>>>()?) else {
            return Ok(self);
        };
        let sort = SortExec::new(ordering, self.plan.clone()).with_preserve_partitioning(true);
        Ok(self.under(match fetch {
            None => StepExec::over(Step::Spillable(()), Arc::new(sort)),
            // A top-k remembers its threshold, which would hide rows from a retry of the same task.
            Some(_) => StepExec::over(Step::PerTask(()), Arc::new(sort.with_fetch(fetch))),
        }))
    }
}

fn columns_of(order: &[Order]) -> Vec<Name> {
    order.iter().map(|key| key.column.clone()).collect()
}

/// The rows that cut the sorted sample into `ranges` equal parts.
fn quantiles(sample: &RecordBatch, order: &[Order], ranges: usize) -> Result<RecordBatch> {
    let columns = sample.columns().iter().zip(order);
    let columns = columns
        .map(|(values, key)| SortColumn { values: values.clone(), options: Some(key.options) });
    let sorted = lexsort_to_indices(&columns.collect_vec(), None)?;
    let cuts = (1..ranges).filter_map(|cut| {
        sorted.values().get((cut * sorted.len()).div_ceil(ranges).checked_sub(1)?)
    });
    Ok(take_record_batch(sample, &UInt32Array::from_iter_values(cuts.copied()))?)
}
