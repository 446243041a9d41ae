"""PySpark's form of a partition: frames, each of which is a length and that many bytes.

A stream of frames travels as chunks, which may be cut anywhere.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import BinaryIO, cast

from pyspark.serializers import AutoBatchedSerializer, BatchedSerializer, Serializer

CHUNK_BYTES = 1 << 20
LENGTH = struct.Struct(">i")


def serialize(serializer: Serializer, objects: Iterable[object]) -> Iterator[bytes]:
    """The frames that `serializer.dump_stream` would write."""
    if isinstance(serializer, AutoBatchedSerializer):
        return _growing_batches(serializer, iter(objects))
    if isinstance(serializer, BatchedSerializer):
        return map(serializer.serializer.dumps, serializer._batched(objects))
    return map(serializer.dumps, objects)


def _growing_batches(serializer: Serializer, objects: Iterator[object]) -> Iterator[bytes]:
    count = 1
    while batch := list(islice(objects, count)):
        frame = serializer.serializer.dumps(batch)
        yield frame
        if len(frame) < serializer.bestSize:
            count *= 2
        elif len(frame) > 10 * serializer.bestSize:
            count = max(1, count // 2)


def join(frames: Iterable[bytes]) -> Iterator[bytes]:
    return gather(LENGTH.pack(len(frame)) + frame for frame in frames)


def gather(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes in chunks that are worth a message each."""
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)


def split(chunks: Iterable[bytes]) -> Iterator[bytes]:
    source = as_file(chunks)
    while length := source.read(LENGTH.size):
        yield source.read(*LENGTH.unpack(length))


def as_file(chunks: Iterable[bytes]) -> BinaryIO:
    return cast(BinaryIO, io.BufferedReader(_Chunks(iter(chunks)), 64 << 10))


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count
