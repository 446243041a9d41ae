//! The executor's dealings with its driver: fetching code, and delivering what tasks produce.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use firesteel_protocol::control::StageKey;
use firesteel_protocol::data::driver_client::DriverClient;
use firesteel_protocol::data::{HolderQuery, Holders, Parcel, Parcels, Receipt, Receipts};
use firesteel_protocol::{MAX_MESSAGE_BYTES, Membership, Peer, TransportError, batches};
use futures::future::OptionFuture;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use tonic::transport::Channel;
use tonic::{Code, Status, Streaming};

use crate::TaskError;
use crate::patience::patiently;

/// The most bytes of chunks in a parcel.
pub const PARCEL_BYTES: usize = 1 << 20;
/// The most bytes of accumulator updates in one.
pub const UPDATE_BYTES: usize = 16 << 20;
/// Tasks wait while this much is queued for the driver.
const QUEUED_BYTES: usize = UPDATE_BYTES + PARCEL_BYTES;
const PAUSE: Duration = Duration::from_millis(1);

pub struct Courier {
    client: DriverClient<Channel>,
    /// Calls run here, so they go on while tasks compute.
    io: Handle,
    call: tokio::sync::Mutex<Option<Arc<Call>>>,
    unhurried: Arc<AtomicBool>,
}

/// One `Deliver` call. All of an attempt's parcels must take the same one.
pub struct Call {
    parcels: mpsc::UnboundedSender<Parcel>,
    /// Closed when the call breaks.
    room: Arc<Semaphore>,
    awaited: Arc<Awaited>,
    _receiver: AbortOnDropHandle<()>,
}

/// Who waits for each attempt's receipt. `None` once the call has broken.
type Awaited = Mutex<Option<HashMap<u64, oneshot::Sender<Receipt>>>>;

impl Courier {
    pub fn new(membership: &Membership, address: &str) -> Result<Self, TransportError> {
        let client = DriverClient::new(membership.channel(address, Peer::Driver)?)
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        Ok(Self {
            client,
            io: Handle::current(),
            call: tokio::sync::Mutex::default(),
            unhurried: Arc::default(),
        })
    }

    /// While it is set, parcels wait a moment for others. A message costs more than a short task.
    pub fn set_unhurried(&self, unhurried: bool) {
        self.unhurried.store(unhurried, Ordering::Relaxed);
    }

    /// A stage's code, or `None` if the driver no longer wants the stage.
    pub async fn code(&self, stage: StageKey) -> Result<Option<Bytes>, TaskError> {
        let code = self.ask(move |mut client| async move {
            let pieces = match client.get_code(stage).await {
                Err(status) if status.code() == Code::NotFound => return Ok(None),
                pieces => pieces?.into_inner().map_ok(|piece| piece.data),
            };
            Ok(Some(pieces.try_collect::<Vec<_>>().await?.concat().into()))
        });
        code.await
    }

    /// For a call that may last too long to be repeated.
    pub fn client(&self) -> DriverClient<Channel> {
        self.client.clone()
    }

    /// Who may hold a cached block, once `holder` has been added to them.
    pub async fn holders(&self, query: HolderQuery) -> Result<Holders, TaskError> {
        let answer = self.ask(move |mut client| {
            let query = query.clone();
            async move { Ok(client.find_holders(query).await?.into_inner()) }
        });
        answer.await
    }

    /// The open call, or a new one if that has broken.
    pub async fn call(&self) -> Result<Arc<Call>, TaskError> {
        let mut current = self.call.lock().await;
        match &*current {
            Some(call) if !call.room.is_closed() => Ok(Arc::clone(call)),
            _ => {
                let unhurried = Arc::clone(&self.unhurried);
                let call =
                    self.ask(move |client| Call::open(client, Arc::clone(&unhurried))).await?;
                Ok(Arc::clone(current.insert(Arc::new(call))))
            }
        }
    }

    async fn ask<T: Send + 'static, F>(
        &self,
        question: impl Fn(DriverClient<Channel>) -> F + Send + 'static,
    ) -> Result<T, TaskError>
    where
        F: Future<Output = Result<T, Status>> + Send + 'static,
    {
        let client = self.client.clone();
        let answer = self.io.spawn(patiently(move || question(client.clone())));
        let answer = AbortOnDropHandle::new(answer).await.map_err(TaskError::failed)?;
        answer.map_err(|status| {
            TaskError::failed(format!("cannot reach the driver: {}", status.message()))
        })
    }
}

impl Call {
    async fn open(
        mut client: DriverClient<Channel>,
        unhurried: Arc<AtomicBool>,
    ) -> Result<Self, Status> {
        let (parcels, queue) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(QUEUED_BYTES));
        let receipts =
            client.deliver(outgoing(queue, Arc::clone(&room), unhurried)).await?.into_inner();
        let awaited = Arc::new(Mutex::new(Some(HashMap::new())));
        let receiver = tokio::spawn(receive(receipts, Arc::clone(&awaited), Arc::clone(&room)));
        Ok(Self { parcels, room, awaited, _receiver: AbortOnDropHandle::new(receiver) })
    }

    pub async fn send(&self, parcel: Parcel) -> Result<(), TaskError> {
        let room = self.room.acquire_many(weight(&parcel) as u32).await;
        room.map_err(|_| broken())?.forget();
        self.send_empty(parcel);
        Ok(())
    }

    /// Sends a parcel that has no chunks, and so needs no room.
    pub fn send_empty(&self, parcel: Parcel) {
        // If the call has broken, the receipt says so.
        let _ = self.parcels.send(parcel);
    }

    /// To be asked for before the attempt's last parcel is sent.
    pub fn receipt(
        self: Arc<Self>,
        attempt: u64,
    ) -> impl Future<Output = Result<Receipt, TaskError>> {
        let (sender, receipt) = oneshot::channel();
        if let Some(awaited) = &mut *self.awaited.lock() {
            awaited.insert(attempt, sender);
        }
        async move {
            let _open = self;
            receipt.await.map_err(|_| broken())
        }
    }
}

/// Gives each batch's room back as it leaves.
fn outgoing(
    queue: mpsc::UnboundedReceiver<Parcel>,
    room: Arc<Semaphore>,
    unhurried: Arc<AtomicBool>,
) -> impl Stream<Item = Parcels> + Send {
    let paced = stream::unfold(batches(queue).boxed(), move |mut batches| {
        let pause = unhurried.load(Ordering::Relaxed).then(|| tokio::time::sleep(PAUSE));
        async move {
            OptionFuture::from(pause).await;
            Some((batches.next().await?, batches))
        }
    });
    paced.map(move |parcels| {
        room.add_permits(parcels.iter().map(weight).sum());
        Parcels { parcels }
    })
}

async fn receive(mut incoming: Streaming<Receipts>, awaited: Arc<Awaited>, room: Arc<Semaphore>) {
    while let Ok(Some(Receipts { receipts })) = incoming.message().await {
        let mut awaited = awaited.lock();
        for receipt in receipts {
            if let Some(sender) = awaited.as_mut().and_then(|all| all.remove(&receipt.attempt)) {
                let _ = sender.send(receipt);
            }
        }
    }
    room.close();
    *awaited.lock() = None;
}

fn weight(parcel: &Parcel) -> usize {
    let updates = parcel.updates.iter().map(|update| update.data.len());
    parcel.pieces.iter().map(|piece| piece.data.len()).chain(updates).sum()
}

fn broken() -> TaskError {
    TaskError::failed("the connection to the driver broke")
}
