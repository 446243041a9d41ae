//! The metrics that Kubeflow's operator has, under its names and labels.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use firesteel_crds::{ExecutorState, SparkApplicationStatus, State};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::core::{Collector, Desc};
use prometheus::proto::{MetricFamily, MetricType, Summary};
use prometheus::{
    HistogramOpts, HistogramVec, IntCounterVec, IntGaugeVec, Opts, Registry, exponential_buckets,
    linear_buckets,
};

use super::add;

const UNKNOWN: &str = "Unknown";
/// Users choose the labels' values, and a series is never removed.
const MAX_LABEL_SETS: usize = 1000;

pub struct Kubeflow {
    labels: Vec<String>,
    label_sets: Mutex<HashSet<Vec<String>>>,
    applications: IntCounterVec,
    submissions: IntCounterVec,
    failed_submissions: IntCounterVec,
    successes: IntCounterVec,
    failures: IntCounterVec,
    executor_successes: IntCounterVec,
    executor_failures: IntCounterVec,
    running: IntGaugeVec,
    running_executors: IntGaugeVec,
    success_time: HistogramVec,
    failure_time: HistogramVec,
    /// Each as a summary and as a histogram.
    submit_latency: [HistogramVec; 2],
    start_latency: [HistogramVec; 2],
}

impl Kubeflow {
    /// `labels` are names of the applications' labels.
    pub fn new(registry: &Registry, prefix: &str, labels: &[String]) -> prometheus::Result<Self> {
        let labels: Vec<_> = labels.iter().map(|label| label_name(label)).collect();
        let names: Vec<_> = labels.iter().map(String::as_str).collect();
        let options =
            |name: &str, help| Opts::new(format!("{}spark_{name}", label_name(prefix)), help);
        // Each has a series at 0 from the start, or Prometheus would miss its first increase.
        let unknown = vec![UNKNOWN; names.len()];
        let counter = |name, help| {
            let counters = add(registry, IntCounterVec::new(options(name, help), &names)?)?;
            counters.get_metric_with_label_values(&unknown).map(|_| counters)
        };
        let gauge = |name, help| {
            let gauges = add(registry, IntGaugeVec::new(options(name, help), &names)?)?;
            gauges.get_metric_with_label_values(&unknown).map(|_| gauges)
        };
        let summary = |name: &str, help| {
            let sums = HistogramVec::new(HistogramOpts::from(options(name, help)), &names)?;
            sums.get_metric_with_label_values(&unknown)?;
            add(registry, AsSummary(sums)).map(|summary| summary.0)
        };
        let latency = |name, help, buckets| -> prometheus::Result<_> {
            let histogram = HistogramOpts::from(options(&format!("{name}_histogram"), help));
            let histograms = add(registry, HistogramVec::new(histogram.buckets(buckets), &names)?)?;
            histograms.get_metric_with_label_values(&unknown)?;
            Ok([summary(name, help)?, histograms])
        };
        Ok(Self {
            applications: counter("application_count", "New applications.")?,
            submissions: counter("application_submit_count", "Submissions.")?,
            failed_submissions: counter(
                "application_failed_submission_count",
                "Refused submissions.",
            )?,
            successes: counter("application_success_count", "Applications that completed.")?,
            failures: counter("application_failure_count", "Applications that failed.")?,
            executor_successes: counter("executor_success_count", "Executors no longer needed.")?,
            executor_failures: counter("executor_failure_count", "Executors failed or lost.")?,
            running: gauge("application_running_count", "Running applications.")?,
            running_executors: gauge("executor_running_count", "Running executor pods.")?,
            success_time: summary(
                "application_success_execution_time_seconds",
                "From the last submission to completion.",
            )?,
            failure_time: summary(
                "application_failure_execution_time_seconds",
                "From the last submission to failure.",
            )?,
            submit_latency: latency(
                "application_submit_latency_seconds",
                "From creation to the first submission.",
                exponential_buckets(0.5, 2.0, 10)?,
            )?,
            start_latency: latency(
                "application_start_latency_seconds",
                "From creation until the first driver runs.",
                linear_buckets(30.0, 30.0, 10)?,
            )?,
            labels,
            label_sets: Mutex::default(),
        })
    }

    pub fn series(
        self: &Arc<Self>,
        namespace: &str,
        labels: &BTreeMap<String, String>,
        created: Timestamp,
    ) -> Series {
        let value = |name: &String| {
            let value = labels
                .iter()
                .find(|(key, _)| label_name(key) == *name)
                .map(|label| label.1.as_str());
            value.unwrap_or(if name == "namespace" { namespace } else { UNKNOWN }).to_owned()
        };
        let (mut values, mut known) =
            (self.labels.iter().map(value).collect::<Vec<_>>(), self.label_sets.lock());
        if known.len() < MAX_LABEL_SETS {
            known.insert(values.clone());
        } else if !known.contains(&values) {
            values.fill(UNKNOWN.into());
        }
        Series { metrics: self.clone(), values, created }
    }
}

fn label_name(label: &str) -> String {
    label.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

/// The series that one application adds to.
pub struct Series {
    metrics: Arc<Kubeflow>,
    values: Vec<String>,
    created: Timestamp,
}

impl Series {
    /// Adds the application to the gauges, or with a `sign` of -1 takes it out.
    pub fn weigh(&self, status: &SparkApplicationStatus, sign: i64) {
        let executors =
            status.executor_state.values().filter(|state| **state == ExecutorState::Running);
        let is_running = status.application_state.state == State::Running;
        let Kubeflow { running, running_executors, .. } = &*self.metrics;
        running.with_label_values(&self.values).add(sign * i64::from(is_running));
        running_executors.with_label_values(&self.values).add(sign * executors.count() as i64);
    }

    pub fn count_transition(&self, from: State, status: &SparkApplicationStatus) {
        let (all, now) = (&*self.metrics, Timestamp::now());
        let time = |histograms: &[HistogramVec], since: Option<Timestamp>| {
            for (histogram, since) in histograms.iter().zip(since.iter().cycle()) {
                let seconds = now.duration_since(*since).as_secs_f64().max(0.0);
                histogram.with_label_values(&self.values).observe(seconds);
            }
        };
        let if_first = |attempts| (attempts == 1).then_some(self.created);
        let submitted = status.last_submission_attempt_time.as_ref().map(|Time(time)| *time);
        self.count(&all.applications, from == State::New);
        let state = status.application_state.state;
        self.count(&all.submissions, state == State::Submitted);
        self.count(&all.failed_submissions, state == State::SubmissionFailed);
        self.count(&all.successes, state == State::Completed);
        self.count(&all.failures, state == State::Failed);
        match state {
            State::Submitted => time(&all.submit_latency, if_first(status.submission_attempts)),
            State::Running => time(&all.start_latency, if_first(status.execution_attempts)),
            State::Completed => time(std::slice::from_ref(&all.success_time), submitted),
            State::Failed => time(std::slice::from_ref(&all.failure_time), submitted),
            _ => {}
        }
    }

    pub fn count_executor(&self, state: ExecutorState) {
        self.count(&self.metrics.executor_successes, state == ExecutorState::Completed);
        self.count(&self.metrics.executor_failures, state == ExecutorState::Failed);
    }

    fn count(&self, counters: &IntCounterVec, has_happened: bool) {
        counters.with_label_values(&self.values).inc_by(has_happened.into());
    }
}

/// A histogram's count and sum alone. The library has no summaries.
#[derive(Clone)]
struct AsSummary(HistogramVec);

impl Collector for AsSummary {
    fn desc(&self) -> Vec<&Desc> {
        self.0.desc()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut families = self.0.collect();
        for family in &mut families {
            family.set_field_type(MetricType::SUMMARY);
            for metric in family.mut_metric() {
                let mut summary = Summary::default();
                summary.set_sample_count(metric.get_histogram().get_sample_count());
                summary.set_sample_sum(metric.get_histogram().get_sample_sum());
                metric.set_summary(summary);
            }
        }
        families
    }
}
