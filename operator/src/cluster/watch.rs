//! The watches that keep the cache current.

use std::collections::HashSet;
use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use firesteel_pods::labels;
use futures::StreamExt;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::serde::de::DeserializeOwned;
use kube::runtime::utils::Backoff;
use kube::runtime::watcher::{Config, DefaultBackoff, Event, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Cluster;
use crate::options::Options;

/// The server ends each watch after this many seconds, and the next takes up where it stopped.
const WATCH_SECONDS: u32 = 60;
pub const LONGEST_SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 15);
/// A server that is back is noticed within this.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub trait Watched: Resource + Clone + DeserializeOwned + Debug + Send + 'static {}
impl<K: Resource + Clone + DeserializeOwned + Debug + Send + 'static> Watched for K {}

/// Starts the watches, and returns once each has listed its objects.
pub async fn watch(client: &Client, options: &Options, tasks: &mut JoinSet<()>) -> Arc<Cluster> {
    let cluster = Arc::new(Cluster::default());
    let (listing, mut listed) = mpsc::channel(1);
    let mut watches = Watches { cluster: cluster.clone(), listing, tasks };
    if options.offers {
        let all = Config::default;
        watches.add(Api::all(client.clone()), all(), uid_of, Cluster::set_pod);
        watches.add(Api::all(client.clone()), all(), ResourceExt::name_any, Cluster::set_node);
        let classes = Api::all(client.clone());
        watches.add(classes, all(), ResourceExt::name_any, Cluster::set_priority_class);
        for namespace in scopes(&options.namespaces) {
            watches.add(scoped(client, namespace), all(), uid_of, Cluster::set_quota);
        }
    } else {
        for namespace in scopes(&options.namespaces) {
            let ours = Config::default().labels(labels::LAUNCHED);
            watches.add(scoped(client, namespace), ours, uid_of, Cluster::set_pod);
        }
    }
    drop(watches);
    listed.recv().await;
    cluster
}

/// Each namespace, or `None` for all at once.
pub fn scopes(namespaces: &[String]) -> HashSet<Option<&str>> {
    let each = namespaces.iter().map(|namespace| Some(namespace.as_str()));
    each.chain(namespaces.is_empty().then_some(None)).collect()
}

pub fn uid_of<K: Resource>(object: &K) -> String {
    object.uid().unwrap_or_default()
}

fn scoped<K>(client: &Client, namespace: Option<&str>) -> Api<K>
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
{
    match namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::all(client.clone()),
    }
}

struct Watches<'a> {
    cluster: Arc<Cluster>,
    /// Each watch holds a clone until its first listing is complete.
    listing: mpsc::Sender<()>,
    tasks: &'a mut JoinSet<()>,
}

impl Watches<'_> {
    fn add<K: Watched>(
        &mut self,
        api: Api<K>,
        config: Config,
        key: fn(&K) -> String,
        set: fn(&Cluster, String, Option<K>),
    ) {
        let (cluster, listing) = (self.cluster.clone(), self.listing.clone());
        let set = move |key, object| set(&cluster, key, object);
        self.tasks.spawn(follow(api, config, key, set, Some(listing)));
    }
}

/// Calls `set` for every object that appears or changes, and with `None` for one that has gone,
/// even while the watch was broken. `listing` is dropped after the first complete listing.
pub async fn follow<K: Watched>(
    api: Api<K>,
    config: Config,
    key: fn(&K) -> String,
    mut set: impl FnMut(String, Option<K>),
    mut listing: Option<mpsc::Sender<()>>,
) {
    let url = api.resource_url().to_owned();
    let (mut present, mut not_listed_again) = (HashSet::new(), HashSet::new());
    let mut events = pin!(watcher(api, config.timeout(WATCH_SECONDS)));
    // The stream's own back-off starts afresh with each try at a listing, and so never grows.
    let mut backoff = DefaultBackoff::default();
    while let Some(event) = events.next().await {
        if matches!(event, Ok(Event::InitDone | Event::Apply(_) | Event::Delete(_))) {
            backoff.reset();
        }
        match event {
            Ok(Event::Init) => not_listed_again.clone_from(&present),
            Ok(Event::InitApply(object) | Event::Apply(object)) => {
                let key = key(&object);
                not_listed_again.remove(&key);
                present.insert(key.clone());
                set(key, Some(object));
            }
            Ok(Event::Delete(object)) => {
                present.remove(&key(&object));
                set(key(&object), None);
            }
            Ok(Event::InitDone) => {
                for key in std::mem::take(&mut not_listed_again) {
                    present.remove(&key);
                    set(key, None);
                }
                listing.take();
            }
            Err(error) => {
                tracing::warn!("cannot watch {url}: {error}");
                tokio::time::sleep(backoff.next().unwrap_or_default().min(LONGEST_PAUSE)).await;
            }
        }
    }
}
