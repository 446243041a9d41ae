"""Sequences of DDL, writes and caches leave what they leave in Spark."""

import random
from collections.abc import Iterator
from contextlib import closing

import pytest

from e2e.harness.command import Command
from e2e.stateful import compare, recorded, sequences, two_applications
from e2e.stateful.engines import Answer, Engine


@pytest.fixture(scope="module")
def ours(command: Command) -> Iterator[Engine]:
    with closing(Engine(command.program)) as engine:
        yield engine


def assert_none(differences: dict[int, compare.Difference | None]) -> None:
    told = [f"# Sequence {seed}\n{found}" for seed, found in differences.items() if found]
    assert differences
    assert not told, "\n\n".join(told)


def fresh_seeds(config: pytest.Config, count: int) -> list[int]:
    return random.Random(config.getoption("seed")).sample(range(10**6), count)


def test_sequences_give_sparks_recorded_answers(ours: Engine) -> None:
    differences = {}
    for seed, expected in recorded.load().items():
        steps = sequences.generate(seed)
        differences[seed] = compare.first_difference(steps, expected, ours.answers(steps))
    assert_none(differences)


@pytest.mark.long
def test_fresh_sequences_give_what_spark_gives(ours: Engine, pytestconfig: pytest.Config) -> None:
    with closing(Engine(None)) as spark:
        seeds = fresh_seeds(pytestconfig, 300)
        assert_none({seed: compare.check(ours, spark, sequences.generate(seed)) for seed in seeds})


def test_two_applications_on_one_warehouse_act_as_one(
    ours: Engine, pytestconfig: pytest.Config, long: bool
) -> None:
    seeds = fresh_seeds(pytestconfig, 200 if long else 8)
    assert_none({seed: two_applications.check(ours, seed) for seed in seeds})


def test_an_accepted_step_must_still_leave_sparks_rows() -> None:
    steps = ['sql("INSERT OVERWRITE t SELECT * FROM t")']
    spark: list[Answer] = [{"error": "UNSUPPORTED_OVERWRITE", "state": {"t/*.csv": ["1"]}}]
    assert not compare.first_difference(steps, spark, iter([{"state": {"t/*.csv": ["1"]}}]))
    assert compare.first_difference(steps, spark, iter([{"state": {"t/*.csv": []}}]))
