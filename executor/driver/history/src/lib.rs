//! An application's past, as Spark's listener [`Event`]s.
//!
//! The same events fill the event log and a [`Report`]. The driver's web UI and `firesteel report`
//! both draw their pages from a report, so they cannot differ.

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

/// Since 1970.
pub type Millis = u64;

pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis
}

/// Clones share all.
#[derive(Clone, Default)]
pub struct History(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    report: Report,
    /// The lines that have not been taken yet, if there is an event log.
    unwritten: Option<Vec<u8>>,
}

impl History {
    pub fn with_log() -> Self {
        Self(Arc::new(Mutex::new(Kept { unwritten: Some(Vec::new()), ..Kept::default() })))
    }

    pub fn record(&self, event: Event) {
        let mut kept = self.0.lock();
        if let Some(lines) = &mut kept.unwritten
            && serde_json::to_writer(&mut *lines, &event).is_ok()
        {
            lines.push(b'\n');
        }
        kept.report.apply(event);
    }

    pub fn take_lines(&self) -> Vec<u8> {
        self.0.lock().unwritten.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
