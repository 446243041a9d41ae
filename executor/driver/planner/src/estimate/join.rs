//! The size of a join's result.

use datafusion_common::JoinType;

use super::Estimate;
use crate::tree::{InnerJoins, Join, Name};

impl Estimate {
    pub(crate) fn of_join(sides: [&Self; 2], join: &Join) -> Self {
        let [left, right] = sides;
        let mut joined = Self::of_inner_join(sides, &join.keys).filter(join.filter.as_slice());
        let matched = || {
            let shares =
                join.keys.iter().map(|[column, key]| left.share_matching(column, right, key));
            left.rows * shares.fold(1.0, f64::min)
        };
        joined.rows = match join.kind {
            JoinType::Inner => return joined,
            JoinType::Full => joined.rows.max(left.rows + right.rows),
            JoinType::Left => joined.rows.max(left.rows),
            JoinType::LeftSemi => matched(),
            JoinType::LeftAnti => (left.rows - matched()).max(left.rows / 4.0),
            _ => left.rows,
        };
        joined.columns.extend(left.columns.clone());
        joined
    }

    fn of_inner_join(sides: [&Self; 2], keys: &[[Name; 2]]) -> Self {
        let mut columns = sides[0].columns.clone();
        columns.extend(sides[1].columns.clone());
        for pair in keys {
            let distinct =
                sides[0].column(&pair[0]).distinct.min(sides[1].column(&pair[1]).distinct);
            for key in pair {
                columns.entry(key.clone()).and_modify(|column| column.distinct = distinct);
            }
        }
        Self { rows: Self::matches(sides, keys), columns }
    }

    /// How many pairs of rows have equal keys, if the side with fewer values has none that the other
    /// lacks.
    pub(crate) fn matches(sides: [&Self; 2], keys: &[[Name; 2]]) -> f64 {
        let small = usize::from(sides[1].rows < sides[0].rows);
        let values = keys.iter().map(|pair| {
            let distinct = |side: usize| sides[side].column(&pair[side]).distinct;
            distinct(0).min(distinct(1)).max(sides[small].values_in(&pair[small]))
        });
        // The columns of a compound key are seldom independent: together they identify a row.
        let most = values.clone().fold(sides[small].rows, f64::max);
        (sides[0].rows * sides[1].rows / values.product::<f64>().min(most).max(1.0)).min(1e30)
    }

    /// Joins the inputs outward from the largest, as keys connect them.
    pub(super) fn of_inner_joins(joins: &InnerJoins) -> Self {
        let mut rest: Vec<_> = joins.inputs.iter().map(|input| input.estimate()).collect();
        rest.sort_by(|a, b| b.rows.total_cmp(&a.rows));
        let mut joined = rest.remove(0).clone();
        while !rest.is_empty() {
            let connected = |other: &&Self| !joins.keys_between([&joined, other]).is_empty();
            let sides = [&joined, rest.remove(rest.iter().position(connected).unwrap_or(0))];
            joined = Self::of_inner_join(sides, &joins.keys_between(sides));
        }
        joined.filter(&joins.predicates)
    }
}

impl InnerJoins {
    /// A pair of columns from each class that both sides have a part in.
    pub(crate) fn keys_between(&self, sides: [&Estimate; 2]) -> Vec<[Name; 2]> {
        let pairs = self.classes.iter().filter_map(|class| {
            let member = |side: usize| class.iter().find(|column| sides[side].has(column));
            let (left, right) = (member(0)?, member(1)?);
            Some([left.clone(), right.clone()])
        });
        pairs.collect()
    }
}
