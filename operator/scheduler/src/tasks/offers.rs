//! Rounds of offers: free slots are dealt out first, and then places in executors' queues.

use std::mem::take;

use rand::seq::SliceRandom;

use super::pending::Fit;
use super::{TaskRef, TaskScheduler, TaskSetManager};
use crate::env::{Cluster, Env, Executor, HostId, RackId, Timer};
use crate::{ExecutorId, Locality};

/// Room on one executor.
#[derive(Debug, Clone, Copy)]
pub(crate) struct WorkerOffer {
    pub executor: ExecutorId,
    pub host: HostId,
    pub rack: Option<RackId>,
    pub room: u32,
}

impl WorkerOffer {
    pub(super) fn new(cluster: &Cluster, executor: &Executor, room: u32) -> Self {
        let Executor { id, host, .. } = *executor;
        Self { executor: id, host, rack: cluster.host(host).rack, room }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Room {
    Slots,
    Queues,
}

/// A task for an offer.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pick {
    pub index: u32,
    pub locality: Locality,
    pub speculative: bool,
}

/// How far a set has got through a round. It passes over all offers at each of its levels in turn.
#[derive(Default)]
pub(super) struct Turn {
    round: u64,
    level: usize,
    next_offer: usize,
    launched_in_pass: bool,
    over: bool,
    nearest: Option<Locality>,
    /// It passed over an offer to wait for a nearer one.
    declined: bool,
}

impl TaskScheduler {
    /// Launches what can be launched on the executors that this event has given room.
    pub fn make_offers(&mut self, env: &mut Env) {
        let (complete, mut executors) = (take(&mut self.revive), take(&mut self.freed));
        if complete && !self.order.is_empty() {
            executors.clone_from(&env.cluster.live.executors);
            executors.shuffle(&mut self.random);
            self.offer_pods(env, &env.cluster.live.pods.clone());
        } else if !executors.is_empty() {
            executors.sort_unstable();
            executors.dedup();
            self.offer_pods(env, &executors);
        } else {
            self.freed = executors;
            return;
        }
        self.round(env, &executors, Room::Slots, complete);
        if complete {
            self.check_schedulable(env);
        }
        self.round(env, &executors, Room::Queues, complete);
        self.balance_queues(env, &executors);
        if self.has_waiting_tasks() {
            env.wake_within(Timer::Revive, env.config.revive_interval);
        }
        executors.clear();
        self.freed = executors;
    }

    fn has_waiting_tasks(&self) -> bool {
        self.sets.values().any(|set| !set.zombie && set.wants_slots())
    }

    fn round(&mut self, env: &mut Env, executors: &[ExecutorId], kind: Room, complete: bool) {
        let mut offers = take(&mut self.offers);
        offers.clear();
        let longest_queue =
            self.sets.values().map(|set| set.queue_per_slot(env)).max().unwrap_or(0);
        let offered = executors.iter().filter_map(|id| env.cluster.executors.get(id));
        for executor in offered.filter(|executor| takes_tasks(env, executor)) {
            let room = match kind {
                Room::Slots => executor.free_slots(),
                Room::Queues if executor.free_slots() > 0 => 0,
                Room::Queues => executor.free_queue(longest_queue),
            };
            offers.extend((room > 0).then(|| WorkerOffer::new(&env.cluster, executor, room)));
        }
        let mut room: u64 = offers.iter().map(|offer| u64::from(offer.room)).sum();
        let offered = room > 0;
        self.rounds += 1;
        let round = self.rounds;
        let in_turn =
            |set: &TaskSetManager| set.wants_slots() && !(set.turn.round == round && set.turn.over);
        while room > 0
            && let Some(id) = self.first_in_line(env, in_turn)
            && let Some(set) = self.sets.get_mut(&id)
        {
            if set.turn.round != round {
                set.turn = Turn { round, ..Turn::default() };
            }
            if set.spec.gang.is_some() {
                set.turn.over = true;
                if kind == Room::Slots {
                    room -= self.offer_to_gang(env, id, &mut offers, complete);
                }
            } else if let Some((offer, pick)) = set.next_pick(env, &mut offers, kind) {
                self.launch(env, TaskRef { set: id, index: pick.index }, offer, pick, Vec::new());
                room -= 1;
            }
        }
        if offered && kind == Room::Slots && !env.config.locality.legacy_reset {
            for set in self.sets.values_mut().filter(|set| set.turn.round == round) {
                set.delay.end_round(env, set.turn.nearest, set.turn.declined, complete);
            }
        }
        self.offers = offers;
    }
}

/// Whether the executor is offered for tasks that are not copies.
pub(super) fn takes_tasks(env: &Env, executor: &Executor) -> bool {
    executor.is_live()
        && executor.speculation.is_none()
        && !env.cluster.is_excluded(executor, env.now)
}

impl TaskSetManager {
    /// Goes on with the set's turn up to its next launch. Each pass gives an offer one task at most.
    fn next_pick(
        &mut self,
        env: &Env,
        offers: &mut [WorkerOffer],
        kind: Room,
    ) -> Option<(ExecutorId, Pick)> {
        while let Some(level) = self.delay.level(self.turn.level) {
            while let Some(offer) = offers.get_mut(self.turn.next_offer) {
                self.turn.next_offer += 1;
                if offer.room > 0
                    && let Some(pick) = self.pick(env, offer, level, kind)
                {
                    offer.room -= 1;
                    self.turn.launched_in_pass = true;
                    let nearest = self.turn.nearest.map_or(pick.locality, |n| n.min(pick.locality));
                    self.turn.nearest = Some(nearest);
                    return Some((offer.executor, pick));
                }
            }
            self.turn.next_offer = 0;
            self.turn.level += usize::from(!take(&mut self.turn.launched_in_pass));
        }
        self.turn.over = true;
        None
    }

    fn pick(
        &mut self,
        env: &Env,
        offer: &WorkerOffer,
        level: Locality,
        kind: Room,
    ) -> Option<Pick> {
        let is_full = |executor: &Executor| executor.free_queue(self.queue_per_slot(env)) == 0;
        if self.failures.bars_set(env, offer)
            || kind == Room::Queues
                && env.cluster.executors.get(&offer.executor).is_none_or(is_full)
        {
            return None;
        }
        let Self { tasks, waiting, failures, spec, .. } = self;
        let waits = |index: u32| tasks[index as usize].is_pending();
        let allowed = match level {
            Locality::NoPref => level,
            _ => level.min(self.delay.allowed(env, |level| waiting.any_at(level, waits))),
        };
        // A queued task can be taken back for any idle slot, so it must not mind where it runs.
        let queueable = |index: u32| {
            !tasks[index as usize].needs_slot && spec.places_of(index).is_indifferent(&env.cluster)
        };
        let found = waiting.take(offer, allowed, |index| match index {
            _ if !waits(index) => Fit::Stale,
            _ if kind == Room::Queues && !queueable(index) => Fit::Stop,
            _ if !failures.admits(env, spec, index, offer) => Fit::Skip,
            _ => Fit::Take,
        });
        if let Some((index, locality)) = found {
            if env.config.locality.legacy_reset && level != Locality::NoPref {
                self.delay.restart(env.now, locality);
            }
            return Some(Pick { index, locality, speculative: false });
        }
        let copy =
            (kind == Room::Slots).then(|| self.pick_copy(env, offer, allowed, None)).flatten();
        self.turn.declined |= copy.is_none() && level == Locality::Any && self.pending > 0;
        copy
    }
}
