//! Finds the pods whose volumes do not exist. Only the kubelet's events say so.
//!
//! Any listing of events makes the API server read all of a namespace's, so slow pods share one.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Event;
use kube::api::ListParams;
use kube::{Api, Client};
use tokio::sync::Mutex;

use crate::cluster::ManagedPod;
use crate::phrases;

const FRESH_FOR: Duration = Duration::from_secs(10);

pub struct Mounts {
    client: Client,
    /// By namespace: when it was listed, and the uids of its pods with a complaint.
    suspects: Mutex<HashMap<String, (Instant, HashSet<String>)>>,
}

impl Mounts {
    pub fn new(client: Client) -> Self {
        Self { client, suspects: Mutex::default() }
    }

    /// The kubelet's message, if it cannot mount one of the pod's volumes because that does not
    /// exist.
    pub async fn missing_volume(&self, pod: &ManagedPod) -> kube::Result<Option<String>> {
        if !self.is_suspect(pod).await? {
            return Ok(None);
        }
        let events = self.events(pod, &format!("involvedObject.uid={}", pod.uid)).await?;
        // An image is pulled only once the volumes are mounted.
        let is_mounted = events
            .iter()
            .any(|event| matches!(event.reason.as_deref(), Some("Pulling" | "Pulled")));
        Ok(events
            .into_iter()
            .find(|event| !is_mounted && complains(event))
            .and_then(|event| event.message))
    }

    async fn is_suspect(&self, pod: &ManagedPod) -> kube::Result<bool> {
        let (mut suspects, namespace) = (self.suspects.lock().await, &pod.owner.namespace);
        suspects.retain(|_, (listed, _)| listed.elapsed() < FRESH_FOR);
        if !suspects.contains_key(namespace) {
            let events =
                self.events(pod, "reason=FailedMount").await?.into_iter().filter(complains);
            let uids = events.filter_map(|event| event.involved_object.uid).collect();
            suspects.insert(namespace.clone(), (Instant::now(), uids));
        }
        Ok(suspects.get(namespace).is_some_and(|(_, uids)| uids.contains(&pod.uid)))
    }

    async fn events(&self, pod: &ManagedPod, fields: &str) -> kube::Result<Vec<Event>> {
        let api = Api::<Event>::namespaced(self.client.clone(), &pod.owner.namespace);
        Ok(api.list(&ListParams::default().fields(fields)).await?.items)
    }
}

fn complains(event: &Event) -> bool {
    let message = event.message.as_deref().unwrap_or_default();
    event.reason.as_deref() == Some("FailedMount") && phrases::lacks_volume(message)
}
