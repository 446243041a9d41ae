"""Patches of PySpark's public classes, as a program's tests make them."""

from pathlib import Path
from unittest import mock

import pyspark.sql
from pyspark.sql import DataFrameReader, DataFrameWriter, Observation, SparkSession, Window
from pyspark.sql import functions as sf
from pyspark.sql.classic.dataframe import DataFrame

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("OFF")
folder = pyspark.SparkFiles.getRootDirectory()

# This patch is made before the first DataFrame.
with mock.patch("pyspark.sql.DataFrameWriter.parquet") as parquet:
    frame = spark.range(3)
    frame.write.mode("overwrite").option("a", "b").parquet("unwritten")
print(parquet.call_args, Path("unwritten").exists())

with mock.patch.object(DataFrameWriter, "save") as save:
    frame.write.parquet(f"{folder}/rows")
print(save.called, spark.read.parquet(f"{folder}/rows").count())

with mock.patch.object(DataFrameReader, "csv", autospec=True, return_value=frame) as csv:
    print(spark.read.csv("absent", header=True).count(), csv.call_args.kwargs)

read_parquet = DataFrameReader.parquet
with mock.patch.object(DataFrameReader, "parquet", lambda r, p: read_parquet(r, f"{folder}/{p}")):
    print(spark.read.parquet("rows").count())

DataFrameWriter.twice = lambda writer: writer.format("json").mode("append") is writer
print(frame.write.twice())

for target, call in {
    "Catalog.tableExists": lambda: spark.catalog.tableExists("t"),
    "DataFrameWriterV2.append": lambda: frame.writeTo("t").append(),
    "GroupedData.agg": lambda: frame.groupBy("id").agg(sf.sum("id")),
    "GroupedData.applyInPandas": lambda: frame.groupBy("id").applyInPandas(None, None),
    "SparkSession.sql": lambda: spark.sql("no statement"),
    "UDFRegistration.register": lambda: spark.udf.register("f", None),
    "classic.dataframe.DataFrame.count": lambda: frame.count(),
}.items():
    with mock.patch(f"pyspark.sql.{target}", return_value="patched"):
        print(target, call())

with mock.patch.object(DataFrame, "write") as write:
    frame.write.json("unwritten")
print(write.mock_calls)
with mock.patch.object(spark, "table", return_value="patched"):
    print(spark.table("absent"))
sql = SparkSession.sql
with mock.patch.object(SparkSession, "sql", lambda session, text: sql(session, f"SELECT {text}")):
    print(spark.sql("1 AS one").collect())

groups = frame.groupBy("id")
for value, name in [
    (frame, "DataFrame"),
    (frame.id, "Column"),
    (frame.na, "DataFrameNaFunctions"),
    (frame.stat, "DataFrameStatFunctions"),
    (frame.write.mode("append"), "DataFrameWriter"),
    (frame.writeTo("t"), "DataFrameWriterV2"),
    (frame.mergeInto("t", sf.lit(True)), "MergeIntoWriter"),
    (groups, "GroupedData"),
    (groups.cogroup(groups), "PandasCogroupedOps"),
    (Observation("o"), "Observation"),
    (spark.catalog, "Catalog"),
    (spark.read, "DataFrameReader"),
    (spark.udf, "UDFRegistration"),
    (spark.udtf, "UDTFRegistration"),
    (Window.orderBy("id"), "WindowSpec"),
]:
    print(name, isinstance(value, getattr(pyspark.sql, name)))
print(isinstance(frame, DataFrame))
