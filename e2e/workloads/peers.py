"""Runs a workload on two cores of Apache Spark, or of Sail with two workers."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from e2e.ports import free_port

from .answers import Answer
from .cache import CACHE
from .workload import Workload

ROOT = Path(__file__).parents[2]
PACKAGES = {
    "airflow": ["apache-airflow==3.4.1", "apache-airflow-providers-cncf-kubernetes==12.1.0"],
    "spark": ["pyspark[connect]==4.3.0", "pandas<3"],
    "sail": ["pysail==0.7.2", "pyspark-client==4.2.0", "pandas<3"],
}

# One JVM, and few shuffle partitions: Spark's fastest form on one machine. Its usual stack is too
# small for a chain of 500 projections.
SPARK = {
    "PYSPARK_SUBMIT_ARGS": "--master local[2] --driver-memory 12g --driver-java-options -Xss64m"
    " --conf spark.sql.shuffle.partitions=8 --conf spark.ui.enabled=false"
    " --conf spark.ui.showConsoleProgress=false pyspark-shell",
    # As spark-submit sets it.
    "PYTHONHASHSEED": "0",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "TZ": "UTC",
}
SAIL = {
    "RUST_LOG": "error",
    "SAIL_CLUSTER__WORKER_INITIAL_COUNT": "2",
    "SAIL_CLUSTER__WORKER_MAX_COUNT": "2",
    "SAIL_EXECUTION__DEFAULT_PARALLELISM": "2",
    "SAIL_MODE": "local-cluster",
    "SAIL_OPTIMIZER__ENABLE_JOIN_REORDER": "true",
}


def install(peer: str) -> Path:
    """The folder with that peer's programs."""
    venv = CACHE / "peers" / peer
    marker, wanted = venv / "installed", " ".join(PACKAGES[peer])
    if not marker.exists() or marker.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", *PACKAGES[peer]], check=True)
        marker.write_text(wanted)
    return venv / "bin"


def spark_home() -> Path:
    return next(install("spark").parent.glob("lib/*/site-packages/pyspark"))


def environment(peer: str) -> dict[str, str]:
    programs = install(peer)
    return os.environ | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "PYSPARK_PYTHON": str(programs / "python"),
        "TZ": "UTC",
    }


def run(peer: str, workload: Workload) -> dict[str, Answer]:
    with session(peer) as variables:
        return _client(workload, variables)


def run_on_firesteel(program: Path, master: str, workload: Workload) -> dict[str, Answer]:
    return _client(workload, os.environ | {"TZ": "UTC"}, [program, "submit", "--master", master])


@contextmanager
def session(peer: str, sail_slots: int = 64) -> Iterator[dict[str, str]]:
    """The environment in which `python` runs a program on that peer."""
    if peer == "spark":
        yield environment(peer) | SPARK
    else:
        slots = {"SAIL_CLUSTER__WORKER_TASK_SLOTS": str(sail_slots)}
        with _sail_server(environment(peer) | SAIL | slots) as address:
            yield environment(peer) | {"SPARK_REMOTE": address}


def _client(
    workload: Workload, environment: dict[str, str], command: Sequence[str | Path] = ("python",)
) -> dict[str, Answer]:
    output = subprocess.check_output(
        [*command, Path(__file__).with_name("pyspark_client.py"), workload.name],
        env=environment | {"PYTHONPATH": str(ROOT)},
    )
    answers: dict[str, Answer] = json.loads(output)
    return answers


@contextmanager
def _sail_server(environment: dict[str, str]) -> Iterator[str]:
    port = free_port()
    command = ["sail", "spark", "server", "--ip", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=environment, stdout=sys.stderr) as server:
        try:
            yield f"sc://127.0.0.1:{port}"
        finally:
            server.kill()
