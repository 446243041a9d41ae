//! The code of a Python stage: what the executor must know, then what the worker must.

use bytes::Bytes;
use firesteel_storage::raw::PartSpec;
use serde::{Deserialize, Serialize};

use crate::distributed::Distributed;

/// No protobuf message starts with this, so it tells these stages from SQL's.
const MARK: u8 = 0;

#[derive(Serialize, Deserialize)]
pub struct StageHeader {
    /// Each with its blob.
    pub files: Vec<(u64, Distributed)>,
    /// The accumulator that carries the updates of all the program's.
    pub updates: u64,
    /// Where the output goes, if not to a shuffle or the driver.
    pub part: Option<PartSpec>,
}

impl StageHeader {
    pub fn encode(&self, steps: &[u8]) -> serde_json::Result<Bytes> {
        Ok([&[MARK], &serde_json::to_vec(self)?[..], b"\n", steps].concat().into())
    }

    pub fn starts(code: &[u8]) -> bool {
        code.first() == Some(&MARK)
    }

    pub fn decode(code: &Bytes) -> serde_json::Result<(Self, Bytes)> {
        let header = code
            .get(1..)
            .unwrap_or_default()
            .split(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        serde_json::from_slice(header).map(|own| (own, code.slice(header.len() + 2..)))
    }
}
