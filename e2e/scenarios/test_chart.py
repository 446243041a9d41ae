"""What the chart brings for Prometheus and Grafana."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from e2e.harness import operator
from e2e.harness.application import manifest
from e2e.harness.cluster import Cluster


@pytest.mark.promtool
def test_each_alert_fires_when_it_should() -> None:
    rules = Path(__file__).parents[1] / "alerts_test.yaml"
    subprocess.run(["promtool", "test", "rules", rules], check=True)


def test_the_alerts_and_the_dashboard_name_only_metrics_that_exist(cluster: Cluster) -> None:
    parts = ",".join(
        f"prometheus.{option}.create=true" for option in ["podMonitor", "rules", "dashboard"]
    )
    made = yaml.safe_load_all(operator.helm("template", operator.CHART, "--set", parts))
    kinds = {resource["kind"]: resource for resource in made if resource}
    panels = json.loads(kinds["ConfigMap"]["data"]["firesteel.json"])["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    queries += [rule["expr"] for rule in kinds["PrometheusRule"]["spec"]["groups"][0]["rules"]]
    named = set(re.findall(r"(?:spark|firesteel)_\w+", " ".join(queries)))

    sql = "SELECT count(DISTINCT id % 1000) FROM range(0, 1000000000000000, 1, 2);"
    application = cluster.start(
        manifest("measured", f"SELECT count(*) FROM range(0, 9, 1, 3) GROUP BY id % 2; {sql}")
    )
    for name in ["firesteel_executor_memory_bytes", "firesteel_shuffle_written_bytes_total"]:
        application.until(name, lambda name=name: cluster.metrics.growth().total(name) > 0)  # type: ignore[misc]
    application.until("RUNNING", lambda: application.state() == "RUNNING")
    assert len(named) > 15
    assert named - {key.split("{")[0] for key in cluster.metrics.now().series} == set()
    ports = kinds["Deployment"]["spec"]["template"]["spec"]["containers"][0]["ports"]
    assert kinds["PodMonitor"]["spec"]["podMetricsEndpoints"][0]["port"] in [
        port["name"] for port in ports
    ]
