//! Hands a partition to a worker, and serves that worker until it is done.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_operators::{Chunks, task_error};
use firesteel_stage::RoundRobin;
use firesteel_storage::raw::{Extent, Reader};
use firesteel_worker::{Block, BlockId, ErrorDetail, TaskError, TaskHandle};
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempPath;

use crate::pool::Worker;
use crate::stage::PythonStage;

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
    /// The rows that the operator is given.
    OpenInput {
        cursor: u32,
    },
    /// The body is the code of a SQL stage.
    OpenQuery {
        cursor: u32,
        query: u64,
        partition: u32,
    },
    Read {
        cursor: u32,
    },
    /// Gives the block's file, or one to compute it into.
    Cached {
        dataset: u64,
        partition: u32,
    },
    /// Says whether another task's block has `superseded` the computed one, and must be read instead.
    Keep {
        dataset: u64,
        partition: u32,
        fingerprint: u64,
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
    /// The body's elements, by their lengths, which go to the reduce partitions in turn.
    Deal {
        reduces: u32,
        lengths: Vec<usize>,
    },
    Output,
    /// The body is the accumulators' updates, as a frame.
    Done,
    /// The program's code has raised an exception.
    Failed {
        /// With the traceback.
        message: String,
        exception: String,
        condition: Option<String>,
    },
}

enum Cursor {
    Shuffle(Chunks),
    File(Reader),
    /// Read a chunk at a time.
    Rows(Chunks),
}

pub(crate) enum Product {
    Blocks(Vec<Block>),
    Output(Bytes),
}

pub(crate) struct Session {
    stage: Arc<PythonStage>,
    task: Arc<TaskHandle>,
    /// Until it is done. Dropping it sooner kills it.
    worker: Option<Worker>,
    input: Option<Chunks>,
    cursors: HashMap<u32, Cursor>,
    /// The blocks that the worker is computing.
    unfinished: HashMap<BlockId, TempPath>,
    /// Whose turn it is, once the worker has had elements dealt.
    turns: Option<RoundRobin>,
}

type Reply = (Value, Vec<Bytes>);

fn exit_error(worker: &Worker) -> TaskError {
    match worker.process.killed_at.get() {
        Some(bytes) => TaskError::failed(format!(
            "the Python worker was stopped at {} MiB, as the executor was running out of memory",
            bytes >> 20
        )),
        None => TaskError::failed("the Python worker exited unexpectedly"),
    }
}

fn receive_error(error: io::Error, worker: &Worker) -> TaskError {
    match error.kind() {
        io::ErrorKind::InvalidData => {
            TaskError::failed(format!("cannot read the Python worker's request: {error}"))
        }
        _ => exit_error(worker),
    }
}

impl Session {
    pub(crate) async fn start(
        stage: Arc<PythonStage>,
        task: Arc<TaskHandle>,
        partition: u32,
        input: Option<Chunks>,
    ) -> Result<Self, TaskError> {
        let (mut worker, launch) =
            (stage.pool.take(&stage.header.files, &task).await?, task.launch());
        let start = json!({
            "partition": partition,
            "task": launch.partition,
            "attempt": launch.attempt,
            "number": launch.attempt_number,
            "stage": launch.stage_id,
            "addresses": launch.barrier,
        });
        let is_new = std::mem::replace(&mut worker.stage, stage.serial) != stage.serial;
        worker
            .connection
            .send(&start, is_new.then(|| stage.steps.clone()).as_slice())
            .await
            .map_err(|_| exit_error(&worker))?;
        Ok(Self {
            stage,
            task,
            worker: Some(worker),
            input,
            cursors: HashMap::new(),
            unfinished: HashMap::new(),
            turns: None,
        })
    }

    /// `None` once the worker is done.
    pub(crate) async fn next(&mut self) -> Result<Option<Product>, TaskError> {
        let Some(mut worker) = self.worker.take() else { return Ok(None) };
        let product = loop {
            match worker
                .connection
                .receive()
                .await
                .map_err(|error| receive_error(error, &worker))?
            {
                (Request::Output, chunk) => break Product::Output(chunk),
                (Request::Blocks { pieces }, mut body) => {
                    let block =
                        |(reduce, length)| Block { reduce, rows: 0, data: body.split_to(length) };
                    break Product::Blocks(pieces.into_iter().map(block).collect());
                }
                (Request::Deal { reduces, lengths }, body) => {
                    break Product::Blocks(self.deal(reduces, &lengths, body));
                }
                (Request::Done, updates) => {
                    self.stage.pool.put_back(worker);
                    return if updates.is_empty() {
                        Ok(None)
                    } else {
                        self.task.accumulate(self.stage.header.updates, updates).map(|()| None)
                    };
                }
                (request, body) => {
                    if let Some((header, body)) = self.answer(request, body).await? {
                        worker
                            .connection
                            .send(&header, &body)
                            .await
                            .map_err(|_| exit_error(&worker))?;
                    }
                }
            }
        };
        self.worker = Some(worker);
        Ok(Some(product))
    }

    /// Gives each reduce partition one block, of the elements in `body` that fall to it.
    fn deal(&mut self, reduces: u32, lengths: &[usize], mut body: Bytes) -> Vec<Block> {
        let turns = self.turns.get_or_insert(RoundRobin::new(self.task.partition(), reduces));
        let mut blocks = BTreeMap::<u32, Vec<u8>>::new();
        for length in lengths {
            let block = blocks.entry(turns.next_partition()).or_default();
            block.extend_from_slice(&body.split_to(*length));
        }
        blocks
            .into_iter()
            .map(|(reduce, data)| Block { reduce, rows: 0, data: data.into() })
            .collect()
    }

    async fn answer(&mut self, request: Request, body: Bytes) -> Result<Option<Reply>, TaskError> {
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
                    .insert(cursor, Cursor::File(Reader::open(extent).map_err(task_error)?));
            }
            Request::OpenInput { cursor } => {
                self.cursors.extend(self.input.take().map(|rows| (cursor, Cursor::Rows(rows))))
            }
            Request::OpenQuery { cursor, query, partition } => {
                self.cursors.insert(
                    cursor,
                    Cursor::Rows(
                        self.stage.query(query, &body).await?.export(&self.task, partition)?,
                    ),
                );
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
            Request::Keep { dataset, partition, fingerprint, evictable } => {
                let block = BlockId { dataset, partition };
                let superseded = match self.unfinished.remove(&block) {
                    Some(file) => self.task.keep(block, file, fingerprint, evictable).await?,
                    None => false,
                };
                return plain(json!({"superseded": superseded}));
            }
            Request::Blob { dataset, partition } => {
                return plain(
                    json!({"path": self.task.blob(BlockId { dataset, partition }).await?}),
                );
            }
            Request::Gather { message } => {
                return plain(json!({"messages": self.task.gather(message).await?}));
            }
            Request::Failed { message, exception, condition } => {
                let detail = ErrorDetail {
                    condition: condition.unwrap_or_default(),
                    python_exception: exception,
                    ..ErrorDetail::default()
                };
                let detail = Some(detail.into());
                return Err(TaskError::Failed { message, repeats: false, detail });
            }
            Request::Blocks { .. } | Request::Deal { .. } | Request::Output | Request::Done => {}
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
                parts.push(reader.next(CHUNK_BYTES).map_err(task_error)?.into());
                bytes = parts[0].len();
            }
            Some(Cursor::Rows(rows)) => {
                if let Some(chunk) = rows.try_next().await? {
                    return Ok((json!({"more": true}), vec![chunk]));
                }
            }
            None => {}
        }
        if bytes < CHUNK_BYTES {
            self.cursors.remove(&id);
        }
        self.task.progress().add(0, bytes as u64);
        Ok((json!({"more": bytes >= CHUNK_BYTES}), parts))
    }
}
