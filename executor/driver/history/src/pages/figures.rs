//! Numbers as people read them.

use chrono::DateTime;
use itertools::Itertools;

use crate::Millis;

pub fn span(millis: Millis) -> String {
    let seconds = millis / 1000;
    match seconds {
        0 => format!("{millis} ms"),
        1..60 => format!("{:.1} s", millis as f64 / 1000.0),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn bytes(count: u64) -> String {
    match count.max(1).ilog(1024).min(4) {
        0 => format!("{count} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB"][power as usize - 1];
            format!("{:.1} {unit}", count as f64 / 1024u64.pow(power) as f64)
        }
    }
}

pub fn count(count: u64) -> String {
    count.to_string().as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

pub fn time(millis: Millis) -> String {
    let time = DateTime::from_timestamp_millis(millis as i64).unwrap_or_default();
    time.format("%F %T UTC").to_string()
}

/// The median and the largest.
pub fn spread(values: impl Iterator<Item = u64>) -> Option<(u64, u64)> {
    let sorted = values.sorted_unstable().collect_vec();
    Some((*sorted.get(sorted.len().checked_sub(1)? / 2)?, *sorted.last()?))
}
