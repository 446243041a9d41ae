//! A write, from its beginning in the driver to its commit.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};
use bytes::Bytes;
use datafusion_common::{Result, internal_err};
use firesteel_functions::types;

use super::{Rows, TableSpec};
use crate::write::Transaction;
use crate::{Replace, SaveMode};

/// The condition of a commit that another writer's has made invalid. Nothing was committed, and
/// the driver runs the statement again.
pub const WRITE_CONFLICT: &str = "CONCURRENT_WRITE";

/// The statement behind a write, which says what becomes of the table's definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteIntent {
    /// A DataFrame writer's `save`. The format's own rules and options decide.
    Save,
    /// `INSERT`. The definition stays, even in an overwrite.
    Insert,
    /// `CREATE TABLE` or `saveAsTable`. An overwrite replaces the definition too.
    Define,
}

/// A write, as the driver asks for it.
pub struct WriteRequest {
    /// Its options are the table's and the writer's.
    pub table: TableSpec,
    /// Of the query, with its metadata. They say NOT NULL where the table's definition does, or for a
    /// remote table where the query is sure of it.
    pub columns: Fields,
    /// As the program or the catalog gives them. May be empty for a table that knows its own.
    pub partitioned_by: Vec<String>,
    /// What happens if the table exists.
    pub mode: SaveMode,
    /// The statement behind it.
    pub intent: WriteIntent,
    /// The partitions that an overwrite removes, unless a condition chooses the rows.
    pub replace: Replace,
    /// For a table that the write creates.
    pub properties: BTreeMap<String, String>,
    /// If set, the table takes this write at most once. A stream's epoch is such a version.
    pub transaction: Option<Transaction>,
}

impl WriteRequest {
    /// The columns as tasks give them: nullable throughout, with no metadata.
    pub fn schema(&self) -> SchemaRef {
        let row = types::plain(&DataType::Struct(self.columns.clone()));
        Schema::new(types::parts(&row)).into()
    }
}

/// The statement behind a change of rows, for a table's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowOperation {
    /// `DELETE`
    Delete,
    /// `UPDATE`
    Update,
    /// `MERGE`
    Merge,
}

/// A write that has begun. Tasks only stage rows, and dropping it uncommitted aborts it: what they
/// staged is removed, and the table is as it was.
pub trait TableWrite {
    /// What each task passes to [`write()`](crate::write()). `None` if tasks cannot reach the
    /// table, and the rows go through [`Self::write_in_driver`].
    fn task_spec(&self) -> Option<Bytes>;

    /// The columns that tasks must give, if the driver is to find them by name among the query's
    /// and cast them. `None` if tasks give the query's as they are.
    fn columns(&self) -> Option<&Fields> {
        None
    }

    /// The columns by which rows are best brought together before they are written.
    fn partition_columns(&self) -> &[String] {
        &[]
    }

    /// How many tasks may write at once, if that is limited.
    fn max_tasks(&self) -> Option<usize> {
        None
    }

    /// A condition in SQL that the options give for the rows that an overwrite removes.
    fn condition(&self) -> Option<&str> {
        None
    }

    /// For an overwrite by a condition: the columns and the rows that the commit builds on.
    /// `None` if the write creates the table.
    fn base(&self) -> Result<Option<(Fields, Rows)>> {
        Ok(None)
    }

    /// Stages rows in place of tasks, and gives their manifest.
    fn write_in_driver(&self, _rows: Vec<RecordBatch>) -> Result<Bytes> {
        internal_err!("this write takes its rows only from tasks")
    }

    /// For a table whose partitions the catalog keeps: the folders that the manifests have files for.
    fn folders(&self, _manifests: &[Bytes]) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::new())
    }

    /// Makes the rows of the manifests visible, all or none. After an error nothing has been
    /// committed, unless the error has a [`CommitFate`](firesteel_errors::CommitFate).
    fn commit(self: Box<Self>, request: CommitRequest) -> Result<()>;
}

/// What the driver knows when a write's tasks have ended.
#[derive(Default)]
pub struct CommitRequest<'a> {
    /// From the winning attempt of each task.
    pub manifests: &'a [Bytes],
    /// Whether the query read the table, so that any other writer's rows conflict with it.
    pub reads_table: bool,
    /// Set if the new rows take the place of some files.
    pub rewritten: Option<RewrittenFiles<'a>>,
}

/// The files that a commit removes, which were chosen by reading the table.
pub struct RewrittenFiles<'a> {
    /// Their values of `file_path`.
    pub paths: HashSet<String>,
    /// Says whether rows that another writer has added meanwhile would have changed the write.
    pub is_affected_by: &'a dyn Fn(Rows) -> Result<bool>,
}
