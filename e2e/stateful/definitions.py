"""Steps that create, change and drop tables, views, partitions and databases."""

from . import columns
from .columns import Column
from .world import (
    TABLE_NAMES,
    VIEW_NAMES,
    Relation,
    World,
    is_any,
    is_partitioned_table,
    is_table,
    is_view,
)


def new_table(world: World, external: float) -> Relation:
    """A managed table or, with that chance, one over a folder."""
    if not world.chance(external):
        file_format, chosen, partitions = world.layout()
        return Relation("table", chosen, file_format, partitions)
    folder = world.random.choice(world.folders)
    data = [column for column in folder.columns if column.name not in folder.partitions]
    if folder.format != "csv":
        data = columns.shuffled(world.random, data)
    chosen = data + [Column(name) for name in folder.partitions]
    return Relation("table", chosen, folder.format, folder.partitions, folder)


def declared(world: World, table: Relation) -> list[Column]:
    """Its columns as a statement may give them: with a partition column anywhere."""
    given = list(table.columns)
    if table.partitions and world.chance(0.3):
        given.insert(0, given.pop())
    return given


def _clauses(world: World, table: Relation) -> str:
    text = f" USING {table.format}"
    if table.format == world.default_format and world.chance(0.1):
        text = ""
    elif table.partitions and world.chance(0.35):
        mode = world.random.choice(["dynamic", "dynamic", "static"])
        text += f" OPTIONS (partitionOverwriteMode '{mode}')"
    if table.partitions:
        text += f" PARTITIONED BY ({', '.join(table.partitions)})"
    return text + (f" LOCATION '{table.folder.path}'" if table.folder else "")


def create_table(world: World, clash: float = 0.15) -> None:
    name, table = world.new_name(TABLE_NAMES, clash), new_table(world, 0.4)
    external = world.maybe(0.3 if table.folder else clash / 2, "EXTERNAL ")
    head = f"CREATE {external}TABLE {world.maybe(0.2, 'IF NOT EXISTS ')}{name}"
    folder = table.folder
    if folder and folder.writers == 1 and folder.format == "parquet" and world.chance(0.4):
        table.columns = folder.columns
        world.sql(f"{head} USING parquet LOCATION '{folder.path}'")
    else:
        world.sql(f"{head} ({columns.definition(declared(world, table))}){_clauses(world, table)}")
    if world.in_catalog(name) not in world.relations and (folder or not external):
        world.add(world.in_catalog(name), table)


def create_table_as(world: World, clash: float = 0.15) -> None:
    name, table = world.new_name(TABLE_NAMES, clash), new_table(world, 0.3)
    source = world.pick(is_any, astray=0)
    if source and (found := world.find(source)) and not table.folder and world.chance(0.4):
        table, query = Relation("table", found.columns), f"SELECT * FROM {source}"
    else:
        query = world.rows(declared(world, table))
    head = f"CREATE TABLE {world.maybe(0.2, 'IF NOT EXISTS ')}{name}"
    world.sql(f"{head}{_clauses(world, table)} AS {query}", "cached" if table.folder else "all")
    is_occupied = table.folder and table.folder.has_files
    if world.in_catalog(name) not in world.relations and not is_occupied:
        world.add(world.in_catalog(name), table)
    world.wrote(table.folder)


def _view_query(world: World, key: str) -> tuple[str, list[Column]]:
    """A query for the view `key`, and its columns. It has none if the view should be refused."""
    source = world.pick(lambda found: found is not world.relations.get(key), astray=0.03)
    found = world.find(source) if source else None
    # Spark lets some temporary views read themselves, and then cannot read them.
    is_unreadable = (source == key and key in world.relations) or source in world.renamed_views
    if not source or world.chance(0.1) or is_unreadable:
        chosen = columns.choose(world.random, "parquet")
        return world.rows(chosen), chosen
    if not found or ("." in key and "." not in world.resolve(source)):
        return f"SELECT * FROM {source}", []
    chosen = found.columns if world.chance(0.6) else found.columns[::-1]
    listed = "*" if chosen is found.columns else columns.names(chosen)
    return f"SELECT {listed} FROM {source}{world.maybe(0.3, ' WHERE id % 2 = 1')}", chosen


def create_view(world: World) -> None:
    name, is_temporary = world.new_name(VIEW_NAMES, 0.35), world.chance(0.5)
    key = name.split(".")[-1] if is_temporary else world.in_catalog(name)
    query, chosen = _view_query(world, key)
    replaces = world.chance(0.6)
    head = f"CREATE {'OR REPLACE ' * replaces}{'TEMPORARY ' * is_temporary}VIEW"
    if not replaces and not is_temporary:
        head += world.maybe(0.3, " IF NOT EXISTS")
    old = world.relations.get(key)
    world.sql(f"{head} {key if is_temporary else name} AS {query}", "none" if old else "all")
    if chosen and (not old or (replaces and is_view(old))):
        world.add(key, Relation("view", chosen))


def alter_view(world: World) -> None:
    if name := world.pick(lambda found: found.kind == "view", astray=0.3):
        query, chosen = _view_query(world, key := world.resolve(name))
        world.sql(f"ALTER VIEW {name} AS {query}", "none")
        if chosen and (old := world.find(name)) and is_view(old):
            world.add(key, Relation("view", chosen))


def create_file_view(world: World) -> None:
    written = world.readable_folders()
    if not written:
        return
    folder, name = world.random.choice(written), world.new_name(VIEW_NAMES, 0.35).split(".")[-1]
    schema = columns.definition(folder.columns)
    if world.chance(0.7):
        source = f"USING {folder.format} OPTIONS (path '{folder.path}')"
        code = f'sql("CREATE OR REPLACE TEMPORARY VIEW {name} ({schema}) {source}")'
    else:
        frame = f'spark.read.schema("{schema}").{folder.format}("{folder.path}")'
        code = f'{frame}.createOrReplaceTempView("{name}")'
    world.step(code, "none" if name in world.relations else "all")
    view = Relation("file view", folder.columns, folder.format, folder.partitions, folder)
    world.add(name, view)


def drop(world: World) -> None:
    word, fits = world.random.choice([("TABLE", is_table), ("VIEW", is_view)])
    if name := world.pick(fits, astray=0.4):
        world.sql(f"DROP {word} {world.maybe(0.5, 'IF EXISTS ')}{name}", "none")
        key = world.resolve(name)
        if key in world.relations and (fits(world.relations[key]) or "." not in key):
            del world.relations[key]


def rename(world: World) -> None:
    word, fits = world.random.choice([("TABLE", is_table)] * 2 + [("VIEW", is_view)])
    if not (name := world.pick(fits, astray=0.2)):
        return
    key = world.resolve(name)
    new = world.new_name(TABLE_NAMES + VIEW_NAMES, 0.2).split(".")[-1]
    if world.has_cached and new in world.relations:
        # Spark renames a cached table, and then fails if it cannot cache this temporary view.
        return
    if word == "TABLE" and any("a/b c" in step for step in world.steps):
        # Spark escapes such a partition's folder twice in a rename, and so loses its rows.
        return
    new_key = key[: key.find(".") + 1] + new
    world.sql(f"ALTER {word} {name} RENAME TO {new_key if '.' in name else new}", "none")
    found = world.relations.get(key)
    if "." not in key:
        world.renamed_views.add(new)
    if found and new_key not in world.relations and (word == "TABLE" or is_view(found)):
        world.add(new_key, world.relations.pop(key))


def partition_spec(world: World, partitions: list[str]) -> str:
    pairs = (f"{name} = {columns.partition_value(world.random, name)}" for name in partitions)
    return f"PARTITION ({', '.join(pairs)})"


def truncate(world: World) -> None:
    if name := world.pick(lambda found: is_table(found) and not found.folder, astray=0.4):
        found = world.find(name)
        partitions = found.partitions[: world.random.choice([0, 1, 2])] if found else []
        spec = f" {partition_spec(world, partitions)}" if partitions else ""
        world.sql(f"TRUNCATE TABLE {name}{spec}", "none")


def add_column(world: World) -> None:
    if not (name := world.pick(is_table)):
        return
    found = world.find(name)
    is_flat = found and found.format == "csv"
    added = world.random.choice([*columns.FLAT][1:] + ([] if is_flat else columns.NESTED))
    column = columns.any_order(world.random, added)
    world.sql(f"ALTER TABLE {name} ADD COLUMNS ({columns.definition([column])})", "none")
    if found and is_table(found) and all(old.name != added for old in found.columns):
        end = len(found.columns) - len(found.partitions)
        found.columns = [*found.columns[:end], column, *found.columns[end:]]


def set_property(world: World) -> None:
    if name := world.pick(is_table, astray=0.3):
        world.sql(f"ALTER TABLE {name} SET TBLPROPERTIES ('team' = 'a')", "none")


def alter_partitions(world: World) -> None:
    if not (name := world.pick(is_partitioned_table, astray=0.1)):
        return
    found = world.find(name)
    partitions = (found and found.partitions) or ["p"]
    whole = partition_spec(world, partitions)
    leading = partition_spec(world, partitions[: world.random.choice([1, 2])])
    statements = [
        f"ALTER TABLE {name} ADD {world.maybe(0.5, 'IF NOT EXISTS ')}{whole}",
        f"ALTER TABLE {name} DROP IF EXISTS {leading}",
        f"ALTER TABLE {name} DROP {leading}",
        f"ALTER TABLE {name} RECOVER PARTITIONS",
        f"MSCK REPAIR TABLE {name}",
    ]
    world.sql(world.random.choice(statements), "none")


def create_database(world: World) -> None:
    world.sql(f"CREATE DATABASE {world.maybe(0.5, 'IF NOT EXISTS ')}d")
    world.databases = ["default", "d"]


def use_database(world: World) -> None:
    name = "d" if world.database == "default" else "default"
    if name in world.databases or world.chance(0.1):
        world.sql(f"USE {name}")
        world.database = name if name in world.databases else world.database


def drop_database(world: World) -> None:
    if world.database == "d" or ("d" not in world.databases and world.chance(0.9)):
        return
    cascade = world.maybe(0.5, " CASCADE")
    if cascade and world.has_cached:
        # Spark keeps the caches of these tables, and would show them for new tables of those names.
        world.sql("CLEAR CACHE", "none")
    world.sql(f"DROP DATABASE {world.maybe(0.3, 'IF EXISTS ')}d{cascade}", "none")
    kept = {key: found for key, found in world.relations.items() if not key.startswith("d.")}
    if cascade or kept == world.relations:
        world.relations, world.databases = kept, ["default"]
