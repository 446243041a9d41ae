"""Turns a seed into a sequence: a few steps that set up tables with rows, then random ones."""

from collections.abc import Callable
from random import Random

from . import definitions, reads, writes
from .world import UNREAD, World

STEPS = 10
_WEIGHTS: dict[Callable[[World], None], float] = {
    definitions.create_table: 3,
    definitions.create_table_as: 3,
    definitions.create_view: 6,
    definitions.alter_view: 1,
    definitions.create_file_view: 5,
    definitions.drop: 6,
    definitions.rename: 4,
    definitions.truncate: 4,
    definitions.add_column: 3,
    definitions.set_property: 0.5,
    definitions.alter_partitions: 6,
    definitions.create_database: 0.5,
    definitions.use_database: 2,
    definitions.drop_database: 3,
    writes.insert: 20,
    writes.insert_from_itself: 1.5,
    writes.insert_into: 6,
    writes.save_as_table: 11,
    writes.save: 7,
    reads.read: 4,
    reads.hold: 5,
    reads.cache: 6,
    reads.uncache: 2,
    reads.refresh: 2,
    reads.change_setting: 3,
}


def generate(seed: int) -> list[str]:
    """The steps of that seed, each a line of Python for client.py."""
    world = World(Random(seed))
    _set_up(world)
    world.steps[:-1] = [step.removesuffix(UNREAD) + UNREAD for step in world.steps[:-1]]
    taken = 0
    while taken < STEPS:
        before = len(world.steps)
        world.random.choices(list(_WEIGHTS), list(_WEIGHTS.values()))[0](world)
        taken += len(world.steps) > before
    if world.has_cached:
        # What the caches showed must be what the files hold.
        world.sql("CLEAR CACHE", "none")
    return world.steps


def _set_up(world: World) -> None:
    if world.chance(0.3):
        definitions.create_database(world)
    if world.chance(0.2):
        reads.change_setting(world)
    if world.chance(0.5):
        writes.save(world)
    for _ in range(world.random.choice([1, 2])):
        form = world.random.random()
        if form < 0.5:
            definitions.create_table(world, clash=0)
            writes.insert(world, astray=0, overwrite=0)
        elif form < 0.75:
            definitions.create_table_as(world, clash=0)
        else:
            writes.save_as_table(world, clash=0)
    for action in [definitions.create_file_view, definitions.create_view, reads.cache]:
        if world.chance(0.2):
            action(world)
