//! What the status says about executors. Every list in it is bounded.

use std::collections::HashSet;

use firesteel_crds::{ExecutorState, SparkApplicationStatus};

use super::member::Member;
use crate::cluster::Death;
use crate::events::Note;

const MAX_EXECUTORS: usize = 1000;
const MAX_OUT_OF_MEMORY: usize = 10;

pub fn has_ended(status: &SparkApplicationStatus, pod: &str) -> bool {
    status.executor_state.get(pod).is_some_and(|state| state.has_ended())
}

/// Speculation pods stay out, as tools compare the entries with `executor.instances`.
pub fn state(status: &mut SparkApplicationStatus, member: &Member, state: ExecutorState) {
    let states = &mut status.executor_state;
    let has_room = |states: &mut std::collections::BTreeMap<String, ExecutorState>| {
        states.len() < MAX_EXECUTORS
            || states.extract_if(.., |_, it| it.has_ended()).next().is_some()
    };
    if member.request.is_none() && (states.contains_key(&member.name) || has_room(states)) {
        states.insert(member.name.clone(), state);
    }
}

/// Marks the pods that went while no operator was watching.
pub fn vanished<'a>(
    status: &mut SparkApplicationStatus,
    members: impl Iterator<Item = &'a Member>,
) {
    let names: HashSet<_> = members.map(|member| &member.name).collect();
    for (name, state) in &mut status.executor_state {
        if !state.has_ended() && !names.contains(name) {
            *state = ExecutorState::Failed;
        }
    }
}

/// Enters the death if it was for want of memory, and gives its event.
pub fn death(status: &mut SparkApplicationStatus, pod: &str, death: &Death) -> Note {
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
