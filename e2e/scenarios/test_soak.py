"""Hundreds of applications write to four destinations while everything around them fails."""

import random
import time
from itertools import count, islice
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from e2e.harness import kube, operator, testbed
from e2e.harness.cluster import Cluster
from e2e.harness.jobs import Jobs
from e2e.harness.sinks import Sinks
from e2e.soak.applications import DESTINATIONS, FOLDER, LEASE_SECONDS, ROWS, Maker, Trial
from e2e.soak.faults import CONTROL_FAULTS, NODE_FAULTS, POD_FAULTS
from e2e.soak.run import Soak


@pytest.mark.long
@pytest.mark.testbed
def test_soak(
    cluster: Cluster, sinks: Sinks, jobs: Jobs, out: Path, long: bool, pytestconfig: pytest.Config
) -> None:
    seed = pytestconfig.option.seed
    soak, draw, numbers = Soak(seed), random.Random(seed), count()
    maker, uploads = Maker(sinks, out, jobs.scan((2, 0.3))), sinks.s3.open_uploads()
    nodes = list(map(kube.name_of, kube.select("nodes")))
    spare = [node for node in nodes if node != cluster.safe_node]

    def mixed(amount: int) -> list[Trial]:
        return [maker.make(number, draw) for number in islice(numbers, amount)]

    def write_to_each() -> None:
        soak.run(
            [maker.make(next(numbers), draw, destination) for destination in DESTINATIONS], [], []
        )
        kube.until("the pods to go", lambda: not kube.select("pods"))

    def weigh() -> tuple[object, float]:
        leader = operator.pod()
        return leader["status"]["containerStatuses"][0]["containerID"], kube.mebibytes(leader)

    write_to_each()
    # Memory says something only of one process, so the faults that end the leader come afterwards.
    weights = []
    for amount in [50, 250] if long else [15]:
        soak.run(mixed(amount), spare, list(NODE_FAULTS))
        kube.until("the pods to go", lambda: not kube.select("pods"))
        weights.append(weigh())
    soak.run(mixed(60 if long else 15), nodes, [*CONTROL_FAULTS, *CONTROL_FAULTS, "cut-node"])
    time.sleep(LEASE_SECONDS)
    write_to_each()

    failed = [trial for trial in soak.ended if trial.error]
    print(f"{len(soak.ended)} applications, of which {len(failed)} failed; the operator: {weights}")
    print(f"{soak.faults.total()} faults: {dict(soak.faults)}")
    assert soak.mistakes == []
    for kind in DESTINATIONS:
        ids = sorted(pq.read_table(out)["id"].to_pylist()) if kind == FOLDER else sinks.ids(kind)
        trials = sorted(
            (trial for trial in soak.ended if trial.destination == kind),
            key=lambda trial: trial.number,
        )
        # One that failed may have passed its commit point.
        present = {row // ROWS for row in ids}
        expected = [
            row
            for trial in trials
            if not trial.error or trial.number in present
            for row in trial.ids
        ]
        is_exact = ids == expected
        assert is_exact, f"{kind} has {len(ids)} rows, and should have {len(expected)}"

    assert sinks.leftovers() == []
    assert [*out.glob("_staging*"), *out.glob("_publishing*")] == []
    assert [
        upload for upload in sinks.s3.open_uploads() - uploads if any(upload.parent.glob("*/part*"))
    ] == []
    kept = "var/lib/kubelet/pods/*/volumes/*/*/firesteel-*"
    roots = list(map(testbed.root_of, nodes))
    kube.until("shuffle files to go", lambda: not any(any(root.glob(kept)) for root in roots))
    if long:
        assert soak.faults.total() >= 100
        assert set(soak.faults) == {*POD_FAULTS, *NODE_FAULTS, *CONTROL_FAULTS}
        (process, early), (same, late) = weights
        assert process == same
        assert late <= 1.1 * early
