//! `SparkConnect`: a Spark Connect server that stays up.
// Clippy takes the printer columns' equal types for a repeated attribute.
#![allow(clippy::duplicated_attributes)]

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use firesteel_settings::SIZE_PATTERN;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::opaque::Opaque;
use crate::spec::DynamicAllocation;

/// The server, its executors and its settings.
#[derive(CustomResource, Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "sparkoperator.k8s.io",
    version = "v1alpha1",
    kind = "SparkConnect",
    doc = "A Spark Connect server, for notebooks and remote programs.",
    namespaced,
    shortname = "sparkconn",
    status = "ConnectStatus",
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.state"),
    printcolumn(name = "PodName", type_ = "string", json_path = ".status.server.podName")
)]
#[serde(rename_all = "camelCase")]
pub struct ConnectSpec {
    /// Unset, it is chosen as for a Python application.
    pub engine: Option<Engine>,
    /// Below 4, ANSI mode is off by default.
    pub spark_version: Option<String>,
    /// Unset, it is the Python image that the operator was installed with.
    pub image: Option<String>,
    /// Settings by their full names.
    pub spark_conf: Option<BTreeMap<String, String>>,
    /// Settings without their prefix spark.hadoop.
    pub hadoop_conf: Option<BTreeMap<String, String>>,
    /// The server's pod and Service.
    #[serde(default)]
    pub server: ServerSpec,
    /// The executors' pods.
    #[serde(default)]
    pub executor: ExecutorSpec,
    /// Lets the number of executors follow the work.
    pub dynamic_allocation: Option<DynamicAllocation>,
    /// How clients and the server know each other.
    #[serde(default)]
    pub security: Security,
}

/// The pod and the Service of a Spark Connect server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ServerSpec {
    /// As in a SparkApplication.
    pub cores: Option<NonZeroU32>,
    /// As in a SparkApplication.
    #[schemars(regex(pattern = SIZE_PATTERN))]
    pub memory: Option<String>,
    /// A pod template.
    pub template: Option<Opaque>,
    /// A Service, in place of the default one.
    pub service: Option<Opaque>,
}

/// The executors of a Spark Connect server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExecutorSpec {
    /// With 0, executors start when there is work.
    pub instances: Option<u32>,
    /// As in a SparkApplication.
    pub cores: Option<NonZeroU32>,
    /// As in a SparkApplication.
    #[schemars(regex(pattern = SIZE_PATTERN))]
    pub memory: Option<String>,
    /// A pod template.
    pub template: Option<Opaque>,
}

/// How a Spark Connect server and its clients know each other.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Security {
    /// A Secret with tls.crt and tls.key. By default the operator makes one, NAME-server.
    pub tls_secret: Option<String>,
    /// A Secret whose key token holds the bearer token. By default it is NAME-server too.
    pub token_secret: Option<String>,
    /// Serves anyone who reaches the port, in plain text.
    pub insecure: Option<bool>,
}

/// How the server is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ConnectStatus {
    /// Provisioning, Ready, NotReady or Failed.
    pub state: Option<String>,
    /// ServerPodReady.
    pub conditions: Vec<Condition>,
    /// The server's pod and Service.
    pub server: ServerStatus,
    /// How many executors are in each state.
    pub executors: BTreeMap<String, u32>,
    /// When the operator first acted on the object.
    pub start_time: Option<Time>,
    /// When this status last changed.
    pub last_update_time: Option<Time>,
    /// The generation of the spec that this status is about.
    pub observed_generation: Option<i64>,
}

/// Where a Spark Connect server runs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    /// The pod's name.
    pub pod_name: Option<String>,
    /// The pod's address.
    pub pod_ip: Option<String>,
    /// The Service that clients connect to.
    pub service_name: Option<String>,
}
