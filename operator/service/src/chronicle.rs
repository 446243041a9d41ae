//! What one application's scheduler has done, on its way to the driver and to the host.

use firesteel_protocol::control::{Chronicle, Fate, Happening, happening::Kind};
use tokio::time::{Duration, Instant};

/// Heartbeats wake the runner, so nothing waits much longer than a second.
const INTERVAL: Duration = Duration::from_millis(250);

pub(crate) struct ChronicleBuffer {
    untold: Vec<(Instant, Kind)>,
    told: Instant,
    pub tasks_done: u64,
}

impl ChronicleBuffer {
    pub fn new() -> Self {
        Self { untold: Vec::new(), told: Instant::now(), tasks_done: 0 }
    }

    pub fn add(&mut self, now: Instant, kind: Kind) {
        self.tasks_done +=
            u64::from(matches!(&kind, Kind::Task(task) if task.fate() == Fate::Succeeded));
        self.untold.push((now, kind));
    }

    pub fn is_due(&self) -> bool {
        !self.untold.is_empty() && self.told.elapsed() >= INTERVAL
    }

    pub fn take(&mut self) -> Chronicle {
        self.told = Instant::now();
        let happening = |(time, kind)| Happening {
            age_micros: self.told.duration_since(time).as_micros() as u64,
            kind: Some(kind),
        };
        Chronicle {
            happenings: std::mem::take(&mut self.untold).into_iter().map(happening).collect(),
        }
    }
}
