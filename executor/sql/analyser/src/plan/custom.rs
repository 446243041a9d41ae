//! Operators over one input that DataFusion has no node for.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field};
use bytes::Bytes;
use datafusion_common::{DFSchema, DFSchemaRef, Result, internal_datafusion_err};
use datafusion_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use firesteel_functions::random::Draw;
use itertools::Itertools;

use crate::tree::PythonFunction;

/// A node of a logical plan that applies an [`Operation`] to one input.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Custom {
    /// The rows that it works on.
    pub input: LogicalPlan,
    /// What it does to them.
    pub operation: Operation,
    /// The expressions over `input` that the operation takes, such as its keys.
    pub arguments: Vec<Expr>,
    /// The names and types of the columns that it makes. They follow the input's, if it keeps
    /// those.
    pub made: Vec<(String, DataType)>,
    schema: DFSchemaRef,
}

/// What a [`Custom`] node does.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Adds a column of random values, or of others that depend on a row's partition and position.
    Draw(Draw),
    /// Numbers all rows from 0, in their order.
    Index,
    /// Keeps the last so many rows.
    Tail(usize),
    /// Sorts each partition by the arguments, each in its given order.
    SortWithin(Vec<SortOptions>),
    /// Partitions the rows by ranges of the arguments. The count of partitions may be left to the
    /// planner.
    Ranges(Vec<SortOptions>, Option<usize>),
    /// Makes so many partitions, and puts each row in the one that its argument numbers.
    Place(usize),
    /// Merges partitions until there are at most so many.
    Coalesce(usize),
    /// Reads its argument as the lines of a file, by storage's parser with this spec.
    Parse(Bytes),
    /// Sends the arguments to a Python function.
    Python(PythonWork),
    /// Gives its arguments as new columns. A query computes the rows of each name once, so all the
    /// nodes that have the name must have equal inputs.
    Shared(String),
}

/// What a Python worker does with a node's arguments.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PythonWork {
    /// How rows are handed to the function.
    pub mode: PythonMode,
    /// The function to call.
    pub call: PythonCall,
    /// For each argument, its name and its type in Spark's JSON.
    pub columns: Vec<(String, serde_json::Value)>,
    /// If rows go by groups, how many leading arguments are their keys.
    pub keys: Option<usize>,
    /// How the arguments after the keys order each group.
    pub order: Vec<SortOptions>,
    /// Whether all of the stage's tasks must start together.
    pub barrier: bool,
}

/// One call of a Python function in a plan.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PythonCall {
    /// The function, as the program defined it.
    pub function: Arc<PythonFunction>,
    /// What the worker needs to know of the call, which depends on the mode.
    pub details: serde_json::Value,
}

/// How rows reach a Python function. `Scalar` and `Window` add a column to their input; the others
/// give rows of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PythonMode {
    /// It gives a value for each row.
    Scalar,
    /// It gives a value for each row's window frame.
    Window,
    /// It maps whole partitions, as in `mapInPandas`.
    Partitions,
    /// It maps each group, as in `applyInPandas`.
    Groups,
    /// It maps each pair of groups that have the same key.
    Cogroups,
    /// It is a table function, which gives any number of rows for each row.
    Table,
    /// Asks a table function for its columns.
    Analyse,
}

impl Operation {
    /// Whether the input's columns are passed on, before those that it makes.
    pub fn keeps_input(&self) -> bool {
        match self {
            Self::Python(work) => matches!(work.mode, PythonMode::Scalar | PythonMode::Window),
            Self::Parse(_) | Self::Shared(_) => false,
            _ => true,
        }
    }

    /// Whether a row's result is the same whichever other rows there are.
    pub fn is_row_wise(&self) -> bool {
        match self {
            Self::Python(work) => {
                work.mode == PythonMode::Scalar && work.call.function.deterministic
            }
            Self::SortWithin(_) | Self::Place(_) | Self::Coalesce(_) => true,
            _ => false,
        }
    }
}

impl Custom {
    /// A plan with such a node at its top. Fails if a name in `made` is taken.
    pub fn plan(
        input: LogicalPlan,
        operation: Operation,
        arguments: Vec<Expr>,
        made: Vec<(String, DataType)>,
    ) -> Result<LogicalPlan> {
        Ok(LogicalPlan::Extension(Extension {
            node: Arc::new(Self::new(input, operation, arguments, made)?),
        }))
    }

    fn new(
        input: LogicalPlan,
        operation: Operation,
        arguments: Vec<Expr>,
        made: Vec<(String, DataType)>,
    ) -> Result<Self> {
        let fields = made.iter().map(|(name, data_type)| Field::new(name, data_type.clone(), true));
        let made_schema = DFSchema::from_unqualified_fields(
            fields.collect(),
            arrow::datatypes::Metadata::default(),
        )?;
        let schema = Arc::new(if operation.keeps_input() {
            input.schema().join(&made_schema)?
        } else {
            made_schema
        });
        Ok(Self { input, operation, arguments, made, schema })
    }

    /// The node at the top of `plan`, if it is of this kind.
    pub fn of(plan: &LogicalPlan) -> Option<&Self> {
        let LogicalPlan::Extension(extension) = plan else { return None };
        extension.node.as_any().downcast_ref()
    }
}

impl PartialOrd for Custom {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self == other).then_some(Ordering::Equal)
    }
}

impl UserDefinedLogicalNodeCore for Custom {
    fn name(&self) -> &str {
        "Custom"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.arguments.clone()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.operation {
            Operation::Python(work) => {
                write!(f, "Python {:?} {}", work.mode, work.call.function.name)?
            }
            Operation::Parse(_) => write!(f, "Parse")?,
            other => write!(f, "{other:?}")?,
        }
        let made = self.made.iter().map(|(name, _)| name);
        write!(f, ": [{}] -> [{}]", self.arguments.iter().format(", "), made.format(", "))
    }

    fn with_exprs_and_inputs(
        &self,
        exprs: Vec<Expr>,
        mut inputs: Vec<LogicalPlan>,
    ) -> Result<Self> {
        let input =
            inputs.pop().ok_or_else(|| internal_datafusion_err!("an operator has no input"))?;
        Self::new(input, self.operation.clone(), exprs, self.made.clone())
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        let passed = self.schema.fields().len() - self.made.len();
        Some(vec![output_columns.iter().copied().filter(|index| *index < passed).collect()])
    }

    fn supports_limit_pushdown(&self) -> bool {
        matches!(self.operation, Operation::Python(_)) && self.operation.is_row_wise()
    }
}
