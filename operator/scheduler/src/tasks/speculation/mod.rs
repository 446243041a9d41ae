//! Copies of slow tasks: which tasks are marked for one, and where the copy may run.

mod judge;
mod peers;
mod pods;

use std::time::Duration;

use firesteel_protocol::control::Work;

use self::peers::Peers;
pub(crate) use self::pods::PodRequests;
use super::offers::{Pick, WorkerOffer};
use super::pending::{Fit, PendingTasks};
use super::{TaskSet, TaskSetManager};
use crate::env::{Attempt, Env, HostId};
use crate::{ExecutorId, Locality, Map, PodRequest, Set};

const MAX_COPIES: u8 = 2;

/// One set's speculation.
pub(crate) struct Stragglers {
    peers: Peers,
    marks: Map<u32, Mark>,
    queue: PendingTasks,
    copies: Map<u32, u8>,
    /// The hosts of each task's attempts that ended without success.
    ran_on: Map<u32, Vec<HostId>>,
    /// Executors whose latest race was won by the copy.
    outrun: Set<ExecutorId>,
    /// Tasks that have been named as skewed.
    skewed: Set<u32>,
}

/// A task waits for its copy to launch.
struct Mark {
    since: Duration,
    pod: Option<PodRequest>,
    /// From then on, an ordinary executor's idle slot may take the copy.
    slots_from: Duration,
}

impl Stragglers {
    pub(super) fn for_set(env: &Env, spec: &TaskSet) -> Option<Box<Self>> {
        env.config.speculation.as_ref().filter(|_| spec.gang.is_none() && !spec.side_effects)?;
        Some(Box::new(Self {
            peers: Peers::new(&spec.input_bytes),
            marks: Map::default(),
            queue: PendingTasks::default(),
            copies: Map::default(),
            ran_on: Map::default(),
            outrun: Set::default(),
            skewed: Set::default(),
        }))
    }

    pub(super) fn marked(&self) -> u32 {
        self.marks.len() as u32
    }

    /// Gives the time at which the task was marked.
    pub(super) fn unmark(&mut self, env: &mut Env, pods: &mut PodRequests, index: u32) -> Duration {
        let Some(mark) = self.marks.remove(&index) else { return env.now };
        mark.pod.into_iter().for_each(|request| pods.withdraw(env, request));
        mark.since
    }

    /// Gives the time at which the task was marked.
    pub(super) fn copy_launched(
        &mut self,
        env: &mut Env,
        pods: &mut PodRequests,
        index: u32,
    ) -> Duration {
        *self.copies.entry(index).or_default() += 1;
        self.unmark(env, pods, index)
    }

    pub(super) fn ran(&mut self, index: u32, host: HostId) {
        self.ran_on.entry(index).or_default().push(host);
    }

    /// `rival` is where the task's other attempt is.
    pub(super) fn succeeded(
        &mut self,
        on: ExecutorId,
        rival: Option<ExecutorId>,
        attempt: &Attempt,
        work: Work,
    ) {
        self.peers.add(work);
        self.outrun.remove(&on);
        self.outrun.extend(rival.filter(|_| attempt.speculative));
    }
}

impl TaskSetManager {
    /// The hosts that a copy of the task must not go to.
    fn hosts_tried(&self, env: &Env, index: u32) -> impl Iterator<Item = HostId> {
        let ended = self.stragglers.iter().filter_map(move |all| all.ran_on.get(&index)).flatten();
        let running = self.tasks[index as usize].executors().map(|on| env.cluster.host_of(on));
        running.chain(ended.copied())
    }

    /// A marked task for this offer. `pod` is the request that a speculation pod answers.
    pub(super) fn pick_copy(
        &mut self,
        env: &Env,
        offer: &WorkerOffer,
        allowed: Locality,
        pod: Option<PodRequest>,
    ) -> Option<Pick> {
        let stragglers = self.stragglers.as_mut().filter(|all| !all.marks.is_empty())?;
        let mut queue = std::mem::take(&mut stragglers.queue);
        let stragglers = self.stragglers.as_ref()?;
        let fit = |index| match stragglers.marks.get(&index) {
            None => Fit::Stale,
            Some(mark) if pod.is_none() && env.now < mark.slots_from => Fit::Skip,
            _ if stragglers.outrun.contains(&offer.executor) => Fit::Stop,
            _ if self.hosts_tried(env, index).any(|host| host == offer.host) => Fit::Skip,
            _ if !self.failures.admits(env, &self.spec, index, offer) => Fit::Skip,
            _ => Fit::Take,
        };
        let reserved = stragglers.marks.iter().find(|(_, mark)| pod.is_some() && mark.pod == pod);
        let reserved =
            reserved.map(|(index, _)| *index).filter(|index| matches!(fit(*index), Fit::Take));
        let reserved = reserved
            .map(|index| (index, self.spec.places_of(index).locality_at(offer, &env.cluster)));
        let found = reserved.or_else(|| queue.take(offer, allowed, fit));
        self.stragglers.as_mut()?.queue = queue;
        found.map(|(index, locality)| Pick { index, locality, speculative: true })
    }
}
