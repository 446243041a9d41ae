//! Lifts a subquery's conditions on outer columns through each kind of operator.

use datafusion_common::tree_node::{Transformed, TreeNode};
use std::sync::Arc;

use datafusion_expr::utils::split_conjunction_owned;
use datafusion_expr::{
    Aggregate, Expr, ExprSchemable, FetchType, Join, JoinType, Limit, LogicalPlan, SkipType,
    Unnest, Window, lit,
};
use itertools::Itertools;

use super::aggregate::or_empty_value;
use super::decorrelate::{Lifted, Outer, is_correlated};
use super::{Analyser, build};
use crate::plan::{Custom, Expand};
use crate::{Result, SparkError};

fn unsupported(operator: &str) -> SparkError {
    SparkError::unsupported(format!("an outer query's column in or below {operator}"))
}

impl Analyser<'_> {
    pub(super) fn lift(&mut self, node: &LogicalPlan, outer: &Outer) -> Result<Lifted> {
        let inputs = node.inputs().into_iter().filter(|_| !outer.references.is_empty());
        let mut inputs: Vec<_> = inputs.map(|input| self.lift(input, outer)).try_collect()?;
        let correlated = node.expressions().iter().any(is_correlated);
        if !correlated && inputs.iter().all(|input| input.conditions.is_empty()) {
            return Ok(Lifted::new(node.clone(), Vec::new()));
        }
        match node {
            LogicalPlan::Union(_) => self.lift_union(node, inputs, outer),
            LogicalPlan::Join(join) => {
                self.lift_join(join, [inputs.remove(0), inputs.remove(0)], correlated, outer)
            }
            LogicalPlan::Filter(filter) => {
                let mut input = inputs.remove(0);
                let conjuncts = split_conjunction_owned(filter.predicate.clone());
                let (lifted, uncorrelated): (Vec<_>, _) =
                    conjuncts.into_iter().partition(is_correlated);
                input.conditions.extend(lifted);
                Ok(Lifted { plan: build::filter(input.plan, uncorrelated)?, ..input })
            }
            _ if inputs.is_empty() => Err(unsupported("a table")),
            _ if correlated => {
                let (input, domain) = self.bind(inputs.remove(0), outer)?;
                let node =
                    node.clone().map_children(|_| Ok(Transformed::yes(input.plan.clone())))?.data;
                self.lift_unary(outer.bind_node(node, &domain)?, input, outer)
            }
            _ => self.lift_unary(node.clone(), inputs.remove(0), outer),
        }
    }

    fn lift_unary(&mut self, node: LogicalPlan, input: Lifted, outer: &Outer) -> Result<Lifted> {
        match node {
            LogicalPlan::Projection(projection) => self.lift_projection(projection.expr, input),
            LogicalPlan::Repartition(_) => Ok(input),
            LogicalPlan::Sort(sort) => Ok(Lifted { order: sort.expr, ..input }),
            LogicalPlan::Limit(limit) => self.lift_limit(&limit, input, outer),
            LogicalPlan::Aggregate(aggregate) => {
                let groups = self.lift_aggregate(&aggregate, input, outer)?;
                if !aggregate.group_expr.is_empty() {
                    return Ok(groups);
                }
                // With no keys there is a row even for an outer row that matches nothing.
                let (all, _) = self.join_domain(groups, outer, JoinType::Left)?;
                let filled = aggregate.aggr_expr.iter().map(|call| {
                    Ok(or_empty_value(call, &all.plan)?.alias(call.qualified_name().1))
                });
                self.lift_projection(filled.collect::<Result<_>>()?, all)
            }
            LogicalPlan::Window(Window { mut window_expr, .. }) => {
                let (input, keys) = self.partition(input, outer)?;
                for call in &mut window_expr {
                    if let Expr::Alias(alias) = call
                        && let Expr::WindowFunction(call) = &mut *alias.expr
                    {
                        call.params.partition_by.extend_from_slice(&keys);
                    }
                }
                let window = Window::try_new(window_expr, Arc::new(input.plan))?;
                Ok(Lifted::new(LogicalPlan::Window(window), input.conditions))
            }
            LogicalPlan::Unnest(Unnest { exec_columns, options, .. }) => {
                let unnest = Unnest::try_new(Arc::new(input.plan), exec_columns, options)?;
                Ok(Lifted::new(LogicalPlan::Unnest(unnest), input.conditions))
            }
            _ if let Some(custom) =
                Custom::of(&node).filter(|custom| custom.operation.is_row_wise()) =>
            {
                let plan = Custom::plan(
                    input.plan,
                    custom.operation.clone(),
                    custom.arguments.clone(),
                    custom.made.clone(),
                )?;
                Ok(Lifted { plan, ..input })
            }
            other => {
                self.lift_expand(Expand::of(&other).ok_or(unsupported("this operator"))?, input)
            }
        }
    }

    /// Passes the conditions' columns on under new names, since the plan may be used twice.
    fn pass_on(&mut self, input: &mut Lifted) -> Result<Vec<(Expr, String)>> {
        let keys = input.order.iter_mut().map(|key| &mut key.expr);
        let exprs = input.conditions.iter_mut().chain(keys).collect_vec();
        let used = exprs.iter().flat_map(|expr| expr.column_refs()).sorted().dedup();
        let (old, names): (Vec<_>, Vec<_>) = used
            .map(|column| (Expr::Column(column.clone()), self.column_name(&column.name)))
            .unzip();
        let new = names.iter().map(|name| build::column(name)).collect_vec();
        exprs.into_iter().try_for_each(|expr| build::substitute(expr, &old, &new))?;
        Ok(old.into_iter().zip(names).collect())
    }

    fn lift_projection(&mut self, mut exprs: Vec<Expr>, mut input: Lifted) -> Result<Lifted> {
        exprs.extend(self.pass_on(&mut input)?.into_iter().map(|(old, name)| old.alias(name)));
        Ok(Lifted { plan: build::project(input.plan, exprs)?, ..input })
    }

    fn lift_expand(&mut self, expand: &Expand, mut input: Lifted) -> Result<Lifted> {
        let mut rows = expand.projections.clone();
        let fields = expand.schema.fields().iter();
        let mut fields =
            fields.map(|f| (f.name().clone(), f.data_type().clone(), true)).collect_vec();
        for (old, name) in self.pass_on(&mut input)? {
            fields.push((name, old.get_type(input.plan.schema())?, true));
            rows.iter_mut().for_each(|row| row.push(old.clone()));
        }
        Ok(Lifted::new(Expand::plan(input.plan, rows, build::schema(fields)?), input.conditions))
    }

    /// An outer row that matches no input row matches no group, even if the aggregation has no keys.
    pub(super) fn lift_aggregate(
        &mut self,
        aggregate: &Aggregate,
        input: Lifted,
        outer: &Outer,
    ) -> Result<Lifted> {
        let (input, keys) = self.partition(input, outer)?;
        let keys = aggregate.group_expr.iter().cloned().chain(keys).unique().collect();
        let plan = build::aggregate(input.plan, keys, aggregate.aggr_expr.clone())?;
        Ok(Lifted::new(plan, input.conditions))
    }

    fn lift_limit(&mut self, limit: &Limit, input: Lifted, outer: &Outer) -> Result<Lifted> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            return Err(unsupported("this LIMIT"));
        };
        let (input, keys) = self.partition(input, outer)?;
        let (plan, number) = self.number_rows(input.plan, keys, input.order.clone())?;
        let mut kept = vec![number.clone().gt(lit(skip as i64))];
        kept.extend(fetch.map(|fetch| number.lt_eq(lit((skip + fetch) as i64))));
        Ok(Lifted { plan: build::filter(plan, kept)?, ..input })
    }

    fn lift_union(
        &mut self,
        node: &LogicalPlan,
        inputs: Vec<Lifted>,
        outer: &Outer,
    ) -> Result<Lifted> {
        let added = outer.references.iter().map(|_| self.column_name("outer")).collect_vec();
        let mut branches = Vec::new();
        for (original, input) in node.inputs().into_iter().zip(inputs) {
            let (input, domain) = self.bind(input, outer)?;
            branches.push((input.plan, [build::columns(original), domain].concat()));
        }
        let names = node.schema().fields().iter().map(|field| field.name());
        let plan = build::union(branches, &names.chain(&added).cloned().collect_vec())?;
        let domain = added.iter().map(|name| build::column(name)).collect_vec();
        Ok(Lifted::new(plan, outer.matching(&domain)))
    }

    fn lift_join(
        &mut self,
        join: &Join,
        [left, right]: [Lifted; 2],
        correlated: bool,
        outer: &Outer,
    ) -> Result<Lifted> {
        let mut conjuncts = join.filter.clone().map(split_conjunction_owned).unwrap_or_default();
        let (mut kept, other) = match join.join_type {
            JoinType::Full => return Err(unsupported("a FULL JOIN")),
            JoinType::Inner => {
                let lifted =
                    conjuncts.extract_if(.., |condition| is_correlated(condition)).collect();
                let plan = build::join(left.plan, right.plan, JoinType::Inner, conjuncts)?;
                return Ok(Lifted::new(plan, [left.conditions, right.conditions, lifted].concat()));
            }
            JoinType::Right => (right, left),
            _ => (left, right),
        };
        let mut on = join.on.clone();
        // What decides whether a row is matched must stay in the join.
        if correlated || !other.conditions.is_empty() {
            let domain;
            (kept, domain) = self.bind(kept, outer)?;
            conjuncts.extend(other.conditions);
            for expr in conjuncts.iter_mut().chain(on.iter_mut().map(|(value, _)| value)) {
                build::substitute(expr, outer.references, &domain)?;
            }
        }
        let kind = if join.join_type == JoinType::Right { JoinType::Left } else { join.join_type };
        let built = build::join_node(kept.plan, other.plan, kind, conjuncts)?;
        let Join { null_aware, null_aware_value_keys, .. } = *join;
        let plan = LogicalPlan::Join(Join { on, null_aware, null_aware_value_keys, ..built });
        Ok(Lifted::new(plan, kept.conditions))
    }
}
