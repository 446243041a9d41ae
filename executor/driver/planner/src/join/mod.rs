//! Joins: which side runs first, in what order several are joined, and by what method.

mod method;
mod not_in;
mod operator;
mod order;

use datafusion_common::{JoinType, Result};
use itertools::Itertools;

use crate::fragment::Fragment;
use crate::hint::Hints;
use crate::query::Query;
use crate::tree::{Join, Name, Node};

impl Query<'_> {
    /// A join whose sides cannot change places with others. The smaller side runs first, and its
    /// keys thin out the larger where unmatched rows there do not count.
    pub(crate) async fn ordered_join(
        &self,
        sides: &[Node; 2],
        join: &Join,
        columns: &[Name],
        hints: &Hints,
    ) -> Result<Fragment> {
        let keys_filter =
            |side| join.drops_unmatched(side) && !join.nulls_match && join.not_in_keys == 0;
        // Hints from above hold where dropping a row cannot make a padded row appear.
        let mut hints =
            if join.drops_unmatched(1) { hints.only(&sides[0].columns) } else { Hints::default() };
        if keys_filter(1) {
            join.keys.iter().for_each(|[left, right]| hints.transfer(left, right));
        }
        let expected = [0, 1].map(|side| hints.narrow(sides[side].estimate()));
        let first = usize::from(expected[1].rows < expected[0].rows);
        let second = 1 - first;

        let mut early = self.side(sides, first, join, &hints).await?;
        if keys_filter(second) && !join.keys.is_empty() {
            early = self.store(early, &join.keys_of(first), expected[second].bytes()).await?;
            join.keys.iter().for_each(|pair| hints.offer(&pair[second], &early, &pair[first]));
        }
        let mut sides = [early, self.side(sides, second, join, &hints).await?];
        sides.swap(0, first);
        match join.not_in_keys {
            0 => self.join(sides, join, columns).await,
            _ => self.not_in(sides, join, columns).await,
        }
    }

    /// Where the join only asks whether a key is on the right, repeats there would all be compared.
    async fn side(
        &self,
        sides: &[Node; 2],
        side: usize,
        join: &Join,
        hints: &Hints,
    ) -> Result<Fragment> {
        let rows = self.plan(&sides[side], hints).await?;
        let asks =
            matches!(join.kind, JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark);
        let by_keys_alone = !join.keys.is_empty() && join.filter.is_none() && join.not_in_keys == 0;
        if side == 0 || !asks || !by_keys_alone {
            return Ok(rows);
        }
        let keys = join.keys_of(1).into_iter().unique().collect_vec();
        let is_large = rows.estimate.bytes() > self.sizing.task_bytes as f64 / 16.0;
        if is_large && !rows.is_placed_by(&keys) {
            rows.drop_local_duplicates(&keys)
        } else {
            Ok(rows)
        }
    }
}
