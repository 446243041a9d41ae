"""Steps that read, cache, hold a DataFrame or change a setting."""

from . import columns
from .world import VIEW_NAMES, Relation, World, is_any, is_partitioned_table

SETTINGS = {
    "spark.sql.sources.partitionOverwriteMode": ["dynamic", "dynamic", "DYNAMIC", "static"],
    "spark.sql.files.maxRecordsPerFile": ["1"],
    "spark.sql.sources.default": ["json"],
    "spark.sql.ansi.enabled": ["false"],
}


def _frame(world: World) -> str | None:
    """The source of a DataFrame over a relation or a folder."""
    written = world.readable_folders()
    if written and world.chance(0.35):
        folder = world.random.choice(written)
        is_certain = folder.writers == 1 and folder.format == "parquet"
        schema = "" if is_certain else f'.schema("{columns.definition(folder.columns)}")'
        frame = f'spark.read{schema}.{folder.format}("{folder.path}")'
    elif name := world.pick(is_any, astray=0.03):
        world.focus = world.resolve(name)
        frame = f'spark.table("{name}")'
    else:
        return None
    return frame + world.maybe(0.3, '.where("id % 2 = 1")')


def read(world: World) -> None:
    if name := world.chance(0.6) and world.pick(is_partitioned_table):
        statements = [f"SHOW PARTITIONS {name}"] * 2 + [f"SELECT * FROM {name} WHERE p = 1"]
        world.step(f'show(sql("{world.random.choice(statements)}"))')
    elif frame := _frame(world):
        world.step(f"show({frame})")


def hold(world: World) -> None:
    name = next((name for name in "fg" if name not in world.held), None)
    if name and (frame := _frame(world)):
        is_cached = world.chance(0.75)
        world.step(f'held["{name}"] = {frame}{".cache()" * is_cached}')
        world.held[name] = is_cached
        world.has_cached |= is_cached


def cache(world: World) -> None:
    if not (name := world.pick(is_any, astray=0.05)):
        return
    world.has_cached = True
    found, view = world.find(name), world.random.choice(VIEW_NAMES)
    if found and world.chance(0.15) and name not in world.renamed_views:
        world.sql(f"CACHE TABLE {view} AS SELECT * FROM {name}")
        world.relations.setdefault(view, Relation("view", found.columns))
        return
    forms = [
        f'sql("CACHE TABLE {name}")',
        f'sql("CACHE LAZY TABLE {name}")',
        f'spark.catalog.cacheTable("{name}")',
        f'spark.table("{name}").cache()',
    ]
    world.step(world.random.choice(forms))
    world.focus = world.resolve(name)


def uncache(world: World) -> None:
    if world.has_cached and (name := world.pick(is_any, astray=0.1)):
        condition = world.maybe(0.3, "IF EXISTS ")
        forms = [
            f'sql("UNCACHE TABLE {condition}{name}")',
            f'spark.table("{name}").unpersist()',
            "spark.catalog.clearCache()",
        ]
        world.step(world.random.choice(forms), "none")


def refresh(world: World) -> None:
    if world.chance(0.4):
        world.step(f'spark.catalog.refreshByPath("{world.random.choice(world.folders).path}")')
    elif name := world.pick(is_any, astray=0.1):
        world.sql(f"REFRESH TABLE {name}")


def change_setting(world: World) -> None:
    (key,) = world.random.choices(list(SETTINGS), [6, 1, 1, 1])
    value = world.random.choice(SETTINGS[key])
    forms = [f'sql("SET {key} = {value}")', f'spark.conf.set("{key}", "{value}")']
    world.step(world.random.choice(forms))
    if key == "spark.sql.sources.default":
        world.default_format = value
