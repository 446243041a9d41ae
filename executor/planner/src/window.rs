//! Window functions, over partitions that are brought together and sorted.

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion_common::{DFSchema, Result, internal_err};
use datafusion_expr::Expr;
use datafusion_expr::expr::NullTreatment;
use datafusion_physical_expr::PhysicalSortExpr;
use datafusion_physical_plan::windows::{BoundedWindowAggExec, WindowAggExec, create_window_expr};
use datafusion_physical_plan::{ExecutionPlan, InputOrderMode, WindowExpr};
use itertools::Itertools;

use crate::fragment::{Fragment, physical};
use crate::query::Query;
use crate::tree::{Name, Order};

impl Query<'_> {
    pub(crate) async fn window(
        &self,
        input: Fragment,
        partition: &[Name],
        order: &[Order],
        functions: &[(Name, Expr)],
    ) -> Result<Fragment> {
        let grouping = partition
            .iter()
            .map(|key| Order { column: key.clone(), options: SortOptions::default() });
        let order = grouping.chain(order.iter().cloned()).collect_vec();
        let input = self.group(input, partition).await?.sort_each(&order, None)?;
        let schema = input.logical_schema()?;
        let functions: Vec<_> =
            functions.iter().map(|(name, expr)| window_expr(name, expr, &schema)).try_collect()?;
        let (sorted, partitioned) = (input.plan.clone(), !partition.is_empty());
        let plan: Arc<dyn ExecutionPlan> = if functions.iter().all(|one| one.uses_bounded_memory())
        {
            Arc::new(BoundedWindowAggExec::try_new(
                functions,
                sorted,
                InputOrderMode::Sorted,
                partitioned,
            )?)
        } else {
            Arc::new(WindowAggExec::try_new(functions, sorted, partitioned)?)
        };
        Ok(input.under(plan))
    }
}

fn window_expr(name: &Name, expr: &Expr, schema: &DFSchema) -> Result<Arc<dyn WindowExpr>> {
    let Expr::WindowFunction(function) = expr else {
        return internal_err!("{expr} is no window function");
    };
    let params = &function.params;
    let all = |exprs: &[Expr]| {
        exprs.iter().map(|expr| physical(expr, schema)).collect::<Result<Vec<_>>>()
    };
    let order = params.order_by.iter().map(|sort| {
        let options = SortOptions::new(!sort.asc, sort.nulls_first);
        Ok(PhysicalSortExpr::new(physical(&sort.expr, schema)?, options))
    });
    create_window_expr(
        &function.fun,
        name.clone(),
        &all(&params.args)?,
        &all(&params.partition_by)?,
        &order.collect::<Result<Vec<_>>>()?,
        Arc::new(params.window_frame.clone()),
        Arc::clone(schema.inner()),
        params.null_treatment == Some(NullTreatment::IgnoreNulls),
        params.distinct,
        params.filter.as_ref().map(|filter| physical(filter, schema)).transpose()?,
    )
}
