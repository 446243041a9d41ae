//! Drops the sorts whose order nothing can see.

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, LogicalPlan};

use crate::{Result, build};

pub fn drop_unseen(plan: LogicalPlan) -> Result<LogicalPlan> {
    without_unseen(plan, true)
}

/// `seen` says whether the order of the plan's rows matters to what is above it.
fn without_unseen(plan: LogicalPlan, seen: bool) -> Result<LogicalPlan> {
    let below = match &plan {
        LogicalPlan::Sort(sort) if !seen => {
            return without_unseen(Arc::unwrap_or_clone(sort.input.clone()), false);
        }
        LogicalPlan::Sort(_) | LogicalPlan::Join(_) => false,
        LogicalPlan::Aggregate(aggregate) => aggregate.aggr_expr.iter().any(may_see_order),
        LogicalPlan::Projection(projection) => {
            seen || projection.expr.iter().any(Expr::is_volatile)
        }
        LogicalPlan::Filter(_) | LogicalPlan::Union(_) | LogicalPlan::Unnest(_) => seen,
        _ => true,
    };
    Ok(plan.map_children(|input| Ok(Transformed::yes(without_unseen(input, below)?)))?.data)
}

/// Programs sort the input of `first` and `collect_list` to get a certain answer.
fn may_see_order(call: &Expr) -> bool {
    build::contains(call, |part| match part {
        Expr::AggregateFunction(call) => {
            !matches!(call.func.name(), "count" | "min" | "max" | "spark_sum" | "spark_fold")
        }
        _ => false,
    })
}
