//! Recursive common table expressions.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion_common::tree_node::TreeNode;
use datafusion_expr::LogicalPlan;
use firesteel_functions::{coerce, common_type};

use super::table::rename;
use super::{Analyser, Resolved, build};
use crate::plan::{PreviousRows, RecursiveTable};
use crate::tree::{CommonTableDefinition, Relation, RelationKind, SetOperator};
use crate::{Result, SparkError};

impl Analyser<'_> {
    /// `None` if the definition does not use itself.
    pub(super) fn recursive(
        &mut self,
        definition: &CommonTableDefinition,
    ) -> Result<Option<Resolved>> {
        let RelationKind::Alias { input, name, columns } = &definition.query.kind else {
            return Ok(None);
        };
        let RelationKind::SetOperation { operator: SetOperator::Union, all, inputs } = &input.kind
        else {
            return Ok(None);
        };
        let Some((step, anchors)) = inputs.split_last() else { return Ok(None) };
        let anchors: Relation = RelationKind::SetOperation {
            operator: SetOperator::Union,
            all: *all,
            inputs: anchors.to_vec(),
        }
        .at(input.at);
        let mut anchor = self.relation(&anchors)?.visible()?;
        rename(&mut anchor.attributes, name, columns)?;
        let fields = anchor
            .attributes
            .iter()
            .map(|column| Field::new(&column.name, column.data_type.clone(), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        self.environment.previous.push((name.clone(), Arc::clone(&schema)));
        let step = self.relation(step);
        self.environment.previous.pop();
        let step = step?.visible()?;
        let reads_itself = |node: &LogicalPlan| {
            Ok(
                matches!(node, LogicalPlan::TableScan(scan) if (scan.source.as_ref() as &dyn std::any::Any).is::<PreviousRows>()),
            )
        };
        if !step.plan.exists(reads_itself)? {
            return Ok(None);
        }
        if !all {
            return Err(SparkError::new(
                "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE",
                "A recursive query takes UNION ALL, not UNION.",
            ));
        }
        if step.attributes.len() != schema.fields().len() {
            return Err(SparkError::new(
                "NUM_COLUMNS_MISMATCH",
                format!("The two parts of `{name}` have different numbers of columns."),
            ));
        }
        let mut exprs = Vec::new();
        for (column, field) in step.attributes.iter().zip(schema.fields()) {
            if common_type(&self.context, &[field.data_type().clone(), column.data_type.clone()])
                .as_ref()
                != Some(field.data_type())
            {
                let message = format!(
                    "The column `{}` has a wider type in the recursive part of `{name}`. Cast the first part.",
                    field.name()
                );
                return Err(SparkError::new("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", message));
            }
            exprs.push(
                coerce(&self.context, column.value(), field.data_type())?
                    .expr
                    .alias(self.column_name(field.name())),
            );
        }
        let table = RecursiveTable {
            anchor: anchor.plan,
            step: build::project(step.plan, exprs)?,
            max_levels: definition.max_levels,
            schema,
        };
        let mut rows = self.scan(name, Arc::new(table))?;
        rename(&mut rows.attributes, name, &[])?;
        Ok(Some(rows))
    }
}
