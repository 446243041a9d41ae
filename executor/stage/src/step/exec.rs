//! The plan node that holds a [`Step`].

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

use crate::{Batches, Step};

/// The function that computes one partition of a step.
///
/// An executor puts it among the extensions of each task's configuration. Without it, as in the
/// driver, a plan with steps can be built, shown and encoded, but not executed.
pub struct StepRunner(pub fn(&StepExec, usize, Arc<TaskContext>) -> Result<Batches>);

/// A [`Step`] as an operator of a DataFusion plan, with one input or none.
#[derive(Debug)]
pub struct StepExec {
    step: Step,
    input: Option<Arc<dyn ExecutionPlan>>,
    properties: Arc<PlanProperties>,
    shared: OnceLock<Arc<dyn Any + Send + Sync>>,
}

impl StepExec {
    /// A step that gives rows of `schema`. It has as many partitions as its `input`, unless it
    /// coalesces them. A step that makes its own rows takes no input.
    pub fn plan(
        step: Step,
        schema: SchemaRef,
        input: Option<Arc<dyn ExecutionPlan>>,
    ) -> Arc<dyn ExecutionPlan> {
        let input = input.map(|input| if step.runs_its_input() { unwrapped(input) } else { input });
        let properties = match (&step, &input) {
            (Step::Spillable(()) | Step::Measured(_) | Step::Project(()), Some(input)) => {
                Arc::clone(input.properties())
            }
            _ => {
                let partitions = partition_count(&step, input.as_deref());
                plan_properties(EquivalenceProperties::new(schema), partitions)
            }
        };
        Arc::new(Self { step, input, properties, shared: OnceLock::new() })
    }

    /// A step that keeps its input's columns.
    pub fn over(step: Step, input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        Self::plan(step, input.schema(), Some(input))
    }

    /// What this operator does.
    pub fn step(&self) -> &Step {
        &self.step
    }

    /// The operator below this one, unless the step makes its own rows.
    pub fn input(&self) -> Option<&Arc<dyn ExecutionPlan>> {
        self.input.as_ref()
    }

    /// The state that this operator's tasks share on one executor, which starts as `T`'s default.
    /// Refuses a type other than the one that was asked for first.
    pub fn shared<T: Any + Default + Send + Sync>(&self) -> Result<Arc<T>> {
        let state = Arc::clone(self.shared.get_or_init(|| Arc::new(T::default())));
        state.downcast().map_err(|_| internal_datafusion_err!("{} has another state", self.name()))
    }
}

fn partition_count(step: &Step, input: Option<&dyn ExecutionPlan>) -> usize {
    match (step, input) {
        (Step::Coalesce(partitions), _) => *partitions as usize,
        (_, Some(input)) => input.properties().partitioning.partition_count(),
        (Step::ReadShuffle(read), _) => read.partitions.len(),
        (Step::ReadCheckpoint(read), _) => read.partitions(),
        (Step::Range(range), _) => range.partitions as usize,
        (Step::Values(values), _) => values.blocks.len(),
        (Step::Python(python), _) => python.partitions as usize,
        _ => 1,
    }
}

/// The operator without the step that decoding put above it.
fn unwrapped(plan: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
    let wrapper = plan.downcast_ref::<StepExec>();
    let wrapper = wrapper.filter(|exec| matches!(exec.step, Step::Measured(_) | Step::Project(())));
    wrapper.and_then(|exec| exec.input.clone()).unwrap_or(plan)
}

/// The properties of an operator that streams a finite number of rows in so many `partitions`.
pub fn plan_properties(columns: EquivalenceProperties, partitions: usize) -> Arc<PlanProperties> {
    let partitioning = Partitioning::UnknownPartitioning(partitions);
    Arc::new(PlanProperties::new(
        columns,
        partitioning,
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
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
            Step::Explode(_) => "Explode",
            Step::Parse(_) => "Parse",
            Step::Sample(_) => "Sample",
            Step::Draw(_) => "Draw",
            Step::Number(_) => "Number",
            Step::Count(()) => "Count",
            Step::Coalesce(_) => "Coalesce",
            Step::Python(_) => "Python",
            Step::Measured(_) => "Measured",
            Step::Project(()) => "Project",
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
        let runner = context.session_config().get_extension::<StepRunner>();
        let runner = runner
            .ok_or_else(|| internal_datafusion_err!("a stage's plan ran outside an executor"))?;
        let batches = runner.0(self, partition, context)?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

impl DisplayAs for StepExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.step {
            Step::ReadShuffle(read) => write!(f, "ReadShuffle: {}", read.shuffle),
            _ => f.write_str(self.name()),
        }
    }
}
