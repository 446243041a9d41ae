//! `DISTINCT` aggregate functions, as two aggregations: the first drops the repeats.
//!
//! Unlike a set of values in each group, that spreads over all executors and can spill.

use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::expr::AggregateFunctionParams;
use datafusion_expr::{Expr, ExprSchemable, LogicalPlan, lit};
use firesteel_functions::ops;
use itertools::Itertools;

use super::aggregate::{Extracted, or_empty_value};
use super::{Analyser, build};
use crate::Result;
use crate::plan::Expand;

impl Analyser<'_> {
    /// `keys` are columns, and `calls` have aliases.
    pub(super) fn group(
        &mut self,
        plan: LogicalPlan,
        keys: Vec<Expr>,
        mut calls: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let mut computed = Extracted::default();
        // For each call that is DISTINCT, the columns whose repeats it drops.
        let mut sets = Vec::new();
        for call in &mut calls {
            let is_own_set = !keys.is_empty() && is_flat_set(call, &plan)?;
            let params =
                build::aggregate_params(call).filter(|params| params.distinct && !is_own_set);
            let set = params.map(|params| self.over_columns(params, &plan, &mut computed));
            sets.push(set.transpose()?);
        }
        if sets.iter().all(Option::is_none) {
            return build::aggregate(plan, keys, calls);
        }
        let plan = build::extend(plan, computed.aliased())?;
        let values = sets.iter().flatten().flatten().unique().cloned().collect_vec();
        if sets.iter().all_equal() {
            let unique = build::aggregate(plan, [keys.clone(), values].concat(), Vec::new())?;
            return build::aggregate(unique, keys, calls);
        }

        // Each set gets its own copy of the rows, and so do the calls that are not DISTINCT.
        let copies = sets.iter().unique().collect_vec();
        let plain = calls.iter().zip(&sets).filter(|(_, set)| set.is_none());
        let inputs = plain.flat_map(|(call, _)| call.column_refs()).sorted().cloned();
        let inputs = inputs.map(Expr::Column).collect_vec();
        let rows = copies.iter().map(|set| [&keys, set.as_ref().unwrap_or(&inputs)]);
        let width = keys.len() + values.len() + inputs.iter().dedup().count();
        self.count_cells(copies.len() * width)?;
        let copy = self.column_name("copy");
        let plan = copy_rows(plan, &copy, rows.map(|row| row.into_iter().flatten().collect()))?;

        let (mut first, mut second) = (Vec::new(), Vec::new());
        for (mut call, set) in calls.iter().cloned().zip(&sets) {
            let index = copies.iter().position(|copy| *copy == set).unwrap_or_default();
            let own_rows = build::column(&copy).eq(lit(index as i32));
            build::restrict(&mut call, &own_rows)?;
            if set.is_none() {
                let (name, early) = (call.qualified_name().1, self.column_name("early"));
                let result = build::typed(call.clone(), &plan)?;
                let result = firesteel_functions::Typed { expr: build::column(&early), ..result };
                first.push(call.unalias().alias(early));
                call = self.builtin("first", vec![result])?.expr.alias(name);
                build::restrict(&mut call, &own_rows)?;
            }
            second.push(call);
        }
        let fine = [keys.clone(), values, vec![build::column(&copy)]].concat();
        let plan = build::aggregate(build::aggregate(plan, fine, first)?, keys.clone(), second)?;
        if !keys.is_empty() {
            return Ok(plan);
        }
        let filled = |call: &Expr| Ok(or_empty_value(call, &plan)?.alias(call.qualified_name().1));
        let filled = calls.iter().map(filled).collect::<Result<_>>()?;
        build::project(plan, filled)
    }

    /// Makes a `DISTINCT` call a plain one over computed columns, and gives those.
    fn over_columns(
        &mut self,
        params: &mut AggregateFunctionParams,
        plan: &LogicalPlan,
        computed: &mut Extracted,
    ) -> Result<Vec<Expr>> {
        params.distinct = false;
        let order = params.order_by.iter_mut().map(|key| &mut key.expr);
        let mut set = Vec::new();
        for input in params.args.iter_mut().chain(order).filter(|e| e.as_literal().is_none()) {
            let mut value = ops::normalize(build::typed(input.clone(), plan)?).expr;
            if let Some(filter) = &params.filter {
                value = build::only_if(*filter.clone(), value);
            }
            *input = computed.column(&value, || self.column_name("distinct"));
            set.push(input.clone());
        }
        // A constant has one distinct value too.
        if params.filter.is_some() || set.is_empty() {
            let filter = params.filter.as_deref().map_or(lit(true), Clone::clone);
            let column = computed.column(&filter, || self.column_name("filter"));
            params.filter = Some(Box::new(column.clone()));
            set.push(column);
        }
        Ok(set)
    }
}

/// Whether it collects plain values. Its result holds a group's set anyway.
fn is_flat_set(call: &Expr, plan: &LogicalPlan) -> Result<bool> {
    let Expr::AggregateFunction(call) = call.clone().unalias() else { return Ok(false) };
    Ok(call.func.name() == "array_agg" && !call.params.args[0].get_type(plan.schema())?.is_nested())
}

/// Each row once for each list of columns, with nulls in the others and the list's index in `copy`.
fn copy_rows<'a>(
    plan: LogicalPlan,
    copy: &str,
    lists: impl Iterator<Item = Vec<&'a Expr>>,
) -> Result<LogicalPlan> {
    let lists = lists.collect_vec();
    let mut rows = (0..lists.len()).map(|index| vec![lit(index as i32)]).collect_vec();
    let mut fields = vec![(copy.to_owned(), DataType::Int32, true)];
    for column in lists.iter().flatten().unique() {
        let data_type = column.get_type(plan.schema())?;
        let null = lit(ScalarValue::try_new_null(&data_type)?);
        for (row, list) in rows.iter_mut().zip(&lists) {
            row.push(if list.contains(column) { column } else { &null }.clone());
        }
        fields.push((column.qualified_name().1, data_type, true));
    }
    Ok(Expand::plan(plan, rows, build::schema(fields)?))
}
