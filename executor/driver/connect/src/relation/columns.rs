//! Operators that rename columns, or match them by name.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::ScalarValue;
use firesteel_functions::types::same_name;
use firesteel_functions::{StorePolicy, types};
use firesteel_sql::tree::{Expression, ExpressionKind, Relation};
use firesteel_sql::{Frame, Result, SparkError, compose};
use itertools::Itertools;

use super::Translator;
use crate::error::present;
use crate::expression::call;
use crate::proto;

fn null(of: &DataType) -> Expression {
    Expression::literal(ScalarValue::Null).cast(of)
}

fn find<'a>(fields: &'a [FieldRef], name: &str) -> Option<(usize, &'a FieldRef)> {
    fields.iter().find_position(|field| same_name(field.name(), name))
}

pub fn missing(name: &str, fields: &[FieldRef]) -> SparkError {
    let message = format!(
        "Cannot find the column `{name}` among ({}).",
        fields.iter().map(|field| field.name()).join(", ")
    );
    SparkError::new("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", message)
}

/// The type with the fields that only `other` has added to each struct.
pub fn with_fields_of(data_type: &DataType, other: &DataType) -> DataType {
    match (data_type, other) {
        (DataType::List(element), DataType::List(other)) => {
            types::array(with_fields_of(element.data_type(), other.data_type()))
        }
        (DataType::Struct(fields), DataType::Struct(others))
            if types::is_struct(data_type) && types::is_struct(other) =>
        {
            let widened = fields.iter().map(|field| {
                let other = find(others, field.name()).map_or(field, |(_, other)| other);
                (field.name().clone(), with_fields_of(field.data_type(), other.data_type()))
            });
            let added = others.iter().filter(|other| find(fields, other.name()).is_none());
            types::structure(
                widened.chain(added.map(|other| (other.name().clone(), other.data_type().clone()))),
            )
        }
        _ => data_type.clone(),
    }
}

/// The value with the fields of `to` in every struct, in their order. Other types stay.
fn rearranged(value: Expression, from: &DataType, to: &DataType, fill: bool) -> Result<Expression> {
    match (from, to) {
        _ if from == to => Ok(value),
        (DataType::List(from), DataType::List(to)) if from.data_type().is_nested() => {
            let element = rearranged(
                ExpressionKind::Name(vec!["element".into()]).into(),
                from.data_type(),
                to.data_type(),
                fill,
            )?;
            Ok(call(
                "transform",
                [
                    value,
                    ExpressionKind::Lambda {
                        parameters: vec!["element".into()],
                        body: element.into(),
                    }
                    .into(),
                ],
            ))
        }
        (DataType::Struct(fields), DataType::Struct(wanted))
            if types::is_struct(from) && types::is_struct(to) =>
        {
            let field = |index: usize| {
                ExpressionKind::Extract {
                    base: value.clone().into(),
                    index: Expression::literal(fields[index].name().as_str()).into(),
                }
                .into()
            };
            let row = call("struct", by_name(field, fields, wanted, fill)?);
            compose("if(:a IS NULL, NULL, :b)", [value, row])
        }
        _ => Ok(value),
    }
}

/// A value for each of the `wanted` fields. With `fill`, a missing one is null.
pub fn by_name(
    value: impl Fn(usize) -> Expression,
    fields: &[FieldRef],
    wanted: &[FieldRef],
    fill: bool,
) -> Result<Vec<Expression>> {
    let output_column = |target: &FieldRef| match find(fields, target.name()) {
        Some((index, field)) => {
            rearranged(value(index), field.data_type(), target.data_type(), fill)
        }
        None if fill => Ok(null(target.data_type())),
        None => Err(missing(target.name(), fields)),
    };
    wanted.iter().map(|target| Ok(output_column(target)?.aliased(target.name()))).collect()
}

/// A column that keeps its name keeps its identity too.
fn under_names(frame: &Arc<Frame>, names: impl Iterator<Item = String>) -> Relation {
    let output_column = |(index, ((old, ..), new)): (usize, ((&str, _, _), String))| {
        if old == new { Expression::column(index) } else { Expression::column(index).aliased(new) }
    };
    frame.relation().select(frame.columns().zip(names).enumerate().map(output_column))
}

impl Translator<'_> {
    pub(super) fn renamed(&self, renaming: &proto::WithColumnsRenamed) -> Result<Relation> {
        let frame = self.frame(&renaming.input)?;
        let renames = renaming
            .renames
            .iter()
            .map(|rename| (&rename.col_name, &rename.new_col_name))
            .chain(&renaming.rename_columns_map);
        let renamed = |name| {
            renames.clone().fold(
                name,
                |name, (old, new)| if same_name(name, old) { new.as_str() } else { name },
            )
        };
        Ok(under_names(&frame, frame.columns().map(|(name, ..)| renamed(name).to_owned())))
    }

    pub(super) fn with_names(&self, to_df: &proto::ToDf) -> Result<Relation> {
        let frame = self.frame(&to_df.input)?;
        let (given, needed) = (to_df.column_names.len(), frame.columns().count());
        if given != needed {
            return Err(SparkError::new(
                "ASSIGNMENT_ARITY_MISMATCH",
                format!("The DataFrame has {needed} columns, but {given} names are given."),
            ));
        }
        Ok(under_names(&frame, to_df.column_names.iter().cloned()))
    }

    pub(super) fn to_schema(&self, to_schema: &proto::ToSchema) -> Result<Relation> {
        let (frame, (row, shape)) = (
            self.frame(&to_schema.input)?,
            crate::types::read(present(to_schema.schema.as_ref(), "a schema")?)?,
        );
        let ((given, given_shape), wanted) = (frame.row_type(), types::parts(&row));
        let values = by_name(Expression::column, types::parts(&given), wanted, true)?;
        let arranged = self.run.analyse(frame.relation().select(values))?;
        let items =
            arranged.columns().zip(wanted).enumerate().map(|(index, ((name, from, _), to))| {
                let source = find(types::parts(&given), name)
                    .map(|(position, _)| given_shape.part(position))
                    .unwrap_or_default();
                if source.nullable && !shape.part(index).nullable {
                    return Err(SparkError::new(
                        "NULLABLE_COLUMN_OR_FIELD",
                        format!("The column `{name}` can be null, and the schema forbids that."),
                    ));
                }
                if !StorePolicy::Ansi.allows_by_position(from, to.data_type()) {
                    let message = format!(
                        "The column `{name}` is of the type {}, not {}.",
                        types::sql(from),
                        types::sql(to.data_type())
                    );
                    return Err(SparkError::new("INVALID_COLUMN_OR_FIELD_DATA_TYPE", message));
                }
                let value = Expression::column(index).cast(to.data_type()).aliased(name).into();
                Ok(ExpressionKind::Declared {
                    value,
                    metadata: shape.part(index).metadata.or(source.metadata),
                    shape: None,
                }
                .into())
            });
        let tree = arranged.relation().select(items.collect::<Result<Vec<_>>>()?);
        Ok(Frame::analyse(
            tree,
            self.run,
            firesteel_functions::Context { ansi: true, ..self.run.context },
        )?
        .relation())
    }
}
