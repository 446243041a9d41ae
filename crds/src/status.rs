//! What the operator reports. It is also all that the operator stores about an application.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;

/// How the application is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SparkApplicationStatus {
    /// The state, and the cause of a failure.
    pub application_state: ApplicationState,
    /// Running, Ready, Completed, Failed, and Finished for either of the last two.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The version of the spec that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// What runs the latest submission.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<Engine>,
    /// Why that engine was chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine_reason: Option<String>,
    /// The tasks of the stages that have begun. The JVM reports none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// The run's spark.app.id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spark_application_id: Option<String>,
    /// New for each submission.
    #[serde(rename = "submissionID", skip_serializing_if = "Option::is_none")]
    pub submission_id: Option<String>,
    /// When the latest submission was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_submission_attempt_time: Option<Time>,
    /// When the latest run ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub termination_time: Option<Time>,
    /// Every submission.
    pub submission_attempts: u32,
    /// The submissions that got a driver pod.
    pub execution_attempts: u32,
    /// The driver's pod and its web UI.
    pub driver_info: DriverInfo,
    /// The state of each executor pod, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub executor_state: BTreeMap<String, ExecutorState>,
    /// Why the driver or some executors have not started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// The latest containers that were killed for want of memory, each with its limit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub out_of_memory: Vec<String>,
    /// The highest executor id that this submission has used.
    pub last_executor_id: u32,
    /// When each executor pod failed that counts towards spark.executor.maxNumFailures, by id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub executor_failures: BTreeMap<String, Time>,
    /// A checksum of the spec that was submitted. A spec with another one runs anew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec_checksum: Option<String>,
    /// The term of the leader that wrote this. An earlier leader's writes are refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader_term: Option<u32>,
}

/// How many of an application's tasks are done.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// The tasks that have succeeded.
    pub tasks_done: u64,
    /// The tasks that are done or known to be left.
    pub tasks: u64,
    /// Both, for kubectl get.
    pub summary: String,
}

impl Progress {
    /// The progress with `tasks_done` out of `tasks`, and its summary.
    pub fn new(tasks_done: u64, tasks: u64) -> Self {
        Self { tasks_done, tasks, summary: format!("{tasks_done}/{tasks}") }
    }
}

/// An application's state, and the cause of a failure.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationState {
    /// Only COMPLETED and FAILED are final.
    #[schemars(with = "String")]
    pub state: State,
    /// Why the last run failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
}

/// Where an application is in its life. The names are those of Kubeflow's operator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    /// It has not been submitted yet.
    #[default]
    #[serde(rename = "")]
    New,
    /// It is submitted, and its driver does not run yet.
    Submitted,
    /// Its driver runs.
    Running,
    /// The run has succeeded, and the restart policy is yet to be applied.
    Succeeding,
    /// The run has failed, and the restart policy is yet to be applied.
    Failing,
    /// It has succeeded and will not run again.
    Completed,
    /// It has failed and will not run again.
    Failed,
    /// Its driver could not be made. The restart policy may have it submitted again.
    SubmissionFailed,
    /// It will be submitted again once the last run's pods are gone.
    PendingRerun,
    /// Its spec has changed, so the current run is being stopped.
    Invalidating,
    /// `spec.suspend` is set, and its pods are being stopped.
    Suspending,
    /// `spec.suspend` is set, and it has no pods.
    Suspended,
    /// `spec.suspend` is no longer set, and it will be submitted again.
    Resuming,
    /// The driver's state is not known, or the stored state is none of these.
    #[serde(other)]
    Unknown,
}

impl State {
    /// Whether the application has ended for good, unless its spec changes.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Failed)
    }

    /// Whether a submission is waiting for its pods or has them.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Submitted | Self::Running | Self::Unknown)
    }
}

/// The driver's pod, and how its web UI is reached.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DriverInfo {
    /// Set once the pod exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_name: Option<String>,
    /// Its Service.
    #[serde(rename = "webUIServiceName", skip_serializing_if = "Option::is_none")]
    pub web_ui_service_name: Option<String>,
    /// The UI's address in the cluster.
    #[serde(rename = "webUIAddress", skip_serializing_if = "Option::is_none")]
    pub web_ui_address: Option<String>,
    /// Its port.
    #[serde(rename = "webUIPort", skip_serializing_if = "Option::is_none")]
    pub web_ui_port: Option<i32>,
    /// Its Ingress.
    #[serde(rename = "webUIIngressName", skip_serializing_if = "Option::is_none")]
    pub web_ui_ingress_name: Option<String>,
    /// Its address outside.
    #[serde(rename = "webUIIngressAddress", skip_serializing_if = "Option::is_none")]
    pub web_ui_ingress_address: Option<String>,
}

/// How an executor's pod is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ExecutorState {
    /// It has not started.
    Pending,
    /// It has started and not ended.
    Running,
    /// It has ended without a failure.
    Completed,
    /// It has failed or was lost.
    Failed,
    /// Its state is not known.
    Unknown,
}

impl ExecutorState {
    /// Whether it has completed or failed.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed)
    }
}
