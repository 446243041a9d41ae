//! Loads stages on an executor and runs their tasks.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::disk_manager::DiskManagerBuilder;
use datafusion_execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion_physical_plan::ExecutionPlan;
use firesteel_functions::interchange;
use firesteel_stage::{
    ReceivedStage, Sink, StepRunner, block, external, join_memory, read_ahead_memory,
};
use firesteel_storage::{ReadBudget, ReadProgress};
use firesteel_worker::{
    Engine, Preparation, Resources, Stage, StageContext, Task, TaskError, TaskHandle, Usage,
};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};

use crate::memory::ExecutorPool;
use crate::spill_files::SpillFiles;
use crate::{Chunks, Interpreter, checkpoint, scans, shuffle, step, task_error};

/// An aggregate that merged more spilled runs at once could leave no memory for other operators.
const MERGED_FILES: usize = 6;

/// Runs SQL stages, all within one memory pool.
#[derive(Clone)]
pub struct SqlEngine {
    config: SessionConfig,
    runtime: Arc<RuntimeEnv>,
    spill_files: Arc<SpillFiles>,
    hash_table_share: usize,
    pub(crate) interpreter: Option<Arc<dyn Interpreter>>,
}

impl SqlEngine {
    /// An engine that stays within the executor's memory and spills to its folders.
    pub fn new(resources: &Resources) -> Result<Self> {
        let spill_files = Arc::new(SpillFiles::new(resources.spill_dirs.clone()));
        let disk = DiskManagerBuilder::default()
            .with_temp_file_factory(spill_files.clone())
            .with_max_spill_merge_fan_in(MERGED_FILES);
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_pool(Arc::new(ExecutorPool::new(resources.memory)))
            .with_disk_manager_builder(disk)
            .build_arc()?;
        let mut config = SessionConfig::new()
            .with_target_partitions(1)
            .with_extension(Arc::new(ReadBudget(read_ahead_memory(
                resources.memory,
                resources.slots,
            ))))
            .with_extension(Arc::new(StepRunner(step::run)));
        let execution = &mut config.options_mut().execution;
        // Half of the hash tables' memory is the planner's to spend on broadcasts.
        let hash_table_share = join_memory(resources.memory) / 2 / resources.slots.max(1);
        execution.sort_spill_reservation_bytes =
            execution.sort_spill_reservation_bytes.min(hash_table_share / 8);
        Ok(Self { config, runtime, spill_files, hash_table_share, interpreter: None })
    }

    /// The same engine, able to run Python steps. Without an interpreter they fail their task.
    pub fn with_interpreter(self, interpreter: Arc<dyn Interpreter>) -> Self {
        Self { interpreter: Some(interpreter), ..self }
    }

    /// Loads a SQL stage whose rows another stage reads, as `df.rdd` does. Its operators are not
    /// measured, since the tasks are the other stage's.
    pub async fn decode(&self, code: &[u8], stage: StageContext) -> Result<SqlStage> {
        self.decode_stage(code, stage, false).await
    }

    async fn decode_stage(
        &self,
        code: &[u8],
        stage: StageContext,
        is_measured: bool,
    ) -> Result<SqlStage> {
        let received = ReceivedStage::decode(code)?;
        let key_sets = received.key_sources.iter().map(|source| shuffle::read_keys(source, &stage));
        let key_sets = try_join_all(key_sets).await?;
        let context = task_context(self.config.clone(), Arc::clone(&self.runtime));
        let plan = received.plan(key_sets, is_measured, &context)?;
        Ok(SqlStage { engine: self.clone(), stage, plan, sink: received.sink })
    }
}

#[async_trait]
impl Engine for SqlEngine {
    async fn load(&self, code: Bytes, stage: StageContext) -> Result<Arc<dyn Stage>, TaskError> {
        Ok(Arc::new(self.decode_stage(&code, stage, true).await.map_err(task_error)?))
    }

    fn usage(&self) -> Usage {
        Usage { spilled: self.spill_files.bytes(), ..Usage::default() }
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

/// A loaded SQL stage, which its tasks on one executor share.
pub struct SqlStage {
    engine: SqlEngine,
    stage: StageContext,
    plan: Arc<dyn ExecutionPlan>,
    sink: Sink,
}

impl SqlStage {
    /// Computes a partition's rows in the form that Python reads, whatever the stage's sink.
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

    fn prepare(&self, partition: u32) -> Preparation {
        let budget = self.engine.config.get_extension::<ReadBudget>().map_or(0, |budget| budget.0);
        let scan = scans::first_read(&*self.plan, partition as usize);
        let ahead = scan.and_then(|(scan, partition)| scan.prepare(partition, budget / 2));
        Vec::from_iter(ahead.map(|ahead| ahead as _))
    }
}
