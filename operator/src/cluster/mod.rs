//! The operator's cache of the cluster: pods, nodes, quotas and priority classes.
//!
//! A pod that the operator creates is entered at once, so the cache never lacks one of ours.

mod pod;
mod watch;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use firesteel_pods::labels::Purpose;
use k8s_openapi::api::core::v1::{Node, Pod, ResourceQuota};
use k8s_openapi::api::scheduling::v1::PriorityClass;
use kube::ResourceExt;
use kube::api::DynamicObject;
use parking_lot::Mutex;
use tokio::sync::Notify;

pub use self::pod::{ContainerFailure, ManagedPod, Obstacle, Phase};
pub use self::watch::{LONGEST_SILENCE, follow, scopes, uid_of, watch};
use crate::offers::{Ledger, NodeInfo, Priorities, Quota, Shape, Tenant};

/// Identifies an application or another object that owns pods, as their owner references do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    pub namespace: String,
    pub uid: String,
}

impl Owner {
    pub fn of(object: &DynamicObject) -> Self {
        Self { namespace: object.namespace().unwrap_or_default(), uid: uid_of(object) }
    }
}

/// One of our pods, with its node if that is known.
#[derive(Debug, Clone)]
pub struct ObservedPod {
    pub pod: Arc<ManagedPod>,
    pub node: Option<Arc<NodeInfo>>,
}

#[derive(Default)]
pub struct Cluster {
    cache: Mutex<ClusterCache>,
    /// Asks for a round of offers.
    pub room_changed: Notify,
}

/// The objects as the watches last showed them: nodes and priority classes by name, the rest by
/// uid.
#[derive(Default)]
struct ClusterCache {
    tenants: HashMap<String, Tenant>,
    owners: HashMap<String, Owner>,
    own_pods: HashMap<Owner, BTreeMap<String, Arc<ManagedPod>>>,
    nodes: HashMap<String, Arc<NodeInfo>>,
    quotas: HashMap<String, Quota>,
    priorities: Priorities,
    bells: HashMap<Owner, Arc<Notify>>,
    /// For each subscriber, whether its last driver pod to leave the cache had exited.
    removed_drivers: HashMap<Owner, bool>,
}

impl Cluster {
    /// A bell that rings when the object's pods, their nodes, its grant or its applications change.
    pub fn subscribe(&self, owner: &Owner) -> Arc<Notify> {
        self.cache.lock().bells.entry(owner.clone()).or_default().clone()
    }

    pub fn unsubscribe(&self, owner: &Owner) {
        let mut cache = self.cache.lock();
        cache.bells.remove(owner);
        cache.removed_drivers.remove(owner);
    }

    /// Whether a subscriber's latest driver is known to have exited, even if its pod is gone by now.
    pub fn driver_has_exited(&self, owner: &Owner) -> bool {
        let cache = self.cache.lock();
        let mut pods = cache.own_pods.get(owner).into_iter().flat_map(BTreeMap::values);
        let present = pods.find(|pod| pod.purpose == Purpose::Driver).map(|pod| pod.has_exited);
        present.or(cache.removed_drivers.get(owner).copied()).unwrap_or(false)
    }

    pub fn wake(&self, owner: &Owner) {
        self.cache.lock().wake(owner);
    }

    pub fn managed_pod(&self, uid: &str) -> Option<Arc<ManagedPod>> {
        let cache = self.cache.lock();
        cache.own_pods.get(cache.owners.get(uid)?)?.get(uid).cloned()
    }

    pub fn pods_of(&self, owner: &Owner) -> Vec<ObservedPod> {
        let cache = self.cache.lock();
        let node = |pod: &ManagedPod| cache.nodes.get(pod.node.as_ref()?).cloned();
        let pods = cache.own_pods.get(owner).into_iter().flat_map(BTreeMap::values);
        pods.map(|pod| ObservedPod { pod: pod.clone(), node: node(pod) }).collect()
    }

    /// `promised` pods do not exist yet, and take room all the same.
    pub fn with_ledger<'a, T>(
        &self,
        promised: impl Iterator<Item = (&'a Shape, &'a str)>,
        round: impl FnOnce(Ledger<'_>) -> T,
    ) -> T {
        let cache = self.cache.lock();
        let ClusterCache { tenants, nodes, quotas, priorities, .. } = &*cache;
        let promised: Vec<_> = promised.map(|(shape, node)| shape.on(node, priorities)).collect();
        let (nodes, tenants) = (nodes.values().map(Arc::as_ref), tenants.values().chain(&promised));
        round(Ledger::new(nodes, quotas.values(), priorities, tenants))
    }

    /// Enters the API server's answer to a creation, unless the watch was quicker.
    pub fn add_created(&self, pod: &Pod) {
        let (uid, mut cache) = (uid_of(pod), self.cache.lock());
        if !cache.tenants.contains_key(&uid) {
            let managed =
                ManagedPod::of(pod).map(|managed| ManagedPod { is_unconfirmed: true, ..managed });
            cache.set_pod(uid, Some(Tenant::of(pod)), managed);
        }
    }

    pub fn set_pod(&self, uid: String, pod: Option<Pod>) {
        let (tenant, managed) =
            (pod.as_ref().map(Tenant::of), pod.as_ref().and_then(ManagedPod::of));
        if self.cache.lock().set_pod(uid, tenant, managed) {
            self.room_changed.notify_one();
        }
    }

    fn set_node(&self, name: String, node: Option<Node>) {
        let mut cache = self.cache.lock();
        let facts = node.map(|node| Arc::new(NodeInfo::of(&node)));
        if set(&mut cache.nodes, name.clone(), facts) {
            let is_there = |pod: &Arc<ManagedPod>| pod.node.as_ref() == Some(&name);
            let concerned = cache.own_pods.iter().filter(|(_, pods)| pods.values().any(is_there));
            concerned.for_each(|(owner, _)| cache.wake(owner));
            self.room_changed.notify_one();
        }
    }

    fn set_quota(&self, uid: String, quota: Option<ResourceQuota>) {
        if set(&mut self.cache.lock().quotas, uid, quota.as_ref().map(Quota::of)) {
            self.room_changed.notify_one();
        }
    }

    fn set_priority_class(&self, name: String, class: Option<PriorityClass>) {
        if set(&mut self.cache.lock().priorities.0, name, class) {
            self.room_changed.notify_one();
        }
    }
}

impl ClusterCache {
    /// Returns whether the room that the pod takes has changed.
    fn set_pod(
        &mut self,
        uid: String,
        tenant: Option<Tenant>,
        managed: Option<ManagedPod>,
    ) -> bool {
        if let Some(owner) = self.owners.remove(&uid) {
            let pods = self.own_pods.entry(owner.clone()).or_default();
            let driver = pods.remove(&uid).filter(|pod| pod.purpose == Purpose::Driver);
            if let Some(driver) = driver.filter(|_| self.bells.contains_key(&owner)) {
                self.removed_drivers.insert(owner.clone(), driver.has_exited);
            }
            if pods.is_empty() {
                self.own_pods.remove(&owner);
            }
            self.wake(&owner);
        }
        if let Some(pod) = managed {
            self.wake(&pod.owner);
            self.owners.insert(uid.clone(), pod.owner.clone());
            self.own_pods.entry(pod.owner.clone()).or_default().insert(uid.clone(), Arc::new(pod));
        }
        set(&mut self.tenants, uid, tenant)
    }

    fn wake(&self, owner: &Owner) {
        if let Some(bell) = self.bells.get(owner) {
            bell.notify_one();
        }
    }
}

/// Returns whether that changed anything.
fn set<V: PartialEq>(table: &mut HashMap<String, V>, key: String, value: Option<V>) -> bool {
    let has_changed = table.get(&key) != value.as_ref();
    match value {
        Some(value) => table.insert(key, value),
        None => table.remove(&key),
    };
    has_changed
}
