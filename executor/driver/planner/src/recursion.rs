//! Recursive common table expressions, run level by level.

use std::any::Any;
use std::sync::Arc;

use datafusion_common::Result;
use datafusion_common::tree_node::Transformed;
use datafusion_expr::{LogicalPlan, TableScan, TableSource};
use firesteel_functions::{Context, SparkError};
use firesteel_settings::known;
use firesteel_sql::optimise;
use firesteel_sql::plan::{Custom, Operation, PreviousRows, RecursiveTable};
use firesteel_stage::external;
use itertools::Itertools;

use crate::estimate::Estimate;
use crate::fragment::Fragment;
use crate::kept::Kept;
use crate::query::Query;

impl Query<'_> {
    /// Stops early once it has `fetch` rows.
    pub(crate) async fn recurse(
        &self,
        table: &RecursiveTable,
        fetch: Option<usize>,
    ) -> Result<Fragment> {
        let limit = |setting| -> Result<usize> {
            let most: i64 = self.settings.value(setting).map_err(external)?;
            Ok(usize::try_from(most).unwrap_or(usize::MAX))
        };
        let max_levels = table.max_levels.unwrap_or(limit(known::RECURSION_LEVELS)?);
        let max_rows = limit(known::RECURSION_ROWS)?;
        let now = Context::new(self.settings).map_err(external)?.now;
        let (mut plan, step) =
            (optimise(table.anchor.clone(), now)?, optimise(table.step.clone(), now)?);
        let names = (0..table.schema.fields().len()).map(|index| index.to_string()).collect_vec();
        let (mut levels, mut total) = (Vec::new(), 0);
        loop {
            let stored = self.shuffle_by_hash(self.prepare(&plan).await?, &[], 1).await?;
            let count = stored.rows as usize;
            // Each level would otherwise have at least the partitions of the last.
            let rows = stored.read_by_maps(self.sizing.tasks(stored.estimate.bytes()))?;
            levels.push(rows.clone().relabel(&names)?);
            total += count;
            if count == 0 || fetch.is_some_and(|fetch| total >= fetch) {
                levels.iter().for_each(|level| self.rely_on(level));
                return self.concatenate(levels, Estimate::of_rows(total as f64));
            }
            if levels.len() > max_levels {
                let message = format!(
                    "The recursion has more than {max_levels} levels. See spark.sql.cteRecursionLevelLimit."
                );
                return Err(SparkError::new("RECURSION_LEVEL_LIMIT_EXCEEDED", message).into());
            }
            if total > max_rows && fetch.is_none() {
                let message = format!(
                    "The recursion has more than {max_rows} rows. See spark.sql.cteRecursionRowLimit."
                );
                return Err(SparkError::new("RECURSION_ROW_LIMIT_EXCEEDED", message).into());
            }
            let previous = Arc::new(Kept::computed(table.schema(), rows));
            plan = step
                .clone()
                .transform_up_with_subqueries(|node| {
                    Ok(match node {
                        LogicalPlan::TableScan(scan)
                            if (scan.source.as_ref() as &dyn Any).is::<PreviousRows>() =>
                        {
                            Transformed::yes(LogicalPlan::TableScan(TableScan {
                                source: previous.clone(),
                                ..scan
                            }))
                        }
                        _ if let Some(Custom {
                            operation: Operation::Draw(draw),
                            input,
                            arguments,
                            made,
                            ..
                        }) = Custom::of(&node) =>
                        {
                            let draw = Operation::Draw(draw.at_level(levels.len() - 1));
                            Transformed::yes(Custom::plan(
                                input.clone(),
                                draw,
                                arguments.clone(),
                                made.clone(),
                            )?)
                        }
                        other => Transformed::no(other),
                    })
                })?
                .data;
        }
    }
}
