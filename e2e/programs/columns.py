"""Missing values, the columns of a DataFrame after a join, and what a schema says of nulls."""

import datetime
import uuid

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as sf

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("OFF")


def show(name, make):
    try:
        frame = make()
        print(name, frame.columns, sorted(str(tuple(row)) for row in frame.collect()))
    except PySparkException:
        print(name, "is refused")


gaps = spark.createDataFrame(
    [(1, datetime.date(2024, 1, 2), "x", 1.5, (1,)), (None, None, None, float("nan"), None)],
    "n int, d date, s string, f double, row struct<a:int>",
)
show("one date", lambda: gaps.fillna({"d": "1900-01-01"}))
show("one number as text", lambda: gaps.na.fill({"s": 7}))
show("one text as a number", lambda: gaps.fillna({"n": "7"}, subset=[]))
show("a bare text", lambda: gaps.fillna("7", ["n", "d", "s"]))
show("a field", lambda: gaps.fillna({"row.a": 0}))
show("fill nothing", lambda: gaps.fillna(0, subset=[]))
show("drop by nothing", lambda: gaps.dropna(subset=[]))
show("drop by all of nothing", lambda: gaps.na.drop("all", subset=[]))
show("drop by one of nothing", lambda: gaps.dropna(thresh=1, subset=()))
show("replace in nothing", lambda: gaps.replace(1, 2, subset=[]))
both = gaps.select("n").alias("p").crossJoin(gaps.select("n").alias("q"))
show("one side", lambda: both.fillna(0, ["q.n"]))

a = spark.createDataFrame([("a1", 1), ("a2", 2)], "x string, k int").alias("a")
b = spark.createDataFrame([("b2", 2, 0), ("b3", 3, 0)], "y string, k int, z int").alias("b")
for how in ["inner", "left", "right", "full"]:
    joined = a.join(b, "k", how).withColumn("more", sf.lit(0))
    for columns in [[a["*"]], [b["*"]], ["a.*"], ["b.*"], [a.k, b.k], ["a.k", "b.k"]]:
        show(how, lambda joined=joined, columns=columns: joined.select(*columns))
show("a dropped key", lambda: a.join(b, "k").drop("k").select("k"))
show("a dropped column", lambda: a.join(b, "k").drop("y").select(b["*"]))
show("a new key", lambda: a.join(b, "k").withColumn("k", sf.lit(9)).select("a.*"))
show("in its order", lambda: b.select("z", "k", "y").select(b["*"]))
show("joined again", lambda: a.join(b, "k").select("x").join(b, sf.col("b.k") == 3))
show("itself", lambda: a.join(a, a.k == a.k))
show("itself, and more", lambda: a.join(a, a.k.eqNullSafe(a.k) & (a.x == a.x), "left"))
show("no new column", lambda: a.withColumns({}))
before = Window.partitionBy(sf.length("x")).orderBy("k").rowsBetween(-1, -1)
show("a spelt frame", lambda: a.select(sf.lag("k").over(before).alias("earlier")))
show("another frame", lambda: a.select(sf.lead("k").over(before)))
show("after a comment", lambda: spark.sql("/* note */ -- more\nSET my.flag=v"))

letters, place = sf.array(sf.lit("a"), sf.lit("b")), sf.col("id").cast("int") + 1
for element in [
    sf.element_at(letters, place),
    sf.element_at(letters, -1),
    sf.element_at(sf.array(sf.lit("a"), sf.lit(None)), 1),
    sf.element_at(sf.array(sf.lit("a"), sf.lit(None)), place),
    sf.element_at(sf.reverse(letters), 1),
    sf.element_at(sf.array(letters), place),
    sf.try_element_at(letters, place),
    sf.get(sf.array(letters), 0),
    letters[place],
    letters[0],
    sf.expr("1.5 * 1.5"),
    sf.expr("1.5 + 1"),
]:
    field = spark.range(1).select(element).schema[0]
    print(field.dataType, field.nullable)

orders = spark.sql("SELECT * FROM VALUES map('a', 1, 'b', 2), map('b', 2, 'a', 1) AS t(m)")
show("maps", lambda: orders.groupBy(sf.array("m").alias("key")).count())
show("placed maps", lambda: orders.repartition(50, "m").select(sf.spark_partition_id()))

coin = sf.udf(lambda: uuid.uuid4().hex).asNondeterministic()
spark.udf.register("coin", coin)
shared = "WITH s AS (SELECT coin() c FROM range(4)) SELECT count(*) FROM s x JOIN s y USING (c)"
show("a shared function", lambda: spark.sql(shared))

wide = spark.range(3)
for place in range(70):
    wide = wide.withColumn(f"c{place}", sf.col("id") + place)
numbered = wide.withColumns({"n": sf.expr("rank() OVER (ORDER BY c69 DESC)"), "m": sf.lit(1)})
doubled = numbered.withColumn("x", sf.explode(sf.array("n", "m")))
print(doubled.columns[:2], doubled.columns[-4:], sorted(row[-3:] for row in doubled.collect()))
pairs = wide.alias("w").join(numbered.alias("n"), sf.col("w.c0") == sf.col("n.n"))
print(sorted(pairs.select("w.id", "n.id").collect()))
print(numbered.schema["c5"], numbered.drop("c5").where("c5 = 6").select("id").collect())
try:
    wide.withColumn("total", sf.sum("id"))
except Exception as error:
    print(error.getCondition())
