//! How rows are spread over the tasks that write them.

use bytes::Bytes;
use datafusion_common::Result;
use datafusion_expr::LogicalPlan;
use firesteel_sql::plan::{Custom, Operation};
use firesteel_stage::Sink;
use itertools::Itertools;

use crate::query::Query;

/// With no more folders than this, every task may write a file in each.
const FEW_FOLDERS: f64 = 16.0;

/// What a write asks of the way in which its rows are spread over tasks.
#[derive(Default)]
pub struct Spread {
    /// The indices of the partition columns. If they have many values, equal ones are brought
    /// together first, so that each folder gets few files.
    pub keys: Vec<usize>,
    /// The most tasks that may write, if there is a limit.
    pub max_tasks: Option<usize>,
}

impl Query<'_> {
    pub(crate) async fn write(
        &self,
        plan: &LogicalPlan,
        spec: Bytes,
        spread: &Spread,
    ) -> Result<Vec<Bytes>> {
        let mut rows = self.prepare(plan).await?;
        let names = rows.names();
        let keys = spread.keys.iter().map(|place| names[*place].clone()).collect_vec();
        let folders: f64 = keys.iter().map(|key| rows.estimate.values_in(key)).product();
        if folders > FEW_FOLDERS && rows.partitions() > 1 && !is_placed(plan) {
            let reduces = self.sizing.reduces(rows.estimate.bytes());
            let stored = self.shuffle_by_hash(rows, &keys, reduces).await?;
            rows = self.read_evenly(&stored)?;
        }
        if let Some(count) = spread.max_tasks {
            rows = self.coalesce(rows, count);
        }
        self.finish(rows, Sink::Files(spec)).await
    }
}

/// Whether the program has itself chosen which rows share a file, or their order there.
fn is_placed(plan: &LogicalPlan) -> bool {
    match (plan, Custom::of(plan).map(|custom| &custom.operation)) {
        (LogicalPlan::Repartition(_) | LogicalPlan::Sort(_), _) => true,
        (
            _,
            Some(
                Operation::Place(_)
                | Operation::Ranges(..)
                | Operation::Coalesce(_)
                | Operation::SortWithin(_),
            ),
        ) => true,
        (
            LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_),
            _,
        )
        | (_, Some(_)) => plan.inputs().into_iter().any(is_placed),
        _ => false,
    }
}
