//! The names that users give columns, and how a name finds its column.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_expr::Expr;
use firesteel_functions::types::same_name;
use firesteel_functions::{Shape, Typed};
use itertools::Itertools;

use super::expression::Term;
use super::{Resolved, build};
use crate::{Result, SparkError};

/// The hidden column that says which file a row comes from.
pub const FILE_METADATA: &str = "_metadata";

/// A column as users see it, with the plan's column that holds its values.
#[derive(Debug, Clone)]
pub struct Attribute {
    pub name: String,
    /// The alias of the table that it comes from.
    pub qualifier: Option<String>,
    /// Its unique name in the plan.
    pub column: String,
    pub data_type: DataType,
    pub shape: Shape,
    /// Whether `*` leaves it out.
    pub hidden: bool,
    /// Hidden by a projection, and found only where no other column has its name.
    pub dropped: bool,
    /// A key that a `USING` join has hidden. Only its qualifier or its DataFrame reaches it, even
    /// above the projections of a DataFrame.
    pub is_join_key: bool,
    pub lineage: Option<Arc<Lineage>>,
}

/// The DataFrames that have had a column, latest first, and what each called it.
#[derive(Debug)]
pub struct Lineage {
    pub plan_id: i64,
    pub name: String,
    pub qualifier: Option<String>,
    /// Its index among the columns that the DataFrame shows, unless it is hidden there.
    pub position: Option<usize>,
    /// How many columns the DataFrame shows.
    pub width: usize,
    pub earlier: Option<Arc<Self>>,
}

/// A long chain would otherwise be dropped by recursion, on any thread.
impl Drop for Lineage {
    fn drop(&mut self) {
        let mut next = self.earlier.take();
        while let Some(mut lineage) = next.and_then(Arc::into_inner) {
            next = lineage.earlier.take();
        }
    }
}

impl Attribute {
    pub fn expr(&self) -> Expr {
        build::column(&self.column)
    }

    pub fn value(&self) -> Typed {
        Typed { expr: self.expr(), data_type: self.data_type.clone(), shape: self.shape.clone() }
    }

    pub fn term(&self) -> Term {
        Term {
            qualifier: self.qualifier.clone(),
            lineage: self.lineage.clone(),
            ..Term::named(self.value(), &self.name)
        }
    }

    /// What the column was in the DataFrame `plan_id`, and how many DataFrames ago that was.
    pub fn in_frame(&self, plan_id: i64) -> impl Iterator<Item = (usize, &Lineage)> {
        let all =
            std::iter::successors(self.lineage.as_deref(), |lineage| lineage.earlier.as_deref());
        // A DataFrame is made after those that it builds on.
        all.take_while(move |lineage| lineage.plan_id >= plan_id)
            .enumerate()
            .filter(move |(_, lineage)| lineage.plan_id == plan_id)
    }

    pub fn is_file_metadata(&self) -> bool {
        self.hidden && self.name == FILE_METADATA
    }

    /// Whether `table.name` reaches it.
    pub fn is_in(&self, table: &str) -> bool {
        (!self.dropped || self.is_join_key)
            && self.qualifier.as_ref().is_some_and(|qualifier| same_name(qualifier, table))
    }

    fn quoted(&self, qualified: bool) -> String {
        quote(self.qualifier.iter().filter(|_| qualified).chain([&self.name]))
    }
}

impl Resolved {
    /// As [`Self::visible`] under the name of a table, but the metadata of files stays within reach.
    pub fn aliased(mut self, name: &str, columns: &[String]) -> Result<Self> {
        let files =
            self.attributes.extract_if(.., |column| column.is_file_metadata()).collect_vec();
        self.attributes.retain(|column| !column.hidden);
        let mut rows = if files.is_empty() { self.visible()? } else { self };
        super::table::rename(&mut rows.attributes, name, columns)?;
        rows.attributes.extend(files.into_iter().map(|column| Attribute {
            qualifier: Some(name.to_owned()),
            dropped: false,
            ..column
        }));
        Ok(rows)
    }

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
    // A database and a catalog may stand before the table.
    for (skipped, pair) in parts.windows(2).enumerate().take(3) {
        let is_column = || attributes.iter().any(|column| same_name(&column.name, &parts[0]));
        if found.is_empty() && (skipped == 0 || !is_column()) {
            found = matching(&|column| same_name(&column.name, &pair[1]) && column.is_in(&pair[0]));
            found = found.into_iter().min_set_by_key(|column| column.dropped);
            used = skipped + 2;
        }
    }
    if found.is_empty() {
        (found, used) =
            (matching(&|column| !column.hidden && same_name(&column.name, &parts[0])), 1);
    }
    if found.is_empty() && same_name(&parts[0], FILE_METADATA) {
        found = matching(&Attribute::is_file_metadata);
    }
    if found.is_empty() {
        let mut dropped = attributes.iter().filter(|column| column.dropped && !column.is_join_key);
        found.extend(dropped.find(|column| same_name(&column.name, &parts[0])));
    }
    if !found.iter().map(|attribute| &attribute.column).all_equal() {
        let candidates = found.iter().map(|attribute| attribute.quoted(true)).sorted();
        return Err(ambiguous(parts, candidates));
    }
    Ok(found.first().map(|attribute| (*attribute, &parts[used..])))
}

/// As [`find`], for a name as the DataFrame `plan_id` has it. In a self-join, the nearer side wins.
pub fn find_in_frame<'a>(
    attributes: &'a [Attribute],
    plan_id: i64,
    parts: &'a [String],
) -> Result<Option<(&'a Attribute, &'a [String])>> {
    let used = |lineage: &Lineage| match parts {
        [table, name, ..]
            if lineage.qualifier.as_ref().is_some_and(|qualifier| same_name(qualifier, table))
                && same_name(&lineage.name, name) =>
        {
            Some(2)
        }
        _ => (lineage.position.is_some() && same_name(&lineage.name, &parts[0])).then_some(1),
    };
    let found = attributes.iter().filter_map(|column| {
        column.in_frame(plan_id).find_map(|(depth, lineage)| Some((column, depth, used(lineage)?)))
    });
    let nearest =
        found.min_set_by_key(|(column, depth, _)| (column.dropped, *depth, column.hidden));
    if !nearest.iter().map(|(column, ..)| &column.column).all_equal() {
        let message = format!(
            "The column {} is ambiguous. Give each side of a self-join an alias.",
            quote(parts)
        );
        return Err(SparkError::new("AMBIGUOUS_COLUMN_REFERENCE", message));
    }
    Ok(nearest.first().map(|(column, _, used)| (*column, &parts[*used..])))
}

pub fn ambiguous(parts: &[String], mut candidates: impl Iterator<Item = String>) -> SparkError {
    let (name, candidates) = (quote(parts), candidates.join(", "));
    let message = format!("Reference {name} is ambiguous, could be: [{candidates}].");
    SparkError::new("AMBIGUOUS_REFERENCE", message)
}

/// The error for a name that no column has, with the five names nearest to it.
pub fn unresolved(parts: &[String], attributes: &[Attribute]) -> SparkError {
    let name = quote(parts);
    let message = format!("A column with name {name:.200} cannot be resolved.");
    if attributes.is_empty() {
        return SparkError::new("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", message)
            .with_parameter("objectName", name);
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
    SparkError::new("UNRESOLVED_COLUMN.WITH_SUGGESTION", message)
        .with_parameter("objectName", name)
        .with_parameter("proposal", nearest)
}

/// Whether the error is for a name that may resolve once scans show their files' metadata.
pub fn asks_for_file_metadata(error: &SparkError) -> bool {
    let mut parts = error.parameter("objectName").unwrap_or_default().split('`');
    parts.any(|part| same_name(part, FILE_METADATA))
}
