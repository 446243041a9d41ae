//! `ScheduledSparkApplication`: a template for applications, and when to start them.
// Clippy takes the printer columns' equal types for a repeated attribute.
#![allow(clippy::duplicated_attributes)]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::jiff::Timestamp;
use kube::{CustomResource, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Invalid;
use crate::names;
use crate::spec::{SparkApplication, SparkApplicationSpec};
use crate::timetable::Timetable;

/// The label by which a run names its schedule.
pub const SCHEDULE_LABEL: &str = "sparkoperator.k8s.io/scheduled-app-name";

/// The application and its timetable.
#[derive(CustomResource, Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "sparkoperator.k8s.io",
    version = "v1beta2",
    kind = "ScheduledSparkApplication",
    doc = "Starts a SparkApplication at set times.",
    namespaced,
    shortname = "scheduledsparkapp",
    status = "ScheduleStatus",
    printcolumn(name = "Schedule", type_ = "string", json_path = ".spec.schedule"),
    printcolumn(name = "TimeZone", type_ = "string", json_path = ".spec.timeZone"),
    printcolumn(name = "Suspend", type_ = "string", json_path = ".spec.suspend"),
    printcolumn(name = "Last Run", type_ = "date", json_path = ".status.lastRun"),
    printcolumn(name = "Last Run Name", type_ = "string", json_path = ".status.lastRunName"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct ScheduleSpec {
    /// Five cron fields, a word such as @daily, or @every and a span such as 1h30m.
    pub schedule: String,
    /// An IANA name such as Europe/Paris. The default is UTC.
    pub time_zone: Option<String>,
    /// The spec of each run.
    pub template: SparkApplicationSpec,
    /// Starts no new runs.
    pub suspend: Option<bool>,
    /// What happens when a run is due and the last has not ended. The default is Allow.
    #[schemars(with = "Option<String>")]
    pub concurrency_policy: Option<ConcurrencyPolicy>,
    /// How many completed runs are kept. The default is 1.
    pub successful_run_history_limit: Option<u32>,
    /// How many failed runs are kept. The default is 1.
    pub failed_run_history_limit: Option<u32>,
}

/// What happens when a run is due and an earlier one has not ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConcurrencyPolicy {
    /// Both run.
    #[default]
    #[serde(alias = "")]
    Allow,
    /// The new run does not start while the earlier one goes on.
    Forbid,
    /// The earlier run is deleted, and the new one starts.
    Replace,
}

/// What has run and what comes next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ScheduleStatus {
    /// Scheduled or FailedValidation.
    pub schedule_state: Option<String>,
    /// Why it failed validation.
    pub reason: Option<String>,
    /// When the next run is due.
    pub next_run: Option<Time>,
    /// When the latest run was made.
    pub last_run: Option<Time>,
    /// The latest application that it made.
    pub last_run_name: Option<String>,
    /// The completed runs that are kept, newest first.
    pub past_successful_run_names: Vec<String>,
    /// The failed runs that are kept, newest first.
    pub past_failed_run_names: Vec<String>,
    /// The schedule and time zone that gave nextRun.
    pub timetable: Option<String>,
    /// The generation of the spec that this status is about.
    pub observed_generation: Option<i64>,
}

impl ScheduledSparkApplication {
    /// When its runs are due. Fails if the schedule or the time zone is malformed, or if the name
    /// is too long to be a label's value on each run.
    pub fn timetable(&self) -> Result<Timetable, Invalid> {
        if self.name_any().len() > names::MAX_LENGTH {
            return Err(Invalid::field("metadata.name", "expected at most 63 characters"));
        }
        Timetable::of(&self.spec)
    }

    /// The application for the run that is due at this time. It is named after that time, so that
    /// no tick can start two.
    pub fn run(&self, due: Timestamp) -> SparkApplication {
        let mut labels = self.labels().clone();
        labels.insert(SCHEDULE_LABEL.into(), self.name_any());
        let metadata = ObjectMeta {
            name: Some(names::with_suffix(&self.name_any(), &due.as_nanosecond().to_string())),
            namespace: self.namespace(),
            labels: Some(labels),
            owner_references: self.controller_owner_ref(&()).map(|owner| vec![owner]),
            ..Default::default()
        };
        SparkApplication { metadata, spec: self.spec.template.clone(), status: None }
    }
}
