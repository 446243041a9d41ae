//! One task for each application, which alone writes its status and makes and removes its pods.
//!
//! A status is stored before anything that depends on it is done, so a new leader can carry on
//! from what it reads. Objects are watched untyped: one that is malformed fails only itself.

mod announce;
mod application;
mod lifecycle;
mod manifest;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use firesteel_crds::SparkApplication;
use kube::Api;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::watcher::Config;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::application::Reconciler;
use self::manifest::Manifest;
use crate::cluster::{follow, uid_of};
use crate::leader::Leader;

/// The applications of one namespace, or of all.
pub async fn reconcile_all(leader: Arc<Leader>, namespace: Option<String>) {
    let api = applications(&leader, namespace.as_deref());
    let mut manifests: HashMap<String, watch::Sender<Arc<Manifest>>> = HashMap::new();
    let mut tasks = JoinSet::new();
    let set = move |uid, object: Option<DynamicObject>| {
        while let Some(ending) = tasks.try_join_next() {
            ending.unwrap_or_else(|error| tracing::error!("a reconciler stopped: {error}"));
        }
        let Some(object) = object.filter(|it| it.metadata.deletion_timestamp.is_none()) else {
            // Its reconciler hears of the deletion as the channel closes.
            manifests.remove(&uid);
            return;
        };
        match manifests.get(&uid) {
            Some(manifest) if manifest.borrow().is_current(&object) => {}
            Some(manifest) => drop(manifest.send_replace(Manifest::of(object).into())),
            None => {
                let status = manifest::status_of(&object);
                let (manifest, changes) = watch::channel(Manifest::of(object).into());
                tasks.spawn(Reconciler::new(leader.clone(), changes, status).run());
                manifests.insert(uid, manifest);
            }
        }
    };
    follow(api, Config::default(), uid_of, set, None).await;
}

fn applications(leader: &Leader, namespace: Option<&str>) -> Api<DynamicObject> {
    let (client, kind) = (leader.client.clone(), ApiResource::erase::<SparkApplication>(&()));
    match namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &kind),
        None => Api::all_with(client, &kind),
    }
}
