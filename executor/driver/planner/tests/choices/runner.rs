//! A stage runner that runs nothing, writes down what it was asked, and makes up sizes.

use std::collections::{HashMap, VecDeque};

use bytes::Bytes;
use datafusion_common::Result;
use firesteel_jobs::{Dataset, DatasetSpec, Jobs, Shuffle, ShuffleSizes};
use firesteel_planner::{Blocks, PlannedStage, StageRunner};
use firesteel_stage::{Repartition, Sink, operators};
use futures::future::{self, BoxFuture};
use futures::{FutureExt, StreamExt, stream};
use parking_lot::Mutex;
use regex::Regex;

/// What says nothing of a choice: columns' numbers and positions, projections, temporary folders.
const NOISE: &str = r"#\d+|@\d+|, projection=\[[^\]]*\]|/\S*/";

pub struct FakeRunner {
    lineage: Jobs,
    measured_rows: Mutex<VecDeque<u64>>,
    transcript: Mutex<String>,
}

impl FakeRunner {
    /// The first map stages get `measured_rows`, and the others the rows that were expected.
    pub fn new(measured_rows: &[u64]) -> Self {
        let measured_rows = Mutex::new(measured_rows.iter().copied().collect());
        Self { lineage: Jobs::detached(), measured_rows, transcript: Mutex::default() }
    }

    /// Every stage so far, in the order in which they were asked for.
    pub fn transcript(&self) -> String {
        Regex::new(NOISE).unwrap().replace_all(&self.transcript.lock(), "").into_owned()
    }

    fn note(&self, stage: &PlannedStage, output: &str) {
        let mut transcript = self.transcript.lock();
        *transcript += &format!("{output}, tasks={}\n", stage.tasks());
        // The depths of the operators that are shown above the current one.
        let mut above = Vec::new();
        for (depth, text, _) in operators(&stage.plan) {
            above.retain(|shown| *shown < depth);
            if !text.starts_with("Projection") {
                above.push(depth);
                *transcript += &format!("{}{text}\n", "  ".repeat(above.len()));
            }
        }
    }
}

impl StageRunner for FakeRunner {
    fn dataset(&self, spec: DatasetSpec) -> Dataset {
        self.lineage.dataset(spec)
    }

    fn run_map_stage(
        &self,
        stage: PlannedStage,
        Repartition { reduces, .. }: Repartition,
    ) -> BoxFuture<'_, Result<(Shuffle, ShuffleSizes)>> {
        let shuffle = self.lineage.shuffle(&stage.dataset, reduces, Bytes::new());
        let rows =
            self.measured_rows.lock().pop_front().unwrap_or(stage.expected_rows.round() as u64);
        let width = (stage.expected_bytes / stage.expected_rows.max(1.0)).round() as u64;
        self.note(&stage, &format!("Shuffle {}: rows={rows}, reduces={reduces}", shuffle.id()));

        let count = u64::from(reduces);
        let rows: Vec<_> = (0..count).map(|reduce| (rows + reduce) / count).collect();
        let bytes = rows.iter().map(|rows| rows * width).collect();
        future::ok((shuffle, ShuffleSizes { rows, bytes, largest: HashMap::new() })).boxed()
    }

    fn run_result_stage(&self, stage: PlannedStage, _: Sink) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        self.note(&stage, "Result");
        future::ok(Vec::new()).boxed()
    }

    fn stream_result_stage(&self, stage: PlannedStage, _: usize) -> Result<Blocks> {
        self.note(&stage, "Result");
        Ok(stream::empty().boxed())
    }
}
