//! What the status says about executors. Every list in it is bounded.

use std::collections::HashSet;

use firesteel_crds::{ExecutorState, SparkApplicationStatus};

use super::member::Member;
use crate::cluster::{ContainerFailure, ObservedPod, Phase};
use crate::events::Note;

const MAX_EXECUTORS: usize = 1000;
const MAX_OUT_OF_MEMORY: usize = 10;

pub fn has_ended(status: &SparkApplicationStatus, pod: &str) -> bool {
    status.executor_state.get(pod).is_some_and(|state| state.has_ended())
}

/// Speculation pods stay out, as tools compare the entries with `executor.instances`.
pub fn state(status: &mut SparkApplicationStatus, member: &Member, state: ExecutorState) {
    if member.request.is_none() {
        enter(status, &member.name, state);
    }
}

fn enter(status: &mut SparkApplicationStatus, pod: &str, state: ExecutorState) {
    let states = &mut status.executor_state;
    let has_room = |states: &mut std::collections::BTreeMap<String, ExecutorState>| {
        states.len() < MAX_EXECUTORS
            || states.extract_if(.., |_, state| state.has_ended()).next().is_some()
    };
    if states.contains_key(pod) || has_room(states) {
        states.insert(pod.to_owned(), state);
    }
}

/// The executors that a JVM's driver makes. It deletes those that it no longer needs.
pub fn of_spark(status: &mut SparkApplicationStatus, pods: &[ObservedPod]) {
    let executors =
        || pods.iter().map(|observed| &observed.pod).filter(|pod| pod.executor.is_some());
    for pod in executors() {
        let state = match pod.phase {
            _ if has_ended(status, &pod.name) => continue,
            Phase::Failed(_) if pod.deletion.is_none() => ExecutorState::Failed,
            Phase::Succeeded | Phase::Failed(_) => ExecutorState::Completed,
            Phase::Starting(_) => ExecutorState::Pending,
            Phase::Running | Phase::Restarting(_) => ExecutorState::Running,
        };
        enter(status, &pod.name, state);
    }
    vanished(status, executors().map(|pod| &pod.name), ExecutorState::Completed);
}

/// Marks the pods that went while no operator was watching.
pub fn vanished<'a>(
    status: &mut SparkApplicationStatus,
    present: impl Iterator<Item = &'a String>,
    fate: ExecutorState,
) {
    let present: HashSet<_> = present.collect();
    for (name, state) in &mut status.executor_state {
        if !state.has_ended() && !present.contains(name) {
            *state = fate;
        }
    }
}

/// Enters the death if it was for want of memory, and gives its event.
pub fn death(status: &mut SparkApplicationStatus, pod: &str, death: &ContainerFailure) -> Note {
    let message = format!("pod {pod}: {death}");
    if death.out_of_memory.is_none() {
        return Note::warning("SparkExecutorRestarted", message);
    }
    let lines = &mut status.out_of_memory;
    lines.retain(|line| *line != message);
    lines.push(message.clone());
    lines.drain(..lines.len().saturating_sub(MAX_OUT_OF_MEMORY));
    Note::warning("OutOfMemory", message)
}
