//! Barrier stages, whose tasks start together or not at all.

use super::offers::{Pick, WorkerOffer};
use super::{Cause, SetId, TaskRef, TaskScheduler};
use crate::env::Env;

impl TaskScheduler {
    /// Launches all the set's tasks if the offers have room for them. Gives how many it launched.
    pub(super) fn offer_to_gang(
        &mut self,
        env: &mut Env,
        id: SetId,
        offers: &mut [WorkerOffer],
        complete: bool,
    ) -> u64 {
        self.fail_if_gang_is_broken(env, id, "only some of its partitions are to be computed");
        let Some(set) = self.sets.get(&id).filter(|set| !set.zombie) else { return 0 };
        if offers.iter().map(|offer| u64::from(offer.room)).sum::<u64>() < set.pending.into() {
            // Slots come free one at a time, so only a round over every executor can find enough.
            let free =
                env.cluster.live_executors().map(|executor| u64::from(executor.free_slots()));
            self.revive |= !complete && free.sum::<u64>() >= set.pending.into();
            return 0;
        }
        let mut gang = Vec::new();
        for index in 0..set.pending {
            let places = set.spec.places_of(index);
            let locality = |offer: &WorkerOffer| places.locality_at(offer, &env.cluster);
            let open = offers.iter_mut().filter(|offer| offer.room > 0);
            if let Some(offer) = open.min_by_key(|offer| (locality(offer), u32::MAX - offer.room)) {
                offer.room -= 1;
                gang.push((
                    offer.executor,
                    Pick { index, locality: locality(offer), speculative: false },
                ));
            }
        }
        let executors = gang.iter().filter_map(|(executor, _)| env.cluster.executors.get(executor));
        let addresses: Vec<_> = executors.map(|executor| executor.address.clone()).collect();
        for (executor, pick) in &gang {
            let task = TaskRef { set: id, index: pick.index };
            self.launch(env, task, *executor, *pick, addresses.clone());
        }
        gang.len() as u64
    }

    /// Fails a barrier set with a pending task that could not start together with all the others.
    pub(super) fn fail_if_gang_is_broken(&mut self, env: &mut Env, id: SetId, why: &str) {
        let Some(set) = self.sets.get(&id).filter(|set| set.pending > 0) else { return };
        if set.spec.gang.is_some_and(|size| set.pending < size || set.has_started()) {
            self.fail_set(env, id, Cause::Barrier, format!("it is a barrier stage, and {why}"));
        }
    }
}
