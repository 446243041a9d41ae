"""Weighs an idle executor, and the operator under a crowd of applications on simulated nodes."""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from e2e.harness import kube, operator
from e2e.harness.application import manifest, python_manifest
from e2e.harness.cluster import Cluster
from e2e.harness.kube import Object

SIMULATED = "--selector=simulated"
CLIENTS = 4
HOLD_SECONDS = 20


def application(number: int) -> Object:
    spec = manifest(f"crowd-{number}", "SELECT 1;", executors=2)
    spec["metadata"]["labels"] = {"simulated": "true"}
    spec["spec"]["nodeSelector"] = {"simulated": "true"}
    for role in ["driver", "executor"]:
        spec["spec"][role]["tolerations"] = [{"key": "simulated", "operator": "Exists"}]
    return spec


def created(kind: str, selector: str) -> list[float]:
    times = kube.kubectl("get", kind, selector, "-o", "jsonpath={..metadata.creationTimestamp}")
    return sorted(datetime.fromisoformat(stamp).timestamp() for stamp in times.split())


def weigh_idle_executor(cluster: Cluster) -> None:
    spec = python_manifest("idle", "import time; time.sleep(300)")
    sql = manifest("idle-sql", "SELECT sum(id % 7) FROM range(0, 1e15, 1, 1);", executors=2)
    both = zip(cluster.apply(spec, sql), [1, 2], strict=True)
    executors = [application.executors(count) for application, count in both]
    for name, pods in zip(["Python", "SQL"], executors, strict=True):
        print(f"an idle executor of a {name} application: {min(map(kube.mebibytes, pods)):.1f} MiB")
    cluster.clean_up()


def crowd(count: int, kubelets: subprocess.Popen[bytes]) -> None:
    metrics, start = operator.Metrics(), time.monotonic()

    def create(first: int) -> None:
        items = list(map(application, range(first, count, CLIENTS)))
        kube.kubectl("create", "--validate=false", "-f", "-", stdin=kube.as_list(items))

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(create, range(CLIENTS)))
    print(f"created in {time.monotonic() - start:.0f} s")

    def is_connected() -> bool:
        time.sleep(5)
        assert kubelets.poll() is None, "the simulated kubelets have stopped"
        return metrics.now().total("firesteel_pods_connected") == 3 * count

    kube.until("every pod to connect", is_connected, patience=900)
    print(f"{3 * count} pods connected after {time.monotonic() - start:.0f} s")
    time.sleep(HOLD_SECONDS)
    assert metrics.growth().total("spark_application_running_count") == count
    assert is_connected()
    print(f"the operator holds {count} applications in {kube.mebibytes(operator.pod()):.0f} MiB")
    seconds = (
        created("pods", f"{SIMULATED},spark-role=driver")[-1] - created("sparkapp", SIMULATED)[0]
    )
    print(f"the last driver pod came {seconds:.0f} s after the first application")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m e2e.bench.crowd", description=__doc__)
    parser.add_argument("kubelets", type=Path, help="an optimised build of that example")
    parser.add_argument("--applications", type=int, default=1000)
    arguments = parser.parse_args()
    weigh_idle_executor(Cluster())
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with (
        tempfile.TemporaryDirectory() as tokens,
        subprocess.Popen([arguments.kubelets], env=os.environ | {"TMPDIR": tokens}) as kubelets,
    ):
        try:
            time.sleep(8)
            crowd(arguments.applications, kubelets)
        finally:
            kubelets.kill()
            print("The crowd stays: take the cluster down.")


if __name__ == "__main__":
    main()
