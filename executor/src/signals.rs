//! The signals that ask this process to end.

use std::io;
use std::process::ExitCode;

use tokio::signal::unix::{SignalKind, signal};

#[derive(Debug, thiserror::Error)]
#[error("stopped by {name}")]
pub struct Signal {
    name: &'static str,
    kind: SignalKind,
}

impl Signal {
    /// As a shell reports a process that the signal has killed.
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(128 + self.kind.as_raw_value() as u8)
    }
}

/// The first SIGINT or SIGTERM from now on, neither of which ends the process by itself any more.
///
/// SIGHUP is left alone, since a handler would undo `nohup`.
pub fn next() -> io::Result<impl Future<Output = Signal>> {
    let (interrupt, terminate) = (SignalKind::interrupt(), SignalKind::terminate());
    let (mut interrupts, mut terminations) = (signal(interrupt)?, signal(terminate)?);
    Ok(async move {
        tokio::select! {
            _ = interrupts.recv() => Signal { name: "SIGINT", kind: interrupt },
            _ = terminations.recv() => Signal { name: "SIGTERM", kind: terminate },
        }
    })
}
