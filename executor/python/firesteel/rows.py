"""The steps by which rows pass between DataFrames and RDDs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

from pyspark.serializers import AutoBatchedSerializer, CPickleSerializer, Serializer
from pyspark.sql.types import Row, StructType

from . import frames
from .steps import Step

if TYPE_CHECKING:
    from .worker.task import Task

_BATCH_ROWS = 8192


class Queried(Step):
    """The last stage of a DataFrame, which the executor computes within the same task."""

    def __init__(self, query: int, code: bytes, partitions: int, schema: StructType) -> None:
        self.query: int = query
        self.code, self.partitions, self.schema = code, partitions, schema

    def objects(self, task: Task, partition: int, _reader: object = None) -> Iterator[Row]:
        from .worker import columns

        batches = map(columns.read, task.read_query(self.query, self.code, partition))
        return chain.from_iterable(map(columns.row_reader(self.schema), batches))

    def frames(self, task: Task, partition: int) -> Iterator[bytes]:
        pickler = AutoBatchedSerializer(CPickleSerializer())
        return frames.serialize(pickler, self.objects(task, partition))


@dataclass(frozen=True)
class AsArrow:
    """The end of a stage whose rows a DataFrame reads."""

    schema: StructType
    reader: Serializer

    def __call__(self, task: Task, step: Step) -> None:
        from .worker import columns

        rows, as_batch = (
            step.objects(task, task.partition, self.reader),
            columns.row_writer(self.schema, is_classic=True),
        )
        batches = map(as_batch, iter(lambda: list(islice(rows, _BATCH_ROWS)), []))
        task.output(map(columns.write, batches))
