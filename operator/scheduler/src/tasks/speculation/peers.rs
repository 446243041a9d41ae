//! What is normal in a set: the durations, rates and sizes of its tasks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use firesteel_protocol::control::Work;

/// Work summed over attempts.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Total {
    pub micros: f64,
    pub records: f64,
    pub bytes: f64,
}

impl Total {
    pub fn add(&mut self, work: Work, times: f64) {
        self.micros += work.micros as f64 * times;
        self.records += work.records as f64 * times;
        self.bytes += work.bytes as f64 * times;
    }
}

pub(super) struct Peers {
    /// The successes' durations, in halves. `longer` has the median.
    shorter: BinaryHeap<u64>,
    longer: BinaryHeap<Reverse<u64>>,
    pub succeeded: Total,
    /// The median of the inputs whose size is known, or 0.
    pub usual_bytes: u64,
}

impl Peers {
    pub fn new(input_bytes: &[u64]) -> Self {
        let mut known: Vec<_> = input_bytes.iter().copied().filter(|bytes| *bytes > 0).collect();
        known.sort_unstable();
        Self {
            shorter: BinaryHeap::new(),
            longer: BinaryHeap::new(),
            succeeded: Total::default(),
            usual_bytes: known.get(known.len().saturating_sub(1) / 2).copied().unwrap_or(0),
        }
    }

    pub fn add(&mut self, work: Work) {
        self.succeeded.add(work, 1.0);
        self.shorter.push(work.micros);
        self.longer.extend(self.shorter.pop().map(Reverse));
        if self.longer.len() > self.shorter.len() + 1 {
            self.shorter.extend(self.longer.pop().map(|Reverse(micros)| micros));
        }
    }

    pub fn successes(&self) -> usize {
        self.shorter.len() + self.longer.len()
    }

    /// For an even count, the upper of the middle two.
    pub fn median(&self) -> Option<Duration> {
        self.longer.peek().map(|Reverse(micros)| Duration::from_micros(*micros))
    }
}
