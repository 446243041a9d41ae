//! Aggregates in place where groups already lie together, and otherwise on both sides of a shuffle.

use std::sync::Arc;

use datafusion_common::{Result, not_impl_err};
use datafusion_expr::Expr;
use datafusion_expr::execution_props::ExecutionProps;
use datafusion_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion_physical_expr::aggregate::LoweredAggregateBuilder;
use datafusion_physical_expr::expressions::col;
use datafusion_physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use firesteel_stage::{Step, StepExec};

use crate::estimate::Estimate;
use crate::fragment::Fragment;
use crate::query::Query;
use crate::tree::Name;

impl Query<'_> {
    /// `groups` is the estimate of the result.
    pub(crate) async fn aggregate(
        &self,
        input: Fragment,
        keys: &[Name],
        aggregates: &[(Name, Expr)],
        groups: Estimate,
    ) -> Result<Fragment> {
        let (schema, logical_schema) = (input.schema(), input.logical_schema()?);
        let (mut functions, mut filters) = (Vec::new(), Vec::new());
        for (name, expr) in aggregates {
            let (props, context) = (ExecutionProps::new(), PhysicalPlanningContext::default());
            let builder =
                LoweredAggregateBuilder::new(expr, &logical_schema, &schema, &props, &context);
            let lowered = builder.with_name(name).build()?;
            if !lowered.order_bys.is_empty()
                && lowered.aggregate.order_sensitivity().hard_requires()
            {
                return not_impl_err!("executors cannot run {expr}");
            }
            functions.push(lowered.aggregate);
            filters.push(lowered.filter);
        }
        let columns = keys.iter().map(|key| Ok((col(key, &schema)?, key.clone())));
        let group_by = PhysicalGroupBy::new_single(columns.collect::<Result<_>>()?);
        let step = |mode, group_by: PhysicalGroupBy, input: Fragment| -> Result<Fragment> {
            let (functions, filters, below) =
                (functions.clone(), filters.clone(), input.plan.clone());
            let plan =
                AggregateExec::try_new(mode, group_by, functions, filters, below, schema.clone())?;
            let mut output = input.under(StepExec::over(Step::Spillable(()), Arc::new(plan)));
            output.lineage.unordered = !keys.is_empty();
            Ok(output)
        };

        if input.is_grouped_by(keys) {
            return Ok(Fragment {
                estimate: groups,
                ..step(AggregateMode::SinglePartitioned, group_by, input)?
            });
        }
        let final_group_by = group_by.as_final();
        let mut partial = step(AggregateMode::Partial, group_by, input)?;
        let partial_rows = (groups.rows * partial.partitions() as f64).min(partial.estimate.rows);
        partial.estimate = groups.keep(&partial.names());
        partial.estimate.rows = partial_rows;
        let mut merged = step(
            AggregateMode::FinalPartitioned,
            final_group_by,
            self.group(partial, keys).await?,
        )?;
        merged.estimate.rows = merged.estimate.rows.min(groups.rows);
        Ok(merged)
    }
}
