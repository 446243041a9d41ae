//! Simulated nodes for `e2e/bench/crowd.py`, which runs this beside a real API server.
//!
//! A pod on one is marked as running and joins its application over TLS, with a real token. It then
//! keeps its connection and sends heartbeats, as an idle driver or executor does.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use firesteel_protocol::control::from_executor::Message;
use firesteel_protocol::control::{DriverReport, ExecutorReport, FromExecutor, Heartbeat};
use firesteel_protocol::link::{Driver, Event, Executor, Link, Outbox, Side};
use firesteel_protocol::{Environment, Membership, Role};
use firesteel_settings::env;
use futures::TryStreamExt;
use k8s_openapi::api::authentication::v1::TokenRequest;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Node, Pod, ServiceAccount};
use k8s_openapi::jiff::Timestamp;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{Config, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::{from_value, json};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;
use tokio::time::{interval, sleep};

const NODES: usize = 30;
/// Both a label and a taint of the nodes, and a label of their pods.
const SIMULATED: &str = "simulated";
/// As a real kubelet's client is, this one is limited.
static STARTS_AT_ONCE: Semaphore = Semaphore::const_new(4);

#[tokio::main]
async fn main() -> Result<()> {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let client = Client::try_default().await?;
    tokio::try_join!(keep_nodes(&client), run_pods(&client)).map(drop)
}

async fn keep_nodes(client: &Client) -> Result<()> {
    let (nodes, ours) = (Api::<Node>::all(client.clone()), PatchParams::apply(SIMULATED).force());
    let leases = Api::<Lease>::namespaced(client.clone(), "kube-node-lease");
    let names: Vec<_> = (0..NODES).map(|number| format!("{SIMULATED}-{number}")).collect();
    for name in &names {
        let room = json!({"cpu": "128", "memory": "512Gi", "pods": "110"});
        let ready =
            json!({"type": "Ready", "status": "True", "lastHeartbeatTime": Timestamp::now()});
        let node = json!({
            "metadata": {"name": name, "labels": {SIMULATED: "true"}},
            "spec": {"taints": [{"key": SIMULATED, "effect": "NoSchedule"}]},
            "status": {"capacity": room, "allocatable": room, "conditions": [ready]},
        });
        nodes.create(&PostParams::default(), &from_value(node)?).await?;
    }
    loop {
        for name in &names {
            let spec = json!({"renewTime": format!("{:.6}", Timestamp::now())});
            let lease: Lease = from_value(json!({"metadata": {"name": name}, "spec": spec}))?;
            leases.patch(name, &ours, &Patch::Apply(lease)).await?;
        }
        sleep(Duration::from_secs(10)).await;
    }
}

async fn run_pods(client: &Client) -> Result<()> {
    let api = Api::<Pod>::default_namespaced(client.clone());
    let mut changes =
        pin!(watcher(api.clone(), Config::default().labels(SIMULATED)).applied_objects());
    let mut running: HashMap<String, AbortHandle> = HashMap::new();
    while let Some(pod) = changes.try_next().await? {
        let (client, name) = (client.clone(), pod.name_any());
        if pod.metadata.deletion_timestamp.is_some() {
            if let Some(life) = running.remove(&name) {
                life.abort();
                let _ = api.delete(&name, &DeleteParams::default().grace_period(0)).await;
            }
        } else if pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some()) {
            let life =
                async move { live(client, pod).await.inspect_err(|error| eprintln!("{error:#}")) };
            running.entry(name).or_insert_with(|| tokio::spawn(life).abort_handle());
        }
    }
    Ok(())
}

async fn live(client: Client, pod: Pod) -> Result<()> {
    let membership = Box::pin(start(client, pod)).await?;
    let address = "127.0.0.1:9".to_owned();
    if membership.identity.role == Role::Driver {
        return idle::<Driver>(&membership, DriverReport { address, ..Default::default() }, None)
            .await;
    }
    let report = ExecutorReport { address, incarnation: 1, slots: 1, ..Default::default() };
    let beat = FromExecutor { message: Some(Message::Heartbeat(Heartbeat::default())) };
    idle::<Executor>(&membership, report, Some(beat)).await
}

async fn start(client: Client, pod: Pod) -> Result<Membership> {
    let _turn = STARTS_AT_ONCE.acquire().await?;
    let (name, uid) = (pod.name_any(), pod.uid().context("no uid")?);
    let main = pod.spec.iter().flat_map(|spec| &spec.containers).next().context("no container")?;
    let variable = |wanted: &str| {
        let found = main.env.iter().flatten().find(|variable| variable.name == wanted);
        found.and_then(|variable| variable.value.clone()).context("a variable is missing")
    };
    let bound = json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid});
    let request: TokenRequest =
        from_value(json!({"spec": {"audiences": [env::TOKEN_AUDIENCE], "boundObjectRef": bound}}))?;
    let accounts = Api::<ServiceAccount>::default_namespaced(client.clone());
    let granted =
        accounts.create_token_request("default", &PostParams::default(), &request).await?;
    let token_file = std::env::temp_dir().join(uid);
    std::fs::write(&token_file, json!(granted.status)["token"].as_str().context("no token")?)?;

    let container = json!({
        "name": main.name, "image": main.image, "imageID": "", "restartCount": 0, "ready": true,
        "state": {"running": {"startedAt": Timestamp::now()}},
    });
    let status =
        Patch::Merge(json!({"status": {"phase": "Running", "containerStatuses": [container]}}));
    Api::<Pod>::default_namespaced(client)
        .patch_status(&name, &Default::default(), &status)
        .await?;
    let (operator, authority) = (variable(env::OPERATOR)?, variable(env::AUTHORITY)?);
    let address = Ipv4Addr::LOCALHOST.into();
    Ok(Membership::join(&Environment { operator, authority, token_file, address }).await?)
}

async fn idle<S: Side<Report: Clone, Out: Clone>>(
    membership: &Membership,
    report: S::Report,
    heartbeat: Option<S::Out>,
) -> Result<()> {
    let (mut link, mut outbox) = (Link::<S>::start(membership), Outbox::default());
    let mut seconds = interval(Duration::from_secs(1));
    loop {
        tokio::select! {
            event = link.recv() => if let Event::Connected(opening) = event? {
                outbox = opening.open(report.clone());
            },
            _ = seconds.tick() => heartbeat.iter().for_each(|beat| outbox.send(beat.clone())),
        }
    }
}
