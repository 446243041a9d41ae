"""Carries Spark Connect's calls over the bridge's own socket."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterator
from itertools import accumulate
from typing import Callable

from google.protobuf.message import Message
from google.rpc.error_details_pb2 import ErrorInfo
from pyspark import SparkContext
from pyspark.errors.exceptions.connect import convert_exception
from pyspark.sql.connect.client import ChannelBuilder

from ...wire import Header
from ..driver import OnPart
from ..session import SparkSession
from ..stand_in import Missing

_METHODS = ["AnalyzePlan", "Config", "ExecutePlan"]


class Channel(ChannelBuilder):  # type: ignore[misc]
    """Also its own builder."""

    host = "localhost"

    def __init__(self, session: SparkSession) -> None:
        super().__init__()
        self._jobs, self._session = session.context.jobs, session.id
        # A function may be registered, or built on, long after the program has let go of these.
        self.broadcasts: set[object] = set()

    def toChannel(self) -> Channel:
        return self

    def close(self) -> None:
        """The session ends with its handle."""

    def ask(
        self, method: str, body: bytes = b"", on_part: OnPart | None = None, **details: object
    ) -> tuple[Header, bytes]:
        if context := SparkContext._active_spark_context:
            self.broadcasts.update(
                variable._jbroadcast for variable in context._pickled_broadcast_vars
            )
            context._pickled_broadcast_vars.clear()
        request = {"session": self._session, "method": method, **details}
        answer, body = self._jobs.query(request, body, method in ("ExecutePlan", "Open"), on_part)
        if failure := answer["value"].get("failure"):
            metadata = {"classes": json.dumps([failure["class"]])}
            metadata["messageParameters"] = json.dumps(failure["parameters"])
            if failure["condition"]:
                metadata["errorClass"] = failure["condition"]
            raise convert_exception(ErrorInfo(metadata=metadata), failure["message"], None)
        return answer["value"], body

    def unary_stream(
        self, path: str, response_deserializer: Callable[[bytes], Message], **_: object
    ) -> Callable[..., Iterator[Message]]:
        method = path.rpartition("/")[2]

        def call(request: Message, **_: object) -> Iterator[Message]:
            if method not in _METHODS:
                Missing(method)()
            responses: deque[Message] = deque()

            def add(part: Header, body: bytes) -> None:
                ends = list(accumulate(part["lengths"]))
                for start, end in zip([0, *ends], ends):
                    responses.append(response_deserializer(body[start:end]))

            add(*self.ask(method, request.SerializeToString(), add))
            # Each is freed once the client has taken its rows, so they are never held twice.
            while responses:
                yield responses.popleft()

        return call

    def unary_unary(
        self, path: str, response_deserializer: Callable[[bytes], Message], **_: object
    ) -> Callable[..., Message]:
        call = self.unary_stream(path, response_deserializer)
        return lambda request, **_: next(call(request))

    stream_unary = unary_unary
