//! What is known of one shuffle: a location for each map output and a size for each reduce partition.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use bytes::Bytes;
use firesteel_protocol::control::{Locations, MapOutput, Peer};
use prost::Message;

use super::{Basis, Cluster};
use crate::{ExecutorId, Map, Set};

#[derive(Default)]
pub(crate) struct ShuffleStatus {
    /// Its maps and reduce partitions. After a failover this is unknown until a job names it.
    shape: Option<(u32, u32)>,
    /// For each map: who holds its output, or 0.
    locations: Vec<ExecutorId>,
    /// For each map: the fingerprint of its latest output, even if that has been lost.
    fingerprints: Vec<Option<u64>>,
    registered: u32,
    fingerprinted: u32,
    /// The sum of the hashes of the fingerprints.
    digest: u64,
    /// How many outputs each executor holds.
    pub holders: Map<ExecutorId, u32>,
    pub basis: Basis,
    /// Outputs that have been lost and are not being computed again yet.
    pub lost: u32,
    /// The latest loss came from a draining executor.
    pub lost_by_drain: bool,
    pub reduce_bytes: Vec<u64>,
    /// For a small shuffle: the bytes that each executor holds for each reduce partition.
    pub bytes_by_holder: Map<ExecutorId, Vec<u64>>,
    /// The time its tasks have taken, and how many they were.
    pub effort: (Duration, u32),
    /// Executors that have been sent its locations.
    pub readers: Set<ExecutorId>,
    /// What they were sent, while that is still true.
    pub table: Option<Bytes>,
    /// The stage that writes it belongs to an active job.
    pub in_use: bool,
    pub unused_since: Duration,
    /// It goes as soon as it is not in use.
    pub released: bool,
}

impl ShuffleStatus {
    /// A shuffle of which only the driver's record is known.
    pub fn recorded(basis: Basis) -> Self {
        Self { basis, ..Self::default() }
    }

    pub fn shape(&self) -> Option<(u32, u32)> {
        self.shape
    }

    pub fn set_shape(&mut self, maps: u32, reduces: u32) {
        if self.locations.len() > maps as usize {
            self.clear();
        }
        self.shape = Some((maps, reduces));
        self.locations.resize(maps as usize, 0);
        self.fingerprints.resize(maps as usize, None);
    }

    pub fn is_complete(&self) -> bool {
        self.shape.is_some_and(|(maps, _)| maps == self.registered)
    }

    /// Whether this generation has had any output.
    pub fn has_begun(&self) -> bool {
        self.fingerprinted > 0
    }

    pub fn registered(&self) -> u32 {
        self.registered
    }

    pub fn holder(&self, map: u32) -> Option<ExecutorId> {
        self.locations.get(map as usize).copied().filter(|holder| *holder != 0)
    }

    pub fn fingerprint(&self, map: u32) -> Option<u64> {
        *self.fingerprints.get(map as usize)?
    }

    /// Stands for all the outputs' contents, once each has been seen.
    pub fn digest(&self) -> Option<u64> {
        self.shape.filter(|(maps, _)| *maps == self.fingerprinted).map(|_| self.digest)
    }

    /// The maps whose output is on `holder`, or is nowhere if that is 0.
    pub fn maps_on(&self, holder: ExecutorId) -> impl Iterator<Item = u32> {
        (0..).zip(&self.locations).filter(move |(_, at)| **at == holder).map(|(map, _)| map)
    }

    /// Puts an output on `holder`, in place of any other for the same map.
    pub fn register(&mut self, holder: ExecutorId, MapOutput { map, fingerprint }: MapOutput) {
        let index = map as usize;
        if index >= self.locations.len() {
            self.locations.resize(index + 1, 0);
            self.fingerprints.resize(index + 1, None);
        }
        self.unregister(map);
        self.locations[index] = holder;
        self.registered += 1;
        *self.holders.entry(holder).or_default() += 1;
        match self.fingerprints[index].replace(fingerprint) {
            Some(previous) => self.digest = self.digest.wrapping_sub(hash(map, previous)),
            None => self.fingerprinted += 1,
        }
        self.digest = self.digest.wrapping_add(hash(map, fingerprint));
        self.table = None;
    }

    pub fn unregister(&mut self, map: u32) {
        let Some(holder) = self.holder(map) else { return };
        self.locations[map as usize] = 0;
        self.registered -= 1;
        self.table = None;
        match self.holders.get_mut(&holder) {
            Some(held) if *held > 1 => *held -= 1,
            _ => {
                self.holders.remove(&holder);
                self.bytes_by_holder.remove(&holder);
            }
        }
    }

    /// Forgets every output, as a new generation does.
    pub fn clear(&mut self) {
        self.lost += self.registered;
        self.locations.fill(0);
        self.fingerprints.fill(None);
        (self.registered, self.fingerprinted, self.digest, self.table) = (0, 0, 0, None);
        self.holders.clear();
        self.reduce_bytes.clear();
        self.bytes_by_holder.clear();
    }

    /// The encoded [`Locations`], which all readers share.
    pub fn table(&mut self, shuffle: u64, cluster: &Cluster) -> Bytes {
        let table = self.table.get_or_insert_with(|| {
            let holders = self.holders.keys().filter_map(|holder| cluster.executors.get(holder));
            let peers =
                holders.map(|peer| Peer { executor: peer.id, address: peer.address.clone() });
            let locations = Locations {
                shuffle,
                generation: self.basis.generation,
                executors: self.locations.clone(),
                peers: peers.collect(),
            };
            locations.encode_to_vec().into()
        });
        table.clone()
    }
}

/// Digests outlive an operator. Should a later one hash otherwise, it only reruns a stage.
fn hash(map: u32, fingerprint: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    (map, fingerprint).hash(&mut hasher);
    hasher.finish()
}
