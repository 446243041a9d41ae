//! Every shuffle that the driver has not released, and keeping its readers told where it is.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_protocol::control::to_executor::Message;

use super::{Cluster, Outbox, ShuffleStatus};
use crate::ExecutorId;

#[derive(Default)]
pub(crate) struct MapOutputTracker {
    pub shuffles: BTreeMap<u64, ShuffleStatus>,
    /// Goes up when a map stage completes or outputs are unregistered.
    pub epoch: u64,
    /// Shuffles whose readers hold locations that are out of date.
    moved: BTreeSet<u64>,
}

impl MapOutputTracker {
    pub fn is_complete(&self, shuffle: u64) -> bool {
        self.shuffles.get(&shuffle).is_some_and(ShuffleStatus::is_complete)
    }

    pub fn held_by(&self, executor: ExecutorId) -> impl Iterator<Item = (u64, &ShuffleStatus)> {
        let all = self.shuffles.iter().map(|(id, shuffle)| (*id, shuffle));
        all.filter(move |(_, shuffle)| shuffle.holders.contains_key(&executor))
    }

    /// Has the shuffle's readers sent its locations again.
    pub fn mark_moved(&mut self, id: u64) {
        if let Some(shuffle) = self.shuffles.get_mut(&id) {
            shuffle.table = None;
            self.moved.insert(id);
        }
    }

    /// Sends the locations unless `executor` has them, and keeps it told from now on.
    pub fn subscribe(
        &mut self,
        out: &mut Outbox,
        cluster: &Cluster,
        id: u64,
        executor: ExecutorId,
    ) {
        if let Some(shuffle) = self.shuffles.get_mut(&id)
            && shuffle.readers.insert(executor)
        {
            out.tell(executor, Message::Locations(shuffle.table(id, cluster)));
        }
    }

    pub fn unsubscribe(&mut self, executor: ExecutorId) {
        for shuffle in self.shuffles.values_mut() {
            shuffle.readers.remove(&executor);
        }
    }

    pub fn has_unpublished_moves(&self) -> bool {
        !self.moved.is_empty()
    }

    pub fn publish_moves(&mut self, out: &mut Outbox, cluster: &Cluster) {
        while let Some(id) = self.moved.pop_first() {
            let shuffle = self.shuffles.get_mut(&id);
            let Some(shuffle) = shuffle.filter(|shuffle| !shuffle.readers.is_empty()) else {
                continue;
            };
            let table = shuffle.table(id, cluster);
            for reader in &shuffle.readers {
                out.tell(*reader, Message::Locations(table.clone()));
            }
        }
    }
}
