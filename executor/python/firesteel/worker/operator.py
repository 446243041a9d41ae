"""A DataFrame's Python operator as a stage: batches in, batches out."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator

import pyarrow as pa

from ..stage import Stage, as_frames
from ..steps import Step
from ..wire import Header
from . import columns, functions, tables
from .functions import Call, Operation
from .task import Task

_GATHERED_ROWS = 4096
_MODES: dict[str, Operation] = {
    "scalar": functions.scalar,
    "window": functions.window,
    "partitions": tables.partitions,
    "groups": tables.groups,
    "cogroups": tables.cogroups,
    "table": tables.table,
    "analyse": tables.analyse,
}


def load(code: bytes) -> Stage:
    """The code is two lines of JSON, on the program and on the operator, and then the pickles."""
    content = io.BytesIO(code)
    site, work = json.loads(content.readline()), json.loads(content.readline())
    step = Operator(work, [content.read(call["length"]) for call in work["calls"]])
    return Stage([step], as_frames, python_version=work["calls"][0]["python_version"], **site)


class Operator(Step):
    def __init__(self, work: Header, pickles: list[bytes]) -> None:
        self._work, self._pickles = work, pickles

    def chunks(self, task: Task, partition: int) -> Iterator[bytes]:
        work = self._work
        calls = [Call(work, call, pickled) for call, pickled in zip(work["calls"], self._pickles)]
        most = int(work["settings"].get("spark.sql.execution.arrow.maxRecordsPerBatch", 10_000))
        batches = _cut(map(columns.read, task.read_input()), most)
        return map(columns.write, _gathered(_MODES[work["mode"]](calls, batches)))


def _cut(batches: Iterable[pa.RecordBatch], most: int) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        step = most if most > 0 else batch.num_rows
        yield from (batch.slice(start, step) for start in range(0, batch.num_rows, step))


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Small batches together, since each message has a cost."""
    waiting: list[pa.RecordBatch] = []
    rows = 0
    for batch in filter(len, batches):
        if waiting and (rows >= _GATHERED_ROWS or batch.schema != waiting[0].schema):
            yield pa.Table.from_batches(waiting).combine_chunks()
            waiting, rows = [], 0
        waiting.append(batch)
        rows += batch.num_rows if batch.nbytes < 1 << 16 else _GATHERED_ROWS
    if waiting:
        yield pa.Table.from_batches(waiting).combine_chunks()
