//! Operators over two DataFrames.

use bytes::Bytes;
use firesteel_functions::types;
use firesteel_sql::tree::{
    Expression, ExpressionKind, JoinCriteria, JoinKind, Logical, Relation, RelationKind,
    SetOperator, SortKey,
};
use firesteel_sql::{Frame, Result, SparkError, compose};

use super::Translator;
use super::columns::{by_name, with_fields_of};
use crate::error::{decode, malformed, present};
use crate::expression::call;
use crate::proto;
use crate::proto::join::JoinType;
use crate::proto::set_operation::SetOpType;

fn kind(join_type: JoinType) -> JoinKind {
    match join_type {
        JoinType::Unspecified | JoinType::Inner | JoinType::Cross => JoinKind::Inner,
        JoinType::FullOuter => JoinKind::Full,
        JoinType::LeftOuter => JoinKind::Left,
        JoinType::RightOuter => JoinKind::Right,
        JoinType::LeftAnti => JoinKind::Anti,
        JoinType::LeftSemi => JoinKind::Semi,
    }
}

/// Each row of `left` with the first so many rows of `right` in an order that depends on it.
fn best_matches(
    left: Relation,
    right: Relation,
    order: SortKey,
    rows: i32,
    kind: &str,
) -> Result<Relation> {
    let kind = match kind.to_lowercase().replace('_', "").as_str() {
        "inner" => JoinKind::Inner,
        "left" | "leftouter" => JoinKind::Left,
        other => {
            return Err(SparkError::new(
                "UNSUPPORTED_JOIN_TYPE",
                format!("This join is inner or left, not {other}."),
            ));
        }
    };
    let right =
        Relation::from(RelationKind::Sort { input: right.into(), keys: vec![order] }).limit(rows);
    Ok(left.join(right, kind, JoinCriteria::None, true))
}

impl Translator<'_> {
    fn criteria(&self, condition: &Bytes) -> Result<JoinCriteria> {
        Ok(self.optional(condition)?.map_or(JoinCriteria::None, JoinCriteria::On))
    }

    pub(super) fn join(&self, join: &proto::Join) -> Result<Relation> {
        if join.join_data_type.is_some() {
            return Err(SparkError::unsupported("joinWith"));
        }
        let criteria = if join.using_columns.is_empty() {
            self.criteria(&join.join_condition)?
        } else {
            JoinCriteria::Using(join.using_columns.clone())
        };
        Ok(self.relation(&join.left)?.join(
            self.relation(&join.right)?,
            kind(join.join_type()),
            criteria,
            false,
        ))
    }

    pub(super) fn lateral_join(&self, join: &proto::LateralJoin) -> Result<Relation> {
        let (left, outside) = (self.relation(&join.left)?, self.saw_outer.get());
        let right = self.relation(&join.right)?;
        // The outer query that the right side needs is here.
        self.saw_outer.set(outside);
        Ok(left.join(right, kind(join.join_type()), self.criteria(&join.join_condition)?, true))
    }

    pub(super) fn nearest_by_join(&self, join: &proto::NearestByJoin) -> Result<Relation> {
        let order = SortKey {
            value: self.expression(&join.ranking_expression)?,
            ascending: join.direction.eq_ignore_ascii_case("distance"),
            nulls_first: false,
        };
        let condition = call("isnotnull", [order.value.clone()]);
        let right =
            RelationKind::Filter { input: self.relation(&join.right)?.into(), condition }.into();
        best_matches(self.relation(&join.left)?, right, order, join.num_results, &join.join_type)
    }

    pub(super) fn as_of_join(&self, join: &proto::AsOfJoin) -> Result<Relation> {
        let (ours, theirs) =
            (self.expression(&join.left_as_of)?, self.expression(&join.right_as_of)?);
        let (distance, ahead) = match join.direction.as_str() {
            "backward" => (":a - :b", ":a >= :b"),
            "forward" => (":b - :a", ":b >= :a"),
            _ => ("if(:a > :b, :a - :b, :b - :a)", ":a IS NOT NULL AND :b IS NOT NULL"),
        };
        let distance = compose(distance, [ours.clone(), theirs.clone()])?;
        let mut operands = vec![compose(ahead, [ours.clone(), theirs.clone()])?];
        operands
            .extend((!join.allow_exact_matches).then(|| call("not", [call("=", [ours, theirs])])));
        let within = if join.allow_exact_matches { "<=" } else { "<" };
        operands.extend(
            self.optional(&join.tolerance)?.map(|most| call(within, [distance.clone(), most])),
        );
        operands.extend(self.optional(&join.join_expr)?);
        for name in &join.using_columns {
            let side = |side: &Bytes| -> Result<Expression> {
                let plan_id = present(
                    decode::<proto::Relation>(side)?.common.and_then(|common| common.plan_id),
                    "a DataFrame's number",
                )?;
                Ok(ExpressionKind::OfFrame { plan_id, parts: vec![name.clone()] }.into())
            };
            operands.push(call("=", [side(&join.left)?, side(&join.right)?]));
        }
        let condition = ExpressionKind::Logical { operator: Logical::And, operands }.into();
        let right =
            RelationKind::Filter { input: self.relation(&join.right)?.into(), condition }.into();
        best_matches(
            self.relation(&join.left)?,
            right,
            SortKey::ascending(distance),
            1,
            &join.join_type,
        )
    }

    pub(super) fn set_operation(&self, operation: &proto::SetOperation) -> Result<Relation> {
        let operator = match operation.set_op_type() {
            SetOpType::Union => SetOperator::Union,
            SetOpType::Intersect => SetOperator::Intersect,
            SetOpType::Except => SetOperator::Except,
            SetOpType::Unspecified => return Err(malformed("a set operation has no kind")),
        };
        let mut inputs = match operation.by_name() {
            true => self.aligned(operation)?,
            false => {
                vec![self.relation(&operation.left_input)?, self.relation(&operation.right_input)?]
            }
        };
        if operator == SetOperator::Union
            && operation.is_all()
            && let RelationKind::Analysed(left) = &inputs[0].kind
        {
            let is_cached = |frame: &Frame| self.client.session.storage_level(frame).is_some();
            let mut flat = left.union_inputs(self.run.context, is_cached);
            flat.extend(inputs.pop());
            inputs = flat;
        }
        Ok(RelationKind::SetOperation { operator, all: operation.is_all(), inputs }.into())
    }

    fn aligned(&self, operation: &proto::SetOperation) -> Result<Vec<Relation>> {
        let (left, right, fill) = (
            self.frame(&operation.left_input)?,
            self.frame(&operation.right_input)?,
            operation.allow_missing_columns(),
        );
        let (ours, theirs) = (left.row_type().0, right.row_type().0);
        let both = with_fields_of(&ours, &theirs);
        let arranged =
            |row| by_name(Expression::column, types::parts(row), types::parts(&both), fill);
        let right = right.relation().select(arranged(&theirs)?);
        Ok(vec![
            if both == ours { left.relation() } else { left.relation().select(arranged(&ours)?) },
            right,
        ])
    }
}
