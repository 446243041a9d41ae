//! One version of an application's object, read as far as it can be.

use std::collections::BTreeMap;
use std::time::Duration;

use firesteel_crds::{
    Application, Invalid, RestartPolicy, SparkApplication, SparkApplicationStatus, decode,
};
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::serde::Deserialize;
use kube::api::{ApiResource, DynamicObject};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use twox_hash::XxHash64;

use crate::cluster::{Owner, uid_of};
use crate::run::keeps_ended_executors;

/// An executor whose run is over has nothing to hand to its peers.
const LAST_GRACE_SECONDS: u32 = 5;

pub struct Manifest {
    pub name: String,
    pub owner: Owner,
    pub reference: ObjectReference,
    pub wishes: Wishes,
    pub meaning: Result<(SparkApplication, Application), Invalid>,
    generation: Option<i64>,
    labels: BTreeMap<String, String>,
}

/// What holds even for a spec that cannot run.
#[derive(Debug, Clone, Default)]
pub struct Wishes {
    /// Of the fields whose change starts the application anew.
    pub checksum: String,
    pub suspend: bool,
    pub time_to_live: Option<Duration>,
    pub restart: RestartPolicy,
    pub keeps_executors: bool,
    /// The executors' grace period once the run is over, unless the spec gives them one.
    pub last_grace: Option<u32>,
}

impl Manifest {
    pub fn of(mut object: DynamicObject) -> Self {
        object.metadata.managed_fields = None;
        object.metadata.annotations = None;
        let mut spec = object.data.get_mut("spec").map(Value::take).unwrap_or_default();
        let meaning = decode(&json!({"metadata": object.metadata, "spec": spec}))
            .and_then(|resource| Application::resolve(&resource).map(|it| (resource, it)));
        let mut take = |field| spec.as_object_mut()?.remove(field);
        let (suspend, time_to_live) = (take("suspend"), take("timeToLiveSeconds"));
        spec.sort_all_objects();
        let has_own_grace = spec["executor"]["terminationGracePeriodSeconds"].is_number();
        let wishes = Wishes {
            checksum: format!("{:016x}", XxHash64::oneshot(0, spec.to_string().as_bytes())),
            suspend: suspend == Some(true.into()),
            time_to_live: time_to_live.and_then(|it| it.as_u64()).map(Duration::from_secs),
            restart: RestartPolicy::deserialize(&spec["restartPolicy"]).unwrap_or_default(),
            keeps_executors: (meaning.as_ref())
                .is_ok_and(|(_, application)| keeps_ended_executors(application) == Ok(true)),
            last_grace: (!has_own_grace).then_some(LAST_GRACE_SECONDS),
        };
        Self {
            name: object.name_any(),
            owner: Owner {
                namespace: object.namespace().unwrap_or_default(),
                uid: uid_of(&object),
            },
            reference: object.object_ref(&ApiResource::erase::<SparkApplication>(&())),
            wishes,
            meaning,
            generation: object.metadata.generation,
            labels: object.labels().clone(),
        }
    }

    /// False if the spec or the labels, which pods inherit, are not this version's.
    pub fn is_current(&self, object: &DynamicObject) -> bool {
        self.generation == object.metadata.generation && self.labels == *object.labels()
    }
}

/// A status that cannot be read reads as UNKNOWN, so the application is not run a second time.
pub fn status_of(object: &DynamicObject) -> SparkApplicationStatus {
    let Some(stored) = object.data.get("status") else { return Default::default() };
    SparkApplicationStatus::deserialize(stored).unwrap_or_else(|_| {
        let mut status = SparkApplicationStatus::default();
        status.application_state.state = firesteel_crds::State::Unknown;
        status
    })
}
