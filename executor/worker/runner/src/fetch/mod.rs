//! Reading shuffle output, wherever it is held, and serving it to peers.

mod compression;
mod cursor;
mod read;
mod server;
mod sparse;
mod take_over;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel_protocol::control::{self, Locations};
use firesteel_protocol::data::blocks_client::BlocksClient;
use firesteel_protocol::{MAX_MESSAGE_BYTES, Membership, Peer, Role, TransportError};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tonic::transport::Channel;

use crate::cache::Cache;
use crate::store::Store;
use cursor::Holder;
pub use read::StageContext;
pub use server::routes;

/// Computing a block again is quicker than waiting for a lost node once for each block.
const SHUNNING: Duration = Duration::from_secs(60);
/// Nothing says that a peer has gone, and a long-lived application sees many come and go.
const MAX_CLIENTS: usize = 10_000;

/// Knows where every shuffle's output is, and keeps one connection to each peer.
pub struct Fetcher {
    store: Arc<Store>,
    pub cache: Arc<Cache>,
    /// This executor, as its peers reach it.
    pub this_executor: control::Peer,
    membership: Membership,
    /// Network calls run here, so they go on while a task computes.
    io: Handle,
    /// The most that one read fetches ahead.
    bytes_in_flight: u64,
    locations: Mutex<HashMap<u64, watch::Sender<Arc<Locations>>>>,
    directories: Mutex<HashMap<u64, Arc<sparse::Directory>>>,
    /// By executor, with the address that each leads to.
    clients: Mutex<HashMap<u32, (String, BlocksClient<Channel>)>>,
    /// By address: when each peer last failed to give a cached block.
    shunned: Mutex<HashMap<String, Instant>>,
}

impl Fetcher {
    pub fn new(
        store: Arc<Store>,
        cache: Arc<Cache>,
        address: String,
        membership: Membership,
        bytes_in_flight: u64,
    ) -> Self {
        let executor = if let Role::Executor(id) = membership.identity.role { id } else { 0 };
        let (this_executor, io) = (control::Peer { executor, address }, Handle::current());
        let (locations, directories, clients, shunned) = Default::default();
        Self {
            store,
            cache,
            this_executor,
            membership,
            io,
            bytes_in_flight,
            locations,
            directories,
            clients,
            shunned,
        }
    }

    /// Takes the scheduler's latest word. True if output that could be read before is now gone.
    pub fn locate(&self, latest: Locations) -> bool {
        let latest = Arc::new(latest);
        let mut locations = self.locations.lock();
        let known = locations.entry(latest.shuffle);
        let known = known.or_insert_with(|| watch::Sender::new(Arc::clone(&latest)));
        let before = known.send_replace(Arc::clone(&latest));
        let mut holders = before.executors.iter().zip(&latest.executors);
        before.generation != latest.generation || holders.any(|(&was, &is)| was != 0 && is == 0)
    }

    /// Forgets a shuffle and deletes its files.
    pub fn release(&self, shuffle: u64) {
        self.locations.lock().remove(&shuffle);
        self.directories.lock().remove(&shuffle);
        if let Some(files) = self.store.release(shuffle) {
            self.io.spawn_blocking(move || {
                // A local run that is ending removes the whole folder.
                if let Err(error) = files.delete()
                    && error.kind() != std::io::ErrorKind::NotFound
                {
                    tracing::warn!("cannot delete the files of shuffle {shuffle}: {error}");
                }
            });
        }
    }

    /// A client for a peer that has not failed lately.
    pub fn reachable(&self, peer: &control::Peer) -> Option<BlocksClient<Channel>> {
        let failed =
            self.shunned.lock().get(&peer.address).is_some_and(|at| at.elapsed() < SHUNNING);
        match self.holder(peer) {
            Ok(Holder::Peer(client, _)) if !failed => Some(client),
            _ => None,
        }
    }

    pub fn shun(&self, peer: &control::Peer) {
        let mut shunned = self.shunned.lock();
        shunned.retain(|_, at| at.elapsed() < SHUNNING);
        shunned.insert(peer.address.clone(), Instant::now());
    }

    fn holder(&self, peer: &control::Peer) -> Result<Holder, TransportError> {
        if self.membership.identity.role == Role::Executor(peer.executor) {
            return Ok(Holder::Local(Arc::clone(&self.store)));
        }
        let mut clients = self.clients.lock();
        let client = match clients.get(&peer.executor) {
            Some((address, client)) if *address == peer.address => client.clone(),
            _ => {
                let _io = self.io.enter();
                let channel = self.membership.channel(&peer.address, Peer::Executor)?;
                let client =
                    BlocksClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
                if clients.len() >= MAX_CLIENTS {
                    clients.clear();
                }
                clients.insert(peer.executor, (peer.address.clone(), client.clone()));
                client
            }
        };
        Ok(Holder::Peer(client, self.io.clone()))
    }
}
