//! Runs a query stage by stage, planning each from the measured sizes of the last.
//!
//! The planner walks the query from its leaves. Narrow operators pile up in a [`Fragment`]; where
//! rows must move, the fragment runs as a map stage and the walk goes on with what it measured. A
//! query is planned twice only if rows that the walk has looked at are lost and come back changed.
//!
//! [`Fragment`]: fragment::Fragment

mod aggregate;
mod checkpoint;
mod common_table;
mod custom;
mod estimate;
mod exchange;
mod fragment;
mod hint;
mod join;
mod kept;
mod lower;
mod python;
mod query;
mod recursion;
mod reshape;
mod scan;
mod sizing;
mod skew;
mod sort;
mod subquery;
mod tables;
mod tree;
mod twins;
mod window;
mod write;

use arrow::array::RecordBatch;
use bytes::Bytes;
use datafusion_common::{DataFusionError, Result};
use datafusion_expr::LogicalPlan;
use firesteel_functions::SparkError;
use firesteel_jobs::{Dataset, Jobs, MAX_RESTARTS, OUTDATED, Repeatability, Seal};
use firesteel_settings::Settings;
use firesteel_stage::{Sink, encode_stage};

use query::Query;

pub use crate::kept::{Keeping, Kept};
pub use crate::tables::External;
pub use crate::write::Spread;

/// Runs optimised plans on an application's executors.
#[derive(Clone)]
pub struct Planner {
    pub jobs: Jobs,
    pub settings: Settings,
    /// What the code of every Python operator starts with.
    pub python_prelude: Bytes,
}

/// The last stage of a plan, for tasks that are started by others.
pub struct Opened {
    pub dataset: Dataset,
    pub partitions: usize,
    pub code: Bytes,
}

impl Planner {
    /// The plan's rows, in order.
    pub async fn collect(&self, plan: &LogicalPlan) -> Result<Vec<RecordBatch>> {
        self.run(async |query| query.collect(query.prepare(plan).await?).await).await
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

    /// Runs every stage but the last.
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
