//! The code of a Python stage: what the executor must know, then the steps as a pickle.

use bytes::Bytes;
use firesteel_sources::raw::PartSpec;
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

    /// `None` if the code is not a Python stage's.
    pub fn decode(code: &Bytes) -> Option<serde_json::Result<(Self, Bytes)>> {
        let header = code.strip_prefix(&[MARK])?.split(|byte| *byte == b'\n').next()?;
        Some(serde_json::from_slice(header).map(|own| (own, code.slice(header.len() + 2..))))
    }
}
