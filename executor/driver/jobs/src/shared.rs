//! What tasks keep or fetch besides shuffles: cached partitions, and the program's files.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use firesteel_protocol::control::Peer;

use crate::Premise;
use crate::ledger::SharedLedger;
use crate::revision::Contents;

pub(crate) enum Content {
    /// The executors that have stored each partition. They may have lost it since.
    Cached(HashMap<u32, Vec<Peer>>, Arc<Contents>),
    /// A file, with the range of each partition.
    Blob(Arc<File>, Vec<Range<u64>>),
}

/// A handle on a cache or a blob. Executors delete their copies when the last clone is dropped.
#[derive(Clone)]
pub struct Shared(Arc<SharedState>);

struct SharedState {
    id: u64,
    contents: Arc<Contents>,
    /// Of a cache: the shuffles that its blocks are computed from, as they were at its first use.
    input_premises: OnceLock<Vec<Premise>>,
    ledger: SharedLedger,
}

impl Shared {
    pub(crate) fn new(id: u64, content: Content, ledger: &SharedLedger) -> Self {
        let contents = match &content {
            Content::Cached(_, contents) => Arc::clone(contents),
            Content::Blob(..) => Arc::default(),
        };
        ledger.lock().shared.insert(id, content);
        let (input_premises, ledger) = (OnceLock::new(), Arc::clone(ledger));
        Self(Arc::new(SharedState { id, contents, input_premises, ledger }))
    }

    pub(crate) fn contents(&self) -> &Arc<Contents> {
        &self.0.contents
    }

    pub(crate) fn input_premises(&self) -> &OnceLock<Vec<Premise>> {
        &self.0.input_premises
    }

    /// Seals a cache as [`Shuffle::seal`](crate::Shuffle::seal) does a shuffle, if all its
    /// `partitions` have been computed. Otherwise gives those that have not.
    pub fn seal(&self, name: &str, partitions: u32) -> Vec<u32> {
        let missing = self.0.contents.missing(partitions);
        if missing.is_empty() {
            self.0.contents.seal(name);
        }
        missing
    }

    /// The id by which tasks fetch or store its partitions.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// Lets go of the content now, though lineage still names it.
    pub fn release(&self) {
        self.0.ledger.lock().release_shared(self.0.id);
    }
}

impl Drop for SharedState {
    fn drop(&mut self) {
        self.ledger.lock().release_shared(self.id);
    }
}
