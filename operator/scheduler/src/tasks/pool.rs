//! The order in which task sets are served.

use std::cmp::Ordering;

use firesteel_protocol::control::Pool;

use super::{SetId, TaskScheduler, TaskSetManager};
use crate::Map;
use crate::env::Env;

const DEFAULT_POOL: &str = "default";

/// The pools of the driver's allocation file.
#[derive(Default)]
pub(crate) struct Pools(Map<String, Pool>);

impl Pools {
    pub fn define(&mut self, pools: Vec<Pool>) {
        self.0 = pools.into_iter().map(|pool| (pool.name.clone(), pool)).collect();
    }

    fn is_fair_inside(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|pool| pool.fair)
    }

    fn share<'a>(&self, name: &'a str, running: u32) -> Share<'a> {
        let (min, weight) = self.0.get(name).map_or((0, 1), |p| (p.min_share, p.weight.max(1)));
        let needy = running < min;
        Share { name, needy, running: running.into(), of: if needy { min } else { weight }.into() }
    }
}

/// How well a pool is served.
struct Share<'a> {
    name: &'a str,
    /// It runs less than its minimum share.
    needy: bool,
    running: u64,
    /// Its minimum share if it is needy, else its weight.
    of: u64,
}

impl Share<'_> {
    fn rank(&self, other: &Self) -> Ordering {
        (other.needy.cmp(&self.needy))
            .then((self.running * other.of).cmp(&(other.running * self.of)))
            .then(self.name.cmp(other.name))
    }
}

fn pool_of(set: &TaskSetManager) -> &str {
    if set.spec.pool.is_empty() { DEFAULT_POOL } else { &set.spec.pool }
}

impl TaskScheduler {
    /// Of the active sets that pass `test`, the one to be served next.
    pub(super) fn first_in_line(
        &self,
        env: &Env,
        test: impl Fn(&TaskSetManager) -> bool,
    ) -> Option<SetId> {
        let active = self.order.iter().filter_map(|(_, id)| self.sets.get(id));
        let mut sets = active.filter(|set| test(set));
        if !env.config.fair {
            return sets.next().map(|set| set.id);
        }
        let mut running = Map::<&str, u32>::default();
        for set in self.sets.values() {
            *running.entry(pool_of(set)).or_default() += set.attempts;
        }
        let ranked = sets.map(|set| {
            let pool = pool_of(set);
            let inside = if self.pools.is_fair_inside(pool) { set.attempts } else { 0 };
            (self.pools.share(pool, running[pool]), inside, set.id)
        });
        ranked.min_by(|a, b| a.0.rank(&b.0).then(a.1.cmp(&b.1))).map(|(_, _, id)| id)
    }

    /// Takes back the queued attempts that a new set might have been served before.
    pub(super) fn make_way_for(&mut self, env: &mut Env, id: SetId) {
        let Some(new) = self.sets.get(&id) else { return };
        let shares = |set| pool_of(set) != pool_of(new) || self.pools.is_fair_inside(pool_of(new));
        let rivals = self.sets.values().filter(|set| {
            set.attempts > set.running
                && ((new.spec.job, id) < (set.spec.job, set.id) || env.config.fair && shares(set))
        });
        let rivals: Vec<_> = rivals.map(|set| set.id).collect();
        if !rivals.is_empty() {
            self.recall_queued(env, |set| rivals.contains(&set));
        }
    }
}
