"""Applications carry on while the operator's leader is killed, cut off and upgraded."""

import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from e2e.harness import kube, operator, testbed
from e2e.harness.application import python_manifest, share
from e2e.harness.cluster import Cluster

# Each task notes that it has run. The program goes on until it is told to stop.
ROUNDS = """
import itertools, os, sys, time

folder, name = sys.argv[1:]

def noted(what):
    def run(partition, rows):
        time.sleep(0.2)
        with open(f"{folder}/{name}", "a") as notes:
            print(time.time(), what, partition, file=notes)
        return rows
    return run

for turn in itertools.takewhile(lambda _: not os.path.exists(f"{folder}/stop"), itertools.count()):
    pairs = sc.range(1000, numSlices=12).map(lambda n: (n % 7, n))
    sums = pairs.mapPartitionsWithIndex(noted(f"map-{turn}")).reduceByKey(int.__add__, 4)
    assert sums.mapPartitionsWithIndex(noted(f"reduce-{turn}")).values().sum() == 499500
"""


@pytest.mark.long
@pytest.mark.testbed
@pytest.mark.parametrize("fault", ["killed", "cut off", "upgraded"])
def test_no_finished_task_runs_again(cluster: Cluster, out: Path, fault: str) -> None:
    leader = operator.pod()
    elsewhere = {
        "key": "kubernetes.io/hostname",
        "operator": "NotIn",
        "values": [cluster.safe_node],
    }
    terms = {"nodeSelectorTerms": [{"matchExpressions": [elsewhere]}]}
    specs = [python_manifest(f"carried-{number}", ROUNDS) for number in range(10)]
    for spec in specs:
        spec["spec"]["arguments"] = [str(out), kube.name_of(spec)]
        for role in ["driver", "executor"]:
            required = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
            spec["spec"][role] |= {"affinity": {"nodeAffinity": required}, "coreRequest": "50m"}
        share(spec, out)
    applications = cluster.apply(*specs)

    def notes() -> list[list[list[str]]]:
        files = [out / application.name for application in applications]
        return [
            [line.split() for line in file.read_text().splitlines()] if file.exists() else []
            for file in files
        ]

    def carry_on() -> None:
        kube.until("a new leader", lambda: kube.name_of(operator.pod()) != kube.name_of(leader))
        before = list(map(len, notes()))
        kube.until(
            "more tasks", lambda: all(len(a) > b + 20 for a, b in zip(notes(), before, strict=True))
        )

    kube.until("every application's tasks", lambda: all(notes()))
    struck = time.time()
    if fault == "killed":
        # With its node, so that it can neither resign nor restart in place.
        with testbed.fault("stop-node", cluster.safe_node):
            carry_on()
    elif fault == "cut off":
        with testbed.fault("cut-node", cluster.safe_node):
            carry_on()
    else:
        change = f"--set-string=controller.annotations.upgraded={struck}"
        operator.helm(
            "upgrade", operator.RELEASE, operator.CHART, "--reuse-values", change, "--wait"
        )
        carry_on()
    (out / "stop").touch()

    for application in applications:
        application.completes()
        assert application.status()["executionAttempts"] == 1
    tasks = Counter((number, *note[1:]) for number, noted in enumerate(notes()) for note in noted)
    assert [task for task, runs in tasks.items() if runs > 1] == []
    times = [[float(note[0]) for note in noted] for noted in notes()]
    pause = max(b - a for moments in times for a, b in pairwise(moments) if b > struck)
    print(f"{fault}: the longest pause between two tasks of an application was {pause:.1f} s")
    # What an executor had queued hides up to a second of the pause.
    assert pause < 19
