"""The generator's rough idea of what exists, which keeps most steps valid. It judges nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from . import columns
from .columns import Column

# Ends a step after which the files are compared, but the tables are not read.
UNREAD = "  # tables not read"
TABLE_NAMES = ["t", "u", "w"]
VIEW_NAMES = ["v", "x"]


@dataclass
class Folder:
    """A path outside the warehouse. All that is written there has its format and partitions."""

    path: str
    format: str
    columns: list[Column]
    partitions: list[str]
    has_files: bool = False
    # Whether a write that cannot have failed has left files there.
    is_saved: bool = False
    # How many writers may have left files there. With one, an inferred schema is certain.
    writers: int = 0


@dataclass
class Relation:
    kind: Literal["table", "view", "file view"]
    # With the partition columns last.
    columns: list[Column]
    format: str = "parquet"
    partitions: list[str] = field(default_factory=list)
    folder: Folder | None = None


class World:
    """The steps so far, and what they should have left."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.steps: list[str] = []
        self.databases = ["default"]
        self.database = "default"
        self.default_format = "parquet"
        # A temporary view has a bare name, and all else one with its database.
        self.relations: dict[str, Relation] = {}
        self.folders = [Folder(f"$ROOT/{name}", *self.layout()) for name in "ab"]
        # Whether each held DataFrame is cached.
        self.held: dict[str, bool] = {}
        self.has_cached = False
        # Spark knows these temporary views by their old names, and cannot read a view over one.
        self.renamed_views: set[str] = set()
        # The relation that the next steps are likeliest to aim at.
        self.focus = ""
        self._next_key = 1

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def maybe(self, probability: float, text: str) -> str:
        return text if self.chance(probability) else ""

    def layout(self) -> tuple[str, list[Column], list[str]]:
        """A format, columns, and the names of those that partition."""
        file_format = self.random.choice(["parquet"] * 6 + ["json", "csv"])
        partitions = self.random.choice([[], [], [], ["p"], ["p"], ["p"], ["p", "q"]])
        data = columns.choose(self.random, file_format)
        return file_format, data + [Column(name) for name in partitions], partitions

    def rows(self, wanted: Sequence[Column], mistyped: bool = False) -> str:
        """A query of a few rows that no other step has."""
        keys = range(self._next_key, self._next_key + self.random.choice([1, 2, 2, 3]))
        self._next_key = keys.stop
        return columns.values(self.random, wanted, keys, mistyped)

    def readable_folders(self) -> list[Folder]:
        """Spark takes a folder with no files as unpartitioned, and fails once it has partitions."""
        return [f for f in self.folders if (f.is_saved if f.partitions else f.has_files)]

    def in_catalog(self, name: str) -> str:
        return name if "." in name else f"{self.database}.{name}"

    def resolve(self, name: str) -> str:
        """The key that a query finds under that name, where temporary views come first."""
        return name if name in self.relations else self.in_catalog(name)

    def find(self, name: str) -> Relation | None:
        return self.relations.get(self.resolve(name))

    def spell(self, key: str) -> str:
        """A name for that key. A temporary view may hide the short one."""
        short = key.removeprefix(f"{self.database}.")
        return short if self.chance(0.5 if short in self.relations else 0.85) else key

    def pick(self, fits: Callable[[Relation], object], astray: float = 0.15) -> str | None:
        """The name of a relation that fits or, with the chance `astray`, of any or of none."""
        keys = [key for key, relation in self.relations.items() if fits(relation)]
        if self.chance(astray):
            others = [key for key in self.relations if key not in keys]
            keys = ["missing"] if self.chance(0.15) else others or keys
        elif self.focus in keys and self.chance(0.6):
            keys = [self.focus]
        return self.spell(self.random.choice(keys)) if keys else None

    def new_name(self, pool: list[str], clash: float) -> str:
        """A name that is likely free or, with the chance `clash`, one in use."""
        if self.relations and self.chance(clash):
            return self.spell(self.random.choice(list(self.relations)))
        keys = [f"{database}.{name}" for database in self.databases for name in pool]
        return self.spell(self.random.choice([k for k in keys if k not in self.relations] or keys))

    def add(self, key: str, relation: Relation) -> None:
        self.relations[key], self.focus = relation, key
        if relation.folder:
            relation.folder.writers += 2

    def step(self, code: str, keeps: Literal["all", "cached", "none"] = "all") -> None:
        """Adds a step, after letting go of the held DataFrames that it does not keep.

        In Spark an uncached DataFrame has the list of files from when it was made, so what it
        gives after a write is an accident. A cached one is computed again.
        """
        for name, is_cached in list(self.held.items()):
            if keeps == "none" or (keeps == "cached" and not is_cached):
                del self.held[name]
                self.steps.append(f'held.pop("{name}", None){UNREAD}')
        self.steps.append(code)

    def sql(self, statement: str, keeps: Literal["all", "cached", "none"] = "all") -> None:
        self.step(f'sql("{statement}")', keeps)

    def wrote(self, folder: Folder | None, through: Relation | None = None) -> None:
        """Refreshes the other views over that folder, whose lists of files Spark keeps."""
        if folder:
            folder.has_files = True
            folder.writers += 1
            for name, view in self.relations.items():
                if view.kind == "file view" and view.folder is folder and view is not through:
                    self.steps[-1] += UNREAD
                    self.sql(f"REFRESH TABLE {name}")


def is_table(relation: Relation) -> bool:
    return relation.kind == "table"


def is_view(relation: Relation) -> bool:
    return relation.kind != "table"


def is_writable(relation: Relation) -> bool:
    return relation.kind != "view"


def is_partitioned_table(relation: Relation) -> bool:
    return is_table(relation) and bool(relation.partitions)


def is_any(_: Relation) -> bool:
    return True
