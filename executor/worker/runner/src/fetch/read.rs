//! A task's read of a shuffle: every holder's blocks, merged in the order of their maps.
//!
//! A read follows output that moves, and takes up at the very block where it stopped. It ends in
//! an error or yields each block exactly once.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_protocol::control::{Locations, Peer};
use firesteel_protocol::data::{PageRequest, Resume, Unreadable};
use foldhash::{HashMap, HashMapExt};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tokio::sync::watch;

use super::Fetcher;
use super::cursor::{Cursor, Fetched, Holder};
use crate::store::MAX_PAGE_BYTES;
use crate::{FetchFailure, TaskError};

/// However many peers there are, a smaller page would be mostly overhead.
const MIN_PAGE_BYTES: u64 = 64 << 10;
/// Small enough to be in the processor's cache still when the task decodes it.
const LOCAL_PAGE_BYTES: u32 = 256 << 10;

/// Lets a loaded stage read the shuffles that it depends on.
#[derive(Clone)]
pub struct StageContext(pub(crate) Arc<Fetcher>);

impl StageContext {
    /// Streams the blocks that `maps` wrote for `reduces`: by map, then by reduce partition, then
    /// as written. They are not aligned in memory, and nothing is fetched before the first poll. A
    /// lost output gives [`TaskError::FetchFailed`].
    pub fn read(
        &self,
        shuffle: u64,
        maps: Range<u32>,
        reduces: Range<u32>,
    ) -> BoxStream<'static, Result<Bytes, TaskError>> {
        if maps.is_empty() || reduces.is_empty() {
            return stream::empty().boxed();
        }
        let fetcher = Arc::clone(&self.0);
        let start = Read::start(fetcher, shuffle, maps, reduces);
        let next = |mut read: Box<Read>| async move {
            Ok::<_, TaskError>(read.next().await?.map(|block| (block, read)))
        };
        stream::once(start).map_ok(move |read| stream::try_unfold(read, next)).try_flatten().boxed()
    }
}

struct Read {
    fetcher: Arc<Fetcher>,
    /// The maps that have not been read to their end.
    maps: VecDeque<u32>,
    reduces: Range<u32>,
    /// How much of the first of them has been yielded.
    resume: Option<Resume>,
    latest: watch::Receiver<Arc<Locations>>,
    /// The locations that the cursors were opened for.
    planned: Arc<Locations>,
    cursors: HashMap<u32, Cursor>,
}

impl Read {
    async fn start(
        fetcher: Arc<Fetcher>,
        shuffle: u64,
        maps: Range<u32>,
        reduces: Range<u32>,
    ) -> Result<Box<Self>, TaskError> {
        let latest = fetcher.locations.lock().get(&shuffle).map(watch::Sender::subscribe);
        let latest = latest.ok_or_else(|| not_an_input(shuffle))?;
        let planned = Arc::clone(&latest.borrow());
        if maps.end as usize > planned.executors.len() {
            return Err(TaskError::failed(format!(
                "shuffle {shuffle} has no map {}",
                maps.end - 1
            )));
        }
        let maps = fetcher.maps_to_read(&planned, maps, &reduces).await.into();
        let cursors = HashMap::new();
        let mut read = Self { fetcher, maps, reduces, resume: None, latest, planned, cursors };
        read.plan()?;
        Ok(Box::new(read))
    }

    async fn next(&mut self) -> Result<Option<Bytes>, TaskError> {
        while let Some(&map) = self.maps.front() {
            let cursor = self.cursors.get_mut(&holder_id(&self.planned, map));
            let cursor = cursor.ok_or_else(|| not_an_input(self.planned.shuffle))?;
            let moved = self.latest.wait_for(|latest| has_moved(&self.planned, latest, map));
            let fetched = tokio::select! {
                biased;
                fetched = cursor.next() => Some(fetched),
                released = async { moved.await.is_err() } => match released {
                    true => return Err(not_an_input(self.planned.shuffle)),
                    false => None,
                },
            };
            match fetched {
                Some(Ok(Fetched::Block { attempt, data, .. })) => {
                    self.resume.get_or_insert(Resume { attempt, ..Resume::default() }).blocks += 1;
                    return Ok(Some(data));
                }
                Some(Ok(Fetched::End { .. })) => {
                    self.resume = None;
                    self.maps.pop_front();
                }
                Some(Err(Unreadable { map, reason }))
                    if !has_moved(&self.planned, &self.latest.borrow(), map) =>
                {
                    return Err(self.failure(map, holder_id(&self.planned, map), &reason));
                }
                Some(Err(_)) | None => self.plan()?,
            }
        }
        Ok(None)
    }

    /// Opens a cursor on each holder of what is left, at the latest locations.
    fn plan(&mut self) -> Result<(), TaskError> {
        let Some(&first) = self.maps.front() else { return Ok(()) };
        let latest = Arc::clone(&self.latest.borrow());
        if latest.generation != self.planned.generation {
            return Err(self.failure(first, 0, "the shuffle was rolled back"));
        }
        let maps_by_holder = by_holder(&latest, self.maps.iter().copied());
        // A cursor has two pages at a time.
        let share = self.fetcher.bytes_in_flight / (2 * maps_by_holder.len() as u64);
        let peer_page_bytes = share.clamp(MIN_PAGE_BYTES, MAX_PAGE_BYTES.into()) as u32;

        let peers: HashMap<_, _> = latest.peers.iter().map(|peer| (peer.executor, peer)).collect();
        self.cursors.clear();
        for (executor, maps) in maps_by_holder {
            let peer = peers.get(&executor);
            let peer = peer.ok_or_else(|| self.failure(maps[0], 0, "its executor was lost"))?;
            let holder = self.fetcher.holder(peer);
            let holder = holder.map_err(|e| self.failure(maps[0], executor, &e.to_string()))?;
            let request = PageRequest {
                shuffle: latest.shuffle,
                generation: latest.generation,
                first_reduce: self.reduces.start,
                end_reduce: self.reduces.end,
                resume: self.resume.filter(|_| maps[0] == first),
                max_bytes: match holder {
                    Holder::Local(_) => LOCAL_PAGE_BYTES,
                    Holder::Peer(..) => peer_page_bytes,
                },
                maps,
            };
            self.cursors.insert(executor, Cursor::open(holder, request));
        }
        self.planned = Arc::clone(&latest);
        Ok(())
    }

    fn failure(&self, map: u32, executor: u32, reason: &str) -> TaskError {
        let message = match executor {
            0 => reason.to_owned(),
            _ => format!("from executor {executor}, {reason}"),
        };
        TaskError::FetchFailed(FetchFailure {
            shuffle: self.planned.shuffle,
            map,
            executor,
            message,
        })
    }
}

pub(super) fn by_holder(
    locations: &Locations,
    maps: impl Iterator<Item = u32>,
) -> HashMap<u32, Vec<u32>> {
    let mut groups: HashMap<u32, Vec<u32>> = HashMap::new();
    for map in maps {
        groups.entry(holder_id(locations, map)).or_default().push(map);
    }
    groups
}

fn holder_id(locations: &Locations, map: u32) -> u32 {
    locations.executors.get(map as usize).copied().unwrap_or_default()
}

fn holder(locations: &Locations, map: u32) -> Option<&Peer> {
    let executor = holder_id(locations, map);
    locations.peers.iter().find(|peer| peer.executor == executor)
}

fn has_moved(planned: &Locations, latest: &Locations, map: u32) -> bool {
    planned.generation != latest.generation || holder(planned, map) != holder(latest, map)
}

fn not_an_input(shuffle: u64) -> TaskError {
    TaskError::failed(format!("shuffle {shuffle} has been released, or is no input of this stage"))
}
