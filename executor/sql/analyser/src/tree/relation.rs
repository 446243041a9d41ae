//! Unresolved relational operators.

use std::sync::Arc;

use datafusion_expr::TableSource;
use firesteel_functions::Shape;

use super::{Call, Expression, FrameOperation, SortKey, WindowSpec};
use crate::{Frame, Position};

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
    /// A table with a reader's options, such as `versionasof`.
    TableWith(Vec<String>, Vec<(String, Expression)>),
    TableFunction(Box<Call>),
    Source(Source),
    Analysed(Arc<Frame>),
    /// The DataFrame that a client knows by this number.
    Tagged {
        input: Input,
        plan_id: i64,
    },
    Frame {
        input: Input,
        operation: FrameOperation,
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
        definitions: Vec<Arc<CommonTableDefinition>>,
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

/// A table, with what Spark reports of its row.
#[derive(Clone)]
pub struct Source {
    pub table: Arc<dyn TableSource>,
    /// Unlike the table's own, they may repeat. A column past them is the metadata of its files.
    pub names: Vec<String>,
    pub shape: Shape,
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Source")
    }
}

#[derive(Debug)]
pub struct CommonTableDefinition {
    pub name: String,
    pub query: Relation,
    /// Whether it may use itself.
    pub recursive: bool,
    pub max_levels: Option<usize>,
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
    /// `None` for the columns that nothing else uses.
    pub keys: Option<Vec<Expression>>,
    pub aggregates: Vec<Expression>,
    pub columns: Vec<Expression>,
    pub values: Vec<Expression>,
}

#[derive(Debug, Clone)]
pub struct Unpivot {
    pub input: Relation,
    /// The columns that pass through: `None` for those that no group uses.
    pub kept: Option<Vec<Expression>>,
    pub value_names: Vec<String>,
    pub label_name: String,
    /// For each row made, its label if one is given, and the columns that give its values.
    /// With none, each column that is not kept makes a row.
    pub groups: Vec<(Option<String>, Vec<Expression>)>,
    pub include_nulls: bool,
}

impl Relation {
    pub fn then(self, operation: FrameOperation) -> Self {
        let at = self.at;
        RelationKind::Frame { input: self.into(), operation }.at(at)
    }

    pub fn select(self, items: impl IntoIterator<Item = Expression>) -> Self {
        self.then(FrameOperation::Select(items.into_iter().collect()))
    }

    pub fn aliased(self, name: impl Into<String>) -> Self {
        let at = self.at;
        RelationKind::Alias { input: self.into(), name: name.into(), columns: Vec::new() }.at(at)
    }

    pub fn grouped(self, keys: Vec<Expression>, items: Vec<Expression>) -> Self {
        let at = self.at;
        RelationKind::Aggregate { input: self.into(), grouping: Grouping::Keys(keys), items }.at(at)
    }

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

    /// What its columns' names can be qualified with.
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
    pub fn at(self, at: Position) -> Relation {
        Relation { kind: self, at }
    }
}
