//! Kubeflow's state machine, as pure functions of the status and the spec.

use std::num::NonZeroU32;
use std::time::Duration;

use firesteel_crds::{
    ApplicationState, Engine, ExecutorState, RestartType, SparkApplicationStatus, State,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use uuid::Uuid;

use super::manifest::LifecycleSpec;
use crate::alarm::Alarm;

const DEFAULT_RETRY_SECONDS: u32 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Stay,
    Enter(State),
    Submit,
    /// The state depends on the driver.
    Follow,
    /// Its time to live is over.
    Delete,
}

pub fn next(
    status: &SparkApplicationStatus,
    lifecycle_spec: &LifecycleSpec,
    has_pods: bool,
    alarm: &mut Alarm,
) -> Step {
    let (state, restart) = (status.application_state.state, &lifecycle_spec.restart);
    if status.spec_checksum.as_ref().is_some_and(|checksum| *checksum != lifecycle_spec.checksum) {
        return Step::Enter(State::Invalidating);
    }
    let once_empty = |step| if has_pods { Step::Stay } else { step };
    let mut retry = |attempts, retries: Option<u32>, interval: Option<NonZeroU32>, step| {
        let is_allowed = match restart.kind {
            Some(RestartType::Always) => true,
            Some(RestartType::OnFailure) => attempts <= retries.unwrap_or(0),
            Some(RestartType::Never) | None => false,
        };
        let interval = interval.map_or(DEFAULT_RETRY_SECONDS, NonZeroU32::get);
        let wait = Duration::from_secs(u64::from(interval) * u64::from(status.submission_attempts));
        match &status.last_submission_attempt_time {
            _ if !is_allowed => Step::Enter(State::Failed),
            Some(Time(last)) if !alarm.has_passed(wait, *last) => Step::Stay,
            _ => step,
        }
    };
    match state {
        State::Completed | State::Failed => {
            match (lifecycle_spec.time_to_live, &status.termination_time) {
                (Some(wait), Some(Time(end))) if alarm.has_passed(wait, *end) => Step::Delete,
                _ => Step::Stay,
            }
        }
        State::Succeeding if restart.kind != Some(RestartType::Always) => {
            Step::Enter(State::Completed)
        }
        State::Suspending => once_empty(Step::Enter(State::Suspended)),
        State::Suspended if lifecycle_spec.suspend => Step::Stay,
        State::Suspended => Step::Enter(State::Resuming),
        _ if lifecycle_spec.suspend => Step::Enter(State::Suspending),
        State::New | State::PendingRerun | State::Resuming => once_empty(Step::Submit),
        State::Submitted | State::Running | State::Unknown => Step::Follow,
        State::Succeeding | State::Invalidating => Step::Enter(State::PendingRerun),
        State::Failing => retry(
            status.execution_attempts,
            restart.on_failure_retries,
            restart.on_failure_retry_interval,
            Step::Enter(State::PendingRerun),
        ),
        State::SubmissionFailed => retry(
            status.submission_attempts,
            restart.on_submission_failure_retries,
            restart.on_submission_failure_retry_interval,
            Step::Submit,
        ),
    }
}

/// Takes a status that Kubeflow's operator wrote as being about the spec as it stands.
pub fn adopt(status: &mut SparkApplicationStatus, lifecycle_spec: &LifecycleSpec) {
    let state = status.application_state.state;
    let has_run = state.is_active() || keeps_driver(state);
    if has_run && status.spec_checksum.is_none() {
        status.spec_checksum = Some(lifecycle_spec.checksum.clone());
        status.engine = Some(Engine::Jvm);
        status.engine_reason = Some("Kubeflow's operator submitted it".into());
    }
}

/// Begins a submission, with new ids.
pub fn submit(status: &mut SparkApplicationStatus, lifecycle_spec: &LifecycleSpec, now: Timestamp) {
    *status = SparkApplicationStatus {
        application_state: ApplicationState { state: State::Submitted, error_message: None },
        spark_application_id: Some(format!("spark-{}", Uuid::new_v4().simple())),
        submission_id: Some(Uuid::new_v4().to_string()),
        last_submission_attempt_time: Some(Time(now)),
        submission_attempts: status.submission_attempts.saturating_add(1),
        execution_attempts: status.execution_attempts,
        spec_checksum: Some(lifecycle_spec.checksum.clone()),
        ..Default::default()
    };
}

/// For a state in which no run is active.
pub fn enter(status: &mut SparkApplicationStatus, state: State, now: Timestamp) {
    status.waiting_for = None;
    for executor in status.executor_state.values_mut().filter(|state| !state.has_ended()) {
        *executor = ExecutorState::Completed;
    }
    match state {
        State::Succeeding | State::Failing | State::Failed => {
            status.termination_time.get_or_insert(Time(now));
        }
        State::Invalidating => {
            (status.submission_attempts, status.execution_attempts) = (0, 0);
            status.spec_checksum = None;
        }
        // Whatever the spec is on resuming, it runs from scratch.
        State::Suspending => status.spec_checksum = None,
        State::PendingRerun | State::Suspended => {
            *status = SparkApplicationStatus {
                last_submission_attempt_time: status.last_submission_attempt_time.take(),
                submission_attempts: status.submission_attempts,
                execution_attempts: status.execution_attempts,
                spec_checksum: status.spec_checksum.take(),
                ..Default::default()
            };
        }
        _ => {}
    }
    status.application_state.state = state;
}

/// Whether the last run's driver pod stays, for its log.
pub fn keeps_driver(state: State) -> bool {
    matches!(state, State::Succeeding | State::Failing) || state.is_final()
}
