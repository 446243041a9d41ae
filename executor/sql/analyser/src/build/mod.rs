//! Builders of DataFusion's nodes. Unlike its own, they do not resolve names or coerce types.

mod expression;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Metadata};
use datafusion_common::{Column, DFSchema, DFSchemaRef, NullEquality, NullHandling, UnnestOptions};
use datafusion_expr::{
    Aggregate, EmptyRelation, Expr, ExprSchemable, Filter, Join, JoinConstraint, JoinType, Limit,
    LogicalPlan, Operator, Projection, Union, Unnest, lit,
};
use firesteel_functions::Typed;

pub use expression::*;

use crate::Result;

const MANY_COLUMNS: usize = 32;

pub fn columns(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

/// An expression over the columns of `plan`, for the builders of functions.
pub fn typed(expr: Expr, plan: &LogicalPlan) -> Result<Typed> {
    let data_type = expr.get_type(plan.schema())?;
    Ok(Typed::new(expr, data_type, true))
}

pub fn schema(fields: impl IntoIterator<Item = (String, DataType, bool)>) -> Result<DFSchemaRef> {
    let fields = fields.into_iter().map(|(name, to, nullable)| Field::new(name, to, nullable));
    Ok(Arc::new(DFSchema::from_unqualified_fields(fields.collect(), Metadata::default())?))
}

pub fn one_row() -> LogicalPlan {
    let schema = Arc::new(DFSchema::empty());
    LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: true, schema })
}

pub fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    if exprs.len() < MANY_COLUMNS {
        return Ok(LogicalPlan::Projection(Projection::try_new(exprs, Arc::new(input))?));
    }
    // DataFusion would search the whole input for each column.
    let given = input.schema();
    let by_name: HashMap<_, _> = given.iter().map(|it| (it.1.name().as_str(), it)).collect();
    let passed = |expr: &Expr| {
        let column = expr.try_as_col()?;
        by_name.get(column.name()).filter(|(qualifier, _)| *qualifier == column.relation.as_ref())
    };
    let field = |expr: &Expr| match expr {
        _ if let Some((qualifier, field)) = passed(expr) => {
            Ok((qualifier.cloned(), Arc::clone(field)))
        }
        Expr::Alias(alias) if let Some((_, field)) = passed(&alias.expr) => {
            Ok((alias.relation.clone(), Field::clone(field).with_name(&alias.name).into()))
        }
        _ => expr.to_field(given),
    };
    let fields = exprs.iter().map(field).collect::<datafusion_common::Result<_>>()?;
    let schema = Arc::new(DFSchema::new_with_metadata(fields, Metadata::default())?);
    Ok(LogicalPlan::Projection(Projection::try_new_with_schema(exprs, Arc::new(input), schema)?))
}

/// Adds columns after those of `input`.
pub fn extend(input: LogicalPlan, added: Vec<Expr>) -> Result<LogicalPlan> {
    if added.is_empty() {
        return Ok(input);
    }
    let mut exprs = columns(&input);
    exprs.extend(added);
    project(input, exprs)
}

pub fn filter(input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(match balanced(Operator::And, conditions) {
        Some(condition) => LogicalPlan::Filter(Filter::try_new(condition, Arc::new(input))?),
        None => input,
    })
}

/// A row for each element of the arrays, which have one length. Each has the name of its new column.
pub fn unnest(
    input: LogicalPlan,
    arrays: Vec<(Expr, String)>,
    keeps_empty: bool,
) -> Result<LogicalPlan> {
    let columns = arrays.iter().map(|(_, name)| Column::new_unqualified(name)).collect();
    let input = extend(input, arrays.into_iter().map(|(array, name)| array.alias(name)).collect())?;
    let nulls = if keeps_empty { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
    Ok(LogicalPlan::Unnest(Unnest::try_new(
        Arc::new(input),
        columns,
        UnnestOptions::new().with_null_handling(nulls),
    )?))
}

pub fn aggregate(input: LogicalPlan, keys: Vec<Expr>, calls: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(input), keys, calls)?))
}

pub fn limit(input: LogicalPlan, skip: Option<i64>, fetch: Option<i64>) -> LogicalPlan {
    let [skip, fetch] = [skip, fetch].map(|count| count.map(|count| Box::new(lit(count))));
    LogicalPlan::Limit(Limit { skip, fetch, input: Arc::new(input) })
}

/// The optimiser finds the keys among the conditions.
pub fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    conditions: Vec<Expr>,
) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Join(join_node(left, right, kind, conditions)?))
}

pub fn join_node(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    conditions: Vec<Expr>,
) -> Result<Join> {
    let (left, right) = (Arc::new(left), Arc::new(right));
    let filter = balanced(Operator::And, conditions);
    let nulls = NullEquality::NullEqualsNothing;
    Ok(Join::try_new(left, right, Vec::new(), filter, kind, JoinConstraint::On, nulls, false)?)
}

/// The rows of all inputs, each through its own expressions, under the given column names.
pub fn union(inputs: Vec<(LogicalPlan, Vec<Expr>)>, names: &[String]) -> Result<LogicalPlan> {
    let rename = |(input, exprs): (LogicalPlan, Vec<Expr>)| {
        let exprs = exprs.into_iter().zip(names).map(|(expr, name)| expr.alias(name));
        project(input, exprs.collect()).map(Arc::new)
    };
    let mut inputs: Vec<_> = inputs.into_iter().map(rename).collect::<Result<_>>()?;
    if inputs.len() == 1 {
        return Ok(Arc::unwrap_or_clone(inputs.remove(0)));
    }
    Ok(LogicalPlan::Union(Union::try_new(inputs)?))
}
