//! Keeps a Spark Connect server's application, Service and Secret, and reports on them.

use std::collections::BTreeMap;

use firesteel_crds::{ConnectStatus, Invalid, ServerStatus, SparkConnect, State};
use firesteel_pods::{ConnectServer, TOKEN_KEY};
use k8s_openapi::api::core::v1::{Pod, Secret, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use uuid::Uuid;

use super::{Parent, Pass, REFUSED_PAUSE, accepted, untyped};
use crate::cluster::uid_of;
use crate::conditions::{self, Cause, READY};
use crate::reconciler::read_status;
use crate::refusal::{only, unless_gone};

impl Parent for SparkConnect {
    type Status = ConnectStatus;

    async fn tend(&self, pass: &mut Pass<'_>, status: &mut ConnectStatus) -> anyhow::Result<()> {
        let server = ConnectServer::of(self, &pass.leader.installation)?;
        let pods = Api::<Pod>::namespaced(pass.leader.client.clone(), &pass.owner.namespace);
        let pod = pods.get_opt(&server.name).await?;
        if let Some(pod) = pod.as_ref().filter(|pod| pass.owns(*pod)) {
            // Kubeflow's operator made it, and it has the name that ours needs.
            unless_gone(pods.delete(&server.name, &only(&uid_of(pod))).await.map(drop))?;
        }
        let mut application = pass.applications.get_opt(&server.name).await?;
        // A server may be down for want of its Secret.
        if pass.is_new || application.is_none() || status.state.as_deref() != Some("Ready") {
            check_ours(pass, "SparkApplication", application.as_ref())?;
            apply(&server, pass).await?;
            application = pass.applications.get_opt(&server.name).await?;
        }

        let current = application
            .map(|object| (object.0.metadata.generation, read_status(&object.0.data["status"])));
        let current =
            current.filter(|(generation, stored)| stored.observed_generation == *generation);
        let reported = current.unwrap_or_default().1;
        let state = match reported.application_state.state {
            State::Running if conditions::holds(&reported.conditions, READY) => "Ready",
            State::Running | State::Unknown => "NotReady",
            State::Failing | State::Failed | State::SubmissionFailed => "Failed",
            _ => "Provisioning",
        };
        if state != "Ready" {
            pass.alarm.ring_in(REFUSED_PAUSE);
        }
        let mut executors = BTreeMap::new();
        for state in reported.executor_state.values() {
            *executors.entry(format!("{state:?}").to_lowercase()).or_default() += 1;
        }
        let server = ServerStatus {
            pod_name: reported.driver_info.pod_name,
            pod_ip: pod.and_then(|pod| pod.status?.pod_ip),
            service_name: server.service.metadata.name,
        };
        let message =
            reported.application_state.error_message.or(reported.waiting_for).unwrap_or_default();
        let next = ConnectStatus { server, executors, ..status.clone() };
        report(status, next, (state, &message), self.metadata.generation);
        Ok(())
    }

    fn refuse(status: &mut ConnectStatus, reason: String, generation: Option<i64>) {
        report(status, status.clone(), ("Failed", &reason), generation);
    }
}

fn report(
    status: &mut ConnectStatus,
    mut next: ConnectStatus,
    (state, message): (&str, &str),
    generation: Option<i64>,
) {
    let cause = Cause { earlier: &status.conditions, reason: state, message, generation };
    next.conditions = vec![cause.condition("ServerPodReady", state == "Ready")];
    (next.state, next.observed_generation) = (Some(state.into()), generation);
    if next != *status {
        let now = Time(Timestamp::now());
        next.start_time.get_or_insert(now.clone());
        *status = ConnectStatus { last_update_time: Some(now), ..next };
    }
}

fn check_ours(pass: &Pass, kind: &str, object: Option<&impl ResourceExt>) -> Result<(), Invalid> {
    let foreign = object.filter(|object| !pass.owns(*object));
    foreign.map_or(Ok(()), |object| {
        let reason = format!("the {kind} {} exists and belongs to another", object.name_any());
        Err(Invalid::field("metadata.name", reason))
    })
}

async fn apply(server: &ConnectServer, pass: &Pass<'_>) -> anyhow::Result<()> {
    let (client, namespace) = (&pass.leader.client, &pass.owner.namespace);
    let (services, name) =
        (Api::<Service>::namespaced(client.clone(), namespace), server.service.name_any());
    check_ours(pass, "Service", services.get_opt(&name).await?.as_ref())?;
    let ours = PatchParams::apply(crate::FIELD_MANAGER).force();
    let applied = services.patch(&name, &ours, &Patch::Apply(&server.service)).await;
    accepted("spec.server.service", applied)?;
    if server.needs_secret {
        let secrets = Api::namespaced(client.clone(), namespace);
        accepted("spec.security", secrets.create(&PostParams::default(), &secret(server)?).await)?;
    }
    let application = Patch::Apply(untyped(&server.application)?);
    accepted("spec", pass.applications.patch(&server.name, &ours, &application).await)
}

/// Its certificate signs itself, so that trusting it trusts no other pod.
fn secret(server: &ConnectServer) -> anyhow::Result<Secret> {
    let ObjectMeta { namespace, owner_references, .. } = server.service.metadata.clone();
    let service = server.service.name_any();
    let qualified = format!("{service}.{}", namespace.as_deref().unwrap_or_default());
    let mut names = ["", ".svc", ".svc.cluster.local"].map(|end| qualified.clone() + end).to_vec();
    // The last two are for kubectl port-forward.
    names.extend([service, "localhost".into(), "127.0.0.1".into()]);
    let certified = rcgen::generate_simple_self_signed(names)?;
    let data = [
        (TOKEN_KEY, format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())),
        ("tls.key", certified.signing_key.serialize_pem()),
        ("tls.crt", certified.cert.pem()),
        ("ca.crt", certified.cert.pem()),
    ];
    let name = Some(server.name.clone());
    Ok(Secret {
        metadata: ObjectMeta { name, namespace, owner_references, ..Default::default() },
        string_data: Some(data.map(|(key, value)| (key.to_owned(), value)).into()),
        ..Default::default()
    })
}
