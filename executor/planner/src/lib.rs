//! Runs a query stage by stage, planning each from the measured sizes of the last.
//!
//! The planner walks the query from its leaves. Narrow operators pile up in a [`Fragment`]; where
//! rows must move, the fragment runs as a map stage and the walk goes on with what it measured. No
//! plan is ever made twice.
//!
//! [`Fragment`]: fragment::Fragment

mod aggregate;
mod estimate;
mod exchange;
mod fragment;
mod hint;
mod join;
mod lower;
mod query;
mod reshape;
mod scan;
mod sizing;
mod sort;
mod subquery;
mod tree;
mod window;

use arrow::array::RecordBatch;
use bytes::Bytes;
use datafusion_common::Result;
use datafusion_expr::LogicalPlan;
use firesteel_jobs::Jobs;
use firesteel_settings::Settings;
use firesteel_stage::Sink;

use query::Query;

/// Runs optimised plans on an application's executors.
#[derive(Clone)]
pub struct Planner {
    jobs: Jobs,
}

impl Planner {
    pub fn new(jobs: Jobs) -> Self {
        Self { jobs }
    }

    /// The plan's rows, in order.
    pub async fn collect(
        &self,
        plan: &LogicalPlan,
        settings: &Settings,
    ) -> Result<Vec<RecordBatch>> {
        let query = Query::new(&self.jobs, settings)?;
        query.collect(query.prepare(plan).await?).await
    }

    /// Writes the plan's rows by a publisher's `spec`, and gives the winning attempts' manifests.
    pub async fn write(
        &self,
        plan: &LogicalPlan,
        settings: &Settings,
        spec: Bytes,
    ) -> Result<Vec<Bytes>> {
        let query = Query::new(&self.jobs, settings)?;
        query.finish(query.prepare(plan).await?, Sink::Files(spec)).await
    }
}
