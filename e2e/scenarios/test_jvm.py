"""Applications that real Spark runs, and Firesteel on Spark's image."""

from pathlib import Path

import pytest

from e2e.harness import connect, kube, spark
from e2e.harness.cluster import Cluster
from e2e.harness.command import SESSION

pytestmark = [pytest.mark.long, pytest.mark.testbed]


def test_a_scala_application_has_the_same_states_and_metrics(cluster: Cluster) -> None:
    spec = spark.manifest("pi", "")
    del spec["spec"]["mainApplicationSource"]
    spec["spec"] |= {"type": "Scala", "mainClass": "org.apache.spark.examples.SparkPi"}
    spec["spec"]["mainApplicationFile"] = "local:///opt/spark/examples/jars/spark-examples.jar"
    spec["spec"] |= {"arguments": ["200"], "driverPodDisruptionBudget": True}
    application = cluster.start(spec)
    [executor] = application.executors(1)
    owners = {
        owner["kind"]: owner.get("controller") for owner in executor["metadata"]["ownerReferences"]
    }
    assert owners == {"SparkApplication": None, "Pod": True}
    assert executor["spec"]["containers"][0]["resources"]["limits"] == {"memory": "1408Mi"}
    application.completes()

    assert "Pi is roughly 3.1" in application.log()
    status = application.status()
    assert (status["engine"], status["engineReason"]) == ("JVM", "only Spark has spec.type: Scala")
    assert status["executorState"] == {kube.name_of(executor): "COMPLETED"}
    assert kube.get("service", status["driverInfo"]["webUIServiceName"])
    assert kube.get("pdb", "pi-driver-pdb")["spec"]["minAvailable"] == 1
    assert cluster.metrics.growth().total("spark_executor_success_count") == 1


def test_one_python_manifest_runs_on_either_engine(cluster: Cluster) -> None:
    source = "import sys; from pyspark import SparkContext\n"
    source += "print('sum', SparkContext().range(101).sum(), *sys.argv[1:])"
    spec = spark.manifest("either", source)
    spec["spec"]["arguments"] = ["$(HOME)"]
    # Apache's image sets it itself.
    for role in ["driver", "executor"]:
        spec["spec"][role]["env"] = [{"name": "SPARK_HOME", "value": "/opt/spark"}]
    for generation, engine in enumerate(["JVM", "Firesteel"], 1):
        application = cluster.start(spec)
        kube.kubectl(
            "wait", f"--for=jsonpath={{.status.observedGeneration}}={generation}", "sparkapp/either"
        )
        application.completes()
        assert application.status()["engine"] == engine
        assert "sum 5050 $(HOME)\n" in application.log()
        spec["spec"]["engine"] = "Firesteel"


def test_a_failed_jvm_gives_its_exit_code(cluster: Cluster) -> None:
    assert "ExitCode: 3" in cluster.start(spark.manifest("exits", SESSION + "exit(3)")).failure()


def test_sparks_connect_server_gets_tls_and_a_token(cluster: Cluster, tmp_path: Path) -> None:
    account = {"template": {"spec": {"serviceAccountName": spark.ACCOUNT}}}
    spec = connect.manifest("jvm", image=spark.image(), server=account)
    server = connect.start(cluster, spec, tmp_path)
    assert server.sum(f"use_ssl=true;token={server.token}") == "5050"
    assert "UNAUTHENTICATED" in server.sum("use_ssl=true;token=another")
    assert "UNAVAILABLE" in server.sum("")
