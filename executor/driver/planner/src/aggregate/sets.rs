//! Grouping sets, and several `DISTINCT` functions, without a copy of every row for each.
//!
//! If one set has all keys, rows are grouped by those, and each other set is merged from a finer one.
//! Otherwise each set scans its own columns, where that is cheap.

use std::collections::HashMap;

use datafusion_common::Result;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, ident, lit};
use datafusion_physical_plan::aggregates::AggregateMode::{FinalPartitioned, PartialReduce};
use futures::future::try_join_all;
use itertools::Itertools;

use super::early::Input;
use super::grouping::Grouping;
use crate::estimate::Estimate;
use crate::fragment::Fragment;
use crate::hint::Hints;
use crate::query::Query;
use crate::tree::{Name, Op, Unary};

/// Each set takes a stage.
const MAX_SETS: usize = 64;
/// Copies that take less cost less than those stages.
const MIN_BYTES: f64 = (1 << 20) as f64;
/// The key of a set that has none: of no rows it must make no group. No column has this name.
const EVERYTHING: &str = "everything";

/// One copy of the rows, as a grouping of its own.
struct Set<'a> {
    grouping: Grouping<'a>,
    /// For each key of the whole, one of its own keys or a constant.
    values: Vec<Expr>,
}

impl Query<'_> {
    /// `None` if the grouping's rows are no copies, or are best grouped as they are.
    pub(super) async fn aggregate_sets(&self, whole: &Grouping<'_>) -> Result<Option<Fragment>> {
        let bytes = whole.source.estimate().bytes();
        let sets = (bytes > MIN_BYTES).then(|| split(whole));
        let Some(mut sets) = sets.flatten() else { return Ok(None) };
        sets.sort_by_key(|set| usize::MAX - set.grouping.keys.len());
        let finest = &sets[0].grouping;
        let follows = |Set { grouping, .. }: &Set| {
            grouping.keys.iter().all(|key| key == EVERYTHING || finest.keys.contains(key))
                && grouping.recipe_for_arguments() == finest.recipe_for_arguments()
                && grouping.aggregates == finest.aggregates
        };
        let groups = match &finest.source.op {
            // Its stages run one after the other.
            _ if sets.iter().all(follows) => match bytes > self.sizing.task_bytes as f64 {
                true => self.merge_in_turn(&sets).await?,
                false => return Ok(None),
            },
            Op::Scan(scan) if scan.is_cheap_to_repeat() => {
                try_join_all(sets.iter().map(async |Set { grouping, .. }| {
                    let wanted = [&grouping.keys[..], &grouping.arguments()].concat();
                    let rows =
                        self.scan(scan, &grouping.origins(&wanted), &Hints::default()).await?;
                    self.finish_groups(Input::Rows(grouping.compute(rows, &wanted)?), grouping)
                        .await
                }))
                .await?
            }
            _ => return Ok(None),
        };
        let results = whole.aggregates.iter().map(|(name, _)| name.clone()).collect_vec();
        let all = [&whole.keys[..], &results].concat();
        let branches = groups.into_iter().zip(&sets).map(|(groups, set)| {
            let values = set.values.iter().cloned().chain(results.iter().map(ident));
            let columns = all.iter().cloned().zip(values).collect_vec();
            let estimate = groups.estimate.clone().after(&Unary::Compute(columns.clone()));
            Ok(Fragment { estimate, ..groups.select(columns)? })
        });
        let branches = branches.collect::<Result<Vec<_>>>()?;
        let estimate =
            Estimate::of_union(branches.iter().map(|branch| (&branch.estimate, &all)), &all);
        self.concatenate(branches, estimate).map(Some)
    }

    /// The groups of each set. No set has more keys than the one before it.
    async fn merge_in_turn(&self, sets: &[Set<'_>]) -> Result<Vec<Fragment>> {
        let finest = &sets[0].grouping;
        let (phases, states) =
            self.rows_or_states(finest, &Hints::default()).await?.into_states(finest)?;
        let mut levels = vec![(&finest.keys, self.store(states, &finest.keys, 0.0).await?)];
        for Set { grouping, .. } in &sets[1..] {
            let keys = &grouping.keys;
            let finer = levels.iter().filter(|(finer_keys, _)| {
                keys.iter().all(|key| key == EVERYTHING || finer_keys.contains(key))
            });
            let smallest = finer.min_by(|a, b| a.1.estimate.rows.total_cmp(&b.1.estimate.rows));
            let states = grouping.compute(smallest.unwrap_or(&levels[0]).1.clone(), keys)?;
            levels.push((
                keys,
                self.store(phases.run(PartialReduce, states, keys)?, keys, 0.0).await?,
            ));
        }
        levels
            .into_iter()
            .map(|(keys, states)| phases.run(FinalPartitioned, states, keys))
            .collect()
    }
}

fn split<'a>(whole: &Grouping<'a>) -> Option<Vec<Set<'a>>> {
    let Op::Unary(input, Unary::Expand { choices, names }) = &whole.source.op else { return None };
    let mut below = Grouping::new(input, &[], &[]);
    if choices.len() > MAX_SETS || !whole.is_repeatable() || !below.is_repeatable() {
        return None;
    }
    let constants = below.layers.iter().flatten().filter(|(_, expr)| expr.as_literal().is_some());
    let constants: HashMap<_, _> = constants.cloned().collect();
    below.layers.push(vec![(EVERYTHING.into(), lit(true))]);

    let set = |choice: &Vec<Name>| {
        let value = |name: &Name| constants.get(name).cloned().unwrap_or_else(|| ident(name));
        let chosen: HashMap<_, _> = names.iter().zip(choice.iter().map(value)).collect();
        let substitute = |(name, expr): &(Name, Expr)| {
            let substituted = expr.clone().transform_up(|part| {
                let value = part.try_as_col().and_then(|column| chosen.get(&column.name));
                Ok(value.cloned().map_or(Transformed::no(part), Transformed::yes))
            });
            Some((name.clone(), substituted.ok()?.data))
        };
        let values: Vec<_> =
            whole.keys.iter().map(|key| chosen.get(key).cloned()).collect::<Option<_>>()?;
        let mut grouping = below.clone();
        let keys = values.iter().filter_map(Expr::try_as_col).map(|key| key.name.clone());
        grouping.keys = keys.unique().pad_using(1, |_| EVERYTHING.into()).collect();
        for layer in &whole.layers {
            grouping.layers.push(layer.iter().map(substitute).collect::<Option<_>>()?);
        }
        grouping.aggregates = whole.aggregates.iter().map(substitute).collect::<Option<_>>()?;
        Some(Set { grouping, values })
    };
    let sets: Vec<_> = choices.iter().map(set).collect::<Option<_>>()?;
    // Only a constant of its own keeps a set's groups apart from another's.
    let is_label = |key: usize| {
        let mut values = sets.iter().map(|set| set.values[key].as_literal());
        values.clone().all_unique() && values.all(|value| value.is_some())
    };
    (0..whole.keys.len()).any(is_label).then_some(sets)
}
