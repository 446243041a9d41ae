"""A client gets a query's first rows before the last are computed, in order and each once."""

import contextlib
import itertools
import subprocess
import uuid
from collections.abc import Iterator

import pyarrow as pa
import pytest
from pyspark.errors import PySparkException
from pyspark.sql.connect import proto
from pyspark.sql.connect.session import SparkSession

from e2e.harness import kube
from e2e.harness.command import Command

# Five rows, and then a partition that would take years to find none.
NEVER_ENDS = """
    SELECT id FROM range(0, 5, 1, 2)
    UNION ALL SELECT id FROM range(0, 1000000000000000, 1, 1) WHERE id % 7 = 9
"""
LIMIT = "spark.driver.maxResultSize"
# Twice as many bytes as the driver lets a reader fall behind.
MANY = 16_000_000


@pytest.fixture(scope="module")
def address(command: Command) -> Iterator[str]:
    line = [str(command.program), "serve", "--port=0", "--master=local[2]", f"--conf={LIMIT}=160m"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield server.stderr.readline().split()[-1]
        finally:
            server.terminate()
            assert "panicked" not in server.communicate(timeout=kube.PATIENCE)[1]


@pytest.fixture
def spark(address: str, monkeypatch: pytest.MonkeyPatch) -> Iterator[SparkSession]:
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    with SparkSession.builder.remote(address).create() as session:
        yield session


def ids_in(response: proto.ExecutePlanResponse) -> list[int]:
    if not response.HasField("arrow_batch"):
        return []
    return list(pa.ipc.open_stream(response.arrow_batch.data).read_all()["id"].to_pylist())


def test_a_connect_client_gets_the_rows_before_a_partition_that_never_ends(
    spark: SparkSession,
) -> None:
    with contextlib.closing(spark.sql(NEVER_ENDS).toLocalIterator()) as rows:
        assert [row.id for row in itertools.islice(rows, 5)] == [0, 1, 2, 3, 4]
        assert len(spark.interruptAll()) == 1
        with pytest.raises(PySparkException, match="OPERATION_CANCELED"):
            next(rows)


def test_a_program_gets_the_rows_before_a_partition_that_never_ends(command: Command) -> None:
    source = f"""
        rows = spark.sql({NEVER_ENDS!r}).toLocalIterator()
        print([next(rows).id for _ in range(5)])
    """
    assert command.python(source, {}) == "[0, 1, 2, 3, 4]\n"


def test_a_client_that_comes_back_after_a_progress_report_gets_no_row_again(
    spark: SparkSession,
) -> None:
    client = spark.client
    stub, metadata = client._stub, client._builder.metadata()
    request = client._execute_plan_request_with_metadata()
    request.operation_id = str(uuid.uuid4())
    request.plan.CopyFrom(spark.sql(NEVER_ENDS)._plan.to_proto(client))
    request.request_options.add().reattach_options.reattachable = True
    stream = stub.ExecutePlan(request, metadata=metadata, timeout=kube.PATIENCE)
    ids: list[int] = []
    while len(ids) < 5:
        ids += ids_in(next(stream))
    report = next(stream)
    stream.cancel()
    assert (ids, report.HasField("execution_progress")) == ([0, 1, 2, 3, 4], True)

    again = proto.ReattachExecuteRequest(
        session_id=request.session_id,
        operation_id=request.operation_id,
        last_response_id=report.response_id,
    )
    stream = stub.ReattachExecute(again, metadata=metadata, timeout=kube.PATIENCE)
    assert next(stream).HasField("execution_progress")
    stream.cancel()


def test_a_client_may_run_a_query_while_it_leaves_a_result_unread(spark: SparkSession) -> None:
    plan = spark.range(0, MANY, 1, 200)._plan.to_proto(spark.client)
    parts = spark.client.to_table_as_iterator(plan, {})
    tables = (part for part in parts if isinstance(part, pa.Table))
    first = next(tables)
    assert spark.range(10).count() == 10
    ids = pa.concat_tables([first, *tables])["id"].to_numpy()
    assert (len(ids), ids[0], (ids[1:] - ids[:-1] == 1).all()) == (MANY, 0, True)


def test_a_program_collects_a_long_result_in_order(command: Command) -> None:
    source = """
        ids = spark.range(0, 3_000_000, 1, 30).toPandas().id
        print(len(ids), (ids == ids.index).all())
    """
    assert command.python(source, {}) == "3000000 True\n"


def test_the_limit_stops_a_result_that_is_read_as_it_comes(command: Command) -> None:
    source = "spark.range(0, 1_000_000_000, 1, 10_000).toArrow()"
    assert LIMIT in command.python_failure(source, {LIMIT: "16m"})
