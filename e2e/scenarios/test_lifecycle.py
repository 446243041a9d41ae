"""An application's objects, from `kubectl apply` to `kubectl delete`."""

from e2e.harness import kube
from e2e.harness.application import manifest
from e2e.harness.cluster import Cluster
from e2e.harness.jobs import Jobs


def everything() -> set[tuple[str, str]]:
    """The objects of every kind in the namespace, but for events, which expire by themselves."""
    kinds = kube.kubectl("api-resources", "--namespaced", "--verbs=list", "-o", "name").split()
    found = kube.select(",".join(kind for kind in kinds if not kind.startswith("events")))
    return {(item["kind"], kube.name_of(item)) for item in found}


def test_a_finished_application_keeps_its_status_events_and_log(cluster: Cluster) -> None:
    application = cluster.start(manifest("finished", "SELECT sum(id) FROM range(101);"))
    assert application.answer() == [["5050"]]

    status = application.status()
    assert status["driverInfo"]["podName"] == "finished-driver"
    assert status["lastSubmissionAttemptTime"] <= status["terminationTime"]
    header, row = kube.kubectl("get", "sparkapp", "finished").splitlines()
    assert header.split() == ["NAME", "SUSPEND", "STATUS", "ATTEMPTS", "START", "FINISH", "AGE"]
    assert row.split()[:3] == ["finished", "COMPLETED", "1"]

    reasons = {"SparkApplicationSubmitted", "SparkApplicationCompleted"}
    kube.until("its events", lambda: reasons <= {event["reason"] for event in application.events()})
    kube.until("its executor to go", lambda: not application.pods("executor"))


def test_deleting_a_running_application_leaves_nothing(cluster: Cluster, jobs: Jobs) -> None:
    before = everything()
    spec = manifest("deleted", jobs.scan((2, 600)).sql, executors=2)
    cluster.start(spec).executors(2)
    assert ("Pod", "deleted-exec-2") in everything() - before

    kube.delete(spec)
    kube.until("its objects to go", lambda: everything() <= before)
    running = "spark_application_running_count"
    kube.until("the operator to forget it", lambda: cluster.metrics.growth().total(running) <= 0)
