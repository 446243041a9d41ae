"""memory.py JOB TENTHS FOLDER: a job that is large for its executors, at some tenths of that.

It checks its answer, and prints its seconds and the peak MiB of the driver and of local executors.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.appName("memory").getOrCreate()
JOBS: dict[str, Callable[[], None]] = {}


def job(work: Callable[[], None]) -> None:
    JOBS[work.__name__] = work


def size(whole: int) -> int:
    return whole * int(sys.argv[2]) // 10


def row(query: str) -> tuple[object, ...]:
    return tuple(spark.sql(query).first())


@job
def nested_loop() -> None:
    texts = f"(SELECT id lo, md5(string(id)) s FROM range({size(6_000_000)}))"
    join = f"range(50) a LEFT JOIN {texts} b ON a.id BETWEEN lo - 1 AND lo"
    assert row(f"SELECT count(*), max(s) FROM {join}")[0] == 100


@job
def narrow_sort() -> None:
    ranks = f"SELECT row_number() OVER (ORDER BY hash(id), id) r FROM range({size(7_000_000)})"
    assert row(f"SELECT max(r) FROM ({ranks})") == (size(7_000_000),)


@job
def explode() -> None:
    arrays = f"SELECT sequence(id, id + 9999) a FROM range({size(20)})"
    elements = f"SELECT a, explode(a) x FROM ({arrays})"
    assert row(f"SELECT sum(a[x % 2] - a[0]) FROM ({elements})") == (size(100_000),)


@job
def null_keys() -> None:
    rows = size(15_000_000)
    side = f"(SELECT id, if(id % 10 = 0, id, NULL) k FROM range({rows}))"
    found = row(
        f"SELECT count(*), sum(a.id) - sum(b.id) FROM {side} a FULL JOIN {side} b USING (k)"
    )
    assert found == (rows * 19 // 10, 0)


def wide_write(width: int) -> None:
    rows, path = size(20_000), f"{sys.argv[3]}/wide"
    columns = [f"id * {place} AS c{place}" for place in range(width)]
    spark.range(rows).selectExpr(*columns).write.parquet(path, "overwrite")
    assert spark.read.parquet(path).selectExpr("max(c3)").first()[0] == 3 * (rows - 1)


@job
def write_2000_columns() -> None:
    wide_write(2000)


@job
def write_5000_columns() -> None:
    wide_write(5000)


@job
def long_strings() -> None:
    texts = spark.range(size(2000)).selectExpr("repeat(md5(string(id)), 32768) s")
    texts.sort("s").write.parquet(f"{sys.argv[3]}/sorted", "overwrite")
    found = spark.read.parquet(f"{sys.argv[3]}/sorted").selectExpr("sum(length(s))").first()
    assert found[0] == size(2000) << 20


@job
def percentile() -> None:
    rows = size(200_000_000)
    (median,) = row(f"SELECT percentile_approx(id * 7919 % {rows}, 0.5) FROM range({rows})")
    assert abs(int(str(median)) - rows // 2) <= rows // 10_000


@job
def summary() -> None:
    figures = dict(spark.range(size(30_000_000)).summary().collect())
    assert abs(int(figures["50%"]) - size(15_000_000)) <= size(3000)


@job
def whole_window() -> None:
    rows = size(20_000_000)
    windows = f"SELECT sum(id) OVER () s, ntile(4) OVER (ORDER BY id) t FROM range({rows})"
    assert row(f"SELECT min(s), sum(t) FROM ({windows})") == (rows * (rows - 1) // 2, rows * 5 // 2)


@job
def json_lines() -> None:
    lines = spark.sparkContext.range(0, size(3_000_000), 1, 4)
    frame = spark.read.json(lines.map(lambda n: f'{{"n": {n}, "text": "{n:078}"}}'))
    assert frame.selectExpr("count_if(n = bigint(text))").first()[0] == size(3_000_000)


@job
def to_pandas() -> None:
    frame = spark.range(size(25_000_000)).selectExpr("id", "id * 2 twice").toPandas()
    assert frame.twice.iloc[-1] == 2 * (size(25_000_000) - 1)


@job
def result_past_the_limit() -> None:
    spark.conf.set("spark.driver.maxResultSize", f"{size(200)}m")
    try:
        spark.range(10**9).toArrow()
    except Exception as error:
        if "maxResultSize" not in str(error):
            raise
    else:
        raise AssertionError("nothing was refused")


@job
def with_column() -> None:
    frame = spark.range(10)
    for place in range(size(1000)):
        frame = frame.withColumn(f"c{place}", F.col("id") + place)
    assert frame.collect()[1][-1] == size(1000)


@job
def cached_loop() -> None:
    frame = spark.range(1000).selectExpr("id", "id % 10 k", "1L v").cache()
    for _ in range(size(100)):
        tops = frame.groupBy("k").agg(F.max("v").alias("top"))
        frame = frame.join(tops, "k").selectExpr("id", "k", "top + 1 v").cache()
        frame.count()
    assert frame.selectExpr("min(v)").first()[0] == size(100) + 1


@job
def json_keys() -> None:
    path, keys = f"{sys.argv[3]}/keys", size(20_000)
    lines = spark.range(keys).selectExpr("""concat('{"k', id, '": 1}')""")
    lines.write.mode("overwrite").text(path)
    assert len(spark.read.json(path).columns) == keys


@job
def range_join() -> None:
    rows = size(2_000_000)
    spans = f"(SELECT id * 4 lo, id * 4 + 1 hi FROM range({rows // 4}))"
    assert row(f"SELECT count(*) FROM range({rows}) JOIN {spans} ON id BETWEEN lo AND hi") == (
        rows // 2,
    )


@job
def large_join() -> None:
    side = f"(SELECT id, string(id) s FROM range({size(10_000_000)}))"
    assert row(f"SELECT count_if(a.s = b.s) FROM {side} a JOIN {side} b USING (id)") == (
        size(10_000_000),
    )


@job
def python_after_a_spill() -> None:
    side = f"(SELECT id, repeat(md5(string(id)), 4) s FROM range({size(4_000_000)}))"
    spark.conf.set("spark.sql.adaptive.advisoryPartitionSizeInBytes", "1g")
    assert row(f"SELECT count(*) FROM {side} a JOIN {side} b USING (s)") == (size(4_000_000),)
    assert spark.sparkContext.range(0, 8, 1, 8).map(lambda n: len(bytes(n << 20))).sum() == 28 << 20


def peak(process: Path) -> int:
    found = re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())
    return int(found[1]) >> 10 if found else 0


spark.range(0, 4, 1, 4).count()
start = time.perf_counter()
JOBS[sys.argv[1]]()
seconds, driver = time.perf_counter() - start, Path(f"/proc/{os.getppid()}")
children = " ".join(file.read_text() for file in driver.glob("task/*/children")).split()
executors = [peak(Path("/proc", child)) for child in children if int(child) != os.getpid()]
print(json.dumps({"seconds": seconds, "driver": peak(driver), "executor": max([0, *executors])}))
