//! Holds the applications' claims, and runs a round of offers whenever they or the cluster change.
//!
//! A grant of pods stands, and keeps its room, until its application says that it has acted on it.
//! By then the pods are in the [`Cluster`], so no room is ever given twice.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::cluster::{Cluster, Owner};
use crate::metrics::Metrics;
use crate::offers::{Claim, Grant, allocate};

/// Changes that come within this time share a round.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

pub struct Market {
    cluster: Arc<Cluster>,
    seats: Mutex<HashMap<Owner, Seat>>,
}

struct Seat {
    claim: Claim,
    grant: Grant,
    overtaken: u32,
}

impl Market {
    /// Without `offers`, every claim is granted as it is.
    pub fn open(
        cluster: Arc<Cluster>,
        offers: bool,
        metrics: Metrics,
        tasks: &mut JoinSet<()>,
    ) -> Arc<Self> {
        let market = Arc::new(Self { cluster, seats: Mutex::default() });
        let this = market.clone();
        tasks.spawn(async move {
            loop {
                let began = Instant::now();
                this.round(offers, &metrics);
                // In a large and busy cluster, rounds take at most a fifth of a core.
                sleep(SHORTEST_PAUSE.max(4 * began.elapsed())).await;
                this.cluster.room_changed.notified().await;
            }
        });
        market
    }

    pub fn grant(&self, owner: &Owner) -> Grant {
        self.seats.lock().get(owner).map(|seat| seat.grant.clone()).unwrap_or_default()
    }

    /// `has_acted` is about the pods in the last grant that the application read.
    pub fn claim(&self, owner: &Owner, claim: Claim, has_acted: bool) {
        let mut seats = self.seats.lock();
        match seats.get_mut(owner) {
            Some(seat) if seat.claim.asks_the_same(&claim) && !seat.grant.has_answers() => return,
            Some(seat) => {
                seat.claim = claim;
                if has_acted {
                    seat.grant.forget_answers();
                }
            }
            None => {
                seats.insert(owner.clone(), Seat { claim, grant: Grant::default(), overtaken: 0 });
            }
        }
        self.cluster.room_changed.notify_one();
    }

    pub fn leave(&self, owner: &Owner) {
        self.seats.lock().remove(owner);
        self.cluster.room_changed.notify_one();
    }

    fn round(&self, offers: bool, metrics: &Metrics) {
        let mut seats = self.seats.lock();
        let mut seats: Vec<_> = seats.iter_mut().collect();
        let is_checked = |seat: &Seat| offers && !seat.claim.is_queued_elsewhere;
        // Those that need offers come first. Those of one age keep their order from round to round.
        seats.sort_unstable_by_key(|(owner, seat)| (!is_checked(seat), *owner));
        let claims: Vec<_> =
            seats.iter().map(|(_, seat)| (seat.claim.after(&seat.grant), seat.overtaken)).collect();
        let (checked, unchecked) =
            claims.split_at(seats.partition_point(|seat| is_checked(seat.1)));
        let mut grants = Vec::new();
        if offers {
            let promised = seats.iter().flat_map(|(_, seat)| seat.grant.pods(&seat.claim.shapes));
            grants = self.cluster.with_ledger(promised, |ledger| {
                metrics.set_offers(&ledger.free_by_node().collect::<Vec<_>>());
                allocate(ledger, checked)
            });
        }
        grants.extend(unchecked.iter().map(|(claim, _)| Grant::unchecked(claim)));
        for ((owner, seat), mut grant) in seats.into_iter().zip(grants) {
            seat.overtaken += u32::from(std::mem::take(&mut grant.was_overtaken));
            if !seat.grant.has_answers() && seat.grant != grant {
                seat.grant = grant;
                self.cluster.wake(owner);
            }
        }
    }
}
