//! The executor's side: Python stages, run by worker processes.

mod memory;
mod pool;
mod task;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use firesteel_worker::{Engine, Resources, Stage, StageContext, TaskError};

use crate::stage::StageHeader;
use pool::Pool;
use task::PythonStage;

/// Runs Python stages, and leaves all others to `E`.
pub struct PythonEngine<E> {
    others: E,
    pool: Arc<Pool>,
}

impl<E> PythonEngine<E> {
    pub fn new(resources: &Resources, others: E) -> Self {
        Self { others, pool: Pool::new(resources.clone()) }
    }
}

#[async_trait]
impl<E: Engine> Engine for PythonEngine<E> {
    async fn load(&self, code: Bytes, input: StageContext) -> Result<Arc<dyn Stage>, TaskError> {
        match StageHeader::decode(&code).transpose().map_err(TaskError::failed)? {
            Some((header, steps)) => {
                Ok(Arc::new(PythonStage::new(header, steps, input, &self.pool)))
            }
            None => self.others.load(code, input).await,
        }
    }
}
