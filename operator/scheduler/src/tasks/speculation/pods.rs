//! One-slot pods for copies: asking for them, giving them work, and letting them go.

use std::time::Duration;

use super::{Mark, Stragglers};
use crate::config::Speculation;
use crate::env::{Env, Executor, HostId, IdGenerator};
use crate::tasks::offers::WorkerOffer;
use crate::tasks::{TaskRef, TaskScheduler, TaskSetManager};
use crate::{Action, ExecutorId, Locality, PodRequest, Removal, Set, SpeculationPod};

/// A copy waits this many times the expected start of its pod before any slot may take it.
const PATIENCE: u32 = 5;
/// The next job often reads what the last one wrote, so a pod keeps unused output this long before
/// it hands that over and goes.
const LINGER: Duration = Duration::from_secs(5);

/// The requests that the host has not answered.
pub(crate) struct PodRequests {
    ids: IdGenerator,
    open: Set<PodRequest>,
}

impl PodRequests {
    pub(in crate::tasks) fn new(term: u32) -> Self {
        Self { ids: IdGenerator::new(term, 1), open: Set::default() }
    }

    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub fn placed(&mut self, request: PodRequest) {
        self.open.remove(&request);
    }

    pub(super) fn withdraw(&mut self, env: &mut Env, request: PodRequest) {
        if self.open.remove(&request) {
            env.out.ask_host(Action::CancelSpeculationPod(request));
        }
    }

    pub(in crate::tasks) fn withdraw_all(&mut self, env: &mut Env, stragglers: &Stragglers) {
        for request in stragglers.marks.values().filter_map(|mark| mark.pod) {
            self.withdraw(env, request);
        }
    }
}

impl TaskScheduler {
    /// Marks a task that needs `remaining` more seconds, and asks for a pod if one could help.
    pub(super) fn mark(
        &mut self,
        env: &mut Env,
        rules: &Speculation,
        task: TaskRef,
        remaining: Option<f64>,
    ) {
        let Some(set) = self.sets.get_mut(&task.set) else { return };
        let tried: Vec<_> = set.hosts_tried(env, task.index).collect();
        let pods = || env.cluster.executors.values().filter(|e| e.speculation.is_some());
        let idle = |pod: &&Executor| pod.is_live() && pod.attempts.is_empty();
        let spare = pods().filter(idle).filter(|pod| !tried.contains(&pod.host)).count();
        let wanted = remaining.is_none_or(|seconds| seconds >= rules.pod_start.as_secs_f64())
            && spare <= set.pending_copies() as usize
            && ((pods().count() + self.pods.count()) as u64) < env.cluster.live.slots;
        let pod = wanted.then(|| self.pods.ids.mint());
        if let Some(request) = pod {
            self.pods.open.insert(request);
            let pod = set.describe_pod(env, request, task.index, tried);
            env.out.ask_host(Action::StartSpeculationPod(pod));
        }
        let Some(stragglers) = &mut set.stragglers else { return };
        let wait = pod.map_or(Duration::ZERO, |_| rules.pod_start.saturating_mul(PATIENCE));
        let mark = Mark { since: env.now, pod, slots_from: env.now.saturating_add(wait) };
        stragglers.marks.insert(task.index, mark);
        stragglers.queue.add(task.index, set.spec.places_of(task.index), &env.cluster);
        self.revive = true;
    }

    /// No pod will come, so an idle slot may take the copy.
    pub fn no_offer(&mut self, env: &Env, request: PodRequest) {
        self.pods.open.remove(&request);
        let stragglers = self.sets.values_mut().filter_map(|set| set.stragglers.as_mut());
        let mut marks = stragglers.flat_map(|stragglers| stragglers.marks.values_mut());
        if let Some(mark) = marks.find(|mark| mark.pod == Some(request)) {
            (mark.pod, mark.slots_from) = (None, env.now);
            self.revive = true;
        }
    }

    /// Gives a copy to each of these executors that is an idle speculation pod.
    pub(in crate::tasks) fn offer_pods(&mut self, env: &mut Env, executors: &[ExecutorId]) {
        if env.cluster.live.pods.is_empty() {
            return;
        }
        for id in executors {
            let Some(pod) = env.cluster.executors.get(id) else { continue };
            let idle = pod.is_live() && pod.attempts.is_empty();
            if pod.speculation.is_none() || !idle || env.cluster.is_excluded(pod, env.now) {
                continue;
            }
            let offer = WorkerOffer::new(&env.cluster, pod, 1);
            let found = self.order.iter().find_map(|(_, set)| {
                let set = self.sets.get_mut(set).filter(|set| !set.paused)?;
                let open = !set.failures.bars_set(env, &offer);
                let pick =
                    open.then(|| set.pick_copy(env, &offer, Locality::Any, pod.speculation))??;
                Some((TaskRef { set: set.id, index: pick.index }, pick))
            });
            if let Some((task, pick)) = found {
                self.launch(env, task, *id, pick, Vec::new());
            }
        }
    }

    /// Lets go the pods that no copy and no job needs. True if any remain.
    pub(super) fn retire_pods(&mut self, env: &Env) -> bool {
        let mut stragglers = self.sets.values().filter_map(|set| set.stragglers.as_ref());
        let in_demand = stragglers.any(|all| !(all.marks.is_empty() && all.outrun.is_empty()));
        let mut any = false;
        for pod in env.cluster.executors.values() {
            let Some(request) = pod.speculation.filter(|_| pod.draining.is_none()) else {
                continue;
            };
            any = true;
            // A pod from before a failover may hold output that it has yet to report.
            let known = pod.is_up() || pod.incarnation.is_none() && self.pods.ids.minted(request);
            let needed = (env.outputs.held_by(pod.id))
                .any(|(_, shuffle)| shuffle.in_use || env.now < shuffle.unused_since + LINGER);
            if known && !in_demand && !needed && pod.attempts.is_empty() {
                self.health.evictions.push((pod.id, Removal::Idle));
            }
        }
        any
    }
}

impl TaskSetManager {
    fn describe_pod(
        &self,
        env: &Env,
        request: PodRequest,
        index: u32,
        mut avoided: Vec<HostId>,
    ) -> SpeculationPod {
        let slow = self.stragglers.iter().flat_map(|stragglers| &stragglers.outrun);
        avoided.extend(slow.map(|executor| env.cluster.host_of(*executor)));
        let excluded = |host: &&HostId| env.now < env.cluster.host(**host).excluded_until;
        avoided.extend(env.cluster.live.hosts.iter().filter(excluded));
        avoided.retain(|host| *host != HostId::UNKNOWN);
        avoided.sort_unstable();
        avoided.dedup();
        let places = self.spec.places_of(index);
        let name = |host: &HostId| env.cluster.host(*host).name.clone();
        let mut racks: Vec<_> = places.racks(&env.cluster).collect();
        racks.sort_unstable();
        racks.dedup();
        SpeculationPod {
            request,
            avoid_hosts: avoided.iter().map(name).collect(),
            preferred_hosts: places
                .hosts
                .iter()
                .filter(|h| !avoided.contains(h))
                .map(name)
                .collect(),
            preferred_racks: racks.into_iter().map(|r| env.cluster.rack_name(r).into()).collect(),
        }
    }
}
