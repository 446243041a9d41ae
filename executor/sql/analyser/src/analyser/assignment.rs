//! Makes a value fit a table's column: its structs' fields, its casts, lengths and `NOT NULL`.

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::ScalarValue;
use firesteel_functions::types::{self, same_name};
use firesteel_functions::{StorePolicy, Typed, Violation, ops};
use itertools::Itertools;

use super::Analyser;
use super::expression::Names;
use crate::tree::{Assignment, Expression, ExpressionKind, FieldMatch};
use crate::{Position, Result, SparkError, compose};

fn incompatible(problem: &str, message: String) -> SparkError {
    SparkError::new(format!("INCOMPATIBLE_DATA_FOR_TABLE.{problem}"), message)
}

/// For each of the `wanted` fields, the index of the `given` name that fills it, or `None` for NULL.
/// `parent` names the struct that has the fields, unless they are a table's columns.
pub fn match_fields(
    given: &[&str],
    wanted: &[FieldRef],
    matching: FieldMatch,
    parent: Option<&str>,
) -> Result<Vec<Option<usize>>> {
    let owner = parent.map_or("The table".to_owned(), |path| format!("The column {path}"));
    let is_generated =
        given.iter().zip(1..).all(|(name, position)| *name == format!("col{position}"));
    let by_position = matching == FieldMatch::Position
        || matching == FieldMatch::NameUnlessGenerated && is_generated;
    if given.len() > wanted.len() && parent.is_none() || by_position && given.len() != wanted.len()
    {
        let condition = match (parent, given.len() > wanted.len()) {
            (None, true) => "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
            (None, false) => "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
            (_, true) => "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_STRUCT_FIELDS",
            (_, false) => "INCOMPATIBLE_DATA_FOR_TABLE.STRUCT_MISSING_FIELDS",
        };
        let names = wanted.iter().map(|field| field.name()).join(", ");
        let message = format!("{owner} takes ({names}), and the query has ({}).", given.join(", "));
        return Err(SparkError::new(condition, message));
    }
    if by_position {
        return Ok((0..given.len()).map(Some).collect());
    }
    let position = |field: &FieldRef| {
        let name = field.name();
        match given.iter().positions(|other| same_name(other, name)).at_most_one() {
            Ok(None) if matching != FieldMatch::NameOrNull => Err(incompatible(
                "CANNOT_FIND_DATA",
                format!("{owner} needs a value for `{name}`."),
            )),
            Ok(position) => Ok(position),
            Err(_) => Err(incompatible(
                "AMBIGUOUS_COLUMN_NAME",
                format!("{owner} is given more than one value for `{name}`."),
            )),
        }
    };
    let positions: Vec<_> = wanted.iter().map(position).try_collect()?;
    match (0..given.len()).find(|position| !positions.contains(&Some(*position))) {
        Some(extra) => Err(incompatible(
            if parent.is_some() { "EXTRA_STRUCT_FIELDS" } else { "EXTRA_COLUMNS" },
            format!("{owner} has no `{}`.", given[extra]),
        )),
        None => Ok(positions),
    }
}

/// The length of a `CHAR` or `VARCHAR` field, and the function that brings a string to it.
fn length_rule(field: &Field) -> Option<(i32, &'static str)> {
    let rule = |(kind, function)| Some((field.metadata().get(kind)?.parse().ok()?, function));
    [("char", "rpad"), ("varchar", "left")].into_iter().find_map(rule)
}

/// Whether any part of the type has a length or is `NOT NULL`.
fn has_rules(declared: &DataType) -> bool {
    types::parts(declared).iter().any(|part| {
        length_rule(part).is_some()
            || types::is_struct(declared) && !part.is_nullable()
            || has_rules(part.data_type())
    })
}

impl Assignment {
    /// Stores `value` in a part of this one's column.
    fn of_part(&self, value: Expression, part: &Field, name: &str) -> Expression {
        let path = format!("{}.`{name}`", self.path);
        Self { value, column: part.clone().into(), path, ..*self }.into()
    }

    /// Builds a struct, an array or a map anew, so that each of its parts is assigned by itself.
    fn of_parts(&self, from: &DataType) -> Result<Option<Expression>> {
        let (declared, value) = (self.column.data_type(), self.value.clone());
        let each = |function: &str, value, parameters: &[&str], part: usize| {
            let name = parameters[part];
            let field = Field::clone(&types::parts(declared)[part]).with_nullable(true);
            let body = self.of_part(ExpressionKind::Name(vec![name.into()]).into(), &field, name);
            let parameters = parameters.iter().map(|name| (*name).to_owned()).collect();
            let lambda = ExpressionKind::Lambda { parameters, body: body.into() };
            Expression::call(function, vec![value, lambda.into()], Position::NOWHERE)
        };
        Ok(Some(match (from, declared) {
            (DataType::List(_), DataType::List(_)) => each("transform", value, &["element"], 0),
            (DataType::Map(..), DataType::Map(..)) => {
                let with_keys = each("transform_keys", value, &["key", "value"], 0);
                each("transform_values", with_keys, &["key", "value"], 1)
            }
            _ if types::is_struct(from) && types::is_struct(declared) => self.of_struct(from)?,
            _ => return Ok(None),
        }))
    }

    fn of_struct(&self, from: &DataType) -> Result<Expression> {
        let (given, wanted) = (types::parts(from), types::parts(self.column.data_type()));
        let names = given.iter().map(|field| field.name().as_str()).collect_vec();
        let positions = match_fields(&names, wanted, self.fields, Some(&self.path))?;
        // The fields' own names may repeat.
        let numbered = given.iter().enumerate();
        let numbered =
            numbered.map(|(position, field)| (position.to_string(), field.data_type().clone()));
        let source = self.value.clone().cast(&types::structure(numbered));
        let arguments = wanted.iter().zip(positions).flat_map(|(field, position)| {
            let value = position.map_or(Expression::literal(ScalarValue::Null), |position| {
                let index = Expression::literal(position.to_string()).into();
                ExpressionKind::Extract { base: source.clone().into(), index }.into()
            });
            [Expression::literal(field.name().as_str()), self.of_part(value, field, field.name())]
        });
        let rebuilt = Expression::call("named_struct", arguments.collect(), Position::NOWHERE);
        compose("CASE WHEN :a IS NOT NULL THEN :b END", [self.value.clone(), rebuilt])
    }
}

impl Analyser<'_> {
    pub(super) fn assigned(&mut self, assignment: &Assignment, names: Names) -> Result<Typed> {
        let Assignment { column, path, policy, .. } = assignment;
        let (context, to) = (self.context, types::plain(column.data_type()));
        let mut value = self.expression(&assignment.value, names)?.value;
        if value.data_type != to || has_rules(column.data_type()) {
            value = match assignment.of_parts(&value.data_type)? {
                Some(rebuilt) => self.expression(&rebuilt, names)?.value,
                None => policy.cast(&context, value, &to, path)?,
            };
        }
        if let Some((length, function)) = length_rule(column) {
            let trimmed = self.builtin("rtrim", vec![value.repeated()?])?;
            let given = self.builtin("length", vec![trimmed])?;
            let is_long = ops::binary(&context, ops::BinaryOp::Gt, given, Typed::literal(length))?;
            let message = format!("The column {path} takes at most {length} characters.");
            value = Violation::Length.check(&context, value, is_long, &message)?;
            value = self.builtin(function, vec![value, Typed::literal(length)])?;
        }
        if !column.is_nullable() {
            let (is_null, message) =
                (ops::is_null(value.repeated()?), format!("The column {path} takes no NULL."));
            value = Violation::Null.check(&context, value, is_null, &message)?;
        }
        Ok(value)
    }
}

impl Expression {
    /// The value as `column` stores it. `fields` pairs the fields of its structs with the column's.
    pub fn assigned(self, column: &FieldRef, policy: StorePolicy, fields: FieldMatch) -> Self {
        let (path, column) = (format!("`{}`", column.name()), column.clone());
        Assignment { value: self, column, path, policy, fields }.into()
    }
}
