//! The resources that users apply: their types, their schemas and what a manifest means.
//!
//! [`read_manifests`] reads YAML, and [`Application::resolve`] validates one application and gives
//! its engine, settings, program and pod sizes. Field names and shapes are the Kubeflow operator's.

#![deny(missing_docs)]

mod application;
mod companions;
mod connect;
mod definition;
mod engine;
mod error;
pub mod names;
mod opaque;
mod review;
mod role;
mod scheduled;
mod size;
mod spec;
mod status;
mod support;
mod timetable;
mod unknown;
mod yaml;

pub use application::{Application, Program, Source};
pub use companions::{BatchSchedulerOptions, Exposure, JmxExporter, Monitoring};
pub use connect::{ConnectSpec, ConnectStatus, ServerStatus, SparkConnect};
pub use definition::definitions;
pub use engine::{Engine, NativeImages};
pub use error::Invalid;
pub use opaque::Opaque;
pub use review::SettingsReview;
pub use role::{ConfigMapMount, Gpu, Port, Role, RoleSpec, SecretKey, SecretMount, SecretType};
pub use scheduled::{
    ConcurrencyPolicy, SCHEDULE_LABEL, ScheduleSpec, ScheduleStatus, ScheduledSparkApplication,
};
pub use size::PodSize;
pub use spec::{
    ApplicationType, DeployMode, DynamicAllocation, RestartPolicy, RestartType, SparkApplication,
    SparkApplicationSpec,
};
pub use status::{
    ApplicationState, DriverInfo, ExecutorState, Progress, SparkApplicationStatus, State,
};
pub use timetable::Timetable;
pub use yaml::{Document, Manifest, ManifestError, decode, read_manifests, to_yaml};
