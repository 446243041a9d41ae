use firesteel_pods::{Blueprint, Installation, Submission};
use firesteel_service::SpeculationPod;
use serde_json::{Value, json};

use super::*;
use crate::fixtures::{application, at, node, not_ready_since, object};

#[derive(Default)]
struct World {
    nodes: Vec<NodeInfo>,
    quotas: Vec<Quota>,
    priorities: Priorities,
    tenants: Vec<Tenant>,
}

impl World {
    /// The nodes are named a, b, c and so on.
    fn with_cpus(cpus: &[u32]) -> Self {
        let nodes = ('a'..).zip(cpus).map(|(name, &cpus)| node(&name.to_string(), cpus, json!({})));
        Self { nodes: nodes.collect(), ..Self::default() }
    }

    fn add_pod(&mut self, namespace: &str, node: &str, cpus: u32, labels: Value) {
        let container =
            json!({"name": "main", "resources": {"requests": {"cpu": cpus.to_string()}}});
        let pod = json!({
            "metadata": {"namespace": namespace, "labels": labels},
            "spec": {"nodeName": node, "containers": [container]},
        });
        self.tenants.push(Tenant::of(&object(pod, json!({}))));
    }

    fn add_quota(&mut self, hard: Value) {
        let quota =
            json!({"metadata": {"name": "cap", "namespace": "team"}, "spec": {"hard": hard}});
        self.quotas.push(Quota::of(&object(quota, json!({}))));
    }

    fn round_of(&self, claims: &[(Claim, u32)]) -> Vec<Grant> {
        allocate(Ledger::new(&self.nodes, &self.quotas, &self.priorities, &self.tenants), claims)
    }

    fn round<const N: usize>(&self, claims: [Claim; N]) -> [Grant; N] {
        self.round_of(&claims.map(|claim| (claim, 0))).try_into().unwrap()
    }
}

/// A new application, whose pods take one CPU each unless `spec` says otherwise.
fn claim(namespace: &str, created: u64, spec: Value) -> Claim {
    let (resource, application) = application(namespace, spec);
    let blueprint =
        Blueprint::new(&resource, &application, &Installation::default(), &Submission::default());
    Claim {
        created: at(created),
        shapes: Shapes::of(&blueprint.unwrap()).into(),
        needs_driver: true,
        is_queued_elsewhere: false,
        executors: Vec::new(),
        missing_executors: application.executors,
        suspect_nodes: Vec::new(),
        copies: Vec::new(),
    }
}

fn executors(count: u32, cores: u32) -> Value {
    json!({"executor": {"instances": count, "cores": cores}})
}

fn ours() -> Value {
    json!({"firesteel-role": "executor"})
}

fn nodes(grant: &Grant) -> Vec<&str> {
    let mut nodes: Vec<_> = grant.executors.iter().flatten().map(String::as_str).collect();
    nodes.sort_unstable();
    nodes
}

#[test]
fn executors_spread_over_the_nodes() {
    let [grant] = World::with_cpus(&[8, 4, 2]).round([claim("team", 0, executors(3, 1))]);
    assert_eq!((nodes(&grant), grant.waiting_for.as_deref()), (vec!["a", "b", "c"], None));
}

#[test]
fn an_offer_is_what_every_pod_on_the_node_leaves() {
    let mut world = World::with_cpus(&[8, 4]);
    world.add_pod("other", "a", 2, json!({}));
    let [grant] = world.round([claim("team", 0, executors(2, 8))]);
    assert_eq!(grant.waiting_for.unwrap(), "an executor needs 8 CPUs; the largest offer is 6");
    assert_eq!((grant.driver, grant.executor_placeholders), (None, 2));
}

#[test]
fn a_placeholder_takes_no_room() {
    let mut world = World::with_cpus(&[2]);
    world.add_pod("team", "a", 2, json!({"firesteel-role": "placeholder"}));
    assert_eq!(nodes(&world.round([claim("team", 0, json!({}))])[0]), ["a"]);
}

#[test]
fn with_no_node_at_all_both_roles_get_placeholders() {
    let [grant] = World::default().round([claim("team", 0, executors(3, 1))]);
    assert_eq!((grant.driver_placeholders, grant.executor_placeholders), (1, 3));
}

#[test]
fn taints_selectors_cordons_and_lost_nodes_limit_the_offers() {
    let fast = json!({"labels": {"disk": "ssd"}});
    let tainted =
        |key| json!({"metadata": fast, "spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}});
    let mut world = World::with_cpus(&[8]);
    world.nodes.extend([
        node("tolerated", 8, tainted("batch")),
        node("tainted", 8, tainted("gpu")),
        node("cordoned", 8, json!({"metadata": fast, "spec": {"unschedulable": true}})),
        node("lost", 8, object(json!({"metadata": fast}), not_ready_since(0))),
    ]);
    let tolerations = json!([{"key": "batch", "operator": "Exists"}]);
    let spec = json!({"executor": {"instances": 2, "nodeSelector": {"disk": "ssd"}, "tolerations": tolerations}});
    assert_eq!(nodes(&world.round([claim("team", 0, spec)])[0]), ["tolerated", "tolerated"]);
}

#[test]
fn a_driver_starts_only_with_its_first_executor() {
    let grants = World::with_cpus(&[3]).round([0, 1, 2].map(|age| claim("team", age, json!({}))));
    assert_eq!(grants.map(|grant| grant.driver.is_some()), [true, false, false]);
}

#[test]
fn a_quota_admits_whole_applications_by_age() {
    let mut world = World::with_cpus(&[64]);
    world.add_quota(json!({"pods": "5"}));
    let [young, old, middle] = world.round([2, 0, 1].map(|age| claim("team", age, json!({}))));
    assert!(old.driver.is_some() && middle.driver.is_some());
    assert_eq!(young.waiting_for.unwrap(), "needs 2 pods; ResourceQuota cap has 1 left");
    assert_eq!(young.executor_placeholders, 0);
}

#[test]
fn a_driver_with_no_executor_keeps_room_for_one() {
    let mut world = World::with_cpus(&[3]);
    world.add_pod("team", "a", 1, json!({"firesteel-role": "driver"}));
    let idle = Claim { needs_driver: false, missing_executors: 0, ..claim("team", 1, json!({})) };
    let [older, _] = world.round([claim("team", 0, json!({})), idle]);
    assert_eq!(older.driver, None);
}

#[test]
fn namespaces_share_by_dominant_resource() {
    let claims = [claim("first", 0, executors(20, 1)), claim("second", 1, executors(20, 1))];
    assert_eq!(World::with_cpus(&[10]).round(claims).map(|grant| grant.executors.len()), [4, 4]);
}

#[test]
fn a_higher_priority_goes_first_and_counts_what_it_can_preempt() {
    let mut world = World::with_cpus(&[2]);
    world.add_pod("other", "a", 2, json!({}));
    world.priorities.0.insert("high".into(), object(json!({"value": 10}), json!({})));
    let high = json!({"priorityClassName": "high"});
    let urgent = claim("team", 1, json!({"driver": high, "executor": high}));
    let grants = world.round([claim("team", 0, json!({})), urgent]);
    assert_eq!(grants.map(|grant| grant.driver.is_some()), [false, true]);
}

#[test]
fn a_large_application_is_not_starved_by_small_ones() {
    let mut world = World::with_cpus(&[8]);
    world.add_pod("team", "a", 4, ours());
    let (large, small) = (claim("team", 0, executors(1, 7)), claim("other", 1, json!({})));
    let [waiting, admitted] = world.round([large.clone(), small.clone()]);
    assert!(waiting.was_overtaken && admitted.driver.is_some());

    let grants = world.round_of(&[(large, 3), (small, 0)]);
    assert_eq!(grants[1].waiting_for.as_deref(), Some(shortage::BEHIND_OTHERS));
}

#[test]
fn an_application_that_can_never_fit_holds_up_no_other() {
    let claims = [claim("team", 0, executors(1, 9)), claim("team", 1, json!({}))];
    assert!(World::with_cpus(&[8]).round(claims)[1].driver.is_some());
}

#[test]
fn a_copy_goes_to_a_preferred_host_else_rack_and_never_to_the_stragglers_node() {
    let mut world = World::with_cpus(&[8, 8]);
    world.nodes.push(node(
        "c",
        1,
        json!({"metadata": {"labels": {"topology.kubernetes.io/zone": "z"}}}),
    ));
    let place = |avoid: &[&str], hosts: &[&str]| {
        let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        let copy = SpeculationPod {
            request: 7,
            avoid_hosts: names(avoid),
            preferred_hosts: names(hosts),
            preferred_racks: names(&["z"]),
        };
        let running = Claim {
            needs_driver: false,
            executors: vec![Some("a".into())],
            missing_executors: 0,
            copies: vec![copy],
            ..claim("team", 0, json!({}))
        };
        world.round([running])[0].copies[0].1.clone()
    };
    assert_eq!(place(&["a"], &["a", "b"]).as_deref(), Some("b"));
    assert_eq!(place(&["a"], &["a"]).as_deref(), Some("c"));
    assert_eq!(place(&["a", "b", "c"], &[]), None);
}

#[test]
fn a_node_that_just_lost_an_executor_is_chosen_last() {
    let wary = Claim { suspect_nodes: vec!["a".into()], ..claim("team", 0, json!({})) };
    assert_eq!(nodes(&World::with_cpus(&[64, 2]).round([wary])[0]), ["b"]);
}
