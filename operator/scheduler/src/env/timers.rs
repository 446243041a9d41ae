//! Every timer that a scheduler has. One that fires early finds nothing to do and is set again.

use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timer {
    /// Stop waiting for reports after a failover.
    Recovery,
    /// An executor may have been silent for too long.
    Liveness,
    /// A stage's retry or a barrier job's check for slots is due.
    Resubmit,
    /// Offer every executor to the tasks that wait.
    Revive,
    Starvation,
    Speculation,
    Allocation,
    /// Move draining executors along.
    Drain,
    /// Tell the driver how its stages are doing.
    Progress,
}

impl Timer {
    const ALL: [Self; 9] = [
        Self::Recovery,
        Self::Liveness,
        Self::Resubmit,
        Self::Revive,
        Self::Starvation,
        Self::Speculation,
        Self::Allocation,
        Self::Drain,
        Self::Progress,
    ];
}

#[derive(Default)]
pub(crate) struct Timers {
    due: [Option<Duration>; Timer::ALL.len()],
    next: Option<Duration>,
}

impl Timers {
    /// Sets `timer`, unless it is already set for sooner.
    pub fn fire_by(&mut self, timer: Timer, at: Duration) {
        let due = &mut self.due[timer as usize];
        if due.is_none_or(|due| at < due) {
            *due = Some(at);
            self.next = Some(self.next.map_or(at, |next| next.min(at)));
        }
    }

    pub fn next(&self) -> Option<Duration> {
        self.next
    }

    /// Clears a timer whose time has come, and gives it with that time.
    pub fn pop(&mut self, now: Duration) -> Option<(Timer, Duration)> {
        let at = self.next.filter(|next| *next <= now)?;
        let timer = Timer::ALL.into_iter().find(|timer| self.due[*timer as usize] == Some(at))?;
        self.due[timer as usize] = None;
        self.next = self.due.iter().flatten().min().copied();
        Some((timer, at))
    }
}
