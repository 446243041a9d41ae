//! What the driver keeps for the scheduler, so that two versions of an output are never mixed.

use std::collections::VecDeque;

use firesteel_protocol::control::{Record, StageKey, to_driver};

use super::{IdGenerator, Outbox};

/// A stage's generation, and the versions of its input that the generation is computed from.
#[derive(Debug, Clone, Default)]
pub(crate) struct Basis {
    pub generation: u32,
    /// Empty if the generation has not started, or if its input cannot vary.
    pub inputs: Vec<u64>,
    /// The record that states this. No task starts before the driver has answered it.
    pub serial: u64,
}

impl From<Record> for Basis {
    fn from(record: Record) -> Self {
        Self { generation: record.generation, inputs: record.fingerprints, serial: 0 }
    }
}

pub(crate) struct Records {
    serials: IdGenerator,
    unanswered: VecDeque<Record>,
}

impl Records {
    pub fn new(term: u32) -> Self {
        Self { serials: IdGenerator::new(term, 1), unanswered: VecDeque::new() }
    }

    pub fn write(&mut self, out: &mut Outbox, stage: StageKey, basis: &mut Basis) {
        basis.serial = self.serials.mint();
        let record = Record {
            serial: basis.serial,
            stage: Some(stage),
            generation: basis.generation,
            fingerprints: basis.inputs.clone(),
        };
        out.tell_driver(to_driver::Message::Record(record.clone()));
        self.unanswered.push_back(record);
    }

    pub fn answered(&mut self, serial: u64) {
        self.unanswered.retain(|record| record.serial != serial);
    }

    pub fn resend(&self, out: &mut Outbox) {
        for record in &self.unanswered {
            out.tell_driver(to_driver::Message::Record(record.clone()));
        }
    }

    /// Whether this record and all before it have been answered.
    pub fn in_force(&self, serial: u64) -> bool {
        self.unanswered.front().is_none_or(|oldest| serial < oldest.serial)
    }

    pub fn all_in_force(&self) -> bool {
        self.unanswered.is_empty()
    }
}
