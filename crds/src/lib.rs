//! The `SparkApplication` resource: its types, its schema and what a manifest means.
//!
//! [`read_manifests`] reads YAML, and [`Application::resolve`] validates one object and gives its
//! settings, program and pod sizes. Field names and shapes are those of the Kubeflow operator.

mod application;
mod definition;
mod error;
mod review;
mod role;
mod size;
mod spec;
mod status;
mod support;
mod yaml;

pub use application::{Application, Program, Source};
pub use definition::definition_yaml;
pub use error::Invalid;
pub use review::SettingsReview;
pub use role::{ConfigMapMount, Gpu, Port, Role, RoleSpec, SecretKey, SecretMount, SecretType};
pub use size::PodSize;
pub use spec::{
    ApplicationType, DeployMode, DynamicAllocation, RestartPolicy, RestartType, SparkApplication,
    SparkApplicationSpec,
};
pub use status::{ApplicationState, DriverInfo, ExecutorState, SparkApplicationStatus, State};
pub use yaml::{ManifestError, decode, read_manifests, to_yaml};
