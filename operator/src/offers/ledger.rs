//! The room on each node and in each quota, as one round hands it out.
//!
//! Placeholders take no room here, since they give way to any pod.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use firesteel_pods::labels::Purpose;
use firesteel_pods::{PODS, Resources};

use super::node::NodeInfo;
use super::quota::Quota;
use super::shape::{Footprint, Priorities, Priority, Shape, Tenant};

/// Which room counts as free.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    /// What may be taken now.
    Available,
    /// What is available, and what is kept for applications that wait.
    Unused,
    /// What is unused, and what will be free once Firesteel's own pods have ended.
    Eventual,
}

#[derive(Debug, Clone)]
pub(super) struct Room {
    available: Resources,
    unused: Resources,
    eventual: Resources,
}

impl Room {
    fn new(total: &Resources) -> Self {
        Self { available: total.clone(), unused: total.clone(), eventual: total.clone() }
    }

    pub fn free(&self, view: View) -> &Resources {
        match view {
            View::Available => &self.available,
            View::Unused => &self.unused,
            View::Eventual => &self.eventual,
        }
    }

    fn take(&mut self, amount: &Resources, pod: &Footprint) {
        self.available -= amount;
        self.unused -= amount;
        if pod.purpose.is_none() {
            self.eventual -= amount;
        }
    }
}

pub(super) struct Offer<'a> {
    pub node: &'a NodeInfo,
    room: Room,
    taken_by_priority: BTreeMap<i32, Resources>,
    tenants: Vec<Arc<Footprint>>,
}

impl Offer<'_> {
    /// Pods that a pod of this priority could preempt count as free.
    pub fn free(&self, view: View, priority: Priority) -> Cow<'_, Resources> {
        let mut free = Cow::Borrowed(self.room.free(view));
        if priority.preempts && view != View::Eventual {
            for (_, taken) in self.taken_by_priority.range(..priority.value) {
                *free.to_mut() += taken;
            }
        }
        free
    }

    /// How many times over the pod fits without preempting, judged by its scarcest resource.
    pub fn ampleness(&self, shape: &Shape) -> f64 {
        let needs = shape.footprint.requests.iter().filter(|(_, amount)| *amount > 0);
        let times =
            needs.map(|(name, amount)| self.room.available.get(name) as f64 / amount as f64);
        times.fold(f64::INFINITY, f64::min)
    }
}

pub(super) struct Budget<'a> {
    pub quota: &'a Quota,
    pub room: Room,
}

impl Budget<'_> {
    pub fn charge(&self, pods: &[&Shape]) -> Resources {
        let mut total = Resources::default();
        pods.iter().for_each(|pod| total += &self.quota.charge(&pod.footprint, false));
        total
    }
}

/// A pod that is tried on a node, and not yet entered.
pub(super) type Trial<'a> = Option<(usize, &'a Shape)>;

pub struct Ledger<'a> {
    /// Ordered by name.
    pub(super) offers: Vec<Offer<'a>>,
    pub(super) priorities: &'a Priorities,
    budgets: HashMap<&'a str, Vec<Budget<'a>>>,
    /// What Firesteel's pods take, by namespace.
    usage: HashMap<String, Resources>,
    capacity: Resources,
}

impl<'a> Ledger<'a> {
    pub fn new<'t>(
        nodes: impl IntoIterator<Item = &'a NodeInfo>,
        quotas: impl IntoIterator<Item = &'a Quota>,
        priorities: &'a Priorities,
        tenants: impl IntoIterator<Item = &'t Tenant>,
    ) -> Self {
        let offer = |node: &'a NodeInfo| Offer {
            node,
            room: Room::new(&node.allocatable),
            taken_by_priority: BTreeMap::new(),
            tenants: Vec::new(),
        };
        let mut ledger = Self {
            offers: nodes.into_iter().map(offer).collect(),
            priorities,
            budgets: HashMap::new(),
            usage: HashMap::new(),
            capacity: Resources::default(),
        };
        ledger.offers.sort_by_key(|offer| &offer.node.name);
        ledger.offers.iter().for_each(|offer| ledger.capacity += &offer.node.allocatable);
        for quota in quotas {
            let budget = Budget { quota, room: Room::new(&quota.hard) };
            ledger.budgets.entry(&quota.namespace).or_default().push(budget);
        }
        for tenant in tenants
            .into_iter()
            .filter(|tenant| tenant.footprint.purpose != Some(Purpose::Placeholder))
        {
            ledger.enter(tenant);
        }
        ledger
    }

    /// What each node that takes pods has free.
    pub fn free_by_node(&self) -> impl Iterator<Item = &Resources> {
        let open = self.offers.iter().filter(|offer| offer.node.makes_offers());
        open.map(|offer| &offer.room.unused)
    }

    fn enter(&mut self, tenant: &Tenant) {
        let pod = &tenant.footprint;
        let place =
            |name: &String| self.offers.binary_search_by_key(&name, |offer| &offer.node.name).ok();
        let place = tenant.node.as_ref().and_then(place);
        // Kubernetes stops charging for a pod that a lost node cannot finish deleting.
        let is_stuck = tenant.is_leaving
            && place.is_some_and(|place| self.offers[place].node.not_ready_since.is_some());
        for budget in self.budgets_mut(pod) {
            budget.room.take(&budget.quota.charge(pod, tenant.has_ended || is_stuck), pod);
        }
        if tenant.has_ended {
            return;
        }
        if pod.purpose.is_some() {
            *self.usage.entry(pod.namespace.clone()).or_default() += &pod.requests;
        }
        if let Some(place) = place {
            let offer = &mut self.offers[place];
            offer.room.take(&pod.requests, pod);
            *offer.taken_by_priority.entry(tenant.priority).or_default() += &pod.requests;
            offer.tenants.push(pod.clone());
        }
    }

    /// Gives the pod its room on a node, whose name is returned.
    pub(super) fn take(&mut self, place: usize, shape: &Shape) -> Option<String> {
        let tenant = shape.on(&self.offers[place].node.name, self.priorities);
        self.enter(&tenant);
        tenant.node
    }

    /// Keeps room from those that come later in the round, whether or not it is free yet.
    pub(super) fn reserve(&mut self, place: Option<usize>, shape: &Shape) {
        let pod = &shape.footprint;
        for budget in self.budgets_mut(pod) {
            budget.room.available -= &budget.quota.charge(pod, false);
        }
        if let Some(place) = place {
            self.offers[place].room.available -= &pod.requests;
        }
    }

    /// Charges the quota for a placeholder, if it has room that no real pod took.
    pub(super) fn take_placeholder(&mut self, shape: &Shape) -> bool {
        let fits = self.exhausted_budget(&[shape], View::Unused).is_none();
        for budget in self.budgets_mut(&shape.footprint).filter(|_| fits) {
            budget.room.unused -= &budget.charge(&[shape]);
        }
        fits
    }

    fn budgets_mut(&mut self, pod: &Footprint) -> impl Iterator<Item = &mut Budget<'a>> {
        self.budgets.get_mut(pod.namespace.as_str()).into_iter().flatten()
    }

    /// A quota that cannot take all these pods of one namespace.
    pub(super) fn exhausted_budget(&self, pods: &[&Shape], view: View) -> Option<&Budget<'a>> {
        let budgets = self.budgets.get(pods.first()?.footprint.namespace.as_str())?;
        budgets.iter().find(|budget| !budget.room.free(view).covers(&budget.charge(pods)))
    }

    /// The namespace's largest share of any of the cluster's resources.
    pub(super) fn dominant_share(&self, namespace: &str) -> f64 {
        let used = self.usage.get(namespace).into_iter().flat_map(Resources::iter);
        let used = used.filter(|(name, _)| *name != PODS);
        used.map(|(name, amount)| amount as f64 / self.capacity.get(name).max(1) as f64)
            .fold(0.0, f64::max)
    }

    /// The nodes where the pod fits.
    pub(super) fn fitting(&self, shape: &Shape, view: View, trial: Trial<'_>) -> Vec<usize> {
        let priority = self.priorities.of(shape);
        let mut places = self.allowed(shape, view, trial);
        places.retain(|&place| {
            let mut free = self.offers[place].free(view, priority);
            if let Some((_, other)) = trial.filter(|(tried, _)| *tried == place) {
                *free.to_mut() -= &other.footprint.requests;
            }
            free.covers(&shape.footprint.requests)
        });
        places
    }

    /// The nodes where the pod may run, whatever room they have.
    pub(super) fn allowed(&self, shape: &Shape, view: View, trial: Trial<'_>) -> Vec<usize> {
        let is_open =
            |offer: &Offer| offer.node.makes_offers() && shape.placement.allows(offer.node);
        let mut places: Vec<_> =
            (0..self.offers.len()).filter(|&index| is_open(&self.offers[index])).collect();
        for rule in &shape.placement.pod_rules {
            let domain = |place: usize| self.offers[place].node.labels.get(&rule.topology_key);
            let concerns = |pod: &Footprint| rule.concerns(&shape.footprint.namespace, pod);
            let lasts = |pod: &Footprint| view != View::Eventual || pod.purpose.is_none();
            let holds_one = |&place: &usize| {
                self.offers[place].tenants.iter().any(|tenant| lasts(tenant) && concerns(tenant))
            };
            let tried =
                trial.filter(|(_, other)| concerns(&other.footprint)).map(|(place, _)| place);
            let occupied = (0..self.offers.len()).filter(holds_one).chain(tried);
            let domains: HashSet<_> = occupied.filter_map(domain).collect();
            // The first of a group that attracts itself may go anywhere.
            if !(rule.attracts && domains.is_empty() && concerns(&shape.footprint)) {
                places.retain(|&place| {
                    domain(place).is_some_and(|name| domains.contains(name)) == rule.attracts
                });
            }
        }
        places
    }
}
