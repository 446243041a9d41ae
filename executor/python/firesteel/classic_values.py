"""Makes Python's values fit a type by the rules of classic PySpark's JVM, ready for Arrow.

Those rules hold for `createDataFrame` and for functions that do not use Arrow: a value of another
type becomes null, an integer wraps round, and a decimal is rounded half up.
"""

from __future__ import annotations

import array
import datetime
import decimal
from collections.abc import Sequence
from itertools import islice
from typing import Any, Callable

from pyspark.errors import ArithmeticException, IllegalArgumentException, PySparkTypeError
from pyspark.sql import types
from pyspark.sql.types import DataType, StructType

from .errors import with_condition
from .java_text import java_text

Values = list[Any]
Fitter = Callable[[Values], Values]

_BITS = {types.ByteType: 8, types.ShortType: 16, types.IntegerType: 32, types.LongType: 64}
_CLASSES: dict[type, Any] = {
    types.BooleanType: bool,
    types.FloatType: float,
    types.DoubleType: float,
    types.DateType: datetime.date,
    types.TimestampType: datetime.datetime,
    types.DayTimeIntervalType: datetime.timedelta,
    types.NullType: (),
}


def fitter(data_type: DataType, java_strings: bool = False) -> Fitter:
    """A function that makes each value of a column fit the type.

    With `java_strings`, other values become strings as the JVM prints them, and not as Python does.
    """
    if java_strings and isinstance(data_type, types.StringType):
        return _java_strings
    if type(data_type) in _CLASSES:
        return lambda values: _only(values, _CLASSES[type(data_type)])
    if type(data_type) in _BITS:
        return lambda values: _integers(values, _BITS[type(data_type)])
    if isinstance(data_type, types.DecimalType):
        return _each(decimal.Decimal, _rounder(data_type))
    if isinstance(data_type, types.TimestampNTZType):
        return _each(datetime.datetime, lambda time: time.replace(tzinfo=None))
    if isinstance(data_type, types.BinaryType):
        return _each((str, bytes, bytearray), lambda v: v.encode() if isinstance(v, str) else v)
    if isinstance(data_type, types.ArrayType):
        return _arrays(fitter(data_type.elementType, java_strings))
    if isinstance(data_type, types.MapType):
        return _maps(
            fitter(data_type.keyType, java_strings), fitter(data_type.valueType, java_strings)
        )
    if isinstance(data_type, StructType):
        return _structs(data_type, java_strings)
    return lambda values: values


def _only(values: Values, accepted: Any) -> Values:  # noqa: ANN401
    """The values, with null for each that is no instance of `accepted`."""
    others = {
        kind
        for kind in set(map(type, values)) - {type(None)}
        if not issubclass(kind, accepted) or (kind is bool and accepted is int)
    }
    for kind in others:
        if kind.__module__ == "numpy":
            raise PySparkTypeError(f"Convert this numpy.{kind.__name__} to one of Python's types.")
    return [None if type(value) in others else value for value in values] if others else values


def _each(accepted: Any, convert: Callable[[Any], Any]) -> Fitter:  # noqa: ANN401
    return lambda values: [None if v is None else convert(v) for v in _only(values, accepted)]


def _java_strings(values: Values) -> Values:
    if set(map(type, values)) <= {str, type(None)}:
        return values
    return [java_text(v) if isinstance(v, (dict, list, float)) else v for v in values]


def _integers(values: Values, bits: int) -> Values:
    values, half = _only(values, int), 1 << bits - 1
    if max(map(abs, filter(None, values)), default=0) < half:
        return values
    return [
        (value + half) % (2 * half) - half
        if value is not None and -(1 << 63) <= value < 1 << 63
        else None
        for value in values
    ]


def _rounder(data_type: types.DecimalType) -> Callable[[decimal.Decimal], decimal.Decimal | None]:
    context = decimal.Context(prec=data_type.precision, rounding=decimal.ROUND_HALF_UP)
    unit = decimal.Decimal(1).scaleb(-data_type.scale)

    def rounded(value: decimal.Decimal) -> decimal.Decimal | None:
        try:
            return None if value.is_nan() else context.quantize(value, unit)
        except decimal.InvalidOperation:
            raise with_condition(
                ArithmeticException,
                "NUMERIC_VALUE_OUT_OF_RANGE",
                f"{value} does not fit {data_type.simpleString()}.",
            ) from None

    return rounded


def _arrays(fit_elements: Fitter) -> Fitter:
    def fit(values: Values) -> Values:
        values = _only(values, (list, tuple, array.array))
        elements = iter(fit_elements([element for value in values for element in value or ()]))
        return [None if v is None else list(islice(elements, len(v))) for v in values]

    return fit


def _maps(fit_keys: Fitter, fit_values: Fitter) -> Fitter:
    return _each(dict, lambda map_: dict(zip(fit_keys([*map_]), fit_values([*map_.values()]))))


def _structs(schema: StructType, java_strings: bool) -> Fitter:
    fitters = [fitter(field.dataType, java_strings) for field in schema]

    def fields(row: Any) -> Sequence[object]:  # noqa: ANN401
        if not isinstance(row, (tuple, list)):
            return list(map((row if isinstance(row, dict) else vars(row)).get, schema.names))
        if len(row) != len(fitters):
            raise with_condition(
                IllegalArgumentException,
                "STRUCT_ARRAY_LENGTH_MISMATCH",
                f"Expected {len(fitters)} fields, not {len(row)}.",
            )
        return row

    def fit(rows: Values) -> Values:
        columns = zip(*(fields(row) for row in rows if row is not None))
        fitted = zip(*(fit_field(list(column)) for fit_field, column in zip(fitters, columns)))
        return [None if row is None else next(fitted, ()) for row in rows]

    return fit
