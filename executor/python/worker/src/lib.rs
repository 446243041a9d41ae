//! The executor's side: Python stages and operators, run by worker processes.

#![deny(missing_docs)]

mod memory;
mod pool;
mod session;
mod stage;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use firesteel_operators::{Interpreter, Routine, SqlEngine};
use firesteel_worker::{Engine, Resources, Stage, StageContext, TaskError, Usage};

use self::pool::Pool;
use self::stage::{PythonStage, WholeStage};
use firesteel_python::stage::StageHeader;

/// Runs Python stages, and SQL stages that may have Python in them.
pub struct PythonEngine {
    sql: SqlEngine,
    pool: Arc<Pool>,
}

impl PythonEngine {
    /// Adds Python workers to `sql`. For a Python application it starts the first of them at once,
    /// so it must be called within a Tokio runtime.
    pub fn new(resources: &Resources, sql: SqlEngine) -> Self {
        let pool = Pool::new(resources.clone());
        Self { sql: sql.with_interpreter(Arc::new(PoolInterpreter(Arc::clone(&pool)))), pool }
    }
}

#[async_trait]
impl Engine for PythonEngine {
    async fn load(&self, code: Bytes, input: StageContext) -> Result<Arc<dyn Stage>, TaskError> {
        match StageHeader::starts(&code) {
            true => Ok(Arc::new(WholeStage(PythonStage::load(
                &code,
                input,
                &self.pool,
                self.sql.clone(),
            )?))),
            false => self.sql.load(code, input).await,
        }
    }

    fn usage(&self) -> Usage {
        let (memory, memory_limit) = self.pool.memory();
        Usage { memory, memory_limit, ..self.sql.usage() }
    }
}

struct PoolInterpreter(Arc<Pool>);

impl Interpreter for PoolInterpreter {
    fn load(
        &self,
        code: &Bytes,
        input: StageContext,
        sql: SqlEngine,
    ) -> Result<Arc<dyn Routine>, TaskError> {
        Ok(PythonStage::load(code, input, &self.0, sql)?)
    }
}
