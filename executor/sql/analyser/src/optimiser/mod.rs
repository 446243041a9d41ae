//! Rewrites an analysed plan so that it does less work for the same answer.
//!
//! DataFusion's rules simplify expressions and push down limits and projections. Conditions are
//! moved by our own, which keep their order: in Spark, `b <> 0 AND a / b > 1` never divides by zero.
//! The order of joins is left to the planner, which measures their inputs.

mod filters;
mod guards;
mod joins;
pub(crate) mod negations;
mod projections;
mod sorts;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use datafusion_common::tree_node::Transformed;
use datafusion_expr::LogicalPlan;
use datafusion_optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion_optimizer::eliminate_filter::EliminateFilter;
use datafusion_optimizer::optimize_projections::OptimizeProjections;
use datafusion_optimizer::push_down_limit::PushDownLimit;
use datafusion_optimizer::simplify_expressions::SimplifyExpressions;
use datafusion_optimizer::{Optimizer, OptimizerContext, OptimizerRule};

pub(crate) use guards::guard;

use crate::{Result, build};

/// Rewrites an analysed plan to do less work for the same answer. `now` is when the run starts, in
/// microseconds since 1970, and becomes the value of `current_timestamp()`. Needs a stack of
/// [`crate::STACK_BYTES`].
pub fn optimise(plan: LogicalPlan, now: i64) -> Result<LogicalPlan> {
    let context = OptimizerContext::new().with_max_passes(1);
    let apply = |plan, rules: Vec<Arc<dyn OptimizerRule + Send + Sync>>| {
        Optimizer::with_rules(rules).optimize(plan, &context, |_, _| {})
    };
    let simplify = Arc::new(SimplifyExpressions::new());

    let restart = |mut expr| {
        build::replace(&mut expr, |part| Ok(firesteel_functions::restart_clock(part, now)))?;
        Ok(Transformed::yes(expr))
    };
    let plan = projections::flatten(plan)?;
    let plan = plan.transform_up_with_subqueries(|node| node.map_expressions(restart))?.data;
    let plan = in_every_query(plan, guards::guard_aggregates)?;
    // What is shared within a filter is put back by the next step, so that scans see the filter.
    let plan = apply(plan, vec![simplify.clone(), Arc::new(CommonSubexprEliminate::new())])?;
    let plan = in_every_query(plan, |plan| {
        sorts::drop_unseen(negations::push_down(filters::push_down(plan)?)?)
    })?;
    let eliminate = Arc::new(EliminateFilter::new());
    let plan = apply(plan, vec![simplify, eliminate.clone(), Arc::new(PushDownLimit::new())])?;
    let plan =
        apply(projections::fence(plan)?, vec![Arc::new(OptimizeProjections::new()), eliminate])?;
    in_every_query(plan, |plan| guards::guard_operands(negations::push_down(plan)?))
}

/// Applies the rule to each scalar subquery, and then to the plan.
fn in_every_query(
    plan: LogicalPlan,
    rule: impl Fn(LogicalPlan) -> Result<LogicalPlan>,
) -> Result<LogicalPlan> {
    let plan = plan.transform_up_with_subqueries(|node| {
        let LogicalPlan::Subquery(mut query) = node else { return Ok(Transformed::no(node)) };
        query.subquery = Arc::new(rule(Arc::unwrap_or_clone(query.subquery))?);
        Ok(Transformed::yes(LogicalPlan::Subquery(query)))
    });
    rule(plan?.data)
}
