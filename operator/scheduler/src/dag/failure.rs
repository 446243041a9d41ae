//! The retry ladder's upper rungs: a failed stage attempt is retried, or its jobs fail.

use firesteel_protocol::control::{ErrorDetail, JobEnded};

use std::collections::BTreeSet;
use std::time::Duration;

use super::stage::{History, Stage};
use super::{DagScheduler, StageId};
use crate::env::Env;
use crate::tasks::{Cause, SetFailure};
use crate::{Observation, Set};

/// Failures come in bursts, and one retry should answer them all.
const RETRY_DELAY: Duration = Duration::from_millis(200);

impl DagScheduler {
    /// The stage's attempt has stopped launching tasks.
    pub(super) fn attempt_failed(&mut self, env: &mut Env, failure: SetFailure) {
        let SetFailure { stage: id, cause, message, detail } = failure;
        let Some(stage) = self.stages.get_mut(&id) else { return };
        self.unsettled = true;
        let retries = &env.config.retries;
        let (retry, message) = match cause {
            Cause::Fatal => (false, message),
            Cause::Tasks { culprit, failures, earns_retry } => {
                for (partition, executor, host) in failures {
                    let failed_on = stage.history.failed_on.entry(partition).or_default();
                    if !failed_on.contains(&(executor, host)) {
                        failed_on.push((executor, host));
                    }
                }
                let retry = earns_retry && stage.history.retries < retries.ladder.unwrap_or(0);
                stage.history.retries += 1;
                (retry, format!("{message}{}", nodes_tried(env, stage, culprit)))
            }
            _ if stage.barrier && stage.key.result => (false, message),
            Cause::Barrier | Cause::Input { counted: true } => {
                stage.history.failures += 1;
                (stage.history.failures < retries.consecutive_stage_attempts, message)
            }
            Cause::Input { counted: false } => (true, message),
        };
        let attempts = stage.history.attempts;
        if !retry {
            let times =
                if attempts > 1 { format!(" after {attempts} attempts") } else { "".into() };
            let cause = format!("{stage} failed{times}: {message}");
            return self.abort_stage(env, id, &cause, detail);
        }
        stage.history.not_before = env.now + RETRY_DELAY;
        env.out.observe(Observation::StageRetried);
        let message = format!("{stage} failed in attempt {attempts} and is retried: {message}");
        env.out.warn("StageRetried", message);
        if stage.barrier {
            self.start_generation(env, id);
        }
    }

    /// Fails every job that still needs the stage.
    pub(super) fn abort_stage(
        &mut self,
        env: &mut Env,
        id: StageId,
        cause: &str,
        detail: Option<ErrorDetail>,
    ) {
        let Some(stage) = self.stages.get_mut(&id) else { return };
        stage.history = History { attempts: stage.history.attempts, ..History::default() };
        self.tasks.stop_stage(env, id, stage.key);
        let mut jobs = stage.jobs.clone();
        jobs.retain(|job| self.needs(env, *job, id));
        if !jobs.is_empty() {
            env.out.warn("StageAborted", cause.to_owned());
        }
        for job in jobs {
            self.end_job(
                env,
                JobEnded { job, error: Some(cause.to_owned()), detail: detail.clone() },
            );
        }
        self.unsettled = true;
    }

    fn needs(&self, env: &Env, job: u64, stage: StageId) -> bool {
        let mut stack = Vec::from_iter(self.goal_of(job).map(|goal| goal.id));
        let mut seen = Set::default();
        while let Some(id) = stack.pop() {
            if let Some(next) = self.stages.get(&id).filter(|_| seen.insert(id)) {
                stack.extend(self.missing_parents(env, next));
            }
        }
        seen.contains(&stage)
    }
}

fn nodes_tried(env: &Env, stage: &Stage, partition: u32) -> String {
    let places = stage.history.failed_on.get(&partition).into_iter().flatten();
    let hosts: BTreeSet<_> =
        places.map(|(_, host)| env.cluster.host(*host).name.as_str()).collect();
    match hosts.is_empty() {
        true => String::new(),
        false => format!(" (nodes tried: {})", Vec::from_iter(hosts).join(", ")),
    }
}
