//! The gRPC service.

mod operation;
mod sessions;

use std::sync::Arc;
use std::time::Duration;

use firesteel_session::{Application, RequestOptions};
use firesteel_settings::{Settings, known};
use firesteel_sql::{Result as SqlResult, SparkError};
use futures::{StreamExt, TryStreamExt};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, Server, ServerTlsConfig};
use tonic::{Request, Response, Status, Streaming};

use self::operation::{Operation, Responses};
use self::sessions::{Connected, Sessions};
use crate::proto::get_status_response::OperationStatus;
use crate::proto::get_status_response::operation_status::OperationState;
use crate::proto::interrupt_request::Interrupt;
use crate::proto::release_execute_request::Release;
use crate::proto::spark_connect_service_server::{SparkConnectService, SparkConnectServiceServer};
use crate::proto::*;
use crate::{Failure, Workers, on_own_thread};

/// Spark's own limit on a request.
const MESSAGE_BYTES: usize = 128 << 20;
/// The most that one call may upload.
const UPLOAD_BYTES: usize = 4 << 30;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

type Reply<T> = Result<Response<T>, Status>;

fn status(error: SparkError) -> Status {
    Failure::from(error).into()
}

fn refusal(condition: &'static str, message: &str) -> Status {
    status(SparkError::new(condition, message))
}

fn reply<T>(outcome: SqlResult<T>) -> Reply<T> {
    outcome.map(Response::new).map_err(status)
}

/// How clients and the server know each other.
#[derive(Default)]
pub struct Access {
    /// The bearer token that every request must carry. With none, any client is served.
    pub token: Option<String>,
    /// The server's certificates and its key, as PEM.
    pub tls: Option<(Vec<u8>, Vec<u8>)>,
}

/// Serves Spark Connect on `listener` until that fails. Each client gets its own session of
/// `application`.
pub async fn serve(
    listener: TcpListener,
    Access { token, tls }: Access,
    application: Arc<Application>,
    settings: &Settings,
    workers: Arc<dyn Workers>,
) -> SqlResult<()> {
    let idle = settings.value(known::SESSION_TIMEOUT)?;
    // Digests are compared, so that the time taken says nothing of the token.
    let token = token.map(|token| Sha256::digest(format!("Bearer {token}")));
    let admit = move |request: Request<()>| {
        let given =
            request.metadata().get("authorization").map(|header| Sha256::digest(header.as_bytes()));
        if token.is_none() || given == token {
            Ok(request)
        } else {
            Err(Status::unauthenticated("The token is missing or wrong."))
        }
    };
    let sessions = Arc::new(Sessions { application, open: Default::default() });
    let service =
        SparkConnectServiceServer::new(Service { sessions: Arc::clone(&sessions), workers })
            .max_decoding_message_size(MESSAGE_BYTES);
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let mut server = Server::builder();
    if let Some((certificates, key)) = tls {
        let tls = ServerTlsConfig::new().identity(Identity::from_pem(certificates, key));
        server = server.tls_config(tls.timeout(HANDSHAKE_TIMEOUT)).map_err(|error| {
            SparkError::plain(format!("cannot use the certificate or its key: {error:?}"))
        })?;
    }
    tokio::select! {
        ended = server.serve_with_incoming(InterceptedService::new(service, admit), incoming) => ended.map_err(SparkError::plain),
        never = sessions.expire(idle.max(Duration::from_secs(1))) => never,
    }
}

struct Service {
    sessions: Arc<Sessions>,
    workers: Arc<dyn Workers>,
}

/// The session that a request names. Every kind of request has the same two fields for that.
macro_rules! session {
    ($service:expr, $request:expr) => {
        $service
            .sessions
            .get(&$request.session_id, $request.client_observed_server_side_session_id.as_deref())?
    };
}

impl Service {
    fn request_options(&self) -> Result<RequestOptions, Status> {
        Ok(RequestOptions {
            python_prelude: self.workers.prelude().map_err(Status::internal)?,
            ..RequestOptions::default()
        })
    }
}

/// Releases an operation that cannot be reattached, once its stream is dropped.
struct ReleaseOnDrop(Arc<Connected>, String);

impl std::ops::Drop for ReleaseOnDrop {
    fn drop(&mut self) {
        self.0.release(&self.1);
    }
}

#[tonic::async_trait]
impl SparkConnectService for Service {
    type ExecutePlanStream = Responses;
    type ReattachExecuteStream = Responses;

    async fn execute_plan(&self, request: Request<ExecutePlanRequest>) -> Reply<Responses> {
        let mut request = request.into_inner();
        let session = session!(self, request);
        let id =
            request.operation_id.get_or_insert_with(|| uuid::Uuid::new_v4().to_string()).clone();
        let mut operations = session.operations.lock();
        if operations.contains_key(&id) {
            return Err(refusal(
                "INVALID_HANDLE.OPERATION_ALREADY_EXISTS",
                "The session has this operation already.",
            ));
        }
        let operation =
            Operation::start(Arc::clone(&session.client), request, self.request_options()?);
        operations.insert(id.clone(), Arc::clone(&operation));
        let attached =
            (!operation.is_reattachable).then(|| ReleaseOnDrop(Arc::clone(&session), id));
        Ok(Response::new(operation.follow("").inspect(move |_| _ = &attached).boxed()))
    }

    async fn reattach_execute(&self, request: Request<ReattachExecuteRequest>) -> Reply<Responses> {
        let request = request.into_inner();
        Ok(Response::new(
            session!(self, request)
                .operation(&request.operation_id)?
                .follow(request.last_response_id()),
        ))
    }

    async fn release_execute(
        &self,
        request: Request<ReleaseExecuteRequest>,
    ) -> Reply<ReleaseExecuteResponse> {
        let request = request.into_inner();
        let session = session!(self, request);
        match (&request.release, session.operation(&request.operation_id)) {
            (Some(Release::ReleaseUntil(until)), Ok(operation)) => {
                operation.release_until(&until.response_id)
            }
            _ => session.release(&request.operation_id),
        }
        let server_side_session_id = session.client.id.clone();
        reply(Ok(ReleaseExecuteResponse {
            session_id: request.session_id,
            server_side_session_id,
            operation_id: Some(request.operation_id),
        }))
    }

    async fn interrupt(&self, request: Request<InterruptRequest>) -> Reply<InterruptResponse> {
        let request = request.into_inner();
        let (session, mut interrupted_ids) = (session!(self, request), Vec::new());
        for (id, operation) in session
            .operations
            .lock()
            .iter()
            .filter(|(_, operation)| operation.state() == OperationState::Running)
        {
            let is_meant = match &request.interrupt {
                Some(Interrupt::OperationId(meant)) => meant == id,
                Some(Interrupt::OperationTag(tag)) => operation.tags.contains(tag),
                None => true,
            };
            if is_meant {
                operation.cancel.cancel();
                interrupted_ids.push(id.clone());
            }
        }
        reply(Ok(InterruptResponse {
            session_id: request.session_id,
            server_side_session_id: session.client.id.clone(),
            interrupted_ids,
        }))
    }

    async fn get_status(&self, request: Request<GetStatusRequest>) -> Reply<GetStatusResponse> {
        let request = request.into_inner();
        let (session, asked) = (
            session!(self, request),
            request.operation_status.clone().unwrap_or_default().operation_ids,
        );
        let ids = if asked.is_empty() {
            session.operations.lock().keys().cloned().collect()
        } else {
            asked
        };
        let statuses = ids.into_iter().map(|operation_id| {
            let state = session
                .operation(&operation_id)
                .map_or(OperationState::Unknown, |operation| operation.state())
                .into();
            OperationStatus { operation_id, state, ..Default::default() }
        });
        let (operation_statuses, server_side_session_id) =
            (statuses.collect(), session.client.id.clone());
        reply(Ok(GetStatusResponse {
            session_id: request.session_id,
            server_side_session_id,
            operation_statuses,
            ..Default::default()
        }))
    }

    async fn analyze_plan(
        &self,
        request: Request<AnalyzePlanRequest>,
    ) -> Reply<AnalyzePlanResponse> {
        let (request, request_options) = (request.into_inner(), self.request_options()?);
        let (session, _cancel_if_dropped) =
            (session!(self, request), request_options.cancel.clone().drop_guard());
        reply(on_own_thread(move || session.client.analyze(&request, request_options)).await)
    }

    async fn config(&self, request: Request<ConfigRequest>) -> Reply<ConfigResponse> {
        reply(session!(self, request.get_ref()).client.config(request.get_ref()))
    }

    async fn add_artifacts(
        &self,
        request: Request<Streaming<AddArtifactsRequest>>,
    ) -> Reply<AddArtifactsResponse> {
        let (mut stream, mut requests, mut bytes) = (request.into_inner(), Vec::new(), 0);
        while let Some(request) = stream.try_next().await? {
            bytes += prost::Message::encoded_len(&request);
            if bytes > UPLOAD_BYTES {
                return Err(Status::resource_exhausted(format!(
                    "One call may upload at most {} GiB.",
                    UPLOAD_BYTES >> 30
                )));
            }
            requests.push(request);
        }
        let first =
            requests.first().ok_or_else(|| Status::invalid_argument("There is no artifact."))?;
        let (session, workers) = (session!(self, first), Arc::clone(&self.workers));
        reply(on_own_thread(move || session.client.add_artifacts(requests, &*workers)).await)
    }

    async fn artifact_status(
        &self,
        request: Request<ArtifactStatusesRequest>,
    ) -> Reply<ArtifactStatusesResponse> {
        let session = session!(self, request.get_ref());
        reply(Ok(session.client.artifact_status(request.into_inner())))
    }

    async fn release_session(
        &self,
        request: Request<ReleaseSessionRequest>,
    ) -> Reply<ReleaseSessionResponse> {
        let session_id = request.into_inner().session_id;
        let server_side_session_id = self
            .sessions
            .close(&session_id)
            .map(|closed| closed.client.id.clone())
            .unwrap_or_default();
        reply(Ok(ReleaseSessionResponse { session_id, server_side_session_id }))
    }

    async fn clone_session(
        &self,
        request: Request<CloneSessionRequest>,
    ) -> Reply<CloneSessionResponse> {
        let request = request.into_inner();
        let (old, new_session_id) = (
            session!(self, request),
            request.new_session_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
        );
        let new_server_side_session_id =
            self.sessions.add(&new_session_id, old.client.fork()).client.id.clone();
        let server_side_session_id = old.client.id.clone();
        reply(Ok(CloneSessionResponse {
            session_id: request.session_id,
            server_side_session_id,
            new_session_id,
            new_server_side_session_id,
        }))
    }

    /// A status says all there is to say of its error.
    async fn fetch_error_details(
        &self,
        request: Request<FetchErrorDetailsRequest>,
    ) -> Reply<FetchErrorDetailsResponse> {
        reply(Ok(FetchErrorDetailsResponse {
            session_id: request.into_inner().session_id,
            ..Default::default()
        }))
    }
}
