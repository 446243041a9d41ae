//! Copies map outputs from an executor that is about to go.

use std::error::Error;

use firesteel_protocol::control::{MapOutput, MapOutputs, Peer, TakeOver, TookOver};
use firesteel_protocol::data::PageRequest;

use super::Fetcher;
use super::cursor::{Cursor, Fetched};
use crate::Block;
use crate::store::{MAX_PAGE_BYTES, Output};

/// Small blocks are gathered up to this size for one write.
const WRITE_BYTES: usize = 1 << 20;

impl Fetcher {
    /// Holds as many of the outputs as can be copied. Writing them blocks the thread.
    pub async fn take_over(&self, order: TakeOver) -> TookOver {
        let (from, wanted) = (order.from.unwrap_or_default(), order.outputs.unwrap_or_default());
        let mut held = MapOutputs { outputs: Vec::new(), ..wanted };
        if let Err(error) = self.copy(&from, &wanted, &mut held.outputs).await {
            let (shuffle, executor) = (wanted.shuffle, from.executor);
            tracing::warn!("cannot take over shuffle {shuffle} from executor {executor}: {error}");
        }
        TookOver { from: from.executor, outputs: Some(held) }
    }

    async fn copy(
        &self,
        from: &Peer,
        wanted: &MapOutputs,
        held: &mut Vec<MapOutput>,
    ) -> Result<(), Box<dyn Error>> {
        let files = self.store.files(wanted.shuffle)?;
        let request = PageRequest {
            shuffle: wanted.shuffle,
            generation: wanted.generation,
            maps: wanted.outputs.iter().map(|output| output.map).collect(),
            first_reduce: 0,
            end_reduce: u32::MAX,
            resume: None,
            max_bytes: MAX_PAGE_BYTES,
        };
        let mut cursor = Cursor::open(self.holder(from)?, request);
        for &MapOutput { map, .. } in &wanted.outputs {
            let mut output = Output::new(wanted.generation, map, 0);
            let (mut blocks, mut bytes) = (Vec::new(), 0);
            output.attempt = loop {
                match cursor.next().await.map_err(|unreadable| unreadable.reason)? {
                    Fetched::Block { entry, data, .. } => {
                        bytes += data.len();
                        blocks.push(Block { reduce: entry.reduce, rows: 0, data });
                    }
                    Fetched::End { attempt } => break attempt,
                }
                if bytes >= WRITE_BYTES {
                    files.append(&std::mem::take(&mut blocks), &mut output)?;
                    bytes = 0;
                }
            };
            files.append(&blocks, &mut output)?;
            let description = output.describe();
            files.publish(output)?;
            held.push(description);
        }
        Ok(())
    }
}
