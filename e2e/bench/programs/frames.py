"""Twenty varied DataFrame jobs over the tables in the folder that the argument names."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as sf

from e2e.bench.programs.timing import Job, report
from e2e.workloads import answers

spark = SparkSession.builder.appName("bench").getOrCreate()
events, items, wide = (
    spark.read.parquet(f"{sys.argv[1]}/{name}") for name in ["events", "items", "wide"]
)
visits = Window.partitionBy("visitor").orderBy("at", "id")
JOBS: dict[str, Job] = {}


def job(frame: Callable[[], DataFrame]) -> None:
    JOBS[frame.__name__.replace("_", " ")] = lambda: partial(answers.digest, frame().collect())


@job
def sessions() -> DataFrame:
    gap = sf.unix_timestamp("at") - sf.unix_timestamp(sf.lag("at").over(visits))
    starts = events.withColumn("new", sf.when(gap < 86400, 0).otherwise(1))
    numbered = starts.withColumn("session", sf.sum("new").over(visits))
    return numbered.groupBy("country").agg(sf.max("session"), sf.avg("session"))


@job
def top_three_of_each_group() -> DataFrame:
    place = sf.row_number().over(Window.partitionBy("item").orderBy(sf.desc("price"), "id"))
    best = events.withColumn("place", place).where("place <= 3")
    return best.groupBy("kind").agg(sf.sum("price"), sf.max("code"))


@job
def moving_average() -> DataFrame:
    recent = Window.partitionBy("item").orderBy("id").rowsBetween(-9, 0)
    moving = events.select(
        sf.avg("score").over(recent).alias("mean"), sf.max("price").over(recent).alias("most")
    )
    return moving.agg(sf.sum("mean"), sf.sum("most"))


@job
def share_of_the_group() -> DataFrame:
    total = sf.sum("price").over(Window.partitionBy("country", "day"))
    shares = events.withColumn("total", total).where("price * 100 > total / 100")
    return shares.groupBy("kind").count()


@job
def word_count() -> DataFrame:
    words = events.select(sf.explode(sf.split(sf.lower("text"), r"\s+")).alias("word"))
    return words.groupBy("word").count()


@job
def log_parsing() -> DataFrame:
    host = sf.regexp_extract("url", r"^https?://([^/]+)/", 1).alias("host")
    number = sf.regexp_extract("url", r"/item/(\d+)", 1).cast("int")
    return events.where(sf.col("url").rlike(r"q=\d{3}$")).groupBy(host).agg(sf.sum(number))


@job
def text_cleaning() -> DataFrame:
    clean = sf.initcap(sf.trim(sf.regexp_replace("text", "[^a-zA-Z ]", "")))
    label = sf.concat_ws("|", sf.upper("kind"), sf.lpad("code", 12, "0"), clean).alias("label")
    return events.select(label).agg(sf.sum(sf.length("label")), sf.max("label"))


@job
def json_parsing() -> DataFrame:
    parsed = events.select(
        sf.from_json("json", "a INT, b STRING, c STRUCT<d: ARRAY<INT>>").alias("j")
    )
    return parsed.groupBy("j.b").agg(sf.sum("j.a"), sf.sum(sf.col("j.c.d")[1]))


@job
def json_printing() -> DataFrame:
    printed = events.select(sf.to_json(sf.struct("id", "kind", "tags", "device")).alias("line"))
    return printed.agg(sf.sum(sf.length("line")), sf.min("line"))


@job
def nested_data() -> DataFrame:
    tagged = events.select("device", "traits", sf.explode("tags").alias("tag"))
    return tagged.groupBy("device.os", "tag").agg(sf.sum(sf.col("traits")["size"]))


@job
def array_functions() -> DataFrame:
    odd = sf.filter(sf.transform("ints", lambda n: n * 3), lambda n: n % 2 == 1)
    total = sf.aggregate(sf.array_distinct(odd), sf.lit(0), lambda so_far, n: so_far + n)
    return events.groupBy(sf.size("ints")).agg(sf.sum(total))


@job
def baskets() -> DataFrame:
    visitors = events.groupBy("visitor").agg(
        sf.collect_set("country").alias("countries"), sf.collect_list("item").alias("items")
    )
    return visitors.groupBy(sf.size("countries")).agg(sf.sum(sf.array_max("items")))


@job
def distinct_counts() -> DataFrame:
    return events.groupBy("country").agg(*map(sf.count_distinct, ["visitor", "item", "code"]))


@job
def deduplication() -> DataFrame:
    return events.select("visitor", "kind", "day").distinct().groupBy("kind").count()


def global_sort() -> object:
    folder = Path("sorted").resolve()
    events.select("code", "id", "price", "text").orderBy("code", "id").write.parquet(str(folder))
    return lambda: spark.read.parquet(str(folder)).selectExpr("count(*)", "sum(price)").collect()


JOBS["global sort"] = global_sort


@job
def pivot_and_cube() -> DataFrame:
    monthly = events.groupBy("country", sf.month("day").alias("month")).pivot("kind").sum("price")
    return monthly.cube("country", "month").sum("buy", "view")


@job
def statistics() -> DataFrame:
    return events.groupBy("country", "kind").agg(
        sf.stddev("score"), sf.corr("score", "item"), sf.median("item"), sf.max_by("code", "id")
    )


@job
def funnel() -> DataFrame:
    carts, buys = (events.where(sf.col("kind") == kind).alias(kind) for kind in ["cart", "buy"])
    later = (sf.col("cart.visitor") == sf.col("buy.visitor")) & (
        sf.col("buy.at") > sf.col("cart.at")
    )
    pairs = carts.join(buys, later, "left").select("cart.item", "buy.price")
    return pairs.join(items, "item").groupBy("brand").agg(sf.sum(sf.expr("price - cost")))


@job
def wide_table() -> DataFrame:
    names = wide.columns[1:]
    filled = wide.na.fill(0).repartition(8, "id")
    return filled.groupBy(sf.col("id") % 10).agg(*map(sf.max, names))


@job
def five_hundred_columns() -> DataFrame:
    frame = events.where("small = 1").select("country", sf.col("item").alias("c0"))
    for n in range(500):
        frame = frame.withColumn(f"c{n + 1}", (sf.col(f"c{n}") * 31 + sf.col(f"c{n // 2}")) % 1009)
    return frame.groupBy("country").agg(sf.sum("c500"), sf.max("c250"))


events.groupBy("paid").count().join(items.limit(1)).collect()
report(JOBS)
