//! The Kubernetes operator.
//!
//! Watches keep a cache of the [`cluster`]. Each application has a [`reconciler`], which takes it
//! from state to state, and while it is submitted a [`run`], which ties its pods to its scheduler.
//! Runs get room for their pods from the [`market`]. Schedules and Spark Connect servers are
//! [`parents`] of applications.

mod alarm;
mod authority;
mod cluster;
mod conditions;
mod definitions;
mod election;
mod events;
#[cfg(test)]
mod fixtures;
mod http;
mod joining;
mod leader;
mod market;
mod metrics;
mod mounts;
mod objects;
mod offers;
mod options;
mod parents;
mod phrases;
mod pod_api;
mod reconciler;
mod refusal;
mod relay;
mod run;
mod user_object;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use anyhow::Context;
use clap::Parser;
use kube::client::ClientBuilder;
use kube::{Client, Config};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tower::limit::ConcurrencyLimitLayer;
use tracing_subscriber::EnvFilter;

use crate::election::Election;
use crate::metrics::Metrics;
use crate::options::{Command, Options};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The operator's name in server-side applies.
const FIELD_MANAGER: &str = "firesteel";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    // The workspace builds rustls with two providers, so it picks none by itself.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    match Command::parse() {
        Command::ApplyDefinitions => definitions::apply(connect(1).await?).await,
        Command::Relay { folder, port, inner_port } => tokio::select! {
            ending = relay::run(&folder, port, inner_port) => ending,
            ending = asked_to_stop() => Ok(ending?),
        },
        Command::Run(options) => run(&options).await,
        Command::Placeholder => Ok(asked_to_stop().await?),
    }
}

async fn run(options: &Options) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(&options.log_level).context("cannot use --log-level")?;
    // It logs whole answers that it cannot read, settings and all.
    let filter = filter.add_directive("kube_client::client=error".parse()?);
    tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).with_target(false).init();

    let metrics = Metrics::new(&options.metrics_prefix, &options.metrics_labels)?;
    // With a client of its own, a renewal never waits behind other requests.
    let mut election = Election::new(connect(1).await?, options);
    let probes = http::serve(listen(options.http_port).await?, &metrics, election.readiness());
    let work = async {
        let won = election.win().await;
        let leads_until = election.leads_until();
        tokio::select! {
            ending = leader::lead(options, &metrics, leads_until) => ending,
            loss = election.hold(won) => Err(loss),
        }
    };
    let ending = tokio::select! {
        ending = work => ending,
        ending = probes => ending.context("cannot serve probes and metrics"),
        ending = asked_to_stop() => Ok(ending?),
    };
    election.resign().await;
    ending
}

/// Each request in flight takes a connection, so a burst of applications would otherwise bury the
/// API server in handshakes. A watch counts only until it has begun.
async fn connect(requests_at_once: usize) -> anyhow::Result<Client> {
    let mut config = Config::infer().await.context("cannot reach Kubernetes")?;
    // A server that vanishes sends no reset, and a request would wait for it for good.
    (config.read_timeout, config.reset_reader_on_write) = (Some(cluster::LONGEST_SILENCE), true);
    let limit = ConcurrencyLimitLayer::new(requests_at_once);
    Ok(ClientBuilder::try_from(config)?.with_layer(&limit).build())
}

async fn asked_to_stop() -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}

/// Listens on both IP families, or on IPv4 where the kernel has no IPv6.
async fn listen(port: u16) -> anyhow::Result<TcpListener> {
    let addresses = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    let listener = TcpListener::bind::<&[std::net::SocketAddr]>(&addresses).await;
    listener.with_context(|| format!("cannot listen on port {port}"))
}
