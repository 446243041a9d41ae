use std::collections::HashMap;
use std::mem::take;
use std::time::Duration;

use firesteel_crds::{ExecutorState, SparkApplicationStatus};
use firesteel_service::{Event, HostAction, Removal};
use serde_json::{Value, json};

use super::fleet::Fleet;
use super::member::Member;
use super::policy::Policy;
use super::{Ending, driver};
use crate::alarm::Alarm;
use crate::cluster::{ManagedPod, ObservedPod, Obstacle, Phase};
use crate::fixtures::{application, at, node, not_ready_since, object};
use crate::pod_api::Dismissal;

/// Executor `id`, or the driver if that is 0, with its main container in this status.
fn pod(id: u32, container: Value, changes: Value) -> ObservedPod {
    let role = if id == 0 { "driver" } else { "executor" };
    let name = format!("spark-kubernetes-{role}");
    let base = json!({
        "metadata": {
            "name": format!("pod-{id}"), "namespace": "team", "uid": format!("uid-{id}"),
            "creationTimestamp": at(0),
            "labels": {"firesteel-role": role, "spark-exec-id": id.to_string()},
            "ownerReferences": [{"kind": "SparkApplication", "uid": "app"}],
        },
        "spec": {
            "nodeName": "a",
            "restartPolicy": if id == 0 { "Never" } else { "OnFailure" },
            "containers": [{"name": name, "resources": {"limits": {"memory": "896Mi"}}}],
        },
        "status": {"containerStatuses": [object::<Value>(json!({"name": name}), container)]},
    });
    let pod = ManagedPod::of(&object(base, changes)).unwrap().into();
    ObservedPod { pod, node: Some(node("a", 8, json!({})).into()) }
}

fn starting(id: u32) -> ObservedPod {
    pod(id, json!({"state": {"waiting": {"reason": "ContainerCreating"}}}), json!({}))
}

fn running(id: u32) -> ObservedPod {
    pod(id, json!({"state": {"running": {}}}), json!({}))
}

fn death(container: &str, code: i32, reason: &str) -> Value {
    json!({"terminated": {"containerID": container, "exitCode": code, "reason": reason, "finishedAt": at(0)}})
}

fn failed(id: u32) -> ObservedPod {
    pod(id, json!({"state": death("c", 137, "Error")}), json!({"status": {"phase": "Failed"}}))
}

fn backing_off(id: u32) -> ObservedPod {
    let waiting = json!({"reason": "CrashLoopBackOff", "message": "back-off 1m20s restarting failed container"});
    let status = json!({"state": {"waiting": waiting}, "lastState": death("d", 1, "Error"), "restartCount": 1});
    pod(id, status, json!({}))
}

fn policy(executors: u32, settings: Value) -> Policy {
    let spec = json!({"executor": {"instances": executors}, "sparkConf": settings});
    Policy::of(&application("team", spec).1).unwrap()
}

struct Bench {
    fleet: Fleet,
    status: SparkApplicationStatus,
}

impl Bench {
    fn new(executors: u32, settings: Value) -> Self {
        Self { fleet: Fleet::new(policy(executors, settings), &[]), status: Default::default() }
    }

    /// Executor 1 runs and has reported.
    fn with_one() -> Self {
        let mut bench = Self::new(1, json!({}));
        let events = bench.ask(&[running(1)], [HostAction::ExecutorReported(1)]);
        assert!(matches!(&events[..], [Event::Placed { executor: 1, host, .. }] if host == "a"));
        bench
    }

    fn see(&mut self, pods: &[ObservedPod]) -> Vec<Event> {
        self.ask(pods, [])
    }

    fn ask<const N: usize>(
        &mut self,
        pods: &[ObservedPod],
        requests: [HostAction; N],
    ) -> Vec<Event> {
        self.fleet.update(pods, &HashMap::new(), requests, &mut self.status, &Alarm::at(at(0)));
        take(&mut self.fleet.events)
    }

    fn missing(&self, second: u64) -> u32 {
        self.fleet.missing(&mut Alarm::at(at(second)))
    }

    fn dismissals(&self, pods: &[ObservedPod]) -> Vec<(Option<u32>, Dismissal)> {
        self.fleet.dismissals(pods).into_iter().map(|(pod, how)| (pod.executor, how)).collect()
    }
}

#[test]
fn pod_1_pods_are_made_in_batches_within_the_pending_limit_and_ids_only_grow() {
    let mut bench = Bench::new(100, json!({"spark.kubernetes.allocation.maxPendingPods": "25"}));
    assert_eq!(bench.missing(0), 20);
    (1..=20).for_each(|id| bench.fleet.add(Member { id, ..Default::default() }, at(0)));
    assert_eq!((bench.missing(0), bench.missing(1)), (0, 5));
    bench.see(&(1..=20).map(running).collect::<Vec<_>>());
    assert_eq!(bench.missing(1), 20);
    bench.see(&[]);
    assert_eq!(bench.status.last_executor_id, 20);
}

#[test]
fn pod_2_a_lower_target_removes_only_pods_that_have_not_started() {
    let (mut bench, pods) = (Bench::new(3, json!({})), [starting(1), running(2), running(3)]);
    bench.ask(&pods, [HostAction::SetTarget(1)]);
    assert_eq!(bench.dismissals(&pods), [(Some(1), Dismissal::Delete(None))]);
}

#[test]
fn pod_3_only_a_pod_that_ends_by_itself_is_blamed_and_each_loss_is_told_once() {
    let evicted = pod(1, json!({}), json!({"status": {"phase": "Failed", "reason": "Evicted"}}));
    for (pods, blamed) in [(vec![], false), (vec![evicted], false), (vec![failed(1)], true)] {
        let mut bench = Bench::with_one();
        assert_eq!(bench.see(&pods), [Event::Gone { executor: 1, blamed }]);
        assert_eq!(bench.see(&pods), []);
        assert_eq!(
            (bench.status.executor_state["pod-1"], bench.missing(0)),
            (ExecutorState::Failed, 1)
        );
    }
}

#[test]
fn pod_4_too_many_failed_pods_fail_the_run_and_deleted_ones_do_not_count() {
    let mut bench = Bench::with_one();
    bench.see(&[]);
    for _ in 0..2 {
        bench.see(&[failed(2), failed(3), failed(4)]);
    }
    assert_eq!(bench.fleet.failure, None);
    bench.see(&[failed(5)]);
    let failure = bench.fleet.failure.unwrap();
    assert!(
        failure.starts_with("4 executor pods failed") && failure.contains("pod-5"),
        "{failure}"
    );
}

#[test]
fn a_restart_in_place_is_told_once_and_is_no_failure() {
    let (mut bench, killed) = (Bench::with_one(), death("c", 137, "OOMKilled"));
    let events = bench.see(&[pod(1, json!({"state": killed}), json!({}))]);
    assert_eq!(events, [Event::Restarted { executor: 1, out_of_memory: true }]);
    assert_eq!(
        bench.see(&[pod(1, json!({"state": {"running": {}}, "lastState": killed}), json!({}))]),
        []
    );
    let line = "pod pod-1: container spark-kubernetes-executor ran out of memory (limit: 896Mi)";
    assert_eq!(bench.status.out_of_memory, [line]);

    let expected = [
        Event::Restarted { executor: 1, out_of_memory: false },
        Event::BackingOff { executor: 1, wait: Duration::from_secs(80) },
    ];
    assert_eq!(bench.see(&[backing_off(1)]), expected);
    assert!(bench.status.executor_failures.is_empty() && bench.missing(0) == 0);
}

#[test]
fn an_executor_that_cannot_start_fails_the_run_unless_another_could() {
    let mut first = Bench::new(1, json!({}));
    first.see(&[backing_off(1)]);
    assert!(first.fleet.failure.unwrap().starts_with("executor pod pod-1 cannot start"));

    let mut later = Bench::with_one();
    later.see(&[running(1), backing_off(2)]);
    assert_eq!((later.fleet.failure, later.status.executor_failures.len()), (None, 1));
}

#[test]
fn an_executor_on_a_cordoned_node_drains_and_is_replaced() {
    let cordoned = node("a", 8, json!({"spec": {"unschedulable": true}})).into();
    let (mut bench, pods) =
        (Bench::with_one(), [ObservedPod { node: Some(cordoned), ..running(1) }]);
    assert_eq!(bench.see(&pods), [Event::Draining { executor: 1, grace: None }]);
    assert_eq!((bench.missing(0), bench.dismissals(&pods)), (1, vec![]));
}

#[test]
fn a_lost_executor_is_deleted_at_once_and_its_node_is_suspect() {
    let (mut bench, pods) = (Bench::with_one(), [running(1)]);
    bench.ask(&pods, [HostAction::RemoveExecutor(1, Removal::Lost)]);
    assert_eq!(bench.dismissals(&pods), [(Some(1), Dismissal::Delete(Some(0)))]);
    assert_eq!(bench.fleet.suspect_nodes(), ["a"]);
}

fn ending(driver: &ObservedPod, second: u64) -> Option<Ending> {
    driver::ending(driver, None, &policy(1, json!({})), &mut Alarm::at(at(second)))
}

#[test]
fn the_drivers_exit_decides_and_its_own_message_is_the_error() {
    let ended = |state| ending(&pod(0, json!({"state": state}), json!({})), 0);
    assert_eq!(ended(death("c", 0, "Completed")), Some(Ending::Succeeded));
    let with_message =
        json!({"terminated": {"exitCode": 1, "message": "line 3: no such column\n"}});
    assert_eq!(ended(with_message), Some(Ending::Failed("line 3: no such column".into())));
    let killed =
        "driver pod pod-0: container spark-kubernetes-driver ran out of memory (limit: 896Mi)";
    assert_eq!(ended(death("c", 137, "OOMKilled")), Some(Ending::Failed(killed.into())));
}

#[test]
fn a_container_that_a_restart_of_its_node_left_unstarted_is_an_obstacle() {
    let driver = pod(0, json!({"containerID": "c", "state": {"waiting": {}}}), json!({}));
    let text = "container spark-kubernetes-driver was created and never started";
    assert_eq!(driver.pod.phase, Phase::Starting(Some(Obstacle::Curable(text.into()))));
    assert_eq!(starting(0).pod.phase, Phase::Starting(None));
}

#[test]
fn a_driver_on_a_lost_node_fails_after_30_seconds() {
    let driver = ObservedPod { node: Some(node("a", 8, not_ready_since(10)).into()), ..running(0) };
    assert_eq!(ending(&driver, 39), None);
    assert!(matches!(ending(&driver, 40), Some(Ending::Failed(why)) if why.contains("on node a")));
}
