//! Holds back the commits of a driver that may have been replaced.
//!
//! A process has at most one driver, so it has one fence. That stands open for good unless the
//! process is a pod's driver, whose operator must keep confirming its run.

use std::time::Instant;

use parking_lot::{Condvar, Mutex};

static CLOSES_AT: Mutex<Option<Instant>> = Mutex::new(None);
static REOPENED: Condvar = Condvar::new();

/// Lets commits pass until `deadline`, and from then on holds them back until the next call.
pub fn open_until(deadline: Instant) {
    *CLOSES_AT.lock() = Some(deadline);
    REOPENED.notify_all();
}

/// Blocks until this driver may publish, which for one that has been replaced is never.
///
/// Call it before each change that others can see: a commit, a change of the catalog, the removal
/// of a table's files. It may block for long, so check the change's conditions after it.
pub fn wait() {
    REOPENED.wait_while(&mut CLOSES_AT.lock(), |deadline| has_passed(*deadline));
}

/// Whether [`wait`] would return at once. For a caller that must not block while it holds locks.
pub fn is_open() -> bool {
    !has_passed(*CLOSES_AT.lock())
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| deadline <= Instant::now())
}
