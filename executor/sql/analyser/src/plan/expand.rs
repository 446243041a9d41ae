//! The operator behind grouping sets and `UNPIVOT`.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use datafusion_common::{DFSchemaRef, Result, internal_datafusion_err};
use datafusion_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use itertools::Itertools;

/// Yields each input row once for every projection.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Expand {
    /// The rows to repeat.
    pub input: LogicalPlan,
    /// Each has one expression for every column of `schema`.
    pub projections: Vec<Vec<Expr>>,
    /// The columns that it gives.
    pub schema: DFSchemaRef,
}

impl Expand {
    /// A plan with such a node at its top.
    pub fn plan(
        input: LogicalPlan,
        projections: Vec<Vec<Expr>>,
        schema: DFSchemaRef,
    ) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(Self { input, projections, schema }) })
    }

    /// The node at the top of `plan`, if it is of this kind.
    pub fn of(plan: &LogicalPlan) -> Option<&Self> {
        let LogicalPlan::Extension(extension) = plan else { return None };
        extension.node.as_any().downcast_ref()
    }
}

impl PartialOrd for Expand {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let order =
            (&self.input, &self.projections).partial_cmp(&(&other.input, &other.projections));
        order.filter(|order| order.is_ne() || self == other)
    }
}

impl UserDefinedLogicalNodeCore for Expand {
    fn name(&self) -> &str {
        "Expand"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.projections.concat()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rows = self.projections.iter().map(|row| format!("[{}]", row.iter().format(", ")));
        write!(f, "Expand: {}", rows.format(", "))
    }

    fn with_exprs_and_inputs(
        &self,
        exprs: Vec<Expr>,
        mut inputs: Vec<LogicalPlan>,
    ) -> Result<Self> {
        let input = inputs.pop().ok_or_else(|| internal_datafusion_err!("Expand has no input"))?;
        let projections = exprs.chunks(self.schema.fields().len()).map(<[_]>::to_vec).collect();
        Ok(Self { input, projections, schema: self.schema.clone() })
    }

    /// It needs no column but those that its expressions name.
    fn necessary_children_exprs(&self, _output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![Vec::new()])
    }
}
