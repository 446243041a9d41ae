//! Operators that change how many rows there are, or where: union, repartition, expand and unnest.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::datatypes::{Field, Schema};
use datafusion_common::NullHandling;
use datafusion_common::Result;
use datafusion_expr::Unnest;
use datafusion_physical_plan::union::UnionExec;
use firesteel_jobs::{Dependency, Determinism};
use firesteel_stage::Explode;
use firesteel_stage::{Columns, Expand, Partitioner, Repartition, Step, StepExec};
use futures::future::try_join_all;
use itertools::Itertools;

use crate::estimate::Estimate;
use crate::fragment::{Fragment, Lineage};
use crate::hint::Hints;
use crate::query::Query;
use crate::sizing::task_count;
use crate::tree::{Name, Node};

impl Query<'_> {
    pub(crate) async fn union(
        &self,
        inputs: &[(Node, Vec<Name>)],
        names: &[Name],
        hints: &Hints,
    ) -> Result<Fragment> {
        // Counted as they come, since each branch takes memory for its partitions.
        let partitions = AtomicUsize::new(0);
        let branches = try_join_all(inputs.iter().map(async |(node, columns)| {
            let mut hints = hints.clone();
            names.iter().zip(columns).for_each(|(name, column)| hints.transfer(name, column));
            let rows = self.plan(node, &hints).await?;
            let before = partitions.fetch_add(rows.partitions(), Ordering::Relaxed);
            task_count(before + rows.partitions())?;
            rows.rename(columns, names)
        }));
        let branches = branches.await?;
        let estimates =
            branches.iter().zip(inputs).map(|(branch, (_, columns))| (&branch.estimate, columns));
        let estimate = Estimate::of_union(estimates, names);
        self.concatenate(branches, estimate)
    }

    /// The partitions of one branch after another.
    pub(crate) fn concatenate(
        &self,
        branches: Vec<Fragment>,
        estimate: Estimate,
    ) -> Result<Fragment> {
        let mut lineage = Lineage::default();
        for branch in &branches {
            let offset = lineage.input_bytes.len();
            let (parent, end) = (self.dataset(branch), task_count(offset + branch.partitions())?);
            lineage.dependencies.push(Dependency::Narrow { parent, offset: offset as u32 });
            lineage.input_bytes.extend(&branch.lineage.input_bytes);
            lineage.input_bytes.resize(end as usize, 0);
            lineage.table_bytes += branch.lineage.table_bytes;
            lineage.repeatability = lineage.repeatability.max(branch.lineage.repeatability);
        }
        let plan = UnionExec::try_new(branches.into_iter().map(|branch| branch.plan).collect())?;
        Ok(Fragment::new(plan, estimate, lineage))
    }

    pub(crate) async fn repartition(
        &self,
        mut rows: Fragment,
        keys: &[Name],
        partitions: Option<usize>,
    ) -> Result<Fragment> {
        let Some(reduces) = partitions.map(|count| task_count(count.max(1))).transpose()? else {
            return self.group(rows, keys).await;
        };
        let stored = if keys.is_empty() {
            rows.lineage.apply(Determinism::OrderSensitive);
            let partitioner = Partitioner::RoundRobin.into();
            self.shuffle(rows, Repartition { reduces, partitioner, ..Default::default() }).await?
        } else {
            self.shuffle_by_hash(rows, keys, reduces).await?
        };
        // The count is the user's: no later step may read this shuffle in another way.
        Ok(Fragment { stored: None, ..stored.read_each()? })
    }
}

impl Fragment {
    pub(crate) fn expand(self, choices: &[Vec<Name>], names: &[Name]) -> Result<Self> {
        let schema = self.schema();
        let choices = choices.iter().map(|choice| Ok(Columns { indices: self.positions(choice)? }));
        let choices = choices.collect::<Result<Vec<_>>>()?;
        let fields = names.iter().zip(&choices[0].indices).map(|(name, index)| {
            Field::new(name, schema.field(*index as usize).data_type().clone(), true)
        });
        let output = Arc::new(Schema::new(fields.collect_vec()));
        let plan =
            StepExec::plan(Step::Expand(Expand { choices }), output, Some(self.plan.clone()));
        Ok(self.under(plan))
    }

    pub(crate) fn unnest(self, unnest: &Unnest, inputs: &[Name], outputs: &[Name]) -> Result<Self> {
        let input = self.rename(inputs, outputs)?;
        let arrays = unnest.list_type_columns.iter().map(|(index, _)| *index as u32).collect();
        let keeps_empty = unnest.options.null_handling != NullHandling::Drop;
        let fields = outputs.iter().zip(unnest.schema.fields());
        let fields = fields.map(|(name, field)| Field::new(name, field.data_type().clone(), true));
        let (step, schema) =
            (Step::Explode(Explode { arrays, keeps_empty }), Schema::new(fields.collect_vec()));
        let plan = StepExec::plan(step, schema.into(), Some(input.plan.clone()));
        Ok(input.under(plan))
    }
}
