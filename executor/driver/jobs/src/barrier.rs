//! Where the tasks of a barrier stage wait for each other.

use std::collections::BTreeMap;

use firesteel_protocol::data::Arrival;
use tokio::sync::watch;

/// The messages of the latest round. A task reaches a round only once all have reached the last.
#[derive(Default)]
pub(crate) struct Barrier {
    /// The stage attempt, and the round within it.
    round: (u32, u32),
    messages: watch::Sender<BTreeMap<u32, String>>,
}

impl Barrier {
    /// Resolves to every task's message. Either step gives `None` if the attempt has been replaced.
    pub fn arrive(
        &mut self,
        arrival: Arrival,
    ) -> Option<impl Future<Output = Option<Vec<String>>> + use<>> {
        let Arrival { stage_attempt, round, partition, tasks, message, .. } = arrival;
        // A new scheduler numbers attempts from 0 again, so any other attempt replaces this one.
        if self.round.0 != stage_attempt || self.round.1 < round || round == 0 && self.round.1 > 0 {
            *self = Self { round: (stage_attempt, round), ..Self::default() };
        }
        (self.round.1 == round).then_some(())?;
        self.messages.send_modify(|messages| drop(messages.insert(partition, message)));
        let mut messages = self.messages.subscribe();
        Some(async move {
            let all = messages.wait_for(|so_far| so_far.len() == tasks as usize).await.ok()?;
            Some(all.values().cloned().collect())
        })
    }
}
