//! Keeps a long chain of projections, such as many calls of `withColumn` make, quick to optimise.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use datafusion_common::Column;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, Filter, LogicalPlan, lit};
use itertools::Itertools;

use crate::{Result, build};

const MIN_CHAIN: usize = 8;
const MAX_MERGED: usize = 12;

/// Puts a filter that passes every row between runs of projections. DataFusion would merge them all
/// into one expression, and name each of its parts anew at each merge.
pub fn fence(plan: LogicalPlan) -> Result<LogicalPlan> {
    fn below(node: &LogicalPlan) -> Option<&LogicalPlan> {
        if let LogicalPlan::Projection(projection) = node { Some(&projection.input) } else { None }
    }
    let fenced = plan.transform_up_with_subqueries(|node| {
        if successors(below(&node), |input| below(input)).count() < MAX_MERGED {
            return Ok(Transformed::no(node));
        }
        Ok(Transformed::yes(LogicalPlan::Filter(Filter::try_new(lit(true), node.into())?)))
    });
    Ok(fenced?.data)
}

/// Each passes on all earlier columns, and DataFusion's rules look each of those up by a linear search.
#[recursive::recursive]
pub fn flatten(plan: LogicalPlan) -> Result<LogicalPlan> {
    let (mut chain, mut input) = (Vec::new(), &plan);
    while let LogicalPlan::Projection(projection) = input {
        chain.push(&projection.expr);
        input = &projection.input;
    }
    let Some(definitions) = definitions(&chain, input) else {
        return Ok(plan.map_children(|input| Ok(Transformed::yes(flatten(input)?)))?.data);
    };

    // A column is made in the first layer that has its operands, and dropped after its last use.
    let mut made = HashMap::new();
    for (column, expr) in &definitions {
        let operands = expr.column_refs().into_iter().filter_map(|operand| made.get(operand));
        made.insert(column.clone(), operands.max().map_or(0, |layer| layer + 1));
    }
    let mut by_layer = definitions.iter().into_group_map_by(|(column, _)| made[column]);
    let (mut layers, mut needed) = (Vec::new(), plan.schema().columns());
    for layer in (0..by_layer.len()).rev() {
        let defined = by_layer.remove(&layer).unwrap_or_default().into_iter();
        let defined: HashMap<_, _> = defined.map(|(column, expr)| (column, *expr)).collect();
        let exprs = needed.into_iter().map(|column| match defined.get(&column) {
            Some(expr) => Expr::clone(expr),
            None => Expr::Column(column),
        });
        let exprs = exprs.collect_vec();
        let used = exprs.iter().flat_map(|expr| expr.column_refs().into_iter().sorted());
        needed = used.unique().cloned().collect();
        layers.push(exprs);
    }
    let mut flat = flatten(input.clone())?;
    if layers.is_empty() {
        layers.push(needed.into_iter().map(Expr::Column).collect());
    }
    for exprs in layers.into_iter().rev() {
        flat = build::project(flat, exprs)?;
    }
    Ok(flat)
}

/// The chain's computed columns from the first, if it is long and gives no name two meanings.
fn definitions<'a>(
    chain: &[&'a Vec<Expr>],
    input: &LogicalPlan,
) -> Option<Vec<(Column, &'a Expr)>> {
    if chain.len() < MIN_CHAIN {
        return None;
    }
    let mut names: HashSet<_> =
        input.schema().fields().iter().map(|field| field.name().clone()).collect();
    let computed = chain.iter().rev().copied().flatten().filter(|expr| expr.try_as_col().is_none());
    let definitions = computed.map(|expr| match expr {
        Expr::Alias(alias) if alias.relation.is_none() && names.insert(alias.name.clone()) => {
            Some((Column::new_unqualified(&alias.name), expr))
        }
        _ => None,
    });
    definitions.collect()
}
