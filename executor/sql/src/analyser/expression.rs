//! Resolves expressions: their names, their types, and the text that Spark would name them by.

use std::fmt::Write;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion_common::{Column, ScalarValue};
use datafusion_expr::{Expr, Operator};
use firesteel_functions::interval::IntervalType;
use firesteel_functions::{Context, Typed, cast, ops, text, try_cast, types};
use itertools::Itertools;

use super::scope::{self, Attribute, same_name};
use super::{Analyser, build};
use crate::tree::{Expression, ExpressionKind, Logical};
use crate::{Position, Result, SqlError};

/// A resolved expression.
#[derive(Debug, Clone)]
pub struct Term {
    pub value: Typed,
    /// How it reads as part of a generated column name.
    pub text: String,
    /// The name that it gives a column, where that is not its text.
    pub name: Option<String>,
}

impl Term {
    pub fn new(value: Typed, text: String) -> Self {
        Self { value, text, name: None }
    }

    pub fn named(value: Typed, name: &str) -> Self {
        Self { value, text: name.to_owned(), name: Some(name.to_owned()) }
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

    fn item(&self, parts: &[String]) -> Result<Option<&'a Term>> {
        let has_name = |item: &&Term| same_name(item.column_name(), &parts[0]);
        let found: Vec<_> = self.items.iter().filter(has_name).collect();
        if found.iter().map(|item| &item.value).all_equal() {
            return Ok(found.first().copied());
        }
        Err(scope::ambiguous(parts, found.iter().map(|item| format!("`{}`", item.column_name()))))
    }
}

impl Analyser<'_> {
    pub(super) fn expression(&mut self, expression: &Expression, names: Names) -> Result<Term> {
        self.node(expression.at, |analyser| analyser.term(expression, names))
    }

    /// A `*` among them stands for its columns.
    pub(super) fn expressions(&mut self, list: &[Expression], names: Names) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        for expression in list {
            match &expression.kind {
                ExpressionKind::Star { qualifier, except } => terms.extend(
                    self.node(expression.at, |analyser| analyser.star(qualifier, except, names))?,
                ),
                _ => terms.push(self.expression(expression, names)?),
            }
        }
        Ok(terms)
    }

    pub(super) fn condition(&mut self, condition: &Expression, names: Names) -> Result<Expr> {
        let value = self.expression(condition, names)?.value;
        let checked = ops::condition(&self.context, value);
        Ok(checked.map_err(|error| SqlError::from(error).or_at(condition.at))?.expr)
    }

    fn term(&mut self, expression: &Expression, names: Names) -> Result<Term> {
        let context = self.context;
        match &expression.kind {
            ExpressionKind::Literal(value) => self.literal(value.clone()),
            ExpressionKind::TypedLiteral { data_type, text } => self.typed_literal(data_type, text),
            ExpressionKind::Name(parts) => self.name(parts, names, expression.at),
            ExpressionKind::Star { .. } => {
                Err(SqlError::new("INVALID_USAGE_OF_STAR_OR_REGEX", "A * cannot stand here."))
            }
            ExpressionKind::Alias { value, names: aliases } => match &aliases[..] {
                [alias] => {
                    let term = self.expression(value, names)?;
                    Ok(Term {
                        name: Some(alias.clone()),
                        text: format!("{} AS {alias}", term.text),
                        ..term
                    })
                }
                _ => Err(SqlError::new(
                    "MULTI_ALIAS_WITHOUT_GENERATOR",
                    "Only a generator such as explode takes several aliases.",
                )),
            },
            ExpressionKind::Call(call) => self.call(call, names, expression.at),
            ExpressionKind::Logical { operator, operands } => {
                self.logical(*operator, operands, names)
            }
            ExpressionKind::Cast { value, to, or_null } => {
                let Term { value: from, text, name } = self.expression(value, names)?;
                let (value_cast, keyword) = match or_null {
                    true => (try_cast(&context, from, to)?, "TRY_CAST"),
                    false => (cast(&context, from, to)?, "CAST"),
                };
                let text = format!("{keyword}({text} AS {})", types::sql(to));
                let name = name.filter(|_| matches!(value.kind, ExpressionKind::Name(_)));
                Ok(Term { value: value_cast, text, name })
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
                Ok(Term::new(ops::subscript(&context, base.value, index.value)?, text))
            }
            ExpressionKind::ScalarSubquery(query) => self.scalar_subquery(query, names),
            ExpressionKind::Exists(query) => self.exists(query, names),
            ExpressionKind::InSubquery { values, query } => self.in_subquery(values, query, names),
        }
    }

    fn literal(&self, value: ScalarValue) -> Result<Term> {
        let shown = || -> Result<String> {
            Ok(text::to_strings(&value.to_array()?, self.context.zone)?.value(0).to_owned())
        };
        let data_type = value.data_type();
        let text = match &value {
            _ if value.is_null() => "NULL".to_owned(),
            ScalarValue::Utf8View(Some(text)) => text.clone(),
            ScalarValue::BinaryView(Some(bytes)) => {
                format!("X'{}'", bytes.iter().map(|byte| format!("{byte:02X}")).join(""))
            }
            _ if data_type.is_integer() => value.to_string(),
            _ if data_type.is_temporal() && IntervalType::of(&data_type).is_none() => {
                format!("{} '{}'", types::sql(&data_type), shown()?)
            }
            _ => shown()?,
        };
        Ok(Term::new(Typed::literal(value), text))
    }

    fn typed_literal(&self, data_type: &DataType, text: &str) -> Result<Term> {
        let context = Context { ansi: true, ..self.context };
        match try_cast(&context, Typed::literal(text), data_type)?.constant()? {
            Some(value) if !value.is_null() => self.literal(value),
            _ => {
                let name = types::sql(data_type);
                let message =
                    format!("The value of the typed literal \"{name}\" is invalid: '{text}'.");
                Err(SqlError::new("INVALID_TYPED_LITERAL", message))
            }
        }
    }

    fn name(&mut self, parts: &[String], names: Names, at: Position) -> Result<Term> {
        let column = scope::find(names.columns, parts);
        let item_first = match (names.precedence, &column) {
            (_, Ok(None)) => true,
            (Precedence::Column, _) => false,
            (Precedence::Key(keys), Ok(Some((column, _)))) => {
                !keys.iter().any(|key| key.value.expr == column.expr())
            }
            _ => true,
        };
        // A qualified column is never taken for a field of an item.
        let qualified = matches!(column, Ok(Some((_, fields))) if fields.len() + 1 < parts.len());
        let item = if item_first && !qualified { names.item(parts)? } else { None };
        let outer = self.environment.outer.last().map_or(&[][..], Vec::as_slice);
        let (value, fields) = if let Some(item) = item {
            self.count_nodes(build::size(&item.value.expr))?;
            (item.value.clone(), parts.len() - 1)
        } else if let Some((column, fields)) = column? {
            (column.value(), fields.len())
        } else if let Some((column, fields)) = scope::find(outer, parts)? {
            let field = Arc::new(Field::new(&column.column, column.data_type.clone(), true));
            let expr = Expr::OuterReferenceColumn(field, Column::new_unqualified(&column.column));
            (Typed { expr, ..column.value() }, fields.len())
        } else if let [name] = parts
            && ["current_date", "current_timestamp"].iter().any(|known| same_name(name, known))
        {
            return self.expression(&Expression::call(&name.to_lowercase(), Vec::new(), at), names);
        } else if let [name] = parts
            && same_name(name, "grouping__id")
        {
            return Ok(Term::named(self.grouping_id(Vec::new(), at), name));
        } else {
            return Err(scope::unresolved(parts, names.columns));
        };
        let (column, fields) = parts.split_at(parts.len() - fields);
        let base = Term::named(value, &column[column.len() - 1]);
        fields.iter().try_fold(base, |base, field| self.field(base, field))
    }

    fn field(&self, base: Term, field: &str) -> Result<Term> {
        let value = ops::field(&self.context, base.value, field)?;
        Ok(Term { value, text: format!("{}.{field}", base.text), name: Some(field.to_owned()) })
    }

    fn star(
        &mut self,
        qualifier: &[String],
        except: &[Vec<String>],
        names: Names,
    ) -> Result<Vec<Term>> {
        let mut columns: Vec<_> = match qualifier {
            [] => names.columns.iter().filter(|column| !column.hidden).cloned().collect(),
            [table] => {
                names.columns.iter().filter(|column| column.is_from(table)).cloned().collect()
            }
            _ => Vec::new(),
        };
        if columns.is_empty() {
            return self.struct_star(qualifier, except, names);
        }
        // The keys of a USING join come first.
        columns.sort_by_key(|column| !column.hidden);
        for parts in except {
            let found = scope::find(&columns, parts)?;
            let (column, fields) = found.ok_or_else(|| scope::unresolved(parts, &columns))?;
            if !fields.is_empty() {
                return Err(SqlError::unsupported("a struct's field in * EXCEPT"));
            }
            let unwanted = column.column.clone();
            columns.retain(|column| column.column != unwanted);
        }
        self.nodes += columns.len();
        Ok(columns.iter().map(|column| Term::named(column.value(), &column.name)).collect())
    }

    fn struct_star(
        &self,
        parts: &[String],
        except: &[Vec<String>],
        names: Names,
    ) -> Result<Vec<Term>> {
        let found = if parts.is_empty() { None } else { scope::find(names.columns, parts)? };
        let Some((column, path)) = found else {
            let star = parts.iter().map(String::as_str).chain(["*"]).join(".");
            let message = format!("{star} matches no table or struct.");
            return Err(SqlError::new("CANNOT_RESOLVE_STAR_EXPAND", message));
        };
        let base = Term::named(column.value(), &column.name);
        let base = path.iter().try_fold(base, |base, field| self.field(base, field))?;
        match &base.value.data_type {
            _ if !except.is_empty() => Err(SqlError::unsupported("EXCEPT after a struct's *")),
            data_type @ DataType::Struct(fields) if IntervalType::of(data_type).is_none() => {
                fields.iter().map(|field| self.field(base.clone(), field.name())).collect()
            }
            _ => Err(SqlError::plain(format!("{} is not a struct, so it has no *.", base.text))),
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
        let mut text = "(".repeat(operands.len() - 1);
        let mut exprs = Vec::new();
        for operand in operands {
            let term = self.expression(operand, names)?;
            let _ = match exprs.is_empty() {
                true => write!(text, "{}", term.text),
                false => write!(text, " {operator} {})", term.text),
            };
            // The operator's own builder decides which types it takes.
            let probe = Typed::new(Expr::default(), term.value.data_type.clone(), true);
            ops::binary(&self.context, combine, probe, Typed::literal(true))
                .map_err(|error| SqlError::from(error).or_at(operand.at))?;
            exprs.push(cast(&self.context, term.value, &DataType::Boolean)?.expr);
        }
        let expr = build::balanced(operator, exprs).unwrap_or_default();
        Ok(Term::new(Typed::new(expr, DataType::Boolean, true), text))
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
