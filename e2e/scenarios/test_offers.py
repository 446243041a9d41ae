"""Applications share what the nodes and the quota offer."""

import pytest

from e2e.harness import kube
from e2e.harness.application import manifest
from e2e.harness.cluster import Cluster
from e2e.harness.jobs import Jobs


@pytest.mark.sampled
def test_a_crowd_passes_through_a_quota_of_four_pods(cluster: Cluster, long: bool) -> None:
    cluster.apply(kube.core_object("ResourceQuota", "four", spec={"hard": {"pods": "4"}}))
    kube.until("the quota's status", lambda: kube.get("quota", "four")["status"].get("used"))

    sizes = range(1, (30 if long else 8) + 1)
    specs = [manifest(f"crowd-{n}", f"SELECT sum(id) FROM range({n}000);") for n in sizes]
    applications = cluster.apply(*specs)

    def reasons() -> str:
        return str([item.get("status", {}).get("waitingFor") for item in kube.select("sparkapp")])

    kube.until("an application to wait for the quota", lambda: "quota" in reasons().lower())
    for n, application in zip(sizes, applications, strict=True):
        assert application.answer() == [[str(sum(range(n * 1000)))]]


def test_an_application_that_fits_no_node_says_so(cluster: Cluster) -> None:
    spec = manifest("huge", "SELECT 1;")
    spec["spec"]["executor"]["coreRequest"] = "4000"
    application = cluster.start(spec)

    reason = application.until("a reason", lambda: application.status().get("waitingFor"))
    assert "needs 4000 CPUs" in reason
    held = ["pods", "-l", "firesteel-role=placeholder"]
    placeholders = application.until("a placeholder", lambda: kube.select(*held))
    assert {pod["status"]["phase"] for pod in placeholders} == {"Pending"}
    assert application.pods("driver") == []
    assert cluster.metrics.now().total("firesteel_applications_waiting") == 1


@pytest.mark.sampled
def test_dynamic_allocation_grows_from_zero_and_shrinks(cluster: Cluster, jobs: Jobs) -> None:
    wide, narrow = jobs.scan((24, 0.8)), jobs.scan((1, 15))
    idle = {"spark.dynamicAllocation.executorIdleTimeout": "2s"}
    spec = manifest("dynamic", wide.sql + narrow.sql, executors=None, settings=idle)
    spec["spec"]["dynamicAllocation"] = {"enabled": True, "minExecutors": 0, "maxExecutors": 3}
    application = cluster.start(spec)

    application.until("the driver", lambda: application.pods("driver"))
    assert application.pods("executor") == []
    application.executors(3)
    application.until("one executor to be left", lambda: len(application.pods("executor")) == 1)
    assert application.state() == "RUNNING"
    assert application.answers() == [wide.answer, narrow.answer]
