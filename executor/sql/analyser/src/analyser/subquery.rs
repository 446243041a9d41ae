//! Subqueries in expressions.
//!
//! An uncorrelated scalar subquery stays in the plan, and runs before it. Any other is [`Pending`]
//! until the operator that holds it makes it a join.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_expr::{BinaryExpr, Expr, LogicalPlan, Subquery, lit};
use firesteel_functions::ops::{self, BinaryOp};
use firesteel_functions::{Marker, Typed};
use itertools::Itertools;

use super::decorrelate::{is_correlated, outer_references};
use super::expression::{Names, Term};
use super::names::outer_term;
use super::{Analyser, Resolved, build};
use crate::tree::{Call, Expression, Relation};
use crate::{Position, Result, SparkError};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    Scalar,
    Exists,
    In,
    /// `NOT IN`. Like `IN`, it is false where SQL's answer is unknown.
    NotIn,
}

/// A subquery as a marker. Its arguments are the outer columns that it uses, and then the values that
/// `IN` looks for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PendingSubquery {
    pub test: Test,
    /// Whether `IN` must tell an unknown answer from a false one, for a `NOT` in a query above.
    pub may_be_negated: bool,
    pub plan: LogicalPlan,
    /// The outer references in `plan` that the leading arguments stand for.
    pub parameters: Vec<Expr>,
}

/// A subquery's outer references, each with its value in the query around it.
type Parameters = Vec<(Expr, Expr)>;

/// The aggregate functions that a subquery calls on the columns of the query around it.
pub struct OuterAggregates {
    /// How many queries are around the subquery.
    nesting: usize,
    calls: Parameters,
}

impl PendingSubquery {
    /// The subquery that `expr` is, and its arguments.
    pub fn of(expr: &Expr) -> Option<(&Self, &[Expr])> {
        Marker::of(expr)
    }

    /// A subquery, and the values that the query around it gives for its outer references.
    fn new(test: Test, plan: LogicalPlan, parameters: Parameters) -> (Self, Vec<Expr>) {
        let (parameters, arguments) = parameters.into_iter().unzip();
        (Self { test, may_be_negated: false, plan, parameters }, arguments)
    }

    fn call(test: Test, plan: LogicalPlan, parameters: Parameters) -> Typed {
        let (subquery, arguments) = Self::new(test, plan, parameters);
        subquery.marker(arguments)
    }

    fn marker(self, arguments: Vec<Expr>) -> Typed {
        let data_type = match self.test {
            Test::Scalar => self.plan.schema().field(0).data_type().clone(),
            _ => DataType::Boolean,
        };
        let arguments = arguments.into_iter().map(|value| Typed::of(value, DataType::Null));
        Marker::call(self, data_type, arguments.collect())
    }
}

pub fn is_subquery(expr: &Expr) -> bool {
    PendingSubquery::of(expr).is_some()
}

/// The negation of `expr`, if that is `EXISTS`, `IN` or `NOT IN` with a subquery.
pub fn negation(expr: &Expr) -> Option<Expr> {
    let (subquery, arguments) = PendingSubquery::of(expr)?;
    let test = match subquery.test {
        Test::Scalar => return None,
        Test::Exists => return Some(!expr.clone()),
        Test::In => Test::NotIn,
        Test::NotIn => Test::In,
    };
    Some(PendingSubquery { test, ..subquery.clone() }.marker(arguments.to_vec()).expr)
}

impl Analyser<'_> {
    pub(super) fn scalar_subquery(&mut self, query: &Relation, names: Names) -> Result<Term> {
        let (Resolved { plan, attributes }, parameters, used) = self.subquery(query, names)?;
        let [column] = &attributes[..] else {
            let condition =
                "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN";
            let message = format!("A scalar subquery gives one column, not {}.", attributes.len());
            return Err(SparkError::new(condition, message));
        };
        let value = match parameters.is_empty() {
            true => Typed::new(uncorrelated(plan), column.data_type.clone(), true),
            false => PendingSubquery::call(Test::Scalar, plan, parameters),
        };
        Ok(Term::new(value, format!("scalarsubquery({used})")))
    }

    pub(super) fn exists(&mut self, query: &Relation, names: Names) -> Result<Term> {
        let (Resolved { plan, .. }, parameters, used) = self.subquery(query, names)?;
        let value = self.has_rows(plan, parameters)?;
        Ok(Term::new(value, format!("exists({used})")))
    }

    fn has_rows(&self, mut plan: LogicalPlan, parameters: Parameters) -> Result<Typed> {
        while let LogicalPlan::Projection(_) | LogicalPlan::Sort(_) = plan {
            plan = plan.inputs()[0].clone();
        }
        if !parameters.is_empty() {
            return Ok(PendingSubquery::call(Test::Exists, plan, parameters).never_null());
        }
        let found = lit(true).alias(self.column_name("found"));
        let first = build::project(build::limit(plan, None, Some(1)), vec![found])?;
        Ok(Typed::new(uncorrelated(first).is_not_null(), DataType::Boolean, false))
    }

    pub(super) fn in_subquery(
        &mut self,
        values: &[Expression],
        query: &Relation,
        names: Names,
    ) -> Result<Term> {
        let values = self.expressions(values, names)?;
        let (Resolved { plan, attributes }, parameters, used) = self.subquery(query, names)?;
        if values.len() != attributes.len() {
            let (left, right) = (values.len(), attributes.len());
            let message =
                format!("IN has {left} values on its left, but its subquery has {right}.");
            return Err(SparkError::new("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", message));
        }
        let text = values.iter().map(|value| &value.text).join(", ");
        let is_null = matches!(&values[..], [only]
            if only.value.constant().is_ok_and(|known| known.is_some_and(|value| value.is_null())));
        let (mut wanted, mut offered, mut nullable) = (Vec::new(), Vec::new(), false);
        for (term, column) in values.into_iter().zip(&attributes) {
            let equal = ops::binary(&self.context, BinaryOp::Eq, term.value, column.value())?;
            nullable |= equal.shape.nullable;
            let Expr::BinaryExpr(BinaryExpr { left, right, .. }) = equal.expr else {
                return Err(SparkError::unsupported(format!(
                    "IN with a subquery for {}",
                    term.text
                )));
            };
            wanted.push(*left);
            offered.push(right.alias(self.column_name(&column.name)));
        }
        let unknown = Typed::null(&DataType::Boolean)?;
        // Only for a constant NULL does Spark give an unknown answer.
        let value = if is_null && !self.context.ansi {
            unknown
        } else if is_null && parameters.is_empty() {
            let branches = vec![(self.has_rows(plan, parameters)?, unknown)];
            ops::case(&self.context, branches, Some(Typed::literal(false)))?
        } else {
            // With several values, finding the unknown answers compares every pair of rows.
            let may_be_negated = names.clause == "SELECT" && nullable && wanted.len() == 1;
            let (subquery, outer) =
                PendingSubquery::new(Test::In, build::project(plan, offered)?, parameters);
            let test =
                PendingSubquery { may_be_negated, ..subquery }.marker([outer, wanted].concat());
            test.never_null().or_null(nullable)
        };
        Ok(Term::new(value, format!("({text} IN (listquery({used})))")))
    }

    /// The query, its outer references, and their names as a list.
    fn subquery(
        &mut self,
        query: &Relation,
        names: Names,
    ) -> Result<(Resolved, Parameters, String)> {
        self.environment.outer.push(names.columns.to_vec());
        let nesting = self.environment.outer.len();
        let aggregates = names.aggregates.then(|| OuterAggregates { nesting, calls: Vec::new() });
        let enclosing = std::mem::replace(&mut self.environment.outer_aggregates, aggregates);
        let resolved = self.relation(query);
        let aggregates = std::mem::replace(&mut self.environment.outer_aggregates, enclosing);
        let calls = aggregates.map(|aggregates| aggregates.calls).unwrap_or_default();
        self.environment.outer.pop();
        let resolved = resolved?.visible()?;
        let parameters = outer_references(&resolved.plan)?;
        let named = |parameter| names.columns.iter().find(|c| c.expr() == as_column(parameter));
        let used = parameters.iter().filter_map(named).map(|column| &column.name).join(", ");
        let bound = |reference: Expr| {
            let call = calls.iter().find(|(known, _)| *known == reference);
            call.cloned().unwrap_or_else(|| (reference.clone(), as_column(&reference)))
        };
        Ok((resolved, parameters.into_iter().map(bound).collect(), used))
    }

    /// An aggregate function in a subquery's `WHERE`, if it takes only the columns of the query
    /// around it. That query computes it.
    pub(super) fn outer_aggregate(&mut self, call: &Call, names: Names) -> Result<Option<Term>> {
        let outer = &self.environment.outer;
        let allowed = self.environment.outer_aggregates.as_ref().map(|allowed| allowed.nesting);
        let Some(columns) = outer.last().filter(|_| allowed == Some(outer.len())).cloned() else {
            return Ok(None);
        };
        let arguments = self.expressions(&call.arguments, names)?;
        let arguments = arguments.iter().map(|argument| &argument.value.expr).collect_vec();
        if call.filter.is_some()
            || arguments.iter().any(|argument| argument.any_column_refs())
            || !arguments.into_iter().any(is_correlated)
        {
            return Ok(None);
        }
        let names = Names { aggregates: true, ..Names::of(&columns, "HAVING") };
        let Term { value, text, .. } = self.call(call, names, Position::NOWHERE)?;
        let reference = outer_term(&self.attribute_for(&call.name, &value)).value;
        if let Some(aggregates) = &mut self.environment.outer_aggregates {
            aggregates.calls.push((reference.expr.clone(), value.expr));
        }
        Ok(Some(Term::new(reference, text)))
    }
}

/// The column that an outer reference refers to.
pub fn as_column(reference: &Expr) -> Expr {
    match reference {
        Expr::OuterReferenceColumn(_, column) => Expr::Column(column.clone()),
        other => other.clone(),
    }
}

fn uncorrelated(plan: LogicalPlan) -> Expr {
    let (outer_ref_columns, spans) = Default::default();
    Expr::ScalarSubquery(Subquery { subquery: Arc::new(plan), outer_ref_columns, spans })
}
