//! One pod's stream to the scheduler: who may open it, and how its batches come and go.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use async_trait::async_trait;
use firesteel_protocol::control::scheduler_server::Scheduler;
use firesteel_protocol::control::{
    FromDriverBatch, FromExecutorBatch, ToDriver, ToDriverBatch, ToExecutor, ToExecutorBatch,
    Version, from_driver, from_executor,
};
use firesteel_protocol::{Identity, Role, batches};
use firesteel_scheduler::Event;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use tokio::sync::{mpsc, oneshot};
use tonic::{Code, Request, Response, Status, Streaming};

use crate::Service;

/// Messages that may wait for a pod that does not read. Then it must connect afresh.
const MAX_BACKLOG: usize = 200_000;

/// Orders connections by when they were accepted.
pub(crate) type Serial = u64;

/// What a connection hands to its application, in order.
pub(crate) enum Traffic {
    /// The first batch brings its connection, so nothing is sent there before the report is read.
    Events(Role, Serial, Option<Connection>, Vec<Event>),
    Closed(Role, Serial),
}

pub(crate) enum Queue {
    Driver(mpsc::UnboundedSender<ToDriver>),
    Executor(mpsc::UnboundedSender<ToExecutor>),
}

/// The sending half. Dropping it ends the stream once the queue is empty.
pub(crate) struct Connection {
    pub serial: Serial,
    queue: Queue,
    backlog: Arc<AtomicUsize>,
}

impl Connection {
    pub fn send_to_driver(&self, message: ToDriver) {
        if let Queue::Driver(queue) = &self.queue {
            self.push(queue, message);
        }
    }

    pub fn send_to_executor(&self, message: ToExecutor) {
        if let Queue::Executor(queue) = &self.queue {
            self.push(queue, message);
        }
    }

    pub fn is_clogged(&self) -> bool {
        self.backlog.load(Relaxed) > MAX_BACKLOG
    }

    fn push<M>(&self, queue: &mpsc::UnboundedSender<M>, message: M) {
        self.backlog.fetch_add(1, Relaxed);
        // If the stream has broken, `Traffic::Closed` is on its way.
        let _ = queue.send(message);
    }
}

#[async_trait]
impl Scheduler for Service {
    type DriveStream = BoxStream<'static, Result<ToDriverBatch, Status>>;
    type ExecuteStream = BoxStream<'static, Result<ToExecutorBatch, Status>>;

    async fn drive(
        &self,
        request: Request<Streaming<FromDriverBatch>>,
    ) -> Result<Response<Self::DriveStream>, Status> {
        let caller = Identity::of_caller(&request)?;
        if caller.role != Role::Driver {
            return Err(Status::permission_denied("only the driver may submit jobs"));
        }
        self.confirm(&caller.submission)?;
        let events = request.into_inner().map_ok(|batch| {
            batch.messages.into_iter().filter_map(|m| m.message).map(Event::Driver).collect()
        });
        let term = self.term;
        let replies = self.connect(caller, events, Queue::Driver)?;
        Ok(Response::new(replies.map_ok(move |messages| ToDriverBatch { term, messages }).boxed()))
    }

    async fn execute(
        &self,
        request: Request<Streaming<FromExecutorBatch>>,
    ) -> Result<Response<Self::ExecuteStream>, Status> {
        let caller = Identity::of_caller(&request)?;
        let Role::Executor(id) = caller.role else {
            return Err(Status::permission_denied("only an executor may offer slots"));
        };
        let events = request.into_inner().map_ok(move |batch| {
            let messages = batch.messages.into_iter().filter_map(|m| m.message);
            messages.map(|message| Event::Executor(id, message)).collect()
        });
        let term = self.term;
        let replies = self.connect(caller, events, Queue::Executor)?;
        Ok(Response::new(
            replies.map_ok(move |messages| ToExecutorBatch { term, messages }).boxed(),
        ))
    }
}

impl Service {
    /// Starts reading `events`. The replies open with an empty batch, which tells the pod the term,
    /// and close with the reason why the connection has ended.
    fn connect<M: prost::Message + 'static>(
        &self,
        Identity { submission, role }: Identity,
        events: impl Stream<Item = Result<Vec<Event>, Status>> + Send + Unpin + 'static,
        queue_of: fn(mpsc::UnboundedSender<M>) -> Queue,
    ) -> Result<BoxStream<'static, Result<Vec<M>, Status>>, Status> {
        static ACCEPTED: AtomicU64 = AtomicU64::new(0);
        let traffic = self.find(&submission)?.traffic.clone();
        let (sender, queue) = mpsc::unbounded_channel();
        let (backlog, serial) = (Arc::default(), ACCEPTED.fetch_add(1, Relaxed));
        let mut connection =
            Some(Connection { serial, queue: queue_of(sender), backlog: Arc::clone(&backlog) });
        let (mut verdict, mut reason) = oneshot::channel();
        tokio::spawn(async move {
            let outcome = tokio::select! {
                // What a pod sent before it hung up is still read.
                biased;
                outcome = read(events, role, serial, &mut connection, &traffic) => outcome,
                () = verdict.closed() => Ok(()),
            };
            if let Err(status) = outcome {
                let _ = verdict.send(status);
            }
            let _ = traffic.send(Traffic::Closed(role, serial)).await;
        });
        let replies = batches(queue).inspect(move |batch| {
            backlog.fetch_sub(batch.len(), Relaxed);
        });
        let ending = async move {
            Err(reason.try_recv().unwrap_or_else(|_| Status::unavailable("the scheduler hung up")))
        };
        Ok(stream::iter([Vec::new()]).chain(replies).map(Ok).chain(stream::once(ending)).boxed())
    }
}

/// Passes a pod's batches on. `unopened` goes to the application only once the report has come,
/// because a pod that dials several addresses drops all connections but one without a word.
async fn read(
    mut batches: impl Stream<Item = Result<Vec<Event>, Status>> + Unpin,
    role: Role,
    serial: Serial,
    unopened: &mut Option<Connection>,
    traffic: &mpsc::Sender<Traffic>,
) -> Result<(), Status> {
    let closed = |_| Status::unavailable("the application has ended");
    while let Some(events) = batches.try_next().await.map_err(name_the_limit)? {
        if unopened.is_some() {
            check_report(events.first())?;
        }
        traffic
            .send(Traffic::Events(role, serial, unopened.take(), events))
            .await
            .map_err(closed)?;
    }
    Ok(())
}

fn name_the_limit(status: Status) -> Status {
    if status.code() != Code::OutOfRange {
        return status;
    }
    let limit = firesteel_protocol::MAX_MESSAGE_BYTES >> 20;
    Status::out_of_range(format!("a job's lineage or a report may take at most {limit} MiB"))
}

fn check_report(first: Option<&Event>) -> Result<(), Status> {
    let version = match first {
        Some(Event::Driver(from_driver::Message::Report(report))) => report.version,
        Some(Event::Executor(_, from_executor::Message::Report(report))) => report.version,
        _ => return Err(Status::invalid_argument("a connection must open with a report")),
    };
    let current = i32::from(Version::Current);
    if version != current {
        return Err(Status::failed_precondition(format!(
            "it speaks version {version} of the protocol and the operator version {current}; \
             use an image of the operator's release"
        )));
    }
    Ok(())
}
