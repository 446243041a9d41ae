"""A real Prometheus server shows what the operator does."""

from pathlib import Path

import pytest

from e2e.harness import kube, prometheus
from e2e.harness.application import manifest
from e2e.harness.cluster import Cluster

TWO_STAGES = "SELECT count(*) FROM range(0, 1000, 1, 5) WHERE id % 2 = 0;"
FAMILIES = [
    "firesteel_offer_cpus",
    "firesteel_applications_waiting",
    'firesteel_task_attempts_total{outcome="failed",locality="any"}',
    "firesteel_stage_retries_total",
    "firesteel_executor_restarts_total",
    'firesteel_speculative_copies_total{outcome="won"}',
    'firesteel_speculative_copies_total{outcome="lost"}',
    "firesteel_scheduling_delay_seconds_bucket",
]


@pytest.mark.prometheus
def test_prometheus_shows_applications_stages_and_tasks(cluster: Cluster, tmp_path: Path) -> None:
    expected = {
        "sum(spark_application_success_count)": 1,
        "sum(firesteel_stage_attempts_total)": 2,
        'sum(firesteel_task_attempts_total{outcome="succeeded"})': 6,
        "sum(firesteel_scheduling_delay_seconds_count)": 6,
    }
    with prometheus.serve(tmp_path) as server:
        before = {query: server.query(query) or 0 for query in expected}

        def growth() -> dict[str, float]:
            return {query: (server.query(query) or 0) - before[query] for query in expected}

        assert cluster.start(manifest("watched", TWO_STAGES)).answer() == [["500"]]
        kube.until("a scrape after the end", lambda: growth()[next(iter(expected))])
        assert growth() == expected
        assert [family for family in FAMILIES if not server.query(f"count({family})")] == []


def test_no_series_is_added_for_an_application_or_a_task(cluster: Cluster) -> None:
    cluster.start(manifest("first", TWO_STAGES)).completes()
    before = cluster.metrics.now().series.keys()
    cluster.start(manifest("second", "SELECT count(*) FROM range(0, 1000, 1, 200);")).completes()
    assert cluster.metrics.now().series.keys() - before == set()
