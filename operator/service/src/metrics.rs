//! The schedulers' Prometheus metrics, summed over applications. Every label has a fixed few values.

use std::collections::HashMap;
use std::sync::Arc;

use firesteel_protocol::Role;
use firesteel_protocol::control::{TaskAttempt, Usage, happening::Kind};
use firesteel_scheduler::{Load, Locality, Observation, Outcome};
use prometheus::core::Collector;
use prometheus::{Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry};

const DELAY_BUCKETS: [f64; 11] = [0.001, 0.005, 0.025, 0.1, 0.5, 1., 3., 10., 30., 120., 600.];

/// In the order in which [`Share::update`] lists their values.
const GAUGES: [(&str, &str); 8] = [
    ("firesteel_jobs_active", "Jobs that have not ended."),
    ("firesteel_task_sets_active", "Stage attempts that have tasks left."),
    ("firesteel_tasks_pending", "Tasks that wait for a slot."),
    ("firesteel_task_attempts_active", "Task attempts that are queued or running."),
    ("firesteel_pods_connected", "Drivers and executors that are connected to their scheduler."),
    ("firesteel_executor_memory_bytes", "Resident memory of executors and their Python workers."),
    ("firesteel_executor_memory_limit_bytes", "The memory that those executors may take."),
    ("firesteel_executor_spill_bytes", "What sorts, joins and aggregates have on disk now."),
];

/// The counters and gauges of all applications' schedulers. Clones share them.
#[derive(Clone)]
pub struct Metrics(Arc<Collectors>);

struct Collectors {
    jobs: IntCounterVec,
    stage_attempts: IntCounterVec,
    stage_retries: IntCounter,
    task_attempts: IntCounterVec,
    recomputed: IntCounter,
    handed_over: IntCounter,
    copies: IntCounterVec,
    restarts: IntCounterVec,
    read_bytes: IntCounter,
    shuffled_bytes: IntCounter,
    delay: Histogram,
    gauges: Vec<IntGauge>,
}

impl Metrics {
    /// Adds them to `registry`, each at 0. Fails if it has them already.
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let counter = |name: &str, help: &str| add(registry, IntCounter::new(name, help)?);
        // Each series starts at 0, or Prometheus would miss its first increase.
        let counters = |name: &str, help: &str, label, values: [&str; 2]| {
            let counters = IntCounterVec::new(Opts::new(name, help), &[label])?;
            values.iter().for_each(|value| counters.with_label_values(&[value]).reset());
            add(registry, counters)
        };
        let outcomes = ["succeeded", "failed"];
        let delay = HistogramOpts::new(
            "firesteel_scheduling_delay_seconds",
            "From when a task could run until an attempt was sent to an executor.",
        );
        let gauges = GAUGES.iter().map(|&(name, help)| add(registry, IntGauge::new(name, help)?));
        Ok(Self(Arc::new(Collectors {
            jobs: counters("firesteel_jobs_total", "Jobs that ended.", "outcome", outcomes)?,
            stage_attempts: counters(
                "firesteel_stage_attempts_total",
                "Stage attempts that ended.",
                "outcome",
                outcomes,
            )?,
            stage_retries: counter(
                "firesteel_stage_retries_total",
                "Failed stage attempts that were followed by another.",
            )?,
            task_attempts: add(registry, task_attempts()?)?,
            recomputed: counter(
                "firesteel_map_outputs_recomputed_total",
                "Map outputs that were lost or rolled back, and had to be computed again.",
            )?,
            handed_over: counter(
                "firesteel_map_outputs_handed_over_total",
                "Map outputs that moved from a draining executor to a peer.",
            )?,
            copies: counters(
                "firesteel_speculative_copies_total",
                "Speculative copies that ended.",
                "outcome",
                ["won", "lost"],
            )?,
            restarts: counters(
                "firesteel_executor_restarts_total",
                "Executors that were restarted in their pods.",
                "reason",
                ["out_of_memory", "crash"],
            )?,
            read_bytes: counter(
                "firesteel_task_read_bytes_total",
                "What ended tasks read from sources and shuffles.",
            )?,
            shuffled_bytes: counter(
                "firesteel_shuffle_written_bytes_total",
                "What ended tasks wrote to shuffles.",
            )?,
            delay: add(registry, Histogram::with_opts(delay.buckets(DELAY_BUCKETS.into()))?)?,
            gauges: gauges.collect::<Result<_, _>>()?,
        })))
    }

    pub(crate) fn observe_happening(&self, happening: &Kind) {
        if let Kind::Task(TaskAttempt { work: Some(work), .. }) = happening {
            self.0.read_bytes.inc_by(work.bytes);
            self.0.shuffled_bytes.inc_by(work.written_bytes);
        }
    }

    pub(crate) fn observe(&self, observation: Observation) {
        let metrics = &*self.0;
        let count =
            |counters: &IntCounterVec, value: &str| counters.with_label_values(&[value]).inc();
        let outcome = |succeeded| if succeeded { "succeeded" } else { "failed" };
        match observation {
            Observation::StageStarted { .. } => {}
            Observation::JobEnded { succeeded } => count(&metrics.jobs, outcome(succeeded)),
            Observation::StageEnded { succeeded, .. } => {
                count(&metrics.stage_attempts, outcome(succeeded));
            }
            Observation::StageRetried => metrics.stage_retries.inc(),
            Observation::AttemptLaunched { delay, .. } => {
                metrics.delay.observe(delay.as_secs_f64())
            }
            Observation::AttemptEnded { outcome, locality } => {
                metrics.task_attempts.with_label_values(&[outcome.name(), locality.name()]).inc();
            }
            Observation::Recomputing { outputs } => metrics.recomputed.inc_by(outputs.into()),
            Observation::HandedOver { outputs } => metrics.handed_over.inc_by(outputs.into()),
            Observation::CopyEnded { won } => {
                count(&metrics.copies, if won { "won" } else { "lost" })
            }
            Observation::ExecutorRestarted { out_of_memory } => {
                count(&metrics.restarts, if out_of_memory { "out_of_memory" } else { "crash" });
            }
        }
    }
}

/// Registers a collector, and gives it back.
pub fn add<C: Collector + Clone + 'static>(
    registry: &Registry,
    collector: C,
) -> prometheus::Result<C> {
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

fn task_attempts() -> prometheus::Result<IntCounterVec> {
    use Outcome::{Failed, FetchFailed, Killed, Lost, Succeeded, TakenBack};
    let options = Opts::new("firesteel_task_attempts_total", "Task attempts that ended.");
    let counters = IntCounterVec::new(options, &["outcome", "locality"])?;
    for outcome in [Succeeded, Failed, FetchFailed, Killed, Lost, TakenBack] {
        for locality in [Locality::Process, Locality::Node, Locality::Rack, Locality::Any] {
            counters.with_label_values(&[outcome.name(), locality.name()]).reset();
        }
    }
    Ok(counters)
}

/// One application's part of the gauges, which it takes back however it ends.
pub(crate) struct Share {
    metrics: Metrics,
    added: [i64; GAUGES.len()],
    /// Of the executors that are connected.
    usages: HashMap<Role, [u64; 3]>,
    /// Their sum.
    usage: [u64; 3],
}

impl Share {
    pub fn of(metrics: &Metrics) -> Self {
        let (added, usages, usage) = Default::default();
        Self { metrics: metrics.clone(), added, usages, usage }
    }

    pub fn set_usage(&mut self, role: Role, new: Option<Usage>) {
        let new = new.map(|new| [new.memory, new.memory_limit, new.spilled]);
        let old = self.usages.remove(&role).unwrap_or_default();
        self.usages.extend(new.map(|new| (role, new)));
        for ((sum, old), new) in self.usage.iter_mut().zip(old).zip(new.unwrap_or_default()) {
            // A pod may send any figure.
            *sum = sum.wrapping_add(new).wrapping_sub(old);
        }
    }

    pub fn update(&mut self, load: Load, connections: usize) {
        let counts = [load.jobs, load.task_sets, load.pending_tasks, load.attempts, connections];
        let values = counts.map(|count| count as u64).into_iter().chain(self.usage);
        for ((gauge, added), value) in self.metrics.0.gauges.iter().zip(&mut self.added).zip(values)
        {
            gauge.add((value as i64).wrapping_sub(*added));
            *added = value as i64;
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.usage = Default::default();
        self.update(Load::default(), 0);
    }
}
