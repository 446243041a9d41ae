//! What a user writes. Doc comments on fields become the text of `kubectl explain`.
// Clippy takes the printer columns' equal types for a repeated attribute.
#![allow(clippy::duplicated_attributes)]

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use k8s_openapi::api::core::v1::Volume;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::companions::{BatchSchedulerOptions, Exposure, Monitoring};
use crate::engine::Engine;
use crate::role::{Role, RoleSpec};
use crate::status::SparkApplicationStatus;

/// The program, its settings and its pods.
#[derive(CustomResource, Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "sparkoperator.k8s.io",
    version = "v1beta2",
    kind = "SparkApplication",
    doc = "A Spark application.",
    namespaced,
    shortname = "sparkapp",
    status = "SparkApplicationStatus",
    derive = "PartialEq",
    printcolumn(name = "Suspend", type_ = "boolean", json_path = ".spec.suspend"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.applicationState.state"),
    printcolumn(name = "Engine", type_ = "string", json_path = ".status.engine"),
    printcolumn(name = "Tasks", type_ = "string", json_path = ".status.progress.summary"),
    printcolumn(name = "Attempts", type_ = "string", json_path = ".status.executionAttempts"),
    printcolumn(name = "Start", type_ = "string", json_path = ".status.lastSubmissionAttemptTime"),
    printcolumn(name = "Finish", type_ = "string", json_path = ".status.terminationTime"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn = r#"{"name":"Waiting","type":"string","jsonPath":".status.waitingFor","priority":1}"#
)]
#[serde(rename_all = "camelCase")]
pub struct SparkApplicationSpec {
    /// The program's language.
    #[serde(rename = "type")]
    pub kind: ApplicationType,
    /// Unset, it is Firesteel for SQL and for Python on a native image with no JVM dependencies.
    pub engine: Option<Engine>,
    /// The program's text, in place of mainApplicationFile.
    pub main_application_source: Option<String>,
    /// The program's file in the driver's pod, such as local:///opt/jobs/report.sql.
    pub main_application_file: Option<String>,
    /// The program's arguments.
    pub arguments: Option<Vec<String>>,
    /// The Spark release that the program was written for. Before 4, ANSI mode is off by default.
    pub spark_version: Option<String>,
    /// Has no effect: the driver always has a pod of its own.
    pub mode: Option<DeployMode>,
    /// The image of every pod. Unset, it is the one that the operator was installed with.
    pub image: Option<String>,
    /// Always, IfNotPresent or Never.
    pub image_pull_policy: Option<String>,
    /// Names of Secrets for pulling the images.
    pub image_pull_secrets: Option<Vec<String>>,
    /// Spark's settings. The fields of driver, executor and dynamicAllocation win over them.
    pub spark_conf: Option<BTreeMap<String, String>>,
    /// Settings whose names gain the prefix spark.hadoop.
    pub hadoop_conf: Option<BTreeMap<String, String>>,
    /// The share of a pod's memory that is added as overhead. The default is 0.1, or 0.4 for Python.
    pub memory_overhead_factor: Option<String>,
    /// A pod gets those that it mounts. Names that start with spark-local-dir- hold shuffle files.
    pub volumes: Option<Vec<Volume>>,
    /// The node labels that every pod requires.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// The pod that runs the program and plans its queries.
    #[serde(default)]
    pub driver: RoleSpec,
    /// The pods that run tasks.
    #[serde(default)]
    pub executor: RoleSpec,
    /// Lets the number of executors follow the number of tasks.
    pub dynamic_allocation: Option<DynamicAllocation>,
    /// Whether the application runs again after it ends.
    pub restart_policy: Option<RestartPolicy>,
    /// Stops the application's pods. It starts from scratch when this is false again.
    pub suspend: Option<bool>,
    /// The object is deleted this long after it completes or fails.
    pub time_to_live_seconds: Option<i64>,
    /// Has no effect. Use restartPolicy.
    pub failure_retries: Option<i32>,
    /// Has no effect. Use restartPolicy.
    pub retry_interval: Option<i64>,
    /// Firesteel runs only 3.
    pub python_version: Option<String>,
    /// For Java and Scala.
    pub main_class: Option<String>,
    /// The Hadoop user to act as. It needs the JVM.
    pub proxy_user: Option<String>,
    /// Files and libraries that every process gets.
    pub deps: Option<Dependencies>,
    /// A ConfigMap for SPARK_CONF_DIR. It needs the JVM.
    pub spark_config_map: Option<String>,
    /// A ConfigMap for HADOOP_CONF_DIR. It needs the JVM.
    pub hadoop_config_map: Option<String>,
    /// volcano, yunikorn, or the name of a scheduler with the coscheduling plugin.
    pub batch_scheduler: Option<String>,
    /// The gang's queue, priority and size.
    pub batch_scheduler_options: Option<BatchSchedulerOptions>,
    /// Keeps a node's drain from evicting the driver.
    pub driver_pod_disruption_budget: Option<bool>,
    /// Opens the web UI to the network, through a Service. The UI asks for no credentials.
    #[serde(rename = "sparkUIOptions")]
    pub spark_ui_options: Option<Exposure>,
    /// Opens other ports of the driver.
    pub driver_ingress_options: Option<Vec<Exposure>>,
    /// The JVM's metrics. Firesteel's executors report theirs through the operator.
    pub monitoring: Option<Monitoring>,
}

impl SparkApplicationSpec {
    /// Whether the main class is Spark's Connect server, which Firesteel runs without a JVM.
    pub fn is_connect_server(&self) -> bool {
        self.main_class.as_deref() == Some(firesteel_settings::connect::MAIN_CLASS)
    }

    /// The field `driver` or the field `executor`.
    pub fn role(&self, role: Role) -> &RoleSpec {
        match role {
            Role::Driver => &self.driver,
            Role::Executor => &self.executor,
        }
    }
}

/// The language of an application's program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ApplicationType {
    /// A script of SQL statements. Only Firesteel runs it.
    #[serde(rename = "SQL")]
    Sql,
    /// A PySpark program, on either engine.
    Python,
    /// A jar written in Scala. It needs the JVM.
    Scala,
    /// A jar written in Java. It needs the JVM.
    Java,
    /// A SparkR program. It needs the JVM.
    R,
}

/// Files and libraries that every process gets.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dependencies {
    /// Put in each process's working folder.
    pub files: Option<Vec<String>>,
    /// Modules, or .zip and .egg files of them, to import.
    pub py_files: Option<Vec<String>>,
    /// Unpacked in each process's working folder, each as PATH or PATH#FOLDER.
    pub archives: Option<Vec<String>>,
    /// Jars and packages need the JVM, unless they bring only what Firesteel has built in.
    pub jars: Option<Vec<String>>,
    /// Maven coordinates. Only built-in ones run on Firesteel.
    pub packages: Option<Vec<String>>,
    /// Maven coordinates to leave out. JVM only.
    pub exclude_packages: Option<Vec<String>>,
    /// More Maven repositories. JVM only.
    pub repositories: Option<Vec<String>>,
}

/// Spark's deploy mode. The driver runs in a pod under either.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeployMode {
    /// The driver runs in the cluster.
    Cluster,
    /// Accepted, and listed as having no effect.
    Client,
}

/// How the number of executors follows the work.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DynamicAllocation {
    /// Whether the number of executors follows the work.
    pub enabled: Option<bool>,
    /// The executors to start with.
    pub initial_executors: Option<u32>,
    /// The fewest executors.
    pub min_executors: Option<u32>,
    /// The most executors.
    pub max_executors: Option<u32>,
    /// Whether an idle executor stays for its shuffle output.
    pub shuffle_tracking_enabled: Option<bool>,
    /// Milliseconds for which an idle executor is kept for shuffle files that no job needs.
    pub shuffle_tracking_timeout: Option<u64>,
}

/// Whether, how often and how soon an application runs again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RestartPolicy {
    /// The default is Never.
    #[serde(rename = "type")]
    pub kind: Option<RestartType>,
    /// Under OnFailure, how many times a failed run is repeated.
    pub on_failure_retries: Option<u32>,
    /// Seconds from one submission to the next, times the attempts so far. The default is 5.
    pub on_failure_retry_interval: Option<NonZeroU32>,
    /// Under OnFailure, how many times a refused submission is repeated.
    pub on_submission_failure_retries: Option<u32>,
    /// Like onFailureRetryInterval, after a refused submission.
    pub on_submission_failure_retry_interval: Option<NonZeroU32>,
}

/// Which endings are followed by another run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RestartType {
    /// None.
    Never,
    /// Failures, as many times as the policy's retries allow.
    OnFailure,
    /// Successes and failures alike, without limit.
    Always,
}
