//! A query's rows, handed over in pages while the rest is computed.

use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use datafusion_common::Result;
use firesteel_stage::block;
use futures::{StreamExt, TryStreamExt};
use tokio::time::{Instant, timeout_at};

use crate::Blocks;

/// A page is full once it has this much.
const PAGE_BYTES: usize = 1 << 20;
/// How long a page that is not full waits for more. Each page costs a message, and so a small
/// result usually takes only one. The last page never waits.
const LINGER: Duration = Duration::from_millis(20);

/// Some consecutive rows of a result.
pub struct Page {
    /// The rows, in order. Only the last page may have no batch.
    pub batches: Vec<RecordBatch>,
    /// Whether the query has ended, and no page follows.
    pub is_last: bool,
}

/// The rows of a running query. Dropping this cancels the query.
pub struct Pages {
    schema: SchemaRef,
    blocks: Blocks,
    /// The result's first block, until a page has it.
    first: Option<Bytes>,
}

impl Pages {
    /// Waits for the first block, so that an error before it can still start the query over.
    pub(crate) async fn start(schema: SchemaRef, blocks: Blocks) -> Result<Self> {
        let mut blocks = blocks.fuse().boxed();
        Ok(Self { schema, first: blocks.try_next().await?, blocks })
    }

    /// Waits for the next rows. After an error, the pages so far are only the start of the result.
    pub async fn next_page(&mut self) -> Result<Page> {
        let mut next = match self.first.take() {
            None => self.blocks.try_next().await?,
            first => first,
        };
        let (mut batches, mut bytes, deadline) = (Vec::new(), 0, Instant::now() + LINGER);
        while let Some(encoded) = next {
            batches.push(block::decode(&encoded, &self.schema)?);
            bytes += encoded.len();
            if bytes < PAGE_BYTES
                && let Ok(more) = timeout_at(deadline, self.blocks.try_next()).await
            {
                next = more?;
            } else {
                return Ok(Page { batches, is_last: false });
            }
        }
        Ok(Page { batches, is_last: true })
    }
}
