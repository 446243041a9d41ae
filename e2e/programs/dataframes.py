"""The DataFrame API, beside RDDs and with classic PySpark's habits."""

import datetime
import decimal
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import Observation, Row, SparkSession, Window
from pyspark.sql import functions as sf

spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
spark.sparkContext.setLogLevel("OFF")
sales = spark.createDataFrame(
    [
        ("north", "nut", 3, decimal.Decimal("1.50"), datetime.date(2024, 1, 31), ["a", "b"]),
        ("north", "bolt", None, decimal.Decimal("2.25"), datetime.date(2024, 2, 29), []),
        ("south", "nut", 7, None, None, None),
        ("south", "nut", 1, decimal.Decimal("1.75"), datetime.date(2023, 12, 1), ["c"]),
    ],
    "region string, item string, count int, price decimal(5,2), day date, tags array<string>",
)


def show(frame):
    frame.orderBy(*frame.columns).show()


def attempt(work):
    try:
        print(work())
    except (PySparkException, AttributeError) as error:
        condition = error.getCondition() if isinstance(error, PySparkException) else ""
        print(type(error).__name__, condition)


sales.printSchema()
sales.orderBy("count").show(2, truncate=5)
sales.where("count = 3").show(vertical=True)
show(sales.groupBy("region").pivot("item").agg(sf.sum(sales["count"] * sales.price)))
show(sales.cube("region", "item").agg(sf.count("*"), sf.grouping_id()))
show(sales.select("item", sf.explode_outer("tags")).na.fill("none").na.replace("nut", "NUT"))
show(sales.select("count", sf.rank().over(Window.partitionBy("region").orderBy(sf.desc("count")))))
show(sales.drop("tags").describe("count", "item"))
show(sales.select("region").dropDuplicates(["region"]).unionByName(sales.select("item"), True))
show(sales.select("item").where(sales.price > 1.6))
show(
    sales.alias("a")
    .join(sales.alias("b"), "item")
    .select("a.count", sf.col("b.count").alias("other"))
    .dropna()
)
totals = sales.groupBy("region").agg(sf.sum("count").alias("total"))
shares = sales.join(totals, "region").select("region", sales["count"] / totals.total)
show(shares.toDF("region", "share"))
print(sales.stat.approxQuantile("count", [0.5], 0), sales.orderBy("count").tail(1))
print(sales.drop("tags").orderBy("price").toPandas().dtypes.to_dict())
print(spark.sql("SELECT count(*) FROM {t} WHERE item = :item", {"item": "nut"}, t=sales).first())

# Mistakes are found where they are made.
attempt(lambda: sales.select("missing"))
attempt(lambda: sales["missing"])
attempt(lambda: hasattr(sales, "missing"))
attempt(lambda: spark.sql("SELECT FROM"))
attempt(lambda: spark.table("missing"))
attempt(lambda: sales.select(sales["count"] / 0).collect())
attempt(lambda: sales.select(sales.item.cast("int")).collect())

# A DataFrame keeps its meaning.
sales.createOrReplaceTempView("view")
earlier = spark.sql("SELECT max(count) FROM view")
spark.range(1).createOrReplaceTempView("view")
print(earlier.first()[0], [table.name for table in spark.catalog.listTables()])

# What is cached or checkpointed is computed once.
calls = spark.sparkContext.accumulator(0)
counted = sf.udf(lambda value: calls.add(1) or value, "long")
cached = spark.range(0, 10, 1, 2).select(counted("id").alias("id")).cache()
print(cached.count(), cached.where("id > 6").agg(sf.sum("id")).first()[0], calls.value)
cut = cached.unpersist().localCheckpoint()
print(cut.agg(sf.max("id")).first()[0], cut.agg(sf.min("id")).first()[0], calls.value)
observation = Observation()
print(cut.observe(observation, sf.sum("id").alias("sum")).count(), observation.get)

# Rows lie where they do in Spark, and pass to RDDs and back.
placed = spark.range(8).repartition(3, "id")
print([sorted(row.id for row in rows) for rows in placed.rdd.glom().collect()])
print(placed.coalesce(2).rdd.getNumPartitions(), spark.range(0, 9, 1, 3).sample(0.5, 7).collect())
back = sales.rdd.map(lambda row: Row(item=row.item.upper(), tags=len(row.tags or []))).toDF()
show(back.groupBy("item").sum("tags"))
sales.foreachPartition(lambda rows: calls.add(len(list(rows))))
print(calls.value, sorted(sales.select("item", "day").toJSON().collect()))

Path("lines.txt").write_bytes(b"one\r\n\ntwo")
print(spark.read.text("lines.txt").collect())
sales.write.parquet("saved")
attempt(lambda: sales.write.parquet("saved"))
print(spark.read.parquet("saved").exceptAll(sales).count())
