//! Tells a slow task from one that only has more input, by its rate against its peers'.

use std::time::Duration;

use super::peers::{Peers, Total};
use super::{MAX_COPIES, Stragglers};
use crate::Map;
use crate::config::Speculation;
use crate::env::{Attempt, Env, Executor, Timer};
use crate::tasks::{TaskRef, TaskScheduler, TaskSetManager};

/// A rate is not held against a task until it has been measured over this long.
const SETTLING: Duration = Duration::from_secs(1);
/// Heartbeats come every second. Time beyond this without one counts as time without progress.
const SILENCE: Duration = Duration::from_secs(2);
/// An input is large, or small, when it differs from the usual by this factor.
const UNUSUAL: f64 = 2.0;

enum Verdict {
    Fine,
    /// With the seconds that it still needs, if that can be told.
    Slow(Option<f64>),
    /// With the size of its input, or what it has read so far.
    Skewed(u64),
}

/// A running attempt beside its peers.
struct Pace {
    /// The seconds that its progress was measured over.
    seconds: f64,
    /// Its peers' rate over its own. Infinite if it has shown no progress.
    lag: f64,
    /// What it has read, over what a success has read on average.
    read: Option<f64>,
    /// The size of its input over the usual size.
    size: Option<f64>,
    /// Its peers have shown progress.
    comparable: bool,
}

impl Pace {
    fn new(
        peers: &Peers,
        running: Total,
        attempt: &Attempt,
        elapsed: Duration,
        bytes: u64,
    ) -> Self {
        let work = attempt.work;
        let measured = Duration::from_micros(work.micros).max(elapsed.saturating_sub(SILENCE));
        // Successes are the better guide: a task that still runs may be as slow as this one.
        let mut others = peers.succeeded;
        if peers.successes() == 0 {
            others = running;
            others.add(work, -1.0);
        }
        let (amount, theirs) = match others.records > 0.0 {
            true => (work.records as f64, others.records),
            false => (work.bytes as f64, others.bytes),
        };
        let (seconds, comparable) = (measured.as_secs_f64(), theirs > 0.0 && others.micros > 0.0);
        let lag = theirs / others.micros * 1e6 * seconds / amount;
        Self {
            seconds,
            lag: if comparable && amount > 0.0 { lag } else { f64::INFINITY },
            read: (comparable && peers.successes() > 0)
                .then(|| amount * peers.successes() as f64 / theirs),
            size: (bytes > 0).then(|| bytes as f64 / peers.usual_bytes as f64),
            comparable,
        }
    }

    fn remaining(&self) -> Option<f64> {
        let read = self.read.filter(|read| *read > 0.0)?;
        let left = self.size.unwrap_or(1.0) - read;
        (left > 0.0).then(|| self.seconds * left / read)
    }
}

impl TaskScheduler {
    /// Looks at every running attempt, and marks the slow ones.
    pub fn check_stragglers(&mut self, env: &mut Env) {
        let Some(rules) = env.config.speculation.clone() else { return };
        let running = || {
            let executors = env.cluster.executors.values();
            let attempts = executors.flat_map(|on| on.running().map(move |attempt| (on, attempt)));
            attempts.filter_map(|(on, attempt)| Some((on, attempt, attempt.task?)))
        };
        let mut totals = Map::<_, Total>::default();
        for (_, attempt, task) in running() {
            totals.entry(task.set).or_default().add(attempt.work, 1.0);
        }
        let mut verdicts = Vec::new();
        for (on, attempt, task) in running().filter(|(_, attempt, _)| !attempt.killed) {
            let Some(set) = self.sets.get(&task.set) else { continue };
            let Some(stragglers) = set.candidates(task.index) else { continue };
            let case = Case { env, rules: &rules, set, stragglers, on, attempt, index: task.index };
            match case.judge(totals[&task.set]) {
                Verdict::Fine => {}
                verdict => verdicts.push((task, verdict)),
            }
        }
        for (task, verdict) in verdicts {
            match verdict {
                Verdict::Slow(remaining) => self.mark(env, &rules, task, remaining),
                Verdict::Skewed(bytes) => self.name_skewed(env, task, bytes),
                Verdict::Fine => {}
            }
        }
        let pods_remain = self.retire_pods(env);
        if pods_remain || !self.order.is_empty() {
            env.wake_within(Timer::Speculation, rules.interval);
        }
    }

    fn name_skewed(&mut self, env: &mut Env, task: TaskRef, bytes: u64) {
        let Some(set) = self.sets.get_mut(&task.set) else { return };
        if set.stragglers.as_mut().is_some_and(|all| all.skewed.insert(task.index)) {
            let (stage, partition) = (&set.spec.name, set.spec.partitions[task.index as usize]);
            let message = format!(
                "partition {partition} of {stage} takes long because it is large, at least {bytes} \
                 bytes; a copy would be no faster"
            );
            env.out.warn("SkewedPartition", message);
        }
    }
}

impl TaskSetManager {
    /// The set's speculation, if this task could be given a copy.
    fn candidates(&self, index: u32) -> Option<&Stragglers> {
        let task = self.tasks[index as usize];
        self.stragglers.as_deref().filter(|all| {
            !(task.done || self.paused || all.marks.contains_key(&index))
                && task.executors().count() == 1
                && all.copies.get(&index).is_none_or(|copies| *copies < MAX_COPIES)
        })
    }
}

struct Case<'a> {
    env: &'a Env,
    rules: &'a Speculation,
    set: &'a TaskSetManager,
    stragglers: &'a Stragglers,
    on: &'a Executor,
    attempt: &'a Attempt,
    index: u32,
}

impl Case<'_> {
    fn judge(&self, running: Total) -> Verdict {
        let Self { env, rules, set, attempt, .. } = *self;
        let peers = &self.stragglers.peers;
        let started = attempt.started.unwrap_or(env.now);
        let (elapsed, tasks) = (env.now - started, set.tasks.len());
        let quorum = peers.successes() >= ((rules.quantile * tasks as f64) as usize).max(1);
        let fits_one_executor = tasks <= env.config.executor_slots as usize;
        if !quorum && fits_one_executor && rules.duration_threshold.is_some_and(|t| elapsed > t) {
            return Verdict::Slow(None);
        }
        if tasks == 1 {
            return Verdict::Fine;
        }
        let death = self.on.draining.as_ref().zip(env.config.decommission.kill_interval);
        let death = death.map(|(drain, interval)| drain.since.saturating_add(interval));
        if quorum && death.zip(peers.median()).is_some_and(|(at, usual)| started + usual > at) {
            return Verdict::Slow(None);
        }
        if elapsed <= rules.min_runtime {
            return Verdict::Fine;
        }
        // How many times the median it has taken so far.
        let taken = peers.median().map_or(0.0, |median| elapsed.div_duration_f64(median));
        let overdue = quorum && taken > rules.multiplier;
        match rules.by_rate {
            true => self.judge_pace(running, elapsed, taken, overdue),
            false if overdue => Verdict::Slow(None),
            false => Verdict::Fine,
        }
    }

    fn judge_pace(&self, running: Total, elapsed: Duration, taken: f64, overdue: bool) -> Verdict {
        let Self { rules, stragglers, attempt, .. } = *self;
        if stragglers.outrun.contains(&self.on.id) {
            return Verdict::Slow(None);
        }
        let bytes = self.set.spec.input_bytes.get(self.index as usize).copied().unwrap_or(0);
        let pace = Pace::new(&stragglers.peers, running, attempt, elapsed, bytes);
        let measured = pace.seconds >= rules.min_runtime.as_secs_f64() && pace.seconds > 0.0;
        let settled = measured && pace.seconds >= SETTLING.as_secs_f64();
        let size = pace.size.unwrap_or(0.0).max(pace.read.unwrap_or(0.0));
        let lags = |factor: f64| match pace.lag.is_finite() {
            true => settled && pace.lag > factor,
            false => settled && taken > factor * size.max(1.0),
        };
        if size > UNUSUAL {
            // Large inputs cost more for each row, as they spill, so it takes twice the evidence.
            return match lags(UNUSUAL * rules.multiplier) {
                true => Verdict::Slow(pace.remaining()),
                false if taken > rules.multiplier => Verdict::Skewed(bytes.max(attempt.work.bytes)),
                false => Verdict::Fine,
            };
        }
        // A small input's rate is mostly the cost of starting a task.
        let small = pace.size.is_some_and(|size| size * UNUSUAL < 1.0) && taken <= 1.0;
        let early = pace.comparable && !small && lags(rules.multiplier);
        let late = overdue && measured && pace.lag * rules.rate_multiplier > 1.0;
        if early || late { Verdict::Slow(pace.remaining()) } else { Verdict::Fine }
    }
}
