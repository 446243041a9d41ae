"""Times TPC-H from `kubectl apply` to COMPLETED: in small pods, and beside Spark."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from e2e.harness import spark
from e2e.harness.application import manifest, share
from e2e.harness.cluster import Cluster
from e2e.harness.command import SESSION
from e2e.workloads import cache, load


def run(name: str, scale: int, memory: str | None = None, on_spark: bool = False) -> float:
    workload, cluster = load(f"tpch-{scale}"), Cluster()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        out.chmod(0o777)
        script = workload.script(out)
        if on_spark:
            statements = [statement for statement in script.split(";\n") if statement]
            spec = spark.manifest(
                name, f"{SESSION}for statement in {statements}: spark.sql(statement)", 2
            )
        else:
            spec = manifest(name, script, executors=2)
        if memory:
            spec["spec"]["executor"] |= {"memory": memory, "memoryOverhead": "0m"}
        share(spec, workload.data, out)
        cache.warm(workload.data)
        try:
            start = time.perf_counter()
            application, ended = cluster.start(spec), "--for=jsonpath={.status.terminationTime}"
            wait = ["kubectl", "wait", ended, "--timeout=20m", f"sparkapp/{name}"]
            subprocess.run(wait, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - start
            application.completes()
            restarts = cluster.metrics.growth().total("firesteel_executor_restarts_total")
        finally:
            cluster.clean_up()
        if mistakes := workload.mistakes(out):
            sys.exit("\n".join(mistakes))
    print(f"{name}: {seconds:.1f} s, {restarts:.0f} executors restarted", flush=True)
    return seconds


def main() -> None:
    roomy, small = (run(f"tpch-10-in-{memory}", 10, memory=memory) for memory in ["6g", "1g"])
    print(f"1 GiB takes {small / roomy:.2f} times as long as 6 GiB")
    ours, sparks = run("tpch-1", 1), run("tpch-1-on-spark", 1, on_spark=True)
    print(f"Spark takes {sparks / ours:.1f} times as long")


if __name__ == "__main__":
    main()
