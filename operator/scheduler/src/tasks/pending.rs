//! Waiting tasks, by the places that they prefer.
//!
//! Each list is a stack. A task is not removed from all its lists when it launches: entries that
//! are out of date are dropped when they reach the top.

use std::collections::BTreeMap;

use super::offers::WorkerOffer;
use crate::env::{Cluster, HostId, RackId};
use crate::{ExecutorId, Locality};

/// Where a task would rather run. `hosts` includes those of `executors`.
#[derive(Debug, Clone, Default)]
pub(crate) struct PreferredLocations {
    pub executors: Vec<ExecutorId>,
    pub hosts: Vec<HostId>,
}

impl PreferredLocations {
    pub const ANYWHERE: &Self = &Self { executors: Vec::new(), hosts: Vec::new() };

    pub fn racks(&self, cluster: &Cluster) -> impl Iterator<Item = RackId> {
        self.hosts.iter().filter_map(|host| cluster.host(*host).rack)
    }

    /// Whether every live executor is as good as any other.
    pub fn is_indifferent(&self, cluster: &Cluster) -> bool {
        let live = &cluster.live.hosts;
        self.hosts.is_empty()
            || self.executors.is_empty()
                && self.hosts.iter().filter(|host| live.contains(host)).count() == live.len()
    }

    pub fn locality_at(&self, offer: &WorkerOffer, cluster: &Cluster) -> Locality {
        if self.hosts.is_empty() || self.executors.contains(&offer.executor) {
            Locality::Process
        } else if self.hosts.contains(&offer.host) {
            Locality::Node
        } else if self.racks(cluster).any(|rack| Some(rack) == offer.rack) {
            Locality::Rack
        } else {
            Locality::Any
        }
    }
}

/// What a search makes of one entry.
pub(super) enum Fit {
    /// The task no longer waits.
    Stale,
    /// Not for this offer.
    Skip,
    Take,
    /// Neither this one nor any behind it.
    Stop,
}

#[derive(Default)]
pub(super) struct PendingTasks {
    by_executor: BTreeMap<ExecutorId, Vec<u32>>,
    by_host: BTreeMap<HostId, Vec<u32>>,
    anywhere: Vec<u32>,
    by_rack: BTreeMap<RackId, Vec<u32>>,
    /// Every task that has a preference.
    placed: Vec<u32>,
    had_no_preference: bool,
}

impl PendingTasks {
    pub fn add(&mut self, index: u32, places: &PreferredLocations, cluster: &Cluster) {
        if places.hosts.is_empty() {
            self.had_no_preference = true;
            return self.anywhere.push(index);
        }
        for executor in &places.executors {
            self.by_executor.entry(*executor).or_default().push(index);
        }
        for host in &places.hosts {
            self.by_host.entry(*host).or_default().push(index);
        }
        for rack in places.racks(cluster) {
            self.by_rack.entry(rack).or_default().push(index);
        }
        self.placed.push(index);
    }

    /// Removes the nearest task that fits, looking no further out than `allowed`.
    pub fn take(
        &mut self,
        offer: &WorkerOffer,
        allowed: Locality,
        fit: impl Fn(u32) -> Fit,
    ) -> Option<(u32, Locality)> {
        for level in Locality::ALL.into_iter().take_while(|level| *level <= allowed) {
            let list = match level {
                Locality::Process => self.by_executor.get_mut(&offer.executor),
                Locality::Node => self.by_host.get_mut(&offer.host),
                Locality::NoPref => Some(&mut self.anywhere),
                Locality::Rack => offer.rack.and_then(|rack| self.by_rack.get_mut(&rack)),
                Locality::Any => Some(&mut self.placed),
            };
            if let Some(index) = list.and_then(|list| take_from(list, &fit)) {
                return Some((
                    index,
                    if level == Locality::NoPref { Locality::Process } else { level },
                ));
            }
        }
        None
    }

    /// The task that would launch next, given an executor that it has no preference for.
    pub fn next(&mut self, waits: impl Fn(u32) -> bool) -> Option<u32> {
        top(&mut self.anywhere, &waits).or_else(|| top(&mut self.placed, &waits))
    }

    /// Whether a task that still waits belongs to this level.
    pub fn any_at(&mut self, level: Locality, waits: impl Fn(u32) -> bool) -> bool {
        match level {
            Locality::Process => any_in(&mut self.by_executor, &waits),
            Locality::Node => any_in(&mut self.by_host, &waits),
            Locality::NoPref => top(&mut self.anywhere, &waits).is_some(),
            Locality::Rack => any_in(&mut self.by_rack, &waits),
            Locality::Any => true,
        }
    }

    /// Whether a live executor could satisfy this level.
    pub fn is_possible(&self, level: Locality, cluster: &Cluster) -> bool {
        let mut hosts = cluster.live.hosts.iter();
        match level {
            Locality::Process => (self.by_executor.keys())
                .any(|id| cluster.executors.get(id).is_some_and(|executor| executor.is_live())),
            Locality::Node => self.by_host.keys().any(|host| cluster.live.hosts.contains(host)),
            Locality::NoPref => self.had_no_preference,
            Locality::Rack if self.by_rack.is_empty() => false,
            Locality::Rack => hosts.any(|host| {
                cluster.host(*host).rack.is_some_and(|rack| self.by_rack.contains_key(&rack))
            }),
            Locality::Any => true,
        }
    }
}

fn take_from(list: &mut Vec<u32>, fit: impl Fn(u32) -> Fit) -> Option<u32> {
    for position in (0..list.len()).rev() {
        match fit(list[position]) {
            Fit::Stale => drop(list.remove(position)),
            Fit::Skip => {}
            Fit::Take => return Some(list.remove(position)),
            Fit::Stop => break,
        }
    }
    None
}

fn top(list: &mut Vec<u32>, waits: impl Fn(u32) -> bool) -> Option<u32> {
    while list.pop_if(|index| !waits(*index)).is_some() {}
    list.last().copied()
}

fn any_in<K: Ord>(lists: &mut BTreeMap<K, Vec<u32>>, waits: impl Fn(u32) -> bool) -> bool {
    while let Some(mut list) = lists.first_entry() {
        if top(list.get_mut(), &waits).is_some() {
            return true;
        }
        list.remove();
    }
    false
}
