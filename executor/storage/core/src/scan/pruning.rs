//! Ruling out parts of a table on the driver, by statistics and by folder names.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt64Array, new_null_array};
use arrow::compute::concat;
use arrow::datatypes::{FieldRef, Schema};
use datafusion_common::{Column, Result, ScalarValue};
use datafusion_physical_expr::utils::{Guarantee, LiteralGuarantee};
use datafusion_physical_expr::{PhysicalExpr, conjunction, split_conjunction};
use datafusion_pruning::{PruningPredicateBuilder, PruningStatistics};

use super::predicate::{Predicate, columns_read};

/// What is known of one column in each part of a table: a row group, or a whole text file.
#[derive(Debug, Clone)]
pub enum Knowledge {
    /// Any value may occur.
    Nothing,
    /// A null is a bound or a count that the file does not give.
    Bounds {
        /// The least value of each part, or null if that is unknown.
        min: ArrayRef,
        /// The greatest value of each part, or null if that is unknown.
        max: ArrayRef,
        /// The nulls in each part, or null if that is unknown.
        nulls: UInt64Array,
    },
    /// The one value of all its rows.
    Constant(ArrayRef),
}

impl Knowledge {
    /// The same bounds, followed by so many `more` parts of which nothing is known.
    pub fn with_unknown(self, more: usize) -> Result<Self> {
        let Self::Bounds { min, max, nulls } = self else { return Ok(self) };
        let longer = |known: &dyn Array| concat(&[known, &new_null_array(known.data_type(), more)]);
        Ok(Self::Bounds {
            min: longer(&min)?,
            max: longer(&max)?,
            nulls: longer(&nulls)?.to_data().into(),
        })
    }

    /// The least and the greatest value in each part.
    pub fn bounds(&self) -> Option<(&ArrayRef, &ArrayRef)> {
        match self {
            Self::Nothing => None,
            Self::Bounds { min, max, .. } => Some((min, max)),
            Self::Constant(values) => Some((values, values)),
        }
    }
}

/// For each part, of which `rows` gives the size, whether a row of it may pass every filter.
pub fn survivors(
    filters: &[Arc<dyn PhysicalExpr>],
    table: &Schema,
    columns: &[Knowledge],
    rows: &UInt64Array,
) -> Result<Vec<bool>> {
    let mut survives = vec![true; rows.len()];
    for filter in filters.iter().flat_map(split_conjunction) {
        // A filter that fails here may not fail on the rows that reach it, so it prunes nothing.
        if let Ok(verdicts) = judge(&Predicate::new(filter, table)?, &Parts { columns, rows }) {
            survives.iter_mut().zip(verdicts).for_each(|(part, verdict)| *part &= verdict);
        }
    }
    Ok(survives)
}

/// The filters of a scan that read one column and no other.
pub struct ColumnTest {
    /// The column, as the table has it.
    pub column: FieldRef,
    /// If set, no row passes unless it has one of these values.
    pub values: Option<Vec<ScalarValue>>,
    predicate: Predicate,
}

impl ColumnTest {
    /// A test for each of the columns of `table`, at the places that `is_wanted`, that has such filters.
    pub fn among(
        filters: &[Arc<dyn PhysicalExpr>],
        table: &Schema,
        is_wanted: impl Fn(&usize) -> bool,
    ) -> Result<Vec<Self>> {
        let mut by_column: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for filter in filters.iter().flat_map(split_conjunction) {
            if let [place] = columns_read(&[], [filter])[..]
                && is_wanted(&place)
            {
                by_column.entry(place).or_default().push(Arc::clone(filter));
            }
        }
        let test = |(place, filters): (usize, Vec<_>)| {
            let predicate = Predicate::new(&conjunction(filters), table)?;
            let guarantees = LiteralGuarantee::analyze(&predicate.expr).into_iter();
            let mut lists = guarantees.filter(|found| found.guarantee == Guarantee::In);
            let values = lists.next().map(|list| list.literals.into_iter().collect());
            Ok(Self { column: Arc::clone(&table.fields()[place]), values, predicate })
        };
        by_column.into_iter().map(test).collect()
    }

    /// For each part of the column, of which `rows` gives the size, whether a row of it may pass.
    pub fn survivors(&self, known: Knowledge, rows: &UInt64Array) -> Result<Vec<bool>> {
        let mut columns = vec![Knowledge::Nothing; self.predicate.columns[0]];
        columns.push(known);
        judge(&self.predicate, &Parts { columns: &columns, rows })
    }
}

fn judge(predicate: &Predicate, parts: &Parts) -> Result<Vec<bool>> {
    let constants = predicate.columns.iter().map(|&index| match &parts.columns[index] {
        Knowledge::Constant(values) => Some(Arc::clone(values)),
        _ => None,
    });
    match constants.collect::<Option<Vec<_>>>() {
        Some(values) if !predicate.is_volatile => {
            Ok(predicate.evaluate(values, parts.rows.len())?.iter().collect())
        }
        _ => PruningPredicateBuilder::new()
            .with_file_schema(Arc::clone(&predicate.schema))
            .try_build(Arc::clone(&predicate.expr))?
            .prune(parts),
    }
}

struct Parts<'a> {
    columns: &'a [Knowledge],
    rows: &'a UInt64Array,
}

impl Parts<'_> {
    fn knowledge(&self, column: &Column) -> Option<&Knowledge> {
        self.columns.get(column.name.parse::<usize>().ok()?)
    }

    fn bounds(&self, column: &Column) -> Option<(ArrayRef, ArrayRef)> {
        let (min, max) = self.knowledge(column)?.bounds()?;
        // Writers leave NaN out of the bounds, and Spark puts it above every number.
        (!min.data_type().is_floating()).then(|| (Arc::clone(min), Arc::clone(max)))
    }
}

impl PruningStatistics for Parts<'_> {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        self.bounds(column).map(|(min, _)| min)
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        self.bounds(column).map(|(_, max)| max)
    }

    fn num_containers(&self) -> usize {
        self.rows.len()
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        match self.knowledge(column)? {
            Knowledge::Bounds { nulls, .. } => Some(Arc::new(nulls.clone())),
            _ => None,
        }
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::new(self.rows.clone()))
    }

    fn contained(
        &self,
        _: &Column,
        _: &HashSet<ScalarValue>,
    ) -> Option<arrow::array::BooleanArray> {
        None
    }
}
