"""Files that other tools wrote, and the options of each format."""

import datetime
import subprocess
import uuid
from pathlib import Path

import fastavro
import pytest

from e2e.harness.command import Command
from e2e.workloads import peers

FILES = Path(__file__).parents[1] / "files"
SPARKS_OPTIONS = Path(__file__).parents[2] / "executor/storage/formats/tests/spark_options.txt"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TZ", "UTC")


def on_spark(*arguments: str | Path) -> str:
    environment = peers.environment("spark") | peers.SPARK
    return subprocess.check_output(["python", *arguments], env=environment, text=True)


def test_foreign_files_are_read_as_spark_reads_them(command: Command) -> None:
    printed = command.run("submit", FILES / "foreign.py", FILES / "samples")
    assert printed == (FILES / "foreign.txt").read_text()


@pytest.mark.long
def test_what_is_recorded_of_spark_is_current() -> None:
    printed = on_spark(FILES / "foreign.py", FILES / "samples", "spark")
    assert printed == (FILES / "foreign.txt").read_text()
    assert on_spark(FILES / "options.py") == SPARKS_OPTIONS.read_text()


@pytest.mark.long
def test_spark_finds_the_calendar_of_our_files(command: Command) -> None:
    command.run("submit", FILES / "foreign.py", FILES / "samples")
    Path("read.py").write_text(f"""
import glob
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
spark.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "EXCEPTION")
spark.conf.set("spark.sql.parquet.int96RebaseModeInRead", "EXCEPTION")
paths = ["{FILES}/samples/micros.parquet", *glob.glob("written-[CL]*")]
rows = [spark.read.parquet(path).selectExpr("string(struct(*))").collect() for path in paths]
print([found == rows[0] for found in rows[1:]])
""")
    assert on_spark("read.py") == f"{[True] * 6}\n"


def test_avros_unions_and_logical_types_have_sparks_types(command: Command) -> None:
    kinds = {
        "whole": ["null", "int", "long"],
        "real": ["float", "double"],
        "mixed": {"type": "array", "items": ["string", "null", "boolean"]},
        "key": {"type": "string", "logicalType": "uuid"},
        "clock": {"type": "int", "logicalType": "time-millis"},
    }
    fields = [{"name": name, "type": kind} for name, kind in kinds.items()]
    usual = {"key": uuid.UUID(int=1), "clock": datetime.time(0, 0, 1)}
    rows = [
        usual | {"whole": 1, "real": ("float", 0.5), "mixed": ["a", None, True]},
        usual | {"whole": 2**40, "real": ("double", 0.1), "mixed": []},
        usual | {"whole": None, "real": ("float", 2.0), "mixed": [False]},
    ]
    with Path("unions.avro").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, rows)
    source = """
        rows = spark.read.format("avro").load("unions.avro")
        print(*(kind for _, kind in rows.dtypes))
        print(*(row[0] for row in rows.selectExpr("string(struct(*))").collect()), sep="\\n")
        rows.limit(1).write.save("named", "avro", recordName="Order", recordNamespace="shop")
    """
    assert command.python(source, {}).splitlines() == [
        "bigint double array<struct<member0:string,member1:boolean>> string int",
        f"{{1, 0.5, [{{a, null}}, null, {{null, true}}], {usual['key']}, 1000}}",
        f"{{1099511627776, 0.1, [], {usual['key']}, 1000}}",
        f"{{null, 2.0, [{{null, false}}], {usual['key']}, 1000}}",
    ]
    with next(Path("named").glob("*.avro")).open("rb") as file:
        assert '"namespace":"shop"' in fastavro.reader(file).metadata["avro.schema"]


def test_each_of_sparks_options_is_taken_or_refused_by_its_name(command: Command) -> None:
    source = f"""
        rows = spark.sql("SELECT 'a' AS value")
        for form in ["avro", "csv", "json", "parquet", "text"]:
            rows.write.save(form, form)
        for line in open("{SPARKS_OPTIONS}"):
            form, name = line.split()
            path = "{FILES}/samples/times.orc" if form == "orc" else form
            read = lambda: spark.read.option(name, "false").load(path, form).count()
            write = lambda: rows.write.option(name, "false").save("out", form, "overwrite")
            for work in {{"jdbc": [], "orc": [read]}}.get(form, [read, write]):
                try:
                    work()
                except Exception as error:
                    said = str(error).lower()
                    is_clear = any(word in said for word in [name.lower(), "pattern", "infer"])
                    if "internal" in said or not is_clear:
                        print(form, name, error)
    """
    assert command.python(source, {}) == ""


def test_an_option_that_spark_ignores_is_listed_once(command: Command) -> None:
    Path("rows").write_text('{"a": 1}\n')
    source = """
        for _ in range(2):
            assert spark.read.option("inferSchema", True).json("rows").count() == 1
            assert spark.read.option("heder", "secret").csv("rows").count() == 1
        spark.range(1).write.option("parquet.encryption.footer.key", "secret").parquet("out")
    """
    log = command.python_failure(source, {}).lower()
    assert log.count("'inferschema' is ignored for reading json, as in spark.\n") == 1
    assert log.count("'heder' is ignored for reading csv, as in spark. did you mean 'header'?") == 1
    assert "'parquet.encryption.footer.key' is not supported for writing parquet" in log
    assert not any("secret" in line for line in log.splitlines() if "option '" in line)
