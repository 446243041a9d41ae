//! The walk over one query's tree, and the job that ends it.

use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use datafusion_common::Result;
use datafusion_expr::LogicalPlan;
use datafusion_physical_plan::displayable;
use firesteel_jobs::{Dataset, DatasetSpec, PlanLine, Premise, Repeatability};
use firesteel_settings::Settings;
use firesteel_sql::plan::Operation;
use firesteel_stage::{Sink, block, external, operators};
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use parking_lot::Mutex;

use crate::common_subplan::CommonSubplans;
use crate::common_table::CommonTables;
use crate::fragment::Fragment;
use crate::hint::Hints;
use crate::lower::{Lowered, Lowering};
use crate::sizing::Sizing;
use crate::tree::{Node, Op, Unary};
use crate::{PlannedStage, Planner, StageRunner, scan};

/// One attempt at planning and running a query. If its input changes, a new one takes its place.
pub(crate) struct Query<'a> {
    pub(crate) planner: &'a Planner,
    pub(crate) runner: &'a dyn StageRunner,
    pub(crate) settings: &'a Settings,
    pub(crate) sizing: Sizing,
    pub(crate) python_prelude: &'a [u8],
    pub(crate) common_tables: CommonTables,
    /// What the values that it has read so far were derived from. Later stages may hold those values.
    premises: Mutex<Vec<Premise>>,
}

impl<'a> Query<'a> {
    pub(crate) fn new(planner: &'a Planner) -> Result<Self> {
        let Planner { runner, settings, python_prelude } = planner;
        let runner = runner.as_ref();
        let sizing = Sizing::new(settings).map_err(external)?;
        let (common_tables, premises) = Default::default();
        Ok(Self { planner, runner, settings, sizing, python_prelude, common_tables, premises })
    }

    /// Runs every stage of the plan but the last, which has the plan's columns.
    pub(crate) async fn prepare(&self, plan: &LogicalPlan) -> Result<Fragment> {
        self.prepare_part(plan, &CommonSubplans::of(plan)?).await
    }

    /// The same for any part of the plan that `subplans` were found in.
    pub(crate) fn prepare_part<'b>(
        &'b self,
        plan: &'b LogicalPlan,
        subplans: &'b CommonSubplans,
    ) -> BoxFuture<'b, Result<Fragment>> {
        async move {
            let subqueries = self.run_subqueries(plan, subplans).await?;
            let Lowered { node, names } =
                Lowering::run(plan, subqueries, self.run_tables(plan).await?, subplans)?;
            let labels =
                plan.schema().columns().iter().map(|column| column.flat_name()).collect_vec();
            let rows = self.plan(&node, &Hints::default()).await?;
            let estimate = crate::estimate::Estimate::of_union(
                [(&rows.estimate, &names)].into_iter(),
                &labels,
            );
            Ok(Fragment { estimate, ..rows.rename(&names, &labels)? })
        }
        .boxed()
    }

    /// Runs the stages below `node`, and gives the fragment that yields its rows.
    pub(crate) fn plan<'b>(
        &'b self,
        node: &'b Node,
        hints: &'b Hints,
    ) -> BoxFuture<'b, Result<Fragment>> {
        async move {
            let columns = &node.columns;
            let fragment = match &node.op {
                Op::Scan(scan) => self.scan(scan, columns, hints).boxed().await?,
                Op::Range(range, name) => self.range(range, name, node.estimate().clone())?,
                Op::Values(rows) => scan::values(std::slice::from_ref(rows))?,
                Op::Ready(rows) => Fragment::clone(rows),
                Op::Shared(input, rows) => self.shared(input, rows, hints).boxed().await?,
                Op::Aggregate { input, keys, aggregates } => {
                    self.aggregate(input, keys, aggregates, &hints.only(keys)).boxed().await?
                }
                Op::Sort(input, order) => self.sort(input, order, hints).boxed().await?,
                Op::Unary(input, Unary::Custom(custom))
                    if let Operation::Shared(name) = &custom.operation =>
                {
                    self.common_table(name, input, custom).boxed().await?
                }
                Op::Unary(input, op) => {
                    let input = self.plan(input, &hints.below(op)).await?;
                    self.unary(input, op).boxed().await?
                }
                Op::InnerJoins(joins) => self.inner_joins(joins, columns, hints).boxed().await?,
                Op::Join(sides, join) => {
                    self.ordered_join(sides, join, columns, hints).boxed().await?
                }
                Op::Union(inputs, names) => self.union(inputs, names, hints).boxed().await?,
            };
            fragment.keep(columns)
        }
        .boxed()
    }

    async fn unary(&self, input: Fragment, op: &Unary) -> Result<Fragment> {
        let estimate = input.estimate.clone().after(op);
        let output = match op {
            Unary::Filter(predicate) => input.filter(predicate)?,
            Unary::Compute(computed) => input.add_columns(computed)?,
            Unary::Expand { choices, names } => input.expand(choices, names)?,
            Unary::Unnest { plan, inputs, outputs } => input.unnest(plan, inputs, outputs)?,
            Unary::Top(order, rows) => self.top(input, order, *rows).await?,
            Unary::Limit { skip, fetch } => self.limit(input, *skip, *fetch).await?,
            // These may store their input, and then know its size better than `estimate` does.
            Unary::Window(window) => return self.window(input, window).await,
            Unary::Custom(custom) => return self.custom(input, custom).boxed().await,
            Unary::Repartition { keys, partitions } => {
                return self.repartition(input, keys, *partitions).await;
            }
        };
        Ok(Fragment { estimate, ..output })
    }

    pub(crate) async fn collect(&self, rows: Fragment) -> Result<Vec<RecordBatch>> {
        let schema = rows.schema();
        let blocks = self.finish(rows, Sink::Driver(())).await?;
        blocks.iter().map(|rows| block::decode(rows, &schema)).collect()
    }

    /// As [`Self::collect`], for rows on which the correctness of the rest of the plan depends.
    pub(crate) async fn collect_and_rely_on(&self, rows: Fragment) -> Result<Vec<RecordBatch>> {
        let batches = self.collect(rows.clone()).await?;
        self.rely_on(&rows);
        Ok(batches)
    }

    /// Makes the later stages outdated, should they meet these rows' shuffles with other contents.
    pub(crate) fn rely_on(&self, rows: &Fragment) {
        if rows.lineage.repeatability == Repeatability::Unrepeatable {
            let premises = self.dataset(rows).lineage_premises();
            self.premises.lock().extend(premises);
        }
    }

    /// Runs the fragment as a result stage, and gives what its tasks sent, by partition.
    pub(crate) async fn finish(&self, rows: Fragment, sink: Sink) -> Result<Vec<Bytes>> {
        self.runner.run_result_stage(self.stage(&rows), sink).await
    }

    pub(crate) fn stage(&self, rows: &Fragment) -> PlannedStage {
        PlannedStage {
            plan: Arc::clone(&rows.plan),
            dataset: self.dataset(rows),
            expected_rows: rows.estimate.rows,
            expected_bytes: rows.estimate.bytes(),
        }
    }

    pub(crate) fn dataset(&self, rows: &Fragment) -> Dataset {
        let lineage = &rows.lineage;
        let mut leaf = &rows.plan;
        while let Some(child) = leaf.children().pop() {
            leaf = child;
        }
        self.runner.dataset(DatasetSpec {
            name: displayable(Arc::as_ref(leaf))
                .one_line()
                .to_string()
                .chars()
                .take(100)
                .collect::<String>()
                .trim()
                .to_owned(),
            partitions: rows.partitions() as u32,
            dependencies: lineage.dependencies.clone(),
            input_bytes: lineage.input_bytes.clone(),
            determinism: lineage.repeatability.into(),
            barrier: lineage.barrier,
            premises: self.premises.lock().clone(),
            sources: lineage.sources.clone(),
            plan: (operators(&rows.plan).into_iter())
                .map(|(depth, text, index)| PlanLine { depth, text, index })
                .collect(),
            ..DatasetSpec::default()
        })
    }
}
