//! Loads stages on an executor and runs their tasks.

use std::error::Error;
use std::iter;
use std::sync::Arc;

use arrow::error::ArrowError;
use async_trait::async_trait;
use bytes::Bytes;
use datafusion_common::{DataFusionError, Result, internal_datafusion_err};
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion_execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalPlanDecodeContext, PhysicalProtoConverterExtension};
use firesteel_functions::{SparkError, interchange};
use firesteel_storage::ReadProgress;
use firesteel_worker::{
    Engine, ErrorDetail, Resources, Stage, StageContext, Task, TaskError, TaskHandle, Usage,
};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};

use crate::code::StageCode;
use crate::codec::{Codec, decode_message};
use crate::memory::ExecutorPool;
use crate::nesting::Converter;
use crate::{Chunks, Interpreter};
use crate::{Sink, block, checkpoint, join_memory, shuffle};

/// An aggregate that merged more spilled runs at once could leave no memory for other operators.
const MERGED_FILES: usize = 6;

/// Runs SQL stages, all within one memory pool.
#[derive(Clone)]
pub struct SqlEngine {
    config: SessionConfig,
    runtime: Arc<RuntimeEnv>,
    hash_table_share: usize,
    pub(crate) interpreter: Option<Arc<dyn Interpreter>>,
}

impl SqlEngine {
    pub fn new(resources: &Resources) -> Result<Self> {
        let disk = DiskManagerBuilder::default()
            .with_mode(DiskManagerMode::Directories(resources.spill_dirs.clone()))
            .with_max_spill_merge_fan_in(MERGED_FILES)
            .with_max_temp_directory_size(u64::MAX);
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_pool(Arc::new(ExecutorPool::new(resources.memory)))
            .with_disk_manager_builder(disk)
            .build_arc()?;
        let mut config = SessionConfig::new().with_target_partitions(1);
        let execution = &mut config.options_mut().execution;
        // Half of the hash tables' memory is the planner's to spend on broadcasts.
        let hash_table_share = join_memory(resources.memory) / 2 / resources.slots.max(1);
        execution.sort_spill_reservation_bytes =
            execution.sort_spill_reservation_bytes.min(hash_table_share / 8);
        Ok(Self { config, runtime, hash_table_share, interpreter: None })
    }

    pub fn with_interpreter(self, interpreter: Arc<dyn Interpreter>) -> Self {
        Self { interpreter: Some(interpreter), ..self }
    }

    /// For a plan that is part of another's stage.
    pub async fn decode(&self, code: &[u8], stage: StageContext) -> Result<SqlStage> {
        self.decode_with(Converter::default, code, stage).await
    }

    async fn decode_with(
        &self,
        converter: fn() -> Converter,
        code: &[u8],
        stage: StageContext,
    ) -> Result<SqlStage> {
        let StageCode { sink, plan, key_sources } = decode_message(code)?;
        let sink = sink.ok_or_else(|| internal_datafusion_err!("a stage has no sink"))?;
        let sets = try_join_all(key_sources.iter().map(|source| source.load(&stage))).await?;
        let codec = Codec::with_keys(key_sources, sets.into_iter().map(Arc::new).collect());
        let context = task_context(self.config.clone(), Arc::clone(&self.runtime));
        let plan = converter()
            .proto_to_execution_plan(&plan, &PhysicalPlanDecodeContext::new(&context, &codec))?;
        Ok(SqlStage { engine: self.clone(), stage, plan, sink })
    }
}

#[async_trait]
impl Engine for SqlEngine {
    async fn load(&self, code: Bytes, stage: StageContext) -> Result<Arc<dyn Stage>, TaskError> {
        Ok(Arc::new(
            self.decode_with(Converter::measuring, &code, stage).await.map_err(task_error)?,
        ))
    }

    fn usage(&self) -> Usage {
        Usage { spilled: self.runtime.disk_manager.used_disk_space(), ..Usage::default() }
    }
}

pub(crate) fn task_context(config: SessionConfig, runtime: Arc<RuntimeEnv>) -> TaskContext {
    TaskContext::new(
        None,
        String::new(),
        config,
        [].into(),
        [].into(),
        [].into(),
        [].into(),
        runtime,
    )
}

/// What operators find in their task's context.
pub(crate) struct TaskScope {
    pub(crate) stage: StageContext,
    pub(crate) task: Arc<TaskHandle>,
    pub(crate) engine: SqlEngine,
    /// The most that one hash table of this task may take.
    pub(crate) hash_table_share: usize,
}

impl TaskScope {
    pub(crate) fn of(context: &TaskContext) -> Result<Arc<Self>> {
        let scope = context.session_config().get_extension();
        scope.ok_or_else(|| internal_datafusion_err!("a stage's plan ran outside a task"))
    }
}

pub struct SqlStage {
    engine: SqlEngine,
    stage: StageContext,
    plan: Arc<dyn ExecutionPlan>,
    sink: Sink,
}

impl SqlStage {
    /// A partition's rows as Python reads them, whatever the stage's sink.
    pub fn export(&self, task: &Arc<TaskHandle>, partition: u32) -> Result<Chunks, TaskError> {
        let rows = self.plan.execute(partition as usize, self.context(task)).map_err(task_error)?;
        Ok(rows.map(|batch| Ok(interchange::export(&batch?)?.into())).map_err(task_error).boxed())
    }

    fn context(&self, task: &Arc<TaskHandle>) -> Arc<TaskContext> {
        let progress = task.progress();
        let scope = TaskScope {
            stage: self.stage.clone(),
            task: Arc::clone(task),
            engine: self.engine.clone(),
            hash_table_share: self.engine.hash_table_share,
        };
        let scanned = ReadProgress(Box::new(move |records, bytes| progress.add(records, bytes)));
        let config = self.engine.config.clone();
        let config = config.with_extension(Arc::new(scope)).with_extension(Arc::new(scanned));
        Arc::new(task_context(config, Arc::clone(&self.engine.runtime)))
    }

    async fn compute(&self, task: &mut Task) -> Result<()> {
        let partition = task.partition() as usize;
        let mut rows = self.plan.execute(partition, self.context(task))?;
        match &self.sink {
            Sink::Shuffle(how) => shuffle::write(rows, how, task).await,
            Sink::Driver(()) => {
                while let Some(batch) = rows.try_next().await? {
                    if batch.num_rows() > 0 {
                        task.send(block::encode(&batch)?).await.map_err(external)?;
                    }
                }
                Ok(())
            }
            Sink::Checkpoint(spec) => checkpoint::write(rows, spec, task).await,
            Sink::Files(spec) => {
                let manifest =
                    firesteel_storage::write(spec, partition, task.attempt(), rows).await?;
                task.send(manifest).await.map_err(external)
            }
        }
    }
}

#[async_trait]
impl Stage for SqlStage {
    async fn run(&self, task: &mut Task) -> Result<(), TaskError> {
        self.compute(task).await.map_err(task_error)
    }
}

/// Lets an error travel through a plan. [`task_error`] finds the worker's again.
pub fn external(error: impl Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

pub fn task_error(error: DataFusionError) -> TaskError {
    let mut causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    if let Some(original) = causes.find_map(|cause| cause.downcast_ref::<TaskError>()) {
        return original.clone();
    }
    if let Some(spark) = SparkError::find(&error) {
        let detail = ErrorDetail {
            condition: spark.condition.clone().unwrap_or_default().into(),
            parameters: spark.parameters.clone().into_iter().collect(),
            ..ErrorDetail::default()
        };
        let (message, repeats) = (spark.to_string(), !spark.is_retryable);
        return TaskError::Failed { message, repeats, detail: Some(detail.into()) };
    }
    let (message, repeats) = match error.find_root() {
        DataFusionError::ResourcesExhausted(detail) => {
            (format!("out of memory; give executors more `memory`: {detail}"), false)
        }
        DataFusionError::External(cause) => (cause.to_string(), false),
        DataFusionError::ArrowError(cause, _) if !matches!(**cause, ArrowError::IoError(..)) => {
            // A damaged spill file gives any of these, and another attempt writes a new one.
            let may_be_damage = matches!(
                **cause,
                ArrowError::IpcError(_) | ArrowError::MemoryError(_) | ArrowError::ParseError(_)
            );
            (cause.to_string(), !may_be_damage)
        }
        root @ (DataFusionError::Plan(_) | DataFusionError::NotImplemented(_)) => {
            (root.strip_backtrace(), true)
        }
        _ => (error.strip_backtrace(), false),
    };
    TaskError::Failed { message, repeats, detail: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_spill_file_is_worth_another_attempt() {
        let repeats = |error: ArrowError| {
            matches!(task_error(error.into()), TaskError::Failed { repeats: true, .. })
        };
        assert!(!repeats(ArrowError::IpcError("Unexpected End of Stream".into())));
        assert!(repeats(ArrowError::DivideByZero));
    }
}
