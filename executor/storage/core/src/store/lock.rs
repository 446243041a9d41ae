//! A lock that applications share through their storage, and that no crash leaves held.
//!
//! On a file system it is `flock` on a folder. On an object store it is an object beside the folder,
//! whose content its holder keeps changing. Whoever sees it stand still for a whole term takes it over.

use std::fs::{self, File};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use datafusion_common::Result;
use parking_lot::Mutex;

use super::remote::Bucket;
use super::{Location, Storage, Store};
use crate::error::io_failure;
use crate::fence;

/// How long the lock of an application that has died keeps others waiting.
const TERM: Duration = Duration::from_secs(30);

/// It is released when it is dropped.
pub struct Lock(Holding);

enum Holding {
    Folder { _open: File },
    Object { lease: Arc<Lease>, _renewing: mpsc::Sender<()> },
}

struct Lease {
    bucket: Bucket,
    object: Location,
    /// What the object holds for as long as the lease is ours.
    token: Mutex<Bytes>,
}

fn new_token() -> Bytes {
    uuid::Uuid::new_v4().to_string().into()
}

impl Lease {
    fn acquire(bucket: Bucket, object: Location) -> io::Result<Self> {
        let (token, mut seen) = (new_token(), (Bytes::new(), Instant::now()));
        while !bucket.put(&object, token.to_vec(), false)? {
            match bucket.read(&object)? {
                // The answer to the request that made it was lost.
                Some(found) if found == token => break,
                Some(found) if found != seen.0 => seen = (found, Instant::now()),
                Some(found) if seen.1.elapsed() > TERM => {
                    bucket.replace(&object, found, token.clone())?;
                }
                _ => {}
            }
            thread::sleep(Duration::from_millis(rand::random_range(20..200)));
        }
        Ok(Self { bucket, object, token: token.into() })
    }

    fn renew(&self) -> io::Result<()> {
        let (mut token, next) = (self.token.lock(), new_token());
        let is_ours = self.bucket.replace(&self.object, token.clone(), next.clone())?
            || self.bucket.read(&self.object)?.as_ref() == Some(&next);
        if !is_ours {
            return Err(io::Error::other("another application has taken it over"));
        }
        *token = next;
        Ok(())
    }
}

impl Storage {
    /// Waits until nobody else holds the lock of `folder` and the [fence] is open, and takes the lock.
    pub fn lock(&self, folder: &Location) -> Result<Lock> {
        loop {
            fence::wait();
            let lock = self.acquire(folder)?;
            if fence::is_open() {
                return Ok(lock);
            }
        }
    }

    fn acquire(&self, folder: &Location) -> Result<Lock> {
        let holding = |store| -> io::Result<Holding> {
            let Store::Remote(bucket) = store else {
                fs::create_dir_all(folder.local())?;
                let open = File::open(folder.local())?;
                return open.lock().map(|()| Holding::Folder { _open: open });
            };
            let object = folder.parent().unwrap_or_default();
            let object = object.child(&format!("{}.lock", folder.name()));
            let lease = Arc::new(Lease::acquire(bucket, object)?);
            let ((_renewing, released), renewed) = (mpsc::channel(), Arc::clone(&lease));
            thread::Builder::new().name("lock".into()).spawn(move || {
                while released.recv_timeout(TERM / 6) == Err(RecvTimeoutError::Timeout) {
                    // A paused driver lets its lease run out. The loss shows when it confirms it.
                    let _ = fence::is_open().then(|| renewed.renew());
                }
            })?;
            Ok(Holding::Object { lease, _renewing })
        };
        holding(self.of(folder)?).map(Lock).map_err(|cause| io_failure("lock", folder, cause))
    }
}

impl Lock {
    /// Fails if the lock has been taken over. Otherwise it holds for at least another term.
    pub fn confirm(&self) -> Result<()> {
        let Holding::Object { lease, .. } = &self.0 else { return Ok(()) };
        lease.renew().map_err(|cause| io_failure("keep the lock", &lease.object, cause))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let Holding::Object { lease, .. } = &self.0 else { return };
        let Lease { bucket, object, .. } = &**lease;
        let released =
            lease.renew().and_then(|()| bucket.remove(object, std::slice::from_ref(object)));
        if let Err(cause) = released {
            tracing::warn!("cannot release {object}, so others may wait for {TERM:?}: {cause}");
        }
    }
}
