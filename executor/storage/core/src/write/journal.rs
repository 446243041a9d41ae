//! Publishing plain files, so that a crash leaves the old ones or the new and never a mix.
//!
//! A folder has at most one journal, and creating it is the commit point. Whoever finds one, reader
//! or writer, finishes its work: the new files go in, and only then do the old ones go.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use datafusion_common::Result;
use serde::{Deserialize, Serialize};

use super::Transaction;
use super::output::Written;
use super::staging::{self, Staging, StagingArea};
use crate::error::{bad_message, io_failure, malformed, refusal, with_fate};
use crate::fence;
use crate::files::listing::LOST_AND_FOUND;
use crate::store::{Links, Location, Store};
use firesteel_errors::CommitFate;

const JOURNAL: &str = "_publishing";
/// The last version that each `txnAppId` has written here.
const TRANSACTIONS: &str = "_transactions";
const SUCCESS: &str = "_SUCCESS";
const READER_PATIENCE: Duration = Duration::from_secs(30);

/// The record of a committed write, from which anyone can finish publishing it.
#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// That of its staging area.
    pub id: String,
    /// The files that go in.
    pub files: Vec<Written>,
    /// The folders whose other files go. The empty path is the destination.
    pub replaces: Vec<String>,
    /// Whether it yields to any write that has been published here.
    pub is_first: bool,
    /// The mark that it leaves, by which it is made only once.
    pub transaction: Option<Transaction>,
}

/// For a reader: finishes the journals among these files, and says whether there were any. One who
/// cannot, as with no right to write, waits a while for their writers to do so.
pub fn settle_any<'a>(store: &Store, files: impl Iterator<Item = &'a Location>) -> Result<bool> {
    let mut folders = files.filter(|file| file.name() == JOURNAL).filter_map(Location::parent);
    folders.try_fold(false, |_, folder| {
        let Err(failure) = settle(store, &folder) else { return Ok(true) };
        let began = Instant::now();
        while store.read(&folder.child(JOURNAL))?.is_some() {
            if began.elapsed() > READER_PATIENCE {
                return Err(failure);
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(true)
    })
}

/// Finishes the write whose journal lies in `target`, if there is one.
pub fn settle(store: &Store, target: &Location) -> Result<()> {
    let place = target.child(JOURNAL);
    let Some(content) = store.read(&place)? else { return Ok(()) };
    let journal: Journal =
        serde_json::from_slice(&content).map_err(|cause| malformed(&place, cause))?;
    let area = StagingArea { store: store.clone(), target: target.clone(), id: journal.id.clone() };
    let is_current = || Ok(store.read(&place)?.as_ref() == Some(&content));
    match journal.finish(&area, is_current) {
        // Another has finished it first, and may have gone on to other things.
        _ if !is_current()? => Ok(()),
        Ok(()) => store.remove(target, std::slice::from_ref(&place)),
        Err(error) => {
            let remedy = "Each read or write of the folder tries again. To give up, remove that \
                          file and overwrite the folder, which may hold part of the write.";
            let cause = format!("{}. {remedy}", error.message().trim_end_matches('.'));
            Err(io_failure("finish the write in", &place, cause))
        }
    }
}

fn versions(store: &Store, target: &Location) -> Result<BTreeMap<String, i64>> {
    let place = target.child(TRANSACTIONS);
    let parsed = store.read(&place)?.map(|content| serde_json::from_slice(&content));
    parsed.unwrap_or(Ok(BTreeMap::new())).map_err(|cause| malformed(&place, cause))
}

/// Whether the folder has taken this version of the transaction, or a later one.
pub fn is_made(
    store: &Store,
    target: &Location,
    transaction: Option<&Transaction>,
) -> Result<bool> {
    let Some(transaction) = transaction else { return Ok(false) };
    Ok(transaction.is_covered_by(versions(store, target)?.get(&transaction.application).copied()))
}

impl Journal {
    /// Commits the write and finishes it. An error after the commit point says so.
    pub fn publish(self, mut staging: Staging) -> Result<()> {
        let area = staging.area.clone();
        let StagingArea { store, target, .. } = &area;
        staging.renew()?;
        area.sync(&[area.folder()])?;
        staging.placed = None;
        self.create(&area)?;
        let found =
            settle(store, target).and_then(|()| Ok((self.is_placed(&area)?, area.is_leased()?)));
        let (is_placed, is_leased) =
            found.map_err(|error| with_fate(CommitFate::Committed, error))?;
        if !is_leased {
            return Err(with_fate(CommitFate::InDoubt, staging::lost_lease(target)));
        }
        let has_yielded = !is_placed && !self.files.is_empty();
        staging.placed = Some(if is_placed { self.files } else { Vec::new() });
        if self.is_first && has_yielded { Err(already_exists(target)) } else { Ok(()) }
    }

    /// The commit point. It first finishes any journal that is in the way.
    fn create(&self, area: &StagingArea) -> Result<()> {
        let StagingArea { store, target, .. } = area;
        let (place, content) =
            (target.child(JOURNAL), serde_json::to_vec(self).map_err(bad_message)?);
        let in_doubt = |error| with_fate(CommitFate::InDoubt, error);
        // After an answer that was lost, it is there, or a reader has already finished it.
        let was_created = || -> Result<bool> {
            Ok(store.read(&place)?.is_some_and(|found| found == content) || self.is_placed(area)?)
        };
        loop {
            fence::wait();
            let created = store.put(&place, content.clone(), false);
            if matches!(created, Ok(true)) || was_created().map_err(in_doubt)? {
                return Ok(());
            }
            created.map_err(in_doubt)?;
            settle(store, target)?;
        }
    }

    /// Its first staged file, or that file's note. It is gone once the file is in place.
    fn token(&self, area: &StagingArea) -> Option<Location> {
        self.files.first().map(|file| area.folder().child(&file.staged))
    }

    /// Holds only while the lease does. The destination cannot tell: any RDD has a `part-00000`.
    fn is_placed(&self, area: &StagingArea) -> Result<bool> {
        self.token(area).map_or(Ok(false), |token| Ok(area.store.look_up(&token)?.is_none()))
    }

    /// Every step is safe to repeat. `is_current` guards those that a latecomer must not take.
    fn finish(&self, area: &StagingArea, is_current: impl Fn() -> Result<bool>) -> Result<()> {
        let StagingArea { store, target, .. } = area;
        // These hold before the first step or after the last, since they change only under a journal.
        if !area.is_leased()?
            || is_made(store, target, self.transaction.as_ref())?
            || self.is_first && store.read(&target.child(SUCCESS))?.is_some()
        {
            return Ok(());
        }
        area.place(&self.files)?;
        store.remove(&area.folder(), self.token(area).as_slice())?;
        let (old, lapsed) = (self.old_files(area)?, area.lapsed()?);
        if !is_current()? {
            return Ok(());
        }
        store.remove(target, &old)?;
        for abandoned in lapsed {
            abandoned.revoke().and_then(|()| abandoned.discard(&[]))?;
        }
        store.put(&target.child(SUCCESS), Vec::new(), true)?;
        if let Some(Transaction { application, version }) = self.transaction.clone() {
            let mut all = versions(store, target)?;
            all.entry(application).and_modify(|last| *last = version.max(*last)).or_insert(version);
            store.put(
                &target.child(TRANSACTIONS),
                serde_json::to_vec(&all).map_err(bad_message)?,
                true,
            )?;
        }
        Ok(())
    }

    fn old_files(&self, StagingArea { store, target, .. }: &StagingArea) -> Result<Vec<Location>> {
        let ours = self.files.iter().map(|file| file.path.as_str());
        let kept: HashSet<_> = ours.chain([JOURNAL, TRANSACTIONS, SUCCESS, ".draft"]).collect();
        let is_data = |name: &str| !name.starts_with(staging::PREFIX) && name != LOST_AND_FOUND;
        let each = crate::store::pending::in_parallel(&self.replaces, store.lanes(), |folder| {
            store.tree(&target.child(folder), Links::Listed, &is_data)
        });
        let is_old = |file: &Location| {
            is_data(file.name()) && file.below(target).is_some_and(|path| !kept.contains(path))
        };
        Ok(each?.into_iter().flatten().map(|file| file.location).filter(is_old).collect())
    }
}

/// The error for a write that must be the first to its folder, and is not.
pub fn already_exists(target: &Location) -> datafusion_common::DataFusionError {
    let message = format!("Path {} already exists. Set the mode to overwrite.", target.uri(1));
    refusal("PATH_ALREADY_EXISTS", message)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use firesteel_settings::Settings;

    use super::*;

    fn staged(target: &Path, names: &[&str]) -> (Staging, Journal) {
        let target = Location::parse(target.to_str().unwrap()).unwrap();
        let staging = Staging::begin(Store::Local, target, &Settings::default()).unwrap();
        let file = |name: &&str| {
            fs::write(staging.area.folder().child(name).local(), "").unwrap();
            Written { path: format!("k=1/{name}"), staged: (*name).into(), ..Written::default() }
        };
        let (id, files) = (staging.area.id.clone(), names.iter().map(file).collect());
        (
            staging,
            Journal {
                id,
                files,
                replaces: vec![String::new()],
                is_first: false,
                transaction: None,
            },
        )
    }

    fn content(folder: &Path) -> Vec<String> {
        let folder = Location::parse(folder.to_str().unwrap()).unwrap();
        let files = Store::Local.tree(&folder, Links::Listed, &|_| true).unwrap();
        files.iter().map(|file| file.location.below(&folder).unwrap().to_owned()).collect()
    }

    /// As if its driver had died an hour ago.
    fn abandon(mut staging: Staging) {
        let lease = format!("{}.lease", staging.area.folder());
        let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(3600);
        fs::File::open(lease).unwrap().set_modified(long_ago).unwrap();
        staging.placed = None;
    }

    #[test]
    fn a_publish_cut_short_at_any_file_is_finished_before_the_next_append() {
        for placed in 0..=2 {
            let target = tempfile::tempdir().unwrap();
            fs::write(target.path().join("old"), "rows").unwrap();
            let (staging, mut journal) = staged(target.path(), &["a", "b", "loser"]);
            journal.files.pop();
            fs::write(target.path().join(JOURNAL), serde_json::to_vec(&journal).unwrap()).unwrap();
            staging.area.place(&journal.files[..placed]).unwrap();
            abandon(staging);

            let (staging, journal) = staged(target.path(), &["c"]);
            Journal { replaces: Vec::new(), ..journal }.publish(staging).unwrap();
            assert_eq!(content(target.path()), ["_SUCCESS", "k=1/a", "k=1/b", "k=1/c"]);
        }
    }

    #[test]
    fn the_second_of_two_first_writes_fails_though_their_files_have_one_name() {
        let target = tempfile::tempdir().unwrap();
        let both = [staged(target.path(), &["a"]), staged(target.path(), &["a"])];
        let outcomes = both.map(|(staging, journal)| {
            Journal { is_first: true, ..journal }.publish(staging).is_ok()
        });
        assert_eq!(outcomes, [true, false]);
    }

    #[test]
    fn a_failure_after_the_commit_point_says_so_and_the_next_reader_finishes_the_write() {
        let target = tempfile::tempdir().unwrap();
        fs::write(target.path().join("k=1"), "in the way").unwrap();
        let (staging, journal) = staged(target.path(), &["a"]);
        let folder = staging.area.target.clone();
        let error = journal.publish(staging).unwrap_err().to_string();
        assert!(
            error.to_string().contains("The write has committed") && error.contains(JOURNAL),
            "{error}"
        );

        fs::remove_file(target.path().join("k=1")).unwrap();
        settle(&Store::Local, &folder).unwrap();
        assert!(target.path().join("k=1/a").exists());
    }

    #[test]
    fn a_reader_that_cannot_finish_a_write_waits_for_its_writer() {
        let target = tempfile::tempdir().unwrap();
        fs::write(target.path().join("k=1"), "in the way").unwrap();
        let (staging, journal) = staged(target.path(), &["a"]);
        let folder = staging.area.target.clone();
        journal.create(&staging.area).unwrap();
        let place = folder.child(JOURNAL);
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| settle_any(&Store::Local, [&place].into_iter()));
            std::thread::sleep(Duration::from_millis(300));
            fs::remove_file(target.path().join("k=1")).unwrap();
            settle(&Store::Local, &folder).unwrap();
            assert!(reader.join().unwrap().unwrap());
        });
    }

    #[test]
    fn a_driver_publishes_nothing_until_its_run_is_confirmed_again() {
        let target = tempfile::tempdir().unwrap();
        let (staging, journal) = staged(target.path(), &["a"]);
        fence::open_until(Instant::now());
        let publishing = std::thread::spawn(move || journal.publish(staging));
        std::thread::sleep(Duration::from_millis(300));
        let while_fenced = content(target.path());
        // The other tests of this process share the fence.
        fence::open_until(Instant::now() + Duration::from_secs(86_400));
        publishing.join().unwrap().unwrap();
        assert!(while_fenced.iter().all(|path| path.starts_with(staging::PREFIX)));
        assert_eq!(content(target.path()), ["_SUCCESS", "k=1/a"]);
    }

    #[test]
    fn a_write_that_is_dropped_changes_nothing() {
        let parent = tempfile::tempdir().unwrap();
        fs::write(parent.path().join("old"), "rows").unwrap();
        drop(staged(parent.path(), &["a"]));
        drop(staged(&parent.path().join("new"), &["a"]));
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_driver_whose_lease_was_revoked_can_do_no_harm() {
        let target = tempfile::tempdir().unwrap();
        let (zombie, late) = staged(target.path(), &["late"]);
        abandon(zombie);
        let (staging, journal) = staged(target.path(), &["a"]);
        journal.publish(staging).unwrap();

        fs::write(target.path().join(JOURNAL), serde_json::to_vec(&late).unwrap()).unwrap();
        settle(&Store::Local, &Location::parse(target.path().to_str().unwrap()).unwrap()).unwrap();
        assert_eq!(content(target.path()), ["_SUCCESS", "k=1/a"]);
    }

    #[test]
    fn of_writes_that_overlap_the_last_overwrite_stands_but_only_the_first_of_a_transaction() {
        let transaction = Some(Transaction { application: "app".into(), version: 1 });
        for (transaction, is_first, survivor) in
            [(None, false, "k=1/b"), (transaction, false, "k=1/a"), (None, true, "k=1/a")]
        {
            let target = tempfile::tempdir().unwrap();
            let outcomes = [staged(target.path(), &["a"]), staged(target.path(), &["b"])].map(
                |(staging, journal)| {
                    Journal { transaction: transaction.clone(), is_first, ..journal }
                        .publish(staging)
                        .is_ok()
                },
            );
            assert_eq!(outcomes, [true, !is_first]);
            assert_eq!(
                content(target.path())
                    .into_iter()
                    .filter(|path| path.contains('/'))
                    .collect::<Vec<_>>(),
                [survivor]
            );
        }
    }
}
