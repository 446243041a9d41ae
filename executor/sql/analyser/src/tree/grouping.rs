//! Grouping sets, made within the limits on their count and size.

use itertools::Itertools;

use crate::{MAX_NODES, Result, SparkError, too_large};

const MAX_SETS: usize = 4096;

/// Each set lists indexes into the keys.
pub type GroupingSets = Vec<Vec<usize>>;

/// Collects the sets. Refuses more than 4096, or sets that are too large together, without reading
/// on past the limit.
pub fn grouping_sets(sets: impl IntoIterator<Item = Vec<usize>>) -> Result<GroupingSets> {
    let (mut taken, mut size) = (Vec::new(), 0);
    for set in sets {
        size += 1 + set.len();
        check_count(taken.len() + 1)?;
        if size > MAX_NODES {
            return Err(too_large());
        }
        taken.push(set);
    }
    Ok(taken)
}

/// The sets of `ROLLUP`: all the parts, then all but the last, and so on to none. Each part lists
/// indexes into the keys. Refuses what [`grouping_sets`] does.
pub fn rollup(parts: &[Vec<usize>]) -> Result<GroupingSets> {
    check_count(parts.len() + 1)?;
    grouping_sets((0..=parts.len()).rev().map(|length| parts[..length].concat()))
}

/// The sets of `CUBE`: every subset of the parts. Each part lists indexes into the keys. Refuses
/// what [`grouping_sets`] does.
pub fn cube(parts: &[Vec<usize>]) -> Result<GroupingSets> {
    grouping_sets(parts.iter().cloned().powerset().map(|subset| subset.concat()))
}

fn check_count(sets: usize) -> Result<()> {
    if sets > MAX_SETS {
        return Err(SparkError::unsupported(format!("more than {MAX_SETS} grouping sets")));
    }
    Ok(())
}
