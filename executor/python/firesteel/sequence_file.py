"""The files of `saveAsPickleFile`: Hadoop sequence files whose values are Java's `byte[][]`."""

from __future__ import annotations

import io
import os
import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from .frames import LENGTH

_CLASSES = [b"org.apache.hadoop.io.NullWritable", b"org.apache.hadoop.io.BytesWritable"]
# Version 6, the key's and the value's class, no compression, and no metadata.
_HEADER = b"SEQ\x06" + b"".join(bytes([len(name)]) + name for name in _CLASSES) + bytes(6)
_SYNC_BYTES = 16
_SYNC_ESCAPE = -1
# How Java's serialisation starts the outer array, the first inner one, and each later one.
_OUTER = bytes.fromhex("aced0005 7572 0003 5b5b42 4bfd19156767db37 02 0000 7870")
_FIRST = bytes.fromhex("7572 0002 5b42 acf317f8060854e0 02 0000 7870")
_LATER = bytes.fromhex("7571 007e0002")


def encode(frames: Iterable[bytes]) -> Iterator[bytes]:
    yield _HEADER + os.urandom(_SYNC_BYTES)
    for frame in frames:
        value = _OUTER + LENGTH.pack(1) + _FIRST + LENGTH.pack(len(frame)) + frame
        yield struct.pack(">iii", LENGTH.size + len(value), 0, len(value)) + value


def decode(source: BinaryIO, name: str) -> Iterator[bytes]:
    def take(stream: BinaryIO, count: int, expected: bytes = b"") -> bytes:
        data = stream.read(count)
        if len(data) != count or not data.startswith(expected):
            raise ValueError(f"{name} is not a whole, uncompressed file of saveAsPickleFile")
        return data[len(expected) :]

    def number_after(stream: BinaryIO, prefix: bytes) -> int:
        return int(LENGTH.unpack(take(stream, len(prefix) + LENGTH.size, prefix))[0])

    take(source, len(_HEADER) + _SYNC_BYTES, _HEADER)
    while start := source.read(LENGTH.size):
        if number_after(io.BytesIO(start), b"") == _SYNC_ESCAPE:
            take(source, _SYNC_BYTES)
            continue
        value = io.BytesIO(take(source, number_after(source, LENGTH.pack(0))))
        for index in range(number_after(value, _OUTER)):
            yield take(value, number_after(value, _LATER if index else _FIRST))
