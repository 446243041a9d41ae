"""A live application of Spark or Firesteel that runs client.py, one step at a time."""

import hashlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from e2e.differential.compare import QUICK_SPARK
from e2e.harness.kube import PATIENCE
from e2e.workloads import cache, peers

CLIENT = Path(__file__).with_name("client.py")
FILE_SYSTEM = Path(__file__).with_name("QuickFileSystem.java")

_SPARK = QUICK_SPARK | {
    # Spark otherwise keeps a table's list of files, and misses what is written there by its path.
    "spark.sql.filesourceTableRelationCacheSize": "0",
    "spark.sql.hive.filesourcePartitionFileCacheSize": "0",
    # The rest only save time.
    "spark.broadcast.compress": "false",
    "spark.buffer.pageSize": "1m",
    "spark.hadoop.fs.file.impl": "QuickFileSystem",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.files.openCostInBytes": "0",
    "spark.sql.inMemoryColumnarStorage.batchSize": "16",
    "spark.sql.parquet.columnarReaderBatchSize": "16",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "10",
    "spark.ui.retainedJobs": "10",
    "spark.ui.retainedStages": "10",
}
_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m -Xms1g"


class Ended(Exception):
    """The application exited or hung. It holds the end of its log."""


class Application:
    """One process tree. Its warehouse is `root/warehouse`, and `$ROOT` in a step is `root`."""

    def __init__(
        self, command: Sequence[str | Path], environment: dict[str, str], root: Path
    ) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self._log = Path(self._scratch.name, "log")
        address = str(self._log.with_name("socket"))
        with socket.socket(socket.AF_UNIX) as listener, self._log.open("w") as log:
            listener.bind(address)
            listener.listen()
            listener.settimeout(1)
            self._process = subprocess.Popen(
                [*command, CLIENT, address, root],
                cwd=self._scratch.name,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
            for _ in range(int(PATIENCE)):
                try:
                    self._client = Connection(listener.accept()[0].detach())
                    return
                except TimeoutError:
                    if self._process.poll() is not None:
                        break
        raise self._end()

    @classmethod
    def on_firesteel(cls, program: Path, root: Path) -> Self:
        warehouse = f"--conf=spark.sql.warehouse.dir={root / 'warehouse'}"
        environment = {"PYSPARK_PYTHON": sys.executable} | dict(os.environ) | {"TZ": "UTC"}
        return cls([program, "submit", "--master", "local[2]", warehouse], environment, root)

    @classmethod
    def on_spark(cls, root: Path) -> Self:
        version = hashlib.sha256(FILE_SYSTEM.read_bytes()).hexdigest()[:16]
        classes = cache.data(f"stateful-classes-{version}", _build_class_path)
        settings = _SPARK | {"spark.sql.warehouse.dir": str(root / "warehouse")}
        flags = " ".join(f"--conf {key}={value}" for key, value in settings.items())
        submit = (
            f"--master local[1] --driver-memory 2g --driver-class-path {classes} "
            f"--driver-java-options '{_JVM}' {flags} pyspark-shell"
        )
        environment = peers.environment("spark") | peers.SPARK | {"PYSPARK_SUBMIT_ARGS": submit}
        return cls(["python"], environment, root)

    def call(self, function: str, *arguments: object) -> Any:  # noqa: ANN401
        """What that function of client.py returns. Raises `Ended` if it gives no answer."""
        try:
            self._client.send([function, *arguments])
            if self._client.poll(PATIENCE):
                return self._client.recv()
        except (EOFError, ConnectionError):
            pass
        raise self._end()

    def close(self) -> None:
        if self._process.poll() is None:
            try:
                self._client.send(None)
                self._process.wait(PATIENCE)
            except (ConnectionError, subprocess.TimeoutExpired):
                self._end()
        self._client.close()
        self._scratch.cleanup()

    def _end(self) -> Ended:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        return Ended(self._log.read_text()[-2000:])


def _build_class_path(folder: Path) -> None:
    """Compiles the file system, and hides Hadoop's defaults, which every task would copy."""
    jars = peers.spark_home() / "jars/*"
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", folder, FILE_SYSTEM], check=True)
    for name in ["core", "hdfs", "hdfs-rbf", "mapred", "yarn"]:
        (folder / f"{name}-default.xml").write_text("<configuration/>")
