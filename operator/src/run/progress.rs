//! The count of tasks in the status, which changes far too often to be stored each time.

use std::time::Duration;

use firesteel_crds::{Progress, SparkApplicationStatus};
use k8s_openapi::jiff::Timestamp;

use crate::alarm::Alarm;

const INTERVAL: Duration = Duration::from_secs(5);

pub struct ProgressTracker {
    /// The tasks that succeeded under earlier leaders.
    done_before: u64,
    latest: Option<Progress>,
    entered: Timestamp,
}

impl ProgressTracker {
    pub fn after(status: &SparkApplicationStatus) -> Self {
        let done_before = status.progress.as_ref().map_or(0, |progress| progress.tasks_done);
        Self { done_before, latest: None, entered: Timestamp::UNIX_EPOCH }
    }

    pub fn set(&mut self, done: u64, left: u64) {
        let done = self.done_before + done;
        self.latest = Some(Progress::new(done, done + left));
    }

    pub fn enter_if_due(&mut self, status: &mut SparkApplicationStatus, alarm: &mut Alarm) {
        if self.latest.is_some() && alarm.has_passed(INTERVAL, self.entered) {
            self.entered = alarm.now;
            self.enter(status);
        }
    }

    pub fn enter(&mut self, status: &mut SparkApplicationStatus) {
        status.progress = self.latest.take().or(status.progress.take());
    }
}
