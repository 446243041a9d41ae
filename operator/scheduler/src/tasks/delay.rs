//! Delay scheduling: how far from its input a set's next task may run.

use std::time::Duration;

use super::pending::PendingTasks;
use crate::Locality;
use crate::env::{Cluster, Env};

pub(super) struct DelaySchedule {
    /// Nearest first. The last is always `Any`.
    levels: Vec<Locality>,
    current: usize,
    since: Duration,
    declined_since_restart: bool,
}

impl DelaySchedule {
    pub fn new(env: &Env, waiting: &PendingTasks) -> Self {
        let levels = possible_levels(&env.cluster, waiting);
        Self { levels, current: 0, since: env.now, declined_since_restart: false }
    }

    pub fn level(&self, position: usize) -> Option<Locality> {
        self.levels.get(position).copied()
    }

    /// Follows a change of executors.
    pub fn recompute(&mut self, cluster: &Cluster, waiting: &PendingTasks) {
        let levels = possible_levels(cluster, waiting);
        let current = self.levels[self.current];
        let newly_possible = levels.iter().copied().find(|level| !self.levels.contains(level));
        self.levels = levels;
        self.go_to(newly_possible.map_or(current, |level| level.min(current)));
    }

    /// Moves outwards for as long as a level is empty or has been waited for.
    pub fn allowed(&mut self, env: &Env, mut any_at: impl FnMut(Locality) -> bool) -> Locality {
        let waits = &env.config.locality;
        loop {
            let level = self.levels[self.current];
            let wait = match level {
                Locality::Process => waits.process,
                Locality::Node => waits.node,
                Locality::NoPref => Duration::ZERO,
                Locality::Rack => waits.rack,
                Locality::Any => return level,
            };
            if !any_at(level) {
                self.since = env.now;
            } else if env.now - self.since >= wait {
                self.since += wait;
            } else {
                return level;
            }
            self.current += 1;
        }
    }

    /// `nearest` is the best locality launched in the round, which was `complete` if it covered
    /// every executor.
    pub fn end_round(
        &mut self,
        env: &Env,
        nearest: Option<Locality>,
        declined: bool,
        complete: bool,
    ) {
        if declined {
            self.declined_since_restart = true;
        } else if let Some(nearest) = nearest.filter(|_| complete || !self.declined_since_restart) {
            self.restart(env.now, nearest);
        }
    }

    pub fn restart(&mut self, now: Duration, level: Locality) {
        (self.since, self.declined_since_restart) = (now, false);
        self.go_to(level);
    }

    fn go_to(&mut self, level: Locality) {
        self.current = self.levels.partition_point(|possible| *possible < level);
    }
}

fn possible_levels(cluster: &Cluster, waiting: &PendingTasks) -> Vec<Locality> {
    Locality::ALL.into_iter().filter(|level| waiting.is_possible(*level, cluster)).collect()
}
