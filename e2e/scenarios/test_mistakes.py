"""A mistake is refused or fails quickly, with a message that says what and where."""

import time

import pytest

from e2e.harness.application import manifest
from e2e.harness.cluster import Cluster
from e2e.harness.kube import KubectlError


@pytest.mark.parametrize(
    ("statement", "causes"),
    [
        pytest.param("SELECT id FROM range(3) WHERE id > > 1", ["PARSE_SYNTAX_ERROR"], id="syntax"),
        pytest.param("SELECT idd FROM range(3)", ["UNRESOLVED_COLUMN", "idd"], id="column"),
        pytest.param("SELECT * FROM parquet.`/no/such`", ["PATH_NOT_FOUND", "/no/such"], id="file"),
    ],
)
def test_a_bad_script_fails_with_its_cause_and_line(
    cluster: Cluster, long: bool, statement: str, causes: list[str]
) -> None:
    start = time.monotonic()
    message = cluster.start(manifest("mistake", f"SET a = 1;\n\n{statement};")).failure()
    seconds = time.monotonic() - start
    print(f"FAILED after {seconds:.1f} s: {message}")
    for expected in [*causes, "line 3"]:
        assert expected in message
    assert not long or seconds < 10


def test_a_fractional_size_is_refused_at_apply(cluster: Cluster) -> None:
    spec = manifest("fraction", "SELECT 1;")
    spec["spec"]["executor"]["memory"] = "1.5g"
    with pytest.raises(KubectlError, match=r'spec\.executor\.memory: Invalid value: "1\.5g"'):
        cluster.apply(spec)


def test_a_pod_that_can_never_start_fails_the_application(cluster: Cluster) -> None:
    spec = manifest("no-image", "SELECT count(*) FROM range(10);")
    spec["spec"]["imagePullPolicy"] = "Never"
    spec["spec"]["executor"]["image"] = "absent:1"
    assert "absent:1" in cluster.start(spec).failure()
