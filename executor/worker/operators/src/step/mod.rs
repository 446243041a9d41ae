//! Runs the operators that DataFusion lacks.

mod contenders;
mod expand;
mod explode;
mod join;
mod measure;
mod nested_loop;
mod numbering;
mod project;
mod python;
mod range;
mod range_join;
mod replay;
mod runs;
mod sort;
mod spill;
mod spool;
mod window;

use std::future;
use std::sync::Arc;
use std::task::ready;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_plan::ExecutionPlan;
use firesteel_stage::block::{self, used_bytes};
use firesteel_stage::{Batches, Step, StepExec, merged_into};
use firesteel_storage::file_table::LineParser;
use futures::{StreamExt, TryStreamExt, stream};

use self::range_join::RangeJoin;
use crate::engine::TaskScope;
use crate::{checkpoint, shuffle};

/// Computes one partition of a step.
pub(crate) fn run(exec: &StepExec, partition: usize, context: Arc<TaskContext>) -> Result<Batches> {
    let schema = exec.schema();
    let input = || exec.input().cloned().ok_or_else(|| internal_datafusion_err!("no input"));
    let input_rows = |context| input()?.execute(partition, context);
    Ok(cooperative(match exec.step() {
        Step::ReadShuffle(read) => {
            let scope = TaskScope::of(&context)?;
            counted(shuffle::read(read, partition, schema, &scope.stage)?, scope)
        }
        Step::ReadCheckpoint(read) => {
            counted(checkpoint::read(read, partition, schema)?, TaskScope::of(&context)?)
        }
        Step::Range(range) => {
            counted(range::batches(*range, partition, schema), TaskScope::of(&context)?)
        }
        Step::Values(rows) => {
            stream::once(future::ready(block::decode(&rows.blocks[partition], &schema))).boxed()
        }
        Step::Expand(expand) => expand::batches(expand, input_rows(context)?, schema),
        Step::Explode(explode) => explode::batches(explode, input_rows(context)?, schema),
        Step::Parse(spec) => {
            let parser = LineParser::new(spec)?;
            let rows = input_rows(context)?.map(move |lines| parser.parse(&lines?, &schema));
            rows.map_ok(|batches| stream::iter(batches).map(Ok)).try_flatten().boxed()
        }
        Step::Sample(stride) => sample(input_rows(context)?, *stride as usize),
        Step::Draw(draw) => numbering::draw(draw, input_rows(context)?, partition, schema)?,
        Step::Number(offsets) => {
            numbering::number(input_rows(context)?, offsets.before[partition], schema)
        }
        Step::Count(()) => numbering::count(input_rows(context)?, schema),
        Step::Coalesce(count) => {
            let input = input()?;
            let from = input.properties().partitioning.partition_count();
            stream::iter(merged_into(partition, from, *count as usize))
                .map(move |partition| input.execute(partition, Arc::clone(&context)))
                .try_flatten()
                .boxed()
        }
        Step::Python(python) => {
            let scope = TaskScope::of(&context)?;
            let routine = python::routine(exec, python, &scope)?;
            let input = exec.input().map(|input| input.execute(partition, context)).transpose()?;
            python::batches(python, input, schema, |input| {
                routine.run(Arc::clone(&scope.task), partition as u32, input)
            })?
        }
        Step::Measured(operator) => {
            let task = Arc::clone(&TaskScope::of(&context)?.task);
            measure::measured(project::execute(exec, partition, context)?, *operator, task)
        }
        Step::Project(()) => project::execute(exec, partition, context)?,
        Step::Window(()) => window::batches(input()?, partition, context)?,
        Step::Contenders(contenders) => contenders::batches(contenders, input_rows(context)?)?,
        Step::PerTask(()) => input()?.reset_state()?.execute(partition, context)?,
        Step::Spillable(()) => {
            stream::once(spill::start(input()?, partition, context)).try_flatten().boxed()
        }
        Step::NestedLoop(()) if let Some(join) = RangeJoin::of(&*input()?) => {
            join.batches(exec.shared()?, partition, context)
        }
        Step::NestedLoop(()) => {
            let start = nested_loop::start(input()?, exec.shared()?, partition, context);
            stream::once(start).try_flatten().boxed()
        }
        Step::SpillableJoin(()) => {
            stream::once(join::start(input()?, partition, context)).try_flatten().boxed()
        }
    }))
}

/// Yields now and then, so that a task can be killed.
///
/// It pays for a batch after giving it. Paying ahead, as DataFusion does, never gets a first batch
/// through a chain of more operators than Tokio's budget has units.
fn cooperative(mut batches: Batches) -> Batches {
    let mut owes = false;
    stream::poll_fn(move |context| {
        if owes {
            ready!(tokio::task::coop::poll_proceed(context)).made_progress();
        }
        let batch = batches.poll_next_unpin(context);
        owes = batch.is_ready();
        batch
    })
    .boxed()
}

/// Reports what passes as the task's progress.
fn counted(batches: Batches, scope: Arc<TaskScope>) -> Batches {
    let count = move |batch: &RecordBatch| {
        scope.task.progress().add(batch.num_rows() as u64, used_bytes(batch) as u64);
    };
    batches.inspect_ok(count).boxed()
}

fn sample(input: SendableRecordBatchStream, stride: usize) -> Batches {
    let mut skip = 0;
    let pick = move |batch: Result<RecordBatch>| {
        let batch = batch?;
        let rows = (skip..batch.num_rows()).step_by(stride).map(|row| row as u32);
        let rows = UInt32Array::from_iter_values(rows);
        skip = skip + rows.len() * stride - batch.num_rows();
        Ok(take_record_batch(&batch, &rows)?)
    };
    input.map(pick).boxed()
}
