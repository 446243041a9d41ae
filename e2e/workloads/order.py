"""Whether rows come in the order that their query's last ORDER BY asks for.

Rows that tie may come in any order. Only a key that is a column of the answer can be seen, so the
check ends before the first key that is not.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

_KEY = re.compile(r"(.*?)(?: (asc|desc))?(?: nulls (first|last))?")


@dataclass(frozen=True)
class Key:
    column: int
    descending: bool
    nulls_first: bool


def mistake(query: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str | None:
    """Names the first row that is out of order, if one is."""
    keys = keys_of(query, columns)
    for number, (earlier, later) in enumerate(pairwise(rows), 2):
        key = next((key for key in keys if earlier[key.column] != later[key.column]), None)
        if key and not _precedes(earlier[key.column], later[key.column], key):
            return f"row {number} is out of order by {columns[key.column]}"
    return None


def _precedes(first: Any, second: Any, key: Key) -> bool:  # noqa: ANN401
    if first is None or second is None:
        return (first is None) == key.nulls_first
    return bool(first > second if key.descending else first < second)


def keys_of(query: str, columns: Sequence[str]) -> list[Key]:
    """The leading keys of the outermost ORDER BY that are among the answer's columns."""
    text = " ".join(re.sub(r"--.*", "", query).lower().split())
    selected = _clause(text, r"select(?: distinct)?", "from")
    keys = []
    for written in _clause(text, "order by", "limit"):
        parts = _KEY.fullmatch(written)
        assert parts
        expression, direction, nulls = parts.groups()
        column = _column(expression, selected, [name.lower() for name in columns])
        if column is None:
            break
        descending = direction == "desc"
        keys.append(Key(column, descending, nulls == "first" if nulls else not descending))
    return keys


def _clause(text: str, start: str, end: str) -> list[str]:
    """The entries of the first list after `start` that is outside all parentheses and quotes."""
    masked = re.sub(r"'[^']*'|`[^`]*`", lambda quoted: "#" * len(quoted[0]), text)
    while inner := re.search(r"\([^()]*\)", masked):
        masked = masked.replace(inner[0], "#" * len(inner[0]))
    clause = re.search(rf"\b{start}\b(.*?)(?:\b{end}\b|$)", masked)
    entries = re.compile("[^,]+").finditer(masked, *clause.span(1)) if clause else []
    return [text[entry.start() : entry.end()].strip() for entry in entries]


def _column(expression: str, selected: list[str], names: list[str]) -> int | None:
    """Finds a key by its position, by a column's name, or by the expression that gives a column."""
    if expression.isdigit():
        return int(expression) - 1
    if names.count(name := expression.strip("`")) == 1:
        return names.index(name)
    if len(selected) != len(names):
        return None
    unqualified = re.sub(r"^\w+\.(?=\w+$)", "", expression)
    for column, (entry, name) in enumerate(zip(selected, names, strict=True)):
        source = re.sub(rf"(?: as)? `?{re.escape(name)}`?$", "", entry)
        if source.replace(" ", "") in (expression.replace(" ", ""), unqualified):
            return column
    return None
