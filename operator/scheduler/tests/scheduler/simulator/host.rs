//! The operator around the scheduler: it keeps pods running, and says what happens to them.

use std::collections::BTreeSet;
use std::time::Duration;

use firesteel_protocol::control::{Leaving, from_executor};
use firesteel_scheduler::{
    Action, Config, Event, ExecutorId, PodRequest, Scheduler, SpeculationPod, Start,
};
use rand::RngExt;
use rand::seq::IteratorRandom;

use super::checkers::Fact;
use super::executor::Executor;
use super::faults::{NODES, node_name};
use super::world::{Happening, Millis, Pod, World};

#[derive(Default)]
pub struct Host {
    pub term: u32,
    target: u32,
    /// Pods that are about to be created, speculation pods aside.
    creating: u32,
    requests: BTreeSet<PodRequest>,
    last_executor: ExecutorId,
    /// Those that this term's scheduler will miss if they fall silent.
    known: BTreeSet<ExecutorId>,
}

impl Host {
    pub fn heard_from(&mut self, pod: Pod) {
        if let Pod::Executor(id) = pod {
            self.known.insert(id);
        }
    }

    pub fn has_heard_from(&self, id: ExecutorId) -> bool {
        self.known.contains(&id)
    }
}

impl World {
    pub fn lose_leader(&mut self, elect_in: Millis) {
        if self.scheduler.take().is_some() {
            self.accepted.clear();
            self.host.requests.clear();
            for pod in Vec::from_iter(self.connections.keys().copied()) {
                let wait = self.random.random_range(0..1500);
                self.lose_connection(pod, elect_in + wait);
            }
            self.after(elect_in, Happening::Elect);
        }
    }

    pub fn elect(&mut self) {
        let config = Config::from_settings(&self.plan.settings).unwrap();
        self.host.term += 1;
        self.host.target = config.initial_executors().unwrap_or(self.plan.executors);
        self.host.known = self.executors.keys().copied().collect();
        let running = Vec::from_iter(self.host.known.clone());
        let start = Start { term: self.host.term, seed: self.random.random(), running };
        self.scheduler = Some(Scheduler::new(config, start, Duration::from_millis(self.now)));
        self.witness(Fact::Elected);
        for id in self.host.known.clone() {
            self.host_sees(self.placement(id));
            if self.executors[&id].draining {
                self.host_sees(Event::Draining { executor: id, grace: None });
            }
        }
        self.replenish();
    }

    /// Tells the scheduler, after a delay and perhaps twice.
    pub fn host_sees(&mut self, event: Event) {
        let repeats = self.is_erratic() && !matches!(event, Event::Restarted { .. });
        for _ in 0..=u8::from(repeats) {
            let delay = self.latency() + self.random.random_range(0..200);
            self.after(delay, Happening::HostTells(self.host.term, event.clone()));
        }
    }

    pub fn host_obeys(&mut self, action: Action) {
        match action {
            Action::SetTarget(target) => {
                self.host.target = target;
                self.replenish();
            }
            Action::RemoveExecutor(id, _) => {
                let delay = self.latency() + 50;
                self.after(delay, Happening::PodGone(id));
            }
            Action::StartSpeculationPod(pod) => {
                self.host.requests.insert(pod.request);
                self.after(100, Happening::CreatePod(Some(pod)));
            }
            Action::CancelSpeculationPod(request) => drop(self.host.requests.remove(&request)),
            _ => {}
        }
    }

    fn replenish(&mut self) {
        let regular = self.executors.values().filter(|executor| executor.request.is_none());
        for _ in regular.count() as u32 + self.host.creating..self.host.target {
            self.host.creating += 1;
            let delay = self.random.random_range(0..1000);
            self.after(delay, Happening::CreatePod(None));
        }
    }

    pub fn create_pod(&mut self, speculation: Option<SpeculationPod>) {
        let avoided = speculation.as_ref().map_or(&[][..], |pod| &pod.avoid_hosts);
        let nodes = (0..NODES).filter(|node| !avoided.contains(&node_name(*node)));
        let node = nodes.choose(&mut self.random);
        let request = speculation.map(|pod| pod.request);
        match request {
            Some(request) if !self.host.requests.remove(&request) => return,
            Some(request) if node.is_none() || self.random.random_bool(0.3) => {
                return self.host_sees(Event::NoOffer(request));
            }
            Some(_) => {}
            None => self.host.creating -= 1,
        }
        self.host.last_executor += 1;
        let id = self.host.last_executor;
        let slots = if request.is_some() { 1 } else { self.plan.slots };
        self.executors.insert(id, Executor::new(node.unwrap(), slots, request));
        self.host_sees(self.placement(id));
        let delay = self.random.random_range(0..800);
        self.after(delay, Happening::StartProcess(id));
    }

    fn placement(&self, executor: ExecutorId) -> Event {
        let Executor { node, request, .. } = self.executors[&executor];
        let rack = Some(format!("zone-{}", node / 2));
        Event::Placed { executor, host: node_name(node), rack, speculation: request }
    }

    pub fn delete_pod(&mut self, executor: ExecutorId) {
        if self.executors.remove(&executor).is_some() {
            self.hang_up(Pod::Executor(executor), 0);
            let blamed = self.random.random_bool(0.2);
            self.host_sees(Event::Gone { executor, blamed });
            self.replenish();
        }
    }

    pub fn lose_host(&mut self, node: usize) {
        self.handle(Event::HostLost { host: node_name(node) });
    }

    pub fn drain_pod(&mut self, executor: ExecutorId, grace: Millis) {
        self.executors.get_mut(&executor).unwrap().draining = true;
        self.executor_says(executor, from_executor::Message::Leaving(Leaving {}));
        self.host_sees(Event::Draining { executor, grace: Some(Duration::from_millis(grace)) });
        self.after(grace, Happening::PodGone(executor));
    }
}
