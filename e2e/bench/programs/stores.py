"""stores.py INPUT OUTPUT: jobs of many requests. With no OUTPUT, it writes their input."""

import sys
from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession

from e2e.bench.programs.timing import report

spark = SparkSession.builder.appName("bench").getOrCreate()
source = sys.argv[1]
rows = spark.range(0, 10_000_000, 1, 8).selectExpr(
    "id",
    "int(pmod(hash(id), 1000)) AS shop",
    "concat('customer ', pmod(hash(id, 1), 50000)) AS name",
    "cast(pmod(hash(id, 2), 100000) / 100 AS decimal(9,2)) AS price",
    "date_add(DATE '2020-01-01', int(id DIV 10000)) AS day",
    "if(id % 5 = 0, concat('note, ', md5(string(id))), NULL) AS note",
)


def summary(found: DataFrame) -> object:
    return found.selectExpr("count(*)", "sum(shop)", "sum(price)", "max(name)").first()


def saved(found: DataFrame, name: str, *folders: str) -> Callable[[], object]:
    path = f"{sys.argv[2]}/{name}"
    found.write.parquet(path, partitionBy=list(folders))
    return lambda: summary(spark.read.parquet(path))


if len(sys.argv) == 2:
    rows.write.csv(f"{source}/csv")
    rows.write.parquet(f"{source}/parquet")
    million = rows.where("id < 1000000")
    million.write.option("maxRecordsPerFile", 100).parquet(f"{source}/small")
    million.write.option("maxRecordsPerFile", 20).save(f"{source}/delta", "delta")
else:
    one_day = "day = '2020-02-02'"
    report(
        {
            "a sum over 10,000 files": lambda: summary(spark.read.parquet(f"{source}/small")),
            "one day of 50,000 Delta files": lambda: summary(
                spark.read.load(f"{source}/delta", "delta").where(one_day)
            ),
            "CSV to Parquet": lambda: saved(spark.read.csv(f"{source}/csv", rows.schema), "flat"),
            "a write of 1,000 folders": lambda: saved(
                spark.read.parquet(f"{source}/parquet"), "folders", "shop"
            ),
        }
    )
