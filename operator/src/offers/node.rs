//! The little that the operator keeps of a Node.

use std::collections::BTreeMap;

use firesteel_pods::Resources;
use k8s_openapi::api::core::v1::{Node, Taint};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

#[derive(Debug, Clone, PartialEq)]
pub struct NodeInfo {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub allocatable: Resources,
    pub cordoned: bool,
    pub not_ready_since: Option<Timestamp>,
}

impl NodeInfo {
    pub fn of(node: &Node) -> Self {
        let (spec, status) = (node.spec.as_ref(), node.status.as_ref());
        let conditions = status.and_then(|status| status.conditions.as_ref()).into_iter().flatten();
        let mut not_ready =
            conditions.filter(|condition| condition.type_ == "Ready" && condition.status != "True");
        Self {
            name: node.name_any(),
            labels: node.labels().clone(),
            taints: spec.and_then(|spec| spec.taints.clone()).unwrap_or_default(),
            allocatable: Resources::from_quantities(
                status.and_then(|status| status.allocatable.as_ref()),
            ),
            cordoned: spec.and_then(|spec| spec.unschedulable).unwrap_or(false),
            not_ready_since: not_ready.next().map(|condition| {
                condition.last_transition_time.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0)
            }),
        }
    }

    pub fn makes_offers(&self) -> bool {
        !self.cordoned && self.not_ready_since.is_none()
    }

    /// To the scheduler, a zone is a rack.
    pub fn zone(&self) -> Option<&String> {
        self.labels.get("topology.kubernetes.io/zone")
    }
}
