//! A pod's place in its application: its certificate, what it is to do, and its way to its peers.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use firesteel_settings::Settings;
use tokio::net::TcpListener;
use tonic::Status;
use tonic::service::Routes;
use tonic::transport::{Certificate, Channel};

use crate::authority::generate_key;
use crate::dial::dial;
use crate::identity::{SCHEDULER_NAME, driver_name, executor_name};
use crate::join::admission_client::AdmissionClient;
use crate::join::{JoinRequest, Program};
use crate::transport::{Credentials, anonymous_client, endpoint};
use crate::{Environment, Identity, MAX_MESSAGE_BYTES, TransportError};

/// Why a pod could not join its application. Asking again would not help.
#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    /// The token's file cannot be read.
    #[error("cannot read the token in {0}: {1}")]
    Token(PathBuf, io::Error),
    /// The pod's key could not be generated.
    #[error("cannot make a key: {0}")]
    Key(#[from] rcgen::Error),
    /// The operator has refused the pod for good.
    #[error("cannot join the application: {}", .0.message())]
    Refused(Status),
    /// The operator's answer holds no certificate of a driver or an executor.
    #[error("the certificate from the operator names no pod")]
    Certificate,
}

/// What the other end of a channel must prove to be, within the same submission.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    /// The application's driver.
    Driver,
    /// Any of the application's executors.
    Executor,
}

/// What a pod has once it has joined: its certificate, its settings and its work.
#[derive(Clone)]
pub struct Membership {
    /// Who the operator says that this pod is.
    pub identity: Identity,
    /// The application's settings.
    pub settings: Settings,
    /// What the driver runs. An executor gets none.
    pub program: Option<Program>,
    /// How many tasks an executor runs at once.
    pub slots: u32,
    pub(crate) operator: String,
    pub(crate) credentials: Credentials,
    address: IpAddr,
}

impl Membership {
    /// Trades the token for a certificate. It waits for as long as no operator leads.
    pub async fn join(environment: &Environment) -> Result<Self, JoinError> {
        let Environment { operator, authority, token_file, address } = environment;
        let read_token = || std::fs::read_to_string(token_file);
        let first_token = read_token().map_err(|e| JoinError::Token(token_file.clone(), e))?;
        let key = generate_key()?;
        let tls = anonymous_client(Certificate::from_pem(authority), SCHEDULER_NAME);
        let reply = dial(operator, &tls, |channel| {
            // The kubelet replaces a token before it expires, and the wait may be that long.
            let token = read_token().unwrap_or_else(|_| first_token.clone());
            let request = JoinRequest { token, public_key: key.public_key_pem() };
            let mut client =
                AdmissionClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
            async move { client.join(request).await }
        });
        let reply = reply.await.map_err(JoinError::Refused)?.into_inner();
        Ok(Self {
            identity: Identity::from_pem(&reply.certificate).ok_or(JoinError::Certificate)?,
            settings: reply.settings.into_iter().collect(),
            program: reply.program,
            slots: reply.slots,
            operator: operator.clone(),
            credentials: Credentials::new(authority, &reply.certificate, &key),
            address: *address,
        })
    }

    /// Opens a free port on the pod's address.
    pub async fn listen(&self) -> Result<Listener, TransportError> {
        let failed = |error| TransportError::Listen(self.address, error);
        let socket = TcpListener::bind((self.address, 0)).await.map_err(failed)?;
        Ok(Listener {
            address: socket.local_addr().map_err(failed)?,
            socket,
            credentials: self.credentials.clone(),
            submission: self.identity.submission.clone(),
        })
    }

    /// A channel to the peer at `ip:port`. It connects on first use and after every break, and its
    /// clones share one connection.
    pub fn channel(&self, address: &str, peer: Peer) -> Result<Channel, TransportError> {
        let address = address.parse().map_err(|_| TransportError::Address(address.to_owned()))?;
        let name = match peer {
            Peer::Driver => driver_name(&self.identity.submission),
            Peer::Executor => executor_name(&self.identity.submission),
        };
        Ok(endpoint(address, self.credentials.client(&name))?.connect_lazy())
    }
}

/// A pod's port for its peers.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    credentials: Credentials,
    submission: String,
}

impl Listener {
    /// The address at which peers reach this pod.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until dropped. Only executors of the same submission reach a handler, which can ask
    /// [`Identity::of_caller`] for the id.
    pub async fn serve(self, routes: Routes) -> Result<(), TransportError> {
        self.credentials.serve(self.socket, routes, Some(self.submission)).await
    }
}
