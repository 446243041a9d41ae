//! The settings that say how a run treats its pods.

use std::num::NonZeroU32;
use std::time::Duration;

use firesteel_crds::Application;
use firesteel_settings::InvalidSetting;

const SECOND: Duration = Duration::from_secs(1);
const MILLISECOND: Duration = Duration::from_millis(1);

#[derive(Debug, Clone)]
pub struct Policy {
    /// The executors to start with.
    pub executors: u32,
    pub batch_size: u32,
    pub batch_delay: Duration,
    pub max_pending: u32,
    pub max_failures: usize,
    pub failure_validity: Option<Duration>,
    pub keeps_ended: bool,
    /// How long a pod may be held up by something that could be put right.
    pub start_timeout: Duration,
    /// How long the driver's node may be not ready.
    pub driver_timeout: Duration,
}

impl Policy {
    pub fn of(application: &Application) -> Result<Self, InvalidSetting> {
        let settings = &application.settings;
        let count =
            |key, default| settings.number(key).map(|count| count.map_or(default, NonZeroU32::get));
        let span =
            |key, unit, default| settings.duration(key, unit).map(|it| it.unwrap_or(default));
        let most = match application.dynamic_allocation {
            true => count("spark.dynamicAllocation.maxExecutors", u32::MAX)?,
            false => application.executors,
        };
        // Each failure takes a line of the status.
        let max_failures = most.saturating_mul(2).clamp(3, 1000) as usize;
        Ok(Self {
            executors: application.executors,
            batch_size: count("spark.kubernetes.allocation.batch.size", 20)?,
            batch_delay: span("spark.kubernetes.allocation.batch.delay", MILLISECOND, SECOND)?,
            max_pending: count("spark.kubernetes.allocation.maxPendingPods", u32::MAX)?,
            max_failures: settings.number("spark.executor.maxNumFailures")?.unwrap_or(max_failures),
            failure_validity: settings
                .duration("spark.executor.failuresValidityInterval", MILLISECOND)?,
            keeps_ended: keeps_ended_executors(application)?,
            start_timeout: span("spark.firesteel.pod.startTimeout", SECOND, 30 * SECOND)?,
            driver_timeout: span("spark.firesteel.driver.lostNodeTimeout", SECOND, 30 * SECOND)?,
        })
    }
}

pub fn keeps_ended_executors(application: &Application) -> Result<bool, InvalidSetting> {
    Ok(application.settings.flag("spark.kubernetes.executor.deleteOnTermination")? == Some(false))
}
