//! What the planner asks of anything that tasks read from storage.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{Field, SchemaRef};
use datafusion_common::{Result, Statistics, internal_err};
use datafusion_expr::{Expr, TableProviderFilterPushDown, TableScan, TableSource};
use datafusion_physical_expr::PhysicalExpr;
use firesteel_settings::Settings;

use super::Scan;

/// Rows that tasks read from storage. Filters name its columns by their places in its schema.
pub trait ScanSource: Send + Sync {
    /// Its columns, which are nullable at every depth and have unique names.
    fn schema(&self) -> SchemaRef;

    /// Estimates, for planning only.
    fn statistics(&self) -> Option<&Statistics> {
        None
    }

    /// Whether reading a partition again is sure to give the same rows in the same order, or to fail.
    fn is_repeatable(&self) -> bool {
        false
    }

    /// Whether some of its columns are read without the cost of the others.
    fn is_columnar(&self) -> bool {
        false
    }

    /// The addresses of its files, if it has any.
    fn files(&self) -> Option<Vec<String>> {
        None
    }

    /// A source without what `filters` rule out at no cost, if they rule out anything. The planner
    /// asks this before it asks for statistics.
    fn narrowed(&self, _filters: &[Arc<dyn PhysicalExpr>]) -> Result<Option<Arc<dyn ScanSource>>> {
        Ok(None)
    }

    /// A source that reads of these columns only the struct fields that they have here, and may
    /// leave the others null. `None` if that would save nothing.
    fn only_fields(&self, _columns: Vec<Field>) -> Option<Arc<dyn ScanSource>> {
        None
    }

    /// For a table whose rows can change: only the rows with these values of `file_path`.
    fn only_files(&self, _paths: &HashSet<String>) -> Result<Arc<dyn ScanSource>> {
        internal_err!("this source has no files to choose from")
    }

    /// Plans reading the columns `projection` of the rows that may pass `filters`, on so many
    /// `slots`. The scan applies the filters again, so a source may ignore any.
    fn plan_scan(
        &self,
        projection: &[usize],
        filters: &[Arc<dyn PhysicalExpr>],
        slots: usize,
        settings: &Settings,
    ) -> Result<Scan>;
}

/// The leaf of a logical plan that reads a source, of whatever format.
pub struct ScanLeaf(pub Arc<dyn ScanSource>);

impl ScanLeaf {
    /// The source that a plan's leaf reads. `None` for other leaves, such as `range`.
    pub fn source_of(scan: &TableScan) -> Option<&Arc<dyn ScanSource>> {
        (scan.source.as_ref() as &dyn Any).downcast_ref().map(|Self(source)| source)
    }
}

impl TableSource for ScanLeaf {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Exact; filters.len()])
    }
}
