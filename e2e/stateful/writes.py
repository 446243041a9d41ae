"""Steps that write rows, through SQL and the DataFrame writers."""

from collections.abc import Sequence
from dataclasses import replace

from . import columns
from .columns import Column
from .definitions import declared, new_table
from .world import TABLE_NAMES, Relation, World, is_table, is_writable

_STRANGER = Relation("table", [Column("id"), Column("name")])


def _source(world: World, wanted: Sequence[Column], target: Relation) -> str:
    """A query with those columns: mostly literal rows, at times mistyped, none, or a table's."""
    needed = {column.name for column in wanted}

    def has_them(table: Relation) -> bool:
        is_apart = table is not target and not (table.folder and table.folder is target.folder)
        return is_table(table) and is_apart and needed <= {column.name for column in table.columns}

    keys = [key for key, table in world.relations.items() if has_them(table)]
    # Such a folder must not be emptied: see `World.readable_folders`.
    keeps_rows = target.folder and target.partitions
    if keys and world.chance(0.4) and not keeps_rows:
        return f"SELECT {columns.names(wanted)} FROM {world.random.choice(keys)}"
    return world.rows(wanted, world.chance(0.1)) + world.maybe(
        0 if keeps_rows else 0.04, " WHERE false"
    )


def _by_position(world: World, wanted: Sequence[Column]) -> list[Column]:
    """Those columns with their fields in any order, and at times one too few."""
    given = [replace(column, inner_swapped=world.chance(0.5)) for column in wanted]
    if world.chance(0.1):
        given = [columns.any_order(world.random, column.name) for column in wanted]
    return given[:-1] if len(given) > 1 and world.chance(0.04) else given


def _by_name(world: World, wanted: Sequence[Column]) -> list[Column]:
    """Those columns in any order, and at times one too few or one too many."""
    given = columns.shuffled(world.random, wanted)
    if len(given) > 1 and world.chance(0.1):
        return given[:-1]
    spare = [Column(name) for name in columns.FLAT if all(old.name != name for old in given)]
    return given + spare[:1] if world.chance(0.04) else given


def _overwrite_option(world: World, partitions: list[str]) -> str:
    mode = world.random.choice(["dynamic", "dynamic", "static"])
    return world.maybe(0.4 if partitions else 0.05, f'.option("partitionOverwriteMode", "{mode}")')


def _partition_by(partitions: list[str]) -> str:
    listed = ", ".join(f'"{name}"' for name in partitions)
    return f".partitionBy({listed})" if partitions else ""


def insert(world: World, astray: float = 0.08, overwrite: float = 0.4) -> None:
    if not (name := world.pick(is_writable, astray)):
        return
    target = world.find(name) or _STRANGER
    wanted, clause = target.columns, ""
    if target.partitions and world.chance(0.4):
        fixed = target.partitions[: world.random.choice([0, 1, 1, 2])]
        spec = (
            f"{part} = {columns.partition_value(world.random, part)}" if part in fixed else part
            for part in target.partitions
        )
        clause = f" PARTITION ({', '.join(spec)})"
        wanted = [column for column in wanted if column.name not in fixed]
    form = world.random.choice(["position", "position", "list", "name"])
    given = _by_position(world, wanted) if form == "position" else _by_name(world, wanted)
    clause += {"position": "", "list": f" ({columns.names(given)})", "name": " BY NAME"}[form]
    verb = "OVERWRITE" if world.chance(overwrite) else "INTO"
    world.sql(f"INSERT {verb} {name}{clause} {_source(world, given, target)}", "cached")
    world.wrote(target.folder, through=target)


def insert_from_itself(world: World) -> None:
    """An overwrite gives the table its own rows, so it may be accepted where Spark refuses it."""
    if name := world.pick(lambda found: is_table(found) and not found.partitions, astray=0):
        verb = world.random.choice(["INTO", "INTO", "OVERWRITE"])
        target = world.find(name) or _STRANGER
        world.sql(f"INSERT {verb} {name} SELECT * FROM {name}", "cached")
        world.wrote(target.folder, through=target)


def insert_into(world: World) -> None:
    if not (name := world.pick(is_writable, astray=0.08)):
        return
    target = world.find(name) or _STRANGER
    query = _source(world, _by_position(world, target.columns), target)
    mode = world.random.choice(["", '.mode("append")', '.mode("overwrite")', '.mode("overwrite")'])
    # Spark ignores this option here, and Firesteel lets it keep partitions.
    options = _overwrite_option(world, target.partitions).replace("dynamic", "static")
    options += world.maybe(0.04, _partition_by(target.partitions))
    world.step(f'sql("{query}").write{mode}{options}.insertInto("{name}")', "cached")
    world.wrote(target.folder, through=target)


def save_as_table(world: World, clash: float = 0.7) -> None:
    name = world.new_name(TABLE_NAMES, clash)
    old = world.relations.get(key := world.in_catalog(name))
    mode = world.random.choice(["append"] * 5 + ["overwrite"] * 3 + ["ignore", "error"])
    appends = old is not None and is_table(old) and mode == "append"
    if old and appends:
        table, query = old, _source(world, _by_name(world, old.columns), old)
        file_format = "json" if world.chance(0.08) else old.format
        partitions = [] if world.chance(0.08) else old.partitions
        path = "$ROOT/other" if world.chance(0.08) else old.folder and old.folder.path
        path = path if world.chance(0.7) else None
    else:
        table = new_table(world, 0.3)
        query = world.rows(declared(world, table))
        file_format, partitions = table.format, table.partitions
        path = table.folder and table.folder.path
        if table.folder and table.folder.has_files and not old and mode != "error":
            # In the other modes too, Spark deletes what a new table's folder holds.
            mode = "overwrite"
    options = f'.mode("{mode}"){_partition_by(partitions)}'
    if file_format != world.default_format or world.chance(0.3):
        options += f'.format("{file_format}")'
    options += f'.option("path", "{path}")' if path else ""
    options += _overwrite_option(world, partitions) if mode == "overwrite" else ""
    keeps_caches = not old or mode != "overwrite"
    code = f'sql("{query}").write{options}.saveAsTable("{name}")'
    world.step(code, "cached" if keeps_caches else "none")
    is_refused = mode == "error" and table.folder and table.folder.has_files
    if (not old and not is_refused) or (old and is_table(old) and mode == "overwrite"):
        world.add(key, table)
    world.wrote(table.folder)


def save(world: World) -> None:
    """Writes to a path, which tables and views may lie over."""
    focus = world.relations.get(world.focus)
    folder = (focus and focus.folder) or world.random.choice(world.folders)
    mode = world.random.choice(["append"] * 4 + ["overwrite"] * 3 + ["ignore", "error"])
    folder.is_saved |= mode in ("append", "overwrite") or not folder.writers
    is_ordered = folder.format == "csv" or not folder.writers
    query = world.rows(
        folder.columns if is_ordered else columns.shuffled(world.random, folder.columns)
    )
    if not folder.partitions and world.chance(0.15):
        statement = f"INSERT OVERWRITE DIRECTORY '{folder.path}' USING {folder.format} {query}"
        world.sql(statement, "cached")
    else:
        options = f'.mode("{mode}"){_partition_by(folder.partitions)}'
        options += _overwrite_option(world, folder.partitions) if mode == "overwrite" else ""
        world.step(f'sql("{query}").write{options}.{folder.format}("{folder.path}")', "cached")
    world.wrote(folder)
