//! Turns the subqueries in an operator's expressions into joins below it.

use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::utils::split_conjunction_owned;
use datafusion_expr::{Aggregate, Expr, JoinType, LogicalPlan};
use firesteel_functions::random::Draw;
use firesteel_functions::{is_marker, ops};
use indexmap::IndexSet;

use super::aggregate::{Extracted, or_empty_value};
use super::decorrelate::Outer;
use super::subquery::{PendingSubquery, Test};
use super::{Analyser, build, draws};
use crate::Result;

/// What DataFusion calls the column that a mark join adds.
const MARK: &str = "mark";

/// How many distinct ones there are.
fn count_markers(exprs: &[&mut Expr]) -> Result<usize> {
    let mut markers = IndexSet::new();
    for expr in exprs {
        Expr::apply(expr, |part| {
            if is_marker(part) {
                markers.insert((part, Draw::serial(part)));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
    }
    Ok(markers.len())
}

impl Analyser<'_> {
    /// Keeps the rows that meet `condition`. The plan may gain columns.
    pub(super) fn filter(&mut self, plan: LogicalPlan, mut condition: Expr) -> Result<LogicalPlan> {
        // A draw is for every row of the input, and one draw serves all the conjuncts that have it.
        if build::contains(&condition, super::operators::is_draw) {
            let plan = self.add_operators(plan, [&mut condition])?;
            return build::filter(plan, vec![condition]);
        }
        let (nested, plain) = split_conjunction_owned(condition)
            .into_iter()
            .partition::<Vec<_>, _>(|conjunct| build::contains(conjunct, is_marker));
        let outer = build::filter(plan, plain)?;
        self.count_operators(nested.len(), &outer)?;
        let mut plan = outer.clone();
        for mut conjunct in nested {
            let (test, is_negated) = match &conjunct {
                Expr::Not(test) => (&**test, true),
                test => (test, false),
            };
            plan = match PendingSubquery::of(test) {
                Some((subquery, arguments))
                    if (subquery.test == Test::Exists
                        || subquery.test != Test::Scalar && !is_negated)
                        && !arguments.iter().any(|value| build::contains(value, is_marker)) =>
                {
                    let kind = match is_negated || subquery.test == Test::NotIn {
                        true => JoinType::LeftAnti,
                        false => JoinType::LeftSemi,
                    };
                    self.test_rows(plan, &outer, subquery, arguments, kind)?
                }
                _ => {
                    let plan = self.add_values(plan, &outer, [&mut conjunct])?;
                    build::filter(plan, vec![conjunct])?
                }
            };
        }
        Ok(plan)
    }

    /// Adds a column for each subquery or other marker in `exprs`, and puts the column in its place.
    pub(super) fn add_operators<'e>(
        &mut self,
        plan: LogicalPlan,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<LogicalPlan> {
        self.add_values(plan.clone(), &plan, exprs)
    }

    /// `outer` has at least the rows of `plan`, and is cheaper to run again.
    fn add_values<'e>(
        &mut self,
        mut plan: LogicalPlan,
        outer: &LogicalPlan,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<LogicalPlan> {
        let exprs = Vec::from_iter(exprs);
        self.count_operators(count_markers(&exprs)?, &plan)?;
        let mut joined = Extracted::default();
        draws::replace_markers(exprs, |marker| {
            if let Some(known) = joined.get(&marker) {
                return Ok(known);
            }
            let (left, name) = (std::mem::take(&mut plan), self.column_name("marked"));
            let Some((subquery, arguments)) = PendingSubquery::of(&marker) else {
                plan = self.add_marked(left, &marker, &name)?;
                return Ok(joined.column(&marker, || name));
            };
            let mut columns = build::columns(&left);
            let (both, value) = match subquery.test {
                Test::Scalar => self.look_up(left, outer, subquery, arguments)?,
                test => {
                    let both = self.test_rows(left, outer, subquery, arguments, JoinType::LeftMark);
                    let mark = build::column(MARK);
                    let value = match test {
                        Test::NotIn => ops::UnknownAsFalse::of(!mark),
                        _ if subquery.may_be_negated => ops::UnknownAsFalse::of(mark),
                        _ => mark,
                    };
                    (both?, value)
                }
            };
            columns.push(value.alias(&name));
            plan = build::project(both, columns)?;
            Ok(joined.column(&marker, || name))
        })?;
        Ok(plan)
    }

    /// `EXISTS` or `IN`, as a semi, anti or mark join. Where that must know of unknown answers, an
    /// anti join drops their rows and a mark is null.
    fn test_rows(
        &mut self,
        left: LogicalPlan,
        outer: &LogicalPlan,
        subquery: &PendingSubquery,
        arguments: &[Expr],
        kind: JoinType,
    ) -> Result<LogicalPlan> {
        let (columns, values) = arguments.split_at(subquery.parameters.len());
        let outer = Outer { plan: outer, references: &subquery.parameters, columns };
        let lifted = self.lift(&subquery.plan, &outer)?;
        let mut conditions = outer.resolve_all(lifted.conditions)?;
        let pairs = values.iter().cloned().zip(build::columns(&subquery.plan));
        let marks_unknown = kind == JoinType::LeftMark && subquery.may_be_negated;
        if subquery.test != Test::NotIn && !marks_unknown {
            conditions.splice(0..0, pairs.map(|(wanted, offered)| wanted.eq(offered)));
            return build::join(left, lifted.plan, kind, conditions);
        }
        let mut join = build::join_node(left, lifted.plan, kind, conditions)?;
        (join.on, join.null_aware) = (pairs.collect(), true);
        Ok(LogicalPlan::Join(join.with_null_aware_value_keys(values.len())))
    }

    /// A scalar subquery, as a left join with one row for each key. Gives the join and the value.
    fn look_up(
        &mut self,
        left: LogicalPlan,
        outer: &LogicalPlan,
        subquery: &PendingSubquery,
        columns: &[Expr],
    ) -> Result<(LogicalPlan, Expr)> {
        let outer = Outer { plan: outer, references: &subquery.parameters, columns };
        let (mut value, aggregate) = self.as_aggregate(&subquery.plan)?;
        let input = self.lift(&aggregate.input, &outer)?;
        let groups = self.lift_aggregate(&aggregate, input, &outer)?;
        let results = build::columns(&LogicalPlan::Aggregate(aggregate.clone()));
        let filled = aggregate.aggr_expr.iter().map(|call| or_empty_value(call, &groups.plan));
        build::substitute(&mut value, &results, &filled.collect::<Result<Vec<_>>>()?)?;
        let conditions = outer.resolve_all(groups.conditions)?;
        Ok((build::join(left, groups.plan, JoinType::Left, conditions)?, outer.resolve(value)?))
    }

    /// The subquery's value as an expression over an aggregation with no keys.
    fn as_aggregate(&mut self, subquery: &LogicalPlan) -> Result<(Expr, Aggregate)> {
        let column = build::columns(subquery).remove(0);
        let (mut value, mut below) = (column.clone(), subquery);
        while let LogicalPlan::Projection(projection) = below
            && let Some(inlined) = build::inline(&value, projection)?
        {
            (value, below) = (inlined, &projection.input);
        }
        if let LogicalPlan::Aggregate(aggregate) = below
            && aggregate.group_expr.is_empty()
        {
            return Ok((value, aggregate.clone()));
        }
        let first = self.builtin("first", vec![build::typed(column, subquery)?])?.expr;
        let calls = [first, self.count_rows()?].map(|call| call.alias(self.column_name("only")));
        let aggregate = Aggregate::try_new(subquery.clone().into(), Vec::new(), calls.into())?;
        let plan = LogicalPlan::Aggregate(aggregate.clone());
        let result = |index: usize| build::typed(build::columns(&plan).remove(index), &plan);
        Ok((ops::only_row(result(0)?, result(1)?).expr, aggregate))
    }
}
