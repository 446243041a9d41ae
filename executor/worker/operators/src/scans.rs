//! Finds the scan that a task will read, so that it can be fetched before the task starts.

use datafusion_physical_plan::union::UnionExec;
use datafusion_physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use firesteel_stage::{Step, StepExec, merged_into};
use firesteel_storage::ScanExec;

/// The first scan that a partition of `plan` streams from, and its partition there. The build side of
/// a join is left out, since a stage reads that from a shuffle.
pub(crate) fn first_read(
    mut plan: &dyn ExecutionPlan,
    mut partition: usize,
) -> Option<(&ScanExec, usize)> {
    loop {
        if let Some(scan) = plan.downcast_ref() {
            return Some((scan, partition));
        }
        let inputs = plan.children();
        let mut input = *inputs.last()?;
        if plan.is::<UnionExec>() {
            input = inputs.into_iter().find(|branch| {
                let later = partition.checked_sub(branch.output_partitioning().partition_count());
                later.map(|later| partition = later).is_none()
            })?;
        } else if let Some(Step::Coalesce(count)) = plan.downcast_ref().map(StepExec::step) {
            let from = input.output_partitioning().partition_count();
            partition = merged_into(partition, from, *count as usize).start;
        }
        plan = &**input;
    }
}
