//! The leaves of a stage: files, ranges and literal rows.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};
use datafusion_common::{DFSchema, Result};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::expressions::col;
use firesteel_jobs::{Dependency, Determinism};
use firesteel_sql::plan::RangeTable;
use firesteel_stage::{KeyFilter, KeySource, Range, Step, StepExec, Values, block};
use firesteel_storage::ScanExec;
use itertools::Itertools;

use crate::estimate::Estimate;
use crate::fragment::{Fragment, Lineage, physical};
use crate::hint::{Hint, Hints};
use crate::query::Query;
use crate::sizing::task_count;
use crate::tree::{Name, Scan};

/// A key filter that should keep more than this share of rows is not worth building.
const MAX_SHARE_KEPT: f64 = 0.75;

impl Scan {
    /// Whether some of its columns are read without the cost of the others, or of a filter.
    pub(crate) fn is_cheap_to_repeat(&self) -> bool {
        self.filters.is_empty() && self.source.is_columnar()
    }

    fn schema(&self) -> Result<DFSchema> {
        let fields = self.source.schema().fields().to_vec();
        let fields =
            fields.iter().zip(&self.names).map(|(field, name)| Field::clone(field).with_name(name));
        DFSchema::try_from(Schema::new(fields.collect_vec()))
    }

    /// Drops the files whose folders its filters rule out, before any footer is read.
    pub(crate) fn narrow(&mut self) -> Result<()> {
        let schema = self.schema()?;
        let filters: Vec<_> =
            self.filters.iter().map(|one| physical(one, &schema)).try_collect()?;
        if let Some(narrower) = self.source.narrowed(&filters)? {
            self.source = narrower;
        }
        Ok(())
    }
}

impl Query<'_> {
    pub(crate) async fn scan(
        &self,
        scan: &Scan,
        columns: &[Name],
        hints: &Hints,
    ) -> Result<Fragment> {
        let schema = scan.schema()?;
        let filters: Vec<_> =
            scan.filters.iter().map(|one| physical(one, &schema)).try_collect()?;
        let projection = scan.names.iter().positions(|name| columns.contains(name)).collect_vec();
        let splits =
            scan.source.plan_scan(&projection, &filters, self.sizing.slots, self.settings)?;

        let whole = Estimate::of_table(scan);
        let scanned = whole.keep(columns).bytes();
        let mut estimate = whole.filter(&scan.filters);
        estimate.rows = estimate.rows.min(splits.rows() as f64);
        let mut lineage = Lineage { input_bytes: splits.input_bytes(), ..Lineage::default() };
        if !scan.source.is_repeatable() {
            lineage.apply(Determinism::Indeterminate);
        }
        scan.filters.iter().for_each(|filter| lineage.evaluate(filter));
        let mut key_filters: Vec<Arc<dyn PhysicalExpr>> = Vec::new();
        for hint in hints.only(columns).iter() {
            let keys = &hint.source.estimate;
            if estimate.share_matching(&hint.column, keys, &hint.key) <= MAX_SHARE_KEPT
                && self.sizing.should_share_keys(keys, scanned)
            {
                let (read, key) = hint.source.read_whole(std::slice::from_ref(&hint.key))?;
                let column = col(&hint.column, schema.as_arrow())?;
                key_filters.push(Arc::new(KeyFilter::new(column, KeySource::new(read, &key)?)));
                lineage.dependencies.push(Dependency::Broadcast(hint.source.shuffle.clone()));
                lineage.apply(Determinism::Unordered);
                estimate = Hint::narrow(estimate, hint);
            }
        }
        // A scan may stop applying a key filter at any row. The extra rows are dropped by the join
        // that the keys came from, wherever they are placed on the way.
        let output = Arc::new(schema.as_arrow().project(&projection)?);
        let plan = ScanExec::new(Arc::new(splits), filters, key_filters).with_schema(output);
        Ok(Fragment::new(Arc::new(plan), estimate, lineage))
    }

    pub(crate) fn range(
        &self,
        range: &RangeTable,
        name: &Name,
        estimate: Estimate,
    ) -> Result<Fragment> {
        let partitions = task_count(range.partitions.unwrap_or(self.sizing.slots).max(1))?;
        let step = Range { start: range.start, step: range.step, rows: rows_in(range), partitions };
        let schema = Schema::new(vec![Field::new(name, DataType::Int64, false)]);
        let each = (step.rows / u64::from(partitions)).saturating_mul(8);
        let lineage =
            Lineage { input_bytes: vec![each; partitions as usize], ..Lineage::default() };
        let plan = StepExec::plan(Step::Range(step), Arc::new(schema), None);
        Ok(Fragment::new(plan, estimate, lineage))
    }
}

pub(crate) fn rows_in(range: &RangeTable) -> u64 {
    if range.step == 0 || (range.end > range.start) != (range.step > 0) {
        return 0;
    }
    range.end.abs_diff(range.start).div_ceil(range.step.unsigned_abs())
}

/// A partition for each of the batches, which are at least one.
pub(crate) fn values(batches: &[RecordBatch]) -> Result<Fragment> {
    let values = Values { blocks: batches.iter().map(block::encode).try_collect()? };
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    let plan = StepExec::plan(Step::Values(values), batches[0].schema(), None);
    Ok(Fragment::new(plan, Estimate::of_rows(rows as f64), Lineage::default()))
}
