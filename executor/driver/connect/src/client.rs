//! One client's session, with the DataFrames that it knows by number.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use firesteel_functions::schema::to_json;
use firesteel_session::{RequestOptions, Run, STACK_BYTES, Session};
use firesteel_sql::{Frame, Result, SparkError};
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use crate::error::{internal_failure, malformed, present};
use crate::proto::plan::OpType;
use crate::proto::{ExecutePlanRequest, ExecutePlanResponse, Plan};
use crate::relation::Translator;
use crate::results;

/// One client's session. Its methods answer Spark Connect's requests, whatever carried them.
pub struct Client {
    /// Its views, settings and caches.
    pub session: Session,
    /// What the program's `SparkContext` has for checkpoints, if it has a context.
    pub checkpoint_folder: Mutex<Option<String>>,
    /// It tells a client that reconnects whether its session has survived.
    pub(crate) id: String,
    frames: Mutex<HashMap<u64, Arc<Frame>>>,
    /// The plans that the client has cached. Their meaning is fixed from then on.
    pub(crate) persisted: Mutex<Vec<(Bytes, Arc<Frame>)>>,
    /// Its large local tables, in pieces by their hashes.
    pub(crate) blobs: Mutex<HashMap<String, Bytes>>,
}

/// Up to this width, describing a DataFrame costs less than a second request.
const DESCRIBED_COLUMNS: usize = 64;

/// A DataFrame that has been analysed, and that the client can now name by a number.
#[derive(serde::Serialize)]
pub struct Pinned {
    /// The number, which holds until [`Client::forget`] is called with it.
    pub id: u64,
    /// The DataFrame's schema, in Spark's JSON. A wide one is left until the client asks for it.
    pub schema: Option<String>,
}

/// Runs `work` on a thread that may block, and whose stack is deep enough for any request. A panic
/// becomes an internal error.
pub async fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    // Starting a thread takes longer than most requests, so idle ones are kept for a while.
    static THREADS: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        let mut pool = Builder::new_current_thread();
        pool.thread_name("request")
            .thread_stack_size(STACK_BYTES)
            .max_blocking_threads(4096)
            .build()
    });
    THREADS
        .as_ref()
        .map_err(SparkError::plain)?
        .spawn_blocking(work)
        .await
        .map_err(|_| internal_failure())?
}

pub(crate) fn root(plan: Option<&Plan>) -> Result<&Bytes> {
    match plan.and_then(|plan| plan.op_type.as_ref()) {
        Some(OpType::Root(relation)) => Ok(relation),
        _ => Err(malformed("it lacks a relation")),
    }
}

impl Client {
    /// A client of the session, with no DataFrames yet.
    pub fn new(session: Session) -> Self {
        let (frames, persisted, blobs, checkpoint_folder) = Default::default();
        Self {
            session,
            checkpoint_folder,
            id: uuid::Uuid::new_v4().to_string(),
            frames,
            persisted,
            blobs,
        }
    }

    pub(crate) fn fork(&self) -> Self {
        let (frames, persisted, blobs) =
            (self.frames.lock().clone(), self.persisted.lock().clone(), self.blobs.lock().clone());
        Self {
            frames: frames.into(),
            persisted: persisted.into(),
            blobs: blobs.into(),
            ..Self::new(self.session.fork())
        }
    }

    /// Keeps a DataFrame until it is forgotten, and gives its number. The numbers are far above
    /// those of shuffles and blobs, so the bridge can keep all in one set.
    pub fn hold(&self, frame: Arc<Frame>) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1 << 48);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        self.frames.lock().insert(id, frame);
        id
    }

    /// The DataFrame with this number. Fails if the session has none.
    pub fn held(&self, id: u64) -> Result<Arc<Frame>> {
        let frame = self.frames.lock().get(&id).cloned();
        frame.ok_or_else(|| {
            SparkError::new(
                "INVALID_HANDLE.DATAFRAME_NOT_FOUND",
                "The DataFrame is no longer in this session.",
            )
        })
    }

    /// Lets go of the DataFrame with this number, if the session has one.
    pub fn forget(&self, id: u64) {
        self.frames.lock().remove(&id);
    }

    /// Analyses a relation and holds it. `None` if only the query around it can resolve it.
    pub fn pin(&self, relation: &Bytes, request_options: RequestOptions) -> Result<Option<Pinned>> {
        let run = self.session.run(request_options)?;
        let translator = self.translator(&run);
        let frame = match translator.frame(relation) {
            Err(_) if translator.saw_outer.get() => return Ok(None),
            frame => frame?,
        };
        let schema = (frame.columns().count() <= DESCRIBED_COLUMNS).then(|| {
            let (row, shape) = frame.row_type();
            to_json(&row, &shape).to_string()
        });
        Ok(Some(Pinned { schema, id: self.hold(frame) }))
    }

    /// Runs a query or a command. Responses that are ready while it still runs go to `send`, in
    /// order, and the last are returned.
    ///
    /// `send` may block, which holds the query back, and its error ends the query. After any error,
    /// the responses so far are only the start of the result.
    pub fn execute(
        &self,
        request: &ExecutePlanRequest,
        request_options: RequestOptions,
        mut send: impl FnMut(Vec<ExecutePlanResponse>) -> Result<()>,
    ) -> Result<Vec<ExecutePlanResponse>> {
        let addressed = |responses: Vec<ExecutePlanResponse>| -> Vec<_> {
            responses.into_iter().map(|response| self.addressed(request, response)).collect()
        };
        let run = self.session.run(request_options)?;
        let mut responses = match present(
            request.plan.as_ref().and_then(|plan| plan.op_type.as_ref()),
            "a plan",
        )? {
            OpType::Root(relation) => {
                let frame = self.translator(&run).frame(relation)?;
                results::rows(&run, &frame, |responses| send(addressed(responses)))?
            }
            OpType::Command(command) => {
                Vec::from_iter(self.translator(&run).command(command)?.map(results::response))
            }
            OpType::CompressedOperation(_) => {
                return Err(SparkError::unsupported("compressed plans"));
            }
        };
        responses.extend(results::observed(&run)?);
        Ok(addressed(responses))
    }

    pub(crate) fn addressed(
        &self,
        request: &ExecutePlanRequest,
        response: ExecutePlanResponse,
    ) -> ExecutePlanResponse {
        let (session_id, operation_id) =
            (request.session_id.clone(), request.operation_id().to_owned());
        ExecutePlanResponse {
            session_id,
            server_side_session_id: self.id.clone(),
            operation_id,
            ..response
        }
    }

    pub(crate) fn translator<'a>(&'a self, run: &'a Run<'a>) -> Translator<'a> {
        let (references, depth, saw_outer) = Default::default();
        Translator { client: self, run, references, depth, saw_outer }
    }
}
