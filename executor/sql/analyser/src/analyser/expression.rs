//! Resolves expressions: their types, and the text that Spark would name them by.

use std::fmt::Write;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, Operator};
use firesteel_functions::{Shape, Typed, cast, ops, try_cast, types};

use super::scope::{self, Attribute};
use super::{Analyser, build};
use crate::tree::{Expression, ExpressionKind, Logical};
use crate::{Position, Result, SparkError};

/// A resolved expression.
#[derive(Debug, Clone)]
pub struct Term {
    pub value: Typed,
    /// How it reads as part of a generated column name.
    pub text: String,
    /// The name that it gives a column, where that is not its text.
    pub name: Option<String>,
    /// Those of the column that it is, if it is just that.
    pub qualifier: Option<String>,
    pub lineage: Option<Arc<scope::Lineage>>,
}

impl Term {
    pub fn new(value: Typed, text: String) -> Self {
        Self { value, text, name: None, qualifier: None, lineage: None }
    }

    pub fn named(value: Typed, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::new(value, name.to_owned()) }
    }

    pub fn column_name(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.text)
    }
}

/// What an expression may refer to and hold.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub columns: &'a [Attribute],
    /// The items of the `SELECT` that can be reached by name.
    pub items: &'a [Term],
    pub precedence: Precedence<'a>,
    /// For errors.
    pub clause: &'static str,
    pub aggregates: bool,
    pub windows: bool,
}

/// Which wins when a column and an item have the same name.
#[derive(Clone, Copy)]
pub enum Precedence<'a> {
    Column,
    Item,
    /// The column, if it is one of these grouping keys.
    Key(&'a [Term]),
}

impl<'a> Names<'a> {
    /// Only the columns, with no aggregate or window function.
    pub fn of(columns: &'a [Attribute], clause: &'static str) -> Self {
        let precedence = Precedence::Column;
        Self { columns, items: &[], precedence, clause, aggregates: false, windows: false }
    }
}

/// Where a query has an expression, for the errors that its rows may raise.
pub fn origin(text: &str, at: Position) -> String {
    if at == Position::NOWHERE { format!("{text:.200}") } else { format!("{text:.200}, at {at}") }
}

impl Analyser<'_> {
    pub(super) fn expression(&mut self, expression: &Expression, names: Names) -> Result<Term> {
        self.node(expression.at, |analyser| analyser.term(expression, names))
    }

    /// A `*` among them stands for its columns.
    pub(super) fn expressions(&mut self, list: &[Expression], names: Names) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        for expression in list {
            let columns = match &expression.kind {
                ExpressionKind::Star { qualifier, except } => {
                    self.node(expression.at, |analyser| analyser.star(qualifier, except, names))?
                }
                ExpressionKind::OfFrame { plan_id, parts } if parts.is_empty() => {
                    names.of_whole_frame(*plan_id)?
                }
                ExpressionKind::Regex(pattern) => names.matching(pattern)?,
                _ => {
                    terms.push(self.expression(expression, names)?);
                    continue;
                }
            };
            self.count_nodes(columns.len())?;
            terms.extend(columns);
        }
        Ok(terms)
    }

    pub(super) fn condition(&mut self, condition: &Expression, names: Names) -> Result<Expr> {
        let value = self.expression(condition, names)?.value;
        let checked = ops::condition(&self.context, value);
        Ok(checked.map_err(|error| SparkError::from(error).or_at(condition.at))?.expr)
    }

    fn term(&mut self, expression: &Expression, names: Names) -> Result<Term> {
        let context = self.context;
        match &expression.kind {
            ExpressionKind::Literal(value) => self.literal(value.clone()),
            ExpressionKind::TypedLiteral { data_type, text } => self.typed_literal(data_type, text),
            ExpressionKind::Name(parts) => self.name(parts, names, expression.at),
            ExpressionKind::OfFrame { plan_id, parts } if !parts.is_empty() => {
                self.of_frame(*plan_id, parts, names)
            }
            ExpressionKind::Column(index) => {
                let column = names.columns.iter().filter(|column| !column.hidden).nth(*index);
                column
                    .map(Attribute::term)
                    .ok_or_else(|| SparkError::plain(format!("There is no column {index}.")))
            }
            ExpressionKind::Replacing(index, value) => {
                let old =
                    self.expression(&ExpressionKind::Column(*index).at(expression.at), names)?;
                let mut value = self.expression(value, names)?.value;
                value.shape = Shape {
                    nullable: value.shape.nullable && old.value.shape.nullable,
                    ..old.value.shape
                };
                Ok(Term { value, ..old })
            }
            ExpressionKind::Declared { value, metadata, shape } => {
                let mut term = self.expression(value, names)?;
                term.value.shape = Shape {
                    metadata: metadata.clone(),
                    ..shape.clone().unwrap_or(term.value.shape)
                };
                Ok(term)
            }
            ExpressionKind::Assigned(assignment) => {
                Ok(Term::new(self.assigned(assignment, names)?, assignment.path.clone()))
            }
            ExpressionKind::Failure { condition, message } => {
                Ok(Term::new(ops::failure(condition, message)?, condition.to_string()))
            }
            ExpressionKind::UpdateField { base, path, value } => {
                let (base, value) = (
                    self.expression(base, names)?,
                    value.as_ref().map(|value| self.expression(value, names)).transpose()?,
                );
                let change = value
                    .as_ref()
                    .map_or("dropfield()".to_owned(), |term| format!("WithField({})", term.text));
                let text = format!("update_fields({}, {change})", base.text);
                Ok(Term::new(
                    self.update_field(base.value, path, value.map(|term| term.value))?,
                    text,
                ))
            }
            ExpressionKind::Lambda { .. } => Err(SparkError::new(
                "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION",
                "A lambda cannot stand here.",
            )),
            ExpressionKind::Named { name, .. } => Err(SparkError::new(
                "NAMED_PARAMETERS_NOT_SUPPORTED",
                format!("This function takes no argument by name, such as `{name}`."),
            )),
            ExpressionKind::TableArgument(_) => {
                Err(SparkError::unsupported("a table argument outside a Python table function"))
            }
            ExpressionKind::Star { .. }
            | ExpressionKind::OfFrame { .. }
            | ExpressionKind::Regex(_) => {
                Err(SparkError::new("INVALID_USAGE_OF_STAR_OR_REGEX", "A * cannot stand here."))
            }
            ExpressionKind::Alias { value, names: aliases } => match &aliases[..] {
                [alias] => {
                    let term = self.expression(value, names)?;
                    let text = format!("{} AS {}", term.text, types::quoted_if_needed(alias));
                    Ok(Term { name: Some(alias.clone()), ..Term::new(term.value, text) })
                }
                _ => Err(SparkError::new(
                    "MULTI_ALIAS_WITHOUT_GENERATOR",
                    "Only a generator such as explode takes several aliases.",
                )),
            },
            ExpressionKind::Call(call) => self.call(call, names, expression.at),
            ExpressionKind::Logical { operator, operands } => {
                self.logical(*operator, operands, names)
            }
            ExpressionKind::Cast { value, to, or_null } => {
                let Term { value: from, text, name, .. } = self.expression(value, names)?;
                let (value_cast, keyword) = match or_null {
                    true => (try_cast(&context, from, to)?, "TRY_CAST"),
                    false => (cast(&context, from, to)?, "CAST"),
                };
                let text = if types::parts(to).is_empty() {
                    format!("{keyword}({text} AS {})", types::sql(to))
                } else {
                    text
                };
                let name = name.filter(|_| !matches!(value.kind, ExpressionKind::Extract { .. }));
                let mut value = value_cast.placed(|| origin(&text, expression.at));
                value.shape = Shape::new(value.shape.nullable);
                if to.is_integer() && value.expr.as_literal().is_some() {
                    // Beside a decimal, only a bare literal counts by its digits.
                    value.expr = datafusion_expr::cast(value.expr, to.clone());
                }
                Ok(Term { name, ..Term::new(value, text) })
            }
            ExpressionKind::Case { branches, otherwise } => {
                self.case(branches, otherwise.as_deref(), names)
            }
            ExpressionKind::Extract { base, index } => {
                let (base, index) = (self.expression(base, names)?, self.expression(index, names)?);
                if let Expr::Literal(ScalarValue::Utf8View(Some(field)), _) = &index.value.expr {
                    return Ok(Term { name: None, ..self.field(base, field)? });
                }
                let text = format!("{}[{}]", base.text, index.text);
                let value = ops::subscript(&context, base.value, index.value)?;
                Ok(Term::new(value.placed(|| origin(&text, expression.at)), text))
            }
            ExpressionKind::ScalarSubquery(query) => self.scalar_subquery(query, names),
            ExpressionKind::Exists(query) => self.exists(query, names),
            ExpressionKind::InSubquery { values, query } => self.in_subquery(values, query, names),
        }
    }

    fn logical(
        &mut self,
        operator: Logical,
        operands: &[Expression],
        names: Names,
    ) -> Result<Term> {
        let (operator, combine) = match operator {
            Logical::And => (Operator::And, ops::BinaryOp::And),
            Logical::Or => (Operator::Or, ops::BinaryOp::Or),
        };
        let (mut exprs, mut texts, mut nullable) = (Vec::new(), Vec::new(), false);
        for operand in operands {
            let term = self.expression(operand, names)?;
            nullable |= term.value.shape.nullable;
            texts.push(term.text);
            // The operator's own builder decides which types it takes.
            let probe = Typed::new(Expr::default(), term.value.data_type.clone(), true);
            ops::binary(&self.context, combine, probe, Typed::literal(true))
                .map_err(|error| SparkError::from(error).or_at(operand.at))?;
            exprs.push(cast(&self.context, term.value, &DataType::Boolean)?.expr);
        }
        let expr = build::balanced(operator, exprs).unwrap_or_default();
        Ok(Term::new(Typed::new(expr, DataType::Boolean, nullable), paired(&texts, operator)))
    }

    fn case(
        &mut self,
        branches: &[(Expression, Expression)],
        otherwise: Option<&Expression>,
        names: Names,
    ) -> Result<Term> {
        let (mut text, mut values) = ("CASE".to_owned(), Vec::new());
        for (condition, result) in branches {
            let (condition, result) =
                (self.expression(condition, names)?, self.expression(result, names)?);
            let _ = write!(text, " WHEN {} THEN {}", condition.text, result.text);
            values.push((condition.value, result.value));
        }
        let otherwise = otherwise.map(|result| self.expression(result, names)).transpose()?;
        if let Some(result) = &otherwise {
            let _ = write!(text, " ELSE {}", result.text);
        }
        let value = ops::case(&self.context, values, otherwise.map(|result| result.value))?;
        Ok(Term::new(value, text + " END"))
    }
}

/// Spark's parser makes a balanced tree of a chain.
fn paired(texts: &[String], operator: Operator) -> String {
    match texts.split_at(texts.len().div_ceil(2)) {
        (only, []) => only.concat(),
        (left, right) => {
            format!("({} {operator} {})", paired(left, operator), paired(right, operator))
        }
    }
}
