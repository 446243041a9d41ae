//! One execution, which goes on without its client and keeps its responses until they are released.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel_jobs::Jobs;
use firesteel_session::RequestOptions;
use futures::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::refusal;
use crate::proto::execute_plan_request::request_option::RequestOption;
use crate::proto::execute_plan_response::execution_progress::StageInfo;
use crate::proto::execute_plan_response::{ExecutionProgress, ResponseType};
use crate::proto::get_status_response::operation_status::OperationState;
use crate::proto::{ExecutePlanRequest, ExecutePlanResponse};
use crate::{Client, Failure, on_own_thread};

const PROGRESS_EVERY: Duration = Duration::from_millis(500);
/// The id of a progress report is this, and the number of responses before it.
const PROGRESS_ID: &str = "progress-";

pub type Responses = BoxStream<'static, Result<ExecutePlanResponse, Status>>;

pub struct Operation {
    pub tags: Vec<String>,
    pub is_reattachable: bool,
    pub cancel: CancellationToken,
    jobs: Jobs,
    log: watch::Sender<ResponseLog>,
    /// Since when the query has been held back because the client does not read.
    stalled_since: Mutex<Option<Instant>>,
    /// With the ids that every response carries.
    blank: ExecutePlanResponse,
}

/// An operation's responses. The id of each is its position among all of them.
#[derive(Default)]
struct ResponseLog {
    /// How many have been released, and so the position of the first that is kept.
    released: usize,
    kept: VecDeque<ExecutePlanResponse>,
    /// How many have been handed to the transport, which takes them at the client's pace.
    sent: usize,
    /// Set once no response will be added.
    outcome: Option<Result<(), Failure>>,
}

impl ResponseLog {
    fn len(&self) -> usize {
        self.released + self.kept.len()
    }

    fn release(&mut self, count: usize) {
        let count = count.clamp(self.released, self.len());
        self.kept.drain(..count - self.released);
        (self.released, self.sent) = (count, self.sent.max(count));
    }

    /// Whether [`Self::get`] has its answer for this position.
    fn has_answer(&self, position: usize) -> bool {
        position != self.len() || self.outcome.is_some()
    }

    /// The response at a position. After the last comes the operation's error, or else `None`.
    fn get(&self, position: usize) -> Result<Option<ExecutePlanResponse>, Status> {
        let kept = position.checked_sub(self.released).and_then(|index| self.kept.get(index));
        match (kept, &self.outcome) {
            (Some(response), _) => Ok(Some(ExecutePlanResponse {
                response_id: position.to_string(),
                ..response.clone()
            })),
            (None, Some(outcome)) if position == self.len() => {
                Ok(outcome.clone().map(|()| None)?)
            }
            (None, _) => Err(refusal(
                "INVALID_CURSOR.POSITION_NOT_AVAILABLE",
                "The client has released these responses, or they were never sent.",
            )),
        }
    }
}

impl Operation {
    pub fn start(
        client: Arc<Client>,
        request: ExecutePlanRequest,
        request_options: RequestOptions,
    ) -> Arc<Self> {
        let is_reattachable = request.request_options.iter().any(|option| {
            matches!(option.request_option, Some(RequestOption::ReattachOptions(asked)) if asked.reattachable)
        });
        let settings = client.session.settings();
        let pool = settings.get("spark.scheduler.pool").unwrap_or_default();
        let description = format!("Spark Connect session {}", request.session_id);
        let operation = Arc::new(Self {
            tags: request.tags.clone(),
            is_reattachable,
            cancel: request_options.cancel.clone(),
            jobs: client.session.application.jobs.for_query(pool, &description),
            log: watch::Sender::default(),
            stalled_since: Mutex::default(),
            blank: client.addressed(&request, ExecutePlanResponse::default()),
        });
        let request_options =
            RequestOptions { jobs: Some(operation.jobs.clone()), ..request_options };
        tokio::spawn(Arc::clone(&operation).run(client, request, request_options));
        operation
    }

    async fn run(
        self: Arc<Self>,
        client: Arc<Client>,
        request: ExecutePlanRequest,
        request_options: RequestOptions,
    ) {
        let (operation, runtime) = (Arc::clone(&self), Handle::current());
        let send = move |responses| {
            runtime.block_on(operation.add(responses));
            Ok(())
        };
        let last = on_own_thread(move || client.execute(&request, request_options, send)).await;
        let complete = self
            .is_reattachable
            .then(|| self.response(ResponseType::ResultComplete(Default::default())));
        self.log.send_modify(|log| {
            let outcome = last.map(|last| log.kept.extend(last.into_iter().chain(complete)));
            log.outcome = Some(outcome.map_err(Failure::from));
        });
    }

    /// Adds responses, and waits until all before them are sent or the operation is cancelled.
    async fn add(&self, responses: Vec<ExecutePlanResponse>) {
        let mut log = self.log.subscribe();
        let earlier = log.borrow().len();
        self.log.send_modify(|log| log.kept.extend(responses));
        *self.stalled_since.lock() = Some(Instant::now());
        self.cancel.run_until_cancelled(log.wait_for(|log| log.sent >= earlier)).await;
        *self.stalled_since.lock() = None;
    }

    fn response(&self, content: ResponseType) -> ExecutePlanResponse {
        ExecutePlanResponse { response_type: Some(content), ..self.blank.clone() }
    }

    pub fn state(&self) -> OperationState {
        match (&self.log.borrow().outcome, self.cancel.is_cancelled()) {
            (None, false) => OperationState::Running,
            (None, true) => OperationState::Terminating,
            (Some(Ok(())), _) => OperationState::Succeeded,
            (Some(Err(_)), true) => OperationState::Cancelled,
            (Some(Err(_)), false) => OperationState::Failed,
        }
    }

    /// Whether it has stopped running, or has waited longer than `span` for its client to read.
    pub fn is_idle_for(&self, span: Duration) -> bool {
        self.state() != OperationState::Running
            || self.stalled_since.lock().is_some_and(|since| since.elapsed() > span)
    }

    /// The responses after the one with the id `after`, and progress while the next is not ready.
    pub fn follow(self: Arc<Self>, after: &str) -> Responses {
        let next = async |(operation, position): (Arc<Self>, usize)| {
            let mut log = operation.log.subscribe();
            let answered = log.wait_for(|log| log.has_answer(position));
            if tokio::time::timeout(PROGRESS_EVERY, answered).await.is_err() {
                return Ok(Some((operation.progress(position), (operation, position))));
            }
            let Some(response) = log.borrow().get(position)? else { return Ok(None) };
            operation.log.send_modify(|log| match operation.is_reattachable {
                true => log.sent = log.sent.max(position + 1),
                false => log.release(position + 1),
            });
            Ok(Some((response, (operation, position + 1))))
        };
        stream::try_unfold((self, count_through(after)), next).boxed()
    }

    /// Frees the responses up to and including the one with this id.
    pub fn release_until(&self, response_id: &str) {
        self.log.send_modify(|log| log.release(count_through(response_id)));
    }

    /// A report for a client that has had `earlier` responses.
    fn progress(&self, earlier: usize) -> ExecutePlanResponse {
        let running = self.jobs.query_progress();
        let stages = running.iter().map(|stage| StageInfo {
            stage_id: stage.stage_id.into(),
            num_tasks: stage.tasks.into(),
            num_completed_tasks: stage.done.into(),
            input_bytes_read: 0,
            done: stage.done == stage.tasks,
        });
        let progress = ExecutionProgress {
            stages: stages.collect(),
            num_inflight_tasks: running.iter().map(|stage| i64::from(stage.running)).sum(),
        };
        ExecutePlanResponse {
            response_id: format!("{PROGRESS_ID}{earlier}"),
            ..self.response(ResponseType::ExecutionProgress(progress))
        }
    }
}

/// How many responses a client has had once it has this one, not counting progress reports.
fn count_through(response_id: &str) -> usize {
    match response_id.strip_prefix(PROGRESS_ID) {
        Some(earlier) => earlier.parse().unwrap_or(0),
        None => response_id.parse().map_or(0, |position: usize| position.saturating_add(1)),
    }
}
