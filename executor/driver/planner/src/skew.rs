//! Cutting a reduce partition that is far larger than the others into runs of its maps.

use std::ops::Range;

use datafusion_common::{JoinType, Result};
use firesteel_jobs::ShuffleRead;
use firesteel_settings::known;
use firesteel_stage::external;
use itertools::Itertools;

use crate::exchange::Stored;
use crate::fragment::Fragment;
use crate::query::Query;

impl Query<'_> {
    /// Tasks of about equal size, in which a key's rows may be shared among several.
    pub(crate) fn read_evenly(&self, stored: &Stored) -> Result<Fragment> {
        let buckets = stored.shuffle.reduces();
        let bytes = stored.bytes_by_bucket(buckets);
        // Each piece of a folder becomes a file, which should not be small.
        let share = self.share(bytes.iter().sum()).max(self.sizing.task_bytes);
        let reads = self.balance(&bytes).into_iter().tuple_windows().flat_map(|(from, to)| {
            pieces(stored, from..to, share)
                .into_iter()
                .map(move |maps| ShuffleRead { maps, reduces: from..to })
        });
        stored.read(reads.collect())
    }

    /// Both sides of a join, if some partition between `bounds` is too large. Each piece of one side
    /// meets every piece of the other, so a side is cut only if the other emits no row on its own.
    pub(crate) fn read_skewed(
        &self,
        sides: [&Stored; 2],
        kind: JoinType,
        buckets: u32,
        bounds: &[u32],
    ) -> Result<Option<[Fragment; 2]>> {
        if !self.settings.value(known::SKEW_JOIN).map_err(external)? {
            return Ok(None);
        }
        let share = self.share(sides.iter().flat_map(|side| side.bytes_by_bucket(1)).sum());
        let may_cut = [kind != JoinType::Full, kind == JoinType::Inner];
        let mut reads = [Vec::new(), Vec::new()];
        for (from, to) in bounds.iter().tuple_windows() {
            let [left, right] = [0, 1].map(|side| {
                let merged = sides[side].shuffle.reduces() / buckets;
                let reduces = from * merged..to * merged;
                let maps = pieces(
                    sides[side],
                    reduces.clone(),
                    if may_cut[side] { share } else { u64::MAX },
                );
                maps.into_iter()
                    .map(|maps| ShuffleRead { maps, reduces: reduces.clone() })
                    .collect_vec()
            });
            for (left, right) in left.into_iter().cartesian_product(right) {
                reads[0].push(left);
                reads[1].push(right);
            }
        }
        if reads[0].len() < bounds.len() {
            return Ok(None);
        }
        let [left, right] = reads;
        // These reads repeat rows, so nothing else may take them for the shuffle.
        let read = |stored: &Stored, reads| {
            Ok::<_, datafusion_common::DataFusionError>(Fragment {
                stored: None,
                ..stored.read(reads)?
            })
        };
        Ok(Some([read(sides[0], left)?, read(sides[1], right)?]))
    }

    fn share(&self, bytes: u64) -> u64 {
        bytes.div_ceil(self.sizing.tasks(bytes as f64) as u64).max(1)
    }
}

/// Runs of maps that each give about `share` bytes to the reduce partitions, if all give over twice that.
fn pieces(stored: &Stored, reduces: Range<u32>, share: u64) -> Vec<Range<u32>> {
    let (total, maps) = (stored.bytes_of(&reduces), stored.shuffle.maps());
    if total / 2 < share {
        return std::iter::once(0..maps).collect();
    }
    // A map reports its largest block, which is where a heavy key shows. The rest is taken to be even.
    let known = |map: &u32| {
        stored
            .largest
            .get(map)
            .filter(|(reduce, _)| reduces.contains(reduce))
            .map_or(0, |(_, bytes)| *bytes)
    };
    let rest = total.saturating_sub((0..maps).map(|map| known(&map)).sum()) / u64::from(maps);
    let sizes = (0..maps).map(|map| known(&map) + rest).collect_vec();
    crate::exchange::even_bounds(&sizes, total.div_ceil(share) as usize)
        .into_iter()
        .tuple_windows()
        .map(|(from, to)| from..to)
        .collect()
}
