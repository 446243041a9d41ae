"""Executors are lost with their files, and no result mixes two computations of the same rows."""

import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from e2e.harness.cluster import Cluster
from e2e.harness.command import Command
from e2e.harness.losses import Loss
from e2e.harness.servers import Postgres

ROWS = 40_000
EACH_ONCE = f"{ROWS} rows, {ROWS} distinct"
NUMBERS = f"spark.range(0, {ROWS}, 1, 3)"
RDD = f"sc.range(0, {ROWS}, 1, 3)"
ANY_ORDER = f"in_any_order({NUMBERS})"
RANDOM_KEYS = f"{NUMBERS}.withColumn('key', F.udf(draw, 'long')('id'))"
CHANGED = "computing that output again gave other rows"
SEALED = "was lost, and computing it again gave other rows"


@dataclass(frozen=True)
class Numbers:
    """A table in PostgreSQL with the ids of `NUMBERS`."""

    server: Postgres
    name: str

    def frame(self) -> str:
        return f"spark.read.jdbc('{self.server.url()}', '{self.name}')"

    def reorder(self) -> None:
        """The server writes an updated row anew, behind the others."""
        self.server.run(f"UPDATE {self.name} SET id = id WHERE id % 7 = 0")

    def empty(self) -> None:
        self.server.run(f"DELETE FROM {self.name}")


@pytest.fixture
def table(postgres: Postgres) -> Numbers:
    name = f"t{uuid.uuid4().hex}"
    postgres.run(f"CREATE TABLE {name} AS SELECT generate_series(0, {ROWS - 1}) AS id")
    return Numbers(postgres, name)


@pytest.fixture
def loss(out: Path) -> Loss:
    return Loss(out)


def tallied(frame: str, table: Numbers) -> str:
    rows = frame.replace("JDBC", table.frame())
    return f"tally(row.id for row in interrupted({rows}).collect())"


def checkpointed(rows: str, call: str) -> str:
    return f"""
        sc.setCheckpointDir(FOLDER + "/saved")
        saved = {rows}.{call}
        before = sorted(saved.collect())
        lose()
        assert sorted(saved.collect()) == before
        tally(row.id for row in before)
    """


# `JDBC` stands for the rows of a table in PostgreSQL.
FRAMES = {
    "jdbc": "JDBC.repartition(12)",
    "arrow": f"{ANY_ORDER}.repartition(12)",
    "rand": f"{NUMBERS}.repartition(5).repartition(12, F.rand())",
    "jdbc-rand": "JDBC.repartition(12, F.rand())",
    "range": f"{ANY_ORDER}.repartitionByRange(12, F.monotonically_increasing_id())",
    "volatile": f"{NUMBERS}.repartition(12, F.expr(\"aes_encrypt('a', repeat('k', 16))\"))",
    "udf": f"{RANDOM_KEYS}.repartition(12, 'key')",
    "cache": f"{RANDOM_KEYS}.cache().repartition(12, 'key')",
    "from-rdd": f"spark.createDataFrame({RDD}.mapPartitions(shuffled), 'long').toDF('id')"
    ".repartition(12)",
}


@pytest.mark.testbed
@pytest.mark.parametrize("case", ["jdbc", "arrow", "rand", "jdbc-rand"])
def test_a_repartition_outlives_every_pod(
    cluster: Cluster, loss: Loss, table: Numbers, case: str
) -> None:
    assert EACH_ONCE in loss.on_cluster(cluster, tallied(FRAMES[case], table), table.reorder)
    assert cluster.metrics.growth().total("firesteel_map_outputs_recomputed_total") > 0


@pytest.mark.testbed
def test_a_checkpoint_outlives_every_pod(cluster: Cluster, loss: Loss, table: Numbers) -> None:
    rows = f"{table.frame()}.withColumn('key', F.udf(draw, 'long')('id')).repartition(12)"
    assert EACH_ONCE in loss.on_cluster(cluster, checkpointed(rows, "checkpoint()"), table.empty)


@pytest.mark.parametrize("case", FRAMES)
def test_each_row_of_a_dataframe_comes_once(
    command: Command, loss: Loss, table: Numbers, case: str
) -> None:
    done = loss.locally(command, tallied(FRAMES[case], table), table.reorder)
    assert done.stdout == f"{EACH_ONCE}\n", done.stderr


SOURCES = {
    "rdd": f"""
        seen = sc.accumulator(0)
        rows = {RDD}.mapPartitions(shuffled).repartition(12).mapPartitions(halfway)
        tally(rows.map(lambda id: seen.add(1) or id).collect())
        assert seen.value == {ROWS}, seen.value
    """,
    "rdd-of-frame": f"""
        rows = interrupted({ANY_ORDER}.repartition(12)).rdd
        tally(row.id for row in rows.collect())
    """,
    "write": f"""
        interrupted({ANY_ORDER}.repartition(12)).write.parquet(FOLDER + "/rows")
        tally(row.id for row in spark.read.parquet(FOLDER + "/rows").collect())
    """,
    "broadcast": f"""
        one = spark.range(1).select(F.udf(draw, "long")("id").alias("key"))
        rows = interrupted(spark.range(0, {ROWS}, 1, 12).crossJoin(one)).collect()
        assert len({{row.key for row in rows}}) == 1
        tally(row.id for row in rows)
    """,
    "subquery": f"""
        {RANDOM_KEYS}.cache().createTempView("keys")
        rows = spark.sql("SELECT *, (SELECT max(key) FROM keys) AS top FROM keys").repartition(12)
        rows = interrupted(rows).collect()
        assert {{row.top for row in rows}} == {{max(row.key for row in rows)}}
        tally(row.id for row in rows)
    """,
    "side-effects": f"""
        seen = sc.accumulator(0)
        {RDD}.repartition(12).mapPartitions(halfway).foreach(lambda _: seen.add(1))
        tally(range(seen.value))
    """,
}


@pytest.mark.parametrize("case", SOURCES)
def test_each_row_of_a_job_comes_once(command: Command, loss: Loss, case: str) -> None:
    done = loss.locally(command, SOURCES[case])
    assert done.stdout == f"{EACH_ONCE}\n", done.stderr


# The two maps wait for each other, so each executor holds one's output.
SPREAD = f"""
        def meet(index, rows):
            open(f"{{FOLDER}}/map-{{index}}", "w").close()
            while not os.path.exists(f"{{FOLDER}}/map-{{1 - index}}"):
                time.sleep(0.02)
            return shuffled(rows)
        rows = sc.range(0, {ROWS}, 1, 2).mapPartitionsWithIndex(meet).repartition(12)
"""
SURVIVORS = {
    "cache": """
        sc.runJob(rows.cache(), lambda rows: [time.sleep(0.3)], range(6))
        lose()
        tally(rows.collect())
    """,
    "shuffle": """
        def slowly(rows):
            time.sleep(0.2)
            return halfway(rows)
        tally(rows.mapPartitions(slowly).repartition(2).collect())
    """,
}


@pytest.mark.parametrize("case", SURVIVORS)
def test_what_another_executor_made_of_lost_rows_is_not_used(
    command: Command, loss: Loss, case: str
) -> None:
    source = SPREAD + SURVIVORS[case]
    done = loss.locally(command, source, settings={"spark.locality.wait": "0"}, spared=1)
    assert done.stdout == f"{EACH_ONCE}\n", done.stderr


@pytest.mark.parametrize(("partitions", "room"), [(1, "1g"), (5, "1k")], ids=["race", "eviction"])
def test_a_job_reads_a_cached_partition_twice_alike(
    command: Command, partitions: int, room: str
) -> None:
    source = f"""
        import os, time
        def draw(_):
            time.sleep(0.3)
            return [os.urandom(16) for _ in range(1000)]
        keys = sc.range(0, 5, 1, {partitions}).mapPartitions(draw).cache()
        print(keys.union(keys).distinct(2).count())
    """
    assert command.python(source, {"spark.firesteel.cache.size": room}) == f"{partitions}000\n"


@pytest.mark.parametrize(
    "source",
    [
        f"{RDD}.mapPartitions(shuffled).repartition(12).mapPartitions(halfway).foreach(str)",
        f"""
        for count, _ in enumerate({ANY_ORDER}.repartition(12).toLocalIterator()):
            if count == {ROWS // 3}:
                lose()
        """,
    ],
    ids=["foreach", "iterator"],
)
def test_what_cannot_start_over_fails_with_the_cause(
    command: Command, loss: Loss, source: str
) -> None:
    done = loss.locally(command, source)
    assert (done.returncode, CHANGED in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize("call", ["checkpoint()", "checkpoint(eager=False)"])
def test_a_checkpoint_keeps_its_rows(
    command: Command, loss: Loss, table: Numbers, call: str
) -> None:
    rows = f"{table.frame()}.withColumn('key', F.udf(draw, 'long')('id'))"
    done = loss.locally(command, checkpointed(rows, call), table.empty)
    assert done.stdout == f"{EACH_ONCE}\n", done.stderr


def test_a_local_checkpoint_comes_back_if_its_rows_are_the_same(
    command: Command, loss: Loss, table: Numbers
) -> None:
    done = loss.locally(command, checkpointed(table.frame(), "localCheckpoint()"), table.reorder)
    assert done.stdout == f"{EACH_ONCE}\n", done.stderr


@pytest.mark.parametrize(
    "saving",
    [
        "saved = JDBC.localCheckpoint()",
        "saved = JDBC.checkpoint()",
        f"saved = {RANDOM_KEYS}.localCheckpoint()",
        f"saved = {RDD}.map(draw).cache(); saved.localCheckpoint(); saved.first()",
    ],
    ids=["jdbc", "no-folder", "udf", "rdd"],
)
def test_rows_that_only_executors_held_never_change(
    command: Command, loss: Loss, table: Numbers, saving: str
) -> None:
    source = f"{saving.replace('JDBC', table.frame())}\nlose()\nprint(saved.count())"
    done = loss.locally(command, source, table.empty)
    assert (done.stdout, SEALED in done.stderr) == ("", True), done.stderr


def test_a_merge_never_reads_two_versions_of_its_source(command: Command, loss: Loss) -> None:
    source = f"""
        {NUMBERS}.write.format("delta").save(FOLDER + "/table")
        {RANDOM_KEYS}.createTempView("source")
        spark.udf.register("pause", lambda id: id if id else lose() or id, "long")
        spark.sql(f'''
            MERGE INTO delta.`{{FOLDER}}/table` t USING source s ON t.id = s.id
            WHEN MATCHED AND pause(t.id) >= 0 AND s.key % 2 = 0 THEN DELETE
        ''')
    """
    done = loss.locally(command, source)
    assert f"the source of a MERGE {SEALED}" in done.stderr


@pytest.mark.parametrize(
    ("rows", "call"), [(f"{RDD}.map(draw)", "checkpoint"), (f"{RDD}.map(abs)", "localCheckpoint")]
)
def test_a_checkpoint_of_an_rdd_keeps_its_rows(
    command: Command, loss: Loss, rows: str, call: str
) -> None:
    source = f"""
        saved = {rows}.repartition(4)
        saved.{call}()
        saved.count()
        before = saved.collect()
        lose()
        assert saved.isCheckpointed() and saved.collect() == before
        tally(before)
    """
    done = loss.locally(command, source, settings={"spark.checkpoint.dir": "saved"})
    assert done.stdout == f"{EACH_ONCE}\n", done.stderr
