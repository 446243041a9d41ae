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

/// It looks at no more than that many.
pub(crate) fn is_larger(expr: &Expr, nodes: usize) -> Result<bool> {
    let mut seen = 0;
    expr.exists(|_| {
        seen += 1;
        Ok(seen > nodes)
    })
}

#[derive(Debug, Clone, PartialEq)]
pub struct Typed {
    pub expr: Expr,
    pub data_type: DataType,
    pub shape: Shape,
}

impl Typed {
    pub fn new(expr: Expr, data_type: DataType, nullable: bool) -> Self {
        Self { expr, data_type, shape: Shape::new(nullable) }
    }

    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        let value = match value.into() {
            ScalarValue::Utf8(text) => ScalarValue::Utf8View(text),
            value => value,
        };
        Self { data_type: value.data_type(), shape: Shape::new(value.is_null()), expr: lit(value) }
    }

    /// Its value, if that is the same for every row.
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

    pub fn of(expr: Expr, data_type: DataType) -> Self {
        Self::new(expr, data_type, true)
    }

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

    pub fn or_null(self, nullable: bool) -> Self {
        Self { shape: self.shape.or_null(nullable), ..self }
    }

    pub fn never_null(self) -> Self {
        Self { shape: Shape { nullable: false, ..self.shape }, ..self }
    }

    pub(crate) fn with_parts(self, parts: impl Into<Vec<Shape>>) -> Self {
        Self { shape: self.shape.with_parts(parts), ..self }
    }

    /// A copy, for an expression that uses its operand twice.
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

pub fn physical(expr: &Expr, schema: &DFSchema) -> Result<Arc<dyn PhysicalExpr>> {
    create_physical_expr(expr, schema, &ExecutionProps::new(), &PhysicalPlanningContext::default())
}
