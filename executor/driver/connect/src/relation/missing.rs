//! `df.na`: filling, dropping and replacing nulls and NaN.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use firesteel_functions::types;
use firesteel_sql::tree::{Expression, ExpressionKind, FrameOperation, Relation};
use firesteel_sql::{Frame, Result, SparkError, compose, parse_column_name};
use itertools::Itertools;

use super::Translator;
use crate::error::present;
use crate::expression::{call, named};
use crate::proto::expression::Literal;
use crate::proto::expression::literal::LiteralType;
use crate::{literal, proto};

/// Whether a value is meant for columns of the type.
fn suits(value: &Literal, column: &DataType) -> bool {
    match value.literal_type {
        Some(LiteralType::String(_)) => *column == types::STRING,
        Some(LiteralType::Boolean(_)) => *column == DataType::Boolean,
        _ => column.is_numeric(),
    }
}

/// The column with its NaN as null.
fn known(column: Expression, data_type: &DataType) -> Expression {
    if data_type.is_floating() {
        call("nanvl", [column, Expression::literal(ScalarValue::Null).cast(data_type)])
            .cast(data_type)
    } else {
        column
    }
}

fn replacing(
    frame: &Arc<Frame>,
    value: impl Fn(usize, &DataType) -> Result<Option<Expression>>,
) -> Result<Relation> {
    let items = frame.columns().enumerate().map(|(index, (_, data_type, _))| {
        Ok(value(index, data_type)?.map_or(Expression::column(index), |value| {
            let value = Expression::from(ExpressionKind::Replacing(index, value.into())).into();
            ExpressionKind::Declared { value, metadata: None, shape: None }.into()
        }))
    });
    Ok(frame.relation().select(items.collect::<Result<Vec<_>>>()?))
}

/// The index of each named column, or `None` for a field of a struct.
fn positions(frame: &Frame, names: &[String]) -> Result<Vec<Option<usize>>> {
    names.iter().map(|name| frame.index_of(&parse_column_name(name)?)).collect()
}

fn nested_column(method: &str) -> SparkError {
    let message = format!("`{method}` does not reach into structs.");
    SparkError::new("UNSUPPORTED_FEATURE.REPLACE_NESTED_COLUMN", message)
}

impl Translator<'_> {
    pub(super) fn fill(&self, fill: &proto::NaFill) -> Result<Relation> {
        let frame = self.frame(&fill.input)?;
        let positions = positions(&frame, &fill.cols)?;
        if fill.values.len() > 1 && positions.contains(&None) {
            return Err(nested_column("fillna"));
        }
        replacing(&frame, |index, to| {
            let position = positions.iter().position(|position| *position == Some(index));
            let value = match &fill.values[..] {
                [only] => Some(only).filter(|value| {
                    (positions.is_empty() || position.is_some()) && suits(value, to)
                }),
                each => position.and_then(|position| each.get(position)),
            };
            value
                .map(|value| {
                    Ok(call(
                        "coalesce",
                        [known(Expression::column(index), to), literal::read(value)?.cast(to)],
                    ))
                })
                .transpose()
        })
    }

    pub(super) fn drop_missing(&self, drop_na: &proto::NaDrop) -> Result<Relation> {
        let frame = self.frame(&drop_na.input)?;
        let columns: Vec<_> = match drop_na.cols.is_empty() {
            true => (0..frame.columns().count()).map(Expression::column).collect(),
            false => drop_na.cols.iter().map(|name| named(name)).try_collect()?,
        };
        let (chosen, needed) =
            (self.run.analyse(frame.relation().select(columns.clone()))?, columns.len() as i32);
        let counts =
            columns.into_iter().zip(chosen.columns()).map(|(column, (_, data_type, _))| {
                call("isnotnull", [known(column, data_type)]).cast(&DataType::Int32)
            });
        let count = counts
            .tree_reduce(|left, right| call("+", [left, right]))
            .unwrap_or(Expression::literal(0));
        Ok(frame.relation().then(FrameOperation::Filter(call(
            ">=",
            [count, Expression::literal(drop_na.min_non_nulls.unwrap_or(needed))],
        ))))
    }

    pub(super) fn replace(&self, replace: &proto::NaReplace) -> Result<Relation> {
        let frame = self.frame(&replace.input)?;
        let positions = positions(&frame, &replace.cols)?;
        if positions.contains(&None) {
            return Err(nested_column("replace"));
        }
        replacing(&frame, |index, to| {
            let mut branches = Vec::new();
            for pair in replace
                .replacements
                .iter()
                .filter(|_| positions.is_empty() || positions.contains(&Some(index)))
            {
                let (old, new) = (
                    present(pair.old_value.as_ref(), "a value")?,
                    present(pair.new_value.as_ref(), "a value")?,
                );
                if suits(old, to) {
                    branches.push((
                        compose(":a = :b", [Expression::column(index), literal::read(old)?])?,
                        literal::read(new)?.cast(to),
                    ));
                }
            }
            Ok((!branches.is_empty()).then(|| {
                ExpressionKind::Case { branches, otherwise: Some(Expression::column(index).into()) }
                    .into()
            }))
        })
    }
}
