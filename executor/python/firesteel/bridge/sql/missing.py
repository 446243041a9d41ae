"""`fillna`, `dropna` and `replace` as classic PySpark has them.

The Connect client sends an empty subset as it sends none, and a dict of one entry as a bare value.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from pyspark._globals import _NoValue
from pyspark.sql.connect import plan
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.functions import lit

if TYPE_CHECKING:
    from pyspark.sql._typing import LiteralType

    Subset = str | tuple[str, ...] | list[str] | None

_fill, _drop, _replace = DataFrame.fillna, DataFrame.dropna, DataFrame.replace


def _is_empty(subset: Subset) -> bool:
    return isinstance(subset, (list, tuple)) and not subset


def _fillna(
    frame: DataFrame, value: LiteralType | dict[str, LiteralType], subset: Subset = None
) -> DataFrame:
    filled = _fill(frame, value, subset)
    if isinstance(value, dict) and len(value) == 1:
        # With two values, each is cast to its column's type.
        twice = plan.NAFill(frame._plan, [*value] * 2, [*value.values()] * 2)
        return DataFrame(twice, frame._session)
    return frame if _is_empty(subset) and not isinstance(value, dict) else filled


def _dropna(
    frame: DataFrame, how: str = "any", thresh: int | None = None, subset: Subset = None
) -> DataFrame:
    kept = _drop(frame, how, thresh, subset)
    if not _is_empty(subset):
        return kept
    needed = thresh if thresh is not None else 0 if how == "any" else 1
    return frame.filter(lit(needed <= 0))


def _replace_values(
    frame: DataFrame, to_replace: object, value: object = _NoValue, subset: Subset = None
) -> DataFrame:
    replaced = _replace(frame, to_replace, value, subset)
    return frame if _is_empty(subset) else replaced


MEMBERS = {"fillna": _fillna, "dropna": _dropna, "replace": _replace_values}
