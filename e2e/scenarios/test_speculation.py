"""A slow task is copied to another node; a task that only has more input is not."""

import pytest

from e2e.harness import kube, testbed
from e2e.harness.application import manifest
from e2e.harness.cluster import Cluster
from e2e.harness.jobs import Jobs

SPECULATION = {"spark.speculation": "true"}
COPIES = "firesteel_speculative_copies_total"


@pytest.mark.sampled
@pytest.mark.testbed
def test_a_speculation_pod_beats_a_slow_node(cluster: Cluster, jobs: Jobs) -> None:
    job = jobs.scan((3, 10))
    spec = manifest(
        "slow", job.sql, executors=3, settings=SPECULATION, driver_node=cluster.safe_node
    )
    slow_node = cluster.spare_node()
    with testbed.fault("slow-node", slow_node):
        application = cluster.start(spec)
        [copy] = application.until("a speculation pod", lambda: application.running("speculation"))
        assert application.answer() == job.answer

    assert kube.name_of(copy).startswith("slow-spec-")
    assert kube.node_of(copy) != slow_node
    assert kube.name_of(copy) not in application.status()["executorState"]
    assert cluster.metrics.growth().total(COPIES, outcome="won") == 1
    kube.until("the speculation pod to go", lambda: not application.pods("speculation"))


@pytest.mark.sampled
def test_a_large_partition_is_named_and_not_copied(cluster: Cluster, jobs: Jobs) -> None:
    job = jobs.scan((11, 0.6), (1, 20 * 0.6))
    application = cluster.start(manifest("skew", job.sql, executors=3, settings=SPECULATION))
    assert application.answer() == job.answer
    assert cluster.metrics.growth().total(COPIES) == 0
    assert [event for event in application.events() if "artition 11" in event["message"]]
