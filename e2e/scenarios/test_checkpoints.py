"""What a DataFrame's checkpoint writes, keeps and frees, under `firesteel submit`."""

from pathlib import Path

import pytest

from e2e.harness.command import Command
from e2e.harness.servers import S3
from e2e.workloads.every_type import FLAT, NESTED, VARIANT

# Those that no file format holds.
RARE = {
    "void": ["NULL", "NULL"],
    "period": ["make_interval(1, 2, 3, 4, 5, 6, 7.5)", "make_interval(0)"],
    "empty": ["struct()", "struct()"],
    "zero": ["-0.0D", "0.0D"],
}


@pytest.mark.parametrize("call", ["checkpoint", "localCheckpoint"])
def test_every_type_and_partition_is_kept(command: Command, tmp_path: Path, call: str) -> None:
    columns = FLAT | NESTED | VARIANT | RARE
    values = [
        f"CASE id WHEN 0 THEN {first} WHEN 1 THEN {second} END AS `{name}`"
        for name, (first, second) in columns.items()
    ]
    source = f"""
        rows = spark.range(0, 3, 1, 5).selectExpr("id", "id", *{values})
        saved = rows.{call}()
        shown = lambda frame: frame._show_string(truncate=False)
        print(saved.schema == rows.schema, shown(saved) == shown(rows))
        print(saved.rdd.getNumPartitions())
        print(rows.select().{call}().count(), rows.limit(0).{call}().count())
    """
    assert command.python(source, {"spark.checkpoint.dir": str(tmp_path)}) == "True True\n5\n3 0\n"


def test_a_checkpoint_in_a_bucket_lasts_as_long_as_it_can_be_read(command: Command, s3: S3) -> None:
    bucket = s3.new_bucket()
    source = f"""
        import gc, time
        sc.setCheckpointDir("s3a://{bucket}/saved")
        def files():
            try:
                return sc.binaryFiles(sc.getCheckpointDir() + "/*/part-*").count()
            except Exception:
                return 0
        derived = spark.range(0, 100_000, 1, 3).checkpoint().selectExpr("sum(id)").rdd
        gc.collect()
        print(files(), derived.first()[0])
        del derived
        while files():
            gc.collect()
            time.sleep(0.1)
    """
    assert command.python(source, s3.settings()) == f"3 {sum(range(100_000))}\n"


def test_a_damaged_checkpoint_is_an_error(command: Command, tmp_path: Path) -> None:
    source = f"""
        import glob
        saved = spark.range(0, 1000, 1, 1).checkpoint()
        with open(glob.glob("{tmp_path}/*/*/part-*")[0], "r+b") as file:
            file.seek(500)
            file.write(b"rust")
        saved.collect()
    """
    error = command.python_failure(source, {"spark.checkpoint.dir": str(tmp_path)})
    assert "of a checkpoint is damaged" in error


ROUNDS = {
    "dataframe": (
        "spark.range(0, 30_000, 1, 2).selectExpr('id', 'md5(string(id)) AS text')",
        "rows = rows.groupBy('id').agg(F.max('text').alias('text')).checkpoint()",
        "",
    ),
    # As in Spark, the files of an RDD's checkpoint stay.
    "rdd": (
        "sc.range(0, 30_000, 1, 2).map(lambda id: (id, str(id) * 8))",
        "rows = rows.map(list).reduceByKey(max); rows.checkpoint(); rows.count()",
        "scratch",
    ),
}


@pytest.mark.parametrize("kind", ROUNDS)
def test_a_loop_of_checkpoints_keeps_the_disk_level(
    command: Command, tmp_path: Path, kind: str
) -> None:
    start, step, measured = ROUNDS[kind]
    source = f"""
        import os
        from pyspark.sql import functions as F
        def size(path):
            try:
                return os.path.getsize(path)
            except FileNotFoundError:
                return 0
        rows = {start}
        for _ in range(12):
            {step}
            found = os.walk("{tmp_path / measured}")
            print(sum(size(f"{{folder}}/{{name}}") for folder, _, names in found for name in names))
    """
    (tmp_path / "scratch").mkdir()
    folders = {"spark.checkpoint.dir": tmp_path / "saved", "spark.local.dir": tmp_path / "scratch"}
    printed = command.python(source, {key: str(path) for key, path in folders.items()})
    sizes = list(map(int, printed.split()))
    assert min(sizes[-3:]) < 1.5 * max(sizes[:3]), sizes
