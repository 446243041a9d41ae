//! The function that a higher-order function applies, to all elements of a batch at once.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{DFSchema, Result};
use datafusion_expr::{Expr, ident};
use datafusion_physical_expr::PhysicalExpr;

use super::Input;
use super::limits::largest_of;
use crate::Typed;
use crate::error::unsupported;

/// A captured array is copied for each value, so values are taken in slices of this many elements.
const SLICE_ELEMENTS: usize = 1 << 20;

/// A lambda as the analyser gives it: a body over columns that stand for its parameters.
#[derive(Debug, Clone)]
pub struct LambdaBody {
    /// The column name and the type of each parameter.
    pub parameters: Vec<(String, DataType)>,
    /// The expression that gives the lambda's result.
    pub body: Typed,
    /// The columns of the enclosing query and lambdas, to look up the types of what it captures.
    pub outer: Arc<DFSchema>,
}

#[derive(Debug, Clone)]
pub struct Lambda {
    pub arity: usize,
    /// Its parameters, and then what it captures.
    pub schema: SchemaRef,
    /// Where what it captures starts among the arguments of the call.
    pub first_captured: usize,
    pub body: Arc<dyn PhysicalExpr>,
}

impl PartialEq for Lambda {
    fn eq(&self, other: &Self) -> bool {
        (self.arity, &self.schema) == (other.arity, &other.schema) && self.body.eq(&other.body)
    }
}

impl Hash for Lambda {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.body.hash(state);
    }
}

impl Lambda {
    /// Adds what the body needs from its row to `arguments`.
    pub(crate) fn compile(given: LambdaBody, arguments: &mut Vec<Typed>) -> Result<Self> {
        use datafusion_expr::ExprSchemable;
        let LambdaBody { parameters, body, outer } = given;
        let (arity, first_captured) = (parameters.len(), arguments.len());
        let parameter_index =
            |name: &str| parameters.iter().position(|(parameter, _)| parameter == name);
        let capture = |part: Expr| {
            if let Some(place) = part.try_as_col().and_then(|column| parameter_index(&column.name))
            {
                return Ok(Transformed::yes(ident(place.to_string())));
            }
            if crate::random::Draw::of(&part).is_some() {
                return unsupported("a random or numbering function inside a lambda");
            }
            if !crate::typed::needs_row(&part) {
                return Ok(Transformed::no(part));
            }
            if part.column_refs().iter().any(|column| parameter_index(&column.name).is_some()) {
                return unsupported(
                    "a lambda's parameter in a subquery, an aggregate or a Python function",
                );
            }
            let known =
                arguments[first_captured..].iter().position(|argument| argument.expr == part);
            let place = known.unwrap_or(arguments.len() - first_captured);
            if known.is_none() {
                let data_type = part.get_type(outer.as_ref())?;
                arguments.push(Typed::of(part, data_type));
            }
            Ok(Transformed::new(ident((arity + place).to_string()), true, TreeNodeRecursion::Jump))
        };
        let expr = body.expr.transform_down(capture)?.data;
        let captured = arguments[first_captured..].iter().map(|argument| &argument.data_type);
        let types = parameters.iter().map(|(_, data_type)| data_type).chain(captured).enumerate();
        let fields =
            types.map(|(place, data_type)| Field::new(place.to_string(), data_type.clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let body = crate::typed::physical(&expr, &DFSchema::try_from(Arc::clone(&schema))?)?;
        Ok(Self { arity, schema, first_captured, body })
    }

    /// It takes as many of `offered` as it has parameters. `owners` has each value's row.
    pub(crate) fn apply(
        &self,
        input: &Input,
        offered: &[&ArrayRef],
        owners: &UInt32Array,
    ) -> Result<ArrayRef> {
        if owners.is_empty() {
            return Ok(arrow::array::new_empty_array(&self.body.data_type(&self.schema)?));
        }
        let captured =
            &input.arrays[self.first_captured..][..self.schema.fields().len() - self.arity];
        let step = (SLICE_ELEMENTS / captured.iter().map(largest_of).sum::<usize>().max(1)).max(1);
        let slice = |start: usize| {
            let length = step.min(owners.len() - start);
            let mut columns: Vec<_> =
                offered[..self.arity].iter().map(|values| values.slice(start, length)).collect();
            for values in captured {
                let places = match values.len() == input.rows {
                    true => owners.slice(start, length),
                    false => UInt32Array::from_value(0, length),
                };
                columns.push(take(values, &places, None)?);
            }
            let batch = RecordBatch::try_new(Arc::clone(&self.schema), columns)?;
            self.body.evaluate(&batch)?.into_array(length)
        };
        let slices = (0..owners.len()).step_by(step).map(slice).collect::<Result<Vec<_>>>()?;
        Ok(concat(&slices.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    }
}
