//! Deadlines for code that has no clock: asking whether one has passed also books a wake-up for it.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

pub struct Alarm {
    pub now: Timestamp,
    next: Option<Duration>,
}

impl Alarm {
    pub fn at(now: Timestamp) -> Self {
        Self { now, next: None }
    }

    pub fn has_passed(&mut self, wait: Duration, since: Timestamp) -> bool {
        let left = self.left(wait, since);
        if !left.is_zero() {
            self.ring_in(left);
        }
        left.is_zero()
    }

    pub fn left(&self, wait: Duration, since: Timestamp) -> Duration {
        let end = since.checked_add(wait).unwrap_or(Timestamp::MAX);
        end.duration_since(self.now).try_into().unwrap_or_default()
    }

    pub fn ring_in(&mut self, wait: Duration) {
        self.next = Some(self.next.map_or(wait, |next| next.min(wait)));
    }

    /// How far off the nearest deadline is.
    pub fn next(&self) -> Option<Duration> {
        self.next
    }
}
