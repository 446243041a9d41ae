//! How an attempt comes to be on an executor: launched, or adopted from a report.

use firesteel_protocol::control::to_executor::Message;
use firesteel_protocol::control::{Kill, Launch, Work};

use super::offers::{Pick, WorkerOffer};
use super::{TaskRef, TaskScheduler};
use crate::env::{Attempt, Env};
use crate::{ExecutorId, Locality, Observation};

impl TaskScheduler {
    pub(super) fn launch(
        &mut self,
        env: &mut Env,
        task: TaskRef,
        on: ExecutorId,
        pick: Pick,
        barrier: Vec<String>,
    ) {
        self.brief(env, task, on);
        let Some(set) = self.sets.get_mut(&task.set) else { return };
        let launch = Launch {
            attempt: self.attempt_ids.mint(),
            stage: Some(set.spec.key),
            generation: set.spec.generation,
            partition: set.spec.partitions[task.index as usize],
            stage_id: task.set.stage,
            stage_attempt: task.set.attempt,
            attempt_number: set.tasks[task.index as usize].launched,
            report_sizes: set.spec.report_sizes,
            barrier,
        };
        let Pick { locality, speculative, .. } = pick;
        let since = match set.stragglers.as_mut().filter(|_| speculative) {
            Some(stragglers) => stragglers.copy_launched(env, &mut self.pods, task.index),
            None => set.ready_since(task.index),
        };
        let epoch = set.spec.epoch;
        let attempt = Attempt { task: Some(task), epoch, locality, speculative, ..blank(&launch) };
        let described = attempt.describe(on);
        let running = enqueue(env, on, attempt);
        if running {
            env.chronicle_task(described);
        }
        self.attach(env, task, on, running);
        env.out.observe(Observation::AttemptLaunched { delay: env.now - since });
        env.out.tell(on, Message::Launch(launch));
    }

    /// Sends an executor the locations that the set's tasks read, before it gets the first of them.
    fn brief(&mut self, env: &mut Env, task: TaskRef, executor: ExecutorId) {
        let Some(set) = self.sets.get_mut(&task.set) else { return };
        if set.briefed.insert(executor) {
            for shuffle in &set.spec.reads {
                env.outputs.subscribe(&mut env.out, &env.cluster, *shuffle, executor);
            }
            self.opened.entry(set.spec.key).or_default().insert(executor);
        }
    }

    fn attach(&mut self, env: &Env, task: TaskRef, executor: ExecutorId, running: bool) {
        let Some(set) = self.sets.get_mut(&task.set) else { return };
        set.update(env, task.index, |task| {
            task.on[usize::from(task.on[0] != 0)] = executor;
            task.launched += 1;
        });
        set.attempts += 1;
        set.running += u32::from(running);
        self.has_launched = true;
        if env.config.exclusion.is_on() {
            self.sets.values_mut().for_each(|set| set.unschedulable_until = None);
        }
    }

    /// Lists an attempt that an executor has reported. It belongs to no set until it is adopted.
    pub fn note_reported(&mut self, env: &mut Env, executor: ExecutorId, launch: &Launch) {
        enqueue(env, executor, Attempt { epoch: env.outputs.epoch, ..blank(launch) });
    }

    /// Adopts each reported attempt whose task is pending, and kills the rest.
    pub fn adopt_reported(&mut self, env: &mut Env, id: ExecutorId) {
        let count = env.cluster.executors.get(&id).map_or(0, |executor| executor.attempts.len());
        for position in 0..count {
            let Some(executor) = env.cluster.executors.get(&id) else { return };
            let attempt = &executor.attempts[position];
            let wanted = attempt.task.is_none() && !attempt.killed;
            let wanted = wanted && (executor.draining.is_none() || attempt.started.is_some());
            let Some(task) = self.pending_task_for(attempt).filter(|_| wanted) else { continue };
            let offer = WorkerOffer::new(&env.cluster, executor, 0);
            let places = self.sets[&task.set].spec.places_of(task.index);
            let (locality, running) = (places.locality_at(&offer, &env.cluster), attempt.started);
            if let Some(executor) = env.cluster.executors.get_mut(&id) {
                let attempt = &mut executor.attempts[position];
                (attempt.task, attempt.locality) = (Some(task), locality);
            }
            self.brief(env, task, id);
            self.attach(env, task, id, running.is_some());
        }
        self.kill_on(env, id, |attempt| attempt.task.is_none());
        self.freed.push(id);
    }

    fn pending_task_for(&self, attempt: &Attempt) -> Option<TaskRef> {
        let mut active = self.sets.values().filter(|set| !set.zombie);
        let set = active.find(|set| set.spec.key == attempt.stage)?;
        let index = set.index_of(attempt.partition)?;
        (set.spec.generation == attempt.generation && set.tasks[index as usize].is_pending())
            .then_some(TaskRef { set: set.id, index })
    }

    /// A killed attempt keeps its slot until the executor reports its end.
    pub fn kill_on(&self, env: &mut Env, executor: ExecutorId, test: impl Fn(&Attempt) -> bool) {
        let holder = env.cluster.executors.get_mut(&executor);
        for attempt in holder.into_iter().flat_map(|holder| &mut holder.attempts) {
            if !attempt.killed && test(attempt) {
                attempt.killed = true;
                let kill = Kill { attempt: attempt.id, only_if_queued: false };
                env.out.tell(executor, Message::Kill(kill));
            }
        }
    }
}

fn blank(launch: &Launch) -> Attempt {
    Attempt {
        id: launch.attempt,
        stage: launch.stage.unwrap_or_default(),
        generation: launch.generation,
        partition: launch.partition,
        number: launch.attempt_number,
        task: None,
        epoch: 0,
        locality: Locality::Any,
        speculative: false,
        started: None,
        work: Work::default(),
        killed: false,
        recalled_for: None,
    }
}

/// Whether the attempt starts at once.
fn enqueue(env: &mut Env, executor: ExecutorId, mut attempt: Attempt) -> bool {
    let Some(executor) = env.cluster.executors.get_mut(&executor) else { return false };
    let running = executor.attempts.len() < executor.slots as usize;
    attempt.started = running.then_some(env.now);
    executor.attempts.push_back(attempt);
    running
}
