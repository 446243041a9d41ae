//! Replacing a folder's files so that a crash leaves the old ones or the new, never a mix.
//!
//! Attempts write into `_staging-ID` inside the folder, which may be a mount point and so cannot
//! itself be swapped. The driver gathers the winners' files and renames that to `_publishing-ID`.
//! This is the commit point, and leaves late attempts nowhere to write. Whoever finds such a folder,
//! reader or writer, finishes the work with [`settle`].

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use datafusion_common::{DataFusionError, Result};

use crate::error::{io_failure, refusal};
use crate::files::Location;

/// A volume's own folder, which is neither data nor ours to remove.
pub const LOST_AND_FOUND: &str = "lost+found";
const STAGING: &str = "_staging-";
const PUBLISHING: &str = "_publishing-";
const WINNERS: &str = "winners";

pub fn is_publishing(name: &str) -> bool {
    name.starts_with(PUBLISHING)
}

pub struct Staging {
    target: Location,
    id: String,
    made_target: bool,
}

impl Staging {
    pub fn create(target: Location) -> Result<Self> {
        if target.local().is_file() || target == Location::root() {
            return Err(refusal(
                "INVALID_PATH",
                format!("{target} is not a folder that can be replaced."),
            ));
        }
        Self::within(target)
    }

    /// Stages files in `target` without meaning to replace it.
    pub fn within(target: Location) -> Result<Self> {
        let made_target = !target.local().exists();
        let staging = Self { target, id: uuid::Uuid::new_v4().to_string(), made_target };
        let made = fs::create_dir_all(staging.winners().local());
        made.map_err(|cause| io_failure("write", &staging.target, cause))?;
        Ok(staging)
    }

    pub fn target(&self) -> &Location {
        &self.target
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn folder(&self) -> Location {
        self.target.child(&format!("{STAGING}{}", self.id))
    }

    pub fn winners(&self) -> Location {
        self.folder().child(WINNERS)
    }

    pub fn publish(self, names: &[String]) -> Result<()> {
        self.commit(names).map_err(|cause| failure(&self.target, cause))?;
        settle(&self.target)
    }

    fn commit(&self, names: &[String]) -> io::Result<()> {
        let (folder, target) = (self.folder(), self.target.local());
        let winners = self.winners().local().to_owned();
        let lock = lock(target)?;
        // An earlier writer that died after its commit point must not undo this one later.
        finish_committed(target)?;
        for name in names {
            fs::rename(folder.child(name).local(), winners.join(name))?;
        }
        File::open(winners)?.sync_all()?;
        fs::rename(folder.local(), target.join(format!("{PUBLISHING}{}", self.id)))?;
        lock.sync_all()
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // What cannot be removed is hidden from readers, and goes with the next publish.
        let _ = fs::remove_dir_all(self.folder().local());
        if self.made_target {
            let _ = fs::remove_dir(self.target.local());
        }
    }
}

/// A missing staging folder has two usual causes, and the system's message names neither.
pub fn failure(path: &Location, cause: io::Error) -> DataFusionError {
    if cause.kind() != ErrorKind::NotFound {
        return io_failure("write", path, cause);
    }
    let causes = "its staging folder is missing. Either the driver and the executors do not share \
                  this volume, or another application has replaced the folder meanwhile";
    io_failure("write", path, causes)
}

/// Completes a publish that has passed its commit point.
pub fn settle(target: &Location) -> Result<()> {
    let settled = lock(target.local()).and_then(|_lock| finish_committed(target.local()));
    settled.map_err(|cause| io_failure("finish replacing", target, cause))
}

fn lock(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    folder.lock()?;
    Ok(folder)
}

/// Safe to repeat from any point, since the names of the new files hold the write's id.
fn finish_committed(target: &Path) -> io::Result<()> {
    let entries = fs::read_dir(target)?.collect::<io::Result<Vec<_>>>()?;
    let name = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    let Some(committed) = entries.iter().find(|entry| is_publishing(&name(entry))) else {
        return Ok(());
    };
    let id = name(committed).split_off(PUBLISHING.len());
    for old in entries.iter().filter(|own| !name(own).contains(&id) && name(own) != LOST_AND_FOUND)
    {
        match old.file_type()?.is_dir() {
            true => fs::remove_dir_all(old.path())?,
            false => fs::remove_file(old.path())?,
        }
    }
    let winners = committed.path().join(WINNERS);
    if winners.exists() {
        for new in fs::read_dir(winners)?.collect::<io::Result<Vec<_>>>()? {
            fs::rename(new.path(), target.join(new.file_name()))?;
        }
    }
    File::create(target.join("_SUCCESS"))?;
    File::open(target)?.sync_all()?;
    fs::remove_dir_all(committed.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn staged(target: &Path) -> (Staging, Vec<String>) {
        let staging = Staging::create(Location::parse(target.to_str().unwrap()).unwrap()).unwrap();
        let names: Vec<_> = (0..3).map(|part| format!("part-{part}-{}", staging.id())).collect();
        for name in &names {
            fs::write(staging.folder().child(name).local(), "rows").unwrap();
        }
        (staging, names)
    }

    fn content(folder: &Path) -> Vec<String> {
        let names = fs::read_dir(folder).unwrap().map(|own| own.unwrap().file_name());
        let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn a_publish_cut_short_after_its_commit_point_is_completed_with_the_winners_alone() {
        let target = tempfile::tempdir().unwrap();
        fs::write(target.path().join("old"), "rows").unwrap();
        let (staging, names) = staged(target.path());
        staging.commit(&names[..2]).unwrap();
        let winners = target.path().join(format!("{PUBLISHING}{}/{WINNERS}", staging.id()));
        fs::rename(winners.join(&names[0]), target.path().join(&names[0])).unwrap();

        settle(&staging.target).unwrap();
        assert_eq!(content(target.path()), ["_SUCCESS", &names[0], &names[1]]);
    }

    #[test]
    fn an_abandoned_write_changes_nothing() {
        let parent = tempfile::tempdir().unwrap();
        fs::write(parent.path().join("old"), "rows").unwrap();
        drop(staged(parent.path()));
        drop(staged(&parent.path().join("new")));
        assert_eq!(content(parent.path()), ["old"]);
    }

    #[test]
    fn of_two_overlapping_writes_the_first_to_publish_stands_and_the_other_fails() {
        let target = tempfile::tempdir().unwrap();
        let ((slow, slow_names), (quick, names)) = (staged(target.path()), staged(target.path()));
        quick.publish(&names[..1]).unwrap();
        let error = slow.publish(&slow_names).unwrap_err().to_string();
        assert!(error.contains("another application has replaced the folder"), "{error}");
        assert_eq!(content(target.path()), ["_SUCCESS", &names[0]]);
    }
}
