"""Executors, nodes and the operator are lost in mid-query, and the answer stays the same."""

import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from e2e.harness import kube, operator, testbed
from e2e.harness.application import Application, manifest, share
from e2e.harness.cluster import Cluster
from e2e.harness.jobs import Job, Jobs
from e2e.harness.kube import Object
from e2e.workloads.workload import Workload

MAPS, REDUCES = 18, 36
# Those two stages, the broadcast and the final sum.
TASKS = MAPS + REDUCES + 2
RECOMPUTED = "firesteel_map_outputs_recomputed_total"


def succeeded(cluster: Cluster) -> float:
    return cluster.metrics.growth().total("firesteel_task_attempts_total", outcome="succeeded")


@dataclass(frozen=True)
class MidShuffle:
    """An application whose map stage has ended and whose reduce stage has barely begun."""

    cluster: Cluster
    job: Job
    application: Application
    victim: Object
    """An executor that holds map output."""

    def assert_right_answer(self) -> None:
        assert self.application.answer() == self.job.answer

    def assert_no_task_ran_twice(self) -> None:
        assert self.cluster.metrics.growth().total(RECOMPUTED) == 0
        assert succeeded(self.cluster) == TASKS

    def await_recomputation(self) -> None:
        """Until the loss is noticed and a task has succeeded since."""
        self.application.until("the loss", lambda: self.cluster.metrics.growth().total(RECOMPUTED))
        before = succeeded(self.cluster)
        self.application.until("a task", lambda: succeeded(self.cluster) > before)


@pytest.fixture
def mid_shuffle(cluster: Cluster, jobs: Jobs) -> MidShuffle:
    job = jobs.shuffle(MAPS, 0.5, REDUCES, 0.6)
    spec = manifest("shuffle", job.sql, executors=3, driver_node=cluster.safe_node)
    application = cluster.start(spec)
    victim = cluster.victim(application.executors(3))
    application.until("the reduce stage", lambda: succeeded(cluster) > MAPS + 1)
    return MidShuffle(cluster, job, application, victim)


def delete_at_once(pod: Object) -> None:
    """With no grace period, an executor cannot hand its output to its peers."""
    flags = ["--force", "--grace-period=0"]
    kube.kubectl("delete", "pod", kube.name_of(pod), *flags, namespace=pod["metadata"]["namespace"])


def test_a_deleted_executors_output_is_recomputed(mid_shuffle: MidShuffle) -> None:
    delete_at_once(mid_shuffle.victim)
    mid_shuffle.await_recomputation()
    mid_shuffle.assert_right_answer()
    assert succeeded(mid_shuffle.cluster) > TASKS


def test_a_new_operator_carries_on_in_mid_query(mid_shuffle: MidShuffle) -> None:
    old = operator.pod()
    kube.kubectl("delete", "pod", kube.name_of(old), namespace=kube.OPERATOR_NAMESPACE)
    successor = operator.Metrics()
    mid_shuffle.assert_right_answer()
    assert mid_shuffle.application.status()["executionAttempts"] == 1
    done = successor.now().total("firesteel_task_attempts_total", outcome="succeeded")
    assert 0 < done < TASKS - MAPS


@pytest.mark.long
@pytest.mark.testbed
def test_tpch_survives_the_loss_of_an_executor_and_the_operator(
    cluster: Cluster, tpch: Workload, out: Path
) -> None:
    # One round of the queries is over too soon to strike twice.
    rounds = [out / str(number) for number in range(6)]
    spec = manifest("tpch", "".join(map(tpch.script, rounds)), executors=3)
    share(spec, tpch.data, out)
    application = cluster.start(spec)

    def strike() -> bool:
        """A deletion between two queries loses nothing, so it may take several."""
        victim, before = application.executors(3)[0], succeeded(cluster)
        application.until("more tasks", lambda: succeeded(cluster) > before + 10)
        delete_at_once(victim)
        application.executors(3)
        return cluster.metrics.growth().total(RECOMPUTED) > 0

    application.until("a recomputation", strike)
    delete_at_once(operator.pod())
    assert not (rounds[-1] / "q22").exists(), "the operator was deleted too late"
    application.completes()
    assert application.status()["executionAttempts"] == 1
    assert [mistake for folder in rounds for mistake in tpch.mistakes(folder)] == []


@pytest.mark.sampled
@pytest.mark.testbed
def test_a_killed_executor_restarts_with_its_output(mid_shuffle: MidShuffle) -> None:
    testbed.kill_container(mid_shuffle.victim)

    def restarts() -> int:
        pod = kube.get("pod", kube.name_of(mid_shuffle.victim))
        return int(pod["status"]["containerStatuses"][0]["restartCount"])

    assert mid_shuffle.application.until("the restart", restarts) == 1
    mid_shuffle.assert_right_answer()
    mid_shuffle.assert_no_task_ran_twice()
    assert mid_shuffle.cluster.metrics.growth().total("firesteel_executor_restarts_total") == 1


@pytest.mark.sampled
@pytest.mark.testbed
@pytest.mark.parametrize("verb", ["stop-node", "cut-node"])
def test_work_resumes_without_a_lost_node(mid_shuffle: MidShuffle, long: bool, verb: str) -> None:
    start = time.monotonic()
    with testbed.fault(verb, kube.node_of(mid_shuffle.victim)):
        mid_shuffle.await_recomputation()
        seconds = time.monotonic() - start
        print(f"work resumed {seconds:.1f} s after {verb}")
        assert not mid_shuffle.application.has_ended(), "the node comes back too late to matter"
    mid_shuffle.assert_right_answer()
    assert not long or seconds < 15


@pytest.mark.sampled
def test_a_drained_node_hands_its_output_over(mid_shuffle: MidShuffle) -> None:
    cluster = mid_shuffle.cluster
    with cluster.drained(kube.node_of(mid_shuffle.victim), mid_shuffle.application):
        mid_shuffle.assert_right_answer()
    mid_shuffle.assert_no_task_ran_twice()
    assert cluster.metrics.growth().total("firesteel_map_outputs_handed_over_total") > 0
