"""An RDD's lineage, and its plan as steps."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Callable

from pyspark import StorageLevel

from .. import stage, steps
from ..steps import Step
from .driver import SparkError
from .graph import parents_first
from .stand_in import Option, StandIn, getters

if TYPE_CHECKING:
    from .context import JavaSparkContext

# The number of partitions, and the identity of the function that placed the keys.
Partitioner = tuple[int, int]

_planning = threading.RLock()


class JavaRDD(StandIn):
    """Also the RDD and the JavaPairRDD behind it. Nothing is listed or planned until it is used."""

    def __init__(
        self,
        context: JavaSparkContext,
        kind: str,
        parents: Sequence[JavaRDD],
        count: Callable[..., int],
        build: Callable[..., Step],
    ) -> None:
        """`count` and `build` take each parent's number of partitions, and each parent's step."""
        super().__init__()
        self.context, self.parents = context, parents
        self.partitioner: Partitioner | None = None
        self.barrier: bool = any(parent.barrier for parent in parents)
        self._id, self._kind, self._count, self._build = next(context.rdd_ids), kind, count, build
        self._size: int | None = None
        self._name: str | None = None
        self._level = StorageLevel.NONE
        # A shuffle's or a checkpoint's step, and a cache's, are the same in every job.
        self._settles = False
        self._settled: Step | None = None
        self._cached: steps.Cached | None = None
        self._checkpoint: str | None = None
        self._local_checkpoint = False
        # Whether its cache is a complete local checkpoint, whose rows may not change.
        self._sealed = False
        # Whether its cache has been dropped because its rows changed. Eviction would repeat that.
        self._pinned = False
        # Where the last job on some of its partitions ended, and the revision of that job's input.
        self._read_until: tuple[int, int] | None = None

    def size(self) -> int:
        for rdd in parents_first(
            self, lambda ancestor: ancestor.parents if ancestor._size is None else ()
        ):
            if rdd._size is None:
                rdd._size = rdd._count(*(parent._size for parent in rdd.parents))
        return self._size or 0

    def plan(self) -> Step:
        planned: dict[JavaRDD, Step] = {}
        with _planning:
            for rdd in parents_first(
                self,
                lambda ancestor: () if ancestor._cached or ancestor._settled else ancestor.parents,
            ):
                if rdd._sealed and not rdd._cached:
                    raise SparkError(f"The local checkpoint {rdd.toString()} has been unpersisted")
                step = rdd._cached or rdd._settled or rdd._build(*map(planned.get, rdd.parents))
                self.context.check_partitions(step.partitions)
                if rdd._settles and not rdd._cached:
                    rdd._settled = step
                if rdd._level != StorageLevel.NONE and not rdd._cached:
                    cache = self.context.driver.handle({"op": "cache"})
                    evictable = not (rdd._level.useDisk or rdd._pinned)
                    step = rdd._cached = steps.Cached(step, cache, evictable)
                planned[rdd] = step
        return planned[self]

    def drop_caches(self) -> bool:
        """Forgets the caches in its lineage and all that came from them. False if it has none."""
        stale: set[JavaRDD] = set()
        with _planning:
            for rdd in parents_first(self, lambda child: () if child._sealed else child.parents):
                if rdd._sealed:
                    continue
                if any(parent in stale for parent in rdd.parents):
                    stale.add(rdd)
                    rdd._settled = None
                if rdd._cached:
                    stale.add(rdd)
                    rdd._pinned = True
                    rdd._release_cache()
        return bool(stale)

    def note_read(self, partitions: list[int], revision: int) -> None:
        """`take` and iterators read on from job to job. Fails if the input changed in between."""
        last, self._read_until = self._read_until, (partitions[-1] + 1, revision)
        if last and last[0] == partitions[0] and last[1] != revision:
            raise SparkError(
                "the earlier partitions were computed from output that was then lost, and "
                "computing that output again gave other rows; checkpoint the input"
            )

    def mapped(
        self, function: Callable[[], steps.Function], keeps_keys: bool, barrier: bool
    ) -> JavaRDD:
        rdd = JavaRDD(
            self.context,
            "PythonRDD",
            [self],
            int,
            lambda parent: steps.Mapped(parent, function(), barrier),
        )
        rdd.partitioner, rdd.barrier = (
            self.partitioner if keeps_keys else None,
            barrier or self.barrier,
        )
        return rdd

    def _shuffled(self, reduces: int, sink: stage.Sink) -> JavaRDD:
        self.context.check_partitions(reduces)
        jobs = self.context.jobs
        rdd = JavaRDD(
            self.context,
            "ShuffledRDD",
            [self],
            lambda _: reduces,
            lambda parent: jobs.shuffle(parent, sink, reduces),
        )
        rdd._settles, rdd.barrier = True, False
        return rdd

    def partitionBy(self, partitioner: Partitioner) -> JavaRDD:
        rdd = self._shuffled(partitioner[0], stage.by_key)
        rdd.partitioner = partitioner
        return rdd

    def coalesce(self, most: int, shuffle: bool) -> JavaRDD:
        if shuffle:
            return self._shuffled(most, stage.RoundRobin(most))

        driver = self.context.driver

        def build(parent: Step) -> Step:
            count = parent.partitions
            request = {"op": "coalesce", "from": count, "to": min(most, count)}
            ranges = driver.ask(request)[0]["value"]
            return steps.Concatenated([parent], [{0: (start, end)} for start, end in ranges])

        return JavaRDD(self.context, "CoalescedRDD", [self], lambda count: min(most, count), build)

    def union(self, *others: JavaRDD) -> JavaRDD:
        rdds = [self, *others]
        shared = self.partitioner
        if shared and all(rdd.partitioner == shared for rdd in others):
            pieces = [
                dict.fromkeys(range(len(rdds)), (partition, partition + 1))
                for partition in range(shared[0])
            ]
            rdd = JavaRDD(
                self.context,
                "PartitionerAwareUnionRDD",
                rdds,
                lambda *counts: counts[0],
                lambda *parents: steps.Concatenated(parents, pieces),
            )
            rdd.partitioner = shared
            return rdd
        return JavaRDD(self.context, "UnionRDD", rdds, lambda *counts: sum(counts), steps.Union)

    def zip(self, other: JavaRDD) -> JavaRDD:
        return JavaRDD(self.context, "ZippedPartitionsRDD2", [self, other], min, steps.Zipped)

    def cartesian(self, other: JavaRDD) -> JavaRDD:
        return JavaRDD(self.context, "CartesianRDD", [self, other], int.__mul__, steps.Product)

    def saveAsTextFile(self, path: str, codec: str | None = None) -> None:
        self.context.jobs.run(self, stage.as_lines, save=(path, codec))

    def saveAsObjectFile(self, path: str) -> None:
        self.context.jobs.run(self, stage.as_pickles, save=(path, None))

    def persist(self, level: StorageLevel) -> None:
        if self._level not in (StorageLevel.NONE, level):
            raise SparkError(
                "Cannot change storage level of an RDD after it was already assigned a level"
            )
        self._level = level

    def unpersist(self, _blocking: bool = False) -> None:
        self._level = StorageLevel.NONE
        self._release_cache()

    def _release_cache(self) -> None:
        cached, self._cached = self._cached, None
        if cached:
            self.context.driver.ask({"op": "release", "id": cached.cache})

    def getStorageLevel(self) -> SimpleNamespace:
        return getters(**vars(self._level))

    def checkpoint(self) -> None:
        if self.context.checkpoint_folder is None:
            raise SparkError("Checkpoint directory has not been set in the SparkContext")
        if not (self._checkpoint or self._local_checkpoint):
            self.context.awaiting_checkpoint.add(self)

    def write_checkpoints(self) -> None:
        """Saves the nearest RDDs in its lineage that await that, and cuts their own lineage."""
        if not (waiting := self.context.awaiting_checkpoint):
            return
        lineage = parents_first(
            self, lambda ancestor: () if ancestor in waiting else ancestor.parents
        )
        for rdd in [ancestor for ancestor in lineage if ancestor in waiting]:
            waiting.discard(rdd)
            if rdd._local_checkpoint:
                rdd._seal()
                continue
            path = f"{self.context.checkpoint_folder}/rdd-{rdd._id}"
            self.context.jobs.run(rdd, stage.as_frames, save=(path, None))
            width, files = rdd.plan().width, self.context.sources.files(path)
            # Past five digits, names sort by length first.
            files.sort(key=lambda extent: len(extent[0]))
            rdd.size()
            rdd._settled, rdd._checkpoint, rdd.parents = (
                steps.Files([[extent] for extent in files]),
                path,
                [],
            )
            rdd._settled.width = width
            # Its cache stands for the old lineage.
            rdd._cached = None

    def localCheckpoint(self) -> None:
        """The lineage stays, so that lost rows come back if they are computed the same again."""
        if self._checkpoint or self._sealed:
            return
        self._local_checkpoint, self._level = True, StorageLevel.MEMORY_AND_DISK
        if self._cached:
            self._cached.evictable = False
        self.context.awaiting_checkpoint.add(self)

    def _seal(self) -> None:
        """Computes the partitions that the job has left out, and lets none change from then on."""
        while isinstance(cached := self.plan(), steps.Cached):
            request = {"op": "seal", "id": cached.cache, "partitions": cached.partitions}
            if not (missing := self.context.driver.ask(request)[0]["value"]):
                self._sealed = True
                return
            self.context.jobs.run(self, stage.only_cached, missing)

    def isLocallyCheckpointed(self) -> bool:
        return self._local_checkpoint

    def isCheckpointed(self) -> bool:
        return self._checkpoint is not None or self._sealed

    def getCheckpointFile(self) -> Option[str]:
        return Option(self._checkpoint)

    def cleanShuffleDependencies(self, _blocking: bool) -> None:
        with _planning:
            for rdd in parents_first(self, lambda ancestor: ancestor.parents):
                if rdd._settles and not rdd._checkpoint:
                    rdd._settled = None

    def toDebugString(self) -> str:
        lineage = reversed(parents_first(self, lambda ancestor: ancestor.parents))
        return f"({self.size()}) " + "\n |  ".join(f"{rdd.toString()} []" for rdd in lineage)

    def toString(self) -> str:
        return f"{self._name or ''} {self._kind}[{self._id}]".lstrip()

    def id(self) -> int:
        return self._id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> None:
        self._name = name

    def isBarrier(self) -> bool:
        return self.barrier

    def getResourceProfile(self) -> None:
        return None

    def _itself(self, *_: object) -> JavaRDD:
        return self

    # `map` is called only to turn bytes into Java's strings before they are saved.
    rdd = asJavaRDD = asJavaPairRDD = partitions = map = _itself
