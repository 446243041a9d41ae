//! Whether a pod may run on a node at all: taints, selectors and required affinity.
//!
//! kube-scheduler has the last word, so a rule that is not read here only makes a pod wait there.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    NodeSelectorRequirement, NodeSelectorTerm, PodAffinityTerm, PodSpec, Taint, Toleration,
};
use kube::core::{Selector, SelectorExt};

use super::node::NodeInfo;
use super::shape::Footprint;

#[derive(Debug, Clone, Default)]
pub(super) struct Placement {
    node_selector: BTreeMap<String, String>,
    tolerations: Vec<Toleration>,
    /// Alternatives. With none, any node will do.
    node_terms: Vec<NodeSelectorTerm>,
    pub pod_rules: Vec<PodRule>,
}

/// Required pod affinity or anti-affinity.
#[derive(Debug, Clone)]
pub(super) struct PodRule {
    pub attracts: bool,
    pub topology_key: String,
    selector: Selector,
    namespaces: Vec<String>,
}

impl Placement {
    pub fn of(pod: &PodSpec) -> Self {
        let affinity = pod.affinity.clone().unwrap_or_default();
        let nodes = affinity
            .node_affinity
            .and_then(|affinity| affinity.required_during_scheduling_ignored_during_execution);
        let near = affinity
            .pod_affinity
            .and_then(|affinity| affinity.required_during_scheduling_ignored_during_execution);
        let far = affinity
            .pod_anti_affinity
            .and_then(|affinity| affinity.required_during_scheduling_ignored_during_execution);
        let near = near.into_iter().flatten().filter_map(|term| PodRule::of(term, true));
        let far = far.into_iter().flatten().filter_map(|term| PodRule::of(term, false));
        Self {
            node_selector: pod.node_selector.clone().unwrap_or_default(),
            tolerations: pod.tolerations.clone().unwrap_or_default(),
            node_terms: nodes.map(|nodes| nodes.node_selector_terms).unwrap_or_default(),
            pod_rules: near.chain(far).collect(),
        }
    }

    pub fn allows(&self, node: &NodeInfo) -> bool {
        let is_tolerated = |taint: &Taint| {
            taint.effect == "PreferNoSchedule"
                || self.tolerations.iter().any(|toleration| tolerates(toleration, taint))
        };
        node.taints.iter().all(is_tolerated)
            && self.node_selector.iter().all(|(key, value)| node.labels.get(key) == Some(value))
            && (self.node_terms.is_empty()
                || self.node_terms.iter().any(|term| selects(term, node)))
    }
}

impl PodRule {
    fn of(term: PodAffinityTerm, attracts: bool) -> Option<Self> {
        let is_plain = term.namespace_selector.is_none()
            && term.match_label_keys.is_none()
            && term.mismatch_label_keys.is_none();
        Some(Self {
            attracts,
            topology_key: term.topology_key,
            selector: term.label_selector.filter(|_| is_plain)?.try_into().ok()?,
            namespaces: term.namespaces.unwrap_or_default(),
        })
    }

    /// Whether the rule of a pod in `namespace` speaks of `other`.
    pub fn concerns(&self, namespace: &str, other: &Footprint) -> bool {
        let in_scope = match self.namespaces.as_slice() {
            [] => other.namespace == namespace,
            listed => listed.contains(&other.namespace),
        };
        in_scope && self.selector.matches(&other.labels)
    }
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let is_any_or = |tolerated: &Option<String>, other: &str| {
        tolerated.iter().all(|tolerated| tolerated.is_empty() || tolerated == other)
    };
    let same_value =
        toleration.value.as_deref().unwrap_or("") == taint.value.as_deref().unwrap_or("");
    is_any_or(&toleration.key, &taint.key)
        && is_any_or(&toleration.effect, &taint.effect)
        && (toleration.operator.as_deref() == Some("Exists") || same_value)
}

fn selects(term: &NodeSelectorTerm, node: &NodeInfo) -> bool {
    let labels =
        term.match_expressions.iter().flatten().map(|rule| (rule, node.labels.get(&rule.key)));
    // The name is the only field that may be matched.
    let fields = term.match_fields.iter().flatten().map(|rule| (rule, Some(&node.name)));
    let mut rules = labels.chain(fields).peekable();
    rules.peek().is_some()
        && rules.all(|(rule, value)| holds(rule.operator.as_str(), values(rule), value))
}

fn values(rule: &NodeSelectorRequirement) -> &[String] {
    rule.values.as_deref().unwrap_or_default()
}

/// The operators of node selectors, which quota scopes share.
pub(super) fn holds(operator: &str, values: &[String], value: Option<&String>) -> bool {
    let is_listed = value.is_some_and(|value| values.contains(value));
    let number = |text: Option<&String>| text?.parse::<i64>().ok();
    let numbers = number(value).zip(number(values.first()));
    match operator {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => numbers.is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers.is_some_and(|(value, bound)| value < bound),
        _ => false,
    }
}
