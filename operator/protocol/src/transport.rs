//! The TLS and HTTP/2 settings of every connection, and the limits on what it carries.

use std::error::Error;
use std::net::SocketAddr;
use std::time::Duration;
use std::{future, io, iter};

use futures::{Stream, stream};
use rcgen::KeyPair;
use tokio::net::TcpListener;
use tokio::sync::mpsc::UnboundedReceiver;
use tonic::service::{InterceptorLayer, Routes};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{self, Certificate, ClientTlsConfig, Endpoint, Server, ServerTlsConfig};
use tonic::{Request, Status};

use crate::{Identity, Role};

/// The largest message. Give it to `max_decoding_message_size`, whose default is 4 MiB.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// A batch takes no further message once it would exceed this.
const BATCH_BYTES: usize = 1 << 20;

// A link that is cut sends no reset. These two notice it within 8 s.
const PING_INTERVAL: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(6);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

// A whole page of shuffle data is in flight without waiting for a window update.
const DATA_STREAM_WINDOW: u32 = 8 << 20;
const DATA_CONNECTION_WINDOW: u32 = 64 << 20;
/// Bounds what a pod can park in the operator's memory.
const CONTROL_WINDOW: u32 = 1 << 20;
const FRAME_BYTES: u32 = 1 << 20;

/// Why a server or a channel could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum TransportError {
    /// No port could be opened on this address.
    #[error("cannot listen on {0}: {1}")]
    Listen(std::net::IpAddr, io::Error),
    /// A peer's address is not of the form `ip:port`.
    #[error("'{0}' is not an IP address and a port")]
    Address(String),
    /// TLS could not be configured, or the server has failed.
    #[error("{}", with_causes(.0))]
    Grpc(#[from] transport::Error),
}

/// An error and its causes. tonic's own message says no more than "transport error".
pub(crate) fn with_causes(error: &(dyn Error + 'static)) -> String {
    let causes = iter::successors(Some(error), |&error| error.source());
    let mut causes: Vec<_> = causes.map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}

/// Whom a process trusts, and what it shows.
#[derive(Clone)]
pub(crate) struct Credentials {
    authority: Certificate,
    identity: transport::Identity,
}

impl Credentials {
    pub(crate) fn new(authority: &str, certificate: &str, key: &KeyPair) -> Self {
        Self {
            authority: Certificate::from_pem(authority),
            identity: transport::Identity::from_pem(certificate, key.serialize_pem()),
        }
    }

    /// For a client that talks only to a server of this name.
    pub(crate) fn client(&self, server_name: &str) -> ClientTlsConfig {
        anonymous_client(self.authority.clone(), server_name).identity(self.identity.clone())
    }

    /// Serves until dropped: only the executors of a submission, if one is given, or else anyone.
    pub(crate) async fn serve(
        self,
        listener: TcpListener,
        routes: Routes,
        executors_of: Option<String>,
    ) -> Result<(), TransportError> {
        let (stream_window, connection_window) = match executors_of {
            Some(_) => (DATA_STREAM_WINDOW, DATA_CONNECTION_WINDOW),
            None => (CONTROL_WINDOW, CONTROL_WINDOW),
        };
        let tls = ServerTlsConfig::new()
            .identity(self.identity)
            .client_ca_root(self.authority)
            .client_auth_optional(executors_of.is_none())
            .timeout(HANDSHAKE_TIMEOUT);
        let guard = move |request: Request<()>| match &executors_of {
            Some(submission) => admit_executor(request, submission),
            None => Ok(request),
        };
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        Server::builder()
            .tls_config(tls)?
            .initial_stream_window_size(stream_window)
            .initial_connection_window_size(connection_window)
            .max_frame_size(FRAME_BYTES)
            .http2_keepalive_interval(Some(PING_INTERVAL))
            .http2_keepalive_timeout(Some(PING_TIMEOUT))
            .layer(InterceptorLayer::new(guard))
            .add_routes(routes.prepare())
            // With a signal, even one that never comes, a drop also closes the open connections.
            .serve_with_incoming_shutdown(incoming, future::pending())
            .await?;
        Ok(())
    }
}

fn admit_executor(request: Request<()>, submission: &str) -> Result<Request<()>, Status> {
    let caller = Identity::of_caller(&request)?;
    if caller.submission != submission || caller.role == Role::Driver {
        return Err(Status::permission_denied("the caller is not an executor of this application"));
    }
    Ok(request)
}

pub(crate) fn anonymous_client(authority: Certificate, server_name: &str) -> ClientTlsConfig {
    ClientTlsConfig::new()
        .ca_certificate(authority)
        .domain_name(server_name)
        .timeout(HANDSHAKE_TIMEOUT)
}

pub(crate) fn endpoint(
    address: SocketAddr,
    tls: ClientTlsConfig,
) -> Result<Endpoint, TransportError> {
    Ok(Endpoint::from_shared(format!("https://{address}"))?
        .tls_config(tls)?
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_nodelay(true)
        .initial_stream_window_size(DATA_STREAM_WINDOW)
        .initial_connection_window_size(DATA_CONNECTION_WINDOW)
        .max_frame_size(FRAME_BYTES)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .keep_alive_while_idle(true))
}

/// Groups whatever is waiting in `queue` into batches of bounded size. It never waits to fill one.
pub fn batches<M: prost::Message>(queue: UnboundedReceiver<M>) -> impl Stream<Item = Vec<M>> {
    stream::unfold((queue, None), |(mut queue, left_over): (_, Option<M>)| async move {
        let first = match left_over {
            Some(message) => message,
            None => queue.recv().await?,
        };
        let mut bytes = first.encoded_len();
        let mut batch = vec![first];
        while let Ok(message) = queue.try_recv() {
            bytes += message.encoded_len();
            if bytes > BATCH_BYTES {
                return Some((batch, (queue, Some(message))));
            }
            batch.push(message);
        }
        Some((batch, (queue, None)))
    })
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;

    use super::*;

    #[tokio::test]
    async fn batches_keep_the_order_and_a_large_message_goes_alone() {
        let (sender, queue) = tokio::sync::mpsc::unbounded_channel();
        for length in [1, 2, 2 * BATCH_BYTES, 3, 4] {
            sender.send("x".repeat(length)).unwrap();
        }
        drop(sender);
        let lengths = batches(queue).map(|batch| batch.iter().map(String::len).collect());
        let lengths: Vec<Vec<usize>> = lengths.collect().await;
        assert_eq!(lengths, [vec![1, 2], vec![2 * BATCH_BYTES], vec![3, 4]]);
    }
}
