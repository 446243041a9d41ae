//! A file that an attempt writes, and that no reader sees until the driver puts it in place.
//!
//! On a file system it lies in the staging folder. On an object store it is an upload left open,
//! and the staging folder has a note of it, by which it can be aborted.

use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, TryFutureExt};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use object_store::ObjectStoreExt;
use object_store::multipart::PartId;
use serde::{Deserialize, Serialize};

use crate::store::pending::Pending;
use crate::store::remote::Bucket;
use crate::store::{self, Location, Store};

const LOCAL_BYTES: usize = 1 << 20;
const PART_BYTES: usize = 8 << 20;
/// The parts that may still be on their way when the encoder has more.
const UPLOADS_BEHIND: usize = 3;
/// A file that grows past this is ended, and its rows go on in another.
pub const MAX_FILE_BYTES: u64 = 64 << 30;

/// A staged file, as manifests and journals list it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Written {
    /// Within the destination.
    pub path: String,
    /// Its name in the staging folder.
    pub staged: String,
    /// In bytes.
    pub size: u64,
    /// In a bucket: the id of its open upload.
    pub upload: Option<String>,
    /// In a bucket: the ids of that upload's parts, in order.
    pub parts: Vec<String>,
    /// For a table's log: its value in each partition column, and its statistics.
    pub values: Vec<Option<String>>,
    /// In the encoder's own form.
    pub statistics: Option<Bytes>,
}

/// A file that is being written.
pub struct Output {
    /// What has been passed on so far.
    pub written: Written,
    /// Where the encoder adds bytes, until [`Self::drain`] passes them on.
    pub buffer: Vec<u8>,
    store: Store,
    target: Location,
    staged: Location,
    upload: Option<Upload>,
    uploading: VecDeque<Pending<PartId>>,
}

type Upload = Shared<BoxFuture<'static, Result<String, Arc<io::Error>>>>;

impl Output {
    /// Creates nothing until there are bytes to pass on.
    pub fn new(store: &Store, target: &Location, staging: &Location, written: Written) -> Self {
        let (target, staged) = (target.child(&written.path), staging.child(&written.staged));
        Self {
            written,
            buffer: Vec::new(),
            store: store.clone(),
            target,
            staged,
            upload: None,
            uploading: VecDeque::new(),
        }
    }

    /// Passes on what is buffered, if that is enough.
    pub fn drain(&mut self) -> io::Result<()> {
        match self.store.clone() {
            Store::Local if self.buffer.len() >= LOCAL_BYTES => self.append().map(drop),
            Store::Remote(bucket) if self.buffer.len() >= self.part_bytes() => {
                // These bytes are in memory already, so only earlier ones are waited for.
                while self.uploading.len() > UPLOADS_BEHIND
                    && let Some(oldest) = self.uploading.pop_front()
                {
                    self.written.parts.push(oldest.wait()?.content_id);
                }
                let mut rest = Bytes::from(std::mem::take(&mut self.buffer));
                while rest.len() >= self.part_bytes() {
                    let part = rest.split_to(self.part_bytes());
                    self.start_part(&bucket, part);
                }
                self.buffer = rest.to_vec();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn parts_started(&self) -> usize {
        self.written.parts.len() + self.uploading.len()
    }

    /// A store takes 10,000 parts, and some want them of one size. So they grow only well past
    /// [`MAX_FILE_BYTES`], in a file that cannot be cut, such as an RDD's.
    fn part_bytes(&self) -> usize {
        PART_BYTES << (self.parts_started().saturating_sub(8200) / 200).min(8)
    }

    /// A task may have thousands of files, so none stays open.
    fn append(&mut self) -> io::Result<()> {
        let mut file = File::options().create(true).append(true).open(self.staged.local())?;
        self.written.size += self.buffer.len() as u64;
        file.write_all(&std::mem::take(&mut self.buffer))
    }

    /// The upload's id. The first call begins it.
    fn upload(&mut self, bucket: &Bucket) -> Upload {
        let begun = self
            .upload
            .take()
            .unwrap_or_else(|| self.begin(bucket).map_err(Arc::new).boxed().shared());
        self.upload.insert(begun).clone()
    }

    fn start_part(&mut self, bucket: &Bucket, part: Bytes) {
        let (index, upload) = (self.parts_started(), self.upload(bucket));
        let (bucket, target) = (bucket.clone(), self.target.clone());
        self.written.size += part.len() as u64;
        self.uploading.push_back(Pending::start(async move {
            let id = upload.await.map_err(io::Error::other)?;
            let put = bucket.start(&target, async move |client, key| {
                client.put_part(&key, &id, index, part.into()).await
            });
            put.done().await
        }));
    }

    /// Goes on until the bytes are safely stored.
    pub fn close(mut self) -> io::Result<Pending<Written>> {
        self.drain()?;
        let Store::Remote(bucket) = self.store.clone() else {
            self.append()?;
            return Ok(Pending::start_blocking(move || {
                store::sync(&self.staged).map(|()| self.written)
            }));
        };
        // Azure refuses a part of no bytes, and the other stores an upload of no parts.
        if !self.buffer.is_empty() || self.written.size == 0 && !self.target.is_on_azure() {
            let last = std::mem::take(&mut self.buffer).into();
            self.start_part(&bucket, last);
        }
        let upload = self.upload(&bucket);
        Ok(Pending::start(async move {
            self.written.upload = Some(upload.await.map_err(io::Error::other)?);
            for part in self.uploading {
                self.written.parts.push(part.done().await?.content_id);
            }
            Ok(self.written)
        }))
    }

    /// Once polled it runs to its end, even if the task is killed, so that no upload lacks its note.
    fn begin(&self, bucket: &Bucket) -> impl Future<Output = io::Result<String>> + Send + use<> {
        let (bucket, mut written) = (bucket.clone(), self.written.clone());
        let (target, note) = (self.target.clone(), self.staged.clone());
        let noted = async move {
            let upload =
                bucket.start(&target, async |client, key| client.create_multipart(&key).await);
            let upload = written.upload.insert(upload.done().await?).clone();
            let content = serde_json::to_vec(&written)?;
            bucket
                .start(&note, async |client, key| client.put(&key, content.into()).await)
                .done()
                .await?;
            Ok::<_, io::Error>(upload)
        };
        async move { tokio::spawn(noted).await? }
    }
}
