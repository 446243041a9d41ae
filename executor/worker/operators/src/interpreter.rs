//! What a stage asks of the executor's Python workers.

use std::fmt::Debug;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_worker::{StageContext, TaskError, TaskHandle};
use futures::stream::BoxStream;

use crate::SqlEngine;

/// Rows on their way to or from Python. Each chunk is a whole Arrow stream, in PySpark's types.
pub type Chunks = BoxStream<'static, Result<Bytes, TaskError>>;

/// Loads the Python code that SQL stages contain.
pub trait Interpreter: Send + Sync {
    /// Loads the `code` of a Python step, and refuses code that is malformed. The routine reads
    /// shuffles through `stage`, and may run other SQL stages through `engine`.
    fn load(
        &self,
        code: &Bytes,
        stage: StageContext,
        engine: SqlEngine,
    ) -> Result<Arc<dyn Routine>, TaskError>;
}

/// The loaded code of a Python step, which its tasks on one executor share.
pub trait Routine: Debug + Send + Sync {
    /// Gives `input` to a Python worker, and streams what the code makes of it.
    ///
    /// `partition` is the operator's, which below a union or a coalesce is not the task's.
    fn run(self: Arc<Self>, task: Arc<TaskHandle>, partition: u32, input: Chunks) -> Chunks;
}
