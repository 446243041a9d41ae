//! What the application has changed, so that listings and caches can tell when they are stale.

use firesteel_storage::table::Resource;
use parking_lot::Mutex;

use firesteel_catalog::TableIdent;

/// Something that rows are read from and written to.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Target {
    /// Files, or something in another system.
    Stored(Resource),
    /// An entry of the catalog.
    Table(TableIdent),
}

impl Target {
    fn is_changed_by(&self, written: &Self) -> bool {
        match (self, written) {
            (Self::Stored(read), Self::Stored(written)) => read.is_changed_by(written),
            _ => self == written,
        }
    }
}

/// A moment in a [`ChangeLog`].
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mark(u64);

/// Each target with its last change, the oldest first.
#[derive(Default)]
pub(crate) struct ChangeLog(Mutex<Vec<(Mark, Target)>>);

impl ChangeLog {
    /// To be taken before the read that it stands for.
    pub fn now(&self) -> Mark {
        self.0.lock().last().map_or(Mark::default(), |(mark, _)| *mark)
    }

    /// To be called after a change, and after a failure that may have made one.
    pub fn record(&self, targets: &[Target]) {
        let mut changes = self.0.lock();
        let next = Mark(changes.last().map_or(0, |(mark, _)| mark.0) + 1);
        changes.retain(|(_, earlier)| !targets.contains(earlier));
        changes.extend(targets.iter().map(|target| (next, target.clone())));
    }

    /// Whether any of `read` has changed after `since`.
    pub fn has_changed(&self, read: &[Target], since: Mark) -> bool {
        let changes = self.0.lock();
        let mut later = changes.iter().rev().take_while(|(mark, _)| *mark > since);
        later.any(|(_, written)| read.iter().any(|target| target.is_changed_by(written)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_changes_the_paths_above_and_below_it_and_the_patterns_that_match_it() {
        let path = |text| {
            [Target::Stored(Resource::Path(firesteel_storage::Location::parse(text).unwrap()))]
        };
        let log = ChangeLog::default();
        let before = log.now();
        log.record(&path("s3://lake/t/k=1"));
        for read in ["s3a://lake", "s3a://lake/t", "s3a://lake/t/k=1/a", "s3a://lake/*/k={1,2}"] {
            assert!(log.has_changed(&path(read), before), "{read}");
            assert!(!log.has_changed(&path(read), log.now()), "{read}");
        }
        for read in ["s3a://pond/t", "/t", "s3a://lake/t2", "s3a://lake/t/*.csv"] {
            assert!(!log.has_changed(&path(read), before), "{read}");
        }
    }
}
