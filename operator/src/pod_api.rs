//! What the operator does to one application's pods through the API server.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use firesteel_pods::labels::Purpose;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use serde_json::json;

use crate::alarm::Alarm;
use crate::cluster::{Cluster, ManagedPod, ObservedPod, Owner, uid_of};
use crate::leader::Leader;
use crate::refusal::{Refusal, only, unless_gone};

const REQUESTS_AT_ONCE: usize = 16;
/// After this long, a pod that the watch has not shown is looked up.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(10);
/// A pod that is still there this long after its grace period has lost its node.
const OVERDUE: Duration = Duration::from_secs(60);

/// How to be rid of a pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dismissal {
    /// With this grace period in seconds, or else the pod's own.
    Delete(Option<u32>),
    /// Ends its containers, and keeps the pod for its log.
    Halt,
}

impl Dismissal {
    /// For a pod that has no more work. `None` if nothing is left to do.
    pub fn of(
        ObservedPod { pod, node }: &ObservedPod,
        keep: bool,
        grace: Option<u32>,
    ) -> Option<Self> {
        if keep && pod.has_ended() && !pod.has_running_sidecar {
            None
        } else if node.as_ref().is_some_and(|node| node.not_ready_since.is_some()) {
            // No kubelet will confirm its end.
            Some(Self::Delete(Some(0)))
        } else if pod.deletion.is_some() {
            None
        } else {
            Some(if keep && pod.node.is_some() { Self::Halt } else { Self::Delete(grace) })
        }
    }

    /// Without the right to read Nodes, only time tells that one is lost.
    pub fn if_overdue(ObservedPod { pod, node }: &ObservedPod, alarm: &mut Alarm) -> Option<Self> {
        let due = pod.due_to_go.filter(|_| node.is_none())?;
        alarm.has_passed(OVERDUE, due).then_some(Self::Delete(Some(0)))
    }
}

pub struct PodApi {
    pods: Api<Pod>,
    drivers: Api<Pod>,
    cluster: Arc<Cluster>,
    /// By uid. The cache lags, and would have these sent again.
    sent: HashSet<(String, Dismissal)>,
}

impl PodApi {
    pub fn new(leader: &Leader, owner: &Owner) -> Self {
        Self {
            pods: Api::namespaced(leader.client.clone(), &owner.namespace),
            drivers: Api::namespaced(leader.express.clone(), &owner.namespace),
            cluster: leader.cluster.clone(),
            sent: HashSet::new(),
        }
    }

    /// Returns the pod's uid.
    pub async fn create(&self, pod: Pod) -> Result<String, Refusal> {
        let is_driver = Purpose::of(pod.labels()) == Some(Purpose::Driver);
        let api = if is_driver { &self.drivers } else { &self.pods };
        let created = api.create(&PostParams::default(), &pod).await.map_err(Refusal::from)?;
        self.cluster.add_created(&created);
        Ok(uid_of(&created))
    }

    pub async fn dismiss(&mut self, pods: Vec<(Arc<ManagedPod>, Dismissal)>) -> kube::Result<()> {
        self.sent.retain(|(uid, _)| self.cluster.managed_pod(uid).is_some());
        let is_new =
            |(pod, how): &(Arc<ManagedPod>, _)| !self.sent.contains(&(pod.uid.clone(), *how));
        let requests = pods.into_iter().filter(is_new).map(|(pod, how)| self.send(pod, how));
        let requests: Vec<_> = requests.collect();
        let sent: Vec<_> =
            stream::iter(requests).buffer_unordered(REQUESTS_AT_ONCE).try_collect().await?;
        self.sent.extend(sent);
        Ok(())
    }

    pub fn is_leaving(&self, pod: &ManagedPod) -> bool {
        pod.deletion.is_some() || self.sent.iter().any(|(uid, _)| *uid == pod.uid)
    }

    async fn send(
        &self,
        pod: Arc<ManagedPod>,
        how: Dismissal,
    ) -> kube::Result<(String, Dismissal)> {
        let outcome = match how {
            Dismissal::Delete(grace_period_seconds) => {
                let parameters = DeleteParams { grace_period_seconds, ..only(&pod.uid) };
                self.pods.delete(&pod.name, &parameters).await.map(drop)
            }
            Dismissal::Halt => {
                let spec = json!({"activeDeadlineSeconds": 1});
                let patch = Patch::Merge(json!({"metadata": {"uid": pod.uid}, "spec": spec}));
                self.pods.patch(&pod.name, &PatchParams::default(), &patch).await.map(drop)
            }
        };
        unless_gone(outcome).map(|()| (pod.uid.clone(), how))
    }

    /// Takes pods out of the cache that came and went while the watch was not looking.
    pub async fn confirm(&self, pods: &[ObservedPod], alarm: &mut Alarm) -> kube::Result<()> {
        for ObservedPod { pod, .. } in pods.iter().filter(|observed| observed.pod.is_unconfirmed) {
            if alarm.has_passed(CONFIRMATION_TIMEOUT, pod.since) {
                alarm.ring_in(CONFIRMATION_TIMEOUT);
                if self.pods.get_opt(&pod.name).await?.is_none_or(|found| uid_of(&found) != pod.uid)
                {
                    self.cluster.set_pod(pod.uid.clone(), None);
                }
            }
        }
        Ok(())
    }

    /// Whether the pod of this name, if there is one, stems from an application of that name.
    pub async fn is_left_over(&self, pod: &str, application: &str) -> kube::Result<bool> {
        let pod = self.pods.get_opt(pod).await?;
        Ok(pod
            .is_none_or(|pod| pod.owner_references().iter().any(|owner| owner.name == application)))
    }
}
