//! Rewrites a plan that refers to an outer query so that one run serves every outer row.
//!
//! Conditions on outer columns are lifted to the top, where they become a join's. An operator that
//! cannot let them pass gets the *domain* as an input: the outer columns' distinct values.

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::{BinaryExpr, Expr, JoinType, LogicalPlan, Operator, SortExpr};

use super::subquery::as_column;
use super::{Analyser, build};
use crate::Result;

/// The query around a subquery.
pub struct Outer<'a> {
    pub plan: &'a LogicalPlan,
    /// The subquery's outer references, and the column of `plan` that each stands for.
    pub references: &'a [Expr],
    pub columns: &'a [Expr],
}

/// For any outer row, the original plan's rows are those of `plan` that meet the conditions.
pub struct Lifted {
    /// It has no outer reference, and every column that the original had.
    pub plan: LogicalPlan,
    pub conditions: Vec<Expr>,
    /// The order that a limit above must go by.
    pub order: Vec<SortExpr>,
}

impl Lifted {
    pub fn new(plan: LogicalPlan, conditions: Vec<Expr>) -> Self {
        Self { plan, conditions, order: Vec::new() }
    }
}

impl Outer<'_> {
    /// The expression as the outer query would write it.
    pub fn resolve(&self, mut expr: Expr) -> Result<Expr> {
        build::substitute(&mut expr, self.references, self.columns)?;
        Ok(expr)
    }

    pub fn resolve_all(&self, exprs: Vec<Expr>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.resolve(expr)).collect()
    }

    /// The conditions under which `domain`'s columns hold the outer row's values.
    pub fn matching(&self, domain: &[Expr]) -> Vec<Expr> {
        let pairs = domain.iter().cloned().zip(self.references.iter().cloned());
        pairs.map(|(column, outer)| build::null_safe_equal(column, outer)).collect()
    }

    /// The node with `domain`'s columns in place of its outer references.
    pub fn bind_node(&self, node: LogicalPlan, domain: &[Expr]) -> Result<LogicalPlan> {
        let bind = |mut expr| {
            build::substitute(&mut expr, self.references, domain)?;
            Ok(Transformed::yes(expr))
        };
        Ok(node.map_expressions(bind)?.data)
    }
}

pub fn is_correlated(expr: &Expr) -> bool {
    build::contains(expr, |part| matches!(part, Expr::OuterReferenceColumn(..)))
}

pub fn outer_references(plan: &LogicalPlan) -> Result<Vec<Expr>> {
    let mut found = Vec::new();
    let mut note = |part: &Expr| {
        if matches!(part, Expr::OuterReferenceColumn(..)) && !found.contains(part) {
            found.push(part.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply(|node| node.apply_expressions(|expr| expr.apply(&mut note)))?;
    Ok(found)
}

impl Analyser<'_> {
    /// The right side of a lateral join with `left`, and the conditions to join it by.
    pub(super) fn decorrelate(
        &mut self,
        right: LogicalPlan,
        left: &LogicalPlan,
    ) -> Result<(LogicalPlan, Vec<Expr>)> {
        let references = outer_references(&right)?;
        let columns: Vec<_> = references.iter().map(as_column).collect();
        let outer = Outer { plan: left, references: &references, columns: &columns };
        let lifted = self.lift(&right, &outer)?;
        Ok((lifted.plan, outer.resolve_all(lifted.conditions)?))
    }

    /// The input with a column for each outer reference, and those columns.
    pub(super) fn bind(&mut self, input: Lifted, outer: &Outer) -> Result<(Lifted, Vec<Expr>)> {
        let bound = input.conditions.iter().filter_map(|condition| match condition {
            Expr::BinaryExpr(equal) if equal.left.try_as_col().is_some() => {
                Some(*equal.left.clone())
            }
            _ => None,
        });
        let bound: Vec<_> = bound.collect();
        if bound.len() == outer.references.len() && input.conditions == outer.matching(&bound) {
            return Ok((input, bound));
        }
        self.join_domain(input, outer, JoinType::Inner)
    }

    pub(super) fn join_domain(
        &mut self,
        mut input: Lifted,
        outer: &Outer,
        kind: JoinType,
    ) -> Result<(Lifted, Vec<Expr>)> {
        // The outer plan now runs twice, and may itself hold such copies.
        let mut size = 0;
        outer.plan.apply(|_| {
            size += 1;
            Ok(TreeNodeRecursion::Continue)
        })?;
        self.count_nodes(size)?;
        let named = outer.columns.iter().map(|key| key.clone().alias(self.column_name("outer")));
        let values = build::project(outer.plan.clone(), named.collect())?;
        let domain = build::columns(&values);
        let values = build::aggregate(values, domain.clone(), Vec::new())?;
        for condition in &mut input.conditions {
            build::substitute(condition, outer.references, &domain)?;
        }
        let plan = build::join(values, input.plan, kind, input.conditions)?;
        Ok((Lifted { plan, conditions: outer.matching(&domain), order: input.order }, domain))
    }

    /// The input with key columns, such that an outer row sees all the rows of one key or none.
    pub(super) fn partition(
        &mut self,
        input: Lifted,
        outer: &Outer,
    ) -> Result<(Lifted, Vec<Expr>)> {
        let (mut conditions, mut keys, mut computed) = (Vec::new(), Vec::new(), Vec::new());
        for condition in &input.conditions {
            if !condition.any_column_refs() {
                conditions.push(condition.clone());
                continue;
            }
            let Some((inner, op, other)) = equality(condition) else {
                return self.bind(input, outer);
            };
            let name = self.column_name("key");
            computed.push(inner.clone().alias(&name));
            keys.push(build::column(&name));
            conditions.push(datafusion_expr::binary_expr(build::column(&name), op, other.clone()));
        }
        Ok((Lifted { plan: build::extend(input.plan, computed)?, conditions, ..input }, keys))
    }
}

/// A condition of the form `inner columns = outer columns`, with its sides in that order.
fn equality(condition: &Expr) -> Option<(&Expr, Operator, &Expr)> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return None };
    let sides = [(&**left, &**right), (&**right, &**left)];
    let fits = |(inner, other): &(&Expr, &Expr)| !is_correlated(inner) && !other.any_column_refs();
    let (inner, other) = sides.into_iter().find(fits)?;
    matches!(op, Operator::Eq | Operator::IsNotDistinctFrom).then_some((inner, *op, other))
}
