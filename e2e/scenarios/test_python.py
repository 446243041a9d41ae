"""PySpark programs on the cluster, and the faults that they outlive."""

from pathlib import Path
from textwrap import dedent

import pytest

from e2e.harness import kube, testbed
from e2e.harness.application import Application, manifest, mount, share
from e2e.harness.cluster import Cluster
from e2e.harness.kube import Object
from e2e.workloads.programs import FEW_PARTITIONS, PYSPARK_EXAMPLES

START = """\
import os, subprocess, sys, time
from pyspark import SparkContext, TaskContext
sc = SparkContext()
calls = sc.accumulator(0)
numbers = sc.range(0, 600, 1, 6).map(lambda n: calls.add(1) or n)
"""
EXACT = f"{sum(range(600))} 600"


def python(cluster: Cluster, source: str, *arguments: str | Path, executors: int = 1) -> Object:
    spec = manifest(
        "python", START + dedent(source), executors=executors, driver_node=cluster.safe_node
    )
    spec["spec"] |= {"type": "Python", "arguments": list(map(str, arguments))}
    return spec


def printed(application: Application) -> list[str]:
    application.completes()
    return application.log().splitlines()


@pytest.mark.parametrize(("example", "expected"), PYSPARK_EXAMPLES.items())
def test_an_example_of_apaches_image_runs(cluster: Cluster, example: str, expected: str) -> None:
    spec = python(cluster, "")
    del spec["spec"]["mainApplicationSource"]
    spec["spec"]["mainApplicationFile"] = (
        f"local:///opt/spark/examples/src/main/python/{example}.py"
    )
    spec["spec"]["sparkConf"] |= FEW_PARTITIONS
    spec["spec"]["driver"]["serviceAccount"] = "spark-operator-spark"
    assert any(line.startswith(expected) for line in printed(cluster.start(spec)))


def test_the_drivers_files_reach_the_workers(cluster: Cluster) -> None:
    files = {"helper.py": "def read(_): return open('word.txt').read()", "word.txt": "flint"}
    source = """
        import helper
        import pandas, pyarrow.parquet
        print(numbers.map(helper.read).first(), sys.argv[1:])
    """
    spec = python(cluster, source, "two words")
    spec["spec"]["deps"] = {"pyFiles": ["local:///job/helper.py"], "files": ["/job/word.txt"]}
    mount(spec, "/job", {"configMap": {"name": "job"}}, ("driver",))
    [application] = cluster.apply(kube.core_object("ConfigMap", "job", data=files), spec)
    assert "flint ['two words']" in printed(application)


def test_a_workers_exception_becomes_the_error_message(cluster: Cluster) -> None:
    application = cluster.start(python(cluster, "numbers.map(lambda n: 1 / n).sum()"))
    assert application.failure().startswith("ZeroDivisionError: division by zero")
    assert "in <lambda>" in application.log()


def failing_once(fault: str) -> str:
    return f"""
        def risky(n):
            if n == 450 and not TaskContext.get().attemptNumber():
                {fault}
            return n % 5, n
        print(numbers.map(risky).reduceByKey(int.__add__).values().sum(), calls.value)
    """


def test_a_worker_exits(cluster: Cluster) -> None:
    assert EXACT in printed(cluster.start(python(cluster, failing_once("os._exit(1)"))))
    assert cluster.metrics.growth().total("firesteel_task_attempts_total", outcome="failed") == 1


@pytest.mark.sampled
def test_an_executor_is_killed_for_its_memory(cluster: Cluster) -> None:
    # A tiny process fills memory that is charged to nobody, so the kernel picks the executor.
    fault = (
        "os.system('echo 1000 >/proc/1/oom_score_adj'); subprocess.run(['cat', '/dev/zero'], "
        "stdout=os.memfd_create('fill'), start_new_session=True)"
    )
    spec = python(cluster, failing_once(fault))
    spec["spec"]["executor"] |= {"memory": "256m", "memoryOverhead": "0m"}
    application = cluster.start(spec)
    assert EXACT in printed(application)
    assert (
        cluster.metrics.growth().total("firesteel_executor_restarts_total", reason="out_of_memory")
        == 1
    )


@pytest.mark.sampled
@pytest.mark.testbed
def test_a_node_with_cached_partitions_is_lost(cluster: Cluster, out: Path) -> None:
    source = """
        def wait_for(name):
            while not os.path.exists(f"{sys.argv[1]}/{name}"):
                time.sleep(0.1)
        wait_for("start")
        cached = numbers.map(lambda n: (n, time.sleep(0.005) or os.uname().nodename)).cache()
        print("held by", *set(cached.values().collect()))
        wait_for("resume")
        print(cached.keys().sum(), calls.value)
    """
    spec = python(cluster, source, out, executors=3)
    share(spec, out)
    application = cluster.start(spec)
    executors = application.executors(3)
    (out / "start").touch()
    holders = application.until("the cache", lambda: application.log().partition("held by")[2])
    victim = cluster.victim([pod for pod in executors if kube.name_of(pod) in holders])
    with testbed.fault("stop-node", kube.node_of(victim)):
        (out / "resume").touch()
        assert EXACT in printed(application)


@pytest.mark.sampled
@pytest.mark.testbed
def test_side_effects_are_not_copied_off_a_slow_node(cluster: Cluster, out: Path) -> None:
    source = """
        def work(_):
            context, end = TaskContext.get(), time.process_time() + 2
            name = f"{context.partitionId()} {context.taskAttemptId()} {os.uname().nodename}"
            open(f"{folder}/{name}", "x").close()
            while time.process_time() < end:
                pass
        folder = sys.argv[1]
        sc.range(3, numSlices=3).barrier().mapPartitions(list).count()
        numbers.foreachPartition(work)
    """
    spec = python(cluster, source, out, executors=3)
    spec["spec"]["sparkConf"] |= {"spark.speculation": "true", "spark.speculation.quantile": "0.5"}
    share(spec, out)
    slow_node = cluster.spare_node()
    with testbed.fault("slow-node", slow_node):
        application = cluster.start(spec)
        slow = {kube.name_of(p) for p in application.executors(3) if kube.node_of(p) == slow_node}
        application.completes()
    calls = [file.name.split() for file in out.iterdir()]
    assert sorted(int(partition) for partition, _, _ in calls) == list(range(6))
    assert slow & {pod for _, _, pod in calls}


@pytest.mark.long
@pytest.mark.parametrize("shuffle", ["groupByKey(4).flatMapValues(iter)", "sortByKey(True, 4)"])
def test_a_shuffle_of_ten_times_the_memory(cluster: Cluster, shuffle: str) -> None:
    source = f"""
        rows = sc.range(0, 2**18, 1, 8).map(lambda n: (n * 7919 % 50021, os.urandom(1024) * 10))
        print(rows.{shuffle}.values().map(len).sum() >> 20, "MiB")
    """
    spec = python(cluster, source, executors=2)
    spec["spec"]["executor"] |= {"memory": "256m", "memoryOverhead": "0m"}
    assert "2560 MiB" in printed(cluster.start(spec))
    growth = cluster.metrics.growth()
    assert growth.total("firesteel_executor_restarts_total") == 0
    assert growth.total("firesteel_task_attempts_total", outcome="failed") == 0
