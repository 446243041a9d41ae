//! Operators over one input that DataFusion has no node for.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field};
use datafusion_common::{DFSchema, DFSchemaRef, Result, internal_datafusion_err};
use datafusion_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use firesteel_functions::random::Draw;
use itertools::Itertools;

use crate::tree::PythonFunction;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Custom {
    pub input: LogicalPlan,
    pub operation: Operation,
    pub arguments: Vec<Expr>,
    /// The columns that it makes.
    pub made: Vec<(String, DataType)>,
    schema: DFSchemaRef,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Operation {
    Draw(Draw),
    /// Numbers all rows from 0, in their order.
    Index,
    Tail(usize),
    SortWithin(Vec<SortOptions>),
    Ranges(Vec<SortOptions>, Option<usize>),
    /// Puts each row in the partition that its argument numbers.
    Place(usize),
    Coalesce(usize),
    Python(PythonWork),
    /// Gives its arguments as new columns. A query computes the rows of each name once, so all the
    /// nodes that have the name must have equal inputs.
    Shared(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PythonWork {
    pub mode: PythonMode,
    pub call: PythonCall,
    /// For each argument, its name and its type in Spark's JSON.
    pub columns: Vec<(String, serde_json::Value)>,
    /// If rows go by groups, how many leading arguments are their keys.
    pub keys: Option<usize>,
    /// How the arguments after the keys order each group.
    pub order: Vec<SortOptions>,
    pub barrier: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PythonCall {
    pub function: Arc<PythonFunction>,
    /// What the worker needs to know of the call, which depends on the mode.
    pub details: serde_json::Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PythonMode {
    /// This and the next add a column. The others give rows of their own.
    Scalar,
    Window,
    Partitions,
    Groups,
    Cogroups,
    Table,
    /// Asks a table function for its columns.
    Analyse,
}

impl Operation {
    pub fn keeps_input(&self) -> bool {
        match self {
            Self::Python(work) => matches!(work.mode, PythonMode::Scalar | PythonMode::Window),
            Self::Shared(_) => false,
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
        let fields = made.iter().map(|(name, own)| Field::new(name, own.clone(), true));
        let own = DFSchema::from_unqualified_fields(
            fields.collect(),
            arrow::datatypes::Metadata::default(),
        )?;
        let schema =
            Arc::new(if operation.keeps_input() { input.schema().join(&own)? } else { own });
        Ok(Self { input, operation, arguments, made, schema })
    }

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
