//! An expression together with its type.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::DataType;
use datafusion_common::tree_node::TreeNode;
use datafusion_common::{DFSchema, Result, ScalarValue};
use datafusion_expr::execution_props::ExecutionProps;
use datafusion_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion_expr::{Cast, Expr, lit};
use datafusion_physical_expr::{PhysicalExpr, create_physical_expr};

use crate::Shape;
use crate::error::unsupported;

/// Nested expressions that each repeat an operand would double in size at every level.
const MAX_REPEATED_NODES: usize = 20_000;

/// Whether the expression has more than so many nodes. It visits no more than that.
pub(crate) fn is_larger(expr: &Expr, nodes: usize) -> Result<bool> {
    let mut seen = 0;
    expr.exists(|_| {
        seen += 1;
        Ok(seen > nodes)
    })
}

/// A resolved expression, with its Spark type and its shape.
#[derive(Debug, Clone, PartialEq)]
pub struct Typed {
    /// What DataFusion evaluates. Every implicit cast is written out in it.
    pub expr: Expr,
    /// The result's type, as [`crate::types`] represents Spark's.
    pub data_type: DataType,
    /// The result's nullability and metadata.
    pub shape: Shape,
}

impl Typed {
    /// An expression that the caller knows to have this type and nullability.
    pub fn new(expr: Expr, data_type: DataType, nullable: bool) -> Self {
        Self { expr, data_type, shape: Shape::new(nullable) }
    }

    /// A constant, which is nullable only if it is null. Rust strings become Spark's `STRING`.
    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        let value = match value.into() {
            ScalarValue::Utf8(text) => ScalarValue::Utf8View(text),
            value => value,
        };
        Self { data_type: value.data_type(), shape: Shape::new(value.is_null()), expr: lit(value) }
    }

    /// Evaluates the expression, or gives `None` if it depends on a row, a subquery or chance.
    /// Fails if the evaluation does.
    pub fn constant(&self) -> Result<Option<ScalarValue>> {
        if let Expr::Literal(value, _) = &self.expr {
            return Ok(Some(value.clone()));
        }
        if self.expr.exists(|part| Ok(needs_row(part)))? {
            return Ok(None);
        }
        let schema = DFSchema::empty();
        let physical = physical(&self.expr, &schema)?;
        let one_row = RecordBatchOptions::new().with_row_count(Some(1));
        let batch =
            RecordBatch::try_new_with_options(schema.inner().clone(), Vec::new(), &one_row)?;
        ScalarValue::try_from_array(&physical.evaluate(&batch)?.into_array(1)?, 0).map(Some)
    }

    /// As [`Self::new`], for an expression that may be null.
    pub fn of(expr: Expr, data_type: DataType) -> Self {
        Self::new(expr, data_type, true)
    }

    /// The constant `NULL` of a type.
    pub fn null(data_type: &DataType) -> Result<Self> {
        ScalarValue::try_from(data_type).map(Self::literal)
    }

    /// Arrow's cast, for pairs of types where it cannot differ from Spark's.
    pub(crate) fn converted(self, to: &DataType) -> Self {
        match self.data_type == *to {
            true => self,
            false => Self {
                expr: Expr::Cast(Cast::new(Box::new(self.expr), to.clone())),
                data_type: to.clone(),
                ..self
            },
        }
    }

    /// Marks the result as nullable if `nullable` is true, and otherwise changes nothing.
    pub fn or_null(self, nullable: bool) -> Self {
        Self { shape: self.shape.or_null(nullable), ..self }
    }

    /// Marks the result as not nullable. Nothing checks this when the query runs.
    pub fn never_null(self) -> Self {
        Self { shape: Shape { nullable: false, ..self.shape }, ..self }
    }

    pub(crate) fn with_parts(self, parts: impl Into<Vec<Shape>>) -> Self {
        Self { shape: self.shape.with_parts(parts), ..self }
    }

    /// A copy, for an expression that uses its operand twice. Fails for an operand so large that
    /// nested copies would exhaust memory.
    pub fn repeated(&self) -> Result<Self> {
        match is_larger(&self.expr, MAX_REPEATED_NODES)? {
            true => unsupported(format!(
                "an operand that expands to more than {MAX_REPEATED_NODES} terms"
            )),
            false => Ok(self.clone()),
        }
    }
}

/// Whether the node itself, and not only what is below it, varies from row to row or has yet to run.
pub(crate) fn needs_row(node: &Expr) -> bool {
    use Expr::*;
    let reads_rows = matches!(
        node,
        Column(_) | OuterReferenceColumn(..) | AggregateFunction(_) | WindowFunction(_)
    );
    reads_rows || matches!(node, ScalarSubquery(_)) || node.is_volatile_node()
}

/// Compiles an expression over the columns of `schema`, so that it can be evaluated on batches.
pub fn physical(expr: &Expr, schema: &DFSchema) -> Result<Arc<dyn PhysicalExpr>> {
    create_physical_expr(expr, schema, &ExecutionProps::new(), &PhysicalPlanningContext::default())
}
