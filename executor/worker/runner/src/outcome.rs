//! How an attempt's ending is told to the scheduler and to the log.

use std::any::Any;

use firesteel_protocol::control::ended::Outcome;
use firesteel_protocol::control::{self, ErrorDetail, Failure, Killed, Launch};

use crate::{FetchFailure, TaskError};

/// A message can quote a value of any size, and the operator keeps it.
const MAX_ERROR_BYTES: usize = 16 << 10;
const MAX_PARAMETER_BYTES: usize = 1 << 10;

/// Also for an attempt that the driver had no use for.
pub const KILLED: Outcome = Outcome::Killed(Killed {});

pub fn of(ending: Result<Outcome, TaskError>) -> Outcome {
    match ending {
        Ok(outcome) => outcome,
        Err(TaskError::Failed { mut message, repeats, detail }) => {
            if message.len() > MAX_ERROR_BYTES {
                message.replace_range(message.floor_char_boundary(MAX_ERROR_BYTES).., "…");
            }
            Outcome::Failure(Failure {
                message,
                repeats,
                refused: false,
                detail: detail.map(|detail| abridged(*detail)),
            })
        }
        Err(TaskError::FetchFailed(FetchFailure { shuffle, map, executor, message })) => {
            Outcome::FetchFailure(control::FetchFailure { shuffle, map, executor, message })
        }
    }
}

fn abridged(mut detail: ErrorDetail) -> ErrorDetail {
    for text in detail.parameters.values_mut().chain([&mut detail.python_exception]) {
        text.truncate(text.floor_char_boundary(MAX_PARAMETER_BYTES));
    }
    detail
}

pub fn panicked(panic: &(dyn Any + Send)) -> TaskError {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let text = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
    TaskError::failed(format!("the task panicked: {}", text.unwrap_or("no message")))
}

pub fn log(launch: &Launch, outcome: &Outcome) {
    let Launch { partition, stage_id, stage_attempt, attempt_number, .. } = launch;
    let task =
        format_args!("task {partition}.{attempt_number} of stage {stage_id}.{stage_attempt}");
    match outcome {
        Outcome::Success(_) => tracing::debug!("{task} succeeded"),
        Outcome::Killed(_) => tracing::debug!("{task} was killed"),
        Outcome::Failure(Failure { message, .. }) => tracing::info!("{task} failed: {message}"),
        Outcome::FetchFailure(control::FetchFailure { shuffle, map, message, .. }) => {
            tracing::info!("{task} could not read output {map} of shuffle {shuffle}: {message}");
        }
    }
}
