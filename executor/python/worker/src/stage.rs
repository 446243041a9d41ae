//! Python's steps as a stage of their own, or as an operator in a SQL stage.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use firesteel_operators::{Chunks, Routine, SqlEngine, SqlStage, task_error};
use firesteel_storage::raw::Part;
use firesteel_worker::{Stage, StageContext, Task, TaskError, TaskHandle};
use futures::{StreamExt, TryStreamExt, stream};

use crate::pool::Pool;
use crate::session::{Product, Session};
use firesteel_python::stage::StageHeader;

pub(crate) struct PythonStage {
    pub(crate) serial: u64,
    pub(crate) header: StageHeader,
    pub(crate) steps: Bytes,
    pub(crate) input: StageContext,
    pub(crate) pool: Arc<Pool>,
    sql: SqlEngine,
    /// The SQL stages whose rows its steps read, by the driver's ids.
    queries: tokio::sync::Mutex<HashMap<u64, Arc<SqlStage>>>,
}

impl PythonStage {
    pub(crate) fn load(
        code: &Bytes,
        input: StageContext,
        pool: &Arc<Pool>,
        sql: SqlEngine,
    ) -> Result<Arc<Self>, TaskError> {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        let (header, steps) = StageHeader::decode(code).map_err(TaskError::failed)?;
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        Ok(Arc::new(Self {
            serial,
            header,
            steps,
            input,
            pool: Arc::clone(pool),
            sql,
            queries: Default::default(),
        }))
    }

    pub(crate) async fn query(&self, id: u64, code: &[u8]) -> Result<Arc<SqlStage>, TaskError> {
        let mut queries = self.queries.lock().await;
        if let Some(query) = queries.get(&id) {
            return Ok(Arc::clone(query));
        }
        let query = self.sql.decode(code, self.input.clone()).await.map_err(task_error)?;
        Ok(Arc::clone(queries.entry(id).or_insert(query.into())))
    }
}

/// Python's steps as a stage of their own, whose output is the task's.
pub(crate) struct WholeStage(pub(crate) Arc<PythonStage>);

#[async_trait]
impl Stage for WholeStage {
    async fn run(&self, task: &mut Task) -> Result<(), TaskError> {
        let part = self
            .0
            .header
            .part
            .as_ref()
            .map(|spec| Part::create(spec, task.partition(), task.attempt()));
        let mut part = part.transpose().map_err(task_error)?;
        let mut session =
            Session::start(Arc::clone(&self.0), Arc::clone(task), task.partition(), None).await?;
        while let Some(product) = session.next().await? {
            match (product, &mut part) {
                (Product::Blocks(blocks), _) => task.write_blocks(blocks)?,
                (Product::Output(chunk), Some(part)) => part.write(&chunk).map_err(task_error)?,
                (Product::Output(chunk), None) => task.send(chunk).await?,
            }
        }
        let Some(part) = part else { return Ok(()) };
        task.send(part.finish().map_err(task_error)?).await
    }
}

impl Routine for PythonStage {
    /// It stays a chunk ahead, so that a limit which wants no more than the last leaves the worker alive.
    fn run(self: Arc<Self>, task: Arc<TaskHandle>, partition: u32, input: Chunks) -> Chunks {
        let chunks = async move {
            let mut session = Session::start(self, task, partition, Some(input)).await?;
            let first = session.next().await?;
            Ok(stream::try_unfold((session, first), async |(mut session, ahead)| match ahead {
                Some(Product::Output(chunk)) => {
                    session.next().await.map(|ahead| Some((chunk, (session, ahead))))
                }
                _ => Ok(None),
            }))
        };
        stream::once(chunks).try_flatten().boxed()
    }
}

impl fmt::Debug for PythonStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PythonStage")
    }
}
