//! Guesses at sizes, for the choices that come before a measurement. No answer depends on their
//! numbers.
//!
//! Inner joins do find their keys by [`Estimate::has`]. So the estimate of a node, and of a fragment
//! that is joined, must have exactly its columns, which [`Estimate::keep`] sees to.

mod join;
mod selectivity;

use std::collections::HashMap;

use datafusion_common::ColumnStatistics;
use datafusion_expr::Expr;

use crate::tree::{Name, Op, Scan, Unary};
use selectivity::number;

/// The bytes in a value that nothing is known about.
const UNKNOWN_WIDTH: f64 = 16.0;

#[derive(Clone, Default)]
pub(crate) struct Estimate {
    pub(crate) rows: f64,
    columns: HashMap<Name, ColumnEstimate>,
}

#[derive(Clone, Copy)]
pub(crate) struct ColumnEstimate {
    width: f64,
    /// How many values the column has at its source.
    domain: f64,
    /// How many of them filters on this column have left. There may be fewer rows than that.
    distinct: f64,
    bounds: Option<(f64, f64)>,
}

impl ColumnEstimate {
    fn unknown(rows: f64) -> Self {
        Self { width: UNKNOWN_WIDTH, domain: rows.max(1.0), distinct: rows.max(1.0), bounds: None }
    }

    fn of(statistics: &ColumnStatistics, rows: f64) -> Self {
        let (min, max) = (statistics.min_value.get_value(), statistics.max_value.get_value());
        let bounds = min.and_then(number).zip(max.and_then(number));
        let discrete = min.is_some_and(|min| !min.data_type().is_floating());
        let span = bounds.filter(|_| discrete).map_or(rows, |(min, max)| max - min + 1.0);
        let bytes = statistics.byte_size.get_value().map(|bytes| *bytes as f64 / rows.max(1.0));
        Self { width: bytes.unwrap_or(UNKNOWN_WIDTH), bounds, ..Self::unknown(span.min(rows)) }
    }
}

impl Estimate {
    pub(crate) fn of(op: &Op) -> Self {
        match op {
            Op::Scan(scan) => Self::of_table(scan).filter(&scan.filters),
            Op::Range(range, name) => {
                let rows = crate::scan::rows_in(range) as f64;
                let bounds =
                    Some((range.start.min(range.end) as f64, range.start.max(range.end) as f64));
                let id = ColumnEstimate { width: 8.0, bounds, ..ColumnEstimate::unknown(rows) };
                Self { rows, columns: [(name.clone(), id)].into() }
            }
            Op::Values(batch) => Self::of_rows(batch.num_rows() as f64),
            Op::Ready(rows) => rows.estimate.clone(),
            Op::Shared(node, _) | Op::Sort(node, _) => node.estimate().clone(),
            Op::Aggregate { input, keys, .. } => {
                Self { rows: input.estimate().groups(keys), ..input.estimate().clone() }
            }
            Op::Unary(input, op) => input.estimate().clone().after(op),
            Op::InnerJoins(joins) => Self::of_inner_joins(joins),
            Op::Join(sides, join) => {
                Self::of_join([sides[0].estimate(), sides[1].estimate()], join)
            }
            Op::Union(inputs, names) => Self::of_union(
                inputs.iter().map(|(node, columns)| (node.estimate(), columns)),
                names,
            ),
        }
    }

    pub(crate) fn of_rows(rows: f64) -> Self {
        Self { rows, columns: HashMap::new() }
    }

    /// The whole table, before the scan's filters.
    pub(crate) fn of_table(scan: &Scan) -> Self {
        let Some(statistics) = scan.source.statistics() else {
            return Self::default();
        };
        let rows = statistics.num_rows.get_value().map_or(0.0, |rows| *rows as f64);
        let columns = statistics.column_statistics.iter().map(|one| ColumnEstimate::of(one, rows));
        Self { rows, columns: scan.names.iter().cloned().zip(columns).collect() }
    }

    pub(crate) fn of_union<'a>(
        inputs: impl Iterator<Item = (&'a Self, &'a Vec<Name>)>,
        names: &[Name],
    ) -> Self {
        let mut union = Self::default();
        for (input, columns) in inputs {
            union.rows += input.rows;
            for (name, source) in names.iter().zip(columns) {
                let column = input.column(source);
                let widest = union.columns.entry(name.clone()).or_insert(column);
                if column.distinct > widest.distinct {
                    *widest = column;
                }
            }
        }
        union
    }

    pub(crate) fn after(mut self, op: &Unary) -> Self {
        match op {
            Unary::Filter(predicate) => return self.filter(std::slice::from_ref(predicate)),
            Unary::Compute(computed) => {
                for (name, expr) in computed {
                    self.columns.insert(name.clone(), self.computed(expr));
                }
            }
            Unary::Top(_, rows) | Unary::Limit { fetch: Some(rows), .. } => {
                self.rows = self.rows.min(*rows as f64);
            }
            Unary::Expand { choices, names } => {
                return Self::of_union(choices.iter().map(|choice| (&self, choice)), names);
            }
            Unary::Unnest { .. } => self.rows *= 4.0,
            _ => {}
        }
        self
    }

    /// A function has no more values than the combinations of its arguments.
    fn computed(&self, expr: &Expr) -> ColumnEstimate {
        let arguments = expr.column_refs().into_iter().map(|column| self.column(&column.name));
        match (expr, arguments.collect::<Vec<_>>().as_slice()) {
            (Expr::Cast(_) | Expr::Column(_), [only]) => *only,
            (_, all) => ColumnEstimate::unknown(
                all.iter().map(|one| one.distinct).product::<f64>().min(self.rows),
            ),
        }
    }

    pub(crate) fn keep(&self, names: &[Name]) -> Self {
        let columns = names.iter().map(|name| (name.clone(), self.column(name)));
        Self { rows: self.rows, columns: columns.collect() }
    }

    /// Replaces the guesses of size with what a shuffle measured.
    pub(crate) fn measured(mut self, rows: u64, bytes: u64) -> Self {
        self.rows = rows as f64;
        let scale = bytes as f64 / self.bytes().max(1.0);
        self.columns.values_mut().for_each(|column| column.width *= scale);
        self
    }

    pub(crate) fn bytes(&self) -> f64 {
        self.rows * self.columns.values().map(|column| column.width).sum::<f64>().max(1.0)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.columns.contains_key(name)
    }

    fn column(&self, name: &str) -> ColumnEstimate {
        self.columns.get(name).copied().unwrap_or_else(|| ColumnEstimate::unknown(self.rows))
    }

    pub(crate) fn groups(&self, keys: &[Name]) -> f64 {
        keys.iter().map(|key| self.column(key).distinct).product::<f64>().min(self.rows).max(1.0)
    }

    /// How many different values the column holds.
    pub(crate) fn values_in(&self, name: &str) -> f64 {
        self.column(name).distinct.min(self.rows)
    }

    /// The share of rows whose `column` has a match in the `key` of `source`.
    pub(crate) fn share_matching(&self, column: &str, source: &Self, key: &str) -> f64 {
        let candidates = source.column(key).domain.min(self.column(column).distinct);
        (source.values_in(key) / candidates.max(1.0)).min(1.0)
    }

    /// Keeps the rows that [`Self::share_matching`] counts.
    pub(crate) fn matching(mut self, column: &str, source: &Self, key: &str) -> Self {
        let mut narrowed = self.column(column);
        narrowed.distinct = narrowed.distinct.min(source.values_in(key)).max(1.0);
        self.rows *= self.share_matching(column, source, key);
        self.columns.insert(column.to_owned(), narrowed);
        self
    }
}
