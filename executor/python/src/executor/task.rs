//! One task: hands it to a worker, and serves that worker until it is done.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use datafusion_common::DataFusionError;
use firesteel_functions::SparkError;
use firesteel_sources::raw::{Extent, Part, Reader};
use firesteel_worker::{Block, BlockId, Stage, StageContext, Task, TaskError};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempPath;

use super::pool::{Pool, Worker};
use crate::stage::StageHeader;

/// About how much input a worker gets for one request.
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Request {
    OpenShuffle {
        cursor: u32,
        shuffle: u64,
        maps: u32,
        reduce: u32,
    },
    OpenFile {
        cursor: u32,
        extent: Extent,
    },
    Read {
        cursor: u32,
    },
    /// Gives the block's file, or one to compute it into.
    Cached {
        dataset: u64,
        partition: u32,
    },
    Keep {
        dataset: u64,
        partition: u32,
        evictable: bool,
    },
    Blob {
        dataset: u64,
        partition: u32,
    },
    Gather {
        message: String,
    },
    /// The body's pieces, each with its reduce partition and its length.
    Blocks {
        pieces: Vec<(u32, usize)>,
    },
    Output,
    /// The body is the accumulators' updates.
    Done,
    Failed {
        message: String,
    },
}

enum Cursor {
    Shuffle(BoxStream<'static, Result<Bytes, TaskError>>),
    File(Reader),
}

pub struct PythonStage {
    serial: u64,
    header: StageHeader,
    steps: Bytes,
    input: StageContext,
    pool: Arc<Pool>,
}

impl PythonStage {
    pub fn new(header: StageHeader, steps: Bytes, input: StageContext, pool: &Arc<Pool>) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            header,
            steps,
            input,
            pool: Arc::clone(pool),
        }
    }
}

#[async_trait]
impl Stage for PythonStage {
    async fn run(&self, task: &mut Task) -> Result<(), TaskError> {
        let part = self.header.part.as_ref().map(|spec| Part::create(spec, task.attempt()));
        let part = part.transpose().map_err(file_failure)?;
        let mut worker = self.pool.take(&self.header.files, task).await?;
        let session = Session {
            stage: self,
            task,
            part,
            cursors: HashMap::new(),
            unfinished: HashMap::new(),
        };
        session.serve(&mut worker).await?;
        self.pool.put_back(worker);
        Ok(())
    }
}

struct Session<'a> {
    stage: &'a PythonStage,
    task: &'a mut Task,
    part: Option<Part>,
    cursors: HashMap<u32, Cursor>,
    /// The blocks that the worker is computing.
    unfinished: HashMap<BlockId, TempPath>,
}

type Reply = (Value, Vec<Bytes>);

impl Session<'_> {
    async fn serve(mut self, worker: &mut Worker) -> Result<(), TaskError> {
        let Worker { connection, process, stage } = worker;
        let gone = |_: io::Error| match process.killed_at.get() {
            Some(bytes) => TaskError::failed(format!(
                "the Python worker was stopped at {} MiB, as the executor was running out of memory",
                bytes >> 20
            )),
            None => TaskError::failed("the Python worker exited unexpectedly"),
        };
        let launch = self.task.launch();
        let start = json!({
            "partition": launch.partition,
            "attempt": launch.attempt,
            "number": launch.attempt_number,
            "stage": launch.stage_id,
            "addresses": launch.barrier,
        });
        let is_new = std::mem::replace(stage, self.stage.serial) != self.stage.serial;
        connection
            .send(&start, is_new.then(|| self.stage.steps.clone()).as_slice())
            .await
            .map_err(gone)?;
        loop {
            let (request, body) = connection.receive().await.map_err(gone)?;
            if let Request::Done = request {
                return self.finish(body).await;
            }
            if let Some((header, body)) = self.answer(request, body).await? {
                connection.send(&header, &body).await.map_err(gone)?;
            }
        }
    }

    async fn answer(
        &mut self,
        request: Request,
        mut body: Bytes,
    ) -> Result<Option<Reply>, TaskError> {
        let plain = |header| Ok(Some((header, Vec::new())));
        match request {
            Request::OpenShuffle { cursor, shuffle, maps, reduce } => {
                self.cursors.insert(
                    cursor,
                    Cursor::Shuffle(self.stage.input.read(shuffle, 0..maps, reduce..reduce + 1)),
                );
            }
            Request::OpenFile { cursor, extent } => {
                self.cursors
                    .insert(cursor, Cursor::File(Reader::open(extent).map_err(file_failure)?));
            }
            Request::Read { cursor } => return self.read(cursor).await.map(Some),
            Request::Cached { dataset, partition } => {
                let block = BlockId { dataset, partition };
                if let Some(path) = self.task.cached(block).await? {
                    return plain(json!({"found": true, "path": path}));
                }
                let file = self.task.scratch_file()?;
                let reply = json!({"found": false, "path": &*file});
                self.unfinished.insert(block, file);
                return plain(reply);
            }
            Request::Keep { dataset, partition, evictable } => {
                let block = BlockId { dataset, partition };
                if let Some(file) = self.unfinished.remove(&block) {
                    self.task.keep(block, file, evictable).await?;
                }
            }
            Request::Blob { dataset, partition } => {
                return plain(
                    json!({"path": self.task.blob(BlockId { dataset, partition }).await?}),
                );
            }
            Request::Gather { message } => {
                return plain(json!({"messages": self.task.gather(message).await?}));
            }
            Request::Blocks { pieces } => {
                let block =
                    |(reduce, length)| Block { reduce, rows: 0, data: body.split_to(length) };
                self.task.write_blocks(pieces.into_iter().map(block).collect())?;
            }
            Request::Output => match &mut self.part {
                Some(part) => part.write(&body).map_err(file_failure)?,
                None => self.task.send(body).await?,
            },
            Request::Failed { message } => return Err(TaskError::failed(message)),
            Request::Done => {}
        }
        Ok(None)
    }

    async fn read(&mut self, id: u32) -> Result<Reply, TaskError> {
        let (mut parts, mut bytes) = (Vec::new(), 0);
        match self.cursors.get_mut(&id) {
            Some(Cursor::Shuffle(blocks)) => {
                while bytes < CHUNK_BYTES
                    && let Some(block) = blocks.try_next().await?
                {
                    bytes += block.len();
                    parts.push(block);
                }
            }
            Some(Cursor::File(reader)) => {
                parts.push(reader.next(CHUNK_BYTES).map_err(file_failure)?.into());
                bytes = parts[0].len();
            }
            None => {}
        }
        if bytes < CHUNK_BYTES {
            self.cursors.remove(&id);
        }
        self.task.progress().add(0, bytes as u64);
        Ok((json!({"more": bytes >= CHUNK_BYTES}), parts))
    }

    async fn finish(self, updates: Bytes) -> Result<(), TaskError> {
        if !updates.is_empty() {
            self.task.accumulate(self.stage.header.updates, updates)?;
        }
        let Some(part) = self.part else { return Ok(()) };
        part.finish().map_err(file_failure)?;
        self.task.send(self.task.attempt().to_be_bytes().to_vec().into()).await
    }
}

fn file_failure(error: DataFusionError) -> TaskError {
    TaskError::Failed {
        message: crate::file_error(&error),
        repeats: SparkError::find(&error).is_some(),
    }
}
