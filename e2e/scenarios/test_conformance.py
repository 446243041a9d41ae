"""Spark's answers, on several executors of this machine."""

from pathlib import Path

import pytest

from e2e import workloads
from e2e.differential import compare
from e2e.harness.command import Command
from e2e.workloads import answers, peers

ROOT = Path(__file__).parents[2]


def test_the_page_of_functions_is_current(command: Command) -> None:
    printed = command.run("submit", ROOT / "e2e/workloads/functions_page.py")
    assert printed == (ROOT / "docs/functions.md").read_text()


@pytest.mark.parametrize(
    "name",
    ["tpch-0.01", *(pytest.param(name, marks=pytest.mark.long) for name in ["tpch-1", "tpcds-1"])],
)
def test_a_workload_gives_sparks_schemas_and_rows(command: Command, name: str) -> None:
    workload = workloads.load(name)
    found = peers.run_on_firesteel(command.program, "local-cluster[3,1,2048]", workload)
    assert answers.differences(found, workload.expected()) == []


@pytest.mark.long
@pytest.mark.parametrize("subjects", [[], ["patterns"]], ids=["queries", "patterns"])
def test_random_queries_give_what_spark_gives(
    command: Command, request: pytest.FixtureRequest, subjects: list[str]
) -> None:
    outcomes = compare.run(command.program, int(request.config.getoption("seed")), 2000, subjects)
    assert {
        outcome.query.text: outcome.difference() for outcome in outcomes if outcome.difference()
    } == {}
    assert sum(bool(outcome.spark.get("rows")) for outcome in outcomes) >= len(outcomes) / 2
