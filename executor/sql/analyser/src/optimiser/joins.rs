//! Shares a join's conditions out among its inputs, its keys and its filter.

use std::sync::Arc;

use datafusion_common::NullEquality;
use datafusion_expr::utils::{split_binary, split_conjunction, split_conjunction_owned};
use datafusion_expr::{BinaryExpr, Cast, Expr, Join, JoinType, LogicalPlan, Operator};
use itertools::Itertools;

use super::filters;
use super::guards::can_fail;
use crate::{Result, build};

/// The join's rows that meet all the conditions from `above`.
pub fn push(mut join: Join, mut above: Vec<Expr>) -> Result<LogicalPlan> {
    let sides = [&*join.left, &*join.right];
    let needed = sides.map(|side| above.iter().any(|condition| rejects_nulls(condition, side)));
    join.join_type = match (join.join_type, needed) {
        (JoinType::Left, [_, true]) | (JoinType::Right, [true, _]) => JoinType::Inner,
        (JoinType::Full, [true, true]) => JoinType::Inner,
        (JoinType::Full, [true, false]) => JoinType::Left,
        (JoinType::Full, [false, true]) => JoinType::Right,
        (kind, _) => kind,
    };
    let mut conjuncts = join.filter.take().map(split_conjunction_owned).unwrap_or_default();
    // The sides that are never padded with nulls, and those whose unmatched rows do not count.
    let (whole, optional) = match join.join_type {
        JoinType::Inner => {
            conjuncts.append(&mut above);
            ([true, true], [true, true])
        }
        JoinType::Full => ([false, false], [false, false]),
        JoinType::Right => ([false, true], [true, false]),
        JoinType::LeftSemi => ([true, false], [true, true]),
        _ => ([true, false], [false, true]),
    };

    let keys = take_keys(&mut conjuncts, sides, Operator::Eq);
    let mut below = [Vec::new(), Vec::new()];
    for side in 0..2 {
        if optional[side] {
            below[side].extend(take_for(sides[side], &mut conjuncts));
        }
        if whole[side] {
            below[side].extend(take_for(sides[side], &mut above));
        }
    }
    let inferred = [0, 1].map(|side| across_keys(&below[1 - side], &keys, side));
    for (side, inferred) in inferred.into_iter().enumerate().filter(|(side, _)| optional[*side]) {
        below[side].extend(inferred);
    }

    join.on.extend(keys.into_iter().map(<(Expr, Expr)>::from));
    if join.on.is_empty() {
        let keys = take_keys(&mut conjuncts, sides, Operator::IsNotDistinctFrom);
        if !keys.is_empty() {
            join.null_equality = NullEquality::NullEqualsNull;
        }
        join.on.extend(keys.into_iter().map(<(Expr, Expr)>::from));
    }
    join.filter = build::balanced(Operator::And, conjuncts);
    let [left, right] = below;
    join.left = Arc::new(filters::push(Arc::unwrap_or_clone(join.left), left)?);
    join.right = Arc::new(filters::push(Arc::unwrap_or_clone(join.right), right)?);
    build::filter(LogicalPlan::Join(join), above)
}

fn is_over(expr: &Expr, side: &LogicalPlan) -> bool {
    !expr.is_volatile() && expr.column_refs().iter().all(|column| side.schema().has_column(column))
}

/// Takes the comparisons of one side with the other, as pairs of left and right.
fn take_keys(
    conditions: &mut Vec<Expr>,
    sides: [&LogicalPlan; 2],
    equal: Operator,
) -> Vec<[Expr; 2]> {
    let mut keys = Vec::new();
    conditions.retain(|condition| {
        let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return true };
        let fits = |pair: &[&Expr; 2]| {
            (0..2).all(|side| pair[side].any_column_refs() && is_over(pair[side], sides[side]))
        };
        let pairs = [[&**left, right], [right, left]].into_iter().filter(|_| *op == equal);
        let key = pairs.into_iter().find(fits);
        keys.extend(key.map(|pair| pair.map(Clone::clone)));
        key.is_none()
    });
    keys.into_iter().unique().collect()
}

/// Takes the conditions that need only this side, and adds what the others imply for it.
fn take_for(side: &LogicalPlan, conditions: &mut Vec<Expr>) -> Vec<Expr> {
    let mut taken = conditions.extract_if(.., |condition| is_over(condition, side)).collect_vec();
    taken.extend(conditions.iter().filter_map(|condition| implied(condition, side)));
    taken
}

/// From `(a AND x) OR (b AND y)`, where only `a` and `b` are over this side, `a OR b`.
fn implied(condition: &Expr, side: &LogicalPlan) -> Option<Expr> {
    if is_over(condition, side) {
        return (!can_fail(condition)).then(|| condition.clone());
    }
    let branches = split_binary(condition, Operator::Or);
    if branches.len() == 1 {
        return None;
    }
    let branches = branches.into_iter().map(|branch| {
        let parts = split_conjunction(branch).into_iter().filter_map(|part| implied(part, side));
        build::balanced(Operator::And, parts.collect())
    });
    let branches: Vec<_> = branches.collect::<Option<_>>()?;
    build::balanced(Operator::Or, branches.into_iter().unique().collect())
}

/// What conditions on the other side's key columns say of this side's.
fn across_keys(conditions: &[Expr], keys: &[[Expr; 2]], side: usize) -> Vec<Expr> {
    let transfer = |condition: &Expr| {
        let column = condition.column_refs().into_iter().exactly_one().ok()?;
        let pair = keys.iter().find(|pair| pair[1 - side].try_as_col() == Some(column))?;
        pair[side].try_as_col()?;
        let mut condition = condition.clone();
        build::substitute(&mut condition, &pair[1 - side..][..1], &pair[side..][..1]).ok()?;
        Some(condition)
    };
    conditions.iter().filter(|condition| !can_fail(condition)).filter_map(transfer).collect()
}

/// Whether the condition cannot be true where all the side's columns are null.
fn rejects_nulls(condition: &Expr, side: &LogicalPlan) -> bool {
    match condition {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
            rejects_nulls(left, side) || rejects_nulls(right, side)
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            rejects_nulls(left, side) && rejects_nulls(right, side)
        }
        Expr::IsNotNull(value) => is_null_with(value, side),
        value => is_null_with(value, side),
    }
}

fn is_null_with(value: &Expr, side: &LogicalPlan) -> bool {
    let null = |operand: &Expr| is_null_with(operand, side);
    match value {
        Expr::Column(column) => side.schema().has_column(column),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            op.returns_null_on_null() && (null(left) || null(right))
        }
        Expr::Not(operand) | Expr::Cast(Cast { expr: operand, .. }) => null(operand),
        Expr::InList(list) => null(&list.expr),
        Expr::Like(like) => null(&like.expr),
        Expr::ScalarFunction(call) => call.func.is_strict() && call.args.iter().any(null),
        _ => false,
    }
}
