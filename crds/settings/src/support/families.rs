//! The settings that are refused by a pattern in `families.tsv`, and not by their row in `spark.tsv`.

use std::sync::LazyLock;

use regex::Regex;

use super::{Refusal, is_listed};

const ROWS: &str = include_str!("families.tsv");

struct Family {
    names: Regex,
    accepted: Regex,
    reason: &'static str,
}

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| rows().filter_map(parse).collect());

fn rows() -> impl Iterator<Item = &'static str> {
    ROWS.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn parse(row: &'static str) -> Option<Family> {
    let mut cells = row.split('\t');
    let mut pattern = || Regex::new(cells.next()?).ok();
    Some(Family { names: pattern()?, accepted: pattern()?, reason: cells.next()? })
}

pub(super) fn refusal(key: &str, value: &str) -> Option<Refusal> {
    let family = FAMILIES.iter().find(|family| family.names.is_match(key))?;
    let is_accepted = is_listed(key) || family.accepted.is_match(&format!("{key}={value}"));
    (!is_accepted).then(|| Refusal::new(key, family.reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_well_formed() {
        assert_eq!(FAMILIES.len(), rows().count());
    }
}
