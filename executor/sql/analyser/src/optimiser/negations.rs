//! Moves `NOT` down onto the tests of `IN (query)`.
//!
//! In Spark, `IN (query)` and `NOT IN (query)` are both false where SQL's answer is unknown. So the
//! negation of either is the other, and not its opposite.

use datafusion_common::ScalarValue;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{BinaryExpr, Expr, JoinType, LogicalPlan, Operator, binary_expr};
use firesteel_functions::ops;

use crate::Result;

/// Gives the negation of a test that `NOT` must not be left above, and `None` for anything else.
type Negation = fn(&Expr) -> Option<Expr>;

/// Negates the tests that a `NOT` has come to stand over, since their columns were inlined.
pub fn push_down(plan: LogicalPlan) -> Result<LogicalPlan> {
    let marks_unknown = |node: &LogicalPlan| {
        Ok(
            matches!(node, LogicalPlan::Join(join) if join.null_aware && join.join_type == JoinType::LeftMark),
        )
    };
    if !plan.exists(marks_unknown)? {
        return Ok(plan);
    }
    let negation: Negation = |test| {
        ops::UnknownAsFalse::operand(test).map(|answer| ops::UnknownAsFalse::of(!answer.clone()))
    };
    let rewrite = |expr: Expr| expr.transform_up(|part| Ok(Transformed::yes(push(part, negation))));
    Ok(plan.transform_up(|node| node.map_expressions(rewrite))?.data)
}

/// Rewrites `NOT x`, `x = false` or `x = true`, if `x` leads to a test through `AND`, `OR` and `NOT`.
pub fn push(expr: Expr, negation: Negation) -> Expr {
    let (operand, is_kept) = match &expr {
        Expr::Not(operand) => (operand, false),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => {
            match (left.as_literal(), right.as_literal()) {
                (_, Some(ScalarValue::Boolean(Some(truth)))) => (left, *truth),
                (Some(ScalarValue::Boolean(Some(truth))), _) => (right, *truth),
                _ => return expr,
            }
        }
        _ => return expr,
    };
    match leads_to_test(operand, negation) {
        true if is_kept => Expr::clone(operand),
        true => negated(operand, negation),
        false => expr,
    }
}

fn leads_to_test(expr: &Expr, negation: Negation) -> bool {
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And | Operator::Or, right }) => {
            leads_to_test(left, negation) || leads_to_test(right, negation)
        }
        Expr::Not(operand) => leads_to_test(operand, negation),
        other => negation(other).is_some(),
    }
}

fn negated(expr: &Expr, negation: Negation) -> Expr {
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
            let op = if *op == Operator::And { Operator::Or } else { Operator::And };
            binary_expr(negated(left, negation), op, negated(right, negation))
        }
        Expr::Not(operand) => Expr::clone(operand),
        other => negation(other).unwrap_or_else(|| !other.clone()),
    }
}
