//! The part of a manifest that describes the driver's pod or the executors' pods.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;

use firesteel_settings::SIZE_PATTERN;
use k8s_openapi::api::core::v1 as core;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::opaque::Opaque;

/// The two kinds of pod that a manifest describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The pod that runs the program.
    Driver,
    /// The pods that run tasks.
    Executor,
}

impl Role {
    /// The driver, then the executor.
    pub const BOTH: [Self; 2] = [Self::Driver, Self::Executor];

    /// The name of its pods' main container.
    pub fn container(self) -> &'static str {
        match self {
            Self::Driver => "spark-kubernetes-driver",
            Self::Executor => "spark-kubernetes-executor",
        }
    }

    /// The fields of [`RoleSpec`] that only the other role has.
    pub(crate) fn foreign_fields(self) -> &'static [&'static str] {
        match self {
            Self::Driver => &["instances", "deleteOnTermination"],
            Self::Executor => {
                &["podName", "kubernetesMaster", "serviceLabels", "serviceAnnotations"]
            }
        }
    }
}

/// The role's name in manifests, settings and labels.
impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Driver => "driver",
            Self::Executor => "executor",
        })
    }
}

/// The driver's pod, or each executor's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoleSpec {
    /// How many executors run. The default is 1.
    pub instances: Option<NonZeroU32>,
    /// Task slots, and the CPU request unless coreRequest is set. The default is 1.
    pub cores: Option<NonZeroU32>,
    /// The CPU request, such as 500m.
    pub core_request: Option<String>,
    /// The CPU limit. By default there is none.
    pub core_limit: Option<String>,
    /// A whole number and a unit, such as 1536m, where m is MiB. The default is 1g.
    #[schemars(regex(pattern = SIZE_PATTERN))]
    pub memory: Option<String>,
    /// Added to memory to give the request. The default is a tenth of memory, and at least 384m.
    #[schemars(regex(pattern = SIZE_PATTERN))]
    pub memory_overhead: Option<String>,
    /// The memory limit. By default it equals the request.
    #[schemars(regex(pattern = SIZE_PATTERN))]
    pub memory_limit: Option<String>,
    /// An extended resource that each pod takes.
    pub gpu: Option<Gpu>,
    /// Wins over the application's image.
    pub image: Option<String>,
    /// The default is the application's name and -driver.
    pub pod_name: Option<String>,
    /// If false, executor pods that have ended are kept until the application is deleted.
    pub delete_on_termination: Option<bool>,
    /// Variables of the main container.
    pub env: Option<Vec<core::EnvVar>>,
    /// ConfigMaps and Secrets to take variables from.
    pub env_from: Option<Vec<core::EnvFromSource>>,
    /// An older form of env.
    pub env_vars: Option<BTreeMap<String, String>>,
    /// An older form of env, for values in Secrets.
    pub env_secret_key_refs: Option<BTreeMap<String, SecretKey>>,
    /// Where the main container has volumes of spec.volumes.
    pub volume_mounts: Option<Vec<core::VolumeMount>>,
    /// ConfigMaps to mount.
    pub config_maps: Option<Vec<ConfigMapMount>>,
    /// Secrets to mount.
    pub secrets: Option<Vec<SecretMount>>,
    /// For the pod.
    pub labels: Option<BTreeMap<String, String>>,
    /// For the pod.
    pub annotations: Option<BTreeMap<String, String>>,
    /// Executors use the driver's unless they have their own. On Firesteel it needs no rights.
    pub service_account: Option<String>,
    /// As in a pod's spec.
    pub affinity: Option<core::Affinity>,
    /// As in a pod's spec.
    pub tolerations: Option<Vec<core::Toleration>>,
    /// As in a pod's spec.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// As in a pod's spec.
    pub scheduler_name: Option<String>,
    /// The driver's class also orders applications that wait for room.
    pub priority_class_name: Option<String>,
    /// On Firesteel, laid over defaults that meet the restricted Pod Security level.
    pub pod_security_context: Option<core::PodSecurityContext>,
    /// On Firesteel, laid over defaults that meet the restricted Pod Security level.
    pub security_context: Option<core::SecurityContext>,
    /// As in a pod's spec.
    pub init_containers: Option<Vec<core::Container>>,
    /// More ports of the main container.
    pub ports: Option<Vec<Port>>,
    /// Hooks of the main container.
    pub lifecycle: Option<core::Lifecycle>,
    /// As in a pod's spec.
    pub dns_config: Option<core::PodDNSConfig>,
    /// As in a pod's spec.
    pub host_aliases: Option<Vec<core::HostAlias>>,
    /// As in a pod's spec.
    pub share_process_namespace: Option<bool>,
    /// As in a pod's spec.
    pub termination_grace_period_seconds: Option<i64>,
    /// For the JVM.
    pub java_options: Option<String>,
    /// As in a pod's spec.
    pub host_network: Option<bool>,
    /// Containers that run beside the main one, whose exit code alone decides.
    pub sidecars: Option<Vec<core::Container>>,
    /// A pod template. The other fields are laid over it.
    pub template: Option<Opaque>,
    /// The API server's URL, for the JVM.
    pub kubernetes_master: Option<String>,
    /// For the driver's headless Service.
    pub service_labels: Option<BTreeMap<String, String>>,
    /// For the driver's headless Service.
    pub service_annotations: Option<BTreeMap<String, String>>,
}

/// An extended resource that each pod takes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gpu {
    /// The resource's name, such as nvidia.com/gpu.
    pub name: String,
    /// How many each pod takes.
    pub quantity: u64,
}

/// One value in a Secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKey {
    /// The Secret's name.
    pub name: String,
    /// The value's key.
    pub key: String,
}

/// A ConfigMap that the main container mounts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigMapMount {
    /// The ConfigMap's name.
    pub name: String,
    /// The folder in which its keys appear as files.
    pub path: String,
}

/// A Secret that the main container mounts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretMount {
    /// The Secret's name.
    pub name: String,
    /// The folder in which its keys appear as files.
    pub path: String,
    /// Which variable, if any, points at it.
    pub secret_type: SecretType,
}

/// What a mounted Secret holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SecretType {
    /// Anything. No variable is set.
    Generic,
    /// A key.json, which GOOGLE_APPLICATION_CREDENTIALS points at.
    #[serde(rename = "GCPServiceAccount")]
    GcpServiceAccount,
    /// A hadoop.token, which HADOOP_TOKEN_FILE_LOCATION points at.
    HadoopDelegationToken,
}

/// A port of the main container.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    /// The name by which a Service may refer to it.
    pub name: String,
    /// As in a container's ports, such as TCP.
    pub protocol: String,
    /// Its number.
    pub container_port: i32,
}
