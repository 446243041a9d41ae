"""What a failing task costs before it fails its application."""

from e2e.harness import kube
from e2e.harness.application import manifest, mount
from e2e.harness.cluster import Cluster


def failed_attempts(cluster: Cluster) -> float:
    return cluster.metrics.growth().total("firesteel_task_attempts_total", outcome="failed")


def test_an_unreadable_file_climbs_the_whole_ladder(cluster: Cluster) -> None:
    data = kube.core_object("ConfigMap", "locked", data={"numbers.csv": "1\n2\n"})
    spec = manifest("ladder", "SELECT * FROM csv.`/data/numbers.csv`;", executors=2)
    for role, mode in [("driver", 0o444), ("executor", 0o000)]:
        mount(spec, "/data", {"configMap": {"name": "locked", "defaultMode": mode}}, (role,))
    [application] = cluster.apply(data, spec)

    message = application.failure()
    print(message)
    for expected in ["numbers.csv", "Permission denied", "stage", "partition"]:
        assert expected in message
    assert any(kube.name_of(node) in message for node in kube.select("nodes"))
    assert failed_attempts(cluster) == 4 * 5
    assert cluster.metrics.growth().total("firesteel_stage_retries_total") == 4

    def retries() -> int:
        return sum(event["reason"] == "StageRetried" for event in application.events())

    kube.until("an event for each retry", lambda: retries() == 4, patience=30)


def test_an_error_that_would_repeat_is_not_retried(cluster: Cluster) -> None:
    spec = manifest("zero", "SELECT 1 / id FROM range(0, 10, 1, 1);")
    assert "DIVIDE_BY_ZERO" in cluster.start(spec).failure()
    assert failed_attempts(cluster) == 1
