//! Joins.

use std::collections::HashSet;

use datafusion_expr::utils::split_conjunction_owned;
use datafusion_expr::{Expr, JoinType, LogicalPlan};
use firesteel_functions::ops::{self, BinaryOp};
use firesteel_functions::types::same_name;
use firesteel_functions::{chars, is_marker};

use super::expression::Names;
use super::scope::{self, Attribute};
use super::{Analyser, Resolved, build};
use crate::tree::{Expression, ExpressionKind, Join, JoinCriteria, JoinKind};
use crate::{Result, SparkError};

impl Analyser<'_> {
    pub(super) fn join(&mut self, join: &Join) -> Result<Resolved> {
        let left = self.relation(&join.left)?;
        if join.lateral && !matches!(join.kind, JoinKind::Inner | JoinKind::Left) {
            let message = "A LATERAL join must be an inner, cross or left join.";
            return Err(SparkError::new("INVALID_LATERAL_JOIN_TYPE", message));
        }
        if join.lateral && matches!(join.criteria, JoinCriteria::None) && self.is_call(&join.right)
        {
            return self.lateral_view(left, &join.right, join.kind == JoinKind::Left);
        }
        self.environment.outer.extend(join.lateral.then(|| left.attributes.clone()));
        let mut right = self.relation(&join.right)?;
        self.environment.outer.pop_if(|_| join.lateral);
        // A DataFrame may be on both sides.
        let taken: HashSet<_> =
            left.plan.schema().fields().iter().map(|field| field.name()).collect();
        if right.plan.schema().fields().iter().any(|field| taken.contains(field.name())) {
            right = self.renewed(right)?;
        }

        let split = left.attributes.len();
        let mut attributes = [left.attributes, right.attributes].concat();
        let (mut right, mut conditions) = (right.plan, Vec::new());
        if join.lateral {
            (right, conditions) = self.decorrelate(right, &left.plan)?;
        }
        let keys = shared_columns(&join.criteria, attributes.split_at(split))?;
        for &(left, right) in &keys {
            let mut operands = [attributes[left].value(), attributes[right].value()];
            chars::align(&mut operands)?;
            let [left, right] = operands;
            conditions.push(ops::binary(&self.context, BinaryOp::Eq, left, right)?.expr);
        }
        if let JoinCriteria::On(condition) = &join.criteria {
            let mut condition = condition.clone();
            take_one_from_each_side(&mut condition, attributes.split_at(split));
            let condition = self.condition(&condition, Names::of(&attributes, "ON"))?;
            conditions.extend(split_conjunction_owned(condition));
        }
        let plan = self.join_plans(left.plan, right, join.kind, conditions)?;
        let mut resolved = Resolved { plan, attributes: Vec::new() };
        let padded = [
            matches!(join.kind, JoinKind::Right | JoinKind::Full),
            matches!(join.kind, JoinKind::Left | JoinKind::Full),
        ];
        attributes.iter_mut().enumerate().for_each(|(index, column)| {
            column.shape.nullable |= padded[usize::from(index >= split)]
        });
        let mut merged = Vec::new();
        for &(left, right) in &keys {
            let mut key =
                attributes[if join.kind == JoinKind::Right { right } else { left }].clone();
            if join.kind == JoinKind::Full {
                let value =
                    self.builtin("coalesce", vec![key.value(), attributes[right].value()])?;
                key = self.attribute(&key.name, &value.data_type);
                merged.push(value.expr.alias(&key.column));
            }
            resolved.attributes.push(key);
        }
        for index in keys.into_iter().flat_map(<[usize; 2]>::from) {
            (attributes[index].hidden, attributes[index].is_join_key) = (true, true);
        }
        if let JoinKind::Semi | JoinKind::Anti = join.kind {
            attributes.truncate(split);
        }
        // A key that is shown has moved to the front.
        attributes
            .retain(|column| resolved.attributes.iter().all(|key| key.column != column.column));
        resolved.attributes.extend(attributes);
        Ok(Resolved { plan: build::extend(resolved.plan, merged)?, ..resolved })
    }

    fn join_plans(
        &mut self,
        mut left: LogicalPlan,
        mut right: LogicalPlan,
        kind: JoinKind,
        conditions: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let (with_subqueries, mut conditions): (Vec<_>, Vec<_>) =
            conditions.into_iter().partition(|condition| build::contains(condition, is_marker));
        let kind = match kind {
            // An equality of two functions, each of one side, must stay a key.
            JoinKind::Inner
                if with_subqueries
                    .iter()
                    .all(|condition| is_over_sides(condition, [&left, &right])) =>
            {
                JoinType::Inner
            }
            JoinKind::Inner => {
                let plan = build::join(left, right, JoinType::Inner, conditions)?;
                return with_subqueries
                    .into_iter()
                    .try_fold(plan, |plan, condition| self.filter(plan, condition));
            }
            JoinKind::Left => JoinType::Left,
            JoinKind::Right => JoinType::Right,
            JoinKind::Full => JoinType::Full,
            JoinKind::Semi => JoinType::LeftSemi,
            JoinKind::Anti => JoinType::LeftAnti,
        };
        // Each subquery is computed beside the input whose columns it uses.
        for mut condition in with_subqueries {
            build::replace(&mut condition, |part| {
                if !is_marker(part) {
                    return Ok(None);
                }
                let used = part.column_refs();
                let has_all = |side: &&mut LogicalPlan| {
                    used.iter().all(|column| side.schema().has_column(column))
                };
                let side = [&mut right, &mut left].into_iter().find(has_all).ok_or_else(|| {
                    SparkError::unsupported(
                        "a subquery or a Python function that uses both sides of an outer, semi or anti join",
                    )
                })?;
                let mut part = part.clone();
                *side = self.add_operators(std::mem::take(side), [&mut part])?;
                Ok(Some(part))
            })?;
            conditions.push(condition);
        }
        build::join(left, right, kind, conditions)
    }
}

/// Reads `df.id == df.id`, where `df` is on both sides, as the left column and the right.
fn take_one_from_each_side(condition: &mut Expression, sides: (&[Attribute], &[Attribute])) {
    let shown = |side: &[Attribute]| side.iter().filter(|column| !column.hidden).count();
    let place = |side: &[Attribute], plan_id: i64, parts: &[String]| {
        let (found, []) = scope::find_in_frame(side, plan_id, parts).ok()?? else { return None };
        side.iter().filter(|column| !column.hidden).position(|column| column.column == found.column)
    };
    let operands = match &mut condition.kind {
        ExpressionKind::Logical { operands, .. } => operands,
        ExpressionKind::Call(call) => {
            if let ("=" | "<=>", [left, right]) = (call.name.as_str(), &mut call.arguments[..])
                && let ExpressionKind::OfFrame { plan_id, parts } = &left.kind
                && let ExpressionKind::OfFrame { plan_id: other, parts: same } = &right.kind
                && (plan_id, parts) == (other, same)
                && !parts.is_empty()
                && let Some(first) = place(sides.0, *plan_id, parts)
                && let Some(second) = place(sides.1, *plan_id, parts)
            {
                left.kind = ExpressionKind::Column(first);
                right.kind = ExpressionKind::Column(shown(sides.0) + second);
            }
            &mut call.arguments
        }
        _ => return,
    };
    operands.iter_mut().for_each(|operand| take_one_from_each_side(operand, sides));
}

/// Whether each marker in the condition needs the columns of only one side.
fn is_over_sides(condition: &Expr, sides: [&LogicalPlan; 2]) -> bool {
    !build::contains(condition, |part| {
        let has_all = |side: &&LogicalPlan| {
            part.column_refs().iter().all(|column| side.schema().has_column(column))
        };
        is_marker(part)
            && (super::subquery::is_subquery(part)
                || !part.any_column_refs()
                || !sides.iter().any(has_all))
    })
}

/// The keys of a `USING` or `NATURAL` join, as indexes into the columns of both sides together.
fn shared_columns(
    criteria: &JoinCriteria,
    (left, right): (&[Attribute], &[Attribute]),
) -> Result<Vec<(usize, usize)>> {
    let position = |side: &[Attribute], name: &str| {
        side.iter().position(|column| !column.hidden && same_name(&column.name, name))
    };
    let names: Vec<&String> = match criteria {
        JoinCriteria::Using(names) => names.iter().collect(),
        JoinCriteria::Natural => {
            let visible = left.iter().filter(|column| !column.hidden).map(|column| &column.name);
            visible.filter(|name| position(right, name).is_some()).collect()
        }
        JoinCriteria::None | JoinCriteria::On(_) => Vec::new(),
    };
    let find = |side: &[Attribute], name: &String, which: &str| {
        position(side, name).ok_or_else(|| {
            let columns = side
                .iter()
                .map(|column| scope::quote([&column.name]))
                .collect::<Vec<_>>()
                .join(", ");
            let message =
                format!("The {which} side of the join has no column `{name}`. It has [{columns}].");
            SparkError::new("UNRESOLVED_USING_COLUMN_FOR_JOIN", message)
        })
    };
    let pair = |name| Ok((find(left, name, "left")?, left.len() + find(right, name, "right")?));
    names.into_iter().map(pair).collect()
}
