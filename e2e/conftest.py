"""Chooses the scenarios to run and gives each the parts of a cluster that it asks for."""

import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("e2e.harness")

from e2e import workloads  # noqa: E402
from e2e.harness import servers, testbed  # noqa: E402
from e2e.harness.cluster import Cluster  # noqa: E402
from e2e.harness.command import Command  # noqa: E402
from e2e.harness.jobs import Jobs  # noqa: E402
from e2e.harness.sinks import Sinks  # noqa: E402
from e2e.workloads.workload import Workload  # noqa: E402

# How many of the scenarios marked `sampled` a short run takes.
SAMPLE = 4


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--firesteel", type=Path, default="dist/firesteel", help="the command")
    parser.addoption("--seed", default="1", help="chooses the sample of scenarios")
    parser.addoption("--long", action="store_true", help="everything, at full size, with deadlines")


def pytest_report_header(config: pytest.Config) -> str:
    return f"seed: {config.option.seed}"


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.option.markexpr != "packages":
        items[:] = [item for item in items if not item.get_closest_marker("packages")]
    if config.option.long or config.option.keyword:
        return
    left_out = [item for item in items if item.get_closest_marker("sampled")]
    random.Random(config.option.seed).shuffle(left_out)
    left_out[:SAMPLE] = [item for item in items if item.get_closest_marker("long")]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("testbed") and not testbed.is_current():
        pytest.skip("needs the test cluster's node faults or its view of this machine's folders")
    for program in filter(item.get_closest_marker, ["chromium", "prometheus", "promtool"]):
        _require(program)


@pytest.fixture(scope="session")
def long(pytestconfig: pytest.Config) -> bool:
    return bool(pytestconfig.option.long)


@pytest.fixture(scope="session")
def command(pytestconfig: pytest.Config) -> Command:
    return Command(pytestconfig.option.firesteel.resolve())


@pytest.fixture(scope="session")
def jobs(command: Command) -> Jobs:
    return Jobs(command)


@pytest.fixture(scope="session")
def tpch(long: bool) -> Workload:
    return workloads.load("tpch-1" if long else "tpch-0.01")


def _require(program: str) -> None:
    if not shutil.which(program):
        assert os.environ.get("CI") != "true", f"CI needs {program}"
        pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session")
def s3() -> Iterator[servers.S3]:
    _require("minio")
    with servers.s3() as server:
        yield server


@pytest.fixture(scope="session")
def azure() -> Iterator[servers.Azure]:
    _require("azurite-blob")
    with servers.azure() as server:
        yield server


@pytest.fixture(scope="session")
def postgres() -> Iterator[servers.Postgres]:
    _require("postgres")
    with servers.postgres() as server:
        yield server


@pytest.fixture
def sinks(s3: servers.S3, postgres: servers.Postgres) -> Sinks:
    return Sinks(s3, postgres, s3.new_bucket())


@pytest.fixture
def out(tmp_path: Path) -> Path:
    """A folder that pods may write to."""
    folder = tmp_path / "out"
    folder.mkdir()
    folder.chmod(0o777)
    return folder


@pytest.fixture
def cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    if "KUBECONFIG" not in os.environ:
        pytest.skip("needs a cluster, and KUBECONFIG is not set")
    failed_before = request.session.testsfailed
    cluster = Cluster()
    yield cluster
    try:
        if request.session.testsfailed > failed_before:
            print(cluster.report())
    finally:
        cluster.clean_up()
