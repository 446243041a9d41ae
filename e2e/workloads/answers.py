"""A query's answer, boiled down so that engines can be compared and Spark's can be kept."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from . import order

# `rows`, `digest` and `columns`, and `misordered` if the rows break the query's ORDER BY.
Answer = Mapping[str, object]


def summarise(query: str, schema: pa.Schema, rows: Sequence[Sequence[object]]) -> Answer:
    columns = [f"{field.name}: {_type_name(field.type)}" for field in schema]
    return ordered_digest(query, schema.names, rows) | {"columns": columns}


def ordered_digest(
    query: str, columns: Sequence[str], rows: Sequence[Sequence[object]]
) -> dict[str, object]:
    """The digest, which says besides where the rows break the query's ORDER BY, if they do."""
    mistake = order.mistake(query, columns, rows)
    return digest(rows) | ({"misordered": mistake} if mistake else {})


def digest(rows: Iterable[Iterable[object]]) -> dict[str, object]:
    """It ignores the order of rows and a float's digits after the ninth, and no more."""
    lines = sorted(repr([_text(value) for value in row]) for row in rows)
    return {
        "rows": len(lines),
        "digest": hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12],
    }


def read(query: str, folder: Path) -> Answer | None:
    """The answer that a query saved as Parquet, if it did. Files' names give their order."""
    tables = [pq.read_table(file) for file in sorted(folder.glob("*.parquet"))]
    if not tables:
        return None
    rows = [list(row.values()) for table in tables for row in table.to_pylist()]
    return summarise(query, tables[0].schema, rows)


def differences(found: Mapping[str, Answer | None], expected: Mapping[str, Answer]) -> list[str]:
    """One line for each way in which an answer is not the expected one."""
    lines = []
    for name, answer in expected.items():
        ours = found.get(name) or {}
        wrong = [key for key in answer if ours.get(key) != answer[key]]
        lines += [f"{name}: {key} is {ours.get(key)}, not {answer[key]}" for key in wrong]
        if "misordered" in ours:
            lines.append(f"{name}: {ours['misordered']}")
    return lines


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.9g}"
    if isinstance(value, datetime):
        # Every engine runs in UTC; Arrow says so and PySpark does not.
        return str(value.replace(tzinfo=None))
    return str(value)


def _type_name(data_type: pa.DataType) -> str:
    return "string" if pa.types.is_string_view(data_type) else str(data_type)
