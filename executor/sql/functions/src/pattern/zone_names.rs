//! Zones by their ids and their English names, for the pattern letters `V`, `z` and `v`.

use std::sync::LazyLock;

use foldhash::HashMap;
use itertools::Itertools;

use super::{eat, offsets};
use crate::Zone;
use crate::text::put;

/// Of the longest id or name, in bytes.
const LONGEST: usize = 48;

/// For each zone's id, its long and short names for standard, daylight and any time.
static PRINTED: LazyLock<HashMap<&str, [&str; 6]>> = LazyLock::new(|| {
    let rows = include_str!("printed_zones.txt").lines().filter_map(|line| {
        let (names, zones) = line.rsplit_once('|')?;
        let names: [&str; 6] = names.split('|').collect_array()?;
        Some(zones.split(' ').map(move |zone| (zone, names)))
    });
    rows.flatten().collect()
});

/// By their lower case: the ids, the ids and short names, and the ids and long names.
static READ: LazyLock<[HashMap<String, Zone>; 3]> = LazyLock::new(|| {
    ["VV", "z", "zzzz"].map(|letters| {
        let ids = PRINTED.keys().map(|id| (*id, *id));
        let rows = include_str!("read_zones.txt")
            .lines()
            .filter_map(|line| line.split('|').collect_tuple::<(_, _, _)>());
        let names = rows.filter(|(by, ..)| *by == letters).map(|(_, name, id)| (name, id));
        ids.chain(names)
            .filter_map(|(name, id)| Some((name.to_lowercase(), id.parse().ok()?)))
            .collect()
    })
});

/// Adds what so many of the letter call the zone at an instant. A zone with no name has its id.
pub fn write(out: &mut String, zone: Zone, instant: i64, letter: char, count: usize) {
    match PRINTED.get(zone.to_string().as_str()).filter(|_| letter != 'V') {
        Some(names) => {
            let season = if letter == 'v' { 2 } else { usize::from(zone.saves_daylight(instant)) };
            *out += names[2 * season + usize::from(count < 4)];
        }
        None if zone == Zone::at_offset(0) => out.push('Z'),
        None => put(out, zone),
    }
}

/// Takes an offset, an id or the longest name that so many of the letter read from the text's start.
///
/// A name stands for a region, so `EST` in July is read as New York's summer time.
pub fn read(text: &mut &str, letter: char, count: usize) -> Option<Zone> {
    let has_prefix = ["UTC", "UT", "GMT0", "GMT"].iter().any(|prefix| eat(text, prefix));
    if has_prefix || text.starts_with(['+', '-']) {
        let mut rest = *text;
        let offset = text.starts_with(['+', '-']).then(|| offsets::read(&mut rest, 'X', 5));
        return match offset.flatten() {
            Some(seconds) => offset_zone(seconds).inspect(|_| *text = rest),
            None => has_prefix.then_some(Zone::UTC),
        };
    }
    let known = &READ[if letter == 'V' { 0 } else { 1 + usize::from(count == 4) }];
    let head = text[..text.floor_char_boundary(LONGEST)].to_ascii_lowercase();
    let named = (1..=head.len()).rev().find_map(|end| Some((end, *known.get(head.get(..end)?)?)));
    match named {
        Some((end, zone)) => {
            *text = &text[end..];
            Some(zone)
        }
        None => eat(text, "Z").then_some(Zone::UTC),
    }
}

/// `None` beyond the 18 hours that Java allows.
pub fn offset_zone(seconds: i64) -> Option<Zone> {
    (seconds.abs() <= 18 * 3600).then(|| Zone::at_offset(seconds as i32))
}
