//! Objects for the tests of several modules.

use std::time::Duration;

use firesteel_crds::{Application, SparkApplication, decode};
use k8s_openapi::DeepMerge;
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::offers::NodeInfo;

/// `changes` are laid over `base` as a JSON merge patch.
pub fn object<T: DeserializeOwned>(mut base: Value, changes: Value) -> T {
    base.merge_from(changes);
    serde_json::from_value(base).unwrap()
}

pub fn application(namespace: &str, spec: Value) -> (SparkApplication, Application) {
    let base = json!({
        "metadata": {"name": "report", "namespace": namespace},
        "spec": {"type": "SQL", "mainApplicationSource": "SELECT 1"},
    });
    let resource = decode(&object(base, json!({"spec": spec}))).unwrap();
    let application = Application::resolve(&resource, &Default::default()).unwrap();
    (resource, application)
}

pub fn node(name: &str, cpus: u32, changes: Value) -> NodeInfo {
    let allocatable = json!({"cpu": cpus.to_string(), "memory": "64Gi", "pods": "110"});
    let base = json!({"metadata": {"name": name}, "status": {"allocatable": allocatable}});
    NodeInfo::of(&object(base, changes))
}

pub fn not_ready_since(seconds: u64) -> Value {
    let ready = json!({"type": "Ready", "status": "Unknown", "lastTransitionTime": at(seconds)});
    json!({"status": {"conditions": [ready]}})
}

pub fn at(seconds: u64) -> Timestamp {
    Timestamp::constant(1_700_000_000, 0) + Duration::from_secs(seconds)
}
