//! Runs a query stage by stage, planning each from the measured sizes of the last.
//!
//! The planner walks the query from its leaves. Narrow operators pile up in a [`Fragment`]; where
//! rows must move, the fragment runs as a map stage and the walk goes on with what it measured. A
//! query is planned twice only if rows that the walk has looked at are lost and come back changed.
//!
//! [`Fragment`]: fragment::Fragment

#![deny(missing_docs)]

mod aggregate;
mod checkpoint;
mod common_subplan;
mod common_table;
mod custom;
mod estimate;
mod exchange;
mod fragment;
mod hint;
mod join;
mod kept;
mod lower;
mod pages;
mod python;
mod query;
mod recursion;
mod reshape;
mod runner;
mod scan;
mod sizing;
mod skew;
mod sort;
mod subquery;
mod tables;
mod tree;
mod window;
mod write;

use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use datafusion_common::{DataFusionError, Result};
use datafusion_expr::LogicalPlan;
use firesteel_functions::SparkError;
use firesteel_jobs::{Dataset, MAX_RESTARTS, OUTDATED, Repeatability, Seal};
use firesteel_settings::Settings;
use firesteel_stage::{Sink, encode_stage};

use query::Query;

pub use crate::kept::{Keeping, Kept};
pub use crate::pages::{Page, Pages};
pub use crate::runner::{Blocks, PlannedStage, StageRunner};
pub use crate::tables::External;
pub use crate::write::Spread;

/// Cuts optimised plans into stages, and has a [`StageRunner`] run them. Dropping the future of any
/// method cancels its stages.
#[derive(Clone)]
pub struct Planner {
    /// What runs each stage, and tells its sizes.
    pub runner: Arc<dyn StageRunner>,
    /// The session's settings, which size tasks and broadcasts.
    pub settings: Settings,
    /// What the code of every Python operator starts with.
    pub python_prelude: Bytes,
}

/// The last stage of a plan, for tasks that are started by others.
pub struct Opened {
    /// The stage's lineage, which keeps the shuffles that it reads.
    pub dataset: Dataset,
    /// How many partitions the stage has.
    pub partitions: usize,
    /// The encoded stage, whose tasks give the plan's rows.
    pub code: Bytes,
}

impl Planner {
    /// Runs the plan and gives all its rows, in order.
    pub async fn collect(&self, plan: &LogicalPlan) -> Result<Vec<RecordBatch>> {
        self.run(async |query| query.collect(query.prepare(plan).await?).await).await
    }

    /// Runs the plan until it has its first rows, and gives those and the rest in order.
    ///
    /// Rows come while later partitions are computed, and a slow reader holds those back. A plan
    /// that may give other rows when it is computed again runs to its end first.
    pub async fn stream(&self, plan: &LogicalPlan) -> Result<Pages> {
        self.run(async |query| {
            let rows = query.prepare(plan).await?;
            let blocks = self.runner.stream_result_stage(query.stage(&rows), query.sizing.slots)?;
            Pages::start(rows.schema(), blocks).await
        })
        .await
    }

    /// Writes the plan's rows by a publisher's `spec`, and gives the winning attempts' manifests.
    pub async fn write(
        &self,
        plan: &LogicalPlan,
        spec: Bytes,
        spread: Spread,
    ) -> Result<Vec<Bytes>> {
        self.run(async |query| query.write(plan, spec.clone(), &spread).await).await
    }

    /// Computes the table now, unless that has been done.
    pub async fn keep(&self, table: &Kept) -> Result<()> {
        self.run(async |query| query.keep(table).await.map(drop)).await
    }

    /// Computes the caches that the plan reads, and keeps their rows from changing for as long as the
    /// seals are held. A query that loses some and gets others fails, and calls them `name`.
    pub async fn seal_caches(&self, plan: &LogicalPlan, name: &str) -> Result<Vec<Seal>> {
        let tables = self.run(async |query| query.run_tables(plan).await).await?.into_values();
        let varying =
            tables.filter(|rows| rows.lineage.repeatability == Repeatability::Unrepeatable);
        Ok(varying.filter_map(|rows| Some(rows.stored?.shuffle.seal_for_now(name))).collect())
    }

    /// Runs every stage of the plan but the last, which it returns.
    pub async fn open(&self, plan: &LogicalPlan) -> Result<Opened> {
        self.run(async |query| {
            let rows = query.prepare(plan).await?;
            let code = encode_stage(&rows.plan, Sink::Driver(()))?;
            Ok(Opened { dataset: query.dataset(&rows), partitions: rows.partitions(), code })
        })
        .await
    }

    /// Does `work` with a new query, and again with another whenever one becomes outdated.
    async fn run<T>(&self, work: impl AsyncFn(Query<'_>) -> Result<T>) -> Result<T> {
        for _ in 0..MAX_RESTARTS {
            match work(Query::new(self)?).await {
                Err(error) if is_outdated(&error) => {}
                outcome => return outcome,
            }
            tracing::warn!("a query starts over, since lost input came back with other rows");
        }
        work(Query::new(self)?).await
    }
}

fn is_outdated(error: &DataFusionError) -> bool {
    SparkError::find(error).is_some_and(|cause| cause.is(OUTDATED))
}
