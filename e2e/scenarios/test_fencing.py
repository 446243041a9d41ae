"""Two drivers of one application never run at once, and an outage of the operator fails nothing."""

import time
from collections import defaultdict
from pathlib import Path

import pytest

from e2e.harness import kube, operator, testbed
from e2e.harness.application import Application, python_manifest, share
from e2e.harness.cluster import Cluster
from e2e.harness.kube import OPERATOR_NAMESPACE

pytestmark = pytest.mark.testbed

PAUSE_SECONDS, REPLACE_SECONDS = 30, 40

# The program, and a daemon that it starts, each note the time until they are told to stop.
BEATS = """
import os, sys, time

folder, run = sys.argv[1], sc.applicationId

def beat(who):
    while not os.path.exists(f"{folder}/stop"):
        with open(f"{folder}/beats", "a") as beats:
            print(run, who, time.time(), file=beats)
        time.sleep(0.2)

if not os.fork():
    os.setsid()
    if not os.fork():
        beat("daemon")
    os._exit(0)
beat("program")
spark.range(3).write.parquet(f"{folder}/{run}")
"""


def beats(folder: Path) -> list[list[float]]:
    """The times of each run whose program and daemon have both begun, in the order of the runs."""
    runs: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for line in (folder / "beats").read_text().split("\n")[:-1]:
        run, who, moment = line.split()
        runs[run].append((who, float(moment)))
    return [sorted(at for _, at in run) for run in runs.values() if len(dict(run)) == 2]


def start(cluster: Cluster, folder: Path) -> Application:
    """Returns once it beats. Its driver is not on the operator's node."""
    settings = {"spark.firesteel.driver.lostNodeTimeout": "1s"}
    manifest = python_manifest("fenced", BEATS, settings)
    spec = manifest["spec"]
    spec["arguments"] = [str(folder)]
    spec["restartPolicy"] = {"type": "OnFailure", "onFailureRetries": 1}
    elsewhere = {
        "key": "kubernetes.io/hostname",
        "operator": "NotIn",
        "values": [cluster.safe_node],
    }
    terms = {"nodeSelectorTerms": [{"matchExpressions": [elsewhere]}]}
    spec["driver"]["affinity"] = {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}
    }
    share(manifest, folder)
    (folder / "beats").touch()
    (folder / "beats").chmod(0o666)
    application = cluster.start(manifest)
    application.until("the first run", lambda: beats(folder))
    return application


def finish(application: Application, folder: Path, attempts: int) -> None:
    """Only the last run may write its output."""
    (folder / "stop").touch()
    application.completes()
    status = application.status()
    assert status["executionAttempts"] == attempts
    assert [path.name for path in folder.glob("spark-*")] == [status["sparkApplicationId"]]


@pytest.mark.parametrize(
    "then",
    [
        pytest.param("nothing", marks=pytest.mark.long),
        pytest.param("forced deletion", marks=pytest.mark.sampled),
        pytest.param("forced deletion and failover", marks=pytest.mark.long),
    ],
)
def test_a_driver_that_is_cut_off_pauses_before_its_replacement_starts(
    cluster: Cluster, out: Path, then: str
) -> None:
    application = start(cluster, out)
    node = kube.node_of(application.pods("driver")[0])
    with testbed.fault("cut-node", node):
        cut = time.time()
        # It counts as ready for a while yet, and must not be given the next pods.
        kube.kubectl("cordon", node)
        try:
            if then != "nothing":
                kube.kubectl("delete", "pod", "fenced-driver", "--force", "--grace-period=0")
                application.until(
                    "the wait", lambda: "last driver" in application.status().get("waitingFor", "")
                )
            if then.endswith("failover"):
                leader = kube.name_of(operator.pod())
                kube.kubectl("delete", "pod", leader, namespace=OPERATOR_NAMESPACE)
            application.until("the second run", lambda: len(beats(out)) == 2)
            finish(application, out, attempts=2)
        finally:
            kube.kubectl("uncordon", node)
    first, second = beats(out)
    print(f"{then}: paused after {first[-1] - cut:.1f} s, replaced after {second[0] - cut:.1f} s")
    assert cut + PAUSE_SECONDS / 2 < first[-1] < second[0]


@pytest.mark.sampled
def test_a_driver_that_has_ended_is_replaced_without_waiting(cluster: Cluster, out: Path) -> None:
    application = start(cluster, out)
    kube.kubectl("delete", "pod", "fenced-driver", "--wait=false")

    def has_second_driver() -> bool:
        status = application.status()
        assert "last driver" not in status.get("waitingFor", "")
        return bool(status["executionAttempts"] == 2)

    application.until("the second driver", has_second_driver)
    application.until("the second run", lambda: len(beats(out)) == 2)
    finish(application, out, attempts=2)
    first, second = beats(out)
    print(f"replaced {second[0] - first[-1]:.1f} s after its end")
    assert first[-1] < second[0]


@pytest.mark.long
def test_a_driver_pauses_while_no_operator_leads_and_then_resumes(
    cluster: Cluster, out: Path
) -> None:
    application = start(cluster, out)
    deployment = kube.select("deployments", namespace=OPERATOR_NAMESPACE)[0]

    def scale(replicas: int) -> None:
        target = f"deployment/{kube.name_of(deployment)}"
        kube.kubectl("scale", target, f"--replicas={replicas}", namespace=OPERATOR_NAMESPACE)

    try:
        scale(0)
        kube.until("the pause", lambda: "pausing" in application.log())
        paused = time.time()
        time.sleep(REPLACE_SECONDS - PAUSE_SECONDS)
        assert beats(out)[0][-1] < paused
    finally:
        scale(deployment["spec"]["replicas"])
    application.until("it resumes", lambda: beats(out)[0][-1] > paused)
    finish(application, out, attempts=1)
