//! All that only the leading replica does.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, anyhow};
use firesteel_crds::{ScheduledSparkApplication, SparkConnect};
use firesteel_pods::Installation;
use firesteel_service::Service;
use kube::Client;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::cluster::{self, Cluster};
use crate::events::Recorder;
use crate::joining::TokenAuthenticator;
use crate::market::Market;
use crate::metrics::Metrics;
use crate::mounts::Mounts;
use crate::options::Options;
use crate::parents::tend_all;
use crate::{authority, connect, listen, reconciler};

const REQUESTS_AT_ONCE: usize = 8;

/// What every application's reconciler works with.
pub struct Leader {
    pub client: Client,
    /// A client for the requests that start an application, so that they queue behind no others.
    pub express: Client,
    pub cluster: Arc<Cluster>,
    pub mounts: Mounts,
    pub market: Arc<Market>,
    pub authenticator: Arc<TokenAuthenticator>,
    pub service: Service,
    pub installation: Installation,
    pub recorder: Recorder,
    pub metrics: Metrics,
    pub term: u32,
}

/// Leads until it is dropped, which leaves every application's pods running for the next leader.
pub async fn lead(
    options: &Options,
    metrics: &Metrics,
    leads_until: watch::Receiver<Instant>,
) -> anyhow::Result<()> {
    let (client, express) = (connect(REQUESTS_AT_ONCE).await?, connect(REQUESTS_AT_ONCE).await?);
    let (authority, term) = authority::begin_term(client.clone(), &options.name)
        .await
        .with_context(|| format!("cannot use the Secret {}", options.name))?;
    let listener = listen(options.scheduler_port).await?;
    let mut tasks = JoinSet::new();
    let cluster = cluster::watch(&client, options, &mut tasks).await;

    // Anyone who can reach the port may ask for a review, so those wait only for each other.
    let authenticator =
        Arc::new(TokenAuthenticator::new(connect(REQUESTS_AT_ONCE).await?, cluster.clone()));
    let leader = Arc::new(Leader {
        market: Market::open(cluster.clone(), options.offers, metrics.clone(), &mut tasks),
        installation: options.installation(authority.certificate_pem()),
        service: Service::new(authority.into(), authenticator.clone(), metrics.tasks.clone(), term)
            .leading_until(leads_until),
        recorder: Recorder::start(client.clone(), &mut tasks),
        metrics: metrics.clone(),
        mounts: Mounts::new(client.clone()),
        client,
        express,
        cluster,
        authenticator,
        term,
    });
    for namespace in cluster::scopes(&options.namespaces) {
        let namespace = namespace.map(str::to_owned);
        tasks.spawn(tend_all::<ScheduledSparkApplication>(leader.clone(), namespace.clone()));
        tasks.spawn(tend_all::<SparkConnect>(leader.clone(), namespace.clone()));
        tasks.spawn(reconciler::reconcile_all(leader.clone(), namespace));
    }
    tracing::info!("leading, in term {term}");
    metrics.leader.set(1);
    tokio::select! {
        ending = leader.service.serve(listener) => ending.context("cannot serve the scheduler"),
        ending = tasks.join_next() => Err(anyhow!("a part of the operator stopped: {ending:?}")),
    }
}
