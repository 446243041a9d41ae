//! The operators that DataFusion lacks. Each is plain data, so one plan node serves them all.

mod contenders;
mod expand;
mod join;
mod nested_loop;
mod numbering;
mod project;
mod python;
mod range;
mod read;
mod replay;
mod runs;
mod sort;
mod spill;
mod window;

use std::sync::{Arc, OnceLock};
use std::task::ready;
use std::{fmt, future};

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use crate::block::{self, used_bytes};
use crate::engine::TaskScope;
use crate::{ReadCheckpoint, Routine, measure};
pub use contenders::Contenders;
pub use expand::{Columns, Expand};
pub use numbering::{Draw, Offsets};
pub use python::Python;
pub use range::Range;
pub use read::{BlockRange, ReadShuffle};

pub(crate) type Batches = BoxStream<'static, Result<RecordBatch>>;

#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Step {
    #[prost(message, tag = 1)]
    ReadShuffle(ReadShuffle),
    #[prost(message, tag = 2)]
    Range(Range),
    #[prost(message, tag = 3)]
    Values(Values),
    #[prost(message, tag = 4)]
    Expand(Expand),
    /// Every so many rows of the input.
    #[prost(uint64, tag = 5)]
    Sample(u64),
    /// Gives each task a fresh copy of the input's top operator, whose state must not be shared.
    #[prost(message, tag = 6)]
    PerTask(()),
    /// Runs the partitioned hash join below it, or sorts and merges if the table would not fit.
    #[prost(message, tag = 7)]
    SpillableJoin(()),
    /// Runs the sort or aggregate below it on batches that it has room to spill.
    #[prost(message, tag = 8)]
    Spillable(()),
    #[prost(message, tag = 9)]
    Draw(Draw),
    /// Adds each row's number among all rows.
    #[prost(message, tag = 10)]
    Number(Offsets),
    /// One row for each partition, with its count of rows.
    #[prost(message, tag = 11)]
    Count(()),
    /// Joins neighbouring partitions into this many.
    #[prost(uint32, tag = 12)]
    Coalesce(u32),
    #[prost(message, tag = 13)]
    Python(Python),
    /// Counts the rows and the time of the operator below it, which has this number.
    #[prost(uint32, tag = 14)]
    Measured(u32),
    /// Computes the functions of the window operator below it.
    #[prost(message, tag = 15)]
    Window(()),
    #[prost(message, tag = 16)]
    Contenders(Contenders),
    /// Runs the nested-loop join below it for one task alone.
    #[prost(message, tag = 17)]
    NestedLoop(()),
    #[prost(message, tag = 18)]
    ReadCheckpoint(ReadCheckpoint),
}

impl Step {
    /// Whether it takes the operator below it apart, and runs that in its own way.
    pub(crate) fn runs_its_input(&self) -> bool {
        matches!(
            self,
            Self::PerTask(())
                | Self::Spillable(())
                | Self::SpillableJoin(())
                | Self::Window(())
                | Self::NestedLoop(())
        )
    }
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Values {
    /// A block of rows for each partition.
    #[prost(bytes = "bytes", repeated, tag = 1)]
    pub blocks: Vec<Bytes>,
}

/// Those of `from` partitions that make up one of `to`.
pub fn merged_into(partition: usize, from: usize, to: usize) -> std::ops::Range<usize> {
    partition * from / to..(partition + 1) * from / to
}

#[derive(Debug)]
pub struct StepExec {
    pub(crate) step: Step,
    input: Option<Arc<dyn ExecutionPlan>>,
    properties: Arc<PlanProperties>,
    /// Of a Python step. Its tasks share it, so that a worker gets the code once.
    routine: OnceLock<Arc<dyn Routine>>,
    /// Of a nested loop.
    build_side: Arc<nested_loop::SharedBuild>,
}

impl StepExec {
    pub fn plan(
        step: Step,
        schema: SchemaRef,
        input: Option<Arc<dyn ExecutionPlan>>,
    ) -> Arc<dyn ExecutionPlan> {
        let input = input.map(|own| if step.runs_its_input() { measure::bare(own) } else { own });
        let partitions = match (&step, &input) {
            (Step::Spillable(()) | Step::Measured(_), Some(plan)) => {
                return Arc::new(Self {
                    properties: Arc::clone(plan.properties()),
                    step,
                    input,
                    routine: OnceLock::new(),
                    build_side: Arc::default(),
                });
            }
            (Step::Coalesce(partitions), _) => *partitions as usize,
            (_, Some(input)) => input.properties().partitioning.partition_count(),
            (Step::ReadShuffle(read), _) => read.partitions(),
            (Step::ReadCheckpoint(read), _) => read.partitions(),
            (Step::Range(range), _) => range.partitions as usize,
            (Step::Values(values), _) => values.blocks.len(),
            (Step::Python(python), _) => python.partitions as usize,
            _ => 1,
        };
        let properties = properties(EquivalenceProperties::new(schema), partitions);
        Arc::new(Self {
            step,
            input,
            properties,
            routine: OnceLock::new(),
            build_side: Arc::default(),
        })
    }

    /// A step that keeps its input's columns.
    pub fn over(step: Step, input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        Self::plan(step, input.schema(), Some(input))
    }

    fn batches(&self, partition: usize, context: Arc<TaskContext>) -> Result<Batches> {
        let schema = self.schema();
        let input = || self.input.clone().ok_or_else(|| internal_datafusion_err!("no input"));
        Ok(match &self.step {
            Step::ReadShuffle(read) => {
                let scope = TaskScope::of(&context)?;
                counted(read.batches(partition, schema, &scope.stage)?, scope)
            }
            Step::ReadCheckpoint(read) => {
                counted(read.batches(partition, schema)?, TaskScope::of(&context)?)
            }
            Step::Range(range) => {
                counted(range.batches(partition, schema), TaskScope::of(&context)?)
            }
            Step::Values(rows) => {
                stream::once(future::ready(block::decode(&rows.blocks[partition], &schema))).boxed()
            }
            Step::Expand(expand) => expand.batches(input()?.execute(partition, context)?, schema),
            Step::Sample(stride) => sample(input()?.execute(partition, context)?, *stride as usize),
            Step::Draw(draw) => {
                draw.batches(input()?.execute(partition, context)?, partition, schema)?
            }
            Step::Number(offsets) => {
                offsets.batches(input()?.execute(partition, context)?, partition, schema)
            }
            Step::Count(()) => numbering::count(input()?.execute(partition, context)?, schema),
            Step::Coalesce(count) => {
                let input = input()?;
                let own = merged_into(
                    partition,
                    input.properties().partitioning.partition_count(),
                    *count as usize,
                );
                stream::iter(own)
                    .map(move |own| input.execute(own, Arc::clone(&context)))
                    .try_flatten()
                    .boxed()
            }
            Step::Python(python) => {
                let scope = TaskScope::of(&context)?;
                let routine = match self.routine.get() {
                    Some(routine) => routine,
                    None => {
                        python.load(&scope).map(|routine| self.routine.get_or_init(|| routine))?
                    }
                };
                let input = self
                    .input
                    .as_ref()
                    .map(|input| input.execute(partition, context))
                    .transpose()?;
                python.batches(input, schema, |input| {
                    Arc::clone(routine).run(Arc::clone(&scope.task), partition as u32, input)
                })?
            }
            Step::Measured(operator) => {
                let task = Arc::clone(&TaskScope::of(&context)?.task);
                measure::measured(
                    project::execute(&*input()?, partition, context)?,
                    *operator,
                    task,
                )
            }
            Step::Window(()) => window::batches(input()?, partition, context)?,
            Step::Contenders(own) => own.batches(input()?.execute(partition, context)?)?,
            Step::PerTask(()) => input()?.reset_state()?.execute(partition, context)?,
            Step::Spillable(()) => {
                stream::once(spill::start(input()?, partition, context)).try_flatten().boxed()
            }
            Step::NestedLoop(()) => {
                let build_side = Arc::clone(&self.build_side);
                let start = nested_loop::start(input()?, build_side, partition, context);
                stream::once(start).try_flatten().boxed()
            }
            Step::SpillableJoin(()) => {
                stream::once(join::start(input()?, partition, context)).try_flatten().boxed()
            }
        })
    }
}

fn properties(columns: EquivalenceProperties, partitions: usize) -> Arc<PlanProperties> {
    let partitioning = Partitioning::UnknownPartitioning(partitions);
    Arc::new(PlanProperties::new(
        columns,
        partitioning,
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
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

impl ExecutionPlan for StepExec {
    fn name(&self) -> &str {
        match self.step {
            Step::ReadShuffle(_) => "ReadShuffle",
            Step::ReadCheckpoint(_) => "ReadCheckpoint",
            Step::NestedLoop(()) => "NestedLoop",
            Step::Range(_) => "Range",
            Step::Values(_) => "Values",
            Step::Expand(_) => "Expand",
            Step::Sample(_) => "Sample",
            Step::Draw(_) => "Draw",
            Step::Number(_) => "Number",
            Step::Count(()) => "Count",
            Step::Coalesce(_) => "Coalesce",
            Step::Python(_) => "Python",
            Step::Measured(_) => "Measured",
            Step::Window(()) => "Window",
            Step::Contenders(_) => "Contenders",
            Step::PerTask(()) => "PerTask",
            Step::Spillable(()) => "Spillable",
            Step::SpillableJoin(()) => "SpillableJoin",
        }
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.input.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Self::plan(self.step.clone(), self.schema(), children.pop()))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let batches = cooperative(self.batches(partition, context)?);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

impl DisplayAs for StepExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.step {
            Step::ReadShuffle(read) => write!(f, "ReadShuffle: {}", read.shuffle()),
            _ => f.write_str(self.name()),
        }
    }
}
