//! The terminal, which the program's output, the log and the progress bar share.

use std::fmt::Arguments;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use firesteel_jobs::StageProgress;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

/// Overrides the level of the log, as in `debug` or `firesteel_planner=debug`.
const LOG_VARIABLE: &str = "FIRESTEEL_LOG";

static SET_LEVEL: OnceLock<Box<dyn Fn(LevelFilter) + Send + Sync>> = OnceLock::new();
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn start_log(level: LevelFilter) {
    let filter = EnvFilter::builder().with_default_directive(level.into());
    let log = tracing_subscriber::fmt()
        .with_target(false)
        .with_ansi(io::stderr().is_terminal())
        .with_writer(|| AboveBar(io::stderr()))
        .log_internal_errors(false)
        .with_env_filter(filter.with_env_var(LOG_VARIABLE).from_env_lossy())
        .with_filter_reloading();
    let handle = log.reload_handle();
    SET_LEVEL.get_or_init(|| {
        Box::new(move |level| drop(handle.reload(EnvFilter::new(level.to_string()))))
    });
    log.init();
}

pub fn set_log_level(level: LevelFilter) {
    SET_LEVEL.get().inspect(|set| set(level));
}

/// A line on standard error. If that is closed, nobody is left to tell.
pub fn say(line: Arguments) {
    let _ = AboveBar(io::stderr()).write_all(format!("{line}\n").as_bytes());
}

/// A stream whose every write first takes the progress bar away.
pub struct AboveBar<W>(pub W);

impl<W: Write> Write for AboveBar<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        hide_bar();
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Draws the running stages as one bar, if standard error is a terminal.
pub async fn show_progress(mut stages: watch::Receiver<Vec<StageProgress>>) {
    let style = ProgressStyle::with_template("{prefix} [{wide_bar}] {pos}/{len} tasks, {msg}");
    let Some(style) = style.ok().filter(|_| io::stderr().is_terminal()) else { return };
    let style = style.progress_chars("=> ");
    while stages.changed().await.is_ok() {
        let stages = stages.borrow_and_update();
        if stages.is_empty() {
            hide_bar();
            continue;
        }
        let sum = |count: fn(&StageProgress) -> u32| stages.iter().map(count).map(u64::from).sum();
        let ids: Vec<_> = stages.iter().map(|stage| stage.stage_id.to_string()).collect();
        let mut bar = BAR.lock();
        let bar = bar.get_or_insert_with(|| ProgressBar::no_length().with_style(style.clone()));
        bar.update(|state| {
            state.set_len(sum(|stage| stage.tasks));
            state.set_pos(sum(|stage| stage.done));
        });
        bar.set_prefix(format!("stage {}", ids.join(", ")));
        bar.set_message(format!("{} running", sum(|stage| stage.running)));
    }
}

pub fn hide_bar() {
    if let Some(bar) = BAR.lock().take() {
        bar.finish_and_clear();
    }
}
