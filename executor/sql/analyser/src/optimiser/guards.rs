//! Keeps what can fail away from the rows that Spark would not give it.
//!
//! Spark stops at the operand that decides an `AND` or an `OR`, and skips an aggregate function's
//! arguments where its `FILTER` is not true. DataFusion works on whole batches, except in a `CASE`.

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::utils::{split_binary_owned, split_conjunction_owned};
use datafusion_expr::{BinaryExpr, Case, Expr, LogicalPlan, Operator, binary_expr, lit};

use crate::{Result, build};

/// A guard repeats the operands before it, so nested guards would double at each level.
const MAX_REPEATED_NODES: usize = 2000;

/// Whether some row's data might make the expression raise an error.
pub fn can_fail(expr: &Expr) -> bool {
    build::contains(expr, |part| match part {
        Expr::ScalarFunction(call) => firesteel_functions::can_fail(&call.func),
        _ => false,
    })
}

pub fn guard_aggregates(plan: LogicalPlan) -> Result<LogicalPlan> {
    let guard = |mut call: Expr| {
        if let Some(params) = build::aggregate_params(&mut call)
            && let Some(filter) = &params.filter
        {
            for argument in &mut params.args {
                if argument.any_column_refs() && can_fail(argument) {
                    *argument = build::only_if(*filter.clone(), std::mem::take(argument));
                }
            }
        }
        Ok(Transformed::yes(call))
    };
    Ok(plan.transform_up(|node| node.map_expressions(guard))?.data)
}

pub fn guard_operands(plan: LogicalPlan) -> Result<LogicalPlan> {
    let guard_node = |node: LogicalPlan| {
        let is_filter = matches!(node, LogicalPlan::Filter(_));
        node.map_expressions(|expr| {
            Ok(Transformed::yes(match expr {
                _ if !can_fail(&expr) => expr,
                _ if is_filter => guard_filter(expr)?,
                _ => guard(expr)?,
            }))
        })
    };
    Ok(plan.transform_up(guard_node)?.data)
}

/// The conjuncts that cannot fail also stay on their own, where a scan can prune by them.
fn guard_filter(condition: Expr) -> Result<Expr> {
    let conjuncts = split_conjunction_owned(condition).into_iter().map(guard);
    let mut chain = conjuncts.collect::<Result<Vec<_>>>()?;
    let mut plain = chain.split_off(chain.iter().rposition(can_fail).map_or(0, |last| last + 1));
    let safe = chain.iter().filter(|conjunct| !can_fail(conjunct) && !conjunct.is_volatile());
    plain.splice(0..0, safe.cloned().collect::<Vec<_>>());
    match chain.pop() {
        Some(only) if chain.is_empty() => plain.insert(0, only),
        Some(last) => {
            let stop = |earlier: Expr| (Box::new(earlier.is_not_true()), Box::new(lit(false)));
            let stops = chain.into_iter().map(stop).collect();
            plain.push(Expr::Case(Case::new(None, stops, Some(Box::new(last)))));
        }
        None => {}
    }
    Ok(build::balanced(Operator::And, plain).unwrap_or(lit(true)))
}

pub fn guard(expr: Expr) -> Result<Expr> {
    match expr {
        Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => {
            let operands = split_binary_owned(expr, op).into_iter().map(guard);
            Ok(guard_chain(op, operands.collect::<Result<_>>()?))
        }
        other => Ok(other.map_children(|child| Ok(Transformed::yes(guard(child)?)))?.data),
    }
}

fn guard_chain(op: Operator, mut operands: Vec<Expr>) -> Expr {
    if operands.len() < 2 {
        return operands.pop().unwrap_or_default();
    }
    let mut right = guard_chain(op, operands.split_off(operands.len() / 2));
    let left = guard_chain(op, operands);
    if can_fail(&right) && !left.is_volatile() && build::size(&left) <= MAX_REPEATED_NODES {
        let undecided = match op {
            Operator::And => left.clone().is_not_false(),
            _ => left.clone().is_not_true(),
        };
        right = build::only_if(undecided, right);
    }
    binary_expr(left, op, right)
}
