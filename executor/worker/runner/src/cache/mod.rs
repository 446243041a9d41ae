//! Cached partitions and copies of the driver's blobs, each a file. The page cache is the memory tier.

mod access;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use firesteel_protocol::control::CachedBlocks;
use firesteel_protocol::control::from_executor::Message;
use firesteel_protocol::data::BlockId;
use parking_lot::Mutex;

pub struct Cache {
    folder: PathBuf,
    /// The most that blocks which may be evicted can take.
    budget: u64,
    state: Mutex<State>,
}

#[derive(Debug, Clone, Copy)]
pub struct CachePolicy {
    pub evictable: bool,
    /// Whether the scheduler is told, so that it sends the block's readers here.
    pub announced: bool,
}

#[derive(Default)]
struct State {
    blocks: HashMap<BlockId, Entry>,
    evictable_bytes: u64,
    clock: u64,
    /// What the scheduler has not been told.
    news: Vec<Message>,
}

struct Entry {
    bytes: u64,
    last_used: u64,
    policy: CachePolicy,
}

impl Cache {
    pub fn new(folder: PathBuf, budget: u64) -> Self {
        Self { folder, budget, state: Mutex::default() }
    }

    fn path(&self, block: BlockId) -> PathBuf {
        self.folder.join(format!("block-{}-{}", block.dataset, block.partition))
    }

    /// The file may go at any time, but stays readable once it is open.
    pub fn get(&self, block: BlockId) -> Option<PathBuf> {
        let state = &mut *self.state.lock();
        state.clock += 1;
        state.blocks.get_mut(&block)?.last_used = state.clock;
        let path = self.path(block);
        if path.exists() {
            return Some(path);
        }
        // Something else has removed it, and its readers would ask for it for ever.
        self.remove(state, block);
        None
    }

    /// Takes a finished file, and evicts the least recently used others to make room.
    pub fn admit(&self, block: BlockId, file: &Path, policy: CachePolicy) -> io::Result<PathBuf> {
        let (bytes, state) = (file.metadata()?.len(), &mut *self.state.lock());
        self.remove(state, block);
        while policy.evictable
            && state.evictable_bytes + bytes > self.budget
            && let evictable = state.blocks.iter().filter(|(_, entry)| entry.policy.evictable)
            && let Some((&oldest, _)) = evictable.min_by_key(|(_, entry)| entry.last_used)
        {
            self.remove(state, oldest);
        }
        fs::rename(file, self.path(block))?;
        state.clock += 1;
        state.evictable_bytes += if policy.evictable { bytes } else { 0 };
        state.blocks.insert(block, Entry { bytes, last_used: state.clock, policy });
        state.news.extend(policy.announced.then(|| Message::Cached(one(block))));
        Ok(self.path(block))
    }

    pub fn release(&self, dataset: u64) {
        let state = &mut *self.state.lock();
        let blocks: Vec<_> =
            state.blocks.keys().copied().filter(|id| id.dataset == dataset).collect();
        blocks.into_iter().for_each(|block| self.remove(state, block));
    }

    fn remove(&self, state: &mut State, block: BlockId) {
        let Some(Entry { bytes, policy, .. }) = state.blocks.remove(&block) else { return };
        state.evictable_bytes -= if policy.evictable { bytes } else { 0 };
        state.news.extend(policy.announced.then(|| Message::Evicted(one(block))));
        // What cannot be removed goes with the executor's folder.
        let _ = fs::remove_file(self.path(block));
    }

    pub fn take_news(&self) -> Vec<Message> {
        std::mem::take(&mut self.state.lock().news)
    }

    /// All that the scheduler should know, in place of any news.
    pub fn report(&self) -> Vec<CachedBlocks> {
        let mut state = self.state.lock();
        state.news.clear();
        state
            .blocks
            .iter()
            .filter(|(_, entry)| entry.policy.announced)
            .map(|(id, _)| one(*id))
            .collect()
    }
}

fn one(block: BlockId) -> CachedBlocks {
    CachedBlocks { dataset: block.dataset, partitions: vec![block.partition] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_block_makes_room_unless_it_is_meant_for_disk() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().into(), 20);
        let block = |partition| BlockId { dataset: 1, partition };
        let admit = |partition, evictable| {
            let file = folder.path().join("new");
            fs::write(&file, [0; 10]).unwrap();
            cache
                .admit(block(partition), &file, CachePolicy { evictable, announced: true })
                .unwrap();
        };
        admit(0, false);
        admit(1, true);
        admit(2, true);
        cache.get(block(1));
        admit(3, true);
        assert_eq!(
            [0, 1, 2, 3].map(|id| cache.get(block(id)).is_some()),
            [true, true, false, true]
        );
        assert!(cache.take_news().contains(&Message::Evicted(one(block(2)))));
        fs::remove_file(cache.path(block(3))).unwrap();
        assert_eq!(cache.get(block(3)), None);
        assert_eq!(cache.take_news(), [Message::Evicted(one(block(3)))]);
        cache.release(1);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
