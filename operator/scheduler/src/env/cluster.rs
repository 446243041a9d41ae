//! The application's executors, and the hosts and racks that they are on.

use std::time::Duration;

use super::Executor;
use crate::{ExecutorId, Map, Set};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct HostId(u32);

impl HostId {
    pub const UNKNOWN: Self = Self(0);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RackId(usize);

#[derive(Default)]
pub(crate) struct Host {
    pub name: String,
    /// Known once an executor has been placed there.
    pub rack: Option<RackId>,
    pub excluded_until: Duration,
}

/// The executors that may be given work, as of the last [`Cluster::take_census`].
#[derive(Default)]
pub(crate) struct LiveExecutors {
    /// Speculation pods aside, as in the fields below but `pods`.
    pub executors: Vec<ExecutorId>,
    pub hosts: Set<HostId>,
    pub slots: u64,
    pub pods: Vec<ExecutorId>,
}

pub(crate) struct Cluster {
    pub executors: Map<ExecutorId, Executor>,
    /// Those that are written off, and whether each was draining.
    pub removed: Map<ExecutorId, bool>,
    pub live: LiveExecutors,
    /// The census is out of date.
    pub changed: bool,
    hosts: Vec<Host>,
    host_ids: Map<String, HostId>,
    racks: Vec<String>,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            executors: Map::default(),
            removed: Map::default(),
            live: LiveExecutors::default(),
            changed: false,
            hosts: vec![Host { name: "an unknown node".into(), ..Host::default() }],
            host_ids: Map::default(),
            racks: Vec::new(),
        }
    }
}

impl Cluster {
    /// The executor, which is added if it is new. `None` if it has been written off.
    pub fn enrol(&mut self, id: ExecutorId) -> Option<&mut Executor> {
        let new = || Executor { id, ..Executor::default() };
        (id != 0 && !self.removed.contains_key(&id))
            .then(|| self.executors.entry(id).or_insert_with(new))
    }

    /// The ids of the executors that pass `test`, in order.
    pub fn select(&self, test: impl Fn(&Executor) -> bool) -> Vec<ExecutorId> {
        let selected = self.executors.values().filter(|executor| test(executor));
        let mut ids: Vec<_> = selected.map(|executor| executor.id).collect();
        ids.sort_unstable();
        ids
    }

    pub fn take_census(&mut self) {
        let mut live = LiveExecutors::default();
        for executor in self.executors.values().filter(|executor| executor.is_live()) {
            if executor.speculation.is_some() {
                live.pods.push(executor.id);
            } else {
                live.executors.push(executor.id);
                live.hosts.insert(executor.host);
                live.slots += u64::from(executor.usable_slots());
            }
        }
        (self.live, self.changed) = (live, false);
    }

    pub fn live_executors(&self) -> impl Iterator<Item = &Executor> {
        self.live.executors.iter().filter_map(|id| self.executors.get(id))
    }

    /// Whether failures have excluded the executor or its host from the whole application.
    pub fn is_excluded(&self, executor: &Executor, now: Duration) -> bool {
        now < executor.excluded_until || now < self.host(executor.host).excluded_until
    }

    pub fn is_or_was_draining(&self, id: ExecutorId) -> bool {
        let draining = self.executors.get(&id).map(|executor| executor.draining.is_some());
        draining.or_else(|| self.removed.get(&id).copied()).unwrap_or(false)
    }

    pub fn host_of(&self, id: ExecutorId) -> HostId {
        self.executors.get(&id).map_or(HostId::UNKNOWN, |executor| executor.host)
    }

    pub fn host_named(&mut self, name: &str) -> HostId {
        if let Some(id) = self.host_ids.get(name) {
            return *id;
        }
        let id = HostId(self.hosts.len() as u32);
        self.hosts.push(Host { name: name.to_owned(), ..Host::default() });
        self.host_ids.insert(name.to_owned(), id);
        id
    }

    pub fn host(&self, id: HostId) -> &Host {
        &self.hosts[id.0 as usize]
    }

    pub fn host_mut(&mut self, id: HostId) -> &mut Host {
        &mut self.hosts[id.0 as usize]
    }

    pub fn rack_named(&mut self, name: String) -> RackId {
        RackId(self.racks.iter().position(|rack| *rack == name).unwrap_or_else(|| {
            self.racks.push(name);
            self.racks.len() - 1
        }))
    }

    pub fn rack_name(&self, rack: RackId) -> &str {
        &self.racks[rack.0]
    }

    /// For messages: "executor 3 on node-a".
    pub fn describe(&self, executor: ExecutorId, host: HostId) -> String {
        format!("executor {executor} on {}", self.host(host).name)
    }
}
