"""Puts the bridge where PySpark looks for its JVM."""

from __future__ import annotations

import functools
import io
import os
import sys
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Callable

import pyspark
from py4j.clientserver import ClientServer
from pyspark import RDD, SparkContext
from pyspark.serializers import Serializer

from ..steps import Function
from . import session
from .conf import SparkConf
from .context import Broadcast, JavaSparkContext
from .driver import Driver
from .rdd import JavaRDD
from .session import SparkSession
from .stand_in import Missing, StandIn, getters


class Namespace(Missing):
    def __init__(self, path: str, members: dict[str, object]) -> None:
        super().__init__(path)
        vars(self).update(members)


class PythonRDD(StandIn):
    """A result is the frames themselves, in place of a socket to read them from."""

    def __call__(  # type: ignore[override]
        self, parent: JavaRDD, function: Callable[[], Function], keeps_keys: bool, barrier: bool
    ) -> JavaRDD:
        return parent.mapped(function, keeps_keys, barrier)

    def readRDDFromFile(self, context: JavaSparkContext, path: str, slices: int) -> JavaRDD:
        return context.sources.collection(path, slices)

    def collectAndServe(self, rdd: JavaRDD) -> bytes:
        return rdd.context.jobs.run(rdd)

    def collectAndServeWithJobGroup(
        self, rdd: JavaRDD, group: str, description: str, interrupt: bool
    ) -> bytes:
        rdd.context.setJobGroup(group, description, interrupt)
        return self.collectAndServe(rdd)

    def runJob(self, context: JavaSparkContext, rdd: JavaRDD, partitions: Sequence[int]) -> bytes:
        return context.jobs.run(rdd, partitions=partitions)

    def toLocalIteratorAndServe(self, rdd: JavaRDD, _prefetch: bool) -> Iterator[bytes]:
        return (
            rdd.context.jobs.run(rdd, partitions=[partition]) for partition in range(rdd.size())
        )

    def valueOfPair(self, rdd: JavaRDD) -> JavaRDD:
        return rdd

    def setupBroadcast(self, path: str) -> str:
        return path


class Approximations:
    """Gives exact answers, however long they take."""

    def __init__(self, rdd: RDD) -> None:
        self._rdd = rdd

    def rdd(self) -> Approximations:
        return self

    def countApproxDistinct(self, _deviation: float) -> int:
        return int(self._rdd.distinct().count())

    def sumApprox(self, _timeout: int, _confidence: float) -> SimpleNamespace:
        return self._exactly(self._rdd.sum())

    def meanApprox(self, _timeout: int, _confidence: float) -> SimpleNamespace:
        return self._exactly(self._rdd.mean())

    def _exactly(self, value: float) -> SimpleNamespace:
        exact = getters(mean=value, low=value, high=value, confidence=1.0)
        return getters(initialValue=exact, getFinalValue=exact)


class Gateway(ClientServer):  # type: ignore[misc]
    """Its base class tells PySpark that each thread has local properties of its own."""

    gateway_parameters = SimpleNamespace(auth_token="")

    def __init__(self, jvm: Namespace) -> None:
        self.jvm = jvm

    def new_array(self, _element: object, length: int) -> list[None]:
        return [None] * length


def _function(command: bytearray, *details: object) -> Callable[[], Function]:
    broadcasts: list[Broadcast] = details[4]  # type: ignore[assignment]
    # Asking for the ids at each use finds a broadcast that has been destroyed.
    return lambda: Function(bytes(command), [broadcast.id() for broadcast in broadcasts])


def _jvm(driver: Driver, submitted: dict[str, str]) -> Namespace:
    properties = {
        **submitted,
        "SPARK_SUBMIT": "true",
        "java.io.tmpdir": str(driver.folder / "scratch"),
    }
    scratch = getters(getAbsolutePath=properties["java.io.tmpdir"])
    classes: dict[str, dict[str, object]] = {
        "JavaDoubleRDD": {"fromRDD": lambda rdd: rdd},
        "PythonUtils": {
            "getBroadcastThreshold": lambda _: sys.maxsize,
            "getPythonAuthSocketTimeout": lambda _: 15,
            "getSparkBufferSize": lambda _: 65536,
            "isEncryptionEnabled": lambda _: False,
        },
        "java.lang.Class": {"forName": str},
        "java.lang.System": {"getProperty": properties.get, "setProperty": properties.__setitem__},
        "org.apache.spark.SparkFiles": {"getRootDirectory": lambda: str(driver.folder / "files")},
        "org.apache.spark.sql.classic.SparkSession$": {"MODULE$": SparkSession},
        "org.apache.spark.util.Utils": {"getLocalDir": str, "createTempDir": lambda *_: scratch},
        "scala.jdk.javaapi.CollectionConverters": {"asJava": list},
    }

    def conf(with_defaults: bool) -> SparkConf:
        defaults = {key: value for key, value in properties.items() if key.startswith("spark.")}
        return SparkConf({**submitted, **defaults} if with_defaults else {})

    constructors = {
        "BytesToString": object,
        "JavaSparkContext": functools.partial(JavaSparkContext, driver, submitted),
        "PairwiseRDD": lambda rdd: rdd,
        "PythonAccumulatorV2": lambda *_: None,
        "PythonPartitioner": lambda count, function: (count, function),
        "PythonRDD": PythonRDD(),
        "SimplePythonFunction": _function,
        "SparkConf": conf,
        "java.util.HashMap": dict,
        "org.apache.spark.sql.classic.SparkSession": SparkSession,
        "org.apache.spark.storage.StorageLevel": pyspark.StorageLevel,
    }
    statics = {name: Namespace(name, members) for name, members in classes.items()}
    return Namespace("sc._jvm", {**statics, **constructors})


class _Rows:
    """A job's result. PySpark iterates over it up to 4.1, and enters it from 4.2."""

    def __init__(self, frames: bytes, reader: Serializer) -> None:
        self._rows: Iterator[object] = iter(reader.load_stream(io.BytesIO(frames)))

    def __iter__(self) -> Iterator[object]:
        return self._rows

    __enter__ = __iter__

    def __exit__(self, *_: object) -> None:
        pass


def _iterate(partitions: Iterator[bytes], reader: Serializer) -> Iterator[object]:
    return (row for partition in partitions for row in _Rows(partition, reader))


def install(driver: Driver, submitted: dict[str, str]) -> None:
    SparkContext._jvm = _jvm(driver, submitted)
    SparkContext._gateway = Gateway(SparkContext._jvm)
    no_server = SimpleNamespace(server_address=(os.devnull, 0), shutdown=lambda: None)
    pyspark.accumulators._start_update_server = lambda *_: no_server
    pyspark.core.rdd._load_from_socket = pyspark.core.context._load_from_socket = _Rows
    pyspark.core.rdd._local_iterator_from_socket = _iterate
    pyspark.core.context.is_instance_of = lambda *_: True
    session.install()
    RDD._to_java_object_rdd = lambda rdd: Approximations(rdd)
