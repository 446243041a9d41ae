//! One version of an application's object, read as far as it can be.

use std::collections::BTreeMap;
use std::time::Duration;

use firesteel_crds::{Application, Invalid, NativeImages, RestartPolicy, SparkApplication, decode};
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::serde::Deserialize;
use kube::api::{ApiResource, DynamicObject};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use twox_hash::XxHash64;

use crate::cluster::Owner;
use crate::run::keeps_ended_executors;

/// An executor whose run is over has nothing to hand to its peers.
const LAST_GRACE_SECONDS: u32 = 5;

pub struct Manifest {
    pub name: String,
    pub owner: Owner,
    pub reference: ObjectReference,
    pub lifecycle_spec: LifecycleSpec,
    pub meaning: Result<(SparkApplication, Application), Invalid>,
    pub generation: Option<i64>,
    pub created: Timestamp,
    pub labels: BTreeMap<String, String>,
}

/// The parts of a spec that decide when it runs, stops and is deleted. They apply even if the rest
/// is invalid.
#[derive(Debug, Clone, Default)]
pub struct LifecycleSpec {
    /// A checksum of the fields whose change starts the application anew.
    pub checksum: String,
    pub suspend: bool,
    pub time_to_live: Option<Duration>,
    pub restart: RestartPolicy,
    pub keeps_executors: bool,
    /// The executors' grace period once the run is over, unless the spec gives them one.
    pub last_grace: Option<u32>,
}

impl Manifest {
    pub fn of(mut object: DynamicObject, native: &NativeImages) -> Self {
        let mut spec = object.data.get_mut("spec").map(Value::take).unwrap_or_default();
        let meaning =
            decode(&json!({"metadata": object.metadata, "spec": spec})).and_then(|resource| {
                Application::resolve(&resource, native).map(|resolved| (resource, resolved))
            });
        let mut take = |field| spec.as_object_mut()?.remove(field);
        let (suspend, time_to_live) = (take("suspend"), take("timeToLiveSeconds"));
        spec.sort_all_objects();
        let has_own_grace = spec["executor"]["terminationGracePeriodSeconds"].is_number();
        let lifecycle_spec = LifecycleSpec {
            checksum: format!("{:016x}", XxHash64::oneshot(0, spec.to_string().as_bytes())),
            suspend: suspend == Some(true.into()),
            time_to_live: time_to_live
                .and_then(|seconds| seconds.as_u64())
                .map(Duration::from_secs),
            restart: RestartPolicy::deserialize(&spec["restartPolicy"]).unwrap_or_default(),
            keeps_executors: (meaning.as_ref())
                .is_ok_and(|(_, application)| keeps_ended_executors(application) == Ok(true)),
            last_grace: (!has_own_grace).then_some(LAST_GRACE_SECONDS),
        };
        Self {
            name: object.name_any(),
            owner: Owner::of(&object),
            created: object.creation_timestamp().map_or(Timestamp::MAX, |time| time.0),
            reference: object.object_ref(&ApiResource::erase::<SparkApplication>(&())),
            lifecycle_spec,
            meaning,
            generation: object.metadata.generation,
            labels: object.labels().clone(),
        }
    }
}
