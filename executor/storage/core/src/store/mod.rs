//! File systems and object stores, behind calls that block.

mod hadoop;
mod local;
mod location;
mod lock;
mod pace;
pub mod pending;
pub mod remote;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use datafusion_common::Result;
use firesteel_settings::Settings;
use serde::{Deserialize, Serialize};

pub use local::sync;
pub use location::Location;
pub use lock::Lock;

use crate::Options;
use crate::error::io_failure;
use crate::files::DataFile;
use crate::write::staging;
use remote::Bucket;

/// For requests and syncs, which spend their time waiting.
pub const WAITING_LANES: usize = 64;
/// What goes from the driver's environment to the executors. Of two for one key, the first counts.
const INHERITED: [(&str, &str); 7] = [
    ("AWS_ACCESS_KEY_ID", "fs.s3a.access.key"),
    ("AWS_SECRET_ACCESS_KEY", "fs.s3a.secret.key"),
    ("AWS_SESSION_TOKEN", "fs.s3a.session.token"),
    ("AWS_ENDPOINT_URL_S3", "fs.s3a.endpoint"),
    ("AWS_ENDPOINT_URL", "fs.s3a.endpoint"),
    ("AWS_REGION", "fs.s3a.endpoint.region"),
    ("AWS_DEFAULT_REGION", "fs.s3a.endpoint.region"),
];

/// How to reach every store: Hadoop's `fs.` keys, in lower case. They travel with a task's code.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Storage(Arc<BTreeMap<String, String>>);

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Storage")
    }
}

impl Storage {
    /// From the `spark.hadoop.fs.` and `fs.` settings, and AWS's environment variables.
    pub fn new(settings: &Settings) -> Self {
        let under = |prefix| {
            let prefixed = settings.iter().filter_map(move |(key, value)| {
                Some((key.strip_prefix(prefix)?.to_lowercase(), value.to_owned()))
            });
            prefixed.filter(|(key, _)| Self::is_key(key))
        };
        let mut keys: BTreeMap<_, _> = under("spark.hadoop.").chain(under("")).collect();
        // One source's token must not meet another's key.
        let skipped = if keys.contains_key(INHERITED[0].1) { 3 } else { 0 };
        for (variable, key) in &INHERITED[skipped..] {
            if let Ok(value) = std::env::var(variable) {
                keys.entry((*key).to_owned()).or_insert(value);
            }
        }
        Self(keys.into())
    }

    /// Whether an option, named in lower case, says how to reach a store.
    pub fn is_key(name: &str) -> bool {
        name.starts_with("fs.") || name.starts_with("google.cloud.auth.")
    }

    /// A reader's or a writer's own `fs.` options win.
    pub fn with_options(settings: &Settings, options: &mut Options) -> Self {
        let mut storage = Self::new(settings);
        Arc::make_mut(&mut storage.0).extend(options.take_all(Self::is_key));
        storage
    }

    /// The store that holds a location. Refuses keys that it cannot use.
    pub fn of(&self, location: &Location) -> Result<Store> {
        match location.bucket() {
            None => Ok(Store::Local),
            Some(bucket) => Bucket::open(bucket, self).map(Store::Remote),
        }
    }

    /// A small file's content, if there is such a file.
    pub fn read(&self, path: &str) -> Result<Option<Bytes>> {
        let location = Location::parse(path)?;
        self.of(&location)?.read(&location)
    }

    /// Replaces a small file, all at once.
    pub fn put(&self, path: &str, content: Vec<u8>) -> Result<()> {
        let location = Location::parse(path)?;
        self.of(&location)?.put(&location, content, true).map(drop)
    }

    /// The paths of a folder's files, at any depth.
    pub fn files(&self, folder: &str) -> Result<Vec<String>> {
        let folder = Location::parse(folder)?;
        let files = self.of(&folder)?.tree(&folder, Links::Followed, &|_| true)?;
        Ok(files.iter().map(|file| file.location.to_string()).collect())
    }

    /// Each file's content as [`Self::read`] gives it, with many requests under way at once.
    pub fn read_all(&self, paths: &[String]) -> Result<Vec<Option<Bytes>>> {
        let Some(first) = paths.first() else { return Ok(Vec::new()) };
        let lanes = self.of(&Location::parse(first)?)?.lanes();
        pending::in_parallel(paths, lanes, |path| self.read(path))
    }

    /// The names of the files and folders in a folder, which need not exist.
    pub fn names(&self, folder: &Location) -> Result<Vec<String>> {
        let children = self.of(folder)?.children(folder)?;
        Ok(children.iter().map(|child| child.location().name().to_owned()).collect())
    }

    /// Whether there is such a file or folder.
    pub fn exists(&self, location: &Location) -> Result<bool> {
        Ok(self.of(location)?.look_up(location)?.is_some())
    }

    /// Whether a folder is missing, or has no file but what writes are staging there.
    pub fn is_empty(&self, folder: &Location) -> Result<bool> {
        let is_data = |name: &str| !name.starts_with(staging::PREFIX) && name != ".draft";
        let files = self.of(folder)?.tree(folder, Links::Followed, &is_data)?;
        Ok(!files.iter().any(|file| is_data(file.location.name())))
    }

    /// Removes a file, or a folder with all that it holds.
    pub fn remove(&self, path: &str) -> Result<()> {
        let location = Location::parse(path)?;
        self.of(&location)?.remove_tree(&location)
    }
}

/// Where files lie. Every call blocks.
#[derive(Clone)]
pub enum Store {
    /// A file system of this machine.
    Local,
    /// A bucket of an object store.
    Remote(Bucket),
}

/// What a path leads to.
pub enum Entry {
    /// A file, with its size and version.
    File(DataFile),
    /// A folder, or in a bucket the common start of some keys.
    Folder(Location),
}

impl Entry {
    /// Where it lies.
    pub fn location(&self) -> &Location {
        match self {
            Self::File(DataFile { location, .. }) | Self::Folder(location) => location,
        }
    }
}

/// What a listing does with symbolic links.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    /// A link counts as what it leads to.
    Followed,
    /// A symbolic link counts as a file.
    Listed,
}

macro_rules! on_store {
    ($store:expr, $verb:literal, $call:ident($location:expr $(, $more:expr)*)) => {
        match $store {
            Store::Local => local::$call($location $(, $more)*),
            Store::Remote(bucket) => bucket.$call($location $(, $more)*),
        }
        .map_err(|cause| io_failure($verb, $location, cause))
    };
}

impl Store {
    /// What is at a location, if anything is.
    pub fn look_up(&self, location: &Location) -> Result<Option<Entry>> {
        on_store!(self, "read", look_up(location))
    }

    /// None if there is no such folder.
    pub fn children(&self, folder: &Location) -> Result<Vec<Entry>> {
        on_store!(self, "list", children(folder))
    }

    /// The files of a folder and of the subfolders whose names it `enters`, in order.
    pub fn tree(
        &self,
        folder: &Location,
        links: Links,
        enters: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<DataFile>> {
        let mut files = match self {
            Self::Local => local::tree(folder, links, enters),
            Self::Remote(bucket) => bucket.tree(folder, enters),
        }
        .map_err(|cause| io_failure("list", folder, cause))?;
        files.sort_by(|left, right| left.location.cmp(&right.location));
        Ok(files)
    }

    /// A small file's content, if there is such a file.
    pub fn read(&self, file: &Location) -> Result<Option<Bytes>> {
        on_store!(self, "read", read(file))
    }

    /// All at once. Says whether it wrote: it leaves an existing file unless it `replaces`.
    pub fn put(&self, file: &Location, content: Vec<u8>, replaces: bool) -> Result<bool> {
        on_store!(self, "write", put(file, content, replaces))
    }

    /// Renews a file's time. Never brings back one that has been removed.
    pub fn touch(&self, file: &Location) -> Result<()> {
        on_store!(self, "write", touch(file))
    }

    /// Removes files within `folder`, and the subfolders that this empties.
    pub fn remove(&self, folder: &Location, files: &[Location]) -> Result<()> {
        on_store!(self, "remove files of", remove(folder, files))
    }

    /// Removes a file, or a folder with all that it holds. Its absence is no error.
    pub fn remove_tree(&self, location: &Location) -> Result<()> {
        on_store!(self, "remove", remove_tree(location))
    }

    /// How many calls are worth making at once.
    pub fn lanes(&self) -> usize {
        match self {
            Self::Local => pending::cores(),
            Self::Remote(_) => WAITING_LANES,
        }
    }
}
