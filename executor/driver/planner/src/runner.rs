//! What the planner asks to run its stages, and the implementation that runs them on executors.

use std::sync::Arc;

use bytes::Bytes;
use datafusion_common::{DataFusionError, Result};
use datafusion_physical_plan::{ExecutionPlan, displayable};
use firesteel_functions::SparkError;
use firesteel_jobs::{Dataset, DatasetSpec, Jobs, Shuffle, ShuffleSizes};
use firesteel_stage::{Repartition, Sink, encode_stage};
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};

/// A stage whose inputs have all been computed.
pub struct PlannedStage {
    /// The operators of its tasks, with no exchange among them. A task computes one partition.
    pub plan: Arc<dyn ExecutionPlan>,
    /// Its lineage, from [`StageRunner::dataset`].
    pub dataset: Dataset,
    /// How many rows the planner expects it to give.
    pub expected_rows: f64,
    /// How many bytes the planner expects those rows to take.
    pub expected_bytes: f64,
}

/// A result's rows in order, in the encoding of [`firesteel_stage::block`].
pub type Blocks = BoxStream<'static, Result<Bytes>>;

/// Runs the stages that the planner makes. [`Jobs`] runs them on executors; another runner may
/// only note them and make up their sizes, with the handles of [`Jobs::detached`].
///
/// The planner may ask for several stages at once. It drops the future or stream of one that it no
/// longer wants, and the runner should then stop it. An error with the condition
/// [`OUTDATED`](firesteel_jobs::OUTDATED) makes the planner plan the query again, unless it has
/// given out rows. Any other error fails the query.
pub trait StageRunner: Send + Sync {
    /// Makes a handle on lineage, without running anything.
    fn dataset(&self, spec: DatasetSpec) -> Dataset;

    /// Runs a stage to its end, and stores its rows in the reduce partitions that `repartition`
    /// describes. Later stages may read the shuffle for as long as its handle lives.
    ///
    /// The sizes have an entry for each reduce partition. The planner chooses join orders, join
    /// methods and partition counts by them, and takes a count of no rows for a fact.
    fn run_map_stage(
        &self,
        stage: PlannedStage,
        repartition: Repartition,
    ) -> BoxFuture<'_, Result<(Shuffle, ShuffleSizes)>>;

    /// Runs a stage into `sink`, and gives what its tasks sent to the driver, in the order of
    /// partitions. Exactly one attempt counts for each partition.
    fn run_result_stage(
        &self,
        stage: PlannedStage,
        sink: Sink,
    ) -> BoxFuture<'_, Result<Vec<Bytes>>>;

    /// Runs a stage whose rows go to the driver, and gives them as they come. The runner should not
    /// get far ahead of the reader; `slots` is how many tasks can run at once.
    ///
    /// A block that has been given cannot be taken back. So a runner gives none while the stage may
    /// still have to start over.
    fn stream_result_stage(&self, stage: PlannedStage, slots: usize) -> Result<Blocks>;
}

impl StageRunner for Jobs {
    fn dataset(&self, spec: DatasetSpec) -> Dataset {
        Jobs::dataset(self, spec)
    }

    fn run_map_stage(
        &self,
        stage: PlannedStage,
        repartition: Repartition,
    ) -> BoxFuture<'_, Result<(Shuffle, ShuffleSizes)>> {
        async move {
            let reduces = repartition.reduces;
            let code = encode_stage(&stage.plan, Sink::Shuffle(repartition))?;
            let (shuffle, span) = (self.shuffle(&stage.dataset, reduces, code), trace(&stage));
            let sizes = Jobs::run_map_stage(self, &shuffle).await.map_err(SparkError::from)?;
            let (rows, bytes): (u64, u64) = (sizes.rows.iter().sum(), sizes.bytes.iter().sum());
            tracing::debug!(parent: &span, shuffle = shuffle.id(), reduces, rows, bytes, "stored");
            Ok((shuffle, sizes))
        }
        .boxed()
    }

    fn run_result_stage(
        &self,
        stage: PlannedStage,
        sink: Sink,
    ) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        async move {
            let (code, span) = (encode_stage(&stage.plan, sink)?, trace(&stage));
            let partitions = (0..stage.tasks() as u32).collect();
            let results = self.gather(&stage.dataset, partitions, code, self.options(), drop);
            let results = results.await.map_err(SparkError::from)?;
            tracing::debug!(parent: &span, "finished");
            Ok(results.into_values().flatten().collect())
        }
        .boxed()
    }

    fn stream_result_stage(&self, stage: PlannedStage, slots: usize) -> Result<Blocks> {
        let code = encode_stage(&stage.plan, Sink::Driver(()))?;
        trace(&stage);
        let partitions = self.stream(&stage.dataset, code, slots);
        let blocks = partitions.map_ok(|blocks| stream::iter(blocks.into_iter().map(Ok)));
        Ok(blocks
            .map_err(|error| DataFusionError::from(SparkError::from(error)))
            .try_flatten()
            .boxed())
    }
}

impl PlannedStage {
    /// How many tasks it has.
    pub fn tasks(&self) -> usize {
        self.plan.properties().partitioning.partition_count()
    }
}

/// Logs a stage's plan as it starts, at debug level.
fn trace(stage: &PlannedStage) -> tracing::Span {
    let expected_rows = stage.expected_rows.round();
    let span = tracing::debug_span!("stage", tasks = stage.tasks(), expected_rows);
    tracing::debug!(parent: &span, "\n{}", displayable(stage.plan.as_ref()).indent(false));
    span
}
