//! Ends the largest worker before the kernel does, which might end the whole container.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, OnceLock, Weak};
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

const INTERVAL: Duration = Duration::from_millis(25);
/// The rest is room for what can be allocated between two looks.
const USABLE_PERCENT: u64 = 90;
/// From this share of the limit on, the executor keeps no free memory for itself.
const THRIFTY_PERCENT: u64 = 75;
/// Some ARM kernels have pages of 16 or 64 KiB.
static PAGE_BYTES: LazyLock<u64> = LazyLock::new(|| page_kib().unwrap_or(4) << 10);

fn page_kib() -> Option<u64> {
    let lines = BufReader::new(File::open("/proc/self/smaps").ok()?).lines();
    let line = lines.map_while(Result::ok).find(|line| line.starts_with("KernelPageSize:"))?;
    line.split_whitespace().nth(1)?.parse().ok()
}

/// A worker. Dropping it kills the worker and whatever that has started.
pub(crate) struct Process {
    pid: Pid,
    usage: Usage,
    /// What it held when it was killed for its size.
    pub(crate) killed_at: OnceLock<u64>,
}

/// A process's `statm`, which cannot be read once that process has gone.
struct Usage(File);

impl Usage {
    fn of(process: impl std::fmt::Display) -> io::Result<Self> {
        File::open(format!("/proc/{process}/statm")).map(Self)
    }

    /// Its resident memory that is not backed by a file.
    fn bytes(&self) -> u64 {
        let mut text = [0; 128];
        let length = self.0.read_at(&mut text, 0).unwrap_or(0);
        let text = String::from_utf8_lossy(&text[..length]);
        let pages = |field| text.split(' ').nth(field).and_then(|count| count.parse::<u64>().ok());
        pages(1).unwrap_or(0).saturating_sub(pages(2).unwrap_or(0)) * *PAGE_BYTES
    }
}

/// What this process holds, without its workers.
pub(crate) fn executor_bytes() -> u64 {
    Usage::of("self").map_or(0, |usage| usage.bytes())
}

impl Process {
    pub(crate) fn bytes(&self) -> u64 {
        self.usage.bytes()
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.killed_at.get().is_none() && self.bytes() > 0
    }

    fn kill(&self) {
        // The group may have ended by itself.
        let _ = kill_process_group(self.pid, Signal::KILL);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(crate) struct Watchdog {
    workers: Mutex<Vec<Weak<Process>>>,
    limit: u64,
    /// This process and the workers, at the last look.
    pub(crate) bytes: AtomicU64,
}

impl Watchdog {
    /// Keeps this process and the workers within `limit` bytes together.
    pub(crate) fn start(limit: u64) -> Arc<Self> {
        let watch = Arc::new(Self { workers: Mutex::default(), limit, bytes: AtomicU64::new(0) });
        let weak = Arc::downgrade(&watch);
        thread::spawn(move || {
            let executor = Usage::of("self").ok();
            while let Some(watch) = weak.upgrade() {
                watch.enforce(|| executor.as_ref().map_or(0, Usage::bytes));
                thread::sleep(INTERVAL);
            }
        });
        watch
    }

    pub(crate) fn add(&self, pid: i32) -> io::Result<Arc<Process>> {
        let (usage, pid) = (Usage::of(pid)?, Pid::from_raw(pid).ok_or(io::ErrorKind::InvalidData)?);
        let process = Arc::new(Process { pid, usage, killed_at: OnceLock::new() });
        self.workers.lock().push(Arc::downgrade(&process));
        Ok(process)
    }

    fn enforce(&self, executor_bytes: impl Fn() -> u64) {
        let mut workers = self.workers.lock();
        workers.retain(|worker| worker.strong_count() > 0);
        let live = workers
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|worker| worker.killed_at.get().is_none());
        let sizes: Vec<_> = live.map(|worker| (worker.bytes(), worker)).collect();
        let of_workers: u64 = sizes.iter().map(|(bytes, _)| bytes).sum();
        if executor_bytes() + of_workers > self.limit / 100 * THRIFTY_PERCENT {
            // The allocator would keep what is free until the executor next allocates.
            mimalloc::collect(true);
        }
        let all = executor_bytes() + of_workers;
        self.bytes.store(all, Ordering::Relaxed);
        if all > self.limit / 100 * USABLE_PERCENT
            && let Some((bytes, largest)) = sizes.iter().max_by_key(|(bytes, _)| *bytes)
        {
            largest.killed_at.get_or_init(|| *bytes);
            largest.kill();
        }
    }
}
