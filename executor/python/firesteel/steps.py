"""The steps of a stage. The bridge plans them, and a worker computes their partitions.

A partition can be had as chunks, as frames or as objects. Each step makes whichever is natural to
it, so rows that pass from one function to the next are not pickled on the way.
"""

from __future__ import annotations

import io
import pickle
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, zip_longest
from typing import TYPE_CHECKING, Any

from pyspark.serializers import Serializer, UTF8Deserializer

from . import frames, sequence_file

if TYPE_CHECKING:
    from .worker.task import Task

# The range of a parent that each partition reads. Empty means the partition of the same number.
Ranges = list[tuple[int, int]]
# A file as the driver listed it, its size, and a range of its bytes.
Extent = tuple[dict[str, Any], int, int, int]


class Step:
    """A subclass gives `chunks` or `frames`."""

    partitions = 0
    parents: Sequence[Step] = ()
    # The frames in each element: two where a partition holds pairs.
    width = 1
    barrier = False
    # Whether it runs the program's own code, and whether its rows depend on its input's order.
    calls_python = False
    order_sensitive = False
    shuffle: int | None = None
    query: int | None = None
    cache: int | None = None
    # Its broadcasts, or its collection.
    blobs: Sequence[int] = ()

    def reads(self, parent: int) -> Ranges | int:
        """A number is where the parent's partitions start among this step's."""
        return []

    def input_bytes(self) -> list[int]:
        return []

    def chunks(self, task: Task, partition: int) -> Iterator[bytes]:
        return frames.join(self.frames(task, partition))

    def frames(self, task: Task, partition: int) -> Iterator[bytes]:
        return frames.split(self.chunks(task, partition))

    def objects(self, task: Task, partition: int, reader: Serializer) -> Iterator[object]:
        return iter(reader.load_stream(frames.as_file(self.chunks(task, partition))))

    def elements(self, task: Task, partition: int) -> Iterator[tuple[bytes, ...]]:
        return zip(*[self.frames(task, partition)] * self.width)


class Inline(Step):
    def __init__(self, slices: list[bytes]) -> None:
        self.slices, self.partitions = slices, len(slices)

    def chunks(self, task: Task, partition: int) -> Iterator[bytes]:
        return iter([self.slices[partition]])


class FromDriver(Step):
    def __init__(self, blob: int, sizes: list[int]) -> None:
        self.blobs, self.sizes, self.partitions = [blob], sizes, len(sizes)

    def input_bytes(self) -> list[int]:
        return self.sizes

    def chunks(self, task: Task, partition: int) -> Iterator[bytes]:
        with task.open_blob(self.blobs[0], partition) as file:
            yield from iter(lambda: file.read(frames.CHUNK_BYTES), b"")


class Files(Step):
    """Files that hold frames. Subclasses read other kinds."""

    def __init__(self, groups: list[list[Extent]]) -> None:
        self.groups, self.partitions = groups, len(groups)

    def input_bytes(self) -> list[int]:
        return [sum(end - start for _, _, start, end in group) for group in self.groups]

    def read(self, task: Task, extent: Extent) -> Iterator[bytes]:
        return frames.split(task.read_file(extent))

    def frames(self, task: Task, partition: int) -> Iterator[bytes]:
        return chain.from_iterable(self.read(task, extent) for extent in self.groups[partition])


class Lines(Files):
    def read(self, task: Task, extent: Extent) -> Iterator[bytes]:
        lines = self._lines(task, extent)
        return (line.encode() for line in lines)

    def objects(self, task: Task, partition: int, reader: Serializer) -> Iterator[object]:
        if reader != UTF8Deserializer():
            return super().objects(task, partition, reader)
        group = self.groups[partition]
        return chain.from_iterable(self._lines(task, extent) for extent in group)

    def _lines(self, task: Task, extent: Extent) -> Iterator[str]:
        content = frames.as_file(task.read_file(extent, text=True))
        text = io.TextIOWrapper(content, "utf-8" if extent[2] else "utf-8-sig", "replace")
        blocks = iter(lambda: text.read(frames.CHUNK_BYTES) + text.readline(), "")
        return chain.from_iterable(block.removesuffix("\n").split("\n") for block in blocks)


class WholeFiles(Files):
    width = 2

    def __init__(self, groups: list[list[Extent]], text: bool) -> None:
        super().__init__(groups)
        self.text = text

    def read(self, task: Task, extent: Extent) -> Iterator[bytes]:
        content = b"".join(task.read_file(extent, self.text))
        path = extent[0]["location"]
        yield (f"file:{path}" if path.startswith("/") else path).encode()
        yield content.decode(errors="replace").encode() if self.text else content


class Records(Files):
    def __init__(self, groups: list[list[Extent]], length: int) -> None:
        super().__init__(groups)
        self.length = length

    def read(self, task: Task, extent: Extent) -> Iterator[bytes]:
        content = frames.as_file(task.read_file(extent))
        return iter(lambda: content.read(self.length), b"")


class Pickles(Files):
    def read(self, task: Task, extent: Extent) -> Iterator[bytes]:
        return sequence_file.decode(frames.as_file(task.read_file(extent)), extent[0]["location"])


class Shuffled(Step):
    def __init__(self, shuffle: int, maps: int, reduces: int, width: int) -> None:
        self.shuffle: int = shuffle
        self.maps, self.partitions, self.width = maps, reduces, width

    def chunks(self, task: Task, partition: int) -> Iterator[bytes]:
        return task.read_shuffle(self.shuffle, self.maps, partition)


class Cached(Step):
    def __init__(self, parent: Step, cache: int, evictable: bool) -> None:
        self.parents, self.partitions, self.width = [parent], parent.partitions, parent.width
        self.cache: int = cache
        self.evictable = evictable

    def chunks(self, task: Task, partition: int) -> Iterator[bytes]:
        def compute() -> Iterator[bytes]:
            return self.parents[0].chunks(task, partition)

        return task.read_cached(self.cache, partition, self.evictable, compute)


@dataclass(frozen=True)
class Function:
    # PySpark's pickle of the function, a profiler, and the serializers of its input and output.
    command: bytes
    broadcasts: Sequence[int]


class Mapped(Step):
    calls_python = True

    def __init__(self, parent: Step, function: Function, barrier: bool) -> None:
        self.parents, self.partitions, self.barrier = [parent], parent.partitions, barrier
        self.command, self.blobs = function.command, function.broadcasts

    def _apply(self, task: Task, partition: int) -> tuple[Iterable[object], Serializer]:
        # Each task gets its own copy of whatever the function holds.
        function, _, reader, writer = pickle.loads(self.command)
        return function(partition, self.parents[0].objects(task, partition, reader)), writer

    def frames(self, task: Task, partition: int) -> Iterator[bytes]:
        objects, writer = self._apply(task, partition)
        return frames.serialize(writer, objects)

    def objects(self, task: Task, partition: int, reader: Serializer) -> Iterator[object]:
        objects, writer = self._apply(task, partition)
        if reader != writer:
            content = frames.as_file(frames.join(frames.serialize(writer, objects)))
            objects = reader.load_stream(content)
        return iter(objects)


class Concatenated(Step):
    """Each partition is a range of partitions of each parent, as in a coalesce."""

    def __init__(self, parents: Sequence[Step], pieces: list[dict[int, tuple[int, int]]]) -> None:
        self.parents, self.pieces, self.partitions = parents, pieces, len(pieces)
        self.width = max((parent.width for parent in parents), default=1)

    def reads(self, parent: int) -> Ranges:
        return [piece.get(parent, (0, 0)) for piece in self.pieces]

    def _inputs(self, partition: int) -> Iterator[tuple[Step, int]]:
        pieces = self.pieces[partition].items()
        return ((self.parents[parent], index) for parent, span in pieces for index in range(*span))

    def frames(self, task: Task, partition: int) -> Iterator[bytes]:
        return chain.from_iterable(
            step.frames(task, index) for step, index in self._inputs(partition)
        )

    def objects(self, task: Task, partition: int, reader: Serializer) -> Iterator[object]:
        inputs = self._inputs(partition)
        return chain.from_iterable(step.objects(task, index, reader) for step, index in inputs)


class Union(Step):
    """The partitions of one parent after another."""

    def __init__(self, *parents: Step) -> None:
        self.starts = [0, *accumulate(parent.partitions for parent in parents)]
        self.parents, self.partitions = parents, self.starts[-1]
        self.width = max(parent.width for parent in parents)

    def reads(self, parent: int) -> int:
        return self.starts[parent]

    def _input(self, partition: int) -> tuple[Step, int]:
        parent = bisect_right(self.starts, partition) - 1
        return self.parents[parent], partition - self.starts[parent]

    def frames(self, task: Task, partition: int) -> Iterator[bytes]:
        step, index = self._input(partition)
        return step.frames(task, index)

    def objects(self, task: Task, partition: int, reader: Serializer) -> Iterator[object]:
        step, index = self._input(partition)
        return step.objects(task, index, reader)


class Zipped(Step):
    order_sensitive = True

    def __init__(self, left: Step, right: Step) -> None:
        self.parents, self.partitions = [left, right], left.partitions
        self.width = left.width + right.width

    def frames(self, task: Task, partition: int) -> Iterator[bytes]:
        for left, right in zip_longest(*(side.elements(task, partition) for side in self.parents)):
            if left is None or right is None:
                raise ValueError("Can only zip RDDs with same number of elements in each partition")
            yield from left + right


class Product(Step):
    def __init__(self, left: Step, right: Step) -> None:
        self.parents, self.partitions = [left, right], left.partitions * right.partitions
        self.width = left.width + right.width

    def reads(self, parent: int) -> Ranges:
        indices = (self._pair(partition)[parent] for partition in range(self.partitions))
        return [(index, index + 1) for index in indices]

    def _pair(self, partition: int) -> tuple[int, int]:
        return divmod(partition, self.parents[1].partitions)

    def frames(self, task: Task, partition: int) -> Iterator[bytes]:
        (left, right), (left_index, right_index) = self.parents, self._pair(partition)
        for first in left.elements(task, left_index):
            for second in right.elements(task, right_index):
                yield from first + second
