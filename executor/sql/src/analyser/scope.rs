//! The names that users give columns, and how a name finds its column.

use arrow::datatypes::DataType;
use datafusion_expr::Expr;
use firesteel_functions::Typed;
use itertools::Itertools;

use super::{Resolved, build};
use crate::{Result, SqlError};

#[derive(Debug, Clone)]
pub struct Attribute {
    pub name: String,
    /// The alias of the table that it comes from.
    pub qualifier: Option<String>,
    /// Its unique name in the plan.
    pub column: String,
    pub data_type: DataType,
    /// A key of a `USING` join, which only its qualifier still reaches.
    pub hidden: bool,
}

impl Attribute {
    pub fn expr(&self) -> Expr {
        build::column(&self.column)
    }

    /// Always nullable, because an outer join or a grouping set above it may make it so.
    pub fn value(&self) -> Typed {
        Typed::new(self.expr(), self.data_type.clone(), true)
    }

    pub fn is_from(&self, table: &str) -> bool {
        self.qualifier.as_ref().is_some_and(|qualifier| same_name(qualifier, table))
    }

    fn quoted(&self, qualified: bool) -> String {
        quote(self.qualifier.iter().filter(|_| qualified).chain([&self.name]))
    }
}

impl Resolved {
    /// Leaves the plan with exactly the columns that `*` gives, in their order.
    pub fn visible(self) -> Result<Self> {
        let Self { mut plan, mut attributes } = self;
        attributes.retain(|attribute| !attribute.hidden);
        let exprs: Vec<_> = attributes.iter().map(Attribute::expr).collect();
        if exprs != build::columns(&plan) {
            plan = build::project(plan, exprs)?;
        }
        Ok(Self { plan, attributes })
    }
}

pub fn same_name(a: &str, b: &str) -> bool {
    match a.is_ascii() && b.is_ascii() {
        true => a.eq_ignore_ascii_case(b),
        false => a.to_lowercase() == b.to_lowercase(),
    }
}

pub fn quote<'a>(parts: impl IntoIterator<Item = &'a String>) -> String {
    parts.into_iter().map(|part| format!("`{}`", part.replace('`', "``"))).join(".")
}

/// The column that a dotted name starts with, and the parts left over, which name struct fields.
pub fn find<'a>(
    attributes: &'a [Attribute],
    parts: &'a [String],
) -> Result<Option<(&'a Attribute, &'a [String])>> {
    let matching = |wanted: &dyn Fn(&Attribute) -> bool| -> Vec<_> {
        attributes.iter().filter(|attribute| wanted(attribute)).collect()
    };
    let (mut found, mut used) = (Vec::new(), 2);
    if let [table, name, ..] = parts {
        found = matching(&|column| same_name(&column.name, name) && column.is_from(table));
    }
    if found.is_empty() {
        (found, used) =
            (matching(&|column| !column.hidden && same_name(&column.name, &parts[0])), 1);
    }
    if !found.iter().map(|attribute| &attribute.column).all_equal() {
        let candidates = found.iter().map(|attribute| attribute.quoted(true)).sorted();
        return Err(ambiguous(parts, candidates));
    }
    Ok(found.first().map(|attribute| (*attribute, &parts[used..])))
}

pub fn ambiguous(parts: &[String], mut candidates: impl Iterator<Item = String>) -> SqlError {
    let (name, candidates) = (quote(parts), candidates.join(", "));
    let message = format!("Reference {name} is ambiguous, could be: [{candidates}].");
    SqlError::new("AMBIGUOUS_REFERENCE", message)
}

/// The error for a name that no column has, with the five names nearest to it.
pub fn unresolved(parts: &[String], attributes: &[Attribute]) -> SqlError {
    let name = quote(parts);
    let message = format!("A column with name {name:.200} cannot be resolved.");
    if attributes.is_empty() {
        return SqlError::new("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", message);
    }
    let wanted = format!("{name:.200}").to_lowercase();
    let nearest = attributes
        .iter()
        .map(|attribute| attribute.quoted(parts.len() > 1))
        .unique()
        .sorted_by_cached_key(|candidate| strsim::levenshtein(&candidate.to_lowercase(), &wanted))
        .take(5)
        .join(", ");
    let message = format!("{message} Did you mean one of the following? [{nearest}].");
    SqlError::new("UNRESOLVED_COLUMN.WITH_SUGGESTION", message)
}
