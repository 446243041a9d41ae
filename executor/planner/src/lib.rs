//! Runs a query stage by stage, planning each from the measured sizes of the last.
//!
//! The planner walks the query from its leaves. Narrow operators pile up in a [`Fragment`]; where
//! rows must move, the fragment runs as a map stage and the walk goes on with what it measured. No
//! plan is ever made twice.
//!
//! [`Fragment`]: fragment::Fragment

mod aggregate;
mod common_table;
mod custom;
mod estimate;
mod exchange;
mod fragment;
mod hint;
mod join;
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
use datafusion_common::Result;
use datafusion_expr::LogicalPlan;
use firesteel_jobs::{Dataset, Jobs};
use firesteel_settings::Settings;
use firesteel_stage::{Sink, encode_stage};

use query::Query;

pub use crate::tables::{External, Kept};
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
        let query = Query::new(self)?;
        query.collect(query.prepare(plan).await?).await
    }

    /// Writes the plan's rows by a publisher's `spec`, and gives the winning attempts' manifests.
    pub async fn write(
        &self,
        plan: &LogicalPlan,
        spec: Bytes,
        spread: Spread,
    ) -> Result<Vec<Bytes>> {
        Query::new(self)?.write(plan, spec, spread).await
    }

    /// Computes the table now, unless that has been done.
    pub async fn keep(&self, table: &Kept) -> Result<()> {
        Query::new(self)?.keep(table).await.map(drop)
    }

    /// Runs every stage but the last.
    pub async fn open(&self, plan: &LogicalPlan) -> Result<Opened> {
        let query = Query::new(self)?;
        let rows = query.prepare(plan).await?;
        let code = encode_stage(&rows.plan, Sink::Driver(()))?;
        Ok(Opened { dataset: query.dataset(&rows), partitions: rows.partitions(), code })
    }
}
