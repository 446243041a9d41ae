//! Brings the two sides of a join together: by broadcasting one, or by placing both alike.

use datafusion_common::{JoinType, Result, internal_datafusion_err};
use futures::future::try_join;
use itertools::Itertools;

use super::operator::{Method, joined};
use crate::fragment::Fragment;
use crate::query::Query;
use crate::tree::{Join, Name};

impl Query<'_> {
    pub(crate) async fn join(
        &self,
        mut sides: [Fragment; 2],
        join: &Join,
        columns: &[Name],
    ) -> Result<Fragment> {
        if sides.iter().all(|side| side.partitions() == 1) {
            return joined(smaller(&sides), sides, join, Method::Partitioned, columns);
        }
        if join.kind == JoinType::Full && join.keys.is_empty() {
            let [left, right] = sides;
            let sides = try_join(self.group(left, &[]), self.group(right, &[])).await?.into();
            return joined(smaller(&sides), sides, join, Method::Partitioned, columns);
        }
        // A side whose rows the join emits on their own cannot be shared: no one task sees all matches.
        let build = if join.kind == JoinType::Inner { smaller(&sides) } else { 1 };
        let should_broadcast = |sides: &[Fragment; 2]| {
            let (build, probe) = (&sides[build], &sides[1 - build]);
            let held = probe.lineage.table_bytes;
            join.keys.is_empty()
                || self.sizing.should_broadcast(&build.estimate, &probe.estimate, held)
        };
        let keys = join.keys_of(build);
        let must_move = build == smaller(&sides) && !sides[build].is_grouped_by(&keys);
        if join.kind != JoinType::Full && (must_move || should_broadcast(&sides)) {
            let other_bytes = sides[1 - build].estimate.bytes();
            sides[build] = self.store(sides[build].clone(), &keys, other_bytes).await?;
            if let Some(stored) = sides[build].stored.as_ref().filter(|_| should_broadcast(&sides))
            {
                sides[build] = stored.broadcast(&sides[build].names())?;
                return joined(build, sides, join, Method::Broadcast, columns);
            }
        }
        let sides = self.place_alike(sides, join).await?;
        joined(smaller(&sides), sides, join, Method::Partitioned, columns)
    }

    /// Gives both sides the same partitions, moving as few rows as it can.
    async fn place_alike(&self, sides: [Fragment; 2], join: &Join) -> Result<[Fragment; 2]> {
        let bytes = sides[0].estimate.bytes() + sides[1].estimate.bytes();
        let keys = [join.keys_of(0), join.keys_of(1)];
        // Which of the join's keys a side is placed by, if that leaves enough tasks.
        let placed = [0, 1].map(|side| {
            let (this, other) = (&sides[side], &sides[1 - side]);
            let layout = this.layout.as_ref()?;
            let tasks =
                if this.stored.is_some() { layout.reduces as usize } else { this.partitions() };
            let wanted = self.sizing.tasks(bytes).min(self.sizing.reduces(bytes) as usize) / 4;
            (tasks >= wanted.max(other.partitions().min(self.sizing.slots))).then_some(())?;
            layout.positions_in(&keys[side])
        });
        let larger = 1 - smaller(&sides);
        let anchor = [larger, 1 - larger]
            .into_iter()
            .find_map(|side| Some((side, placed[side].clone()?, sides[side].layout.clone()?)));
        let (positions, reduces) = match &anchor {
            Some((_, positions, layout)) => (positions.clone(), layout.reduces),
            None => ((0..join.keys.len()).collect(), self.sizing.reduces(bytes)),
        };
        // Only a stored side can be read in partitions other than those it has.
        let fixed =
            anchor.filter(|(side, ..)| sides[*side].stored.is_none()).map(|(.., layout)| layout);

        let stays = |side: usize| {
            let layout =
                sides[side].layout.as_ref().filter(|_| placed[side].as_ref() == Some(&positions));
            layout.is_some_and(|layout| match (&fixed, &sides[side].stored) {
                (None, stored) => stored.is_some(),
                (Some(fixed), Some(stored)) => {
                    stored.shuffle.reduces().is_multiple_of(fixed.reduces)
                }
                (Some(fixed), None) => {
                    (layout.reduces, &layout.bounds) == (fixed.reduces, &fixed.bounds)
                }
            })
        };
        let place = async |side: usize| {
            if stays(side) {
                return Ok(sides[side].stored.clone());
            }
            let keys = positions.iter().map(|position| keys[side][*position].clone()).collect_vec();
            self.shuffle_by_hash(sides[side].clone(), &keys, reduces).await.map(Some)
        };
        let stored: [_; 2] = try_join(place(0), place(1)).await?.into();

        let (buckets, bounds) = match (fixed.clone(), &stored) {
            (Some(layout), _) => (layout.reduces, layout.bounds),
            (None, [Some(left), Some(right)]) => {
                let buckets = left.shuffle.reduces().min(right.shuffle.reduces());
                let sizes =
                    left.bytes_by_bucket(buckets).into_iter().zip(right.bytes_by_bucket(buckets));
                (buckets, self.balance(&sizes.map(|(left, right)| left + right).collect_vec()))
            }
            _ => return Err(internal_datafusion_err!("the sides of a join have no common layout")),
        };
        if let [Some(left), Some(right)] = &stored
            && join.not_in_keys == 0
            && let Some([left, right]) =
                self.read_skewed([left, right], join.kind, buckets, &bounds)?
        {
            return Ok([left.keep(&sides[0].names())?, right.keep(&sides[1].names())?]);
        }
        let read = |side: usize| match &stored[side] {
            Some(stored) => {
                stored.read_buckets(buckets, bounds.clone())?.keep(&sides[side].names())
            }
            None => Ok(sides[side].clone()),
        };
        Ok([read(0)?, read(1)?])
    }
}

fn smaller(sides: &[Fragment; 2]) -> usize {
    usize::from(sides[1].estimate.bytes() <= sides[0].estimate.bytes())
}
