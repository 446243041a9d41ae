//! Gives a result's partitions in order while later ones are computed, at the pace of its reader.
//!
//! A result starts as one job, so a reader that keeps up changes nothing in how it is computed. If
//! the reader falls far behind, that job is cancelled, and the rest is computed by smaller jobs as
//! the reader catches up. No slot waits for a reader, which may well run other queries meanwhile.

use std::collections::BTreeMap;

use bytes::Bytes;
use firesteel_settings::MIB;
use futures::future::OptionFuture;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryFutureExt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::jobs::Submitted;
use crate::ledger::JobEvent;
use crate::{Dataset, JobError, Jobs};

/// A reader may fall this far behind, or two partitions for each slot if that is more.
const MAX_LAG_BYTES: u64 = 64 * MIB;
/// Small partitions go to the reader together, up to this size.
const HANDOVER_BYTES: u64 = MIB;

/// The chunks of a result in order. Each item has those of one or more whole partitions.
pub type OrderedResults = BoxStream<'static, Result<Vec<Bytes>, JobError>>;

impl Jobs {
    /// Runs `code` on every partition of `dataset`, and gives each partition as soon as it and all
    /// before it are complete. `slots` is how many tasks the application runs at once.
    ///
    /// The result of a dataset that is not repeatable is gathered first, so that its job can still
    /// start over. Otherwise a partition may be computed more than once, so `code` must have no
    /// side effects. `spark.driver.maxResultSize` limits the sum of all partitions, read or not.
    ///
    /// Call it within a Tokio runtime. Dropping the stream cancels the job.
    pub fn stream(&self, dataset: &Dataset, code: Bytes, slots: usize) -> OrderedResults {
        let (jobs, dataset, partitions) = (self.clone(), dataset.clone(), dataset.spec.partitions);
        if partitions <= 1 || dataset.may_change() {
            let gathered = async move {
                let all = (0..partitions).collect();
                let results = jobs.gather(&dataset, all, code, jobs.options(), drop).await?;
                Ok(stream::iter(results.into_values().map(Ok)))
            };
            return gathered.try_flatten_stream().boxed();
        }
        let (reader, ready) = mpsc::channel(1);
        let feeding = feed(jobs, dataset, code, Backlog::new(partitions, slots), reader);
        let feeding = AbortOnDropHandle::new(tokio::spawn(feeding));
        let results = stream::try_unfold((ready, feeding), |(mut ready, feeding)| async move {
            match ready.recv().await {
                Some(chunks) => Ok(Some((chunks, (ready, feeding)))),
                None => match feeding.await {
                    Ok(outcome) => outcome.map(|()| None),
                    Err(cause) => Err(JobError::failed(cause.to_string())),
                },
            }
        });
        results.boxed()
    }
}

/// Submits and cancels jobs as the backlog says, until the reader has been sent every partition.
async fn feed(
    jobs: Jobs,
    dataset: Dataset,
    code: Bytes,
    mut backlog: Backlog,
    reader: mpsc::Sender<Vec<Bytes>>,
) -> Result<(), JobError> {
    let mut job: Option<Submitted> = None;
    loop {
        if job.is_none() {
            job = backlog.next_job().map(|partitions| {
                let (code, options) = (code.clone(), jobs.options());
                jobs.submit_result(&dataset, partitions, code, options, backlog.received_bytes)
            });
        }
        tokio::select! {
            Some(event) = OptionFuture::from(job.as_mut().map(Submitted::next)) => match event {
                JobEvent::Partition(partition, chunks) => {
                    backlog.add(partition, chunks);
                    if backlog.should_pause() && let Some(job) = job.take() {
                        backlog.pause();
                        job.cancel("the job was paused for a slow reader; later jobs compute the rest");
                    }
                }
                JobEvent::Ended(outcome) => {
                    outcome?;
                    job = None;
                }
            },
            Ok(room) = reader.reserve(), if backlog.is_ready() => room.send(backlog.take_ready()),
            else => return Ok(()),
        }
    }
}

/// The partitions that have arrived and not been read, and what to compute next.
#[derive(Default)]
struct Backlog {
    partitions: u32,
    slots: usize,
    /// The first partition that the reader has not been given.
    next: u32,
    unread: BTreeMap<u32, Vec<Bytes>>,
    received_bytes: u64,
    /// What has arrived while the reader had something to read, less what it has read since.
    /// Partitions that only wait for a slow task before them do not count.
    lag_partitions: usize,
    lag_bytes: u64,
    /// The most partitions in the next job.
    window: usize,
}

impl Backlog {
    fn new(partitions: u32, slots: usize) -> Self {
        Self { partitions, slots: slots.max(1), window: usize::MAX, ..Self::default() }
    }

    /// Whether the reader's next partition has arrived.
    fn is_ready(&self) -> bool {
        self.unread.contains_key(&self.next)
    }

    /// How many partitions have yet to arrive.
    fn missing(&self) -> usize {
        (self.partitions - self.next) as usize - self.unread.len()
    }

    fn add(&mut self, partition: u32, chunks: Vec<Bytes>) {
        let bytes = size_of_all(&chunks);
        self.received_bytes += bytes;
        if self.is_ready() {
            self.lag_partitions += 1;
            self.lag_bytes += bytes;
        }
        self.unread.insert(partition, chunks);
    }

    fn take_ready(&mut self) -> Vec<Bytes> {
        let (mut taken, mut bytes) = (Vec::new(), 0);
        while bytes < HANDOVER_BYTES
            && let Some(chunks) = self.unread.remove(&self.next)
        {
            self.next += 1;
            self.lag_partitions = self.lag_partitions.saturating_sub(1);
            bytes += size_of_all(&chunks);
            taken.extend(chunks);
        }
        self.lag_bytes = self.lag_bytes.saturating_sub(bytes);
        taken
    }

    /// A pause throws away the work of the running tasks. So the reader must have enough to read
    /// while they run again, and more partitions must be missing than are running.
    fn should_pause(&self) -> bool {
        self.lag_bytes > MAX_LAG_BYTES
            && self.lag_partitions > 2 * self.slots
            && self.missing() > self.slots
    }

    /// Sizes later jobs so that one of them, on top of as much unread, needs no further pause.
    fn pause(&mut self) {
        self.window = (self.lag_partitions / 3).max(self.slots);
    }

    /// The partitions to compute now that no job runs, unless the reader has enough.
    fn next_job(&mut self) -> Option<Vec<u32>> {
        if self.missing() == 0 || self.is_ready() && self.unread.len() > self.window {
            return None;
        }
        if 2 * self.unread.len() < self.window {
            // The reader has caught up.
            self.window = self.window.saturating_mul(2);
        }
        let missing = (self.next..self.partitions).filter(|next| !self.unread.contains_key(next));
        Some(missing.take(self.window).collect())
    }
}

fn size_of_all(chunks: &[Bytes]) -> u64 {
    chunks.iter().map(|chunk| chunk.len() as u64).sum()
}
