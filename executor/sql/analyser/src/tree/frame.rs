//! The operators that only DataFrames have, and the Python functions that a tree can call.

use std::sync::Arc;

use arrow::datatypes::DataType;
use firesteel_functions::Shape;

use super::{Expression, Relation, SortKey};

/// Unlike in SQL, a filter or a sort may name a column that an operator below it has dropped.
#[derive(Debug, Clone)]
pub enum FrameOperation {
    Select(Vec<Expression>),
    /// Each has an alias, and replaces the columns of that name.
    WithColumns(Vec<Expression>),
    /// A column that does not exist is ignored.
    Drop {
        names: Vec<String>,
        columns: Vec<Expression>,
    },
    Filter(Expression),
    Sort {
        keys: Vec<SortKey>,
        global: bool,
    },
    Place(Placement),
    Sample {
        bounds: (f64, f64),
        with_replacement: bool,
        seed: i64,
    },
    Tail(usize),
    /// Puts the columns of another projection of the same rows beside them.
    Zip(Box<Relation>),
    Observe {
        name: String,
        metrics: Vec<Expression>,
    },
    /// Gives the function whole partitions, or groups, or with `other` pairs of groups.
    Apply {
        function: Arc<PythonFunction>,
        keys: Option<Vec<Expression>>,
        other: Option<(Box<Relation>, Vec<Expression>)>,
        barrier: bool,
    },
}

#[derive(Debug, Clone)]
pub enum Placement {
    Coalesce(usize),
    Hash(Vec<Expression>, Option<usize>),
    Range(Vec<SortKey>, Option<usize>),
    /// The expression is the partition's number.
    Direct(Expression, usize),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PythonFunction {
    pub name: String,
    /// PySpark's `PythonEvalType`.
    pub kind: i32,
    /// A pickle.
    pub command: Arc<[u8]>,
    pub python_version: String,
    /// `None` for a table function that decides its columns for each call.
    pub returns: Option<(DataType, Shape)>,
    pub deterministic: bool,
}

impl std::hash::Hash for PythonFunction {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.name, self.command.len()).hash(state);
    }
}

impl PythonFunction {
    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, 202 | 217 | 252 | 254)
    }

    /// Whether one call gets all of a partition's batches, and yields their results.
    pub fn takes_iterator(&self) -> bool {
        matches!(self.kind, 204 | 251)
    }

    pub fn is_table(&self) -> bool {
        self.kind >= 300
    }
}
