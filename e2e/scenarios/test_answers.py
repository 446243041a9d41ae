"""Whole workloads give Spark's column names, types and rows."""

from pathlib import Path

import pytest

from e2e import workloads
from e2e.harness import kube
from e2e.harness.application import manifest, share
from e2e.harness.cluster import Cluster
from e2e.harness.command import Command
from e2e.workloads import answers, peers
from e2e.workloads.workload import Workload


@pytest.mark.parametrize("master", ["local[2]", "local-cluster[2,1,2048]"])
def test_tpch_with_no_cluster(command: Command, tpch: Workload, out: Path, master: str) -> None:
    command.submit(tpch.script(out), master)
    assert tpch.mistakes(out) == []


@pytest.mark.testbed
def test_tpch_on_three_nodes(cluster: Cluster, tpch: Workload, out: Path) -> None:
    spec = manifest("tpch", tpch.script(out), executors=3)
    share(spec, tpch.data, out)
    application = cluster.start(spec)
    assert len(set(map(kube.node_of, application.executors(3)))) == 3
    application.completes()
    assert tpch.mistakes(out) == []


@pytest.mark.testbed
def test_flights_from_csv(cluster: Cluster, out: Path, long: bool) -> None:
    flights = workloads.load("flights")
    spec = manifest("flights", flights.script(out) + "SELECT count(*) FROM flights;", executors=2)
    share(spec, flights.data, out)
    assert cluster.start(spec).answer() == [["336776"]]
    expected = peers.run("spark", flights) if long else flights.expected()
    assert answers.differences(flights.saved(out), expected) == []
