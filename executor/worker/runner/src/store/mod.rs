//! The map outputs that this executor holds. The page cache is their memory tier.

mod files;
mod index;
mod page;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use firesteel_protocol::control::MapOutputs;
use firesteel_protocol::data::{Listing, Page, PageRequest};
use parking_lot::Mutex;

pub use files::ShuffleFiles;
pub use index::Output;
pub use page::{LargeBlocks, MAX_PAGE_BYTES};

/// On average. It bounds a listing by the number of maps.
const MAX_LISTED_BLOCKS_PER_MAP: usize = 64;

pub struct Store {
    dirs: Arc<[PathBuf]>,
    shuffles: Mutex<Shuffles>,
}

#[derive(Default)]
struct Shuffles {
    held: HashMap<u64, Arc<ShuffleFiles>>,
    /// Kept so that a late task or hand-over leaves no file behind.
    released: HashSet<u64>,
}

impl Store {
    /// Opens a store in at least one folder, with whatever an earlier process left whole there.
    pub fn open(dirs: Vec<PathBuf>) -> io::Result<Self> {
        let dirs: Arc<[PathBuf]> = dirs.into();
        let mut shuffles = Shuffles::default();
        for entry in fs::read_dir(&dirs[0])? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == files::INDEX_EXTENSION)
                && let Some(shuffle) = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok())
            {
                let files = ShuffleFiles::new(shuffle, Arc::clone(&dirs));
                files.recover()?;
                shuffles.held.insert(shuffle, Arc::new(files));
            }
        }
        Ok(Self { dirs, shuffles: Mutex::new(shuffles) })
    }

    /// The files to write a shuffle's outputs to.
    pub fn files(&self, shuffle: u64) -> io::Result<Arc<ShuffleFiles>> {
        let Shuffles { held, released } = &mut *self.shuffles.lock();
        match held.entry(shuffle) {
            Entry::Occupied(entry) => Ok(Arc::clone(entry.get())),
            Entry::Vacant(_) if released.contains(&shuffle) => Err(files::released()),
            Entry::Vacant(entry) => {
                let files = ShuffleFiles::new(shuffle, Arc::clone(&self.dirs));
                Ok(Arc::clone(entry.insert(Arc::new(files))))
            }
        }
    }

    /// Every output held. A shuffle with files but no output is listed too, so that it is released.
    pub fn report(&self) -> Vec<MapOutputs> {
        let mut report = Vec::new();
        for (&shuffle, files) in &self.shuffles.lock().held {
            let outputs = files.outputs();
            if outputs.is_empty() {
                report.push(MapOutputs { shuffle, ..MapOutputs::default() });
            }
            report.extend(outputs.chunk_by(|a, b| a.generation == b.generation).map(|outputs| {
                let described = outputs.iter().map(|output| output.describe()).collect();
                MapOutputs { shuffle, generation: outputs[0].generation, outputs: described }
            }));
        }
        report
    }

    /// Blocks the thread while it reads.
    pub fn page(&self, request: &PageRequest, large: LargeBlocks) -> Page {
        let files = self.shuffles.lock().held.get(&request.shuffle).cloned();
        page::read(files.as_deref(), request, large)
            .unwrap_or_else(|unreadable| Page { unreadable: Some(unreadable), ..Page::default() })
    }

    pub fn list(&self, request: &PageRequest) -> Listing {
        let files = self.shuffles.lock().held.get(&request.shuffle).cloned();
        let mut listing = Listing { complete: true, ..Listing::default() };
        let room = request.maps.len() * MAX_LISTED_BLOCKS_PER_MAP;
        for &map in &request.maps {
            let output = files.as_ref().and_then(|files| files.output(request.generation, map));
            let Some(output) =
                output.filter(|output| listing.maps.len() + output.blocks.len() <= room)
            else {
                return Listing::default();
            };
            listing.reduces.extend(output.blocks.iter().map(|block| block.reduce));
            listing.maps.resize(listing.reduces.len(), map);
        }
        listing
    }

    /// Forgets a shuffle for good. The caller deletes the files, which can take a while.
    pub fn release(&self, shuffle: u64) -> Option<Arc<ShuffleFiles>> {
        let mut shuffles = self.shuffles.lock();
        shuffles.released.insert(shuffle);
        shuffles.held.remove(&shuffle)
    }
}
