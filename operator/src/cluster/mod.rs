//! The operator's picture of the cluster: pods, nodes, quotas and priority classes.
//!
//! A pod that the operator creates is entered at once, so the picture never lacks one of ours.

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

pub use self::pod::{Death, Obstacle, OwnPod, Phase};
pub use self::watch::{LONGEST_SILENCE, follow, scopes, uid_of, watch};
use crate::offers::{Ledger, NodeFacts, Priorities, Quota, Shape, Tenant};

/// An object, as those that it owns name it.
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
pub struct Sighting {
    pub pod: Arc<OwnPod>,
    pub node: Option<Arc<NodeFacts>>,
}

#[derive(Default)]
pub struct Cluster {
    picture: Mutex<Picture>,
    /// Asks for a round of offers.
    pub room_changed: Notify,
}

/// Nodes and priority classes go by name, the rest by uid.
#[derive(Default)]
struct Picture {
    tenants: HashMap<String, Tenant>,
    owners: HashMap<String, Owner>,
    own_pods: HashMap<Owner, BTreeMap<String, Arc<OwnPod>>>,
    nodes: HashMap<String, Arc<NodeFacts>>,
    quotas: HashMap<String, Quota>,
    priorities: Priorities,
    bells: HashMap<Owner, Arc<Notify>>,
    /// For each subscriber, whether its last driver pod to leave the picture had exited.
    removed_drivers: HashMap<Owner, bool>,
}

impl Cluster {
    /// A bell that rings when the object's pods, their nodes, its grant or its applications change.
    pub fn subscribe(&self, owner: &Owner) -> Arc<Notify> {
        self.picture.lock().bells.entry(owner.clone()).or_default().clone()
    }

    pub fn unsubscribe(&self, owner: &Owner) {
        let mut picture = self.picture.lock();
        picture.bells.remove(owner);
        picture.removed_drivers.remove(owner);
    }

    /// Whether a subscriber's latest driver is known to have exited, even if its pod is gone by now.
    pub fn driver_has_exited(&self, owner: &Owner) -> bool {
        let picture = self.picture.lock();
        let mut pods = picture.own_pods.get(owner).into_iter().flat_map(BTreeMap::values);
        let present = pods.find(|pod| pod.purpose == Purpose::Driver).map(|pod| pod.has_exited);
        present.or(picture.removed_drivers.get(owner).copied()).unwrap_or(false)
    }

    pub fn wake(&self, owner: &Owner) {
        self.picture.lock().wake(owner);
    }

    pub fn own_pod(&self, uid: &str) -> Option<Arc<OwnPod>> {
        let picture = self.picture.lock();
        picture.own_pods.get(picture.owners.get(uid)?)?.get(uid).cloned()
    }

    pub fn pods_of(&self, owner: &Owner) -> Vec<Sighting> {
        let picture = self.picture.lock();
        let node = |pod: &OwnPod| picture.nodes.get(pod.node.as_ref()?).cloned();
        let pods = picture.own_pods.get(owner).into_iter().flat_map(BTreeMap::values);
        pods.map(|pod| Sighting { pod: pod.clone(), node: node(pod) }).collect()
    }

    /// `promised` pods do not exist yet, and take room all the same.
    pub fn with_ledger<'a, T>(
        &self,
        promised: impl Iterator<Item = (&'a Shape, &'a str)>,
        round: impl FnOnce(Ledger<'_>) -> T,
    ) -> T {
        let picture = self.picture.lock();
        let Picture { tenants, nodes, quotas, priorities, .. } = &*picture;
        let promised: Vec<_> = promised.map(|(shape, node)| shape.on(node, priorities)).collect();
        let (nodes, tenants) = (nodes.values().map(Arc::as_ref), tenants.values().chain(&promised));
        round(Ledger::new(nodes, quotas.values(), priorities, tenants))
    }

    /// Enters the API server's answer to a creation, unless the watch was quicker.
    pub fn add_created(&self, pod: &Pod) {
        let (uid, mut picture) = (uid_of(pod), self.picture.lock());
        if !picture.tenants.contains_key(&uid) {
            let own = OwnPod::of(pod).map(|own| OwnPod { is_unconfirmed: true, ..own });
            picture.set_pod(uid, Some(Tenant::of(pod)), own);
        }
    }

    pub fn set_pod(&self, uid: String, pod: Option<Pod>) {
        let (tenant, own) = (pod.as_ref().map(Tenant::of), pod.as_ref().and_then(OwnPod::of));
        if self.picture.lock().set_pod(uid, tenant, own) {
            self.room_changed.notify_one();
        }
    }

    fn set_node(&self, name: String, node: Option<Node>) {
        let mut picture = self.picture.lock();
        let facts = node.map(|node| Arc::new(NodeFacts::of(&node)));
        if set(&mut picture.nodes, name.clone(), facts) {
            let is_there = |pod: &Arc<OwnPod>| pod.node.as_ref() == Some(&name);
            let concerned = picture.own_pods.iter().filter(|(_, pods)| pods.values().any(is_there));
            concerned.for_each(|(owner, _)| picture.wake(owner));
            self.room_changed.notify_one();
        }
    }

    fn set_quota(&self, uid: String, quota: Option<ResourceQuota>) {
        if set(&mut self.picture.lock().quotas, uid, quota.as_ref().map(Quota::of)) {
            self.room_changed.notify_one();
        }
    }

    fn set_priority_class(&self, name: String, class: Option<PriorityClass>) {
        if set(&mut self.picture.lock().priorities.0, name, class) {
            self.room_changed.notify_one();
        }
    }
}

impl Picture {
    /// Returns whether the room that the pod takes has changed.
    fn set_pod(&mut self, uid: String, tenant: Option<Tenant>, own: Option<OwnPod>) -> bool {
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
        if let Some(pod) = own {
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
