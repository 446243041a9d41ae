"""The application, as PySpark's `SparkContext` reaches it."""

from __future__ import annotations

import contextlib
import getpass
import os
import tarfile
import time
import uuid
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet
from xml.etree import ElementTree

import pyspark

from .conf import SparkConf
from .driver import Driver, Handle, SparkError
from .hadoop import HADOOP, Configuration, from_environment
from .jobs import Jobs, this_thread
from .rdd import JavaRDD
from .sources import Sources, absolute
from .stand_in import Option, StandIn
from .status import GROUP, TAGS, StatusTracker

if TYPE_CHECKING:
    from .session import SparkSession

_CALL_SITE = "callSite.short"
_LOG_LEVELS = ["ALL", "DEBUG", "ERROR", "FATAL", "INFO", "OFF", "TRACE", "WARN"]


class Properties(dict[str, str]):
    def clone(self) -> Properties:
        return Properties(self)


class Broadcast(StandIn):
    def __init__(self, driver: Driver, path: str) -> None:
        super().__init__()
        self._driver, self._file, self._destroyed = driver, Path(path), False
        self._blob = driver.handle({"op": "blob", "path": path, "ranges": []})

    def __del__(self) -> None:
        with contextlib.suppress(Exception):
            self._file.unlink()

    def id(self) -> Handle:
        if self._destroyed:
            raise SparkError(f"Attempted to use Broadcast({self._blob}) after it was destroyed")
        return self._blob

    def unpersist(self, _blocking: bool) -> None:
        """Executors evict their copies when they need the room."""

    def destroy(self, _blocking: bool) -> None:
        self._driver.ask({"op": "release", "id": self.id()})
        self._destroyed = True


class JavaSparkContext(StandIn):
    """Also the SparkContext behind it."""

    def __init__(self, driver: Driver, submitted: dict[str, str], conf: SparkConf) -> None:
        super().__init__()
        changed = {key: value for key, value in conf.values.items() if submitted.get(key) != value}
        request = {"op": "start", "settings": changed, "pools": _pools(conf)}
        started = driver.ask(request)[0]["value"]
        self._conf = SparkConf({**started["settings"], **conf.values})
        self._conf.values.update(from_environment(self._conf.values))
        self._conf.values.setdefault("spark.app.id", f"local-{time.time_ns() // 10**6}")
        cores = int(started["settings"].get("spark.executor.cores", "1"))
        self._slots = cores * int(started["settings"].get("spark.executor.instances", "1"))
        # PySpark spills at this size. Its own default takes no account of the executor's.
        spill_mib = min(512, ((started["memory"] or 1 << 30) >> 20) // cores // 3)
        self._conf.values.setdefault("spark.python.worker.memory", f"{spill_mib}m")

        self.driver, self.stopped, self.rdd_ids = driver, False, count()
        self._max_tasks: int = started["max_tasks"]
        self.max_restarts: int = started["max_restarts"]
        self.checkpoint_folder: str | None = None
        if folder := self._conf.get("spark.checkpoint.dir", ""):
            self.setCheckpointDir(folder)
        self.awaiting_checkpoint: WeakSet[JavaRDD] = WeakSet()
        self.jobs, self.sources = Jobs(self), Sources(self)
        self._start_time = time.time_ns() // 10**6
        self.sessions: WeakSet[SparkSession] = WeakSet()
        self._added: dict[str, bool] = {}
        this_thread.properties = {}
        for key in ["spark.files", "spark.submit.pyFiles", "spark.archives"]:
            for path in filter(None, self._conf.get(key, "").split(",")):
                self._add(path.strip(), key == "spark.archives", key in changed)

    def sc(self) -> JavaSparkContext:
        return self

    def conf(self) -> SparkConf:
        return self._conf

    def hadoopConfiguration(self) -> Configuration:
        return Configuration(self)

    def storage(self) -> dict[str, str]:
        """The settings that say how to reach and write object stores."""
        prefixes = (HADOOP, "spark.firesteel.write.")
        return {key: value for key, value in self._conf.values.items() if key.startswith(prefixes)}

    def check_partitions(self, partitions: int) -> None:
        """For before memory is spent on each of them."""
        if partitions > (most := self._max_tasks):
            raise SparkError(f"too many partitions: a stage may have at most {most} tasks")

    def stop(self) -> None:
        self.stopped = True
        self.cancelAllJobs()

    def isStopped(self) -> bool:
        return self.stopped

    def register(self, _accumulator: object) -> None:
        """The driver merges updates by itself."""

    def setLogLevel(self, level: str) -> None:
        if level.upper() not in _LOG_LEVELS:
            raise SparkError(
                f"Supplied level {level} did not match one of: {','.join(_LOG_LEVELS)}"
            )
        self.driver.ask({"op": "log_level", "level": level.upper()})

    def version(self) -> str:
        return str(pyspark.__version__)

    def applicationId(self) -> str:
        return self._conf.get("spark.app.id")

    def startTime(self) -> int:
        return self._start_time

    def sparkUser(self) -> str:
        return os.environ.get("SPARK_USER") or getpass.getuser()

    def uiWebUrl(self) -> Option[str]:
        return Option(self._conf.get("spark.driver.appUIAddress", "") or None)

    def resources(self) -> dict[str, object]:
        return {}

    def defaultParallelism(self) -> int:
        is_threads = not self._conf.get("spark.master").startswith(("k8s", "local-cluster"))
        slots = max(self._slots, 1 if is_threads else 2)
        return int(self._conf.get("spark.default.parallelism", str(slots)))

    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism(), 2)

    def statusTracker(self) -> StatusTracker:
        return self.jobs.status

    def emptyRDD(self) -> JavaRDD:
        return self.sources.empty()

    def textFile(self, paths: str, partitions: int) -> JavaRDD:
        return self.sources.lines(paths, partitions)

    def objectFile(self, paths: str, _partitions: int) -> JavaRDD:
        return self.sources.pickles(paths)

    def wholeTextFiles(self, paths: str, partitions: int) -> JavaRDD:
        return self.sources.whole_files(paths, partitions, text=True)

    def binaryFiles(self, paths: str, partitions: int) -> JavaRDD:
        return self.sources.whole_files(paths, partitions, text=False)

    def binaryRecords(self, paths: str, length: int) -> JavaRDD:
        return self.sources.records(paths, length)

    def union(self, rdds: list[JavaRDD]) -> JavaRDD:
        return rdds[0].union(*rdds[1:])

    def broadcast(self, path: str) -> Broadcast:
        return Broadcast(self.driver, path)

    def setCheckpointDir(self, folder: str) -> None:
        self.checkpoint_folder = f"{absolute(folder)}/{uuid.uuid4()}"

    def getCheckpointDir(self) -> Option[str]:
        return Option(self.checkpoint_folder)

    def addFile(self, path: str, recursive: bool) -> None:
        folder = Path(path).absolute()
        if not folder.is_dir():
            return self._add(path, False)
        if not recursive:
            raise SparkError(f"Added file {path} is a directory and recursive is not turned on.")
        archive = (
            self.driver.folder / "scratch" / f"{uuid.uuid5(uuid.NAMESPACE_URL, str(folder))}.tar"
        )
        if not archive.exists():
            with tarfile.open(archive, "w", dereference=True) as tar:
                tar.add(folder, ".")
        return self._add(f"{archive}#{folder.name}", True)

    def addArchive(self, path: str) -> None:
        self._add(path, True)

    def _add(self, path: str, unpack: bool, is_new: bool = True) -> None:
        path = absolute(path)
        if is_new:
            self.driver.ask({"op": "distribute", "path": path, "unpack": unpack})
        self._added[f"file:{path}" if path.startswith("/") else path] = unpack

    def listFiles(self) -> list[str]:
        return [path for path, unpack in self._added.items() if not unpack]

    def listArchives(self) -> list[str]:
        return [path for path, unpack in self._added.items() if unpack]

    def getLocalProperty(self, key: str) -> str | None:
        return this_thread.properties.get(key)

    def setLocalProperty(self, key: str, value: str | None) -> None:
        this_thread.properties.pop(key, None)
        if value is not None:
            this_thread.properties[key] = value

    def getLocalProperties(self) -> Properties:
        return Properties(this_thread.properties)

    def setLocalProperties(self, properties: Properties) -> None:
        this_thread.properties = dict(properties)

    def setCallSite(self, site: str | None) -> None:
        self.setLocalProperty(_CALL_SITE, site)

    def call_site(self) -> str:
        return self.getLocalProperty(_CALL_SITE) or ""

    def setJobDescription(self, description: str | None) -> None:
        self.setLocalProperty("spark.job.description", description)

    def setInterruptOnCancel(self, interrupt: bool) -> None:
        self.setLocalProperty("spark.job.interruptOnCancel", str(interrupt).lower())

    def setJobGroup(self, group: str, description: str, interrupt: bool = False) -> None:
        self.setLocalProperty(GROUP, group)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interrupt)

    def getJobTags(self) -> set[str]:
        return _tags(this_thread.properties)

    def addJobTag(self, tag: str) -> None:
        if not tag or "," in tag:
            raise SparkError("Spark job tag cannot be empty or contain ','.")
        self.setLocalProperty(TAGS, ",".join(self.getJobTags() | {tag}))

    def removeJobTag(self, tag: str) -> None:
        self.setLocalProperty(TAGS, ",".join(self.getJobTags() - {tag}))

    def clearJobTags(self) -> None:
        self.setLocalProperty(TAGS, None)

    def cancelJobGroup(self, group: str) -> None:
        self.jobs.cancel(lambda job: job.properties.get(GROUP) == group)

    def cancelJobsWithTag(self, tag: str) -> None:
        self.jobs.cancel(lambda job: tag in _tags(job.properties))

    def cancelAllJobs(self) -> None:
        self.jobs.cancel(lambda _: True)


def _tags(properties: dict[str, str]) -> set[str]:
    return set(properties.get(TAGS, "").split(",")) - {""}


def _pools(conf: SparkConf) -> list[tuple[str, bool, int, int]]:
    """As in Spark, a value that is not valid counts as not given."""
    if not (path := conf.get("spark.scheduler.allocation.file", "").removeprefix("file://")):
        return []

    def number(pool: ElementTree.Element, tag: str, default: int) -> int:
        text = pool.findtext(tag, "").strip()
        return int(text) if text.isdecimal() else default

    return [
        (
            pool.get("name", ""),
            pool.findtext("schedulingMode", "").strip().upper() == "FAIR",
            number(pool, "minShare", 0),
            number(pool, "weight", 1),
        )
        for pool in ElementTree.parse(path).iter("pool")
    ]
