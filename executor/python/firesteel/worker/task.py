"""Runs tasks one after another, and asks the executor for what their steps read and write."""

from __future__ import annotations

import contextlib
import importlib
import os
import pickle
import struct
import sys
import threading
import traceback
import zlib
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import BinaryIO, Callable, ClassVar, Optional

from pyspark import BarrierTaskContext, Broadcast, SparkFiles, TaskContext, taskcontext
from pyspark.accumulators import _accumulatorRegistry
from pyspark.core import broadcast
from pyspark.core.broadcast import _broadcastRegistry
from pyspark.errors import PySparkException

from .. import frames
from ..stage import Stage
from ..steps import Extent
from ..wire import Connection, Header
from .memory import measure_live_memory

# The length of a cached block's frames, and the checksum of those and its updates.
_TRAILER = struct.Struct("<QI")

# What was added to an accumulator, and the cached block that it was added in, if any.
Update = tuple[Optional[tuple[int, int]], int, object]

# The scheduler repeats 8 KiB of a message, and a traceback's end says the most.
_TRACEBACK_BYTES = 7000


def serve(folder: str) -> None:
    files = Path(folder, "files")
    SparkFiles._root_directory, SparkFiles._is_running_on_worker = str(files), True
    sys.path.insert(1, str(files))
    taskcontext._load_from_socket = _gather
    broadcast._from_id = _find_broadcast
    measure_live_memory()
    connection = Connection(folder)
    connection.send({"pid": os.getpid()})
    while True:
        launch, code = connection.receive()
        try:
            if code:
                stage = _load(code, files)
            Task(connection, launch, stage).run()
        except BaseException as error:
            connection.send({"op": "failed", **_describe(error)})


def _load(code: bytes, files: Path) -> Stage:
    if code.startswith(b"{"):
        from .operator import load

        stage = load(code)
    else:
        stage = pickle.loads(code)
    version = "{}.{}".format(*sys.version_info)
    if version != stage.python_version:
        raise RuntimeError(
            f"the workers run Python {version} and the driver {stage.python_version}"
        )
    os.environ.update(stage.environment)
    sys.path[1:1] = [path for name in stage.includes if (path := str(files / name)) not in sys.path]
    importlib.invalidate_caches()
    used = {blob for step in stage.steps for blob in step.blobs}
    for blob in set(_broadcastRegistry) - used:
        del _broadcastRegistry[blob]
    return stage


def _find_broadcast(blob: int) -> Broadcast:
    return _broadcastRegistry.setdefault(blob, _Broadcast(path=blob))


def _describe(error: BaseException) -> dict[str, str | None]:
    report = traceback.TracebackException.from_exception(error)
    ours = str(Path(__file__).parents[1])
    user_frames = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    report.stack[:] = user_frames or report.stack[-1:]
    text = "".join(report.format()).encode(errors="replace")
    if len(text) > _TRACEBACK_BYTES:
        text = text[: _TRACEBACK_BYTES // 2] + b"\n...\n" + text[-_TRACEBACK_BYTES // 2 :]
    exception = "".join(report.format_exception_only()).strip()
    return {
        "message": "\n" + text.decode(errors="replace"),
        "exception": exception.encode(errors="replace").decode(),
        "condition": error.getCondition() if isinstance(error, PySparkException) else None,
    }


def _gather(_place: object, _secret: object, _kind: int, message: str | None = None) -> object:
    return Task.current.ask({"op": "gather", "message": message or ""})[0]["messages"]


class _Broadcast(Broadcast):  # type: ignore[misc]
    """Its path is its blob, which is fetched when the value is first used."""

    def load_from_path(self, path: int) -> object:
        with Task.current.open_blob(path, 0) as file:
            return self.load(file)


class Task:
    current: ClassVar[Task]

    def __init__(self, connection: Connection, launch: Header, stage: Stage) -> None:
        self.partition: int = launch["partition"]
        self._connection, self._launch, self._stage = connection, launch, stage
        # `pipe` reads its input on a second thread.
        self._turn = threading.Lock()
        self._cursors = count()
        self._updates: list[Update] = []

    def run(self) -> None:
        Task.current = self
        TaskContext._setTaskContext(self._context())
        _accumulatorRegistry.clear()
        self._stage.sink(self, self._stage.steps[-1])
        updates = self._updates + _registered_updates(None)
        self.tell({"op": "done"}, b"".join(frames.join([pickle.dumps(updates)] if updates else [])))

    def _context(self) -> TaskContext:
        launch, stage = self._launch, self._stage
        context = object.__new__(BarrierTaskContext if launch["addresses"] else TaskContext)
        context._stageId, context._partitionId = launch["stage"], launch["task"]
        context._attemptNumber, context._taskAttemptId = launch["number"], launch["attempt"]
        context._cpus, context._cpuAmount, context._resources = stage.cpus, Decimal(stage.cpus), {}
        context._localProperties = stage.properties
        if launch["addresses"]:
            context._localProperties = {
                **stage.properties,
                "addresses": ",".join(launch["addresses"]),
            }
            # PySpark only checks that these are set. The name differs between its releases.
            context._conn_info = context._port = context._secret = 0
        return context

    def tell(self, request: Header, body: bytes = b"") -> None:
        with self._turn:
            self._connection.send(request, body)

    def ask(self, request: Header) -> tuple[Header, bytes]:
        with self._turn:
            self._connection.send(request)
            return self._connection.receive()

    def output(self, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            self.tell({"op": "output"}, chunk)

    def write_blocks(self, blocks: Mapping[int, bytearray]) -> None:
        pieces = [(reduce, len(block)) for reduce, block in blocks.items()]
        self.tell({"op": "blocks", "pieces": pieces}, b"".join(blocks.values()))

    def deal(self, reduces: int, lengths: list[int], elements: bytes) -> None:
        """Adds elements of these lengths to the map output, one to each partition in turn."""
        self.tell({"op": "deal", "reduces": reduces, "lengths": lengths}, elements)

    def read_shuffle(self, shuffle: int, maps: int, reduce: int) -> Iterator[bytes]:
        return self._read(
            {"op": "open_shuffle", "shuffle": shuffle, "maps": maps, "reduce": reduce}
        )

    def read_file(self, extent: Extent, text: bool = False) -> Iterator[bytes]:
        fields = dict(zip(["file", "size", "start", "end"], extent))
        return self._read({"op": "open_file", "extent": {**fields, "text": text}})

    def read_input(self) -> Iterator[bytes]:
        return filter(None, self._read({"op": "open_input"}))

    def read_query(self, query: int, code: bytes, partition: int) -> Iterator[bytes]:
        opening = {"op": "open_query", "query": query, "partition": partition}
        return filter(None, self._read(opening, code))

    def _read(self, opening: Header, body: bytes = b"") -> Iterator[bytes]:
        cursor, more = next(self._cursors), True
        self.tell({**opening, "cursor": cursor}, body)
        while more:
            answer, chunk = self.ask({"op": "read", "cursor": cursor})
            more = answer["more"]
            yield chunk

    def _open(self, op: str, dataset: int, partition: int) -> tuple[BinaryIO, Header]:
        """Asks again if another task has had the file evicted in between."""
        while True:
            answer, _ = self.ask({"op": op, "dataset": dataset, "partition": partition})
            with contextlib.suppress(FileNotFoundError):
                return Path(answer["path"]).open("r+b"), answer

    def open_blob(self, blob: int, partition: int) -> BinaryIO:
        return self._open("blob", blob, partition)[0]

    def read_cached(
        self, cache: int, partition: int, evictable: bool, compute: Callable[[], Iterable[bytes]]
    ) -> Iterator[bytes]:
        """A block is its frames, the updates of accumulators that made it, and a trailer.

        Every reader reports those updates and the driver counts them once, so they stay exact if
        the block is lost, or if the attempt that made it fails later.
        """
        file, answer = self._open("cached", cache, partition)
        while not (answer["found"] or self._fill(file, (cache, partition), evictable, compute)):
            file.close()
            file, answer = self._open("cached", cache, partition)
        with file:
            left = file.seek(_verified_length(file))
            self._updates += pickle.load(file)
            file.seek(0)
            while chunk := file.read(min(left, frames.CHUNK_BYTES)):
                left -= len(chunk)
                yield chunk

    def _fill(
        self,
        file: BinaryIO,
        block: tuple[int, int],
        evictable: bool,
        compute: Callable[[], Iterable[bytes]],
    ) -> bool:
        """Computes a block into its file. False if another task's, with other rows, came first."""
        checksum = 0

        def write() -> None:
            nonlocal checksum
            for chunk in compute():
                checksum = zlib.crc32(chunk, checksum)
                file.write(chunk)

        updates = self._isolated(block, write)
        fingerprint = (file.tell() & 0xFFFFFFFF) << 32 | checksum
        file.write(updates + _TRAILER.pack(file.tell(), zlib.crc32(updates, checksum)))
        file.flush()
        request = {"op": "keep", "dataset": block[0], "partition": block[1]}
        answer, _ = self.ask({**request, "fingerprint": fingerprint, "evictable": evictable})
        return not answer["superseded"]

    def _isolated(self, block: tuple[int, int], work: Callable[[], None]) -> bytes:
        """What `work` adds to accumulators, as a pickle, apart from what the task has added."""
        outer = dict(_accumulatorRegistry), self._updates
        _accumulatorRegistry.clear()
        self._updates = []
        work()
        updates = self._updates + _registered_updates(block)
        _accumulatorRegistry.clear()
        _accumulatorRegistry.update(outer[0])
        self._updates = outer[1]
        return pickle.dumps(updates)


def _verified_length(block: BinaryIO) -> int:
    """The bytes of a cached block's frames. A damaged block is removed, and fails the task."""
    left, found = block.seek(0, os.SEEK_END) - _TRAILER.size, 0
    block.seek(0)
    while left > 0 and (chunk := block.read(min(left, frames.CHUNK_BYTES))):
        left, found = left - len(chunk), zlib.crc32(chunk, found)
    length, checksum = (0, None) if left else _TRAILER.unpack(block.read())
    if checksum != found:
        Path(block.name).unlink(missing_ok=True)
        raise OSError(f"the cached partition {block.name} is damaged")
    return int(length)


def _registered_updates(block: tuple[int, int] | None) -> list[Update]:
    return [
        (block, number, accumulator._value) for number, accumulator in _accumulatorRegistry.items()
    ]
