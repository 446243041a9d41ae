//! An application's past, as Spark's listener [`Event`]s.
//!
//! The same events fill the event log and a [`Report`]. The driver's web UI and `firesteel report`
//! both draw their pages from a report, so they cannot differ.

#![deny(missing_docs)]

pub mod event;
mod log;
mod pages;
mod report;
mod server;

use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

pub use event::Event;
pub use log::{Parts, read_log};
pub use pages::single_file;
pub use report::Report;
pub use server::serve;

/// A time in milliseconds since 1970, or a duration in milliseconds.
pub type Millis = u64;

/// The current time.
pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis
}

/// Records the events of a running application. Clones share one record. The default keeps only
/// what the web UI shows.
#[derive(Clone, Default)]
pub struct History(Arc<Mutex<Recorded>>);

#[derive(Default)]
struct Recorded {
    report: Report,
    /// The lines that have not been taken yet, if there is an event log.
    unwritten: Option<Vec<u8>>,
}

impl History {
    /// A history that also keeps each event as a line of the event log, until [`Self::take_lines`].
    pub fn with_log() -> Self {
        Self(Arc::new(Mutex::new(Recorded { unwritten: Some(Vec::new()), ..Recorded::default() })))
    }

    /// Adds an event.
    pub fn record(&self, event: Event) {
        let mut recorded = self.0.lock();
        if let Some(lines) = &mut recorded.unwritten
            && serde_json::to_writer(&mut *lines, &event).is_ok()
        {
            lines.push(b'\n');
        }
        recorded.report.apply(event);
    }

    /// Removes and gives the log's lines since the last call. There are none without a log.
    pub fn take_lines(&self) -> Vec<u8> {
        self.0.lock().unwritten.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
