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

use super::pending::Pending;
use super::{Entry, Location, Storage, hadoop};
use crate::files::DataFile;

/// What Firesteel needs of an object store's client.
pub trait Client: ObjectStore + MultipartStore {}

impl<T: ObjectStore + MultipartStore> Client for T {}

/// A bucket, and the client that reaches it.
#[derive(Clone)]
pub struct Bucket(pub Arc<dyn Client>);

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

impl Bucket {
    /// Connections and credentials are kept for as long as the process lasts.
    pub fn open(url: &str, storage: &Storage) -> Result<Self> {
        static OPEN: LazyLock<Mutex<HashMap<(String, Storage), Bucket>>> =
            LazyLock::new(Mutex::default);
        let (mut open, key) = (OPEN.lock(), (url.to_owned(), storage.clone()));
        if let Some(bucket) = open.get(&key) {
            return Ok(bucket.clone());
        }
        Ok(open.entry(key).or_insert(Self(hadoop::client(url, &storage.0)?)).clone())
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
        let (client, key) = (Arc::clone(&self.0), Path::parse(location.key()));
        Pending::start(async move { Ok(work(client, key.map_err(io::Error::other)?).await?) })
    }

    /// Fails if the file is no longer the one that was listed.
    pub fn fetch(&self, file: &DataFile, range: Range<u64>) -> Pending<Bytes> {
        let if_match = file.version.clone();
        self.start(&file.location, async move |client, key| {
            if range.is_empty() {
                return Ok(Bytes::new());
            }
            let options = GetOptions { if_match, range: Some(range.into()), ..Default::default() };
            client.get_opts(&key, options).await?.bytes().await
        })
    }

    /// An object's size and version, if there is such an object.
    pub fn head(&self, file: &Location) -> io::Result<Option<DataFile>> {
        let found = self.start(file, async |client, key| unless_missing(client.head(&key).await));
        Ok(found.wait()?.map(|object| listed(&file.root(), object)))
    }

    /// The object with this key, or else the folder if any key lies below it.
    pub fn look_up(&self, location: &Location) -> io::Result<Option<Entry>> {
        if !location.key().is_empty()
            && let Some(file) = self.head(location)?
        {
            return Ok(Some(Entry::File(file)));
        }
        let first =
            self.start(location, async |client, key| client.list(Some(&key)).try_next().await);
        Ok(first.wait()?.map(|_| Entry::Folder(location.clone())))
    }

    /// The objects and the folders directly in a folder.
    pub fn children(&self, folder: &Location) -> io::Result<Vec<Entry>> {
        let found =
            self.start(folder, async |client, key| client.list_with_delimiter(Some(&key)).await);
        let (found, root) = (found.wait()?, folder.root());
        let folders =
            found.common_prefixes.iter().map(|key| Entry::Folder(root.child(key.as_ref())));
        let files = found.objects.into_iter().map(|object| Entry::File(listed(&root, object)));
        // Some tools mark a folder with an empty object of its name.
        Ok(folders.chain(files).filter(|entry| entry.location() != folder).collect())
    }

    /// The objects of a folder and of the subfolders whose names it `enters`.
    pub fn tree(
        &self,
        folder: &Location,
        enters: &dyn Fn(&str) -> bool,
    ) -> io::Result<Vec<DataFile>> {
        let all =
            self.start(folder, async |client, key| client.list(Some(&key)).try_collect().await);
        let (all, root): (Vec<_>, _) = (all.wait()?, folder.root());
        let is_reached = |file: &DataFile| {
            let path = file.location.below(folder).unwrap_or_default();
            !path.is_empty() && path.rsplit('/').skip(1).all(enters)
        };
        let mut files: Vec<_> = all.into_iter().map(|object| listed(&root, object)).collect();
        // The object that marks a folder is listed just before the folder's files.
        let markers = files.windows(2).filter(|pair| {
            pair[0].size == 0
                && pair[1].location.below(&pair[0].location).is_some_and(|path| !path.is_empty())
        });
        let markers: HashSet<_> = markers.map(|pair| pair[0].location.clone()).collect();
        files.retain(|file| {
            is_reached(file) && (file.size > 0 || !markers.contains(&file.location))
        });
        Ok(files)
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
        let files = self.tree(location, &|_| true)?.into_iter().map(|file| file.location);
        let marker = (!location.key().is_empty()).then(|| location.clone());
        self.remove(location, &files.chain(marker).collect::<Vec<_>>())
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
