"""Each kind of Python function that a DataFrame can call."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import PythonException
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as sf
from pyspark.sql.types import LongType, StructType
from pyspark.sql.udtf import AnalyzeResult

spark = SparkSession.builder.config("spark.sql.session.timeZone", "Asia/Kolkata").getOrCreate()
spark.sparkContext.setLogLevel("OFF")
rows = spark.range(0, 30_000, 1, 3).selectExpr(
    "id", "id % 3 AS k", "nullif(id % 5, 0) AS v", "timestamp_seconds(id * 3600) AS at"
)
few = rows.where("id < 6")
names = spark.sparkContext.broadcast({0: "zero", 1: "one"})


def show(frame):
    frame.orderBy(*frame.columns).show(truncate=False)


@sf.udf("struct<name: string, values: array<long>>")
def described(k, v=None):
    return names.value.get(k), [v, k]


@sf.pandas_udf("long")
def hour(at: pd.Series) -> pd.Series:
    return at.dt.hour


@sf.pandas_udf("double")
def halved(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
    return (batch / 2 for batch in batches)


@sf.pandas_udf("double")
def middle(values: pd.Series) -> float:
    return values.median()


pickled = sf.udf(lambda v: "text" if v == 1 else v, "long", useArrow=False)
show(
    few.select(
        "id", described("k", v=few.v).alias("described"), hour("at"), halved("v"), pickled("v")
    )
)
show(rows.groupBy("k").agg(middle("id"), middle("v")))
show(rows.agg(sf.sum(halved(hour("at"))), sf.count(pickled("v"))))
show(
    few.select(
        "id", middle("v").over(Window.partitionBy("k").orderBy("id").rowsBetween(-1, 0)).alias("m")
    )
)
spark.udf.register("described", described)
print(
    spark.sql("SELECT described(id).name FROM range(2) WHERE described(id).name != 'one'").collect()
)


def summary(key, frame):
    return pd.DataFrame({"rows": [len(frame)], "k": key, "last": [frame["at"].max()]})


def both(left, right):
    return pd.DataFrame([(len(left), len(right))])


show(rows.groupBy("k").applyInPandas(summary, "k long, rows int, last timestamp"))
show(few.groupBy("v").cogroup(rows.where("v > 2").groupBy("v")).applyInPandas(both, "l int, r int"))
show(rows.mapInPandas(lambda frames: (frame[frame.id < 2] for frame in frames), rows.schema))
doubled = few.select("id").mapInArrow(
    lambda batches: (pa.record_batch([pc.multiply(batch[0], 2)], ["id"]) for batch in batches),
    "id long",
)
print(sorted(row.id for row in doubled.collect()))


@sf.udtf(returnType="n: long")
class Upto:
    def eval(self, last):
        yield from ((n,) for n in range(last))


@sf.udtf
class Total:
    @staticmethod
    def analyze(name, _table):
        return AnalyzeResult(StructType().add(name.value, LongType()))

    def __init__(self):
        self.total = 0

    def eval(self, _name, row):
        self.total += row.id

    def terminate(self):
        yield (self.total,)


spark.udtf.register("upto", Upto)
spark.udtf.register("total", Total)
rows.createOrReplaceTempView("rows")
show(spark.sql("SELECT id, n FROM range(4), LATERAL upto(id)"))
show(spark.sql("SELECT * FROM total('sum', TABLE(rows) PARTITION BY k)"))

try:
    few.select(sf.udf(lambda value: 1 // value, "long")("id")).collect()
except PythonException as error:
    print("ZeroDivisionError" in str(error))
