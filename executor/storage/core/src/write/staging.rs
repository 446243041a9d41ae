//! Where a write's attempts leave their files, and the lease that says its driver still lives.
//!
//! Both lie inside the destination, which may be a mount point. A write whose lease is gone can
//! never be published.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use datafusion_common::{DataFusionError, Result};
use firesteel_settings::{Settings, known};
use object_store::multipart::PartId;

use super::output::Written;
use crate::error::{invalid_setting, io_failure, refusal};
use crate::store::pending::in_parallel;
use crate::store::{self, Entry, Links, Location, Store, WAITING_LANES};

/// How the names of staging folders and leases start.
pub const PREFIX: &str = "_staging-";
const LEASE: &str = ".lease";

/// One write's place, whether or not its driver lives.
#[derive(Clone)]
pub struct StagingArea {
    /// The store that holds the destination.
    pub store: Store,
    /// The destination.
    pub target: Location,
    /// A UUID, and then the lease's term.
    pub id: String,
}

impl StagingArea {
    /// Where the staged files, or their notes, lie.
    pub fn folder(&self) -> Location {
        self.target.child(&format!("{PREFIX}{}", self.id))
    }

    /// What the names of its files hold.
    pub fn uuid(&self) -> &str {
        self.id.rsplit_once('-').map_or(&self.id, |(uuid, _)| uuid)
    }

    fn lease(&self) -> Location {
        self.target.child(&format!("{PREFIX}{}{LEASE}", self.id))
    }

    /// Whether its lease has not been revoked.
    pub fn is_leased(&self) -> Result<bool> {
        Ok(self.store.read(&self.lease())?.is_some())
    }

    /// Puts staged files where readers see them. Safe to repeat, and to run twice at once.
    pub fn place(&self, files: &[Written]) -> Result<()> {
        let failure = |cause| failure(&self.target, cause);
        let lanes = self.store.lanes();
        in_parallel(files, lanes, |file| {
            let place = self.target.child(&file.path);
            let placed =
                match (&self.store, file.upload.clone()) {
                    (Store::Remote(bucket), Some(upload)) => {
                        let parts =
                            file.parts.iter().map(|id| PartId { content_id: id.clone() }).collect();
                        let completed = bucket.start(&place, async move |client, key| {
                            client.complete_multipart(&key, &upload, parts).await
                        });
                        completed.wait().map(drop)
                    }
                    _ => fs::create_dir_all(place.parent().unwrap_or_default().local()).and_then(
                        |()| fs::rename(self.folder().child(&file.staged).local(), place.local()),
                    ),
                };
            placed.or_else(|cause| match self.store.look_up(&place)? {
                Some(Entry::File(found)) if found.size == file.size => Ok(()),
                _ => Err(failure(cause)),
            })
        })?;
        let parents = files
            .iter()
            .flat_map(|file| file.path.match_indices('/').map(|(at, _)| &file.path[..at]));
        let parents: BTreeSet<_> = parents.chain([""]).collect();
        self.sync(&parents.iter().map(|parent| self.target.child(parent)).collect::<Vec<_>>())
    }

    /// On a file system, makes the names in these folders outlast a crash.
    pub fn sync(&self, folders: &[Location]) -> Result<()> {
        let folders = if matches!(self.store, Store::Local) { folders } else { &[] };
        in_parallel(folders, WAITING_LANES, store::sync)
            .map(drop)
            .map_err(|cause| failure(&self.target, cause))
    }

    /// Removes what is staged, but for the files that have been `placed`.
    pub fn discard(&self, placed: &[Written]) -> Result<()> {
        let folder = self.folder();
        let Store::Remote(bucket) = &self.store else {
            return self.store.remove_tree(&folder).and_then(|()| self.revoke());
        };
        let done: BTreeSet<_> = placed.iter().map(|file| file.staged.as_str()).collect();
        let abort = |note: &Location| -> Result<()> {
            if done.contains(note.name()) {
                return Ok(());
            }
            match serde_json::from_slice(&self.store.read(note)?.unwrap_or_default()) {
                Ok(Written { path, upload: Some(upload), .. }) => {
                    let aborted = bucket.abort(&self.target.child(&path), upload);
                    aborted.map_err(|cause| failure(&self.target, cause))
                }
                _ => Ok(()),
            }
        };
        // An attempt that is being killed may still add notes. Any after these go with a later write.
        for _ in 0..2 {
            let notes = self.store.tree(&folder, Links::Listed, &|_| true)?;
            let notes: Vec<_> = notes.into_iter().map(|note| note.location).collect();
            in_parallel(&notes, self.store.lanes(), abort)?;
            self.store.remove(&folder, &notes)?;
        }
        self.store.remove(&self.target, &[folder, self.lease()])
    }

    /// The other writes here whose leases have lapsed, by the store's own clock.
    pub fn lapsed(&self) -> Result<Vec<Self>> {
        let children = self.store.children(&self.target)?;
        let renewed = |area: &Self| {
            children.iter().find_map(|child| match child {
                Entry::File(file) if file.location == area.lease() => Some(file.modified),
                _ => None,
            })
        };
        let Some(now) = renewed(self) else { return Ok(Vec::new()) };
        let ids = children.iter().filter_map(|child| child.location().name().strip_prefix(PREFIX));
        let ids: BTreeSet<_> = ids.map(|id| id.trim_end_matches(LEASE)).collect();
        let sites = ids.into_iter().map(|id| Self { id: id.to_owned(), ..self.clone() });
        let has_lapsed = |area: &Self| {
            let seconds = area
                .id
                .rsplit('-')
                .next()
                .and_then(|term| term.strip_suffix('s')?.parse::<i64>().ok());
            // A folder whose name has no term is not ours.
            seconds.is_some_and(|term| {
                renewed(area).is_none_or(|time| (now - time) / 1_000_000 >= term)
            })
        };
        Ok(sites.filter(has_lapsed).collect())
    }

    /// Removes the lease, so that the write can never be published.
    pub fn revoke(&self) -> Result<()> {
        self.store.remove(&self.target, &[self.lease()])
    }
}

/// A write whose driver this is. Dropping it discards what is staged.
pub struct Staging {
    /// Its folder and its lease.
    pub area: StagingArea,
    /// While this is unset, others may need what is staged to finish or undo the write.
    pub placed: Option<Vec<Written>>,
    made_target: bool,
    _renewing: mpsc::Sender<()>,
}

impl Staging {
    /// Takes a lease in `target`, and renews it until this is dropped. Refuses a file and a root.
    pub fn begin(store: Store, target: Location, settings: &Settings) -> Result<Self> {
        let found = store.look_up(&target)?;
        if matches!(found, Some(Entry::File(_))) || target == Location::default() {
            return Err(refusal(
                "INVALID_PATH",
                format!("{target} is not a folder that can be written."),
            ));
        }
        let term = settings.value(known::WRITE_LEASE).map_err(invalid_setting)?;
        let seconds = term.as_secs().max(1);
        let area =
            StagingArea { store, target, id: format!("{}-{seconds}s", uuid::Uuid::new_v4()) };
        area.store.put(&area.lease(), Vec::new(), true)?;
        let ((_renewing, ended), leased) = (mpsc::channel(), area.clone());
        let staging =
            Self { area, placed: Some(Vec::new()), made_target: found.is_none(), _renewing };
        thread::Builder::new().name("lease".into()).spawn(move || {
            while ended.recv_timeout(Duration::from_secs(seconds) / 5)
                == Err(RecvTimeoutError::Timeout)
            {
                // A lease that is lost shows when the write is published.
                let _ = leased.store.touch(&leased.lease());
            }
        })?;
        if matches!(staging.area.store, Store::Local) {
            fs::create_dir(staging.area.folder().local())
                .map_err(|cause| failure(&staging.area.target, cause))?;
        }
        Ok(staging)
    }

    /// Fails if the lease has been revoked.
    pub fn renew(&self) -> Result<()> {
        if !self.area.is_leased()? {
            return Err(lost_lease(&self.area.target));
        }
        // The thread that renews it may get there first.
        let _ = self.area.store.touch(&self.area.lease());
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // What cannot be removed is hidden from readers, and goes with a later write.
        if let Some(Err(error)) = self.placed.as_ref().map(|placed| self.area.discard(placed)) {
            tracing::warn!("staged files are left: {}", error.message());
        }
        if self.made_target && matches!(self.area.store, Store::Local) {
            let _ = fs::remove_dir(self.area.target.local());
        }
    }
}

/// The error for a write whose lease has been revoked.
pub fn lost_lease(target: &Location) -> DataFusionError {
    let cause = "its lease is gone. Either the driver was cut off for longer than \
                 spark.firesteel.write.lease, or the folder was removed meanwhile";
    io_failure("write", target, cause)
}

/// A missing staging folder has two usual causes, and the system's message names neither.
pub fn failure(path: &Location, cause: io::Error) -> DataFusionError {
    if cause.kind() != ErrorKind::NotFound || path.bucket().is_some() {
        return io_failure("write", path, cause);
    }
    let causes = "its staging folder is missing. Either the driver and the executors do not share \
                  this volume, or the folder was removed meanwhile";
    io_failure("write", path, causes)
}
