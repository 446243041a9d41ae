//! The resources that make SparkApplications: schedules and Spark Connect servers.
//!
//! Each looks at its applications through the API server whenever one of them has changed.

mod connect;
mod schedule;

use std::sync::Arc;
use std::time::Duration;

use firesteel_crds::{Invalid, SparkApplication, decode};
use k8s_openapi::jiff::Timestamp;
use k8s_openapi::serde::Serialize;
use k8s_openapi::serde::de::DeserializeOwned;
use kube::api::DynamicObject;
use kube::{Api, Resource, ResourceExt};
use serde_json::{Value, json};
use tokio::time::sleep;
use tracing::Instrument;

use crate::alarm::Alarm;
use crate::cluster::Owner;
use crate::leader::Leader;
use crate::objects::{self, Backoff, Versions, supervise, write_status};
use crate::refusal::Refusal;
use crate::user_object::UserObject;

/// What was refused may depend on other objects, so it is tried again.
const REFUSED_PAUSE: Duration = Duration::from_secs(30);

pub trait Parent: Resource<DynamicType = ()> + DeserializeOwned + Send + Sync + 'static {
    type Status: Default + Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync;

    /// An [`Invalid`] among its errors goes to [`Self::refuse`].
    fn tend(
        &self,
        pass: &mut Pass<'_>,
        status: &mut Self::Status,
    ) -> impl Future<Output = anyhow::Result<()>> + Send;

    fn refuse(status: &mut Self::Status, reason: String, generation: Option<i64>);
}

pub struct Pass<'a> {
    leader: &'a Leader,
    owner: &'a Owner,
    applications: Api<UserObject>,
    alarm: Alarm,
    /// No pass has yet got through with this version of the object.
    is_new: bool,
}

impl Pass<'_> {
    fn owns(&self, object: &impl ResourceExt) -> bool {
        object.owner_references().iter().any(|owner| owner.uid == self.owner.uid)
    }
}

/// Reconciles every object of kind `K`, in one namespace or in all.
pub async fn tend_all<K: Parent>(leader: Arc<Leader>, namespace: Option<String>) {
    let start = |versions: Versions<DynamicObject>, status| {
        let name = versions.borrow().name_any();
        let span = tracing::info_span!("object", kind = %K::kind(&()), name);
        tend::<K>(leader.clone(), versions, status).instrument(span)
    };
    supervise::<K, _, _>(&leader, namespace.as_deref(), |object| object, start).await;
}

async fn tend<K: Parent>(
    leader: Arc<Leader>,
    mut versions: Versions<DynamicObject>,
    status: Value,
) {
    let owner = Owner::of(&versions.borrow());
    let (bell, api) = (
        leader.cluster.subscribe(&owner),
        objects::api::<K>(&leader.client, Some(&owner.namespace)),
    );
    let mut status: K::Status = decode(&status).unwrap_or_default();
    let (mut stored, mut backoff, mut done) = (status.clone(), Backoff::default(), None);
    while versions.has_changed().is_ok() {
        let object = versions.borrow_and_update().clone();
        let mut pass = Pass {
            leader: &leader,
            owner: &owner,
            applications: objects::api::<SparkApplication>(&leader.client, Some(&owner.namespace)),
            alarm: Alarm::at(Timestamp::now()),
            is_new: done.as_ref().is_none_or(|done| !Arc::ptr_eq(done, &object)),
        };
        let work = async {
            let parent: Result<K, _> =
                decode(&json!({"metadata": object.metadata, "spec": object.data["spec"]}));
            let outcome = async { parent?.tend(&mut pass, &mut status).await }.await;
            match outcome.map_err(anyhow::Error::downcast::<Invalid>) {
                Ok(()) => done = Some(object.clone()),
                Err(Ok(invalid)) => {
                    K::refuse(&mut status, invalid.to_string(), object.metadata.generation);
                    pass.alarm.ring_in(REFUSED_PAUSE);
                }
                Err(Err(passing)) => return Err(passing),
            }
            if status != stored {
                write_status(&api, (&object.name_any(), &owner.uid), json!(status), []).await?;
                stored.clone_from(&status);
            }
            Ok(())
        };
        if backoff.try_pass(work).await {
            tokio::select! {
                _ = versions.changed() => {}
                () = bell.notified() => {}
                () = sleep(pass.alarm.next().unwrap_or(Duration::MAX)) => {}
            }
        }
    }
    leader.cluster.unsubscribe(&owner);
}

/// For a request that makes an object for `field`. One that exists is no error.
fn accepted<T>(field: &str, outcome: kube::Result<T>) -> anyhow::Result<()> {
    match outcome.map_err(Refusal::from) {
        Ok(_) | Err(Refusal::NameTaken(_)) => Ok(()),
        Err(Refusal::Lasting(reason)) => Err(Invalid::field(field, reason).into()),
        Err(Refusal::Passing(reason)) => Err(anyhow::anyhow!(reason)),
    }
}

/// Without the nulls of its unset fields, which an applied object would own.
fn untyped(application: &SparkApplication) -> Result<UserObject, Invalid> {
    fn drop_nulls(value: &mut Value) {
        if let Value::Object(fields) = value {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        value.as_array_mut().into_iter().flatten().for_each(drop_nulls);
    }
    let mut object = json!(application);
    drop_nulls(&mut object);
    decode(&object)
}
