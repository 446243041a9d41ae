"""Every manifest in examples/ runs as it is, and prints what Spark prints."""

from pathlib import Path

import pytest
import yaml

from e2e.harness import tables
from e2e.harness.cluster import Cluster
from e2e.harness.command import Command

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
WITHOUT_VOLUMES = [example for example in EXAMPLES if "volumes:" not in example.read_text()]


def assert_prints_as_spark(example: Path, output: str) -> None:
    expected = (Path(__file__).parent / "examples" / f"{example.stem}.txt").read_text()
    if expected_tables := tables.parse(expected):
        assert tables.parse(output) == expected_tables
    else:
        assert expected in output


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs_on_the_cluster(cluster: Cluster, example: Path) -> None:
    [application] = cluster.apply(*yaml.safe_load_all(example.read_text()))
    application.completes()
    assert_prints_as_spark(example, application.log())


@pytest.mark.parametrize("example", WITHOUT_VOLUMES, ids=lambda path: path.stem)
def test_an_example_runs_with_no_cluster(command: Command, example: Path) -> None:
    assert f"{example.stem}-driver" in command.run("check", example)
    assert_prints_as_spark(example, command.run("run", example))
