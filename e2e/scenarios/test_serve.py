"""`firesteel serve`, with PySpark's own Spark Connect client."""

import random
import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from zlib import crc32

import grpc
import pytest
from google.protobuf.message import Message
from pyspark.errors import AnalysisException, PySparkException, PythonException
from pyspark.sql.connect import functions as sf
from pyspark.sql.connect import proto
from pyspark.sql.connect.session import SparkSession
from pyspark.sql.connect.window import Window

from e2e.harness import kube
from e2e.harness.command import Command

TOKEN = "sesame"
ENDLESS = "SELECT sum(id % 7) FROM range(0, 1000000000000000, 1, 4)"


@pytest.fixture(scope="module")
def address(command: Command) -> Iterator[str]:
    flags = ["--port=0", "--master=local[2]", f"--conf=spark.connect.authenticate.token={TOKEN}"]
    line = [str(command.program), "serve", *flags]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield server.stderr.readline().split()[-1].replace("127.0.0.1", "localhost")
        finally:
            server.terminate()
            assert "panicked" not in server.communicate(timeout=kube.PATIENCE)[1]


@pytest.fixture
def spark(address: str, monkeypatch: pytest.MonkeyPatch) -> Iterator[SparkSession]:
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    with SparkSession.builder.remote(f"{address}/;token={TOKEN}").create() as session:
        yield session


def test_a_client_without_the_token_is_refused(address: str) -> None:
    with pytest.raises(PySparkException, match="token is missing or wrong"):
        SparkSession(address).range(1).collect()


def test_sessions_share_tables_but_not_views_or_settings(spark: SparkSession, address: str) -> None:
    spark.range(3).createTempView("mine")
    spark.sql("CREATE TABLE ours AS SELECT sum(id) AS total FROM mine")
    spark.conf.set("spark.sql.ansi.enabled", False)
    other = SparkSession(f"{address}/;token={TOKEN}")
    assert other.table("ours").first().total == 3
    assert other.conf.get("spark.sql.ansi.enabled") == "true"
    with pytest.raises(AnalysisException) as raised:
        other.sql("SELECT *\nFROM mine").collect()
    assert raised.value.getCondition() == "TABLE_OR_VIEW_NOT_FOUND"
    assert "line 2 pos 5" in str(raised.value)


def test_functions_see_artifacts_and_report_their_errors(
    spark: SparkSession, tmp_path: Path
) -> None:
    (tmp_path / "rates.py").write_text("RATE = 12")
    spark.addArtifacts(str(tmp_path / "rates.py"), pyfile=True)
    share = sf.udf(lambda count: __import__("rates").RATE // count, "long")
    assert [row[0] for row in spark.range(1, 4).select(share("id")).collect()] == [12, 6, 4]
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        spark.range(1).select(share("id")).collect()


def test_a_large_local_table_is_uploaded_and_can_be_cached(spark: SparkSession) -> None:
    spark.conf.set("spark.sql.session.localRelationCacheThreshold", 1000)
    rows = spark.createDataFrame([(n, str(n)) for n in range(30_000)], "n int, text string").cache()
    assert rows.storageLevel.useMemory
    assert rows.toPandas().text.tolist() == [str(n) for n in range(30_000)]


def test_a_query_shows_progress_until_its_tag_is_interrupted(spark: SparkSession) -> None:
    tasks: list[int] = []
    spark.registerProgressHandler(
        lambda stages, **_: tasks.extend(stage.num_tasks for stage in stages or [])
    )

    def query() -> None:
        spark.addTag("endless")
        spark.sql(ENDLESS).collect()

    with ThreadPoolExecutor() as threads:
        running, deadline = threads.submit(query), time.monotonic() + kube.PATIENCE
        while not tasks and time.monotonic() < deadline:
            time.sleep(0.1)
        assert spark.interruptTag("another") == []
        assert len(spark.interruptTag("endless")) == 1
        with pytest.raises(PySparkException, match="OPERATION_CANCELED"):
            running.result(kube.PATIENCE)
    assert tasks[0] == 4
    assert spark.range(5).count() == 5


def test_a_result_is_resumed_after_its_stream_breaks(spark: SparkSession) -> None:
    client, rows = spark.client, spark.range(100_000)
    stub, metadata = client._stub, client._builder.metadata()
    request = client._execute_plan_request_with_metadata()
    request.operation_id = "00000000-0000-4000-8000-000000000001"
    request.plan.CopyFrom(rows._plan.to_proto(client))
    request.request_options.add().reattach_options.reattachable = True
    stream = stub.ExecutePlan(request, metadata=metadata)
    first = next(response for response in stream if response.HasField("arrow_batch"))
    stream.cancel()
    ids = {"session_id": request.session_id, "operation_id": request.operation_id}
    again = proto.ReattachExecuteRequest(**ids, last_response_id=first.response_id)
    rest = list(stub.ReattachExecute(again, metadata=metadata))
    assert sum(response.arrow_batch.row_count for response in [first, *rest]) == 100_000
    assert rest[-1].HasField("result_complete")


def test_a_request_has_a_limit(spark: SparkSession) -> None:
    def ask(size: int) -> str:
        request = spark.client._analyze_plan_request_with_metadata()
        request.spark_version.SetInParent()
        request.client_type = "x" * (size - 2000)
        request.client_type += "x" * (size - request.ByteSize())
        answer = spark.client._stub.AnalyzePlan(
            request, metadata=[("authorization", f"Bearer {TOKEN}")]
        )
        return str(answer.spark_version.version)

    unlimited = [("grpc.max_send_message_length", -1)]
    channel = grpc.insecure_channel(spark.client._builder.endpoint, unlimited)
    spark.client._stub = proto.base_pb2_grpc.SparkConnectServiceStub(channel)
    assert ask(2**27).startswith("4.")
    with pytest.raises(grpc.RpcError, match=f"limit is: {2**27}"):
        ask(2**27 + 1)


@pytest.mark.long
def test_an_upload_has_a_limit(spark: SparkSession) -> None:
    def upload(*sizes: int) -> None:
        request = proto.AddArtifactsRequest
        chunks = {n: request.ArtifactChunk(data=bytes(n), crc=crc32(bytes(n))) for n in set(sizes)}
        begin = request.BeginChunkedArtifact(
            name="cache/zeros",
            total_bytes=sum(sizes),
            num_chunks=len(sizes),
            initial_chunk=chunks[sizes[0]],
        )
        parts = [{"begin_chunk": begin}, *({"chunk": chunks[size]} for size in sizes[1:])]
        requests = (request(session_id=spark.session_id, **part) for part in parts)
        spark.client._stub.AddArtifacts(requests, metadata=spark.client._builder.metadata())

    with pytest.raises(grpc.RpcError, match="at most 4 GiB"):
        upload(*[2**22] * 1024, 1)
    upload(*[2**22] * 1023, 2**22 - 2**16)


def damage(message: Message, draw: random.Random) -> None:
    """Drops, repeats or changes one field, at any depth."""
    fields = message.ListFields()
    if not fields:
        return
    field, value = draw.choice(fields)
    items = value if field.is_repeated and not hasattr(value, "keys") else [value]
    if isinstance(item := draw.choice(items), Message) and draw.random() < 0.85:
        damage(item, draw)
    elif items is value and draw.random() < 0.5:
        value.append(item) if draw.random() < 0.5 else value.pop()
    elif type(value) is int and draw.random() < 0.8:
        setattr(message, field.name, draw.choice([-1, 2, 9, 2**31 - 1, -(2**31)]))
    elif isinstance(value, str | bytes) and draw.random() < 0.8:
        setattr(message, field.name, draw.choice([value[:-1], value[1:], value * 2]))
    else:
        message.ClearField(field.name)


def test_damaged_plans_are_survived(
    spark: SparkSession, long: bool, pytestconfig: pytest.Config
) -> None:
    numbers = spark.range(1, 9, 2, 2)
    rows = spark.createDataFrame(
        [(1, "a", [1.5]), (2, None, [])], "id int, s string, v array<double>"
    )
    recent = Window.partitionBy("s").orderBy(sf.desc("id")).rowsBetween(-1, 0)
    frames = [
        rows.join(numbers, "id", "left").union(rows).distinct().sort("s").limit(3).offset(1),
        rows.select(sf.sum("id").over(recent), sf.transform("v", lambda x: x + 1), rows.v[0]),
        rows.cube("id", "s").agg(sf.max("v").alias("m")).toDF("a", "b", "c").drop("a"),
        rows.groupBy("id").pivot("s", ["a", "b"]).count().fillna(0).replace(1, 2).dropna(thresh=1),
        rows.unpivot("s", "id", "k", "n").sample(0.5, 1).repartition(2, "s").hint("broadcast"),
        rows.withColumn("n", sf.struct(rows.id.cast("decimal(9,2)")).withField("x", sf.lit([1]))),
        rows.select(sf.lit(date(2024, 2, 29)), sf.lit(Decimal("1.50")), sf.lit(timedelta(1))),
        rows.withColumnsRenamed({"s": "t"}).dropDuplicates(["t"]).describe("id").coalesce(1),
    ]
    client, draw, understood = spark.client, random.Random(pytestconfig.option.seed), 0
    plans = [frame._plan.to_proto(client) for frame in frames]
    for _ in range(20_000 if long else 1000):
        request = client._analyze_plan_request_with_metadata()
        request.schema.plan.CopyFrom(draw.choice(plans))
        damage(request.schema.plan.root, draw)
        try:
            client._stub.AnalyzePlan(request, metadata=client._builder.metadata())
            understood += 1
        except grpc.RpcError as error:
            assert not re.search("panic|UNAVAILABLE", str(error)), request  # noqa: PT017
    assert understood > 100


def test_a_lambda_variable_needs_a_name(spark: SparkSession) -> None:
    client = spark.client
    request = client._analyze_plan_request_with_metadata()
    request.schema.plan.CopyFrom(spark.range(1).select("id")._plan.to_proto(client))
    request.schema.plan.root.project.expressions[0].unresolved_named_lambda_variable.SetInParent()
    with pytest.raises(grpc.RpcError, match="a lambda variable's name"):
        client._stub.AnalyzePlan(request, metadata=client._builder.metadata())
