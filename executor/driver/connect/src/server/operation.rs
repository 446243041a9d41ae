//! One execution, which goes on without its client and keeps its responses until they are released.

use std::sync::Arc;
use std::time::Duration;

use firesteel_jobs::Jobs;
use firesteel_session::RequestOptions;
use futures::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::refusal;
use crate::error::internal_failure;
use crate::proto::execute_plan_request::request_option::RequestOption;
use crate::proto::execute_plan_response::execution_progress::StageInfo;
use crate::proto::execute_plan_response::{ExecutionProgress, ResponseType};
use crate::proto::get_status_response::operation_status::OperationState;
use crate::proto::{ExecutePlanRequest, ExecutePlanResponse};
use crate::{Client, Failure, on_own_thread};

const PROGRESS_EVERY: Duration = Duration::from_millis(500);

pub type Responses = BoxStream<'static, Result<ExecutePlanResponse, Status>>;

pub struct Operation {
    pub tags: Vec<String>,
    pub is_reattachable: bool,
    pub cancel: CancellationToken,
    jobs: Jobs,
    ended: CancellationToken,
    /// A response's id is its place here.
    outcome: Mutex<Result<Vec<Option<ExecutePlanResponse>>, Failure>>,
    /// With the ids that every response carries.
    blank: ExecutePlanResponse,
}

impl Operation {
    pub fn start(
        client: Arc<Client>,
        request: ExecutePlanRequest,
        request_options: RequestOptions,
    ) -> Arc<Self> {
        let mut options = request.request_options.iter();
        let settings = client.session.settings();
        let pool = settings.get("spark.scheduler.pool").unwrap_or_default();
        let description = format!("Spark Connect session {}", request.session_id);
        let operation = Arc::new(Self {
            tags: request.tags.clone(),
            is_reattachable: options.any(|own| matches!(own.request_option, Some(RequestOption::ReattachOptions(own)) if own.reattachable)),
            cancel: request_options.cancel.clone(),
            jobs: client.session.application.jobs.for_query(pool, &description),
            ended: CancellationToken::new(),
            outcome: Mutex::new(Err(internal_failure().into())),
            blank: client.addressed(&request, ExecutePlanResponse::default()),
        });
        let (own, request_options) = (
            Arc::clone(&operation),
            RequestOptions { jobs: Some(operation.jobs.clone()), ..request_options },
        );
        tokio::spawn(async move {
            // Even a panic ends it, with the failure that the outcome starts as.
            let _ended = own.ended.clone().drop_guard();
            let responses = on_own_thread(move || client.execute(&request, request_options)).await;
            let last = own
                .is_reattachable
                .then(|| own.response(ResponseType::ResultComplete(Default::default())));
            *own.outcome.lock() = responses
                .map(|all| all.into_iter().chain(last).map(Some).collect())
                .map_err(Failure::from);
        });
        operation
    }

    fn response(&self, content: ResponseType) -> ExecutePlanResponse {
        ExecutePlanResponse { response_type: Some(content), ..self.blank.clone() }
    }

    pub fn state(&self) -> OperationState {
        match (self.ended.is_cancelled(), self.outcome.lock().is_ok(), self.cancel.is_cancelled()) {
            (false, _, false) => OperationState::Running,
            (false, _, true) => OperationState::Terminating,
            (true, true, _) => OperationState::Succeeded,
            (true, false, true) => OperationState::Cancelled,
            (true, false, false) => OperationState::Failed,
        }
    }

    /// Progress while it runs, and then the responses that follow `after`.
    pub fn follow(self: Arc<Self>, after: &str) -> Responses {
        let next = async |(operation, place): (Arc<Self>, usize)| {
            if tokio::time::timeout(PROGRESS_EVERY, operation.ended.cancelled()).await.is_err() {
                return Ok(Some((operation.progress(), (operation, place))));
            }
            let response =
                match operation.outcome.lock().as_ref().map_err(Failure::clone)?.get(place) {
                    Some(Some(response)) => {
                        ExecutePlanResponse { response_id: place.to_string(), ..response.clone() }
                    }
                    Some(None) => {
                        return Err(refusal(
                            "INVALID_CURSOR.POSITION_NOT_AVAILABLE",
                            "The client has released these responses.",
                        ));
                    }
                    None => return Ok(None),
                };
            Ok(Some((response, (operation, place + 1))))
        };
        stream::try_unfold((self, count_through(after)), next).boxed()
    }

    pub fn release_until(&self, response_id: &str) {
        self.outcome
            .lock()
            .iter_mut()
            .flatten()
            .take(count_through(response_id))
            .for_each(|response| *response = None);
    }

    fn progress(&self) -> ExecutePlanResponse {
        let running = self.jobs.own_progress();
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
            response_id: "progress".to_owned(),
            ..self.response(ResponseType::ExecutionProgress(progress))
        }
    }
}

/// How many responses a client has once it has this one. Progress comes before all of them.
fn count_through(response_id: &str) -> usize {
    response_id.parse().map_or(0, |place: usize| place.saturating_add(1))
}
