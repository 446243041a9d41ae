"""The RDDs that have no parent: a program's collections, and files cut as Hadoop cuts them."""

from __future__ import annotations

import os
import re
from functools import cache
from itertools import accumulate, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Callable

from .. import frames, steps
from ..steps import Extent, Step
from .driver import SparkError
from .rdd import JavaRDD

if TYPE_CHECKING:
    from .context import JavaSparkContext

# A collection up to this size travels with its stage's code.
_INLINE_BYTES = 256 << 10
_MAX_SPLIT_BYTES = 32 << 20
# A file's last split may be this much larger than the others.
_SPLIT_SLOP = 1.1


def absolute(path: str) -> str:
    """The program may have changed its working folder, so Firesteel's does not count."""
    return path if re.match(r"\w+:/", path) else str(Path.cwd() / path)


class Sources:
    def __init__(self, context: JavaSparkContext) -> None:
        self._context = context

    def _rdd(self, kind: str, make: Callable[[], Step], name: str | None = None) -> JavaRDD:
        make = cache(make)
        rdd = JavaRDD(self._context, kind, [], lambda: make().partitions, make)
        if name:
            rdd.setName(name)
        return rdd

    def empty(self) -> JavaRDD:
        return self._rdd("EmptyRDD", lambda: steps.Inline([]))

    def collection(self, path: str, slices: int) -> JavaRDD:
        """`path` holds frames, and is removed once this returns."""
        if slices < 1:
            raise SparkError("Positive number of partitions required")
        self._context.check_partitions(slices)
        with Path(path).open("rb") as file:
            starts = [0]
            while length := file.read(frames.LENGTH.size):
                starts.append(file.seek(frames.LENGTH.unpack(length)[0], os.SEEK_CUR))
            ends = [starts[index * (len(starts) - 1) // slices] for index in range(slices + 1)]
            sizes = [end - start for start, end in zip(ends, ends[1:])]
            file.seek(0)
            step: Step
            if ends[-1] <= _INLINE_BYTES:
                step = steps.Inline([file.read(size) for size in sizes])
            else:
                request = {"op": "blob", "path": path, "ranges": list(zip(ends, ends[1:]))}
                step = steps.FromDriver(self._context.driver.handle(request), sizes)
        return self._rdd("ParallelCollectionRDD", lambda: step)

    def files(self, paths: str) -> list[Extent]:
        """Commas outside braces separate paths."""
        each = [absolute(path) for path in re.split(r",(?![^{]*\})", paths)]
        request = {"op": "list", "paths": each, "storage": self._context.storage()}
        found = self._context.driver.ask(request)[0]["value"]
        return [(file, file["size"], 0, file["size"]) for file in found]

    def _splits(self, paths: str, wanted: int, unit: int = 1) -> list[list[Extent]]:
        files = self.files(paths)
        goal = min(sum(size for _, size, _, _ in files) // max(wanted, 1), _MAX_SPLIT_BYTES)
        step = max(goal - goal % unit, unit)
        cut = (size for file, size, _, _ in files if not file["compressed"])
        self._context.check_partitions(sum(size // step for size in cut))
        splits = []
        for file, size, start, _ in files:
            if size % unit:
                path = file["location"]
                raise SparkError(f"{path} has {size} bytes, which is no multiple of {unit}")
            while size - start > _SPLIT_SLOP * step and not file["compressed"]:
                splits.append([(file, size, start, start + step)])
                start += step
            if start < size:
                splits.append([(file, size, start, size)])
        return splits

    def lines(self, paths: str, wanted: int) -> JavaRDD:
        return self._rdd("HadoopRDD", lambda: steps.Lines(self._splits(paths, wanted)), paths)

    def records(self, paths: str, length: int) -> JavaRDD:
        if length < 1:
            raise SparkError("A record must have at least one byte")
        return self._rdd(
            "NewHadoopRDD", lambda: steps.Records(self._splits(paths, 1, length), length), paths
        )

    def pickles(self, paths: str) -> JavaRDD:
        return self._rdd(
            "HadoopRDD",
            lambda: steps.Pickles([[extent] for extent in self.files(paths) if extent[1]]),
            paths,
        )

    def whole_files(self, paths: str, wanted: int, text: bool) -> JavaRDD:
        def make() -> Step:
            files = self.files(paths)
            starts = list(accumulate((size for _, size, _, _ in files), initial=0))
            goal = max(1, min(-(-starts[-1] // max(wanted, 1)), _MAX_SPLIT_BYTES))
            groups = groupby(zip(starts, files), lambda placed: placed[0] // goal)
            return steps.WholeFiles([[file for _, file in group] for _, group in groups], text)

        return self._rdd("WholeTextFileRDD" if text else "BinaryFileRDD", make, paths)
