//! What pods say. A report replaces all that was known of its pod, whichever scheduler launched
//! the work in it.

use std::mem::replace;
use std::time::Duration;

use firesteel_protocol::control::from_executor::Message;
use firesteel_protocol::control::{
    CachedBlocks, DriverReport, ExecutorReport, Heartbeat, StageKey, from_driver, to_driver,
    to_executor,
};

use crate::env::{Basis, Env, HostId, Link, ShuffleStatus, Timer};
use crate::{ExecutorId, Map, Scheduler, Set};

const RECOVERY: Duration = Duration::from_secs(5);
/// More than any executor has, and few enough that sums of slots cannot overflow.
const MAX_SLOTS: u32 = 1 << 16;

/// After a failover: the wait for reports, without which finished work would be run again.
pub(crate) struct Recovery {
    awaited: Vec<ExecutorId>,
    until: Duration,
}

impl Recovery {
    pub fn begin(env: &mut Env, running: Vec<ExecutorId>) -> Option<Self> {
        let deadline = env.now.saturating_add(RECOVERY + env.config.executor_timeout);
        for id in &running {
            if let Some(executor) = env.cluster.enrol(*id) {
                executor.deadline = Some(deadline);
            }
        }
        (!running.is_empty()).then(|| {
            env.timers.fire_by(Timer::Liveness, deadline);
            env.wake_within(Timer::Recovery, RECOVERY);
            Self { awaited: running, until: env.now + RECOVERY }
        })
    }
}

impl Scheduler {
    pub(crate) fn is_recovering(&mut self) -> bool {
        let Some(recovery) = &mut self.recovery else { return false };
        let ready = |id: &mut ExecutorId| {
            let executor = self.env.cluster.executors.get(id);
            executor.is_none_or(|e| self.waiting.contains(id) && e.host != HostId::UNKNOWN)
        };
        while recovery.awaited.pop_if(ready).is_some() {}
        if recovery.awaited.is_empty() && self.driver.is_some() || recovery.until <= self.env.now {
            self.recovery = None;
        }
        self.recovery.is_some()
    }

    pub(crate) fn hear_driver(&mut self, message: from_driver::Message) {
        let (env, dag) = (&mut self.env, &mut self.dag);
        match message {
            from_driver::Message::Report(report) => self.take_driver_report(report),
            from_driver::Message::Submit(job) => dag.submit_job(env, job, Basis::default()),
            from_driver::Message::Cancel(cancel) => dag.cancel(env, cancel.job),
            from_driver::Message::Release(gone) => dag.release(env, gone.shuffles, gone.datasets),
            from_driver::Message::Recorded(recorded) => {
                env.records.answered(recorded.serial);
                dag.unsettled = true;
            }
        }
        self.note_progress();
    }

    fn take_driver_report(&mut self, report: DriverReport) {
        let (env, dag) = (&mut self.env, &mut self.dag);
        if self.driver.replace(report.address.clone()).is_some_and(|old| old != report.address) {
            for id in env.cluster.select(|executor| executor.is_up()) {
                env.out.tell(id, to_executor::Message::Driver(report.address.clone()));
            }
        }
        dag.tasks.pools.define(report.pools);
        env.records.resend(&mut env.out);
        let mut ended = Set::default();
        for ending in dag.missed.take().into_iter().flatten() {
            ended.insert(ending.job);
            env.out.tell_driver(to_driver::Message::JobEnded(ending));
        }
        dag.keep_jobs(env, &report.jobs.iter().map(|job| job.id).collect());

        let records = report.records.into_iter();
        let mut records: Map<_, Basis> =
            records.filter_map(|r| Some((r.stage?, r.into()))).collect();
        let mut basis = |stage| records.remove(&stage).unwrap_or_default();
        let shuffles: Set<_> = report.shuffles.into_iter().collect();
        for id in &shuffles {
            let new = || ShuffleStatus::recorded(basis(StageKey::of_shuffle(*id)));
            env.outputs.shuffles.entry(*id).or_insert_with(new);
        }
        let datasets: Set<_> = report.cached_datasets.into_iter().collect();
        datasets.iter().for_each(|dataset| env.cache.track(*dataset));
        for job in report.jobs.into_iter().filter(|job| !ended.contains(&job.id)) {
            let basis = basis(StageKey::of_job(job.id));
            dag.resubmit_job(env, job, basis);
        }
        let old_shuffles = env.outputs.shuffles.keys().copied().filter(|id| !shuffles.contains(id));
        let old_datasets = env.cache.ids().filter(|id| !datasets.contains(id));
        let (old_shuffles, old_datasets) = (old_shuffles.collect(), old_datasets.collect());
        dag.release(env, old_shuffles, old_datasets);
    }

    pub(crate) fn hear_executor(&mut self, id: ExecutorId, message: Message) {
        let reported = matches!(message, Message::Report(_));
        if reported {
            self.drop_out(id);
        }
        let deadline = self.env.now.saturating_add(self.env.config.executor_timeout);
        let Some(executor) = self.env.cluster.enrol(id) else {
            if reported {
                self.env.out.tell(id, to_executor::Message::Stop(Default::default()));
            }
            return;
        };
        if reported {
            executor.link = Link::Waiting(Vec::new());
            self.waiting.insert(id);
            self.env.timers.fire_by(Timer::Liveness, deadline);
        }
        match &mut executor.link {
            Link::Down => {}
            Link::Waiting(messages) => {
                executor.deadline = Some(deadline);
                messages.extend((!matches!(message, Message::Heartbeat(_))).then_some(message));
            }
            Link::Up => {
                executor.deadline = Some(deadline);
                self.take_from_executor(id, message);
            }
        }
    }

    /// Takes in the reports that can now be understood, and gives their executors.
    pub(crate) fn admit_waiting(&mut self) -> Vec<ExecutorId> {
        if self.waiting.is_empty() || self.driver.is_none() {
            return Vec::new();
        }
        let placed = |id: &ExecutorId| self.env.cluster.host_of(*id) != HostId::UNKNOWN;
        let admitted: Vec<_> = self.waiting.iter().copied().filter(placed).collect();
        for id in &admitted {
            self.waiting.remove(id);
            let executor = self.env.cluster.executors.get_mut(id);
            if let Some(Link::Waiting(messages)) = executor.map(|e| replace(&mut e.link, Link::Up))
            {
                messages.into_iter().for_each(|message| self.take_from_executor(*id, message));
            }
        }
        admitted
    }

    fn take_from_executor(&mut self, id: ExecutorId, message: Message) {
        match message {
            Message::Report(report) => self.take_executor_report(id, report),
            Message::Heartbeat(heartbeat) => self.take_heartbeat(id, heartbeat),
            Message::Ended(ended) => {
                self.dag.attempt_ended(&mut self.env, id, ended);
                self.note_progress();
                if self.draining.contains(&id) {
                    self.env.wake_within(Timer::Drain, Duration::ZERO);
                }
            }
            Message::TookOver(took_over) => self.took_over(id, took_over),
            Message::Cached(blocks) => self.take_cached(id, &blocks),
            Message::Evicted(blocks) => self.env.cache.evict(id, &blocks),
            Message::Leaving(_) => self.leave(id, None),
        }
    }

    fn take_executor_report(&mut self, id: ExecutorId, report: ExecutorReport) {
        let (env, dag) = (&mut self.env, &mut self.dag);
        let Some(executor) = env.cluster.executors.get_mut(&id) else { return };
        let previous = executor.incarnation.replace(report.incarnation);
        (executor.address, executor.slots) = (report.address, report.slots.clamp(1, MAX_SLOTS));
        executor.last_busy = env.now;
        env.cluster.changed = true;
        let restarted = previous.is_some_and(|previous| previous != report.incarnation);
        dag.tasks.judge_suspects(env, id, restarted.then_some("its executor crashed"));
        if let Some(driver) = &self.driver {
            env.out.tell(id, to_executor::Message::Driver(driver.clone()));
        }
        for launch in &report.attempts {
            dag.tasks.note_reported(env, id, launch);
        }
        dag.reconcile_outputs(env, id, &report.outputs);
        for stage in report.stages {
            let Some(key) = stage.stage else { continue };
            for partition in stage.delivered {
                dag.delivered(env, key, stage.generation, partition);
            }
            match dag.is_unfinished(env, key) {
                true => dag.tasks.note_open(id, key),
                false => env.out.tell(id, to_executor::Message::StageEnded(key)),
            }
        }
        report.cached.iter().for_each(|blocks| self.take_cached(id, blocks));
    }

    fn take_heartbeat(&mut self, id: ExecutorId, heartbeat: Heartbeat) {
        let executor = self.env.cluster.executors.get_mut(&id);
        let Some(executor) = executor.filter(|_| self.env.config.speculation.is_some()) else {
            return;
        };
        for work in heartbeat.running {
            if let Some(attempt) = executor.attempts.iter_mut().find(|a| a.id == work.attempt) {
                attempt.work = work;
            }
        }
    }

    fn take_cached(&mut self, id: ExecutorId, blocks: &CachedBlocks) {
        match self.env.cache.knows(blocks.dataset) || self.dag.uses_dataset(blocks.dataset) {
            true => self.env.cache.add(id, blocks),
            false => self.dag.release_on(&mut self.env, id, Vec::new(), vec![blocks.dataset]),
        }
    }
}
