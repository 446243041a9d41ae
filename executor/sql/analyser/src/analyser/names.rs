//! Resolves the names and the stars in expressions.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion_common::Column;
use datafusion_expr::Expr;
use firesteel_functions::interval::IntervalType;
use firesteel_functions::types::same_name;
use firesteel_functions::{Typed, ops};
use itertools::Itertools;

use super::Analyser;
use super::expression::{Names, Precedence, Term};
use super::scope::{self, Attribute};
use crate::tree::Expression;
use crate::{Position, Result, SparkError};

const WITHOUT_PARENTHESES: [&str; 5] =
    ["current_date", "current_timestamp", "current_user", "session_user", "user"];

/// How a subquery refers to a column of the query around it.
pub fn outer_term(column: &Attribute) -> Term {
    let field = Arc::new(Field::new(&column.column, column.data_type.clone(), true));
    let expr = Expr::OuterReferenceColumn(field, Column::new_unqualified(&column.column));
    Term::named(Typed { expr, ..column.value() }, &column.name)
}

fn not_of_frame(parts: &[String]) -> SparkError {
    let message = format!(
        "The column {} belongs to another DataFrame, or has been replaced since.",
        scope::quote(parts)
    );
    SparkError::new("CANNOT_RESOLVE_DATAFRAME_COLUMN", message)
}

impl<'a> Names<'a> {
    fn item(&self, parts: &[String]) -> Result<Option<&'a Term>> {
        let has_name = |item: &&Term| same_name(item.column_name(), &parts[0]);
        let found: Vec<_> = self.items.iter().filter(has_name).collect();
        if found.iter().map(|item| &item.value).all_equal() {
            return Ok(found.first().copied());
        }
        Err(scope::ambiguous(parts, found.iter().map(|item| format!("`{}`", item.column_name()))))
    }

    /// `df["*"]`
    pub fn of_whole_frame(&self, plan_id: i64) -> Result<Vec<Term>> {
        let found = self.columns.iter().filter_map(|column| {
            let mut shown = column.in_frame(plan_id).filter(|(_, was)| was.position.is_some());
            shown.next().map(|(depth, was)| (column, depth, was))
        });
        // In a self-join, the nearer side wins.
        let nearest = found.clone().min_by_key(|(column, depth, _)| (column.dropped, *depth));
        let missing = || not_of_frame(&["*".to_owned()]);
        let (_, nearest, frame) = nearest.ok_or_else(missing)?;
        let mut columns = vec![None; frame.width];
        for (column, _, was) in found.filter(|(_, depth, _)| *depth == nearest) {
            if let Some(slot) = was.position.and_then(|position| columns.get_mut(position)) {
                slot.get_or_insert(column);
            }
        }
        columns.into_iter().map(|column| column.map(Attribute::term).ok_or_else(missing)).collect()
    }

    pub fn matching(&self, pattern: &str) -> Result<Vec<Term>> {
        let pattern = firesteel_functions::regex::Regex::for_names(pattern)?;
        let matches =
            |column: &&Attribute| !column.hidden && pattern.is_match(&column.name).unwrap_or(false);
        Ok(self.columns.iter().filter(matches).map(Attribute::term).collect())
    }
}

impl Analyser<'_> {
    pub(super) fn name(&mut self, parts: &[String], names: Names, at: Position) -> Result<Term> {
        if let Some(parameter) = self.lambda_parameter(&parts[0]) {
            return parts[1..].iter().try_fold(parameter, |base, field| self.field(base, field));
        }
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
        let (term, fields) = if let Some(item) = item {
            (self.copied(item)?, parts.len() - 1)
        } else if let Some((column, fields)) = column? {
            (column.term(), fields.len())
        } else if let Some((column, fields)) = scope::find(outer, parts)? {
            (outer_term(column), fields.len())
        } else if let [name] = parts
            && WITHOUT_PARENTHESES.iter().any(|known| same_name(name, known))
        {
            return self.expression(&Expression::call(&name.to_lowercase(), Vec::new(), at), names);
        } else if let [name] = parts
            && same_name(name, "grouping__id")
        {
            return Ok(Term::named(self.grouping_id(Vec::new(), at), name));
        } else {
            return Err(scope::unresolved(parts, names.columns));
        };
        self.as_written(term, parts, fields)
    }

    pub(super) fn of_frame(
        &mut self,
        plan_id: i64,
        parts: &[String],
        names: Names,
    ) -> Result<Term> {
        let outer = self.environment.outer.last().map_or(&[][..], Vec::as_slice);
        if let Some((column, fields)) = scope::find_in_frame(names.columns, plan_id, parts)? {
            return self.as_written(column.term(), parts, fields.len());
        }
        match scope::find_in_frame(outer, plan_id, parts)? {
            None if parts[0] == scope::FILE_METADATA => self.name(parts, names, Position::NOWHERE),
            Some((column, fields)) => self.as_written(outer_term(column), parts, fields.len()),
            None if scope::find(names.columns, parts).is_ok_and(|found| found.is_none()) => {
                Err(scope::unresolved(parts, names.columns))
            }
            None => Err(not_of_frame(parts)),
        }
    }

    /// A column, spelt as `parts` spell it, and then the last `fields` of them.
    fn as_written(&self, column: Term, parts: &[String], fields: usize) -> Result<Term> {
        let (spelt, fields) = parts.split_at(parts.len() - fields);
        let name = &spelt[spelt.len() - 1];
        let base = Term { text: name.clone(), name: Some(name.clone()), ..column };
        fields.iter().try_fold(base, |base, field| self.field(base, field))
    }

    pub(super) fn field(&self, base: Term, field: &str) -> Result<Term> {
        let text = match base.value.data_type {
            DataType::Map(..) => format!("{}[{field}]", base.text),
            _ => format!("{}.{field}", base.text),
        };
        Ok(Term {
            name: Some(field.to_owned()),
            ..Term::new(ops::field(&self.context, base.value, field)?, text)
        })
    }

    pub(super) fn star(
        &self,
        qualifier: &[String],
        except: &[Vec<String>],
        names: Names,
    ) -> Result<Vec<Term>> {
        let mut columns: Vec<_> = match qualifier {
            [] => names.columns.iter().filter(|column| !column.hidden).cloned().collect(),
            [table] => names
                .columns
                .iter()
                .filter(|column| !column.is_file_metadata() && column.is_in(table))
                .cloned()
                .collect(),
            _ => Vec::new(),
        };
        if columns.is_empty() && !qualifier.is_empty() {
            return self.struct_star(qualifier, except, names);
        }
        // The hidden keys of a USING join come first.
        columns.sort_by_key(|column| !column.hidden);
        for parts in except {
            let found = scope::find(&columns, parts)?;
            let (column, fields) = found.ok_or_else(|| scope::unresolved(parts, &columns))?;
            if !fields.is_empty() {
                return Err(SparkError::unsupported("a struct's field in * EXCEPT"));
            }
            let unwanted = column.column.clone();
            columns.retain(|column| column.column != unwanted);
        }
        Ok(columns.iter().map(Attribute::term).collect())
    }

    fn struct_star(
        &self,
        parts: &[String],
        except: &[Vec<String>],
        names: Names,
    ) -> Result<Vec<Term>> {
        let Some((column, path)) = scope::find(names.columns, parts)? else {
            let star = parts.iter().map(String::as_str).chain(["*"]).join(".");
            let message = format!("{star} matches no table or struct.");
            return Err(SparkError::new("CANNOT_RESOLVE_STAR_EXPAND", message));
        };
        let base = Term::named(column.value(), &column.name);
        let base = path.iter().try_fold(base, |base, field| self.field(base, field))?;
        match &base.value.data_type {
            _ if !except.is_empty() => Err(SparkError::unsupported("EXCEPT after a struct's *")),
            data_type @ DataType::Struct(fields) if IntervalType::of(data_type).is_none() => {
                fields.iter().map(|field| self.field(base.clone(), field.name())).collect()
            }
            _ => Err(SparkError::plain(format!("{} is not a struct, so it has no *.", base.text))),
        }
    }
}
