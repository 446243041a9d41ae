"""Narrow steps, shuffles, and the partition that each row lands in."""

from operator import add

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("transformations").config("spark.my.key", "mine").getOrCreate()
sc = spark.sparkContext
print(sc.appName, sc.getConf().get("spark.my.key"), spark.conf.get("spark.my.key"))

numbers = sc.parallelize(range(20), 3)
words = sc.parallelize(["flint", "steel", "tinder", "flint", "żagiew", "steel", "flint"], 4)
pairs = numbers.map(lambda n: (n % 4, n))

print(numbers.glom().collect(), words.glom().collect())
print(sc.parallelize([1, 2], 5).glom().collect(), sc.emptyRDD().collect())
print(words.map(lambda w: (w, 1)).reduceByKey(add, 3).glom().map(sorted).collect())
print(pairs.groupByKey(2).mapValues(sorted).sortByKey().collect())
print(numbers.sortBy(lambda n: -n, numPartitions=3).collect())
print(sorted(pairs.fullOuterJoin(sc.parallelize([(3, "c"), (9, "i")])).collect())[-7:])
print(numbers.union(words).getNumPartitions(), (numbers + words).collect())
print(numbers.zip(numbers.map(str)).take(9), words.zipWithIndex().collect())
print(words.cartesian(numbers).count(), sorted(words.cartesian(words).distinct().collect())[:3])
print(numbers.coalesce(2).glom().collect(), sorted(numbers.repartition(7).collect()))
print(numbers.sample(False, 0.5, seed=3).collect(), numbers.treeAggregate(0, add, add, 3))
print(list(numbers.toLocalIterator()), numbers.top(2), numbers.histogram(2))
print(numbers.map(str).pipe("cat").collect())

placed = pairs.partitionBy(4)
print(placed.join(placed.mapValues(str)).getNumPartitions(), sorted(placed.lookup(1)))

# Past the size at which a collection travels with its stage, and past one message.
large = sc.parallelize([str(n) * 50 for n in range(30_000)], 3)
print(large.map(len).sum(), len(large.map(lambda text: (text, 0)).partitionBy(2).collect()))

# Far more partitions than rows.
scattered = sc.parallelize(range(900), 600).map(lambda n: (n % 70, n)).partitionBy(80)
print(scattered.mapPartitions(lambda rows: [sum(n for _, n in rows)]).collect())

deep = numbers
for _ in range(60):
    deep = deep.map(lambda n: n + 1).coalesce(3)
print(deep.sum())
