//! Unresolved relational operators.

use std::sync::Arc;

use super::{Expression, SortKey, WindowSpec};
use crate::Position;

#[derive(Debug, Clone)]
pub struct Relation {
    pub kind: RelationKind,
    pub at: Position,
}

type Input = Box<Relation>;

#[derive(Debug, Clone)]
pub enum RelationKind {
    /// What a `SELECT` without `FROM` reads.
    OneRow,
    /// A common table expression, a view, or a format and a path.
    Table(Vec<String>),
    TableFunction {
        name: String,
        arguments: Vec<Expression>,
    },
    Values(Vec<Vec<Expression>>),
    /// With no `columns`, the columns keep their names.
    Alias {
        input: Input,
        name: String,
        columns: Vec<String>,
    },
    /// An aggregation too, if an item holds an aggregate function.
    Project {
        input: Input,
        items: Vec<Expression>,
    },
    Aggregate {
        input: Input,
        grouping: Grouping,
        items: Vec<Expression>,
    },
    Filter {
        input: Input,
        condition: Expression,
    },
    /// A filter over an `Aggregate`, which may add aggregate functions to it.
    Having {
        input: Input,
        condition: Expression,
    },
    /// A filter over the window functions of a `Project` or an `Aggregate`.
    Qualify {
        input: Input,
        condition: Expression,
    },
    Distinct(Input),
    Sort {
        input: Input,
        keys: Vec<SortKey>,
    },
    Limit {
        input: Input,
        limit: Option<Expression>,
        offset: Option<Expression>,
    },
    /// `DISTRIBUTE BY`, and the hints that set the partitioning.
    Repartition {
        input: Input,
        partitions: Option<usize>,
        keys: Vec<Expression>,
    },
    Join(Box<Join>),
    /// Applied from left to right over two or more inputs.
    SetOperation {
        operator: SetOperator,
        all: bool,
        inputs: Vec<Relation>,
    },
    With {
        definitions: Vec<(String, Arc<Relation>)>,
        input: Input,
    },
    WithWindows {
        definitions: Vec<(String, WindowSpec)>,
        input: Input,
    },
    /// `LATERAL VIEW`: each row once for every row of `generator`.
    Generate {
        input: Input,
        generator: Input,
        outer: bool,
    },
    Pivot(Box<Pivot>),
    Unpivot(Box<Unpivot>),
}

#[derive(Debug, Clone)]
pub enum Grouping {
    /// Every item that holds no aggregate function.
    All,
    Keys(Vec<Expression>),
    /// Each set lists indexes into `keys`.
    Sets {
        keys: Vec<Expression>,
        sets: Vec<Vec<usize>>,
    },
}

#[derive(Debug, Clone)]
pub struct Join {
    pub left: Relation,
    pub right: Relation,
    pub kind: JoinKind,
    pub criteria: JoinCriteria,
    /// Whether `right` sees the columns of `left`.
    pub lateral: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Debug, Clone)]
pub enum JoinCriteria {
    None,
    On(Expression),
    Using(Vec<String>),
    Natural,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Clone)]
pub struct Pivot {
    pub input: Relation,
    pub aggregates: Vec<Expression>,
    pub columns: Vec<Expression>,
    pub values: Vec<Expression>,
}

#[derive(Debug, Clone)]
pub struct Unpivot {
    pub input: Relation,
    pub value_names: Vec<String>,
    pub label_name: String,
    /// For each row made, its label if one is given, and the columns that give its values.
    pub groups: Vec<(Option<String>, Vec<Expression>)>,
    pub include_nulls: bool,
}

impl RelationKind {
    pub fn at(self, at: Position) -> Relation {
        Relation { kind: self, at }
    }
}
