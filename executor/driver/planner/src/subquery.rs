//! Runs a plan's scalar subqueries before the plan, so that its stages hold their values.

use std::collections::HashMap;

use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::{Expr, LogicalPlan, Subquery};
use firesteel_functions::SparkError;
use futures::future::try_join_all;
use itertools::Itertools;

use crate::common_subplan::CommonSubplans;
use crate::query::Query;

/// Those in the node's own expressions.
pub(crate) fn direct_subqueries(node: &LogicalPlan) -> Result<Vec<Subquery>> {
    let mut subqueries = Vec::new();
    let mut note = |expr: &Expr| {
        if let Expr::ScalarSubquery(subquery) = expr {
            subqueries.push(subquery.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    node.apply_expressions(|expr| expr.apply(&mut note))?;
    Ok(subqueries)
}

impl Query<'_> {
    pub(crate) async fn run_subqueries(
        &self,
        plan: &LogicalPlan,
        subplans: &CommonSubplans,
    ) -> Result<HashMap<Subquery, ScalarValue>> {
        let mut subqueries = Vec::new();
        plan.apply(|node| {
            subqueries.extend(direct_subqueries(node)?);
            Ok(TreeNodeRecursion::Continue)
        })?;
        let subqueries = subqueries.into_iter().unique().collect_vec();
        let values = subqueries.iter().map(|one| self.scalar(&one.subquery, subplans));
        let values = try_join_all(values).await?;
        Ok(subqueries.into_iter().zip(values).collect())
    }

    async fn scalar(&self, plan: &LogicalPlan, subplans: &CommonSubplans) -> Result<ScalarValue> {
        let batches = self
            .collect_and_rely_on(self.prepare_part(plan, subplans).await?.first_of_each(2))
            .await?;
        match batches.as_slice() {
            [] => ScalarValue::try_from(plan.schema().field(0).data_type()),
            [batch] if batch.num_rows() == 1 => ScalarValue::try_from_array(batch.column(0), 0),
            _ => Err(SparkError::new(
                "SCALAR_SUBQUERY_TOO_MANY_ROWS",
                "A subquery used as an expression returned more than one row.",
            )
            .into()),
        }
    }
}
