//! What tasks keep or fetch besides shuffles: cached partitions, and the program's files.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use firesteel_protocol::control::Peer;

use crate::ledger::SharedLedger;

pub(crate) enum Content {
    /// The executors that have stored each partition. They may have lost it since.
    Cached(HashMap<u32, Vec<Peer>>),
    /// With the range of each partition.
    Blob(Arc<File>, Vec<Range<u64>>),
}

/// Executors delete their copies when the last clone is dropped.
#[derive(Clone)]
pub struct Shared(Arc<Held>);

struct Held {
    id: u64,
    ledger: SharedLedger,
}

impl Shared {
    pub(crate) fn new(id: u64, content: Content, ledger: &SharedLedger) -> Self {
        ledger.lock().shared.insert(id, content);
        Self(Arc::new(Held { id, ledger: Arc::clone(ledger) }))
    }

    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// Lets go of the content now, though lineage still names it.
    pub fn release(&self) {
        self.0.ledger.lock().release_shared(self.0.id);
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.ledger.lock().release_shared(self.id);
    }
}
