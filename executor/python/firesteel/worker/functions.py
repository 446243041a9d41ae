"""Functions that give a value for each row: row, pandas and Arrow UDFs, and aggregates."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any, Callable

import pyarrow as pa
from pyspark.errors import PySparkRuntimeError
from pyspark.sql.types import DataType, StructField, _parse_datatype_json_value
from pyspark.util import fail_on_stopiteration

from ..errors import with_condition
from ..wire import Header
from . import columns
from .columns import Surplus

Batches = Iterator[pa.RecordBatch]
Arrays = Sequence[pa.Array]

# PySpark's `PythonEvalType`, which lacks some of these in its earlier releases.
_PICKLED_ROWS, _ARROW_ROWS, _PICKLED_TABLE = 100, 101, 300
_ARROW = {207, 209, 210, 215, 250, 251, 252, 253, 254, 302}
_AGGREGATES = {202, 217, 252, 254}
_ITERATORS = {204, 215, 216, 217, 251, 254}


class Call:
    """One function of an operator. Each task has its own copy of whatever that holds."""

    def __init__(self, work: Header, call: Header, pickled: bytes) -> None:
        command = pickle.loads(pickled)
        self.function = command[0] if isinstance(command, tuple) else command
        self.name, self.kind, self.details = call["name"], call["kind"], call["details"]
        self.is_arrow, self.iterates = self.kind in _ARROW, self.kind in _ITERATORS
        self.is_pickled = self.kind in (_PICKLED_ROWS, _PICKLED_TABLE)
        self.fields = [
            StructField(name, _parse_datatype_json_value(data_type))
            for name, data_type in call["columns"]
        ]
        returns = self.details.get("returns") or call["returns"]
        self.returns: DataType = returns and _parse_datatype_json_value(returns)
        self.keys: int | None = work["keys"]
        self.ordered_by: int = work["ordered_by"]
        self.pandas = columns.Pandas(work["settings"])

    def with_keywords(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function as one that takes all its arguments by position."""
        keywords = [name for name in self.details["keywords"] if name]
        count = len(self.details["keywords"]) - len(keywords)
        if not keywords:
            return function
        return lambda *arguments: function(
            *arguments[:count], **dict(zip(keywords, arguments[count:]))
        )

    def argument_reader(self, fields: Sequence[StructField]) -> Callable[[Arrays], list[Any]]:
        if self.is_arrow:
            return list
        readers = [self.pandas.argument_reader(field.dataType) for field in fields]
        return lambda arrays: [read(array) for read, array in zip(readers, arrays)]

    def result_writer(self) -> Callable[[Any], pa.Array]:
        if not self.is_arrow:
            surplus = Surplus.AT_THE_END if self.iterates else Surplus.ANYWHERE
            return self.pandas.result_writer(self.returns, surplus)
        to = columns.arrow_type(self.returns)

        def as_array(result: object) -> pa.Array:
            if isinstance(result, pa.ChunkedArray):
                result = result.combine_chunks()
            if not isinstance(result, pa.Array):
                raise columns.wrong_result("a pyarrow.Array", result)
            return result if result.type == to else result.cast(to)

        return as_array


Operation = Callable[[list[Call], Batches], Batches]


def by_group(batches: Batches) -> Iterator[Batches]:
    """Each group's batches. The last column, which is dropped, is true where a group starts."""

    def pieces() -> Iterator[tuple[int, pa.RecordBatch]]:
        group = 0
        for batch in batches:
            last = batch.num_columns - 1
            starts = batch.column(last).to_numpy(zero_copy_only=False)
            bounds, rest = (
                [0, *starts.nonzero()[0].tolist(), len(starts)],
                batch.select(range(last)),
            )
            for index, (start, end) in enumerate(zip(bounds, bounds[1:])):
                group += index > 0
                if end > start:
                    yield group, rest.slice(start, end - start)

    return (map(itemgetter(1), group) for _, group in groupby(pieces(), itemgetter(0)))


def joined(batches: Iterable[pa.RecordBatch]) -> pa.RecordBatch:
    first, *others = batches
    return (
        pa.Table.from_batches([first, *others]).combine_chunks().to_batches()[0]
        if others
        else first
    )


def scalar(calls: list[Call], batches: Batches) -> Batches:
    if calls[0].iterates and calls[0].kind not in _AGGREGATES:
        yield from _over_iterator(calls[0], batches)
        return
    ends = list(accumulate(len(call.fields) for call in calls))
    evaluators = [
        (_evaluator(call), slice(end - len(call.fields), end)) for call, end in zip(calls, ends)
    ]
    for batch in batches:
        results = [evaluate(batch.columns[span], batch.num_rows) for evaluate, span in evaluators]
        if wrong := [len(result) for result in results if len(result) != batch.num_rows]:
            raise with_condition(
                PySparkRuntimeError,
                "RESULT_ROWS_MISMATCH",
                f"A function got {batch.num_rows} rows and gave {wrong[0]}.",
            )
        yield columns.batch_of(results, batch.num_rows)


def _evaluator(call: Call) -> Callable[[Arrays, int], pa.Array]:
    function = call.with_keywords(call.function)
    if call.kind in (_PICKLED_ROWS, _ARROW_ROWS):
        readers = [columns.value_reader(field.dataType) for field in call.fields]
        as_array = columns.value_writer(call.returns, call.is_pickled)

        def each_row(arrays: Arrays, rows: int) -> pa.Array:
            values = (
                zip(*(read(array) for read, array in zip(readers, arrays)))
                if arrays
                else [()] * rows
            )
            return as_array([function(*arguments) for arguments in values])

        return fail_on_stopiteration(each_row)  # type: ignore[no-any-return]
    if call.kind in _AGGREGATES:
        fields = call.fields[0].dataType.elementType.fields
        aggregate = _aggregator(call, fields)
        return lambda arrays, _: aggregate(group.values.flatten() for group in arrays[0])
    arguments, result = call.argument_reader(call.fields), call.result_writer()
    return lambda arrays, _: result(function(*arguments(arrays)))


def _over_iterator(call: Call, batches: Batches) -> Batches:
    arguments, result = call.argument_reader(call.fields), call.result_writer()
    given = (_one_or_tuple(arguments(batch.columns)) for batch in batches)
    return (columns.batch_of([array], len(array)) for array in map(result, call.function(given)))


def _one_or_tuple(values: list[Any]) -> object:
    return values[0] if len(values) == 1 else tuple(values)


def _aggregator(
    call: Call, fields: Sequence[StructField]
) -> Callable[[Iterable[Arrays]], pa.Array]:
    function, arguments = call.with_keywords(call.function), call.argument_reader(fields)
    if call.is_arrow:
        as_array = functools.partial(pa.array, type=columns.arrow_type(call.returns))
    else:
        import pandas as pd

        series = call.pandas.series_writer(call.returns)
        as_array = functools.partial(lambda values: series(pd.Series(values)))

    def value(arrays: Arrays) -> object:
        given = arguments(arrays)
        result = function(iter([_one_or_tuple(given)])) if call.iterates else function(*given)
        return result.as_py() if isinstance(result, pa.Scalar) else result

    return lambda groups: as_array([value(arrays) for arrays in groups])


def window(calls: list[Call], batches: Batches) -> Batches:
    """After its keys, a row has its number and those of the first and last rows of its frame."""
    keys = calls[0].keys or 0
    aggregate = _aggregator(calls[0], calls[0].fields[keys + 3 :])
    for group in map(joined, by_group(batches)):
        _, firsts, lasts, *arrays = group.columns[keys:]
        spans = list(zip(firsts.to_pylist(), lasts.to_pylist()))
        distinct = {span: index for index, span in enumerate(dict.fromkeys(spans))}
        frames = (
            [array[first - 1 : last] if first else array[:0] for array in arrays]
            for first, last in distinct
        )
        yield columns.batch_of(
            [aggregate(frames).take([distinct[span] for span in spans])], len(spans)
        )
