//! Tables: what the catalog knows of them, and their making, reading and changing.

mod alter;
mod conform;
mod create;
mod drop;
mod executors;
mod handle;
mod held;
mod insert;
mod lines;
mod location;
mod merge;
mod partitions;
mod read;
mod rewrite;
mod save;
mod show;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};
use firesteel_functions::{Shape, types};
use firesteel_sql::tree::DataSource;
use firesteel_sql::{Origin, Result, SparkError};
use firesteel_storage::table::{Capabilities, TableFormat, TableFormats};

pub(crate) use handle::TableHandle;
pub(crate) use read::tables_of;
pub use save::Save;

use crate::Run;

/// How often a statement may run, if other writers keep changing what it relies on.
const MAX_RUNS: usize = 20;
/// The condition of a write that found its table's entry changed, and so published nothing.
const TABLE_CHANGED: &str = "CONCURRENT_TABLE_CHANGE";

/// A table's row, from fields whose `nullable` flags and comments mean what they say.
fn declared_row(fields: &Fields) -> (DataType, Shape) {
    let row = DataType::Struct(fields.clone());
    (types::plain(&row), Shape::declared(&Field::new("", row, false)))
}

fn plain_fields(fields: &Fields) -> Fields {
    types::parts(&declared_row(fields).0).into()
}

fn table_changed(table: impl std::fmt::Display) -> SparkError {
    let message =
        format!("{table} was created, replaced, renamed or dropped meanwhile. Try again.");
    SparkError::new(TABLE_CHANGED, message)
}

/// The error, under the condition that the format's users know for it.
fn named_by(format: &dyn TableFormat, error: SparkError) -> SparkError {
    match error.condition.as_deref().and_then(|usual| format.condition(usual)) {
        Some(known) if error.origin == Origin::Local => {
            SparkError { condition: Some(known.into()), ..error }
        }
        _ => error,
    }
}

impl Run<'_> {
    fn formats(&self) -> &TableFormats {
        &self.session.application.extensions.formats
    }

    fn format(&self, files: &DataSource) -> Result<&dyn TableFormat> {
        self.formats().named(&files.format).map(Arc::as_ref)
    }

    fn capabilities(&self, files: &DataSource) -> Result<Capabilities> {
        Ok(self.format(files)?.capabilities())
    }

    /// Runs `write` again, from the catalog as it is then, each time that it fails with `condition`.
    fn retrying<T>(&self, condition: &str, mut write: impl FnMut() -> Result<T>) -> Result<T> {
        for _ in 1..MAX_RUNS {
            match write() {
                Err(error) if error.is(condition) => {
                    tracing::info!("writing again: {error}");
                    self.loaded.lock().clear();
                }
                outcome => return outcome,
            }
        }
        write()
    }
}
