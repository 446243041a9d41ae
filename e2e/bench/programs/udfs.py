"""Python functions over a DataFrame of 1.5 million rows."""

from operator import add

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as sf

from e2e.bench.programs.timing import report

spark = SparkSession.builder.appName("bench").getOrCreate()
words = "concat_ws(' ', transform(sequence(0, id % 9), n -> conv(id * 7 % 997 + n, 10, 36)))"
spark.range(0, 1_500_000, 1, 4).selectExpr(
    "id", "id % 1000 AS k", f"{words} AS text"
).write.parquet("rows")
rows = spark.read.parquet("rows")


def word_count() -> object:
    pairs = rows.select("text").rdd.flatMap(lambda row: row[0].split()).map(lambda word: (word, 1))
    return pairs.reduceByKey(add).takeOrdered(20)


def length(text: pd.Series) -> pd.Series:
    return text.str.len()


def newest(group: pd.DataFrame) -> pd.DataFrame:
    return group.nlargest(1, "id")


report(
    {
        "word count over df.rdd": word_count,
        "row UDF": lambda: rows.agg(
            sf.sum(sf.udf(lambda line: len(line.split()), "long")("text"))
        ).first(),
        "pandas UDF": lambda: rows.agg(sf.sum(sf.pandas_udf(length, "long")("text"))).first(),
        "applyInPandas, 1,000 groups": lambda: sorted(
            rows.select("k", "id").groupBy("k").applyInPandas(newest, "k long, id long").collect()
        ),
    }
)
