//! The scheduler's settings, checked against each other.

use std::time::Duration;

use firesteel_settings::{InvalidSetting, Settings, known};

/// One application's scheduling policy, checked.
#[derive(Debug, Clone)]
pub struct Config {
    pub(crate) retries: Retries,
    pub(crate) fair: bool,
    pub(crate) locality: LocalityWaits,
    pub(crate) speculation: Option<Speculation>,
    pub(crate) exclusion: Exclusion,
    pub(crate) allocation: Option<Allocation>,
    pub(crate) decommission: Decommission,
    /// Attempts that an executor may hold beyond its slots, for each slot.
    /// Unset, it follows the length of the tasks.
    pub(crate) queue_per_slot: Option<u32>,
    pub(crate) executor_timeout: Duration,
    pub(crate) revive_interval: Duration,
    pub(crate) starvation_timeout: Duration,
    pub(crate) barrier_check_interval: Duration,
    pub(crate) barrier_checks: u32,
    pub(crate) fewer_tasks_after_oom: bool,
    /// The slots that a new executor is expected to have.
    pub(crate) executor_slots: u32,
}

#[derive(Debug, Clone)]
pub(crate) struct Retries {
    pub task_attempts: u32,
    /// Stage retries that a task's own errors earn. None when the program sets `task.maxFailures`.
    pub ladder: Option<u32>,
    pub consecutive_stage_attempts: u32,
    pub stage_attempts: u32,
    pub unregister_host: bool,
    pub ignore_decommission_fetch_failure: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct LocalityWaits {
    pub process: Duration,
    pub node: Duration,
    pub rack: Duration,
    pub legacy_reset: bool,
    pub for_reducers: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Speculation {
    pub interval: Duration,
    pub quantile: f64,
    pub multiplier: f64,
    pub min_runtime: Duration,
    pub duration_threshold: Option<Duration>,
    /// Whether tasks are judged by their rate of progress.
    pub by_rate: bool,
    pub rate_multiplier: f64,
    /// How long a speculation pod is expected to take to start.
    pub pod_start: Duration,
}

/// Failed tasks that bar an executor, and what bars a whole host.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub executor: u32,
    pub host: u32,
}

#[derive(Debug, Clone)]
pub(crate) struct Exclusion {
    pub in_task_sets: bool,
    pub in_application: bool,
    pub task: Limits,
    pub stage: Limits,
    pub application: Limits,
    pub timeout: Duration,
    pub on_fetch_failure: bool,
    pub kill: bool,
    pub decommission: bool,
    pub unschedulable_timeout: Duration,
}

#[derive(Debug, Clone)]
pub(crate) struct Allocation {
    pub min: u32,
    pub initial: u32,
    pub max: u32,
    pub ratio: f64,
    pub backlog_timeout: Duration,
    pub sustained_backlog_timeout: Duration,
    pub idle_timeout: Duration,
    pub cached_idle_timeout: Duration,
    /// How long an idle executor stays for shuffles that no job is using; None without tracking.
    pub shuffle_timeout: Option<Duration>,
}

#[derive(Debug, Clone)]
pub(crate) struct Decommission {
    /// Idle executors hand over their output before they go.
    pub when_idle: bool,
    pub hand_over: bool,
    pub kill_interval: Option<Duration>,
    pub force_kill_timeout: Option<Duration>,
}

type Checked<T> = Result<T, InvalidSetting>;

impl Config {
    /// Reads every scheduling setting, and refuses those that are malformed or contradictory.
    pub fn from_settings(settings: &Settings) -> Checked<Self> {
        let retries = Retries::read(settings)?;
        let decommission = Decommission::read(settings)?;
        let fair =
            settings.value_as(known::SCHEDULER_MODE, |mode| match &*mode.to_uppercase() {
                "FIFO" => Ok(false),
                "FAIR" => Ok(true),
                _ => Err("expected FIFO or FAIR"),
            })?;
        let cores = settings.value(known::EXECUTOR_CORES)?;
        Ok(Self {
            fair,
            locality: LocalityWaits::read(settings)?,
            speculation: Speculation::read(settings)?,
            exclusion: Exclusion::read(settings, retries.task_attempts)?,
            allocation: Allocation::read(settings, &decommission)?,
            queue_per_slot: settings.given(known::QUEUE_PER_SLOT)?,
            executor_timeout: settings.value(known::EXECUTOR_TIMEOUT)?,
            revive_interval: settings.value(known::REVIVE_INTERVAL)?,
            starvation_timeout: settings.value(known::STARVATION_TIMEOUT)?,
            barrier_check_interval: settings.value(known::BARRIER_CHECK_INTERVAL)?,
            barrier_checks: settings.value(known::BARRIER_CHECKS)?,
            fewer_tasks_after_oom: settings.value(known::FEWER_TASKS_AFTER_OOM)?,
            executor_slots: (cores / settings.value(known::TASK_CORES)?).max(1),
            retries,
            decommission,
        })
    }

    /// The executors to start with under dynamic allocation; `None` if that is off.
    pub fn initial_executors(&self) -> Option<u32> {
        self.allocation.as_ref().map(|allocation| allocation.initial)
    }
}

impl Retries {
    fn read(settings: &Settings) -> Checked<Self> {
        let ladder = settings.value(known::STAGE_RETRIES)?;
        let consecutive_stage_attempts = settings.value(known::CONSECUTIVE_STAGE_ATTEMPTS)?;
        let stage_attempts = settings.given(known::STAGE_ATTEMPTS)?.unwrap_or(u32::MAX);
        Ok(Self {
            task_attempts: settings.value(known::TASK_ATTEMPTS)?,
            ladder: settings.given(known::TASK_ATTEMPTS)?.is_none().then_some(ladder),
            consecutive_stage_attempts,
            stage_attempts: stage_attempts.max(consecutive_stage_attempts),
            unregister_host: settings.value(known::UNREGISTER_HOST)?,
            ignore_decommission_fetch_failure: settings.value(known::IGNORE_DRAIN_FAILURES)?,
        })
    }
}

impl LocalityWaits {
    fn read(settings: &Settings) -> Checked<Self> {
        let wait = settings.value(known::LOCALITY_WAIT)?;
        Ok(Self {
            process: settings.given(known::PROCESS_WAIT)?.unwrap_or(wait),
            node: settings.given(known::NODE_WAIT)?.unwrap_or(wait),
            rack: settings.given(known::RACK_WAIT)?.unwrap_or(wait),
            legacy_reset: settings.value(known::LEGACY_WAIT_RESET)?,
            for_reducers: settings.value(known::REDUCE_LOCALITY)?,
        })
    }
}

impl Speculation {
    fn read(settings: &Settings) -> Checked<Option<Self>> {
        let speculation = Self {
            interval: settings.value(known::SPECULATION_INTERVAL)?,
            quantile: settings.value(known::SPECULATION_QUANTILE)?,
            multiplier: settings.value(known::SPECULATION_MULTIPLIER)?,
            min_runtime: settings.value(known::SPECULATION_MIN_RUNTIME)?,
            duration_threshold: settings.given(known::SPECULATION_DURATION)?,
            by_rate: settings.value(known::SPECULATION_BY_RATE)?,
            rate_multiplier: settings.value(known::SPECULATION_RATE)?,
            pod_start: settings.value(known::SPECULATION_POD_START)?,
        };
        Ok(settings.value(known::SPECULATION)?.then_some(speculation))
    }
}

impl Exclusion {
    pub fn is_on(&self) -> bool {
        self.in_task_sets || self.in_application
    }

    fn read(settings: &Settings, task_attempts: u32) -> Checked<Self> {
        let enabled = settings.value(known::EXCLUDE)?;
        let limits = |executor, host| {
            Ok(Limits { executor: settings.value(executor)?, host: settings.value(host)? })
        };
        let exclusion = Self {
            in_task_sets: settings.given(known::EXCLUDE_IN_STAGES)?.unwrap_or(enabled),
            in_application: settings.given(known::EXCLUDE_IN_APPLICATION)?.unwrap_or(enabled),
            task: limits(known::TASK_FAILURES_PER_EXECUTOR, known::TASK_FAILURES_PER_NODE)?,
            stage: limits(known::STAGE_FAILURES_PER_EXECUTOR, known::STAGE_EXECUTORS_PER_NODE)?,
            application: limits(known::FAILURES_PER_EXECUTOR, known::EXECUTORS_PER_NODE)?,
            timeout: settings.value(known::EXCLUSION_TIMEOUT)?,
            on_fetch_failure: settings.value(known::EXCLUDE_ON_FETCH_FAILURE)?,
            kill: settings.value(known::KILL_EXCLUDED)?,
            decommission: settings.value(known::DRAIN_EXCLUDED)?,
            unschedulable_timeout: settings.value(known::UNSCHEDULABLE_TIMEOUT)?,
        };
        if exclusion.is_on() && exclusion.task.host >= task_attempts {
            let (per_node, attempts) =
                (known::TASK_FAILURES_PER_NODE.key, known::TASK_ATTEMPTS.key);
            let reason = format!(
                "{per_node} ({}) must be below {attempts} ({task_attempts}), or one bad node could \
                 fail a job",
                exclusion.task.host
            );
            let culprit = if settings.get(per_node).is_some() { per_node } else { attempts };
            return Err(settings.invalid(culprit, reason));
        }
        Ok(exclusion)
    }
}

impl Allocation {
    fn read(settings: &Settings, decommission: &Decommission) -> Checked<Option<Self>> {
        if !settings.value(known::DYNAMIC_ALLOCATION)? {
            return Ok(None);
        }
        let min = settings.value(known::MIN_EXECUTORS)?;
        let max = settings.given(known::MAX_EXECUTORS)?.unwrap_or(i32::MAX as u32);
        if min > max {
            let reason = format!("maxExecutors is only {max}");
            return Err(settings.invalid(known::MIN_EXECUTORS.key, reason));
        }
        let fixed = settings.given(known::EXECUTORS)?.unwrap_or(0);
        let tracking = settings.value(known::SHUFFLE_TRACKING)?;
        if !(tracking || decommission.when_idle && decommission.hand_over) {
            let reason = "dynamic allocation would lose shuffle output; it needs shuffle tracking \
                          or spark.decommission.enabled";
            return Err(settings.invalid(known::SHUFFLE_TRACKING.key, reason));
        }
        let backlog_timeout = settings.value(known::BACKLOG_TIMEOUT)?;
        let sustained = settings.given(known::SUSTAINED_BACKLOG_TIMEOUT)?;
        let or_never = |span| settings.given(span).map(|span| span.unwrap_or(Duration::MAX));
        Ok(Some(Self {
            min,
            initial: settings.value(known::INITIAL_EXECUTORS)?.max(fixed).clamp(min, max),
            max,
            ratio: settings.value(known::ALLOCATION_RATIO)?,
            backlog_timeout,
            sustained_backlog_timeout: sustained.unwrap_or(backlog_timeout),
            idle_timeout: settings.value(known::IDLE_TIMEOUT)?,
            cached_idle_timeout: or_never(known::CACHED_IDLE_TIMEOUT)?,
            shuffle_timeout: tracking.then_some(or_never(known::SHUFFLE_TIMEOUT)?),
        }))
    }
}

impl Decommission {
    fn read(settings: &Settings) -> Checked<Self> {
        Ok(Self {
            when_idle: settings.value(known::DRAIN_WHEN_IDLE)?,
            hand_over: settings.value(known::HAND_OVER)?
                && settings.value(known::HAND_OVER_SHUFFLES)?,
            kill_interval: settings.given(known::KILL_INTERVAL)?,
            force_kill_timeout: settings.given(known::FORCE_KILL_TIMEOUT)?,
        })
    }
}
