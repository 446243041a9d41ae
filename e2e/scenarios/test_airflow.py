"""Airflow's own SparkKubernetesOperator, driven by `dag.test()`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from e2e.harness import kube
from e2e.harness.application import python_manifest
from e2e.workloads import peers

DAG = """
import os
from airflow.providers.cncf.kubernetes.operators.spark_kubernetes import SparkKubernetesOperator
from airflow.sdk import DAG

with DAG("spark", schedule=None) as dag:
    for name in ["good", "bad"]:
        SparkKubernetesOperator(
            task_id=name,
            application_file=f"{name}.json",
            namespace="default",
            config_file=os.environ["KUBECONFIG"],
            in_cluster=False,
        )

if __name__ == "__main__":
    tasks = dag.test().get_task_instances()
    print("states", sorted(f"{task.task_id} {task.state}" for task in tasks))
"""
PROGRAMS = {
    "good": "print('the sum is', sc.range(101).sum())",
    "bad": "raise ValueError('bad' + ' input')",
}


@pytest.mark.long
@pytest.mark.usefixtures("cluster")
def test_airflow_streams_logs_and_reports_success_and_failure(tmp_path: Path) -> None:
    dags = tmp_path / "dags"
    dags.mkdir()
    (dags / "spark.py").write_text(DAG)
    for name, source in PROGRAMS.items():
        spec = python_manifest(name, source)
        spec["metadata"]["labels"] = {"dag": "spark"}
        (dags / f"{name}.json").write_text(json.dumps(spec))
    variables = {"AIRFLOW_HOME": str(tmp_path), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
    environment = (
        peers.environment("airflow") | variables | {"KUBECONFIG": os.environ["KUBECONFIG"]}
    )
    subprocess.run(["airflow", "db", "migrate"], env=environment, check=True)
    log = subprocess.check_output(
        ["python", dags / "spark.py"], env=environment, stderr=subprocess.STDOUT, text=True
    )
    print(log)
    # Airflow leaves one that has failed before its first look.
    kube.kubectl("delete", "sparkapp", "--selector=dag=spark")
    assert "states ['bad failed', 'good success']" in log
    assert "the sum is 5050" in log
    assert "ValueError: bad input" in log
