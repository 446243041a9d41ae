//! Aggregates in place where groups already lie together, and otherwise on both sides of a shuffle.

mod early;
mod grouping;
mod phases;
mod sets;

use datafusion_common::Result;
use datafusion_expr::Expr;
use datafusion_physical_plan::aggregates::AggregateMode;

use crate::fragment::Fragment;
use crate::hint::Hints;
use crate::query::Query;
use crate::tree::{Name, Node};
use early::Input;
use grouping::Grouping;
use phases::Phases;

impl Query<'_> {
    pub(crate) async fn aggregate(
        &self,
        input: &Node,
        keys: &[Name],
        aggregates: &[(Name, Expr)],
        hints: &Hints,
    ) -> Result<Fragment> {
        let grouping = Grouping::new(input, keys, aggregates);
        match self.aggregate_sets(&grouping).await? {
            Some(groups) => Ok(groups),
            None => {
                self.finish_groups(self.rows_or_states(&grouping, hints).await?, &grouping).await
            }
        }
    }

    async fn finish_groups(&self, input: Input, grouping: &Grouping<'_>) -> Result<Fragment> {
        let keys = &grouping.keys;
        let (phases, states) = match input {
            Input::Rows(rows) if rows.is_grouped_by(keys) => {
                let phases = Phases::new(&rows, &grouping.aggregates)?;
                return phases.run(AggregateMode::SinglePartitioned, rows, keys);
            }
            input => input.into_states(grouping)?,
        };
        phases.run(AggregateMode::FinalPartitioned, self.group(states, keys).await?, keys)
    }
}

impl Fragment {
    /// Drops repeats within each partition, for as long as it finds enough of them.
    pub(crate) fn drop_local_duplicates(self, keys: &[Name]) -> Result<Self> {
        Phases::new(&self, &[])?.run(AggregateMode::Partial, self, keys)
    }
}
