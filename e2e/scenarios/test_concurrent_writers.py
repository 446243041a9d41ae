"""Three applications write to one table or path at the same moment."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from e2e.harness.command import Command
from e2e.stateful.application import Application

WRITERS = 3
ROUNDS = 25


@pytest.fixture(scope="module")
def writers(
    command: Command, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[list[Application]]:
    root = tmp_path_factory.mktemp("writers")
    with ExitStack() as stack:
        yield [
            stack.enter_context(closing(Application.on_firesteel(command.program, root)))
            for _ in range(WRITERS)
        ]


def at_once(writers: list[Application], steps: list[str]) -> None:
    """Each writer runs its step, and all must succeed."""
    with ThreadPoolExecutor(len(writers)) as threads:
        answers = threads.map(lambda writer, step: writer.call("run", step), writers, steps)
        assert [answer["message"] for answer in answers if "error" in answer] == []


def assert_all_read(writers: list[Application], source: str, count: int) -> None:
    """Every writer finds each id below `count` once."""
    expected = {"columns": "struct<id:int>", "rows": sorted(f'{{"id":{n}}}' for n in range(count))}
    for writer in writers:
        assert writer.call("run", f'show(sql("SELECT id FROM {source}"))') == {"shown": expected}


@pytest.mark.parametrize(
    ("definition", "table"),
    [
        ("keys (id INT) USING delta", "keys"),
        ("by_path (id INT) USING delta LOCATION '$ROOT/keys'", "delta.`$ROOT/keys`"),
    ],
    ids=["name", "path"],
)
def test_an_insert_that_read_its_delta_table_adds_each_key_once(
    writers: list[Application], definition: str, table: str
) -> None:
    at_once(writers[:1], [f'sql("CREATE TABLE {definition}")'])
    for key in range(ROUNDS):
        is_absent = f"NOT EXISTS (SELECT 1 FROM {table} WHERE id = {key})"
        at_once(writers, [f'sql("INSERT INTO {table} SELECT {key} WHERE {is_absent}")'] * WRITERS)
    assert_all_read(writers, table, ROUNDS)


@pytest.mark.parametrize("method", ["save", "saveAsTable"])
@pytest.mark.parametrize("file_format", ["parquet", "delta"])
def test_first_appends_all_land(writers: list[Application], file_format: str, method: str) -> None:
    for number in range(ROUNDS):
        name = f"{file_format}_{number}"
        target = f"$ROOT/{name}" if method == "save" else name
        write = f'.write.format("{file_format}").mode("append").{method}("{target}")'
        at_once(writers, [f'sql("SELECT {key} AS id"){write}' for key in range(WRITERS)])
        assert_all_read(writers, f"{file_format}.`{target}`" if method == "save" else name, WRITERS)
