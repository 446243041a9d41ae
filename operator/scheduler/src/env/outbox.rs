//! The actions that the current event has caused.

use firesteel_protocol::control::{ErrorDetail, happening, to_driver, to_executor};

use crate::{Action, ExecutorId, Observation, Warning};

/// A task's error can be any length; the scheduler keeps and repeats this many bytes of it.
const SUMMARY_BYTES: usize = 8 << 10;

#[derive(Default)]
pub(crate) struct Outbox {
    pub actions: Vec<Action>,
}

impl Outbox {
    pub fn ask_host(&mut self, action: Action) {
        self.actions.push(action);
    }

    pub fn tell_driver(&mut self, message: to_driver::Message) {
        self.actions.push(Action::ToDriver(message));
    }

    pub fn tell(&mut self, executor: ExecutorId, message: to_executor::Message) {
        self.actions.push(Action::ToExecutor(executor, message));
    }

    pub fn observe(&mut self, observation: Observation) {
        self.actions.push(Action::Observe(observation));
    }

    pub fn chronicle(&mut self, happening: happening::Kind) {
        self.actions.push(Action::Chronicle(happening));
    }

    pub fn warn(&mut self, reason: &'static str, message: String) {
        self.tell_driver(to_driver::Message::Warning(message.clone()));
        self.actions.push(Action::Warn(Warning { reason, message }));
    }
}

/// The start of a message that a pod wrote.
pub(crate) fn summary(message: &str) -> &str {
    &message[..message.floor_char_boundary(SUMMARY_BYTES)]
}

/// Whether a task's detail is small enough to keep and pass on.
pub(crate) fn is_brief(detail: &ErrorDetail) -> bool {
    let parameters = detail.parameters.iter().map(|(name, value)| 8 + name.len() + value.len());
    detail.condition.len() + detail.python_exception.len() + parameters.sum::<usize>()
        <= SUMMARY_BYTES
}
