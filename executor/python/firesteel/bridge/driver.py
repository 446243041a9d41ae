"""Requests to the Firesteel process that runs this program."""

from __future__ import annotations

import contextlib
import logging
import pickle
import threading
from collections import deque
from pathlib import Path
from typing import Callable

from py4j.protocol import Py4JJavaError
from pyspark.accumulators import _accumulatorRegistry

from .. import frames
from ..wire import Connection, Header
from .stand_in import getters

# Takes the value and the body of a part of a long result, which comes before the answer.
OnPart = Callable[[Header, bytes], None]


class SparkError(Py4JJavaError):  # type: ignore[misc]
    """Programs expect what fails in Spark's driver to be a `Py4JJavaError`."""

    def __init__(self, message: str, parameters: dict[str, str] | None = None) -> None:
        Exception.__init__(self, message)
        self._parameters = parameters or {}
        self.errmsg = message
        self.java_exception = getters(getMessage=message, toString=message, getCause=None)

    def __str__(self) -> str:
        return str(self.errmsg)

    def getMessageParameters(self) -> dict[str, str]:
        return self._parameters


# Tracebacks and logs then show the name that users search for.
SparkError.__name__ = SparkError.__qualname__ = Py4JJavaError.__name__
SparkError.__module__ = Py4JJavaError.__module__


class Handle(int):
    """The id of a shuffle, a cache or a blob. Firesteel deletes that when the handle goes."""

    # What must outlive it, such as the steps that would compute it again.
    needs: object

    def __del__(self) -> None:
        # This may run inside any other code, so it takes no lock.
        _forgotten.append(int(self))

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


_forgotten: deque[int] = deque()


class Driver:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        # The archives of modules that it was submitted with. PySpark misses those with a `#name`.
        self.includes: list[str] = []
        self._idle: list[Connection] = []
        self._merging = threading.Lock()
        self._merged = 0
        self._counted: set[object] = set()

    def ask(
        self, request: Header, body: bytes = b"", on_part: OnPart | None = None
    ) -> tuple[Header, bytes]:
        """On return, accumulators hold the updates of every task that had ended."""
        answer, body = self._exchange(request, body, on_part)
        with self._merging:
            if self._merged < answer["updates"]:
                self._merge(*self._exchange({"op": "updates"}, b""))
        if "error" in answer:
            raise SparkError(answer["error"], answer["parameters"])
        return answer, body

    def handle(self, request: Header, body: bytes = b"") -> Handle:
        return Handle(self.ask(request, body)[0]["value"])

    def _exchange(
        self, request: Header, body: bytes, on_part: OnPart | None = None
    ) -> tuple[Header, bytes]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = Connection(str(self.folder))
        forgotten = []
        with contextlib.suppress(IndexError):
            while _forgotten:
                forgotten.append(_forgotten.popleft())
        connection.send({**request, "forgotten": forgotten}, body)
        # A connection that is interrupted here is dropped, which cancels its job.
        answer, body = connection.receive()
        while on_part and "part" in answer:
            on_part(answer["part"], body)
            answer, body = connection.receive()
        self._idle.append(connection)
        return answer, body

    def _merge(self, answer: Header, body: bytes) -> None:
        self._merged = answer["value"]
        for updates in frames.split([body]):
            for block, number, update in pickle.loads(updates):
                if (block, number) in self._counted or number not in _accumulatorRegistry:
                    continue
                if block:
                    self._counted.add((block, number))
                try:
                    _accumulatorRegistry[number].add(update)
                except Exception:
                    logging.getLogger("firesteel").exception(
                        "accumulator %s lost an update", number
                    )
