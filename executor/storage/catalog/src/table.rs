//! What a catalog knows of a table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::Fields;
use firesteel_sql::tree::{DataSource, Relation};
use firesteel_storage::table::TableSpec;

/// What is known of a table, or of the source that a view or a DataFrame reads.
#[derive(Clone, Default, PartialEq)]
pub struct TableMetadata {
    /// Tells a table of the catalog from an earlier one of its name.
    pub id: Option<String>,
    /// Counts its changes, so that other applications know when to list its files again.
    pub revision: u64,
    /// Its format, its paths and its options.
    pub files: DataSource,
    /// Unset where the source itself says.
    pub columns: Option<Fields>,
    /// Unset where the source itself says.
    pub partitioned_by: Option<Vec<String>>,
    /// If set, the only partition folders that count, by their paths within the table.
    pub partitions: Option<BTreeSet<String>>,
    /// `TBLPROPERTIES`
    pub properties: BTreeMap<String, String>,
    /// `COMMENT`
    pub comment: Option<String>,
    /// Whether dropping it removes its rows.
    pub is_managed: bool,
    /// Its rows, if only the executors hold them.
    pub held: HeldRows,
}

impl TableMetadata {
    /// A source that is no table of the catalog.
    pub fn of(files: DataSource, columns: Option<Fields>) -> Self {
        Self { files, columns, ..Self::default() }
    }

    /// Whether only the executors hold its rows, as for a managed table with no folder.
    pub fn is_held(&self) -> bool {
        self.is_managed && self.files.paths.is_empty()
    }

    /// Whether both are one table of the catalog, however it has been altered in between.
    pub fn is_same(&self, other: &Self) -> bool {
        self.id == other.id && self.files.paths == other.files.paths
    }

    /// The entry that follows this one, before any other change.
    pub fn revised(&self) -> Self {
        Self { revision: self.revision + 1, ..self.clone() }
    }

    /// Empty if it has none, or if only the table itself knows them.
    pub fn partition_columns(&self) -> &[String] {
        self.partitioned_by.as_deref().unwrap_or_default()
    }

    /// What its format is told.
    pub fn spec(&self) -> TableSpec {
        TableSpec {
            executors: None,
            paths: self.files.paths.clone(),
            options: self.files.options.clone(),
            columns: self.columns.clone(),
            partitioned_by: self.partitioned_by.clone(),
            partitions: self.partitions.clone(),
            predicates: Vec::new(),
        }
    }
}

/// The rows of each insert. Two lists are equal if they have the very same parts.
#[derive(Clone, Default)]
pub struct HeldRows(pub Vec<Arc<Relation>>);

impl PartialEq for HeldRows {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(Arc::as_ptr).eq(other.0.iter().map(Arc::as_ptr))
    }
}
