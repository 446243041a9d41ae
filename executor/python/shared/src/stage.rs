//! The code of a Python stage: what the executor must know, then what the worker must.

use bytes::Bytes;
use firesteel_storage::raw::PartSpec;
use serde::{Deserialize, Serialize};

use crate::distributed::Distributed;

/// No protobuf message starts with this, so it tells these stages from SQL's.
const MARK: u8 = 0;

/// What the executor must know of a Python stage. The steps that follow it are for the worker
/// alone.
#[derive(Serialize, Deserialize)]
pub struct StageHeader {
    /// The files that the worker needs, each with the id of the driver's blob that holds it.
    pub files: Vec<(u64, Distributed)>,
    /// The id of the one accumulator that carries the updates of all the program's accumulators.
    pub updates: u64,
    /// Where the output goes, if not to a shuffle or the driver.
    pub part: Option<PartSpec>,
}

impl StageHeader {
    /// The stage's code: this header, and then the `steps`.
    pub fn encode(&self, steps: &[u8]) -> serde_json::Result<Bytes> {
        Ok([&[MARK], &serde_json::to_vec(self)?[..], b"\n", steps].concat().into())
    }

    /// Whether `code` is a Python stage's, and not a SQL stage's.
    pub fn starts(code: &[u8]) -> bool {
        code.first() == Some(&MARK)
    }

    /// Splits what [`Self::encode`] gave into the header and the steps. Refuses a malformed header.
    pub fn decode(code: &Bytes) -> serde_json::Result<(Self, Bytes)> {
        let header = code
            .get(1..)
            .unwrap_or_default()
            .split(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        serde_json::from_slice(header).map(|parsed| (parsed, code.slice(header.len() + 2..)))
    }
}
