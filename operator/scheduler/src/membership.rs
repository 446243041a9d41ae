//! Executors as they are placed, drop out, restart and go.
//!
//! One that drops out is away: its tasks are retried at once, but its output stays registered until
//! it returns without it, its pod goes, or its deadline passes.

use std::mem::replace;
use std::time::Duration;

use firesteel_protocol::control::{Stop, to_executor};

use crate::env::{Link, Timer};
use crate::{Action, ExecutorId, Observation, PodRequest, Removal, Scheduler};

/// A timer this late means that the scheduler itself has been held up, and has heard nobody.
const STALL: Duration = Duration::from_secs(2);
/// About what a new pod takes to start.
const REPLACEMENT: Duration = Duration::from_secs(2);

impl Scheduler {
    pub(crate) fn place(
        &mut self,
        id: ExecutorId,
        host: &str,
        rack: Option<String>,
        speculation: Option<PodRequest>,
    ) {
        let cluster = &mut self.env.cluster;
        let host = cluster.host_named(host);
        cluster.host_mut(host).rack = rack.map(|rack| cluster.rack_named(rack));
        let Some(executor) = cluster.enrol(id) else { return };
        executor.host = host;
        if let Some(request) = speculation {
            executor.speculation.get_or_insert(request);
            self.dag.tasks.pods.placed(request);
            self.env.wake_within(Timer::Speculation, Duration::ZERO);
        }
    }

    pub(crate) fn drop_out(&mut self, id: ExecutorId) {
        let Some(executor) = self.env.cluster.executors.get_mut(&id) else { return };
        self.waiting.remove(&id);
        if let Link::Up = replace(&mut executor.link, Link::Down) {
            self.dag.tasks.executor_dropped_out(&mut self.env, id);
            self.env.outputs.unsubscribe(id);
            self.env.cache.forget(id);
            self.env.cluster.changed = true;
            self.forget_orders(id);
        }
    }

    /// This can arrive after the new process has reported, so it says nothing of current attempts.
    pub(crate) fn restarted(&mut self, id: ExecutorId, out_of_memory: bool) {
        let env = &mut self.env;
        let Some(executor) = env.cluster.enrol(id) else { return };
        let (host, halve) = (executor.host, out_of_memory && env.config.fewer_tasks_after_oom);
        executor.halvings += u32::from(halve);
        let slots = executor.usable_slots();
        env.cluster.changed = true;
        env.out.observe(Observation::ExecutorRestarted { out_of_memory });
        let how = if out_of_memory { "ran out of memory" } else { "crashed" };
        let mut message = format!("{} {how}, and restarts", env.cluster.describe(id, host));
        if halve {
            message += &format!("; it now runs at most {slots} of its tasks at once");
            self.dag.tasks.recall_on(env, id, |_| true);
        }
        env.out.warn("ExecutorRestarted", message);
        self.dag.tasks.judge_suspects(env, id, Some(&format!("its executor {how}")));
    }

    pub(crate) fn backing_off(&mut self, id: ExecutorId, wait: Duration) {
        let env = &mut self.env;
        let effort = env.outputs.held_by(id).map(|(_, shuffle)| {
            let (time, tasks) = shuffle.effort;
            time.as_secs_f64() * f64::from(shuffle.holders[&id]) / f64::from(tasks.max(1))
        });
        let recomputing = effort.sum::<f64>() / env.cluster.live.slots.max(1) as f64;
        let Some(executor) = env.cluster.enrol(id).filter(|e| matches!(e.link, Link::Down)) else {
            return;
        };
        if wait.saturating_sub(REPLACEMENT).as_secs_f64() > recomputing {
            self.remove(id, Removal::BackingOff, Some("its executor crashed"));
        } else if let Some(deadline) = &mut executor.deadline {
            *deadline = env.now.saturating_add(wait).saturating_add(env.config.executor_timeout);
        }
    }

    /// `due` is when this check should have run.
    pub(crate) fn remove_silent_executors(&mut self, due: Duration) {
        let now = self.env.now;
        if now - due >= STALL {
            return self.env.wake_within(Timer::Liveness, STALL);
        }
        for id in self.env.cluster.select(|executor| executor.deadline.is_some_and(|at| at <= now))
        {
            let cluster = &self.env.cluster;
            let executor = cluster.describe(id, cluster.host_of(id));
            let seconds = self.env.config.executor_timeout.as_secs_f64();
            let message = format!("{executor} is lost: it has been silent for {seconds} s");
            self.env.out.warn("ExecutorLost", message);
            self.remove(id, Removal::Lost, Some("its executor was lost"));
        }
        let deadlines =
            self.env.cluster.executors.values().filter_map(|executor| executor.deadline);
        if let Some(next) = deadlines.min() {
            self.env.timers.fire_by(Timer::Liveness, next);
        }
    }

    /// Lets an executor go that has done nothing to fail a task.
    pub(crate) fn evict(&mut self, id: ExecutorId, reason: Removal) {
        let Some(executor) = self.env.cluster.executors.get(&id) else { return };
        let config = &self.env.config;
        let gently = match reason {
            Removal::Excluded => config.exclusion.decommission,
            _ => config.decommission.when_idle || executor.speculation.is_some(),
        };
        match gently {
            true => self.drain(id, config.decommission.force_kill_timeout, reason),
            false => self.remove(id, reason, None),
        }
    }

    /// Writes an executor off and has its pod deleted.
    pub(crate) fn remove(&mut self, id: ExecutorId, reason: Removal, blame: Option<&str>) {
        self.write_off(id, blame);
        self.env.out.ask_host(Action::RemoveExecutor(id, reason));
    }

    /// With `blame`, each task that it was running has failed for that reason.
    pub(crate) fn write_off(&mut self, id: ExecutorId, blame: Option<&str>) {
        let Some(executor) = self.env.cluster.enrol(id) else { return };
        let (draining, pod) = (executor.draining.is_some(), executor.speculation);
        if !matches!(executor.link, Link::Down) {
            self.env.out.tell(id, to_executor::Message::Stop(Stop {}));
        }
        self.drop_out(id);
        let (env, dag) = (&mut self.env, &mut self.dag);
        dag.tasks.judge_suspects(env, id, blame);
        dag.lose_outputs_except(env, id, |_, _| false);
        pod.into_iter().for_each(|request| dag.tasks.no_offer(env, request));
        env.cluster.executors.remove(&id);
        env.cluster.removed.insert(id, draining);
        env.cluster.changed = true;
        self.draining.remove(&id);
    }
}
