"""Tables from one run of a program to the next, and the writes that a Delta table refuses."""

import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from e2e.harness.command import Command
from e2e.harness.servers import S3

STORED = Path(__file__).parents[1] / "stored"
DELTA = 'write.format("delta")'


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def test_hive_support_keeps_a_table_for_the_next_run(command: Command) -> None:
    Path("app.py").write_text("""\
from pyspark.sql import SparkSession
spark = SparkSession.builder.enableHiveSupport().getOrCreate()
spark.range(3).write.mode("append").saveAsTable("daily")
print(spark.table("daily").count())
""")
    assert [command.run("submit", "app.py") for _ in range(2)] == ["3\n", "6\n"]


def test_a_delta_append_makes_no_cast_that_loses_anything(command: Command) -> None:
    source = f"""
        spark.sql("SELECT 1 AS n, DATE '2024-01-31' AS day").{DELTA}.save("t")
        for row in ["2.9 AS n", "TIMESTAMP '2024-01-31 10:00' AS day", "2S AS n"]:
            try:
                spark.sql(f"SELECT {{row}}").{DELTA}.mode("append").save("t")
            except Exception as error:
                print(error.getCondition())
        print(sorted(row.n for row in spark.read.load("t", "delta").collect()))
    """
    assert command.python(source, {}) == "DELTA_FAILED_TO_MERGE_FIELDS\n" * 2 + "[1, 2]\n"


def test_overwriting_an_external_delta_table_keeps_its_folder(command: Command) -> None:
    source = f"""
        spark.range(1).{DELTA}.saveAsTable("t", path="{Path.cwd()}/outside")
        spark.range(5).{DELTA}.mode("overwrite").saveAsTable("t")
        print(spark.table("t").count(), spark.read.load("outside", "delta").count())
    """
    assert command.python(source, {}) == "5 5\n"


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_plain_files_are_not_written_into_a_delta_table(command: Command, mode: str) -> None:
    command.python(f'spark.range(2).{DELTA}.save("t")', {})
    before = sorted(Path("t").rglob("*"))
    failure = command.python_failure(f'spark.range(1).write.mode("{mode}").parquet("t")', {})
    assert "is a Delta table" in failure
    assert sorted(Path("t").rglob("*")) == before


def test_applications_take_turns_to_change_a_warehouse_on_s3(command: Command, s3: S3) -> None:
    bucket = s3.new_bucket()
    settings = s3.settings() | {"spark.sql.warehouse.dir": f"s3a://{bucket}/warehouse"}

    def add_partitions(writer: int) -> str:
        source = f"""
            spark.sql("CREATE TABLE IF NOT EXISTS t (n INT, k INT) PARTITIONED BY (k)")
            for key in range({writer}, 18, 3):
                spark.sql(f"INSERT INTO t VALUES (1, {{key}})")
        """
        return command.python(source, settings | {"spark.master": "local[1]"})

    with ThreadPoolExecutor() as threads:
        list(threads.map(add_partitions, range(3)))
    source = 'print(sorted(row.k for row in spark.table("t").collect()))'
    assert command.python(source, settings) == f"{list(range(18))}\n"
    assert not [key for key in s3.keys(bucket) if key.endswith(".lock")]


@pytest.mark.parametrize("archive", sorted(STORED.glob("*.tar.gz")), ids=lambda path: path.name)
def test_what_a_release_stored_opens_whole(command: Command, archive: Path) -> None:
    with tarfile.open(archive) as stored:
        stored.extractall(filter="data")
    assert "open whole" in command.run("submit", STORED / "tables.py", "check")
    (log,) = Path("logs").iterdir()
    command.run("report", log, "--output", "report.html")
    report, events = Path("report.html").read_text(), next(log.glob("events_*")).read_text()
    assert report.count('id="job-') == events.count("SparkListenerJobEnd") > 0
    assert report.count('<rect class="succeeded"') == events.count("SparkListenerTaskEnd")


def test_an_inserts_own_option_may_keep_partitions(command: Command) -> None:
    source = """
        spark.sql("CREATE TABLE t PARTITIONED BY (k) AS VALUES (1, 1), (2, 2) AS v(n, k)")
        writer = spark.sql("SELECT 3, 1").write.option("partitionOverwriteMode", "dynamic")
        writer.insertInto("t", overwrite=True)
        print(sorted(row.n for row in spark.table("t").collect()))
    """
    assert command.python(source, {}) == "[2, 3]\n"
