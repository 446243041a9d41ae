//! Sends each relational operator to what resolves it, and resolves the simple ones.

use std::sync::Arc;

use datafusion_common::ScalarValue;
use datafusion_expr::{LogicalPlan, Partitioning, Repartition};
use firesteel_functions::{ops, types};
use firesteel_settings::limits::MAX_TASKS;

use super::expression::Names;
use super::{Analyser, Resolved, build};
use crate::tree::{Expression, Relation, RelationKind};
use crate::{Result, SparkError};

pub fn check_partitions(count: usize) -> Result<()> {
    if count > MAX_TASKS as usize {
        let message =
            format!("Cannot make {count} partitions: a stage may have at most {MAX_TASKS} tasks.");
        return Err(SparkError::new("INVALID_PARAMETER_VALUE", message));
    }
    Ok(())
}

impl Analyser<'_> {
    pub(super) fn relation(&mut self, relation: &Relation) -> Result<Resolved> {
        self.node(relation.at, |analyser| analyser.operator(relation))
    }

    fn operator(&mut self, relation: &Relation) -> Result<Resolved> {
        match &relation.kind {
            RelationKind::OneRow => Ok(Resolved { plan: build::one_row(), attributes: Vec::new() }),
            RelationKind::Table(name) => self.table(name, &[], relation.at),
            RelationKind::TableWith(name, options) => self.table(name, options, relation.at),
            RelationKind::Source(source) => self.source(source),
            RelationKind::Analysed(frame) => self.reuse(frame, relation.at),
            RelationKind::Tagged { input, plan_id } => Ok(self.relation(input)?.tagged(*plan_id)),
            RelationKind::Frame { input, operation } => {
                self.frame_operation(input, operation, relation.at)
            }
            RelationKind::TableFunction(call) if call.name == "range" => {
                self.range(&call.arguments)
            }
            RelationKind::TableFunction(call) if call.name == "collations" => self.collations(),
            RelationKind::TableFunction(_) => {
                let input = self.relation(&RelationKind::OneRow.at(relation.at))?;
                self.lateral_view(input, relation, false)
            }
            RelationKind::Values(rows) => self.values(rows),
            RelationKind::Alias { input, name, columns } => {
                self.relation(input)?.aliased(name, columns)
            }
            RelationKind::Filter { input, condition } => {
                let Resolved { plan, attributes } = self.relation(input)?;
                let condition = self.condition(condition, Names::of(&attributes, "WHERE"))?;
                Ok(Resolved { plan: self.filter(plan, condition)?, attributes })
            }
            RelationKind::Project { .. }
            | RelationKind::Aggregate { .. }
            | RelationKind::Having { .. }
            | RelationKind::Qualify { .. }
            | RelationKind::Distinct(_)
            | RelationKind::Sort { .. }
            | RelationKind::WithWindows { .. } => self.select(relation),
            RelationKind::Limit { input, limit, offset } => {
                let Resolved { plan, attributes } = self.relation(input)?;
                let fetch = limit.as_ref().map(|count| self.row_count(count, "LIMIT"));
                let skip = offset.as_ref().map(|count| self.row_count(count, "OFFSET"));
                let plan = build::limit(plan, skip.transpose()?, fetch.transpose()?);
                Ok(Resolved { plan, attributes })
            }
            RelationKind::Repartition { input, partitions, keys } => {
                let input = self.relation(input)?;
                self.repartition(input, *partitions, keys)
            }
            RelationKind::Join(join) => self.join(join),
            RelationKind::SetOperation { operator, all, inputs } => {
                self.set_operation(*operator, *all, inputs)
            }
            RelationKind::With { definitions, input } => self.with(definitions, input),
            RelationKind::Generate { input, generator, outer } => {
                let input = self.relation(input)?;
                self.lateral_view(input, generator, *outer)
            }
            RelationKind::Pivot(pivot) => self.pivot(pivot),
            RelationKind::Unpivot(unpivot) => self.unpivot(unpivot),
        }
    }

    fn row_count(&mut self, count: &Expression, clause: &'static str) -> Result<i64> {
        let value = self.expression(count, Names::of(&[], clause))?.value;
        let (condition, problem) = match value.constant()? {
            Some(ScalarValue::Int32(Some(count @ 0..))) => return Ok(count.into()),
            Some(ScalarValue::Int32(Some(count))) => ("IS_NEGATIVE", count.to_string()),
            Some(ScalarValue::Int32(None)) => ("IS_NULL", "NULL".to_owned()),
            Some(_) => ("DATA_TYPE", format!("of type {}", types::sql(&value.data_type))),
            None => ("IS_UNFOLDABLE", "not constant".to_owned()),
        };
        let message = format!("{clause} takes a constant INT of 0 or more, and this is {problem}.");
        let error = SparkError::new(format!("INVALID_LIMIT_LIKE_EXPRESSION.{condition}"), message);
        Err(error.or_at(count.at))
    }

    pub(super) fn repartition(
        &mut self,
        Resolved { plan, attributes }: Resolved,
        partitions: Option<usize>,
        keys: &[Expression],
    ) -> Result<Resolved> {
        partitions.map_or(Ok(()), check_partitions)?;
        let keys = self.expressions(keys, Names::of(&attributes, "DISTRIBUTE BY"))?;
        let mut keys: Vec<_> = keys.into_iter().map(|key| ops::normalize(key.value).expr).collect();
        let input = Arc::new(self.add_operators(plan, &mut keys)?);
        let partitioning_scheme = match (partitions, keys.is_empty()) {
            (None, true) => return Ok(Resolved { plan: Arc::unwrap_or_clone(input), attributes }),
            (None, false) => Partitioning::DistributeBy(keys),
            (Some(count), true) => Partitioning::RoundRobinBatch(count),
            (Some(count), false) => Partitioning::Hash(keys, count),
        };
        let plan = LogicalPlan::Repartition(Repartition { input, partitioning_scheme });
        Ok(Resolved { plan, attributes })
    }
}
