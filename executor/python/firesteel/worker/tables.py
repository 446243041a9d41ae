"""Functions that give rows of their own: over partitions, groups and pairs of groups, and UDTFs."""

from __future__ import annotations

import base64
import inspect
import json
import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Callable

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import cloudpickle
from pyspark.sql.types import StructField, StructType
from pyspark.sql.udtf import AnalyzeArgument, AnalyzeResult, SkipRestOfInputTableException

from . import columns
from .columns import Surplus
from .functions import Arrays, Batches, Call, by_group, joined

_BATCH_ROWS = 4096


def _reader(call: Call, fields: Sequence[StructField], whole: bool) -> Callable[[Arrays], object]:
    """Arrow functions get a `whole` group as a table, and anything less as a batch."""
    if not call.is_arrow:
        return call.pandas.frame_reader(StructType(fields))
    names = [field.name for field in fields]
    return lambda arrays: (pa.table if whole else pa.record_batch)(list(arrays), names=names)


def _writer(call: Call, is_grouped: bool = True) -> Callable[[Any], Iterable[pa.RecordBatch]]:
    """A group's result must have just the declared columns. A partition's may have more."""
    if not call.is_arrow:
        surplus = Surplus.NOWHERE if is_grouped else Surplus.AT_THE_END
        as_batch = call.pandas.frame_writer(call.returns, surplus)
        return lambda frame: [as_batch(frame)]
    check_types, width = columns.type_checker(call.returns, is_grouped), len(call.returns)

    def batches(result: object) -> Iterable[pa.RecordBatch]:
        rows = _arrow_rows(result)
        if rows.num_columns:
            rows = (
                _by_name(rows, call) if is_grouped else rows.select(range(rows.num_columns)[:width])
            )
            check_types(rows.schema)
        return _batches_of(rows)

    return batches


def _arrow_rows(result: object) -> pa.Table | pa.RecordBatch:
    if not isinstance(result, (pa.Table, pa.RecordBatch)):
        raise columns.wrong_result("a pyarrow.Table or RecordBatch", result)
    return result


def _by_name(rows: pa.Table | pa.RecordBatch, call: Call) -> pa.Table | pa.RecordBatch:
    return rows.select(columns.positions(rows.schema.names, call.returns, Surplus.NOWHERE))


def _batches_of(rows: pa.Table | pa.RecordBatch) -> list[pa.RecordBatch]:
    return list(rows.to_batches()) if isinstance(rows, pa.Table) else [rows]


def partitions(calls: list[Call], batches: Batches) -> Batches:
    (call,) = calls
    read = _reader(call, call.fields, whole=False)
    results = call.function(read(batch.columns) for batch in batches)
    return chain.from_iterable(map(_writer(call, is_grouped=False), results))


def _keyed(call: Call, tables: int) -> Callable[..., Any]:
    """The function as one that takes a row with the keys first, whether or not it wants them."""
    if len(inspect.getfullargspec(call.function).args) <= tables:
        return lambda _, *rows: call.function(*rows)
    readers = [call.pandas.series_reader(field.dataType) for field in call.fields[: call.keys]]

    def keys(batch: pa.RecordBatch) -> tuple[object, ...]:
        pairs = zip(readers, batch.columns)
        return tuple(column[0] if call.is_arrow else read(column[:1])[0] for read, column in pairs)

    return lambda batch, *rows: call.function(keys(batch), *rows)


def groups(calls: list[Call], batches: Batches) -> Batches:
    (call,) = calls
    function, write, values = _keyed(call, 1), _writer(call), slice(call.keys, None)
    read = _reader(call, call.fields[values], whole=not call.iterates)
    for group in by_group(batches):
        if call.iterates:
            first = next(group)
            results = function(
                first, (read(batch.columns[values]) for batch in chain([first], group))
            )
            yield from chain.from_iterable(map(write, results))
        else:
            rows = joined(group)
            yield from write(function(rows, read(rows.columns[values])))


def cogroups(calls: list[Call], batches: Batches) -> Batches:
    """After its keys, a row has the columns of both sides and whether it is on the left."""
    (call,) = calls
    function, write, middle = _keyed(call, 2), _writer(call), call.keys + call.details["width"]
    left, right = slice(call.keys, middle), slice(middle, -1)
    read_left, read_right = (_reader(call, call.fields[side], whole=True) for side in (left, right))
    for rows in map(joined, by_group(batches)):
        ours, theirs = (rows.filter(is_side).columns for is_side in (rows[-1], pc.invert(rows[-1])))
        yield from write(function(rows, read_left(ours[left]), read_right(theirs[right])))


def table(calls: list[Call], batches: Batches) -> Batches:
    """After its keys and its order, a row has the columns to pass on and then the arguments."""
    (call,) = calls
    start = (call.keys or 0) + call.ordered_by
    for group in [batches] if call.keys is None else by_group(batches):
        if (first := next(group, None)) is not None:
            inputs = (
                batch.select(range(start, batch.num_columns)) for batch in chain([first], group)
            )
            yield from _evaluate(call, call.fields[start:], inputs)


def _evaluate(call: Call, fields: list[StructField], batches: Batches) -> Batches:
    """One instance of a UDTF's class, from its start to its `terminate`."""
    passed, analysed = call.details["passed"], call.details.get("analysed")
    wants_analysis = analysed and len(inspect.signature(call.function).parameters) == 1
    instance = call.function(*[pickle.loads(base64.b64decode(analysed))] if wants_analysis else [])
    read, write = (_batch_calls if call.is_arrow else _row_calls)(call, fields[passed:])
    evaluate = call.with_keywords(instance.eval)
    skipping = False

    def results(sources: pa.RecordBatch, calls: Iterable[Iterable[Any] | None]) -> Batches:
        numbered = ((index, row) for index, given in enumerate(calls) for row in given or ())
        while some := list(islice(numbered, 1 if call.is_arrow else _BATCH_ROWS)):
            indices, rows = zip(*some)
            for made in write(rows):
                taken = pa.array(indices * (made.num_rows // len(indices)), pa.int32())
                beside = [column.take(taken) for column in sources.columns[:passed]]
                yield columns.batch_of(beside + made.columns, made.num_rows)

    def until_skipped(arguments: Iterable[Sequence[object]]) -> Iterator[Iterable[Any] | None]:
        for row in arguments:
            if not skipping:
                yield guarded(row)

    def guarded(arguments: Sequence[object]) -> Iterator[object]:
        nonlocal skipping
        try:
            yield from evaluate(*arguments) or ()
        except SkipRestOfInputTableException:
            skipping = True

    try:
        for batch in batches:
            # An Arrow function gets many rows at once, unless its results must be joined to each.
            pieces = (
                [batch.slice(row, 1) for row in range(len(batch))]
                if call.is_arrow and passed
                else [batch]
            )
            for piece in pieces:
                yield from results(piece, until_skipped(read(piece.columns[passed:], len(piece))))
        if hasattr(instance, "terminate"):
            # As in Spark, these rows stand beside the last row that came in.
            yield from results(batch.slice(len(batch) - 1), [instance.terminate()])
    finally:
        getattr(instance, "cleanup", lambda: None)()


Calls = tuple[
    Callable[[Arrays, int], Iterable[Sequence[object]]],
    Callable[[Sequence[Any]], Iterable[pa.RecordBatch]],
]


def _row_calls(call: Call, fields: list[StructField]) -> Calls:
    """What turns columns into each call's arguments, and the results into batches."""
    readers, as_batch = (
        [columns.value_reader(field.dataType) for field in fields],
        columns.row_writer(call.returns, call.is_pickled),
    )

    def arguments(arrays: Arrays, rows: int) -> Iterable[Sequence[object]]:
        return (
            zip(*(read(array) for read, array in zip(readers, arrays))) if arrays else [()] * rows
        )

    return arguments, lambda rows: [as_batch(list(rows))]


def _batch_calls(call: Call, _fields: list[StructField]) -> Calls:
    declared = pa.schema((field.name, columns.arrow_type(field.dataType)) for field in call.returns)

    def write(result: object) -> Iterable[pa.RecordBatch]:
        rows = _arrow_rows(result)
        return _batches_of(_by_name(rows, call).cast(declared)) if len(rows) else []

    def arguments(arrays: Arrays, _rows: int) -> Iterable[Sequence[object]]:
        is_table = (index == call.details["table"] for index in range(len(arrays)))
        return [
            [
                pa.RecordBatch.from_struct_array(array) if table else array
                for array, table in zip(arrays, is_table)
            ]
        ]

    return arguments, lambda tables: write(tables[0])


def analyse(calls: list[Call], batches: Batches) -> Batches:
    """Asks a UDTF for its columns. The one row has the arguments that are constants."""
    (call,), row = calls, joined(batches)
    arguments = [
        AnalyzeArgument(
            field.dataType,
            columns.value_reader(field.dataType)(row.column(index))[0],
            index == call.details["table"],
            call.details["constant"][index],
        )
        for index, field in enumerate(call.fields)
    ]
    result = call.with_keywords(call.function.analyze)(*arguments)
    if not isinstance(result, AnalyzeResult):
        raise columns.wrong_result("an AnalyzeResult from `analyze`", result)
    answer = {
        "schema": result.schema.jsonValue(),
        "single": result.withSinglePartition,
        "partition_by": [column.name for column in result.partitionBy],
        "order_by": [
            (
                column.name,
                column.ascending,
                column.ascending
                if column.overrideNullsFirst is None
                else column.overrideNullsFirst,
            )
            for column in result.orderBy
        ],
        "select": [
            f"{column.name} AS `{column.alias.replace('`', '``')}`" if column.alias else column.name
            for column in result.select
        ],
        "pickled": base64.b64encode(cloudpickle.dumps(result)).decode(),
    }
    yield columns.batch_of([pa.array([json.dumps(answer)])], 1)
