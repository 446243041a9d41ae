//! Builds, searches and rewrites DataFusion's expressions.

use datafusion_common::Column;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::expr::AggregateFunctionParams;
use datafusion_expr::{Case, Expr, Operator, Projection, binary_expr};

use crate::Result;

/// Inlining through a stack of projections could double an expression at each.
const MAX_INLINED_NODES: usize = 1000;

pub fn column(name: &str) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

/// Joins the operands as a balanced tree, so that a long chain is shallow.
pub fn balanced(operator: Operator, mut operands: Vec<Expr>) -> Option<Expr> {
    if operands.len() < 2 {
        return operands.pop();
    }
    let right = operands.split_off(operands.len() / 2);
    Some(binary_expr(balanced(operator, operands)?, operator, balanced(operator, right)?))
}

pub fn null_safe_equal(left: Expr, right: Expr) -> Expr {
    binary_expr(left, Operator::IsNotDistinctFrom, right)
}

pub fn contains(expr: &Expr, wanted: impl Fn(&Expr) -> bool) -> bool {
    expr.exists(|node| Ok(wanted(node))).unwrap_or(false)
}

/// Replaces the outermost parts for which `replacement` gives something.
pub fn replace(
    expr: &mut Expr,
    mut replacement: impl FnMut(&Expr) -> Result<Option<Expr>>,
) -> Result<()> {
    let replaced = std::mem::take(expr).transform_down(|node| {
        Ok(match replacement(&node)? {
            Some(new) => Transformed::new(new, true, TreeNodeRecursion::Jump),
            None => Transformed::no(node),
        })
    });
    *expr = replaced?.data;
    Ok(())
}

/// Replaces each of `old` with its counterpart in `new`.
pub fn substitute(expr: &mut Expr, old: &[Expr], new: &[Expr]) -> Result<()> {
    replace(expr, |part| Ok(old.iter().position(|old| old == part).map(|index| new[index].clone())))
}

/// An expression over the projection's columns as one over its input's, unless it grows too much.
pub fn inline(expr: &Expr, projection: &Projection) -> Result<Option<Expr>> {
    let (mut inlined, mut added) = (expr.clone(), 0);
    replace(&mut inlined, |part| {
        let Some(column) = part.try_as_col().filter(|_| added <= MAX_INLINED_NODES) else {
            return Ok(None);
        };
        let value = projection.expr[projection.schema.index_of_column(column)?].clone().unalias();
        added += size(&value) - 1;
        Ok(Some(value))
    })?;
    Ok((added <= MAX_INLINED_NODES).then_some(inlined))
}

pub fn size(expr: &Expr) -> usize {
    count(expr, |_| true)
}

pub fn count(expr: &Expr, wanted: impl Fn(&Expr) -> bool) -> usize {
    let nodes = std::cell::Cell::new(0);
    contains(expr, |part| {
        nodes.set(nodes.get() + usize::from(wanted(part)));
        false
    });
    nodes.get()
}

/// `value` where the condition is true. Elsewhere it is null, and is not evaluated.
pub fn only_if(condition: Expr, value: Expr) -> Expr {
    Expr::Case(Case::new(None, vec![(Box::new(condition), Box::new(value))], None))
}

/// The arguments and modifiers of an aggregate function, which may have an alias.
pub fn aggregate_params(call: &mut Expr) -> Option<&mut AggregateFunctionParams> {
    match call {
        Expr::Alias(alias) => aggregate_params(&mut alias.expr),
        Expr::AggregateFunction(call) => Some(&mut call.params),
        _ => None,
    }
}

/// Makes each aggregate function in `expr` see only the rows that meet `condition`.
pub fn restrict(expr: &mut Expr, condition: &Expr) -> Result<()> {
    replace(expr, |part| {
        let Expr::AggregateFunction(call) = part else { return Ok(None) };
        let mut call = call.clone();
        let existing = call.params.filter.take().map(|filter| *filter);
        call.params.filter =
            Some(Box::new(existing.into_iter().fold(condition.clone(), Expr::and)));
        Ok(Some(Expr::AggregateFunction(call)))
    })
}
