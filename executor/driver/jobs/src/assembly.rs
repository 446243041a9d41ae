//! Puts one attempt's chunks back together from its parcels.

use bytes::Bytes;
use firesteel_protocol::data::ChunkPiece;

#[derive(Default)]
pub(crate) struct Assembly {
    pub chunks: Vec<Bytes>,
    pub bytes: u64,
    /// The start of a chunk that goes on in the next piece.
    partial: Vec<u8>,
}

impl Assembly {
    /// A chunk that came in one piece is not copied.
    pub fn add(&mut self, pieces: Vec<ChunkPiece>) {
        for ChunkPiece { data, continued } in pieces {
            self.bytes += data.len() as u64;
            if self.partial.is_empty() && !continued {
                self.chunks.push(data);
                continue;
            }
            self.partial.extend_from_slice(&data);
            if !continued {
                self.chunks.push(std::mem::take(&mut self.partial).into());
            }
        }
    }
}
