//! One attempt at a partition, as its stage sees it, and the handing in of what it produced.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_protocol::control::ended::Outcome;
use firesteel_protocol::control::{Failure, Launch, Success};
use firesteel_protocol::data::{ChunkPiece, Ending, Parcel, ReduceSize};

use crate::courier::{Call, Courier, PARCEL_BYTES};
use crate::fetch::Fetcher;
use crate::store::{Output, ShuffleFiles, Store};
use crate::{Block, Progress, TaskError, TaskHandle, outcome};

/// What a piece adds to a parcel besides its bytes.
pub(crate) const PIECE_OVERHEAD: usize = 16;

/// One attempt at a partition. A stage writes its map output or sends its result through this, and
/// it dereferences to the [`TaskHandle`] that operators share.
pub struct Task {
    handle: Arc<TaskHandle>,
    /// The call that has had some of this attempt's parcels, but not the last.
    call: Option<Arc<Call>>,
    unsent: Vec<ChunkPiece>,
    unsent_bytes: usize,
    /// Only a map task has one.
    output: Option<(Arc<ShuffleFiles>, Output)>,
    sizes: BTreeMap<u32, ReduceSize>,
    /// A checksum of a map task's rows that ignores their order. If the stage sets it, the driver
    /// compares attempts by this and not by their blocks.
    pub row_checksum: Option<u64>,
}

impl Deref for Task {
    type Target = Arc<TaskHandle>;

    fn deref(&self) -> &Self::Target {
        &self.handle
    }
}

impl Task {
    pub(crate) fn new(
        launch: Launch,
        progress: Arc<Progress>,
        courier: Arc<Courier>,
        store: &Store,
        fetcher: Arc<Fetcher>,
    ) -> Result<Self, TaskError> {
        let shuffle = launch.stage.filter(|stage| !stage.result).map(|stage| stage.id);
        let files =
            shuffle.map(|shuffle| store.files(shuffle)).transpose().map_err(cannot_write)?;
        let output = Output::new(launch.generation, launch.partition, launch.attempt);
        let output = files.map(|files| (files, output));
        let (call, unsent, unsent_bytes, sizes) = Default::default();
        let handle = Arc::new(TaskHandle::new(launch, progress, courier, fetcher));
        Ok(Self { handle, call, unsent, unsent_bytes, output, sizes, row_checksum: None })
    }

    /// Adds to a map task's output with one write to its file. Blocks of no bytes are dropped.
    pub fn write_blocks(&mut self, mut blocks: Vec<Block>) -> Result<(), TaskError> {
        let (files, output) = self
            .output
            .as_mut()
            .ok_or_else(|| TaskError::fatal("a result task has no shuffle to write to"))?;
        blocks.retain(|block| !block.data.is_empty());
        files.append(&blocks, output).map_err(cannot_write)?;
        self.handle
            .progress()
            .add_written(blocks.iter().map(|block| block.data.len() as u64).sum());
        for Block { reduce, rows, data } in blocks {
            let size = self.sizes.entry(reduce).or_insert(ReduceSize { reduce, rows: 0, bytes: 0 });
            size.rows += rows;
            size.bytes += data.len() as u64;
        }
        Ok(())
    }

    /// Sends the driver a chunk of any size. Chunks arrive whole and in order.
    pub async fn send(&mut self, mut chunk: Bytes) -> Result<(), TaskError> {
        loop {
            let data = chunk.split_to(chunk.len().min(PARCEL_BYTES - self.unsent_bytes));
            self.unsent_bytes += data.len() + PIECE_OVERHEAD;
            self.unsent.push(ChunkPiece { data, continued: !chunk.is_empty() });
            if self.unsent_bytes >= PARCEL_BYTES {
                self.call().await?.send(self.parcel(Ending::Open)).await?;
            }
            if chunk.is_empty() {
                return Ok(());
            }
        }
    }

    /// Sends the last parcel. The future that this returns needs no slot: it waits for the driver's
    /// answer and then holds the map output.
    pub(crate) async fn hand_in(
        mut self,
    ) -> Result<impl Future<Output = Result<Outcome, TaskError>> + use<>, TaskError> {
        let sizes: Vec<_> = std::mem::take(&mut self.sizes).into_values().collect();
        let reduce_bytes = if self.launch.report_sizes { dense_bytes(&sizes) } else { Vec::new() };
        let call = self.call().await?;
        let receipt = Arc::clone(&call).receipt(self.launch.attempt);
        let (updates, figures) = (self.take_updates(), std::mem::take(&mut *self.figures.lock()));
        let fingerprint =
            self.output.as_ref().map_or(0, |(_, output)| output.describe().fingerprint);
        let last = Parcel {
            sizes,
            updates,
            figures,
            fingerprint: self.row_checksum.unwrap_or(fingerprint),
            ..self.parcel(Ending::Complete)
        };
        call.send(last).await?;
        self.call = None;
        let output = self.output.take();
        Ok(async move {
            let receipt = receipt.await?;
            if !receipt.error.is_empty() {
                let refusal =
                    Failure { message: receipt.error, repeats: true, refused: true, detail: None };
                return Ok(Outcome::Failure(refusal));
            }
            if !receipt.accepted {
                return Ok(outcome::KILLED);
            }
            let Some((files, output)) = output else {
                return Ok(Outcome::Success(Success::default()));
            };
            files.publish(output).map_err(cannot_write)?;
            Ok(Outcome::Success(Success { fingerprint, reduce_bytes }))
        })
    }

    async fn call(&mut self) -> Result<Arc<Call>, TaskError> {
        match &self.call {
            Some(call) => Ok(Arc::clone(call)),
            None => Ok(Arc::clone(self.call.insert(self.courier.call().await?))),
        }
    }

    fn parcel(&mut self, ending: Ending) -> Parcel {
        let Launch { attempt, stage, generation, partition, .. } = self.launch;
        self.unsent_bytes = 0;
        let (pieces, ending) = (std::mem::take(&mut self.unsent), ending.into());
        Parcel { attempt, stage, generation, partition, pieces, ending, ..Parcel::default() }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if let Some(call) = self.call.take() {
            self.unsent.clear();
            call.send_empty(self.parcel(Ending::Abandoned));
        }
    }
}

/// The bytes of each reduce partition, up to the last that has any.
fn dense_bytes(sizes: &[ReduceSize]) -> Vec<u64> {
    let mut bytes = Vec::new();
    for size in sizes {
        bytes.resize(size.reduce as usize, 0);
        bytes.push(size.bytes);
    }
    bytes
}

fn cannot_write(error: std::io::Error) -> TaskError {
    TaskError::failed(format!("cannot write shuffle output: {error}"))
}
