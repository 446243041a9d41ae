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
fn known(column: Expression, own: &DataType) -> Expression {
    if own.is_floating() {
        call("nanvl", [column, Expression::literal(ScalarValue::Null).cast(own)]).cast(own)
    } else {
        column
    }
}

fn replacing(
    frame: &Arc<Frame>,
    value: impl Fn(usize, &DataType) -> Result<Option<Expression>>,
) -> Result<Relation> {
    let items = frame.columns().enumerate().map(|(index, (_, own, _))| {
        Ok(value(index, own)?.map_or(Expression::column(index), |value| {
            let value = Expression::from(ExpressionKind::Replacing(index, value.into())).into();
            ExpressionKind::Declared { value, metadata: None, shape: None }.into()
        }))
    });
    Ok(frame.relation().select(items.collect::<Result<Vec<_>>>()?))
}

/// The place of each named column. A field of a struct has none.
fn places(frame: &Frame, names: &[String]) -> Result<Vec<Option<usize>>> {
    names.iter().map(|name| frame.place_of(&parse_column_name(name)?)).collect()
}

fn nested_column(method: &str) -> SparkError {
    let message = format!("`{method}` does not reach into structs.");
    SparkError::new("UNSUPPORTED_FEATURE.REPLACE_NESTED_COLUMN", message)
}

impl Translator<'_> {
    pub(super) fn fill(&self, own: &proto::NaFill) -> Result<Relation> {
        let frame = self.frame(&own.input)?;
        let places = places(&frame, &own.cols)?;
        if own.values.len() > 1 && places.contains(&None) {
            return Err(nested_column("fillna"));
        }
        replacing(&frame, |index, to| {
            let place = places.iter().position(|place| *place == Some(index));
            let value = match &own.values[..] {
                [only] => Some(only)
                    .filter(|value| (places.is_empty() || place.is_some()) && suits(value, to)),
                each => place.and_then(|place| each.get(place)),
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

    pub(super) fn drop_missing(&self, own: &proto::NaDrop) -> Result<Relation> {
        let frame = self.frame(&own.input)?;
        let columns: Vec<_> = match own.cols.is_empty() {
            true => (0..frame.columns().count()).map(Expression::column).collect(),
            false => own.cols.iter().map(|name| named(name)).try_collect()?,
        };
        let (chosen, needed) =
            (self.run.analyse(frame.relation().select(columns.clone()))?, columns.len() as i32);
        let counts = columns.into_iter().zip(chosen.columns()).map(|(column, (_, own, _))| {
            call("isnotnull", [known(column, own)]).cast(&DataType::Int32)
        });
        let count = counts
            .tree_reduce(|left, right| call("+", [left, right]))
            .unwrap_or(Expression::literal(0));
        Ok(frame.relation().then(FrameOperation::Filter(call(
            ">=",
            [count, Expression::literal(own.min_non_nulls.unwrap_or(needed))],
        ))))
    }

    pub(super) fn replace(&self, own: &proto::NaReplace) -> Result<Relation> {
        let frame = self.frame(&own.input)?;
        let places = places(&frame, &own.cols)?;
        if places.contains(&None) {
            return Err(nested_column("replace"));
        }
        replacing(&frame, |index, to| {
            let mut branches = Vec::new();
            for pair in own
                .replacements
                .iter()
                .filter(|_| places.is_empty() || places.contains(&Some(index)))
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
