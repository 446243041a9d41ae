//! A pod's link to the scheduler, which outlives any one connection and any one leader.
//!
//! Nothing is resent. Each connection starts as an [`Opening`], which becomes an [`Outbox`] only in
//! exchange for a full report. What is put into the outbox of an earlier connection is dropped.

use futures::StreamExt;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tonic::transport::{Channel, ClientTlsConfig};
use tonic::{Status, Streaming};

use crate::control::scheduler_client::SchedulerClient;
use crate::control::{
    DriverReport, ExecutorReport, FromDriver, FromDriverBatch, FromExecutor, FromExecutorBatch,
    ToDriver, ToDriverBatch, ToExecutor, ToExecutorBatch, Version, from_driver, from_executor,
};
use crate::dial::{FIRST_PAUSE, dial, is_final};
use crate::identity::SCHEDULER_NAME;
use crate::{MAX_MESSAGE_BYTES, Membership, batches};

/// The scheduler will never take this pod: it speaks another version, say, or was sent too much.
#[derive(Debug, Clone, thiserror::Error)]
#[error("the scheduler refused this pod: {0}")]
pub struct LinkError(String);

/// The messages of one role: [`Driver`] or [`Executor`].
pub trait Side: 'static {
    /// The full account of its state with which a pod opens each connection.
    type Report;
    /// A message to the scheduler.
    type Out: prost::Message + 'static;
    /// A message from the scheduler.
    type In: Send + 'static;
    /// Several messages from the scheduler, with its term.
    type InBatch: Send + 'static;

    /// The first message of a connection, with the protocol's version filled in.
    fn report(report: Self::Report) -> Self::Out;
    /// A batch's term and messages.
    fn unpack(batch: Self::InBatch) -> (u32, Vec<Self::In>);
    /// Opens this role's stream. It sends what arrives in `queue`, and gives the scheduler's
    /// batches.
    fn call(
        client: SchedulerClient<Channel>,
        queue: mpsc::UnboundedReceiver<Self::Out>,
    ) -> impl Future<Output = Result<Streaming<Self::InBatch>, Status>> + Send;
}

/// The driver's [`Side`]: it submits jobs and hears how they end.
pub enum Driver {}

impl Side for Driver {
    type Report = DriverReport;
    type Out = FromDriver;
    type In = ToDriver;
    type InBatch = ToDriverBatch;

    fn report(mut report: DriverReport) -> FromDriver {
        report.set_version(Version::Current);
        FromDriver { message: Some(from_driver::Message::Report(report)) }
    }

    fn unpack(batch: ToDriverBatch) -> (u32, Vec<ToDriver>) {
        (batch.term, batch.messages)
    }

    async fn call(
        mut client: SchedulerClient<Channel>,
        queue: mpsc::UnboundedReceiver<FromDriver>,
    ) -> Result<Streaming<ToDriverBatch>, Status> {
        let out = batches(queue).map(|messages| FromDriverBatch { messages });
        Ok(client.drive(out).await?.into_inner())
    }
}

/// An executor's [`Side`]: it is given tasks and reports how they end.
pub enum Executor {}

impl Side for Executor {
    type Report = ExecutorReport;
    type Out = FromExecutor;
    type In = ToExecutor;
    type InBatch = ToExecutorBatch;

    fn report(mut report: ExecutorReport) -> FromExecutor {
        report.set_version(Version::Current);
        FromExecutor { message: Some(from_executor::Message::Report(report)) }
    }

    fn unpack(batch: ToExecutorBatch) -> (u32, Vec<ToExecutor>) {
        (batch.term, batch.messages)
    }

    async fn call(
        mut client: SchedulerClient<Channel>,
        queue: mpsc::UnboundedReceiver<FromExecutor>,
    ) -> Result<Streaming<ToExecutorBatch>, Status> {
        let out = batches(queue).map(|messages| FromExecutorBatch { messages });
        Ok(client.execute(out).await?.into_inner())
    }
}

/// What a [`Link`] hands to its pod.
pub enum Event<S: Side> {
    /// There is a new connection, and the scheduler waits for its report.
    Connected(Opening<S>),
    /// Messages from the scheduler, in order: at least one, and always from the latest connection.
    Messages(Vec<S::In>),
}

/// A connection that has had no report yet.
pub struct Opening<S: Side>(mpsc::UnboundedSender<S::Out>);

impl<S: Side> Opening<S> {
    /// Take the report and replace the old outbox in one step, so that no change falls between.
    pub fn open(self, report: S::Report) -> Outbox<S> {
        let outbox = Outbox(Some(self.0));
        outbox.send(S::report(report));
        outbox
    }
}

/// The way to the scheduler on one connection. The default is one that leads nowhere.
pub struct Outbox<S: Side>(Option<mpsc::UnboundedSender<S::Out>>);

impl<S: Side> Outbox<S> {
    /// Never waits. If the connection has broken, the next report says what this would have.
    pub fn send(&self, message: S::Out) {
        if let Some(queue) = &self.0 {
            let _ = queue.send(message);
        }
    }
}

impl<S: Side> Default for Outbox<S> {
    fn default() -> Self {
        Self(None)
    }
}

/// Keeps a connection to the leading scheduler until it is dropped.
pub struct Link<S: Side> {
    events: mpsc::UnboundedReceiver<Result<Event<S>, LinkError>>,
    task: JoinHandle<()>,
}

impl<S: Side> Link<S> {
    /// Starts connecting in the background. The first event is [`Event::Connected`].
    pub fn start(membership: &Membership) -> Self {
        let (sender, events) = mpsc::unbounded_channel();
        let operator = membership.operator.clone();
        let tls = membership.credentials.client(SCHEDULER_NAME);
        let task = tokio::spawn(async move {
            let refusal = stay_connected(&operator, &tls, |event| drop(sender.send(Ok(event))));
            let _ = sender.send(Err(LinkError(refusal.await.message().to_owned())));
        });
        Self { events, task }
    }

    /// The next event. It is safe to cancel, as in `select!`. An error is final.
    pub async fn recv(&mut self) -> Result<Event<S>, LinkError> {
        self.events.recv().await.unwrap_or_else(|| Err(LinkError("the link has ended".into())))
    }
}

impl<S: Side> Drop for Link<S> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Returns only with a final refusal.
async fn stay_connected<S: Side>(
    operator: &str,
    tls: &ClientTlsConfig,
    emit: impl Fn(Event<S>),
) -> Status {
    let mut highest_term = 0;
    loop {
        let connection = dial(operator, tls, |channel| connect::<S>(channel, highest_term)).await;
        let (opening, mut incoming, term) = match connection {
            Ok(connection) => connection,
            Err(refusal) => return refusal,
        };
        highest_term = term;
        emit(Event::Connected(opening));
        let broken = loop {
            match receive::<S>(&mut incoming, highest_term).await {
                Ok((_, messages)) if messages.is_empty() => {}
                Ok((_, messages)) => emit(Event::Messages(messages)),
                Err(status) => break status,
            }
        };
        if is_final(&broken) {
            return broken;
        }
        tracing::info!("reconnecting to the scheduler: {}", broken.message());
        tokio::time::sleep(FIRST_PAUSE).await;
    }
}

/// The scheduler greets with an empty batch, so a deposed leader is known before it is chosen.
pub(crate) async fn connect<S: Side>(
    channel: Channel,
    lowest_term: u32,
) -> Result<(Opening<S>, Streaming<S::InBatch>, u32), Status> {
    let client = SchedulerClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let (sender, queue) = mpsc::unbounded_channel();
    let mut incoming = S::call(client, queue).await?;
    let (term, _) = receive::<S>(&mut incoming, lowest_term).await?;
    Ok((Opening(sender), incoming, term))
}

async fn receive<S: Side>(
    incoming: &mut Streaming<S::InBatch>,
    lowest_term: u32,
) -> Result<(u32, Vec<S::In>), Status> {
    let batch = incoming.message().await?;
    let (term, messages) = S::unpack(batch.ok_or_else(|| Status::unavailable("it hung up"))?);
    if term < lowest_term {
        return Err(Status::unavailable(format!("its term {term} is before {lowest_term}")));
    }
    Ok((term, messages))
}
