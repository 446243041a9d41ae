//! Relations over tables that the driver makes itself.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, StringViewArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::{DFSchema, TableReference};
use datafusion_expr::{Expr, LogicalPlan, Projection, TableScanBuilder, TableSource};
use firesteel_functions::{Shape, types};
use firesteel_sql::plan::LocalTable;
use firesteel_sql::tree::{Relation, RelationKind, Source};
use firesteel_sql::{Result, SparkError};

/// A table's schema for a row of this type, whose own names may repeat.
pub fn positional(row: &DataType) -> SchemaRef {
    let fields = types::parts(row).iter().enumerate();
    let fields = fields.map(|(index, field)| {
        Field::new(format!("{}_{index}", field.name()), field.data_type().clone(), true)
    });
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// A relation that reads `table`, whose rows have the type `row`.
pub fn source(table: impl TableSource, (row, shape): (DataType, Shape)) -> Relation {
    let names = types::parts(&row).iter().map(|field| field.name().clone()).collect();
    RelationKind::Source(Source { table: Arc::new(table), names, shape }).into()
}

/// A scan of `table` that stands in for a plan: its columns at `places` take the names of `columns`.
pub(crate) fn scan_as(
    name: TableReference,
    table: Arc<dyn TableSource>,
    places: &[usize],
    columns: &DFSchema,
) -> Result<LogicalPlan> {
    let scan = TableScanBuilder::new(name, table).build()?;
    let scanned = scan.projected_schema.columns();
    let items = places.iter().zip(columns.iter()).map(|(place, (qualifier, field))| {
        Expr::Column(scanned[*place].clone()).alias_qualified(qualifier.cloned(), field.name())
    });
    let items = items.collect();
    Ok(LogicalPlan::Projection(Projection::try_new(items, LogicalPlan::TableScan(scan).into())?))
}

/// A relation over named columns of equal length, which the driver holds.
pub fn local<N: Into<String>>(
    columns: impl IntoIterator<Item = (N, ArrayRef)>,
) -> Result<Relation> {
    let (names, columns): (Vec<_>, Vec<_>) =
        columns.into_iter().map(|(name, values)| (name.into(), values)).unzip();
    let row = types::structure(
        names.into_iter().zip(columns.iter().map(|values| values.data_type().clone())),
    );
    let count = RecordBatchOptions::new()
        .with_row_count(Some(columns.first().map_or(0, |values| values.len())));
    let rows = RecordBatch::try_new_with_options(positional(&row), columns, &count)
        .map_err(SparkError::plain)?;
    Ok(source(LocalTable(rows), (row, Shape::default())))
}

/// A column of strings, for [`local`].
pub fn texts<T: AsRef<str>>(values: impl IntoIterator<Item = impl Into<Option<T>>>) -> ArrayRef {
    Arc::new(values.into_iter().map(Into::into).collect::<StringViewArray>())
}

/// A column of booleans, for [`local`].
pub fn flags(values: impl IntoIterator<Item = bool>) -> ArrayRef {
    Arc::new(values.into_iter().map(Some).collect::<BooleanArray>())
}
