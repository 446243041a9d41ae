//! Unresolved relational operators.

use std::sync::Arc;

use datafusion_expr::TableSource;
use firesteel_functions::Shape;

use super::{Call, Expression, FrameOperation, SortKey, WindowSpec};
use crate::{Frame, Position};

/// A query, or a part of one, whose names and types have not been resolved.
#[derive(Debug, Clone)]
pub struct Relation {
    /// The operator at its top.
    pub kind: RelationKind,
    /// Where it stands in the statement's text, for errors.
    pub at: Position,
}

type Input = Box<Relation>;

/// The operators of a [`Relation`].
#[derive(Debug, Clone)]
pub enum RelationKind {
    /// What a `SELECT` without `FROM` reads.
    OneRow,
    /// A common table expression, a view, or a format and a path.
    Table(Vec<String>),
    /// A table with a reader's options, such as `versionasof`.
    TableWith(Vec<String>, Vec<(String, Expression)>),
    /// A call of a function that gives rows, such as `range(10)`.
    TableFunction(Box<Call>),
    /// A table that has been looked up already.
    Source(Source),
    /// A query that has been analysed already, and keeps the meaning that it had then.
    Analysed(Arc<Frame>),
    /// The DataFrame that a client knows by this number.
    Tagged {
        /// The DataFrame's rows.
        input: Input,
        /// The number that its columns refer to it by, as in `df.name`.
        plan_id: i64,
    },
    /// A DataFrame's method.
    Frame {
        /// The DataFrame that it is called on.
        input: Input,
        /// The method, with its arguments.
        operation: FrameOperation,
    },
    /// `VALUES`: rows of constants.
    Values(Vec<Vec<Expression>>),
    /// `input AS name (columns)`.
    Alias {
        /// The rows to name.
        input: Input,
        /// What qualifies the columns from here on.
        name: String,
        /// A new name for each column. With none, the columns keep their names.
        columns: Vec<String>,
    },
    /// The list of a `SELECT`. It is an aggregation too, if an item holds an aggregate function.
    Project {
        /// The rows to select from.
        input: Input,
        /// What is selected.
        items: Vec<Expression>,
    },
    /// A `SELECT` with `GROUP BY`.
    Aggregate {
        /// The rows to group.
        input: Input,
        /// What they are grouped by.
        grouping: Grouping,
        /// What is selected for each group.
        items: Vec<Expression>,
    },
    /// `WHERE`.
    Filter {
        /// The rows to test.
        input: Input,
        /// What must be true of a row for it to stay.
        condition: Expression,
    },
    /// A filter over an `Aggregate`, which may add aggregate functions to it.
    Having {
        /// The aggregation.
        input: Input,
        /// What must be true of a group for it to stay.
        condition: Expression,
    },
    /// A filter over the window functions of a `Project` or an `Aggregate`.
    Qualify {
        /// The `SELECT` that the clause belongs to.
        input: Input,
        /// What must be true of a row for it to stay.
        condition: Expression,
    },
    /// Each of the input's rows once.
    Distinct(Input),
    /// `ORDER BY`.
    Sort {
        /// The rows to sort.
        input: Input,
        /// The keys, of which the first decides first.
        keys: Vec<SortKey>,
    },
    /// `LIMIT` and `OFFSET`.
    Limit {
        /// The rows to take from.
        input: Input,
        /// The most rows to give, or `None` for all.
        limit: Option<Expression>,
        /// How many rows to skip first.
        offset: Option<Expression>,
    },
    /// `DISTRIBUTE BY`, and the hints that set the partitioning.
    Repartition {
        /// The rows to move.
        input: Input,
        /// How many partitions to make, or `None` to leave that to the planner.
        partitions: Option<usize>,
        /// Rows with equal keys end up in one partition.
        keys: Vec<Expression>,
    },
    /// A join of two relations.
    Join(Box<Join>),
    /// `UNION`, `INTERSECT` or `EXCEPT`, applied from left to right.
    SetOperation {
        /// Which of the three it is.
        operator: SetOperator,
        /// `ALL`, as opposed to `DISTINCT`.
        all: bool,
        /// Two or more queries with the same number of columns.
        inputs: Vec<Relation>,
    },
    /// `WITH`: a query with its common table expressions.
    With {
        /// The definitions, each of which sees those before it.
        definitions: Vec<Arc<CommonTableDefinition>>,
        /// The query that may use them.
        input: Input,
    },
    /// A query with a `WINDOW` clause.
    WithWindows {
        /// Each window with its name.
        definitions: Vec<(String, WindowSpec)>,
        /// The query that may use them.
        input: Input,
    },
    /// `LATERAL VIEW`: each row once for every row of `generator`.
    Generate {
        /// The rows to repeat.
        input: Input,
        /// The table function, which sees the columns of `input`.
        generator: Input,
        /// Whether a row for which it gives nothing stays, with nulls.
        outer: bool,
    },
    /// `PIVOT`: turns values into columns.
    Pivot(Box<Pivot>),
    /// `UNPIVOT`: turns columns into rows.
    Unpivot(Box<Unpivot>),
}

/// A table, with what Spark reports of its row.
#[derive(Clone)]
pub struct Source {
    /// What the plan's leaf scans.
    pub table: Arc<dyn TableSource>,
    /// Unlike the table's own, they may repeat. A column past them is the metadata of its files.
    pub names: Vec<String>,
    /// The nullability and the metadata of its columns.
    pub shape: Shape,
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Source")
    }
}

/// One `name AS (query)` of a `WITH` clause.
#[derive(Debug)]
pub struct CommonTableDefinition {
    /// The name by which the statement uses it.
    pub name: String,
    /// Its rows, under an alias that gives its name and its columns' names.
    pub query: Relation,
    /// Whether it may use itself.
    pub recursive: bool,
    /// `MAX RECURSION LEVEL`, if that is written.
    pub max_levels: Option<usize>,
}

/// What follows `GROUP BY`.
#[derive(Debug, Clone)]
pub enum Grouping {
    /// `GROUP BY ALL`: every item that holds no aggregate function.
    All,
    /// A plain list of keys. With none, all rows are one group.
    Keys(Vec<Expression>),
    /// `GROUPING SETS`, `ROLLUP` or `CUBE`.
    Sets {
        /// The keys of all the sets.
        keys: Vec<Expression>,
        /// For each set, the indexes of its keys.
        sets: Vec<Vec<usize>>,
    },
}

/// Two relations, and how their rows are paired.
#[derive(Debug, Clone)]
pub struct Join {
    /// The relation before `JOIN`.
    pub left: Relation,
    /// The relation after `JOIN`.
    pub right: Relation,
    /// Which rows it gives.
    pub kind: JoinKind,
    /// Which rows match.
    pub criteria: JoinCriteria,
    /// Whether `right` sees the columns of `left`.
    pub lateral: bool,
}

/// Which rows a join gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    /// The pairs that match. A cross join is one with no criteria.
    Inner,
    /// The pairs, and each left row that has no match.
    Left,
    /// The pairs, and each right row that has no match.
    Right,
    /// The pairs, and each row of either side that has no match.
    Full,
    /// Each left row that has a match, once.
    Semi,
    /// Each left row that has no match.
    Anti,
}

/// Which rows of a join match.
#[derive(Debug, Clone)]
pub enum JoinCriteria {
    /// Every row matches every other.
    None,
    /// `ON`: those for which the condition is true.
    On(Expression),
    /// `USING`: those that are equal in these columns, which the result has once.
    Using(Vec<String>),
    /// `NATURAL`: as `USING`, with every name that both sides have.
    Natural,
}

/// How the rows of two queries are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperator {
    /// The rows of either.
    Union,
    /// The rows that both have.
    Intersect,
    /// The rows of the first that the second lacks.
    Except,
}

/// `input PIVOT (aggregates FOR columns IN (values))`.
#[derive(Debug, Clone)]
pub struct Pivot {
    /// The rows to group.
    pub input: Relation,
    /// What rows are grouped by, or `None` for the columns that nothing else uses.
    pub keys: Option<Vec<Expression>>,
    /// What is computed for each group and value.
    pub aggregates: Vec<Expression>,
    /// The columns whose values become columns.
    pub columns: Vec<Expression>,
    /// The values that get columns, each with any alias.
    pub values: Vec<Expression>,
}

/// `input UNPIVOT (value_names FOR label_name IN (groups))`.
#[derive(Debug, Clone)]
pub struct Unpivot {
    /// The rows whose columns become rows.
    pub input: Relation,
    /// The columns that pass through: `None` for those that no group uses.
    pub kept: Option<Vec<Expression>>,
    /// The names of the new columns that hold the values.
    pub value_names: Vec<String>,
    /// The name of the new column that says which group a row comes from.
    pub label_name: String,
    /// For each row made, its label if one is given, and the columns that give its values.
    /// With none, each column that is not kept makes a row.
    pub groups: Vec<(Option<String>, Vec<Expression>)>,
    /// Whether a row whose values are null is kept.
    pub include_nulls: bool,
}

impl Relation {
    /// Applies a DataFrame's method to it.
    pub fn then(self, operation: FrameOperation) -> Self {
        let at = self.at;
        RelationKind::Frame { input: self.into(), operation }.at(at)
    }

    /// As a DataFrame's `select`.
    pub fn select(self, items: impl IntoIterator<Item = Expression>) -> Self {
        self.then(FrameOperation::Select(items.into_iter().collect()))
    }

    /// `self AS name`. The columns keep their names.
    pub fn aliased(self, name: impl Into<String>) -> Self {
        let at = self.at;
        RelationKind::Alias { input: self.into(), name: name.into(), columns: Vec::new() }.at(at)
    }

    /// `SELECT items FROM self GROUP BY keys`.
    pub fn grouped(self, keys: Vec<Expression>, items: Vec<Expression>) -> Self {
        let at = self.at;
        RelationKind::Aggregate { input: self.into(), grouping: Grouping::Keys(keys), items }.at(at)
    }

    /// Joins it with `right`, which sees its columns if the join is `lateral`.
    pub fn join(self, right: Self, kind: JoinKind, criteria: JoinCriteria, lateral: bool) -> Self {
        let at = self.at;
        RelationKind::Join(Box::new(Join { left: self, right, kind, criteria, lateral })).at(at)
    }

    /// `UNION ALL` of one or more inputs.
    pub fn union(mut inputs: Vec<Self>) -> Self {
        match inputs.len() {
            1 => inputs.remove(0),
            _ => RelationKind::SetOperation { operator: SetOperator::Union, all: true, inputs }
                .into(),
        }
    }

    /// The name that its columns can be qualified with: its alias, or else its table's name.
    pub fn own_name(&self) -> Option<&str> {
        match &self.kind {
            RelationKind::Alias { name, .. } => Some(name),
            RelationKind::Table(parts) | RelationKind::TableWith(parts, _) => {
                parts.last().map(String::as_str)
            }
            RelationKind::Tagged { input, .. } => input.own_name(),
            RelationKind::Analysed(frame) => frame.tree.own_name(),
            _ => None,
        }
    }

    /// Its first `rows` rows.
    pub fn limit(self, rows: i32) -> Self {
        let at = self.at;
        RelationKind::Limit {
            input: self.into(),
            limit: Some(Expression::literal(rows)),
            offset: None,
        }
        .at(at)
    }
}

impl From<RelationKind> for Relation {
    fn from(kind: RelationKind) -> Self {
        kind.at(Position::NOWHERE)
    }
}

impl RelationKind {
    /// Makes it a relation whose errors point to `at`.
    pub fn at(self, at: Position) -> Relation {
        Relation { kind: self, at }
    }
}
