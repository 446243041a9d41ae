"""The columns that tables are made of, and literal rows for them.

A column's name fixes its type, but for the order of its structs' fields. So any file can be read by
name as part of any table, and a write that matches fields by position gives other values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

FLAT = {"id": "INT", "name": "STRING", "price": "DECIMAL(5,2)", "day": "DATE"}
PARTITIONS = {"p": "INT", "q": "STRING"}
NESTED = ["loc", "stops", "tags", "trip"]

_PARTITION_VALUES = {"p": ["1", "1", "1", "2", "2", "3"], "q": ["'a'", "'a'", "'b'", "'a/b c'"]}
# Values of another type, which a write casts or refuses.
_MISTYPED = {
    "id": ["7L", "2.9D", "'8'", "3000000000L"],
    "name": ["5", "DATE'2024-03-01'"],
    "price": ["2.665", "3", "1234.5"],
    "day": ["TIMESTAMP'2024-03-01 10:00:00'", "'2024-03-01'"],
    "loc": ["named_struct('lat', 1)", "named_struct('lat', 1, 'x', 2)", "struct(1L, 2L)"],
}


@dataclass(frozen=True)
class Column:
    name: str
    # Whether `lon` comes before `lat`, and `km` before `start`.
    inner_swapped: bool = False
    outer_swapped: bool = False

    def type(self) -> str:
        point = _struct_type([("lat", "INT"), ("lon", "INT")], self.inner_swapped)
        nested = {
            "loc": point,
            "stops": f"ARRAY<{point}>",
            "tags": f"MAP<STRING, {point}>",
            "trip": _struct_type([("start", point), ("km", "INT")], self.outer_swapped),
        }
        return (FLAT | PARTITIONS | nested)[self.name]

    def literal(self, random: Random, key: int) -> str:
        """A value that shows which row it belongs to. A latitude is positive, a longitude not."""
        if self.name in PARTITIONS:
            return partition_value(random, self.name)
        point = _struct([("lat", str(key)), ("lon", str(-key))], self.inner_swapped)
        return {
            "id": str(key),
            "name": f"'n{key}'",
            "price": f"{100 + key}.25",
            "day": f"DATE'2024-01-{key % 28 + 1:02}'",
            "loc": point,
            "stops": f"array({point})",
            "tags": f"map('k', {point})",
            "trip": _struct([("start", point), ("km", str(key))], self.outer_swapped),
        }[self.name]


def _struct_type(fields: list[tuple[str, str]], swapped: bool) -> str:
    return f"STRUCT<{', '.join(f'{name}: {t}' for name, t in fields[:: -1 if swapped else 1])}>"


def _struct(fields: list[tuple[str, str]], swapped: bool) -> str:
    pairs = (f"'{name}', {value}" for name, value in fields[:: -1 if swapped else 1])
    return f"named_struct({', '.join(pairs)})"


def partition_value(random: Random, name: str) -> str:
    return random.choice(_PARTITION_VALUES[name])


def any_order(random: Random, name: str) -> Column:
    return Column(name, random.random() < 0.5, random.random() < 0.5)


def choose(random: Random, file_format: str) -> list[Column]:
    """The data columns of a new table."""
    others = [*FLAT][1:] + ([] if file_format == "csv" else NESTED * 2)
    chosen = dict.fromkeys(["id", *random.sample(others, random.choice([1, 1, 2]))])
    return shuffled(random, [Column(name) for name in chosen])


def shuffled(random: Random, columns: Sequence[Column]) -> list[Column]:
    """The same columns in any order, with their fields in any order."""
    return [any_order(random, column.name) for column in random.sample(columns, len(columns))]


def names(columns: Sequence[Column]) -> str:
    return ", ".join(column.name for column in columns)


def definition(columns: Sequence[Column]) -> str:
    return ", ".join(f"{column.name} {column.type()}" for column in columns)


def values(random: Random, columns: Sequence[Column], keys: range, mistyped: bool) -> str:
    """A query of one row for each key. If `mistyped`, it has one row, with a value to be cast."""
    rows = [[column.literal(random, key) for column in columns] for key in keys]
    place = random.randrange(len(columns))
    if mistyped and columns[place].name in _MISTYPED:
        del rows[1:]
        rows[0][place] = random.choice(_MISTYPED[columns[place].name])
    elif len(rows) > 1 and random.random() < 0.2:
        rows[-1][place] = "NULL"
    listed = ", ".join(f"({', '.join(row)})" for row in rows)
    return f"SELECT * FROM VALUES {listed} AS v({names(columns)})"
