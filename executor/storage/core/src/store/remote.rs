//! A bucket of an object store.

use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use datafusion_common::Result;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{
    Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion,
};
use parking_lot::Mutex;

use super::pace::Pace;
use super::pending::{Pending, in_parallel};
use super::{Entry, Location, Storage, WAITING_LANES, hadoop};
use crate::files::DataFile;
use itertools::Itertools;

/// The keys in one answer to a listing.
const PAGE_KEYS: usize = 1000;
/// If a page spans more subfolders, a request for each would cost more than it saves.
const FEW_FOLDERS: usize = 16;

/// What Firesteel needs of an object store's client.
pub trait Client: ObjectStore + MultipartStore {}

impl<T: ObjectStore + MultipartStore> Client for T {}

/// A bucket, and the client that reaches it.
#[derive(Clone)]
pub struct Bucket {
    /// For libraries that make their own requests.
    pub client: Arc<dyn Client>,
    pace: Arc<Pace>,
}

fn unless_missing<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn listed(root: &Location, object: ObjectMeta) -> DataFile {
    DataFile {
        location: root.child(object.location.as_ref()),
        size: object.size,
        modified: object.last_modified.timestamp_micros(),
        version: object.e_tag,
        ..DataFile::default()
    }
}

/// Whether most of the objects lie in a few subfolders of `folder`.
fn are_in_few_folders(objects: &[ObjectMeta], folder: &Path) -> bool {
    let subfolders = objects.iter().filter_map(|object| {
        let mut parts = object.location.prefix_match(folder)?;
        parts.next().filter(|_| parts.next().is_some())
    });
    let counts = subfolders.counts();
    counts.len() <= FEW_FOLDERS && counts.values().sum::<usize>() > objects.len() / 2
}

impl Bucket {
    pub(crate) fn new(client: Arc<dyn Client>) -> Self {
        Self { client, pace: Arc::default() }
    }

    /// Connections and credentials are kept for as long as the process lasts.
    pub fn open(url: &str, storage: &Storage) -> Result<Self> {
        static OPEN: LazyLock<Mutex<HashMap<(String, Storage), Bucket>>> =
            LazyLock::new(Mutex::default);
        let (mut open, key) = (OPEN.lock(), (url.to_owned(), storage.clone()));
        if let Some(bucket) = open.get(&key) {
            return Ok(bucket.clone());
        }
        Ok(open.entry(key).or_insert(Self::new(hadoop::client(url, &storage.0)?)).clone())
    }

    /// Starts requests about one key.
    pub fn start<T, F>(
        &self,
        location: &Location,
        work: impl FnOnce(Arc<dyn Client>, Path) -> F + Send + 'static,
    ) -> Pending<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send,
    {
        let (client, key) = (Arc::clone(&self.client), Path::parse(location.key()));
        Pending::start(async move { Ok(work(client, key.map_err(io::Error::other)?).await?) })
    }

    /// Starts reading a range. Fails if the file is no longer the one that was listed.
    pub fn fetch(&self, file: &DataFile, range: Range<u64>) -> Pending<Bytes> {
        let (if_match, pace) = (file.version.clone(), Arc::clone(&self.pace));
        let length = range.end - range.start;
        let options = GetOptions { if_match, range: Some(range.into()), ..Default::default() };
        self.start(&file.location, async move |client, key| {
            let request = || {
                let (client, key, options) = (Arc::clone(&client), key.clone(), options.clone());
                async move { client.get_opts(&key, options).await?.bytes().await }
            };
            let bytes = pace.hedged(length, request).await?;
            if bytes.len() as u64 == length {
                return Ok(bytes);
            }
            let source = "it has changed since it was listed; run REFRESH TABLE".into();
            Err(Error::Precondition { path: key.to_string(), source })
        })
    }

    /// An object's size and version, if there is such an object.
    pub fn head(&self, file: &Location) -> io::Result<Option<DataFile>> {
        let found = self.start(file, async |client, key| unless_missing(client.head(&key).await));
        Ok(found.wait()?.map(|object| listed(&file.root(), object)))
    }

    /// The object with this key, or else the folder if any key lies below it. An empty object with
    /// keys below it only marks a folder.
    pub fn look_up(&self, location: &Location) -> io::Result<Option<Entry>> {
        let first =
            self.start(location, async |client, key| client.list(Some(&key)).try_next().await);
        let file = if location.key().is_empty() { None } else { self.head(location)? };
        let is_folder = match &file {
            Some(file) if file.size > 0 => false,
            // Whoever may read an object need not be allowed to list.
            Some(_) => first.wait().is_ok_and(|first| first.is_some()),
            None => first.wait()?.is_some(),
        };
        Ok(if is_folder { Some(Entry::Folder(location.clone())) } else { file.map(Entry::File) })
    }

    /// The objects and the folders directly in a folder.
    pub fn children(&self, folder: &Location) -> io::Result<Vec<Entry>> {
        let found =
            self.start(folder, async |client, key| client.list_with_delimiter(Some(&key)).await);
        let (found, root) = (found.wait()?, folder.root());
        let folders =
            found.common_prefixes.iter().map(|key| Entry::Folder(root.child(key.as_ref())));
        // Some tools mark a folder with an empty object of its name.
        let names: HashSet<_> = found.common_prefixes.iter().collect();
        let files = found.objects.into_iter();
        let files = files.filter(|object| object.size > 0 || !names.contains(&object.location));
        let files = files.map(|object| Entry::File(listed(&root, object)));
        Ok(folders.chain(files).filter(|entry| entry.location() != folder).collect())
    }

    /// The objects of a folder and of the subfolders whose names it `enters`.
    pub fn tree(
        &self,
        folder: &Location,
        enters: &dyn Fn(&str) -> bool,
    ) -> io::Result<Vec<DataFile>> {
        let is_reached = |location: &Location| {
            let path = location.below(folder).unwrap_or_default();
            !path.is_empty() && path.rsplit('/').skip(1).all(enters)
        };
        let (mut files, mut folders) = (Vec::new(), vec![folder.clone()]);
        while !folders.is_empty() {
            let found = in_parallel(&folders, WAITING_LANES, |folder| self.explore(folder))?;
            folders.clear();
            for entry in found.into_iter().flatten() {
                match entry {
                    Entry::File(file) => files.push(file),
                    Entry::Folder(inner) => folders.extend(enters(inner.name()).then_some(inner)),
                }
            }
        }
        // So that a folder's files follow its own name at once.
        files.sort_by(|a, b| a.location.key().split('/').cmp(b.location.key().split('/')));
        // The object that marks a folder comes just before the folder's files.
        let markers = files.windows(2).filter(|pair| {
            pair[0].size == 0
                && pair[1].location.below(&pair[0].location).is_some_and(|path| !path.is_empty())
        });
        let markers: HashSet<_> = markers.map(|pair| pair[0].location.clone()).collect();
        files.retain(|file| {
            is_reached(&file.location) && (file.size > 0 || !markers.contains(&file.location))
        });
        Ok(files)
    }

    /// All the objects below a folder or, if its subfolders are large enough to be listed side by
    /// side, only its children.
    fn explore(&self, folder: &Location) -> io::Result<Vec<Entry>> {
        let flat = self.start(folder, async |client, key| {
            let mut rest = client.list(Some(&key)).fuse();
            let mut objects: Vec<_> = rest.by_ref().take(PAGE_KEYS).try_collect().await?;
            if objects.len() == PAGE_KEYS && are_in_few_folders(&objects, &key) {
                return Ok(None);
            }
            objects.extend(rest.try_collect::<Vec<_>>().await?);
            Ok(Some(objects))
        });
        let (Some(objects), root) = (flat.wait()?, folder.root()) else {
            return self.children(folder);
        };
        Ok(objects.into_iter().map(|object| Entry::File(listed(&root, object))).collect())
    }

    /// A small object's content, if there is such an object.
    pub fn read(&self, file: &Location) -> io::Result<Option<Bytes>> {
        let content = async |client: Arc<dyn Client>, key| match client.get(&key).await {
            Ok(found) => found.bytes().await.map(Some),
            Err(cause) => unless_missing(Err(cause)),
        };
        self.start(file, content).wait()
    }

    /// Says whether it wrote: it leaves an existing object unless it `replaces`.
    pub fn put(&self, file: &Location, content: Vec<u8>, replaces: bool) -> io::Result<bool> {
        let mode = if replaces { PutMode::Overwrite } else { PutMode::Create };
        let put = self.start(file, async |client, key| {
            match client.put_opts(&key, content.into(), mode.into()).await {
                Err(Error::AlreadyExists { .. }) => Ok(false),
                other => other.map(|_| true),
            }
        });
        put.wait()
    }

    /// Replaces a small file only if it holds `expected`, and says whether it did.
    pub fn replace(&self, file: &Location, expected: Bytes, content: Bytes) -> io::Result<bool> {
        let replaced = self.start(file, async move |client, key| {
            let Some(found) = unless_missing(client.get(&key).await)? else { return Ok(false) };
            let ObjectMeta { e_tag, version, .. } = found.meta.clone();
            if found.bytes().await? != expected {
                return Ok(false);
            }
            let mode = PutMode::Update(UpdateVersion { e_tag, version });
            match client.put_opts(&key, content.into(), mode.into()).await {
                Err(Error::Precondition { .. } | Error::NotFound { .. }) => Ok(false),
                other => other.map(|_| true),
            }
        });
        replaced.wait()
    }

    /// Renews the time of an empty object. Never brings back one that has been removed.
    pub fn touch(&self, file: &Location) -> io::Result<()> {
        let touched = self.start(file, async |client, key| {
            let ObjectMeta { e_tag, version, .. } = client.head(&key).await?;
            let mode = PutMode::Update(UpdateVersion { e_tag, version });
            client.put_opts(&key, Bytes::new().into(), mode.into()).await
        });
        touched.wait().map(drop)
    }

    /// Removes objects, many in each request. Missing ones are no error.
    pub fn remove(&self, folder: &Location, files: &[Location]) -> io::Result<()> {
        let keys: Vec<_> = files.iter().map(|file| Ok(Path::parse(file.key())?)).collect();
        let removed = self.start(folder, async |client, _| {
            let each = client.delete_stream(stream::iter(keys).boxed()).map(unless_missing);
            each.try_for_each(async |_| Ok(())).await
        });
        removed.wait()
    }

    /// Removes an object, and all that lie below its key.
    pub fn remove_tree(&self, location: &Location) -> io::Result<()> {
        let mut levels = vec![vec![location.clone()]];
        let mut files = Vec::new();
        if location.is_on_azure() {
            // Its folders are objects too, and with a hierarchical namespace only an empty one can go.
            while let Some(folders) = levels.last().filter(|folders| !folders.is_empty()) {
                let found = in_parallel(folders, WAITING_LANES, |folder| self.children(folder))?;
                let mut inner = Vec::new();
                for entry in found.into_iter().flatten() {
                    match entry {
                        Entry::File(file) => files.push(file.location),
                        Entry::Folder(folder) => inner.push(folder),
                    }
                }
                levels.push(inner);
            }
            levels.push(files);
        } else {
            levels[0].extend(self.tree(location, &|_| true)?.into_iter().map(|file| file.location));
        }
        levels[0].retain(|object| !object.key().is_empty());
        levels.iter().rev().try_for_each(|objects| self.remove(location, objects))
    }

    /// An upload that has already ended is no failure.
    pub fn abort(&self, file: &Location, upload: String) -> io::Result<()> {
        let aborted =
            self.start(file, async move |client, key| client.abort_multipart(&key, &upload).await);
        aborted
            .wait()
            .or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
    }
}
