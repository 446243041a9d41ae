//! Prometheus metrics of applications and offers. Those that Kubeflow's operator has keep its names.

use firesteel_crds::{ExecutorState, SparkApplicationStatus, State};
use firesteel_pods::{CPU, MEMORY, Resources};
use prometheus::core::Collector;
use prometheus::{Gauge, IntCounter, IntGauge, Registry};

#[derive(Clone)]
pub struct Metrics {
    pub registry: Registry,
    /// The schedulers'.
    pub tasks: firesteel_service::Metrics,
    pub leader: IntGauge,
    applications: IntCounter,
    submissions: IntCounter,
    failed_submissions: IntCounter,
    successes: IntCounter,
    failures: IntCounter,
    executor_successes: IntCounter,
    executor_failures: IntCounter,
    running: IntGauge,
    waiting: IntGauge,
    running_executors: IntGauge,
    offers: IntGauge,
    offered_cpus: Gauge,
    offered_memory: Gauge,
    largest_offer: Gauge,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        fn add<C: Collector + Clone + 'static>(to: &Registry, new: C) -> prometheus::Result<C> {
            to.register(Box::new(new.clone())).map(|()| new)
        }
        let registry = Registry::new();
        let counter = |name: &str, help: &str| add(&registry, IntCounter::new(name, help)?);
        let count = |name: &str, help: &str| add(&registry, IntGauge::new(name, help)?);
        let amount = |name: &str, help: &str| add(&registry, Gauge::new(name, help)?);
        Ok(Self {
            tasks: firesteel_service::Metrics::register(&registry)?,
            leader: count("firesteel_leader", "1 on the replica that leads.")?,
            applications: counter("spark_application_count", "New applications.")?,
            submissions: counter("spark_application_submit_count", "Submissions.")?,
            failed_submissions: counter(
                "spark_application_failed_submission_count",
                "Submissions that were refused.",
            )?,
            successes: counter("spark_application_success_count", "Applications that completed.")?,
            failures: counter("spark_application_failure_count", "Applications that failed.")?,
            executor_successes: counter(
                "spark_executor_success_count",
                "Executor pods that were no longer needed.",
            )?,
            executor_failures: counter(
                "spark_executor_failure_count",
                "Executor pods that failed or were lost.",
            )?,
            running: count("spark_application_running_count", "Running applications.")?,
            waiting: count("firesteel_applications_waiting", "Applications that lack a pod.")?,
            running_executors: count("spark_executor_running_count", "Running executor pods.")?,
            offers: count("firesteel_offers", "Nodes that make an offer.")?,
            offered_cpus: amount("firesteel_offer_cpus", "Free CPUs in all offers.")?,
            offered_memory: amount("firesteel_offer_memory_bytes", "Free memory in all offers.")?,
            largest_offer: amount("firesteel_largest_offer_cpus", "Most free CPUs in one offer.")?,
            registry,
        })
    }

    pub fn set_offers(&self, offers: &[&Resources]) {
        let free = |name: &'static str| {
            offers.iter().map(move |offer| offer.get(name).max(0) as f64 / Resources::UNIT as f64)
        };
        self.offers.set(offers.len() as i64);
        self.offered_cpus.set(free(CPU).sum());
        self.offered_memory.set(free(MEMORY).sum());
        self.largest_offer.set(free(CPU).fold(0.0, f64::max));
    }

    /// Adds an application to the gauges, or with a `sign` of -1 takes it out.
    pub fn weigh(&self, status: &SparkApplicationStatus, sign: i64) {
        let running = status.executor_state.values().filter(|it| **it == ExecutorState::Running);
        self.running.add(sign * i64::from(status.application_state.state == State::Running));
        self.waiting.add(sign * i64::from(status.waiting_for.is_some()));
        self.running_executors.add(sign * running.count() as i64);
    }

    pub fn count_transition(&self, from: State, to: State) {
        self.applications.inc_by((from == State::New).into());
        match to {
            State::Submitted => self.submissions.inc(),
            State::SubmissionFailed => self.failed_submissions.inc(),
            State::Completed => self.successes.inc(),
            State::Failed => self.failures.inc(),
            _ => {}
        }
    }

    pub fn count_executor(&self, state: ExecutorState) {
        self.executor_successes.inc_by((state == ExecutorState::Completed).into());
        self.executor_failures.inc_by((state == ExecutorState::Failed).into());
    }
}
