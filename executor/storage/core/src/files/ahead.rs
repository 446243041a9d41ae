//! Fetching from an object store ahead of the decoder, across the groups and files of a partition.
//!
//! What a reader will need is cut into pieces, in the order of their use. As many as a budget of
//! bytes allows are on their way or waiting, and each that the reader leaves behind makes room for
//! the next. None of this changes what is read: bytes that no piece has are fetched when asked for.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_settings::{KIB, MIB};
use itertools::Itertools;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::DataFile;
use crate::store::pending::Pending;
use crate::store::remote::Bucket;

/// The budget of a reader that has not been given one.
pub const USUAL_BUDGET: u64 = 32 * MIB;
/// The most that one request asks for. A connection gives this much in about a round trip's time.
const PIECE_BYTES: u64 = 2 * MIB;
/// Fetching this many unwanted bytes costs less than another request.
const GAP_BYTES: u64 = 128 * KIB;
/// The most pieces that are on their way or waiting, however small they are.
const MAX_PIECES: usize = 96;
/// After so many groups in a row without a row that passed, columns that only such rows need are
/// left until they are asked for.
const FRUITLESS_GROUPS: u32 = 4;

/// How a reader uses some bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Need {
    /// It reads them once, from front to back.
    Once,
    /// It reads them, and may come back to them until their group ends.
    Always,
    /// The same, but only if a row of their group passes the filters.
    IfRowsPass,
}

/// Bytes that a reader will need.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    /// The row group or stripe. A reader takes a group's extents side by side, and groups in order.
    pub group: u64,
    /// Where they lie in the file.
    pub range: Range<u64>,
    /// How they are used.
    pub need: Need,
}

impl Extent {
    /// One group's ranges, with small ones joined where they lie close.
    pub fn of_group(group: u64, ranges: impl Iterator<Item = (Range<u64>, Need)>) -> Vec<Self> {
        let sorted = ranges.sorted_by_key(|(range, _)| range.start);
        let joined = sorted.coalesce(|(first, need), (next, next_need)| {
            let is_near = next.start <= first.end.saturating_add(GAP_BYTES);
            if is_near && next.end.saturating_sub(first.start) <= PIECE_BYTES {
                let need = if need == next_need { need } else { Need::Always };
                return Ok((first.start..next.end.max(first.end), need));
            }
            Err(((first, need), (next, next_need)))
        });
        joined.map(|(range, need)| Self { group, range, need }).collect()
    }
}

/// An object, and the client that reaches it.
pub struct Object {
    pub(crate) bucket: Bucket,
    pub(crate) file: DataFile,
}

/// What the reader of one split will need. `None` for a split that is not in an object store.
pub type FetchPlan = Option<(Object, Vec<Extent>)>;

/// The fetches of one partition. Dropping it cancels them.
pub struct ReadAhead(Mutex<Queue>);

struct Queue {
    unplanned: Box<dyn Iterator<Item = FetchPlan> + Send>,
    /// How many splits have been taken from `unplanned`.
    planned: usize,
    pieces: VecDeque<Piece>,
    budget: u64,
    fruitless_groups: u32,
}

struct Piece {
    split: usize,
    object: Arc<Object>,
    /// With the piece's own range.
    extent: Extent,
    /// Where the extent that it was cut from starts.
    origin: u64,
    fetch: Option<Fetch>,
    was_read: bool,
}

enum Fetch {
    Started(Pending<Bytes>),
    Done(Bytes),
}

impl Piece {
    fn bytes(&self) -> u64 {
        self.extent.range.end - self.extent.range.start
    }

    fn is_due(&self) -> bool {
        self.fetch.is_none() && !self.was_read
    }

    fn start(&mut self) -> Pending<Bytes> {
        self.object.bucket.fetch(&self.object.file, self.extent.range.clone())
    }
}

/// The pieces of `extents`. Within a group, those that lie equally far into their extents are together.
fn cut(split: usize, object: &Arc<Object>, extents: Vec<Extent>) -> impl Iterator<Item = Piece> {
    let pieces = extents.into_iter().flat_map(|Extent { group, range, need }| {
        // A damaged footer may name any range.
        let (origin, end) = (range.start, range.end.min(object.file.size));
        let count = end.saturating_sub(origin).div_ceil(PIECE_BYTES);
        let step = end.saturating_sub(origin).div_ceil(count.max(1));
        (0..count).map(move |index| {
            let range = origin + index * step..end.min(origin + (index + 1) * step);
            let (extent, object) = (Extent { group, range, need }, Arc::clone(object));
            let piece = Piece { split, object, extent, origin, fetch: None, was_read: false };
            ((group, (index << 24) / count), piece)
        })
    });
    pieces.sorted_by_key(|(order, _)| *order).map(|(_, piece)| piece)
}

impl Queue {
    /// Adds the pieces of the next split, and says whether there was one.
    fn plan_next(&mut self) -> bool {
        let Some(plan) = self.unplanned.next() else { return false };
        if let Some((object, extents)) = plan {
            self.pieces.extend(cut(self.planned, &Arc::new(object), extents));
        }
        self.planned += 1;
        true
    }

    /// How many pieces are on their way or waiting, and their bytes.
    fn held(&self) -> (usize, u64) {
        let held = self.pieces.iter().filter(|piece| piece.fetch.is_some());
        held.fold((0, 0), |(count, bytes), piece| (count + 1, bytes + piece.bytes()))
    }

    /// Starts the next pieces, as far as the budget goes.
    fn fill(&mut self) {
        let (mut count, mut bytes) = self.held();
        let is_lazy = self.fruitless_groups >= FRUITLESS_GROUPS;
        for place in 0.. {
            while place == self.pieces.len() {
                if count >= MAX_PIECES || !self.plan_next() {
                    return;
                }
            }
            let piece = &mut self.pieces[place];
            if piece.is_due() && !(is_lazy && piece.extent.need == Need::IfRowsPass) {
                (count, bytes) = (count + 1, bytes + piece.bytes());
                if count > MAX_PIECES || bytes > self.budget {
                    return;
                }
                piece.fetch = Some(Fetch::Started(piece.start()));
            }
        }
    }

    /// Starts the rest of a group that the reader has reached first. Later groups may fill the
    /// budget, so this may pass it by half.
    fn catch_up(&mut self, split: usize, group: u64) {
        let (_, mut bytes) = self.held();
        let in_group = |piece: &&mut Piece| (piece.split, piece.extent.group) == (split, group);
        let due = self.pieces.iter_mut().filter(in_group).filter(|piece| piece.is_due());
        for piece in due.take(MAX_PIECES) {
            bytes += piece.bytes();
            if bytes > self.budget + self.budget / 2 {
                return;
            }
            piece.fetch = Some(Fetch::Started(piece.start()));
        }
    }

    /// Notes the first read of a piece, and frees the earlier ones of its extent if they are done
    /// with or their group needs the room.
    fn reach(&mut self, place: usize) {
        let Piece { split, origin, extent: Extent { group, need, .. }, .. } = self.pieces[place];
        self.pieces[place].was_read = true;
        if need == Need::IfRowsPass {
            self.fruitless_groups = 0;
        }
        let in_group = |piece: &Piece| (piece.split, piece.extent.group) == (split, group);
        if need == Need::Once || self.pieces.iter().any(|piece| in_group(piece) && piece.is_due()) {
            let passed = self.pieces.range_mut(..place);
            for piece in passed.filter(|piece| in_group(piece) && piece.origin == origin) {
                (piece.fetch, piece.was_read) = (None, true);
            }
        }
    }

    /// Drops the pieces of all that comes before a group of a split.
    fn skip_to(&mut self, split: usize, group: u64) {
        let is_passed = |piece: &Piece| (piece.split, piece.extent.group) < (split, group);
        let optional = self.pieces.iter().filter(|piece| piece.extent.need == Need::IfRowsPass);
        let used = optional.filter(|piece| is_passed(piece)).map(|piece| piece.was_read).max();
        self.fruitless_groups += u32::from(used == Some(false));
        self.pieces.retain(|piece| !is_passed(piece));
        while self.planned <= split && self.plan_next() {}
        self.fill();
    }
}

impl ReadAhead {
    /// Starts fetching for splits with these plans, in at most `budget` bytes.
    pub fn start(
        plans: impl Iterator<Item = FetchPlan> + Send + 'static,
        budget: u64,
    ) -> Arc<Self> {
        let (unplanned, pieces) = (Box::new(plans), VecDeque::new());
        let mut queue = Queue { unplanned, planned: 0, pieces, budget, fruitless_groups: 0 };
        queue.fill();
        Arc::new(Self(Mutex::new(queue)))
    }

    /// Changes how many bytes may be on their way or waiting.
    pub fn set_budget(&self, budget: u64) {
        let mut queue = self.0.lock();
        queue.budget = budget;
        queue.fill();
    }

    /// Frees what has been fetched, and fetches no more.
    pub fn stop(&self) {
        let mut queue = self.0.lock();
        (queue.unplanned, queue.pieces) = (Box::new(std::iter::empty()), VecDeque::new());
    }

    /// The fetches of the split with this number. Those of earlier splits end.
    pub fn open(self: &Arc<Self>, split: usize) -> Fetches {
        self.0.lock().skip_to(split, 0);
        Fetches { ahead: Arc::clone(self), split }
    }
}

/// One split's part of a [`ReadAhead`].
pub struct Fetches {
    ahead: Arc<ReadAhead>,
    split: usize,
}

impl Fetches {
    /// For a file that is read outside a scan. It has only what its reader expects.
    pub(super) fn alone() -> Self {
        ReadAhead::start(std::iter::empty(), USUAL_BUDGET).open(0)
    }

    /// Adds extents that the reader has learnt of.
    pub(super) fn expect(&self, object: &Arc<Object>, extents: Vec<Extent>) {
        let mut queue = self.ahead.0.lock();
        let place = queue.pieces.partition_point(|piece| piece.split <= self.split);
        let mut later = queue.pieces.split_off(place);
        queue.pieces.extend(cut(self.split, object, extents));
        queue.pieces.append(&mut later);
        queue.fill();
    }

    /// Frees the pieces of the groups before this one.
    pub(super) fn enter_group(&self, group: u64) {
        self.ahead.0.lock().skip_to(self.split, group);
    }

    /// Whether a piece has the byte at `offset`.
    pub(super) fn covers(&self, offset: u64) -> bool {
        let queue = self.ahead.0.lock();
        let mut of_split = queue.pieces.iter().take_while(|piece| piece.split == self.split);
        of_split.any(|piece| piece.extent.range.contains(&offset))
    }

    /// The bytes from `start` to the end of the piece that has them. `None` if no piece does.
    pub(super) fn read(&self, start: u64) -> Option<io::Result<Bytes>> {
        let mut queue = self.ahead.0.lock();
        let of_split = queue.pieces.iter().take_while(|piece| piece.split == self.split);
        let covering =
            of_split.enumerate().filter(|(_, piece)| piece.extent.range.contains(&start));
        // Where extents overlap, the one that goes further is the one that is being read through.
        let (place, _) =
            covering.max_by_key(|(_, piece)| (piece.fetch.is_some(), piece.extent.range.end))?;
        let piece = &mut queue.pieces[place];
        let (group, offset) = (piece.extent.group, (start - piece.extent.range.start) as usize);
        let (is_late, is_new) = (piece.fetch.is_none(), !piece.was_read);
        if is_late {
            piece.fetch = Some(Fetch::Started(piece.start()));
        }
        if is_new {
            queue.reach(place);
            if is_late {
                queue.catch_up(self.split, group);
            }
            queue.fill();
        }
        let bytes = match queue.pieces[place].fetch.take()? {
            Fetch::Started(pending) => pending.wait(),
            Fetch::Done(bytes) => Ok(bytes),
        };
        Some(bytes.map(|bytes| {
            queue.pieces[place].fetch = Some(Fetch::Done(bytes.clone()));
            bytes.slice(offset..)
        }))
    }
}

#[cfg(test)]
mod tests {
    use object_store::ObjectStoreExt;
    use object_store::memory::InMemory;

    use super::*;
    use crate::Location;

    const SIZE: u64 = 40 * MIB;

    /// Each of `splits` reads the same object, whose bytes count up to 250 again and again.
    fn start(splits: Vec<Vec<Extent>>, budget: u64) -> Arc<ReadAhead> {
        let (bucket, cycle) = (Bucket::new(Arc::new(InMemory::new())), Vec::from_iter(0..251_u8));
        let location = Location::parse("s3://bucket/file").unwrap();
        let content = cycle.repeat(SIZE as usize / 251 + 1);
        let put =
            bucket.start(&location, async |client, key| client.put(&key, content.into()).await);
        put.wait().unwrap();
        let file = DataFile { location, size: SIZE, ..DataFile::default() };
        let plan =
            move |extents| Some((Object { bucket: bucket.clone(), file: file.clone() }, extents));
        ReadAhead::start(splits.into_iter().map(plan), budget)
    }

    fn extent(group: u64, mebibytes: Range<u64>, need: Need) -> Extent {
        Extent { group, range: mebibytes.start * MIB..mebibytes.end * MIB, need }
    }

    /// The splits and the starts, in MiB, of the pieces that are held.
    fn held(ahead: &ReadAhead) -> Vec<(usize, u64)> {
        let queue = ahead.0.lock();
        let held = queue.pieces.iter().filter(|piece| piece.fetch.is_some());
        held.map(|piece| (piece.split, piece.extent.range.start / MIB)).collect()
    }

    fn check_read(fetches: &Fetches, start: u64) {
        assert_eq!(u64::from(fetches.read(start).unwrap().unwrap()[0]), start % 251);
    }

    #[test]
    fn the_budget_moves_along_a_range_and_into_the_next_split() {
        let ahead = start(vec![vec![extent(0, 0..8, Need::Once)]; 2], 6 * MIB);
        assert_eq!(held(&ahead), [(0, 0), (0, 2), (0, 4)]);
        let fetches = ahead.open(0);
        [0, 2, 4, 6].into_iter().for_each(|start| check_read(&fetches, start * MIB + 7));
        assert_eq!(held(&ahead), [(0, 6), (1, 0), (1, 2)]);
        check_read(&fetches, 5);
        assert!(fetches.read(9 * MIB).is_none());
    }

    #[test]
    fn the_columns_of_a_group_that_does_not_fit_advance_side_by_side() {
        let columns = vec![extent(0, 0..8, Need::Always), extent(0, 20..28, Need::Always)];
        let ahead = start(vec![columns], 8 * MIB);
        assert_eq!(held(&ahead), [(0, 0), (0, 20), (0, 2), (0, 22)]);
        let fetches = ahead.open(0);
        [0, 20, 2, 22].into_iter().for_each(|start| check_read(&fetches, start * MIB));
        assert_eq!(held(&ahead), [(0, 2), (0, 22), (0, 4), (0, 24)]);
    }

    #[test]
    fn columns_that_no_row_has_needed_of_late_wait_until_one_does() {
        let group = |n| {
            [
                extent(n, 2 * n..2 * n + 1, Need::Always),
                extent(n, 2 * n + 1..2 * n + 2, Need::IfRowsPass),
            ]
        };
        let ahead = start(vec![(0..20).flat_map(group).collect()], 4 * MIB);
        let fetches = ahead.open(0);
        (1..=8).for_each(|group| fetches.enter_group(group));
        assert_eq!(held(&ahead), [(0, 16), (0, 18), (0, 20), (0, 22)]);
        check_read(&fetches, 17 * MIB);
        fetches.enter_group(9);
        assert!(held(&ahead).contains(&(0, 19)));
    }

    #[test]
    fn small_neighbours_share_a_request_and_distant_ones_do_not() {
        let ranges =
            [(0..10, Need::IfRowsPass), (20..30, Need::Always), (MIB..MIB + 1, Need::IfRowsPass)];
        let joined = Extent::of_group(0, ranges.into_iter());
        let joined = joined.into_iter().map(|extent| (extent.range, extent.need)).collect_vec();
        assert_eq!(joined, [(0..30, Need::Always), (MIB..MIB + 1, Need::IfRowsPass)]);
    }
}
