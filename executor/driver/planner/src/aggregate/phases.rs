//! The operators that take rows to states, states to fewer states, and either to results.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::{Result, not_impl_err};
use datafusion_expr::Expr;
use datafusion_expr::execution_props::ExecutionProps;
use datafusion_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::aggregate::{AggregateFunctionExpr, LoweredAggregateBuilder};
use datafusion_physical_expr::expressions::{Column, col};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion_physical_plan::projection::ProjectionExec;
use firesteel_jobs::Determinism;
use firesteel_stage::{Step, StepExec};
use itertools::Itertools;

use crate::fragment::Fragment;
use crate::tree::Name;

pub(super) struct Phases {
    functions: Vec<Arc<AggregateFunctionExpr>>,
    filters: Vec<Option<Arc<dyn PhysicalExpr>>>,
    /// Of the rows that the functions' arguments are taken from.
    schema: SchemaRef,
    /// The columns that hold the functions' states.
    pub(super) states: Vec<Name>,
    /// What the functions give for the same rows.
    determinism: Determinism,
}

impl Phases {
    pub(super) fn new(rows: &Fragment, aggregates: &[(Name, Expr)]) -> Result<Self> {
        let (schema, logical_schema) = (rows.schema(), rows.logical_schema()?);
        let (mut functions, mut filters, mut states) = (Vec::new(), Vec::new(), Vec::new());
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
            for field in lowered.aggregate.state_fields()? {
                // DataFusion names the state of a sort key by that key alone.
                let is_unique = field.name().starts_with(name) && !states.contains(field.name());
                states.push(if is_unique {
                    field.name().clone()
                } else {
                    format!("{name}[{}]", states.len())
                });
            }
            functions.push(lowered.aggregate);
            filters.push(lowered.filter);
        }
        let determinism = if aggregates.iter().any(|(_, call)| call.is_volatile()) {
            Determinism::Indeterminate
        } else if functions.iter().all(|function| ignores_order(function)) {
            Determinism::Determinate
        } else {
            Determinism::OrderSensitive
        };
        Ok(Self { functions, filters, schema, states, determinism })
    }

    pub(super) fn run(
        &self,
        mode: AggregateMode,
        mut input: Fragment,
        keys: &[Name],
    ) -> Result<Fragment> {
        use AggregateMode::{FinalPartitioned, Partial, PartialReduce};
        let with_states = [keys, &self.states].concat();
        // States are found by their place.
        if matches!(mode, PartialReduce | FinalPartitioned) && input.names() != with_states {
            input = input.rename(&with_states, &with_states)?;
        }
        let columns = keys.iter().map(|key| Ok((col(key, &input.schema())?, key.clone())));
        let mut plan: Arc<dyn ExecutionPlan> = Arc::new(AggregateExec::try_new(
            mode,
            PhysicalGroupBy::new_single(columns.collect::<Result<_>>()?),
            self.functions.clone(),
            self.filters.clone(),
            input.plan.clone(),
            self.schema.clone(),
        )?);
        // One group cannot spill. Its own copy of the operator lets a task's metrics go with it.
        plan = StepExec::over(
            if keys.is_empty() { Step::PerTask(()) } else { Step::Spillable(()) },
            plan,
        );
        let mut estimate = input.estimate.clone();
        estimate.rows = input.estimate.groups(keys);
        if matches!(mode, Partial | PartialReduce) {
            plan = named(plan, &with_states)?;
            estimate.rows = (estimate.rows * input.partitions() as f64).min(input.estimate.rows);
        }
        let mut output = input.under(plan);
        output.estimate = estimate.keep(&output.names());
        output.lineage.apply(self.determinism);
        if !keys.is_empty() {
            output.lineage.apply(Determinism::Unordered);
        }
        Ok(output)
    }
}

/// Whether the function is sure to give the same for its rows in any order. A sum of doubles is not.
fn ignores_order(function: &AggregateFunctionExpr) -> bool {
    matches!(function.fun().name(), "count" | "min" | "max" | "spark_sum")
        && !function.field().data_type().is_floating()
}

fn named(plan: Arc<dyn ExecutionPlan>, names: &[Name]) -> Result<Arc<dyn ExecutionPlan>> {
    let schema = plan.schema();
    let current = schema.fields().iter().map(|field| field.name());
    if current.clone().eq(names) {
        return Ok(plan);
    }
    let columns = current.zip(names).enumerate().map(|(index, (old, new))| {
        (Arc::new(Column::new(old, index)) as Arc<dyn PhysicalExpr>, new.clone())
    });
    Ok(Arc::new(ProjectionExec::try_new(columns.collect_vec(), plan)?))
}
