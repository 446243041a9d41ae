"""Interleaves two applications on one warehouse, and checks each step against an exact model.

An application reads every table after each of its steps, so it has always seen an older state when
it acts on what the other has changed. The model is one catalog, as if there were one application.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random

from .compare import Difference, first_difference
from .engines import IN_SECOND, Answer, Engine

STEPS = 30
_NAMES = ["default.stage", "default.prod", "d.t", "d.u"]
_MISSING = "TABLE_OR_VIEW_NOT_FOUND"
_EXISTS = "TABLE_OR_VIEW_ALREADY_EXISTS"

Row = dict[str, int]
# A step, and the condition of its error if it fails.
Outcome = tuple[str, str | None]


@dataclass
class Table:
    """A managed table with the columns `id` and `p`, and any that were added."""

    format: str
    is_partitioned: bool
    added: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    partitions: set[int] = field(default_factory=set)

    def tracks_partitions(self) -> bool:
        return self.is_partitioned and self.format == "parquet"

    def columns(self) -> list[str]:
        return ["id", *self.added, "p"] if self.tracks_partitions() else ["id", "p", *self.added]

    def write(self, row: Row, overwrite: bool = False) -> None:
        if overwrite:
            self.rows, self.partitions = [], set()
        self.rows.append(row)
        self.partitions.add(row["p"])


def _sql(statement: str, error: str | None = None) -> Outcome:
    return f'sql("{statement}")', error


def _select(row: Row) -> str:
    return f"SELECT {', '.join(f'{value} AS {name}' for name, value in row.items())}"


def _folder(name: str) -> str:
    return f"warehouse/{name.removeprefix('default.').replace('.', '.db/')}/"


class Model:
    """Each action changes the model and gives the step that does the same, or None if none fits."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.has_database = False
        self.tables: dict[str, Table] = {}
        self._last_number = 0
        self._shown: Answer = {}

    def create(self, name: str) -> Outcome:
        table, condition = self._new_table(), self._maybe("IF NOT EXISTS ")
        head = f"CREATE TABLE {condition}{name}"
        clauses = f"USING {table.format}{' PARTITIONED BY (p)' * table.is_partitioned}"
        statement = f"{head} (id INT, p INT) {clauses}"
        if self.random.random() < 0.6:
            table.write(row := self._row(table.columns()))
            statement = f"{head} {clauses} AS {_select(row)}"
        if name in self.tables:
            return _sql(statement, None if condition else _EXISTS)
        return _sql(statement, self._add(name, table))

    def insert(self, name: str) -> Outcome:
        table, overwrite = self.tables.get(name), self.random.random() < 0.2
        row = self._row(table.columns() if table else ["id", "p"])
        listed = ""
        if self.random.random() < 0.5:
            row, listed = {"p": row["p"], "id": row["id"]}, " (p, id)"
        if table:
            table.write(row, overwrite)
        verb = "OVERWRITE" if overwrite else "INTO"
        return _sql(f"INSERT {verb} {name}{listed} {_select(row)}", None if table else _MISSING)

    def save_as_table(self, name: str) -> Outcome:
        table = self.tables.get(name) or self._new_table()
        mode = self.random.choice(["append", "append", "overwrite"])
        table.write(row := self._row(table.columns()), mode == "overwrite")
        options = f'.mode("{mode}").format("{table.format}")'
        options += '.partitionBy("p")' * table.is_partitioned
        return f'sql("{_select(row)}").write{options}.saveAsTable("{name}")', self._add(name, table)

    def add_column(self, name: str) -> Outcome:
        column = f"c{self._number()}"
        if table := self.tables.get(name):
            table.added.append(column)
        return _sql(f"ALTER TABLE {name} ADD COLUMNS ({column} INT)", None if table else _MISSING)

    def alter_partition(self, name: str) -> Outcome | None:
        table, value = self.tables.get(name), self.random.randint(1, 4)
        if not table or not table.tracks_partitions():
            return None
        if self.random.random() < 0.6:
            table.partitions.add(value)
            return _sql(f"ALTER TABLE {name} ADD IF NOT EXISTS PARTITION (p = {value})")
        table.partitions.discard(value)
        table.rows = [row for row in table.rows if row["p"] != value]
        return _sql(f"ALTER TABLE {name} DROP IF EXISTS PARTITION (p = {value})")

    def show_partitions(self, name: str) -> Outcome | None:
        table = self.tables.get(name)
        if not table or not table.tracks_partitions():
            return None
        rows = [f'{{"partition":"p={value}"}}' for value in sorted(table.partitions)]
        self._shown = {"shown": {"columns": "struct<partition:string>", "rows": rows}}
        return f'show(sql("SHOW PARTITIONS {name}"))', None

    def delete(self, name: str) -> Outcome | None:
        if not (table := self.tables.get(name)):
            return None
        if table.format == "parquet":
            table.rows = []
            return _sql(f"TRUNCATE TABLE {name}")
        table.rows = [row for row in table.rows if row["id"] % 2]
        return _sql(f"DELETE FROM {name} WHERE id % 2 = 0")

    def rename(self, name: str) -> Outcome:
        new = _NAMES[_NAMES.index(name) ^ 1]
        error = _MISSING if name not in self.tables else _EXISTS if new in self.tables else None
        if not error:
            self.tables[new] = self.tables.pop(name)
        return _sql(f"ALTER TABLE {name} RENAME TO {new}", error)

    def drop(self, name: str) -> Outcome:
        condition, table = self._maybe("IF EXISTS "), self.tables.pop(name, None)
        return _sql(f"DROP TABLE {condition}{name}", None if table or condition else _MISSING)

    def refresh(self, name: str) -> Outcome:
        return _sql(f"REFRESH TABLE {name}", None if name in self.tables else _MISSING)

    def create_database(self, _: str) -> Outcome:
        existed, self.has_database = self.has_database, True
        return _sql("CREATE DATABASE d", "SCHEMA_ALREADY_EXISTS" if existed else None)

    def drop_database(self, _: str) -> Outcome:
        cascade = self._maybe(" CASCADE")
        kept = {name: table for name, table in self.tables.items() if not name.startswith("d.")}
        error = None if self.has_database else "SCHEMA_NOT_FOUND"
        if cascade or kept == self.tables:
            self.tables, self.has_database = kept, False
        else:
            error = "SCHEMA_NOT_EMPTY"
        return _sql(f"DROP DATABASE d{cascade}", error)

    def take_state(self) -> Answer:
        """What an application should observe after the last step, and the Parquet tables' files."""
        state, self._shown = self._shown, {}
        state["databases"] = ["d", "default"] if self.has_database else ["default"]
        for name, table in self.tables.items():
            columns = table.columns()
            rows = ({key: row[key] for key in columns if key in row} for row in table.rows)
            state[name] = {
                "columns": f"struct<{','.join(f'{column}:int' for column in columns)}>",
                "rows": sorted(json.dumps(row, separators=(",", ":")) for row in rows),
            }
            for row in table.rows if table.format == "parquet" else []:
                partition = f"p={row['p']}/" * table.is_partitioned
                state.setdefault(f"{_folder(name)}{partition}*.parquet", []).append(row["id"])
        return state

    def _add(self, name: str, table: Table) -> str | None:
        if name.startswith("d.") and not self.has_database:
            return "SCHEMA_NOT_FOUND"
        self.tables[name] = table
        return None

    def _new_table(self) -> Table:
        return Table(self.random.choice(["parquet", "delta"]), self.random.random() < 0.6)

    def _row(self, columns: list[str]) -> Row:
        return dict.fromkeys(columns, self._number()) | {"p": self.random.randint(1, 3)}

    def _number(self) -> int:
        self._last_number += 1
        return self._last_number

    def _maybe(self, text: str) -> str:
        return self.random.choice(["", text])


_WEIGHTS: dict[Callable[[Model, str], Outcome | None], int] = {
    Model.create: 5,
    Model.insert: 8,
    Model.save_as_table: 4,
    Model.add_column: 3,
    Model.alter_partition: 6,
    Model.show_partitions: 6,
    Model.delete: 1,
    Model.rename: 4,
    Model.drop: 3,
    Model.refresh: 2,
    Model.create_database: 1,
    Model.drop_database: 1,
}


def generate(seed: int) -> tuple[list[str], list[Answer]]:
    """The steps of that seed, and the model's answer to each."""
    random = Random(seed)
    model, name = Model(random), random.choice(_NAMES)
    first = [Model.create_database, Model.create]
    steps: list[str] = []
    answers: list[Answer] = []
    while len(steps) < STEPS:
        action = first.pop(0) if first else random.choices([*_WEIGHTS], [*_WEIGHTS.values()])[0]
        # Mostly the name that was just used, since that is where the other's view is old.
        if random.random() < (0.2 if name in model.tables else 0.5):
            name = random.choice([*_NAMES, *model.tables, *model.tables])
        if outcome := action(model, name):
            step, error = outcome
            steps.append(step + random.choice(["", IN_SECOND]))
            answers.append({"state": model.take_state()} | ({"error": error} if error else {}))
    return steps, answers


def check(ours: Engine, seed: int) -> Difference | None:
    steps, expected = generate(seed)
    return first_difference(steps, expected, _comparable(ours.answers(steps), expected), "model")


def _comparable(answers: Iterator[Answer], expected: list[Answer]) -> Iterator[Answer]:
    """Gives each folder as the ids of its rows, and leaves out the folders that have none.

    A Delta table keeps the files of deleted rows, so the folders of those that exist are left out.
    """
    for answer, model in zip(answers, expected, strict=True):
        state = answer["state"]
        logs = tuple(key.split("_delta_log")[0] for key in state if "_delta_log" in key)
        live = tuple(set(logs) & {_folder(name) for name in _NAMES if name in model["state"]})
        for folder in [key for key in state if "/*" in key]:
            rows = state.pop(folder)
            if rows and not folder.startswith(live):
                state[folder] = sorted(json.loads(row).get("id", 0) for row in rows)
        yield answer
