//! Aggregates, pivots, and the operators that are made of them.

use datafusion_common::ScalarValue;
use firesteel_functions::types::{self, same_name};
use firesteel_settings::{Setting, known};
use firesteel_sql::tree::{
    Expression, ExpressionKind, FrameOperation, Grouping, Pivot, Relation, RelationKind, SortKey,
    Unpivot, cube, grouping_sets, rollup,
};
use firesteel_sql::{Result, SparkError};
use itertools::Itertools;

use super::columns::missing;
use super::{Translator, query};
use crate::error::{malformed, present};
use crate::expression::call;
use crate::proto::aggregate::GroupType;
use crate::{literal, proto};

fn without_alias(key: &Expression) -> Expression {
    match &key.kind {
        ExpressionKind::Alias { value, .. } | ExpressionKind::Declared { value, .. } => {
            without_alias(value)
        }
        _ => key.clone(),
    }
}

impl Translator<'_> {
    pub(super) fn aggregate(&self, aggregate: &proto::Aggregate) -> Result<Relation> {
        let (input, shown) =
            (self.relation(&aggregate.input)?, self.expressions(&aggregate.grouping_expressions)?);
        let (keys, aggregates) = (
            shown.iter().map(without_alias).collect_vec(),
            self.expressions(&aggregate.aggregate_expressions)?,
        );
        let singles = (0..keys.len()).map(|index| vec![index]).collect_vec();
        let sets = match aggregate.group_type() {
            GroupType::Pivot => {
                let pivot = present(aggregate.pivot.as_ref(), "a pivot's column")?;
                return self.pivot(
                    input,
                    shown,
                    aggregates,
                    self.expression(&pivot.col)?,
                    pivot.values.iter().map(literal::read).try_collect()?,
                );
            }
            GroupType::Groupby | GroupType::Unspecified => {
                return Ok(input.grouped(keys, [shown, aggregates].concat()));
            }
            GroupType::Rollup => rollup(&singles)?,
            GroupType::Cube => cube(&singles)?,
            GroupType::GroupingSets => {
                // Equal columns differ in their messages if the program made them on different lines.
                let bare = |bytes| crate::expression::kind_of(bytes).ok();
                let position = |key| {
                    aggregate
                        .grouping_expressions
                        .iter()
                        .position(|grouped| bare(grouped) == bare(key))
                        .ok_or_else(|| malformed("a grouping set has a key that is not grouped by"))
                };
                let sets = aggregate
                    .grouping_sets
                    .iter()
                    .map(|set| set.grouping_set.iter().map(position).collect::<Result<Vec<_>>>());
                grouping_sets(sets.collect::<Result<Vec<_>>>()?)?
            }
        };
        Ok(RelationKind::Aggregate {
            input: input.into(),
            grouping: Grouping::Sets { keys, sets },
            items: [shown, aggregates].concat(),
        }
        .into())
    }

    /// Pivots on `column`. With no `values`, it runs a query for those that the column has.
    pub(super) fn pivot(
        &self,
        mut input: Relation,
        keys: Vec<Expression>,
        aggregates: Vec<Expression>,
        column: Expression,
        mut values: Vec<Expression>,
    ) -> Result<Relation> {
        if values.is_empty() {
            input = self.run.analyse(input)?.relation();
            let distinct = query(
                "SELECT DISTINCT * FROM t ORDER BY 1",
                input.clone().select([column.clone()]),
                [],
            )?;
            values = self.constants(distinct, known::PIVOT_VALUES)?;
        }
        present(aggregates.first(), "an aggregate")?;
        Ok(RelationKind::Pivot(Box::new(Pivot {
            input,
            keys: Some(keys),
            aggregates,
            columns: vec![column],
            values,
        }))
        .into())
    }

    /// Runs the query and gives its first column's values. Refuses more of them than the setting
    /// `limit` allows.
    fn constants(&self, rows: Relation, limit: Setting<i32>) -> Result<Vec<Expression>> {
        let (setting, most, mut values) =
            (limit.key, self.run.settings().value(limit)?, Vec::new());
        for batch in self.run.collect(&*self.run.analyse(rows.limit(most.saturating_add(1)))?)? {
            for row in 0..batch.num_rows() {
                values
                    .push(Expression::literal(ScalarValue::try_from_array(batch.column(0), row)?));
            }
        }
        if values.len() > most as usize {
            return Err(SparkError::new(
                "TOO_MANY_COLUMN_VALUES",
                format!("More than {most} values would become columns. See {setting}."),
            ));
        }
        Ok(values)
    }

    pub(super) fn deduplicate(&self, deduplicate: &proto::Deduplicate) -> Result<Relation> {
        if deduplicate.all_columns_as_keys() {
            return Ok(RelationKind::Distinct(self.relation(&deduplicate.input)?.into()).into());
        }
        let frame = self.frame(&deduplicate.input)?;
        let names = frame.columns().map(|(name, ..)| name).collect_vec();
        if let Some(name) = deduplicate
            .column_names
            .iter()
            .find(|key| !names.iter().any(|name| same_name(name, key)))
        {
            return Err(missing(name, types::parts(&frame.row_type().0)));
        }
        let keys = names
            .iter()
            .positions(|name| deduplicate.column_names.iter().any(|key| same_name(name, key)))
            .collect_vec();
        if keys.is_empty() {
            return Ok(frame.relation().limit(1));
        }
        let output_column = |index| match keys.contains(&index) {
            true => Expression::column(index),
            false => {
                ExpressionKind::Replacing(index, call("first", [Expression::column(index)]).into())
                    .into()
            }
        };
        Ok(frame.relation().grouped(
            keys.iter().copied().map(Expression::column).collect(),
            (0..names.len()).map(output_column).collect(),
        ))
    }

    pub(super) fn unpivot(&self, unpivot: proto::Unpivot) -> Result<Relation> {
        if unpivot.values.as_ref().is_some_and(|given| given.values.is_empty()) {
            return Err(SparkError::new(
                "UNPIVOT_REQUIRES_VALUE_COLUMNS",
                "No column is given to unpivot.",
            ));
        }
        let values = self.expressions(&unpivot.values.unwrap_or_default().values)?;
        let (input, kept) = (self.relation(&unpivot.input)?, self.expressions(&unpivot.ids)?);
        Ok(melted(input, kept, values, unpivot.variable_column_name, unpivot.value_column_name))
    }

    pub(super) fn transpose(&self, transpose: &proto::Transpose) -> Result<Relation> {
        let frame = self.frame(&transpose.input)?;
        let index = transpose
            .index_columns
            .first()
            .map_or(Ok(Expression::column(0)), |column| self.expression(column))?;
        let rows =
            frame.relation().then(FrameOperation::Filter(call("isnotnull", [index.clone()])));
        let ordered = rows.clone().then(FrameOperation::Sort {
            keys: vec![SortKey::ascending(index.clone())],
            global: true,
        });
        let labels = self.constants(
            ordered.select([index.clone().cast(&types::STRING)]),
            known::TRANSPOSE_VALUES,
        )?;
        let cells = melted(rows, vec![index], Vec::new(), "key".to_owned(), "value".to_owned());
        let (key, value) = (Expression::column(1), call("first", [Expression::column(2)]));
        let table = self.pivot(
            cells,
            vec![key],
            vec![value],
            Expression::column(0).cast(&types::STRING),
            labels,
        )?;
        let names = call("array", frame.columns().map(|(name, ..)| Expression::literal(name)));
        let position = call("array_position", [names, Expression::column(0)]);
        Ok(table
            .then(FrameOperation::Sort { keys: vec![SortKey::ascending(position)], global: true }))
    }
}

/// Unpivots the `values`. With none, it unpivots every column that is not kept.
fn melted(
    input: Relation,
    kept: Vec<Expression>,
    values: Vec<Expression>,
    label_name: String,
    value_name: String,
) -> Relation {
    let groups = values.into_iter().map(|value| (None, vec![value])).collect();
    RelationKind::Unpivot(Box::new(Unpivot {
        input,
        kept: Some(kept),
        value_names: vec![value_name],
        label_name,
        groups,
        include_nulls: true,
    }))
    .into()
}
