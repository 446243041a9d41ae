"""Arrow's columns as Python's values and as pandas' series, and back, by PySpark's converters."""

from __future__ import annotations

import decimal
import enum
import functools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Callable

import pyarrow as pa
from pyspark.errors import PySparkRuntimeError, PySparkTypeError
from pyspark.sql import types
from pyspark.sql.conversion import ArrowTableToRowsConversion, LocalDataToArrowConversion
from pyspark.sql.pandas.types import (
    _create_converter_from_pandas,
    _create_converter_to_pandas,
    from_arrow_type,
)
from pyspark.sql.types import DataType, Row, StructField, StructType

from ..classic_values import Values, fitter
from ..errors import with_condition

if TYPE_CHECKING:
    import pandas as pd


def read(chunk: bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(chunk).read_next_batch()


def write(rows: pa.RecordBatch | pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write(rows)
    return bytes(sink.getvalue())


def batch_of(arrays: Sequence[pa.Array], rows: int) -> pa.RecordBatch:
    if not arrays:
        return pa.record_batch([pa.nulls(rows)], names=[""]).select([])
    return pa.record_batch(arrays, names=[""] * len(arrays))


def arrow_type(data_type: DataType) -> pa.DataType:
    row = StructType([StructField("", data_type)])
    return LocalDataToArrowConversion.convert([(None,)], row, False).schema[0].type


def value_reader(data_type: DataType) -> Callable[[pa.Array], Values]:
    if not ArrowTableToRowsConversion._need_converter(data_type):
        return lambda array: list(array.to_pylist())
    convert = ArrowTableToRowsConversion._create_converter(data_type)
    return lambda array: list(map(convert, array.to_pylist()))


def value_writer(data_type: DataType, is_classic: bool) -> Callable[[Values], pa.Array]:
    """Converts by the rules for pickled values if `is_classic`, and otherwise by Arrow's."""
    to, convert = arrow_type(data_type), LocalDataToArrowConversion._create_converter(data_type)
    is_plain = isinstance(
        data_type, types.StringType
    ) or not LocalDataToArrowConversion._need_converter(data_type)
    fit = fitter(data_type, java_strings=True) if is_classic else None

    def as_array(values: Values) -> pa.Array:
        if fit:
            values = fit(values)
        if is_plain:
            try:
                return pa.array(values, to)
            except (pa.ArrowInvalid, pa.ArrowTypeError):
                pass
        values = list(map(convert, values))
        if isinstance(data_type, types.DecimalType):
            values = [_rounded(value, data_type.scale) for value in values]
        try:
            return pa.array(values, to)
        except pa.ArrowInvalid:
            return pa.array(values).cast(to)

    return as_array


def _rounded(value: decimal.Decimal | None, scale: int) -> decimal.Decimal | None:
    exact = decimal.Context(prec=decimal.MAX_PREC, rounding=decimal.ROUND_HALF_UP)
    return None if value is None else exact.quantize(value, decimal.Decimal(1).scaleb(-scale))


def row_reader(schema: StructType) -> Callable[[pa.RecordBatch], list[Row]]:
    readers, names = [value_reader(field.dataType) for field in schema], schema.names

    def rows(batch: pa.RecordBatch) -> list[Row]:
        values = zip(*(read(array) for read, array in zip(readers, batch.columns)))
        made = [tuple.__new__(Row, row) for row in (values if names else [()] * batch.num_rows)]
        for row in made:
            row.__dict__["__fields__"] = names
        return made

    return rows


def row_writer(schema: StructType, is_classic: bool) -> Callable[[Values], pa.RecordBatch]:
    writers = [value_writer(field.dataType, is_classic) for field in schema]

    def as_tuple(row: Any) -> Sequence[object]:  # noqa: ANN401
        if isinstance(row, (tuple, list)):
            check_width(len(row), schema)
            return row
        named = {} if row is None else row if isinstance(row, dict) else vars(row)
        return [named.get(name) for name in schema.names]

    def batch(rows: Values) -> pa.RecordBatch:
        values = zip(*map(as_tuple, rows))
        return batch_of([write(list(column)) for write, column in zip(writers, values)], len(rows))

    return batch


def check_width(width: int, schema: StructType) -> None:
    if width != len(schema):
        raise with_condition(
            PySparkRuntimeError,
            "RESULT_COLUMN_SCHEMA_MISMATCH",
            f"Expected {len(schema)} columns, but got {width}.",
        )


class Surplus(enum.Enum):
    """Where a function's result may have columns that its schema lacks, which are dropped."""

    NOWHERE = enum.auto()
    AT_THE_END = enum.auto()
    ANYWHERE = enum.auto()


def positions(names: Sequence[object], schema: StructType, surplus: Surplus) -> list[int]:
    """Where each field is among columns with these names. Only strings count as names."""
    considered = names[: len(schema)] if surplus is Surplus.AT_THE_END else names
    if not any(isinstance(name, str) for name in names):
        check_width(len(names if surplus is Surplus.NOWHERE else names[: len(schema)]), schema)
        return list(range(len(schema)))
    missing = [name for name in schema.names if name not in considered]
    unexpected = [name for name in considered if name not in schema.names]
    if missing or (unexpected and surplus is not Surplus.ANYWHERE):
        raise with_condition(
            PySparkRuntimeError,
            "RESULT_COLUMN_NAMES_MISMATCH",
            "The result's columns are not those of its schema. "
            f"Missing: {missing}. Unexpected: {unexpected}.",
        )
    return [list(names).index(name) for name in schema.names]


def type_checker(schema: StructType, is_exact: bool) -> Callable[[pa.Schema], None]:
    """Refuses Arrow columns that, by position, do not have the types of the schema's fields.

    Unless `is_exact`, they may differ in fields' names, decimals' digits and timestamps' zones.
    """

    def spelt(data_type: pa.DataType) -> str:
        text: str = from_arrow_type(data_type, True).simpleString()
        return text if is_exact else re.sub(r"\(\d+,\d+\)|_ntz|[^<>,:]*:", "", text)

    expected = [arrow_type(field.dataType) for field in schema]

    @functools.lru_cache(1)
    def check(found: tuple[pa.DataType, ...]) -> None:
        check_width(len(found), schema)
        for field, wanted, given in zip(schema, expected, found):
            if given not in (wanted, pa.null()) and spelt(given) != spelt(wanted):
                raise with_condition(
                    PySparkRuntimeError,
                    "RESULT_COLUMN_TYPES_MISMATCH",
                    f"The column '{field.name}' must be "
                    f"{field.dataType.simpleString()}, but has the Arrow type {given}.",
                )

    return lambda found: check(tuple(found.types))


class Pandas:
    """Converters for a session's time zone."""

    def __init__(self, settings: dict[str, str]) -> None:
        self._zone = settings.get("spark.sql.session.timeZone", "UTC")
        safely = settings.get("spark.sql.execution.pandas.convertToArrowArraySafely", "true")
        self._safely = safely.lower() == "true"

    def series_reader(self, data_type: DataType) -> Callable[[pa.Array], pd.Series]:
        convert = _create_converter_to_pandas(
            data_type, True, timezone=self._zone, struct_in_pandas="dict"
        )
        options = {"date_as_object": True, "coerce_temporal_nanoseconds": True}
        return lambda array: convert(array.to_pandas(**options))

    def frame_reader(self, schema: StructType) -> Callable[[Sequence[pa.Array]], pd.DataFrame]:
        import pandas as pd

        readers, names = (
            [self.series_reader(field.dataType) for field in schema],
            pd.Index(schema.names),
        )

        def frame(arrays: Sequence[pa.Array]) -> pd.DataFrame:
            made = pd.DataFrame(
                dict(enumerate(read(array) for read, array in zip(readers, arrays)))
            )
            made.columns = names
            return made

        return frame

    def argument_reader(
        self, data_type: DataType
    ) -> Callable[[pa.Array], pd.Series | pd.DataFrame]:
        if not isinstance(data_type, StructType):
            return self.series_reader(data_type)
        frame = self.frame_reader(data_type)
        return lambda array: frame(array.flatten())

    def series_writer(self, data_type: DataType) -> Callable[[pd.Series], pa.Array]:
        import pandas as pd

        to = arrow_type(data_type)
        convert = _create_converter_from_pandas(
            data_type, timezone=self._zone, error_on_duplicated_field_names=False
        )

        def as_array(series: pd.Series) -> pa.Array:
            if isinstance(series.dtype, pd.CategoricalDtype):
                series = series.astype(series.dtype.categories.dtype)
            try:
                array = pa.array(convert(series), to, from_pandas=True, safe=self._safely)
            except pa.ArrowInvalid:
                array = pa.array(convert(series), from_pandas=True).cast(to, safe=self._safely)
            return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

        return as_array

    def frame_writer(
        self, schema: StructType, surplus: Surplus
    ) -> Callable[[pd.DataFrame], pa.RecordBatch]:
        import pandas as pd

        writers = [self.series_writer(field.dataType) for field in schema]

        def batch(frame: pd.DataFrame) -> pa.RecordBatch:
            if not isinstance(frame, pd.DataFrame):
                raise wrong_result("a pandas.DataFrame", frame)
            if frame.empty and not len(frame.columns):
                return batch_of([], 0)
            series = [column for _, column in frame.items()]
            chosen = (
                series[position] for position in positions(list(frame.columns), schema, surplus)
            )
            return batch_of([write(column) for write, column in zip(writers, chosen)], len(frame))

        return batch

    def result_writer(self, data_type: DataType, surplus: Surplus) -> Callable[[Any], pa.Array]:
        import pandas as pd

        series = self.series_writer(data_type)
        frame = self.frame_writer(data_type, surplus) if isinstance(data_type, StructType) else None

        def as_array(result: Any) -> pa.Array:  # noqa: ANN401
            if frame and isinstance(result, pd.DataFrame):
                return pa.StructArray.from_arrays(frame(result).columns, data_type.names)
            if not hasattr(result, "__len__"):
                raise wrong_result("a pandas.Series", result)
            return series(result if isinstance(result, pd.Series) else pd.Series(result))

        return as_array


def wrong_result(expected: str, result: object) -> PySparkTypeError:
    return with_condition(
        PySparkTypeError,
        "UDF_RETURN_TYPE",
        f"The function must return {expected}, not {type(result).__name__}.",
    )
