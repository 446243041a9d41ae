"""How `createDataFrame` checks and converts a program's own rows."""

import datetime
from decimal import Decimal

from pyspark.sql import Row, SparkSession
from pyspark.sql import functions as sf

spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
spark.sparkContext.setLogLevel("OFF")


def show(rows, schema=None, **options):
    try:
        frame = spark.createDataFrame(rows, schema, **options)
        print(frame.schema.simpleString(), frame.collect())
    except (TypeError, ValueError) as error:
        print(type(error).__name__, error.getCondition())


halves = [(Decimal(text),) for text in ("2.665", "-2.665", "2.675", "0.005")]
show(halves, "a decimal(5,2)")
show(spark.sparkContext.parallelize(halves, 2), "a decimal(5,2)")
show([Decimal("0.5"), None], "decimal(1,0)")
show([(Decimal("0.0000000000000000025"),)])
half = Decimal("0.25")
nested = "a array<decimal(2,1)>, m map<string,decimal(2,1)>, s struct<d:decimal(2,1)>"
show([((half, None), {"k": half}, [half]), (None, None, None), ([], {}, {"d": half})], nested)
try:
    spark.createDataFrame([(Decimal("999.995"),)], "a decimal(5,2)").collect()
except Exception as error:
    print("NUMERIC_VALUE_OUT_OF_RANGE" in str(error))

for value, kind in [
    (1.7, "long"),
    (1, "double"),
    (True, "int"),
    ("1", "int"),
    (300, "byte"),
    (1.5, "decimal(3,1)"),
    ([1.7], "array<long>"),
    ({"k": 1.7}, "map<string,long>"),
    ((1.7,), "struct<b:long>"),
    (1, "boolean"),
]:
    show([(value,)], f"a {kind}")
    show([(value,)], f"a {kind}", verifySchema=False)
show([(1, 2)], "a long")
show([(None,)], "a long not null")
show([(1, True, 1.5)], "a string, b string, c string")
show([(datetime.datetime(2024, 1, 2, 3, 4),)], "a date")
show([(datetime.datetime(2024, 1, 2, 3, tzinfo=datetime.timezone.max),)], "a timestamp_ntz")
show([{"b": 1, "a": "x"}, {"a": "y"}])
show([Row(b=1, a="x")], ["p", "q"])
show([(1, 2), ("x", 3)], ["p"])
show(((n, [n]) for n in range(2)), ("p", "q"))
show([(1,), (1.5,)])
show([1, 2])
show([])
show([], "a long")

pickled = sf.udf(lambda: ([1.7, 2, True], half), "a array<long>, d decimal(2,1)", useArrow=False)
print(spark.range(1).select(pickled().alias("r")).collect())

not_strings = [
    {"b": [1, {"c": None}], "a": 2.5},
    {"zebra": 1, "apple": 2, "mango": 3, "é😀": 4},
    {17: 1, 1: 2, -5: 3, 2**40: 1},
    [1, None, True, "x"],
    1e20,
]
as_string = sf.udf(lambda index: not_strings[index], "string", useArrow=False)
for (text,) in spark.range(0, len(not_strings), 1, 1).select(as_string("id")).collect():
    print(text)
