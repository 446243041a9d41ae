//! Window functions, over partitions that are brought together and sorted.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use datafusion_common::{DFSchema, Result, internal_err};
use datafusion_expr::expr::NullTreatment;
use datafusion_expr::utils::split_conjunction;
use datafusion_expr::{BinaryExpr, Expr, Operator};
use datafusion_physical_expr::PhysicalSortExpr;
use datafusion_physical_plan::windows::{BoundedWindowAggExec, WindowAggExec, create_window_expr};
use datafusion_physical_plan::{ExecutionPlan, InputOrderMode, WindowExpr};
use firesteel_jobs::Determinism;
use firesteel_stage::{Contenders, Step, StepExec};
use itertools::Itertools;

use crate::fragment::{Fragment, physical};
use crate::query::Query;
use crate::tree::{Name, Order, Window};

impl Query<'_> {
    pub(crate) async fn window(&self, mut input: Fragment, window: &Window) -> Result<Fragment> {
        let Window { partition, order, functions, max_rank } = window;
        if let Some(places) = *max_rank {
            let (group, order) = (input.positions(partition)?, input.sort_keys(order)?);
            input = input.step(Step::Contenders(Contenders { group, order, places }), true, &[]);
        }
        let grouping = partition
            .iter()
            .map(|key| Order { column: key.clone(), options: SortOptions::default() });
        let order = grouping.chain(order.iter().cloned()).collect_vec();
        let mut input = self.group(input, partition).await?.sort_each(&order, None)?;
        for (_, call) in functions {
            input.lineage.evaluate(call);
            if !treats_ties_alike(call) {
                input.lineage.apply(Determinism::OrderSensitive);
            }
        }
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
        Ok(input.under(StepExec::over(Step::Window(()), plan)))
    }
}

impl Window {
    /// The highest rank that passes, if the window has nothing but ranks.
    pub(crate) fn max_rank_kept_by(&self, predicate: &Expr) -> Option<u64> {
        let is_rank = |(_, call): &(Name, Expr)| matches!(call, Expr::WindowFunction(call) if matches!(call.fun.name(), "rank" | "row_number"));
        let bound = |condition: &Expr| {
            let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return None };
            let mut rank = &**left;
            while let Expr::Cast(cast) = rank {
                rank = &cast.expr;
            }
            let (rank, bound) = (rank.try_as_col()?, right.as_literal()?);
            let is_bound = matches!(op, Operator::Lt | Operator::LtEq | Operator::Eq)
                && bound.data_type().is_integer()
                && self.functions.iter().any(|(name, _)| *name == rank.name);
            u64::try_from(bound.cast_to(&DataType::UInt64).ok().filter(|_| is_bound)?).ok()
        };
        let max_rank = split_conjunction(predicate).into_iter().filter_map(bound).min();
        max_rank.filter(|_| !self.order.is_empty() && self.functions.iter().all(is_rank))
    }
}

/// Whether the window function is sure to give the same, in whatever order equal rows come.
fn treats_ties_alike(call: &Expr) -> bool {
    let Expr::WindowFunction(call) = call else { return false };
    matches!(call.fun.name(), "rank" | "dense_rank" | "percent_rank" | "cume_dist")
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
