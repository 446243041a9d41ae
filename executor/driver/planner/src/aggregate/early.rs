//! Aggregates below the joins that only bring wide keys.
//!
//! To group sales by a customer's name and address, it is cheaper to group them by the customer's id
//! first. A state that the join repeats counts as often as its rows would have.

use datafusion_common::{JoinType, Result};
use datafusion_physical_plan::aggregates::AggregateMode;
use itertools::Itertools;

use super::Phases;
use super::grouping::{Grouping, columns_in};
use crate::fragment::Fragment;
use crate::hint::Hints;
use crate::query::Query;
use crate::tree::{InnerJoins, Join, Name, Op};

/// Keys narrower than this are grouped about as fast as an id.
const WIDE_BYTES: f64 = 40.0;
/// How many rows a group of the early aggregation should have.
const MIN_GROUP_ROWS: f64 = 4.0;

pub(super) enum Input {
    /// With the keys and the arguments.
    Rows(Fragment),
    /// With the keys and the states. A partition may have many rows for one group.
    States(Phases, Fragment),
}

impl Input {
    pub(super) fn into_states(self, grouping: &Grouping) -> Result<(Phases, Fragment)> {
        let keys = &grouping.keys;
        match self {
            Self::Rows(rows) => {
                let phases = Phases::new(&rows, &grouping.aggregates)?;
                phases.run(AggregateMode::Partial, rows, keys).map(|states| (phases, states))
            }
            Self::States(phases, states) => {
                let most = states.estimate.groups(keys) * states.partitions() as f64;
                let states = match 2.0 * most <= states.estimate.rows {
                    true => phases.run(AggregateMode::PartialReduce, states, keys)?,
                    false => states.keep(&[&keys[..], &phases.states].concat())?,
                };
                Ok((phases, states))
            }
        }
    }
}

/// An input that is joined after the aggregation, with its column and the other side's.
struct LateInput {
    part: usize,
    on: [Name; 2],
}

impl Query<'_> {
    pub(super) async fn rows_or_states(
        &self,
        grouping: &Grouping<'_>,
        hints: &Hints,
    ) -> Result<Input> {
        let (source, arguments) = (grouping.source, grouping.arguments());
        let wanted = [&grouping.keys[..], &arguments].concat();
        let Op::InnerJoins(joins) = &source.op else {
            return Ok(Input::Rows(grouping.compute(self.plan(source, hints).await?, &wanted)?));
        };
        let mut parts = self.run_inputs(joins, hints.clone()).await?;
        let Some((late, keys)) = self.choose_late(grouping, joins, &parts) else {
            let rows = self.join_parts(joins, parts, &source.columns).await?;
            return Ok(Input::Rows(grouping.compute(rows, &wanted)?));
        };
        let late =
            late.into_iter().rev().map(|input| (parts.remove(input.part), input.on)).collect_vec();

        let wanted = [&keys[..], &arguments].concat();
        let needed = grouping.origins(&wanted);
        let mut rows = self.join_parts(joins, parts, &needed).await?;
        // A function might fail on a row that the joins drop.
        for (part, on) in &late {
            let sides = [rows, part.clone().keep(&on[1..])?];
            rows = self
                .join(sides, &Join::new(JoinType::LeftSemi, vec![on.clone()], None), &needed)
                .await?;
        }
        let rows = grouping.compute(rows, &wanted)?;
        let phases = Phases::new(&rows, &grouping.aggregates)?;
        let mut states = phases.run(AggregateMode::Partial, rows, &keys)?;
        for (part, on) in late {
            let columns = [states.names(), part.names()].concat();
            states = self
                .join([states, part], &Join::new(JoinType::Inner, vec![on], None), &columns)
                .await?;
        }
        Ok(Input::States(phases, grouping.compute(states, &grouping.keys)?))
    }

    /// In the order of `parts`, whose last streams. Also gives the keys to group by before them.
    fn choose_late(
        &self,
        grouping: &Grouping,
        joins: &InnerJoins,
        parts: &[Fragment],
    ) -> Option<(Vec<LateInput>, Vec<Name>)> {
        let (streamed, stored) = parts.split_last()?;
        if streamed.estimate.bytes() < self.sizing.task_bytes as f64 || !grouping.is_repeatable() {
            return None;
        }
        let pinned =
            [grouping.origins(&grouping.arguments()), columns_in(&joins.predicates)].concat();
        let origins = grouping.origins(&grouping.keys);
        let late = stored.iter().enumerate().filter_map(|(index, part)| {
            let is_in_part = |name: &&Name| part.estimate.has(name);
            let class =
                joins.classes.iter().filter(|class| class.iter().any(|name| is_in_part(&name)));
            let class = class.exactly_one().ok()?;
            let on = [
                class.iter().find(|name| streamed.estimate.has(name))?,
                class.iter().find(is_in_part)?,
            ];
            let brought =
                part.estimate.keep(&origins.iter().filter(is_in_part).cloned().collect_vec());
            (brought.bytes() >= WIDE_BYTES * brought.rows
                && !pinned.iter().any(|name| is_in_part(&name)))
            .then(|| LateInput { part: index, on: on.map(Name::clone) })
        });
        let late = late.collect_vec();
        let is_early = |name: &Name| !late.iter().any(|input| parts[input.part].estimate.has(name));
        // A key that needs a late column is computed afterwards, from its early ones.
        let keys = grouping.keys.iter().flat_map(|key| {
            let origins = grouping.origins(std::slice::from_ref(key));
            match origins.iter().all(is_early) {
                true => vec![key.clone()],
                false => origins.into_iter().filter(is_early).collect(),
            }
        });
        let keys = late.iter().map(|input| input.on[0].clone()).chain(keys).unique().collect_vec();
        let values = grouping.origins(&keys).into_iter().map(|key| {
            let matched = late.iter().filter(|input| input.on[0] == key).map(|input| &input.on[1]);
            let counts = [&key].into_iter().chain(matched).cartesian_product(parts);
            let counts = counts.filter(|(name, part)| part.estimate.has(name));
            counts.map(|(name, part)| part.estimate.values_in(name)).fold(f64::INFINITY, f64::min)
        });
        let reduces = values.product::<f64>() * MIN_GROUP_ROWS <= streamed.estimate.rows;
        (reduces && !late.is_empty()).then_some((late, keys))
    }
}
