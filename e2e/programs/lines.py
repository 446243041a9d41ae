"""RDDs of lines, read as CSV and as JSON."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()


def show(read, lines, **options):
    frame = read(spark.sparkContext.parallelize(lines, 3), **options)
    print(frame.schema.simpleString(), [tuple(row) for row in frame.collect()])


table = ["", "# note", "n,name", "1,a", "n,name", "2,", "", '2.5,"b,c"']
show(spark.read.csv, table, header=True, comment="#")
show(spark.read.csv, table, header=True, comment="#", inferSchema=True)
show(spark.read.csv, ["1;a", "x;b", "3;c"], sep=";", schema="n INT, s STRING", mode="DROPMALFORMED")
show(spark.read.csv, [f"{n},x" for n in range(3)], inferSchema=True)

documents = ['{"n": 1}', '[{"n": 2}, {"s": {"a": [1]}}]', '{"n":\n3.5}', "broken", '{"n": null}']
show(spark.read.json, documents)
show(spark.read.json, documents, mode="DROPMALFORMED")
show(spark.read.json, documents, schema="n BIGINT")
show(spark.read.json, [])

many = spark.sparkContext.range(0, 30_000, 1, 2).map(lambda n: f'{{"k{n // 14_000}": {n}}}')
print(spark.read.json(many).selectExpr("count(k0)", "count(k1)", "max(k2)").first()[:])
