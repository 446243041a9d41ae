//! Executors and hosts that failures exclude from the whole application, for a time.

use std::time::Duration;

use super::exclusion::Failures;
use crate::env::{Env, HostId};
use crate::{ExecutorId, Map, Removal};

#[derive(Default)]
pub(crate) struct HealthTracker {
    /// When each failed task drops off its executor's record.
    failures: Map<ExecutorId, Vec<Duration>>,
    /// Each exclusion of an executor, with its end. It counts against the host even if the executor goes.
    excluded: Vec<(HostId, Duration)>,
    /// Executors that are to go.
    pub evictions: Vec<(ExecutorId, Removal)>,
}

impl HealthTracker {
    /// Only now is it known that these failures were the executors' and not the tasks'.
    pub(super) fn set_succeeded(&mut self, env: &mut Env, failures: &Failures) {
        if !env.config.exclusion.in_application {
            return;
        }
        self.failures.retain(|_, record| {
            record.retain(|until| env.now < *until);
            !record.is_empty()
        });
        for (executor, (host, tasks)) in &failures.by_executor {
            let record = self.failures.entry(*executor).or_default();
            record.extend(tasks.iter().map(|_| end_of_exclusion(env)));
            if record.len() >= env.config.exclusion.application.executor as usize {
                self.failures.remove(executor);
                self.exclude(
                    env,
                    *executor,
                    *host,
                    "tasks have failed there and succeeded elsewhere",
                );
            }
        }
    }

    pub fn fetch_failed(&mut self, env: &mut Env, holder: ExecutorId) {
        if env.config.exclusion.in_application && env.config.exclusion.on_fetch_failure {
            self.exclude(env, holder, env.cluster.host_of(holder), "its output could not be read");
        }
    }

    fn exclude(&mut self, env: &mut Env, id: ExecutorId, host: HostId, why: &str) {
        let until = end_of_exclusion(env);
        match env.cluster.executors.get_mut(&id) {
            Some(executor) if env.now < executor.excluded_until => return,
            Some(executor) => executor.excluded_until = until,
            None if host == HostId::UNKNOWN => return,
            None => {}
        }
        env.out.warn("Excluded", format!("{} is excluded: {why}", env.cluster.describe(id, host)));
        self.excluded.retain(|(_, until)| env.now < *until);
        self.excluded.push((host, until));
        let on_host = self.excluded.iter().filter(|(on, _)| *on == host).count();
        let whole_host = on_host >= env.config.exclusion.application.host as usize
            && env.cluster.host(host).excluded_until <= env.now;
        if whole_host {
            let host = env.cluster.host_mut(host);
            host.excluded_until = until;
            let message = format!("{} is excluded, as {on_host} of its executors are", host.name);
            env.out.warn("Excluded", message);
        }
        if env.config.exclusion.kill {
            let going = env.cluster.select(|e| e.id == id || whole_host && e.host == host);
            self.evictions.extend(going.into_iter().map(|id| (id, Removal::Excluded)));
        }
    }
}

fn end_of_exclusion(env: &Env) -> Duration {
    env.now.saturating_add(env.config.exclusion.timeout)
}
