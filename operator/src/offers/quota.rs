//! What a ResourceQuota charges for a pod.
//!
//! Use is counted from the pods themselves, because the quota's status lags behind them.

use firesteel_pods::{CPU, MEMORY, PODS, Resources};
use k8s_openapi::api::core::v1::ResourceQuota;
use kube::ResourceExt;

use super::placement::holds;
use super::shape::Footprint;

#[derive(Debug, Clone, PartialEq)]
pub struct Quota {
    pub namespace: String,
    pub name: String,
    pub(super) hard: Resources,
    scopes: Vec<Scope>,
}

#[derive(Debug, Clone, PartialEq)]
struct Scope {
    name: String,
    operator: String,
    values: Vec<String>,
}

impl Quota {
    pub fn of(quota: &ResourceQuota) -> Self {
        let spec = quota.spec.clone().unwrap_or_default();
        let plain = spec.scopes.into_iter().flatten();
        let plain = plain.map(|name| Scope { name, operator: "Exists".into(), values: Vec::new() });
        let selected = spec
            .scope_selector
            .and_then(|selector| selector.match_expressions)
            .into_iter()
            .flatten();
        let selected = selected.map(|expression| Scope {
            name: expression.scope_name,
            operator: expression.operator,
            values: expression.values.unwrap_or_default(),
        });
        Self {
            namespace: quota.namespace().unwrap_or_default(),
            name: quota.name_any(),
            hard: Resources::from_quantities(spec.hard.as_ref()),
            scopes: plain.chain(selected).collect(),
        }
    }

    /// What the quota charges for a pod of its namespace, under the quota's names for resources.
    pub(super) fn charge(&self, pod: &Footprint, has_ended: bool) -> Resources {
        if !self.scopes.iter().all(|scope| scope.covers(pod)) {
            return Resources::default();
        }
        let amount = |name: &str| match name.split_once('.') {
            None if name == "count/pods" => pod.requests.get(PODS),
            _ if has_ended => 0,
            Some(("limits", resource)) => pod.limits.get(resource),
            Some(("requests", resource)) => pod.requests.get(resource),
            _ => pod.requests.get(name),
        };
        self.hard.iter().map(|(name, _)| (name, amount(name))).collect()
    }
}

impl Scope {
    fn covers(&self, pod: &Footprint) -> bool {
        let is_best_effort = pod.requests.get(CPU) == 0 && pod.requests.get(MEMORY) == 0;
        match self.name.as_str() {
            "Terminating" => pod.has_deadline,
            "NotTerminating" => !pod.has_deadline,
            "BestEffort" => is_best_effort,
            "NotBestEffort" => !is_best_effort,
            "PriorityClass" => holds(&self.operator, &self.values, pod.priority_class.as_ref()),
            _ => false,
        }
    }
}
