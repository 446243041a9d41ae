//! Orders inner joins from measured sizes.
//!
//! The inputs run smallest first, each filtered by the keys of those before it. The last and largest
//! is not stored: it streams through the joins. Then the pair with the smallest result is joined,
//! again and again.

use datafusion_common::{JoinType, Result, internal_datafusion_err};
use datafusion_expr::Expr;
use datafusion_expr::utils::conjunction;
use itertools::Itertools;

use crate::estimate::Estimate;
use crate::fragment::Fragment;
use crate::hint::Hints;
use crate::lower::mentions;
use crate::query::Query;
use crate::tree::{InnerJoins, Join, Name, Node};

impl Query<'_> {
    pub(crate) async fn inner_joins(
        &self,
        joins: &InnerJoins,
        columns: &[Name],
        hints: &Hints,
    ) -> Result<Fragment> {
        self.join_parts(joins, self.run_inputs(joins, hints.clone()).await?, columns).await
    }

    pub(crate) async fn join_parts(
        &self,
        joins: &InnerJoins,
        mut parts: Vec<Fragment>,
        columns: &[Name],
    ) -> Result<Fragment> {
        let mut pending = joins.predicates.clone();
        let mut pairs = Vec::new();
        (0..parts.len()).for_each(|place| add_pairs(&mut pairs, joins, &parts, place));
        while let Some([a, b]) = take_cheapest(&mut pairs) {
            let (right, left) = (parts.remove(b), parts.remove(a));
            let present = [left.names(), right.names()].concat();
            let ready = pending.extract_if(.., |predicate| {
                predicate.column_refs().iter().all(|column| present.contains(&column.name))
            });
            let filter = conjunction(ready);
            let keys = joins.keys_between([&left.estimate, &right.estimate]);
            let needed = still_needed(joins, present, columns, &pending, &parts);
            parts.push(
                self.join([left, right], &Join::new(JoinType::Inner, keys, filter), &needed)
                    .await?,
            );
            add_pairs(&mut pairs, joins, &parts, parts.len() - 1);
        }
        let rows = parts.pop().ok_or_else(|| internal_datafusion_err!("a join has no inputs"))?;
        // A single part has met no join that could test them.
        match conjunction(pending) {
            Some(predicate) => rows.filter(&predicate),
            None => Ok(rows),
        }
    }

    /// In the order that they ran.
    pub(crate) async fn run_inputs(
        &self,
        joins: &InnerJoins,
        mut hints: Hints,
    ) -> Result<Vec<Fragment>> {
        joins.classes.iter().for_each(|class| hints.share(class));
        let mut waiting = joins.inputs.iter().collect_vec();
        let mut parts = Vec::new();
        loop {
            let expected = waiting.iter().map(|input| hints.narrow(input.estimate()).rows);
            let Some(next) = expected.position_min_by(f64::total_cmp) else { return Ok(parts) };
            let input = waiting.remove(next);
            let mut part = self.plan(input, &hints).await?;
            if !waiting.is_empty() {
                let (keys, other_bytes) = keys_to_largest_neighbour(joins, input, &hints);
                part = self.store(part, &keys, other_bytes).await?;
                for class in &joins.classes {
                    if let Some(key) = class.iter().find(|column| input.has(column)) {
                        class.iter().for_each(|column| hints.offer(column, &part, key));
                    }
                }
            }
            parts.push(part);
        }
    }
}

/// If the input is too large to broadcast, it is best placed by these keys. Also gives the
/// neighbour's size.
fn keys_to_largest_neighbour(joins: &InnerJoins, input: &Node, hints: &Hints) -> (Vec<Name>, f64) {
    let others = joins.inputs.iter().filter(|other| !std::ptr::eq(*other, input));
    let neighbours = others.filter_map(|other| {
        let keys = joins.keys_between([input.estimate(), other.estimate()]);
        let input_keys = keys.into_iter().map(|[key, _]| key).collect_vec();
        (!input_keys.is_empty()).then(|| (input_keys, hints.narrow(other.estimate()).bytes()))
    });
    neighbours.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

/// Two parts that could be joined next. Its cost holds until one of them is joined.
struct Pair {
    /// In order.
    places: [usize; 2],
    is_product: bool,
    rows: f64,
}

/// Pairs the part at `place` with each before it.
fn add_pairs(pairs: &mut Vec<Pair>, joins: &InnerJoins, parts: &[Fragment], place: usize) {
    pairs.extend((0..place).map(|before| {
        let sides = [&parts[before].estimate, &parts[place].estimate];
        let keys = joins.keys_between(sides);
        let rows = Estimate::matches(sides, &keys);
        Pair { places: [before, place], is_product: keys.is_empty(), rows }
    }));
}

/// The places of the two parts to join next. A cross product comes last. The pairs that are left
/// get the places that they have once those two are gone.
fn take_cheapest(pairs: &mut Vec<Pair>) -> Option<[usize; 2]> {
    let cheapest = pairs.iter().min_by(|a, b| {
        let by_cost = a.is_product.cmp(&b.is_product).then(a.rows.total_cmp(&b.rows));
        by_cost.then(a.places.cmp(&b.places))
    });
    let [a, b] = cheapest?.places;
    pairs.retain(|pair| !pair.places.contains(&a) && !pair.places.contains(&b));
    for pair in pairs.iter_mut() {
        pair.places =
            pair.places.map(|place| place - usize::from(place > a) - usize::from(place > b));
    }
    Some([a, b])
}

/// The columns that the result, a later predicate or a later join needs.
fn still_needed(
    joins: &InnerJoins,
    mut present: Vec<Name>,
    result: &[Name],
    pending: &[Expr],
    others: &[Fragment],
) -> Vec<Name> {
    let is_used =
        |name: &Name| result.contains(name) || pending.iter().any(|one| mentions(one, name));
    let open = joins.classes.iter().filter(|class| {
        class.iter().any(|column| others.iter().any(|other| other.estimate.has(column)))
    });
    // A class's columns are equal by now, so one will do, and best one that is kept anyway.
    let keys = open.filter_map(|class| {
        class.iter().filter(|column| present.contains(column)).max_by_key(|column| is_used(column))
    });
    let keys = keys.collect_vec();
    present.retain(|name| is_used(name) || keys.contains(&name));
    present
}
