//! A query as the planner sees it.
//!
//! A column has one name from where it is made to where it is last used, and no other column has
//! that name. Keys are always columns. Inner joins are one node, so that their order is open.

use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use datafusion_common::JoinType;
use datafusion_expr::{Expr, Unnest};
use firesteel_sql::plan::{Operation, PythonWork, RangeTable};

use crate::common_subplan::SharedRows;
use crate::estimate::Estimate;
use crate::fragment::Fragment;

pub(crate) type Name = String;

pub(crate) struct Node {
    pub(crate) op: Op,
    /// The columns that are still needed. The operator may make more.
    pub(crate) columns: Vec<Name>,
    estimate: OnceLock<Estimate>,
}

impl Node {
    pub(crate) fn new(op: Op, columns: Vec<Name>) -> Self {
        Self { op, columns, estimate: OnceLock::new() }
    }

    /// What the node should yield, judged before anything has run.
    #[recursive::recursive]
    pub(crate) fn estimate(&self) -> &Estimate {
        self.estimate.get_or_init(|| Estimate::of(&self.op).keep(&self.columns))
    }

    pub(crate) fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }
}

pub(crate) enum Op {
    Scan(Scan),
    Range(RangeTable, Name),
    Values(RecordBatch),
    /// Rows whose stages have run.
    Ready(Box<Fragment>),
    /// Other nodes have the same rows.
    Shared(Box<Node>, SharedRows),
    Aggregate {
        input: Box<Node>,
        keys: Vec<Name>,
        aggregates: Vec<(Name, Expr)>,
    },
    Sort(Box<Node>, Vec<Order>),
    Unary(Box<Node>, Unary),
    InnerJoins(InnerJoins),
    Join(Box<[Node; 2]>, Join),
    /// Each input with its names for the union's, which come last.
    Union(Vec<(Node, Vec<Name>)>, Vec<Name>),
}

pub(crate) struct Scan {
    pub(crate) source: Arc<dyn firesteel_storage::ScanSource>,
    /// A name for each of the table's columns.
    pub(crate) names: Vec<Name>,
    pub(crate) filters: Vec<Expr>,
}

pub(crate) enum Unary {
    Filter(Expr),
    /// Adds columns.
    Compute(Vec<(Name, Expr)>),
    Window(Window),
    /// The first so many rows in an order.
    Top(Vec<Order>, usize),
    Limit {
        skip: usize,
        fetch: Option<usize>,
    },
    /// Each row once for each choice of columns.
    Expand {
        choices: Vec<Vec<Name>>,
        names: Vec<Name>,
    },
    /// `inputs` and `outputs` name the positions that the plan refers to.
    Unnest {
        plan: Unnest,
        inputs: Vec<Name>,
        outputs: Vec<Name>,
    },
    /// By the keys' hash, or evenly without keys.
    Repartition {
        keys: Vec<Name>,
        partitions: Option<usize>,
    },
    Custom(Custom),
}

/// Adds columns; the functions share the partition and the order.
pub(crate) struct Window {
    pub(crate) partition: Vec<Name>,
    pub(crate) order: Vec<Order>,
    pub(crate) functions: Vec<(Name, Expr)>,
    /// If set, a filter above drops every row that ranks worse than this.
    pub(crate) max_rank: Option<u64>,
}

pub(crate) struct Custom {
    pub(crate) operation: Operation,
    pub(crate) arguments: Vec<Name>,
    pub(crate) made: Vec<(Name, DataType)>,
    /// More Python functions for the same worker. Their arguments and columns follow the first's.
    pub(crate) companions: Vec<PythonWork>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Order {
    pub(crate) column: Name,
    pub(crate) options: SortOptions,
}

#[derive(Default)]
pub(crate) struct InnerJoins {
    pub(crate) inputs: Vec<Node>,
    /// Sets of columns that must be equal. An input has at most one column in each.
    pub(crate) classes: Vec<Vec<Name>>,
    pub(crate) predicates: Vec<Expr>,
}

#[derive(Clone)]
pub(crate) struct Join {
    /// Never one of the `Right` kinds.
    pub(crate) kind: JoinType,
    /// Pairs of left and right columns.
    pub(crate) keys: Vec<[Name; 2]>,
    pub(crate) filter: Option<Expr>,
    pub(crate) nulls_match: bool,
    /// The column that a mark join adds.
    pub(crate) mark: Name,
    /// How many leading keys are compared as `NOT IN` compares them, where a null means "unknown".
    pub(crate) not_in_keys: usize,
}

impl Join {
    pub(crate) fn new(kind: JoinType, keys: Vec<[Name; 2]>, filter: Option<Expr>) -> Self {
        Self { kind, keys, filter, nulls_match: false, mark: Name::new(), not_in_keys: 0 }
    }

    pub(crate) fn keys_of(&self, side: usize) -> Vec<Name> {
        self.keys.iter().map(|pair| pair[side].clone()).collect()
    }

    /// Whether a row of that side that matches nothing has no part in the result.
    pub(crate) fn drops_unmatched(&self, side: usize) -> bool {
        match self.kind {
            JoinType::Inner => true,
            JoinType::Full => false,
            JoinType::LeftSemi => true,
            _ => side == 1,
        }
    }
}
