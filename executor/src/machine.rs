//! What this machine, or the container around this process, has to offer.

use std::{fs, thread};

use firesteel_settings::{GIB, KIB};

/// A container's limit under cgroup v2 and v1.
const MEMORY_LIMITS: [&str; 2] =
    ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
/// For a system without `/proc`.
const ASSUMED_MEMORY: u64 = 8 * GIB;

pub fn cores() -> u32 {
    thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}

/// The bytes that a local run may take. The other half is for the page cache, where its shuffles lie.
pub fn spare_memory() -> u64 {
    let limit = |file| fs::read_to_string(file).ok()?.trim().parse().ok();
    let limits = MEMORY_LIMITS.into_iter().filter_map(limit);
    limits.chain(installed_memory()).min().unwrap_or(ASSUMED_MEMORY) / 2
}

fn installed_memory() -> Option<u64> {
    let facts = fs::read_to_string("/proc/meminfo").ok()?;
    let total = facts.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    Some(total.split_whitespace().next()?.parse::<u64>().ok()? * KIB)
}
