//! Operators that say in which partitions rows lie.

use bytes::Bytes;
use firesteel_functions::types;
use firesteel_sql::tree::{Expression, FrameOperation, Placement, Relation, SortKey};
use firesteel_sql::{Result, SparkError};

use super::Translator;
use crate::expression::{kind_of, named};
use crate::proto;
use crate::proto::expression::literal::LiteralType;
use crate::proto::expression::{ExprType, Literal};

/// `given` as a count, which must be `least` or more. `of` names the method in the error.
pub fn count(given: i32, least: i32, of: &str) -> Result<usize> {
    let refusal = || {
        SparkError::new(
            "INVALID_PARAMETER_VALUE",
            format!("{of} takes a count of {least} or more, not {given}."),
        )
    };
    (given >= least).then_some(given as usize).ok_or_else(refusal)
}

impl Translator<'_> {
    pub(super) fn repartition(&self, repartition: &proto::Repartition) -> Result<Relation> {
        let partitions = count(repartition.num_partitions, 1, "A change of partitions")?;
        let placement = if repartition.shuffle() {
            Placement::Hash(Vec::new(), Some(partitions))
        } else {
            Placement::Coalesce(partitions)
        };
        Ok(self.relation(&repartition.input)?.then(FrameOperation::Place(placement)))
    }

    /// Repartitions by the keys' hash, or by their ranges if any key has an order.
    pub(super) fn place(
        &self,
        input: &Bytes,
        keys: &[Bytes],
        partitions: Option<i32>,
    ) -> Result<Relation> {
        let mut by_range = false;
        let (partitions, mut order) = (
            partitions.map(|given| count(given, 1, "A change of partitions")).transpose()?,
            Vec::new(),
        );
        for key in keys {
            order.push(match kind_of(key)? {
                ExprType::DirectShufflePartitionId(direct) => {
                    let placement =
                        Placement::Direct(self.expression(&direct.child)?, partitions.unwrap_or(1));
                    return Ok(self.relation(input)?.then(FrameOperation::Place(placement)));
                }
                ExprType::SortOrder(sort_order) => {
                    self.sort_key(&sort_order).inspect(|_| by_range = true)?
                }
                _ => SortKey::ascending(self.expression(key)?),
            });
        }
        let placement = match by_range {
            true => Placement::Range(order, partitions),
            false => Placement::Hash(order.into_iter().map(|key| key.value).collect(), partitions),
        };
        Ok(self.relation(input)?.then(FrameOperation::Place(placement)))
    }

    /// Joins are chosen by measured sizes, so only the hints that set partitions do anything.
    pub(super) fn hint(&self, hint: &proto::Hint) -> Result<Relation> {
        let (name, mut partitions, mut keys) = (hint.name.to_lowercase(), None, Vec::new());
        if !["coalesce", "repartition", "repartition_by_range", "rebalance"]
            .contains(&name.as_str())
        {
            return self.relation(&hint.input);
        }
        for parameter in &hint.parameters {
            match kind_of(parameter)? {
                ExprType::Literal(Literal {
                    literal_type: Some(LiteralType::Integer(given)),
                    ..
                }) => partitions = Some(count(given, 1, "The hint")?),
                ExprType::Literal(Literal {
                    literal_type: Some(LiteralType::String(column)),
                    ..
                }) => keys.push(named(&column)?),
                _ => keys.push(self.expression(parameter)?),
            }
        }
        let placement = match (name.as_str(), partitions) {
            ("coalesce", Some(partitions)) => Placement::Coalesce(partitions),
            ("repartition_by_range", _) => {
                Placement::Range(keys.into_iter().map(SortKey::ascending).collect(), partitions)
            }
            _ => Placement::Hash(keys, partitions),
        };
        Ok(self.relation(&hint.input)?.then(FrameOperation::Place(placement)))
    }

    /// Sorts each partition by all its columns, so that the parts of a `randomSplit` do not overlap.
    pub(super) fn in_fixed_order(&self, input: &Bytes) -> Result<Relation> {
        let frame = self.frame(input)?;
        let keys = frame
            .columns()
            .enumerate()
            .filter(|(_, (_, data_type, _))| types::is_orderable(data_type));
        let keys = keys.map(|(index, _)| SortKey::ascending(Expression::column(index)));
        Ok(frame.relation().then(FrameOperation::Sort { keys: keys.collect(), global: false }))
    }
}
