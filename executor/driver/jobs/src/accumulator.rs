//! Values that tasks add to and the driver reads. Each partition of a stage counts once.

use std::sync::mpsc;

use bytes::Bytes;

use crate::ledger::SharedLedger;

/// Adds a task's update to the value, or says why it cannot.
pub type Merge<T> = fn(&mut T, Bytes) -> Result<(), String>;

/// A value that tasks add to and the driver reads. Updates are ignored once it is dropped.
pub struct Accumulator<T> {
    id: u64,
    value: T,
    merge: Merge<T>,
    updates: mpsc::Receiver<Bytes>,
    ledger: SharedLedger,
}

impl<T> Accumulator<T> {
    pub(crate) fn new(id: u64, value: T, merge: Merge<T>, ledger: SharedLedger) -> Self {
        let (sender, updates) = mpsc::channel();
        ledger.lock().accumulators.insert(id, sender);
        Self { id, value, merge, updates, ledger }
    }

    /// The id by which tasks name it in `Task::accumulate`.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The value with every update so far. An update that cannot be merged is logged and left out.
    pub fn value(&mut self) -> &mut T {
        for update in self.updates.try_iter() {
            if let Err(cause) = (self.merge)(&mut self.value, update) {
                tracing::error!("accumulator {} lost an update: {cause}", self.id);
            }
        }
        &mut self.value
    }
}

impl<T> Drop for Accumulator<T> {
    fn drop(&mut self) {
        self.ledger.lock().accumulators.remove(&self.id);
    }
}
