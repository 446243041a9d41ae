//! The operators that only DataFrames have, and the Python functions that a tree can call.

use std::sync::Arc;

use arrow::datatypes::DataType;
use bytes::Bytes;
use firesteel_functions::Shape;

use super::{Expression, Relation, SortKey};

/// A DataFrame's method, applied to the rows of its input. Unlike in SQL, a filter or a sort may
/// name a column that an operator below it has dropped.
#[derive(Debug, Clone)]
pub enum FrameOperation {
    /// `select`: a column for each expression.
    Select(Vec<Expression>),
    /// `withColumns`. Each expression has an alias, and replaces the columns of that name or else
    /// is added at the end.
    WithColumns(Vec<Expression>),
    /// `drop`. A column that does not exist is ignored.
    Drop {
        /// The columns that were given as strings. Every column of such a name is dropped.
        names: Vec<String>,
        /// The columns that were given as `Column` objects.
        columns: Vec<Expression>,
    },
    /// `filter`: the rows for which the condition is true.
    Filter(Expression),
    /// `sort`, or `sortWithinPartitions`.
    Sort {
        /// The keys, of which the first decides first.
        keys: Vec<SortKey>,
        /// Whether all rows are put in order, as opposed to each partition's.
        global: bool,
    },
    /// `repartition`, `coalesce` and their kin.
    Place(Placement),
    /// `sample`, or one part of a `randomSplit`.
    Sample {
        /// A row is kept if its random number is at least the first and below the second. Their
        /// difference is the fraction.
        bounds: (f64, f64),
        /// Whether a row may be drawn more than once.
        with_replacement: bool,
        /// The seed of the random numbers.
        seed: i64,
    },
    /// Reads the first column's strings as the lines of a file.
    Parse {
        /// What storage needs to parse them.
        parser: Bytes,
        /// The type of the rows that they give.
        row: DataType,
    },
    /// `tail`: the last so many rows.
    Tail(usize),
    /// Puts the columns of another projection of the same rows beside them.
    Zip(Box<Relation>),
    /// `observe`: passes the rows on, and reports metrics over them.
    Observe {
        /// The name under which the metrics are reported.
        name: String,
        /// The aggregate expressions to compute.
        metrics: Vec<Expression>,
    },
    /// Gives the function whole partitions, or groups, or with `other` pairs of groups.
    Apply {
        /// The function of `mapInPandas`, `applyInPandas` or their kin.
        function: Arc<PythonFunction>,
        /// The keys that rows are grouped by, or `None` for whole partitions.
        keys: Option<Vec<Expression>>,
        /// The other side of a cogroup, with its keys.
        other: Option<(Box<Relation>, Vec<Expression>)>,
        /// Whether all of the stage's tasks must start together.
        barrier: bool,
    },
}

/// How a DataFrame asks for its rows to be spread over partitions.
#[derive(Debug, Clone)]
pub enum Placement {
    /// Into at most so many partitions, by merging those that there are.
    Coalesce(usize),
    /// By the hash of the keys, or evenly if there are none. The count of partitions may be left to
    /// the planner.
    Hash(Vec<Expression>, Option<usize>),
    /// By ranges of the keys. The count of partitions may be left to the planner.
    Range(Vec<SortKey>, Option<usize>),
    /// Into so many partitions, of which the expression gives each row's number.
    Direct(Expression, usize),
}

/// A user's function, as PySpark sends it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PythonFunction {
    /// What plans, errors and generated column names call it.
    pub name: String,
    /// PySpark's `PythonEvalType`, which says how the function takes and gives its data.
    pub kind: i32,
    /// The pickled function, which only a Python worker reads.
    pub command: Arc<[u8]>,
    /// The version of Python that pickled it.
    pub python_version: String,
    /// The type of its result, or `None` for a table function that decides its columns for each
    /// call.
    pub returns: Option<(DataType, Shape)>,
    /// Whether equal arguments always give equal results.
    pub deterministic: bool,
}

impl std::hash::Hash for PythonFunction {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.name, self.command.len()).hash(state);
    }
}

impl PythonFunction {
    /// Whether it gives one value for a group of rows.
    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, 202 | 217 | 252 | 254)
    }

    /// Whether one call gets all of a partition's batches, and yields their results.
    pub fn takes_iterator(&self) -> bool {
        matches!(self.kind, 204 | 251)
    }

    /// Whether it is a table function (UDTF), which gives rows.
    pub fn is_table(&self) -> bool {
        self.kind >= 300
    }
}
