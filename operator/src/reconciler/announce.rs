//! The events and metrics that follow from a change of status. Their names are Kubeflow's.

use firesteel_crds::{ExecutorState, SparkApplicationStatus, State};

use crate::events::{Journal, Note};
use crate::metrics::Series;

pub fn announce(
    (old, new): (&SparkApplicationStatus, &SparkApplicationStatus),
    journal: &mut Journal,
    metrics: &Series,
) {
    let (from, to) = (old.application_state.state, new.application_state.state);
    if from != to || old.submission_id != new.submission_id {
        tracing::info!("{from:?} becomes {to:?}");
        metrics.count_transition(from, new);
        of_state(new).into_iter().for_each(|note| journal.write(note));
    }
    if let (None, Some(reason)) = (&old.waiting_for, &new.waiting_for) {
        journal.write_unless_flooded(Note::normal("SparkApplicationWaiting", reason));
    }
    let changed = new
        .executor_state
        .iter()
        .filter(|(pod, state)| old.executor_state.get(*pod) != Some(state));
    for (pod, &state) in changed {
        metrics.count_executor(state);
        let message = format!("Executor {pod} is {}", format!("{state:?}").to_lowercase());
        let note = Note::normal(format!("SparkExecutor{state:?}"), message);
        // The run reports a failure itself, with the cause.
        if state != ExecutorState::Failed {
            journal.write_unless_flooded(note);
        }
    }
}

fn of_state(status: &SparkApplicationStatus) -> Option<Note> {
    let error = status.application_state.error_message.as_deref().unwrap_or_default();
    let driver = status.driver_info.pod_name.as_deref().unwrap_or_default();
    let of_application =
        |reason, message| Note::normal(format!("SparkApplication{reason}"), message);
    Some(match status.application_state.state {
        State::Submitted => {
            let engine = status.engine.zip(status.engine_reason.as_ref());
            let why =
                engine.map(|(engine, reason)| format!(" to the {engine} engine, as {reason}"));
            let message = format!("The application is submitted{}", why.unwrap_or_default());
            Note::normal("SparkApplicationSubmitted", message)
        }
        State::Running => Note::normal("SparkDriverRunning", format!("Driver {driver} is running")),
        State::Succeeding => {
            Note::normal("SparkDriverCompleted", format!("Driver {driver} completed"))
        }
        State::Failing => Note::warning("SparkDriverFailed", error),
        State::Completed => of_application("Completed", "The application completed"),
        State::Failed => Note::warning("SparkApplicationFailed", error),
        State::SubmissionFailed => Note::warning("SparkApplicationSubmissionFailed", error),
        State::PendingRerun => {
            of_application("PendingRerun", "It runs again once its pods are gone")
        }
        State::Suspending => of_application("Suspending", "Its pods are being stopped"),
        State::Suspended => of_application("Suspended", "The application is suspended"),
        State::Resuming => of_application("Resuming", "It starts from scratch"),
        State::Unknown => Note::warning("SparkDriverUnknown", "The driver's state is unknown"),
        State::New | State::Invalidating => return None,
    })
}
