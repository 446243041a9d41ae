"""PySpark's exceptions, with a condition and a message of our own."""

from __future__ import annotations

from typing import TypeVar

from pyspark.errors import PySparkException

E = TypeVar("E", bound=PySparkException)


def with_condition(kind: type[E], condition: str | None, message: str) -> E:
    """An exception whose `getCondition()` gives `condition`, which it prints before `message`."""
    error: E = kind(message)
    error._errorClass = condition
    return error
