"""What DataFrame writers do to tables, and to the caches of what they write."""

import re
from collections.abc import Callable
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("OFF")
sql, here = spark.sql, Path.cwd()


def attempt(name: str, action: Callable[[], object]) -> None:
    try:
        action()
        print(name, "succeeds")
    except PySparkException:
        print(name, "fails")


def rows(table: str) -> list[str]:
    return sorted(map(str, spark.table(table).collect()))


def data_files(folder: str) -> int:
    return len([file for file in Path(folder).rglob("*") if re.match("part-", file.name)])


one = sql("SELECT 1 AS a, 'x' AS b").coalesce(1)
one.write.mode("append").saveAsTable("daily")
print("files in spark-warehouse:", data_files("spark-warehouse/daily"))

append = lambda frame: frame.write.mode("append")  # noqa: E731
attempt("another path", lambda: append(one).saveAsTable("daily", path=f"{here}/other"))
attempt("another format", lambda: append(one).saveAsTable("daily", "json"))
attempt("other partitions", lambda: append(one).partitionBy("a").saveAsTable("daily"))
attempt("a column missing", lambda: append(one.select("a")).saveAsTable("daily"))
attempt("another order", lambda: append(one.select("b", "a")).saveAsTable("daily"))
print(rows("daily"), Path("other").exists())

one.write.parquet("source")
spark.read.parquet("source").createTempView("hidden")
append(one).saveAsTable("hidden")
print(data_files("source"), data_files("spark-warehouse/hidden"), rows("default.hidden"))

sql("SELECT named_struct('lat', 1, 'lon', 2) AS at").write.saveAsTable("places")
append(sql("SELECT named_struct('lon', 20, 'lat', 10) AS at")).saveAsTable("places")
print(rows("places"))

table, files = spark.table("daily").cache(), spark.read.parquet("source").cache()
print(table.count(), files.count())
sql("INSERT INTO daily VALUES (2, 'y')")
append(one).parquet("source")
print(table.count(), spark.table("daily").count(), files.count())
one.write.parquet("elsewhere")
for file in Path("elsewhere").glob("part-*"):
    file.rename(f"source/{file.name}")
spark.catalog.refreshByPath("source")
print(files.count())

described = one.withMetadata("a", {"unit": "m", "comment": "length"})
described.write.saveAsTable("described")
print(spark.table("described").schema["a"].metadata == described.schema["a"].metadata)
spark.createDataFrame([(Vectors.dense(1, 2),)], ["features"]).write.saveAsTable("vectors")
print(rows("vectors"))

sql("CREATE VIEW beneath AS SELECT 1 AS a")
sql("CREATE VIEW orphan AS SELECT * FROM beneath")
sql("DROP VIEW beneath")
attempt("overwriting an unreadable view", lambda: one.write.saveAsTable("orphan", mode="overwrite"))
