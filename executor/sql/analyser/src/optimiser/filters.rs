//! Moves each condition as near to the tables as it can go.
//!
//! Conditions that meet in one filter stand in the order that the query would have tested them.

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::utils::split_conjunction_owned;
use datafusion_expr::{Expr, LogicalPlan, Projection};
use itertools::Itertools;

use super::joins;
use crate::plan::Custom;
use crate::{Result, build};

pub fn push_down(plan: LogicalPlan) -> Result<LogicalPlan> {
    push(plan, Vec::new())
}

/// The rows of `plan` that meet all the conditions.
pub fn push(plan: LogicalPlan, mut conditions: Vec<Expr>) -> Result<LogicalPlan> {
    // A condition on a random number would be tested on other rows, and must keep its followers.
    let first_volatile = conditions.iter().position(Expr::is_volatile);
    let volatile = conditions.split_off(first_volatile.unwrap_or(conditions.len()));
    let plan = match plan {
        LogicalPlan::Filter(filter) => {
            let earlier = split_conjunction_owned(filter.predicate);
            return push(
                Arc::unwrap_or_clone(filter.input),
                [earlier, conditions, volatile].concat(),
            );
        }
        LogicalPlan::Join(join) => joins::push(join, conditions)?,
        LogicalPlan::Projection(projection) => through_projection(projection, conditions)?,
        other => through(other, conditions)?,
    };
    build::filter(plan, volatile)
}

fn through_projection(mut projection: Projection, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    let repeatable = !projection.expr.iter().any(Expr::is_volatile);
    let (mut moved, mut kept) = (Vec::new(), Vec::new());
    for condition in conditions {
        match build::inline(&condition, &projection)?.filter(|_| repeatable) {
            Some(inlined) => moved.extend(split_conjunction_owned(inlined)),
            None => kept.push(condition),
        }
    }
    projection.input = Arc::new(push(Arc::unwrap_or_clone(projection.input), moved)?);
    build::filter(LogicalPlan::Projection(projection), kept)
}

/// Through an operator whose inputs have its own names for the columns that it passes on.
fn through(plan: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    let (moved, kept): (Vec<_>, _) =
        conditions.into_iter().unique().partition(|condition| commutes(&plan, condition));
    let plan = plan.map_children(|input| Ok(Transformed::yes(push(input, moved.clone())?)))?;
    build::filter(plan.data, kept)
}

/// Whether testing the operator's input gives the same rows as testing its output.
fn commutes(plan: &LogicalPlan, condition: &Expr) -> bool {
    let used = condition.column_refs();
    let only = |keys: &[Expr]| {
        used.iter().all(|column| keys.iter().any(|key| key.try_as_col() == Some(column)))
    };
    match plan {
        LogicalPlan::Sort(_) | LogicalPlan::Repartition(_) | LogicalPlan::Union(_) => true,
        LogicalPlan::Aggregate(groups) => !groups.group_expr.is_empty() && only(&groups.group_expr),
        LogicalPlan::Window(window) => window.window_expr.iter().all(|call| {
            build::contains(call, |part| {
                matches!(part, Expr::WindowFunction(call) if only(&call.params.partition_by))
            })
        }),
        LogicalPlan::Unnest(unnest) => !unnest.exec_columns.iter().any(|made| used.contains(made)),
        _ => Custom::of(plan).is_some_and(|custom| {
            custom.operation.is_row_wise() && used.iter().all(|column| custom.input.schema().has_column(column))
        }),
    }
}
