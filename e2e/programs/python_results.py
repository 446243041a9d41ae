"""Results of Python functions that do not have the declared columns, and a UDTF's last rows."""

import re
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import functions as sf

spark = SparkSession.builder.config("spark.sql.shuffle.partitions", "1").getOrCreate()
spark.sparkContext.setLogLevel("OFF")
one, SCHEMA = spark.range(0, 1, 1, 1), "a long, b long"
groups = one.groupBy("id")


def show(name, frame):
    try:
        print(name, frame.collect())
    except Exception as error:
        # Spark has no condition for these two.
        named = name not in ("scalar", "mapInArrow") and re.search(r"RESULT_COLUMN_\w+", str(error))
        print(name, named[0] if named else "fails")


def each_kind(columns):
    @sf.pandas_udf(SCHEMA)
    def scalar(_: pd.Series) -> pd.DataFrame:
        return pd.DataFrame(columns)

    @sf.pandas_udf(SCHEMA)
    def iterated(batches: Iterator[pd.Series]) -> Iterator[pd.DataFrame]:
        return (pd.DataFrame(columns) for _ in batches)

    print(columns)
    pairs = groups.cogroup(spark.range(0, 1, 1, 1).groupBy("id"))
    show("applyInPandas", groups.applyInPandas(lambda _: pd.DataFrame(columns), SCHEMA))
    show("cogroup", pairs.applyInPandas(lambda _, __: pd.DataFrame(columns), SCHEMA))
    show("mapInPandas", one.mapInPandas(lambda _: iter([pd.DataFrame(columns)]), SCHEMA))
    show("scalar", one.select(scalar("id").alias("r")).select("r.*"))
    show("iterator", one.select(iterated("id").alias("r")).select("r.*"))
    if "a" in columns:
        show("applyInArrow", groups.applyInArrow(lambda _: pa.table(columns), SCHEMA))
        show("cogroup", pairs.applyInArrow(lambda _, __: pa.table(columns), SCHEMA))
        show("mapInArrow", one.mapInArrow(lambda _: iter([pa.record_batch(columns)]), SCHEMA))


each_kind({"b": [2], "a": [1]})
each_kind({"a": [1], "b": [2], "c": [3]})
each_kind({"c": [3], "a": [1], "b": [2]})
each_kind({"a": [1]})
each_kind({"a": [1.7], "b": [2]})
each_kind({0: [1], 1: [2], 2: [3]})


@sf.arrow_udtf(returnType=SCHEMA)
class Swapped:
    def eval(self, _):
        yield pa.table({"b": [2], "a": [1]})


show("arrow_udtf", Swapped(sf.lit(1)))


class Total:
    def __init__(self):
        self.total = 0

    def eval(self, n):
        self.total += n
        yield (n,)

    def terminate(self):
        yield (self.total * 10,)


for arrow in (False, True):
    spark.udtf.register("total", sf.udtf(Total, returnType="n long", useArrow=arrow))
    show(
        "terminate", spark.sql("SELECT * FROM range(1, 4, 1, 1) r, LATERAL total(r.id) ORDER BY n")
    )
