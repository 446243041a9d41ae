//! One task for each of the users' objects of a kind, and the writing of its status.
//!
//! Objects are watched untyped: one that is malformed fails only itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams};
use kube::runtime::watcher::Config;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::cluster::{Owner, follow, uid_of};
use crate::leader::Leader;
use crate::user_object::UserObject;

const PASS_TIMEOUT: Duration = Duration::from_secs(120);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(FIRST_RETRY)
    .with_max_delay(LONGEST_RETRY)
    .without_max_times();

/// The latest version of an object's spec and labels. It closes when the object is deleted.
pub type Versions<T> = watch::Receiver<Arc<T>>;

struct Supervised<T> {
    versions: watch::Sender<Arc<T>>,
    /// The generation, and the labels, which pods inherit.
    current: (Option<i64>, BTreeMap<String, String>),
    parent: Option<Owner>,
    task: tokio::task::Id,
}

/// Runs a task for each object of kind `K`, in one namespace or in all. `start` makes the task from
/// the object's versions and its stored status.
pub async fn supervise<K, T, Task>(
    leader: &Leader,
    namespace: Option<&str>,
    read: impl Fn(DynamicObject) -> T,
    start: impl Fn(Versions<T>, Value) -> Task,
) where
    K: Resource<DynamicType = ()>,
    Task: Future<Output = ()> + Send + 'static,
{
    let (mut known, mut tasks) = (HashMap::<String, Supervised<T>>::new(), JoinSet::new());
    let set = |uid: String, object: Option<UserObject>| {
        let object = object.map(|object| object.0);
        for error in std::iter::from_fn(|| tasks.try_join_next()).filter_map(Result::err) {
            tracing::error!("a reconciler stopped: {error}");
            // The next change of its object starts another.
            known.retain(|_, supervised| supervised.task != error.id());
        }
        let mut supervised = known.remove(&uid);
        supervised
            .iter()
            .flat_map(|supervised| &supervised.parent)
            .for_each(|parent| leader.cluster.wake(parent));
        let Some(mut object) = object.filter(|object| object.metadata.deletion_timestamp.is_none())
        else {
            return;
        };
        (object.metadata.managed_fields, object.metadata.annotations) = (None, None);
        let current = (object.metadata.generation, object.labels().clone());
        if let Some(supervised) = supervised.as_mut() {
            if supervised.current != current {
                supervised.current = current;
                supervised.versions.send_replace(read(object).into());
            }
        } else {
            let controller =
                object.owner_references().iter().find(|owner| owner.controller == Some(true));
            let parent =
                controller.map(|owner| Owner { uid: owner.uid.clone(), ..Owner::of(&object) });
            let status = object.data.get_mut("status").map(Value::take).unwrap_or_default();
            let (versions, changes) = watch::channel(read(object).into());
            let task = tasks.spawn(start(changes, status)).id();
            supervised = Some(Supervised { versions, current, parent, task });
        }
        known.extend(supervised.map(|supervised| (uid, supervised)));
    };
    follow(api::<K>(&leader.client, namespace), Config::default(), uid_of, set, None).await;
}

pub fn api<K: Resource<DynamicType = ()>>(
    client: &Client,
    namespace: Option<&str>,
) -> Api<UserObject> {
    let (client, kind) = (client.clone(), ApiResource::erase::<K>(&()));
    match namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &kind),
        None => Api::all_with(client, &kind),
    }
}

/// Replaces the object's status. Fails if the name now has another uid, or if one of the JSON patch
/// `tests` does not hold.
pub async fn write_status(
    api: &Api<UserObject>,
    (name, uid): (&str, &str),
    status: Value,
    tests: impl IntoIterator<Item = (&str, Value)>,
) -> kube::Result<()> {
    let tests = tests.into_iter().chain([("/metadata/uid", uid.into())]);
    let steps = tests.map(|(path, value)| json!({"op": "test", "path": path, "value": value}));
    let steps = steps.chain([json!({"op": "add", "path": "/status", "value": status})]).collect();
    let patch = Patch::<()>::Json(serde_json::from_value(steps).map_err(kube::Error::SerdeError)?);
    api.patch_status(name, &PatchParams::default(), &patch).await.map(drop)
}

/// The growing pauses between the failed passes of a reconciler. A success resets them.
#[derive(Default)]
pub struct Backoff(Option<ExponentialBackoff>);

impl Backoff {
    /// Runs one pass, and gives whether it succeeded. After a failure it pauses first.
    pub async fn try_pass(&mut self, pass: impl Future<Output = anyhow::Result<()>>) -> bool {
        let outcome = timeout(PASS_TIMEOUT, pass).await.unwrap_or_else(|late| Err(late.into()));
        let Err(error) = outcome else {
            self.0 = None;
            return true;
        };
        let pause = self.0.get_or_insert_with(|| RETRIES.build()).next().unwrap_or(LONGEST_RETRY);
        let error = error.to_string();
        tracing::warn!("trying again in {pause:?}: {}", firesteel_settings::redact(&error));
        sleep(pause).await;
        false
    }
}
