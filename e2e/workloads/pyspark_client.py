"""The program that an engine runs, with its own PySpark: prints a workload's answers."""

import json
import sys

from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import to_arrow_schema

from e2e.workloads import answers, load

workload = load(sys.argv[1])
spark = SparkSession.builder.appName(workload.name).getOrCreate()
for table, path in workload.tables.items():
    spark.read.load(str(path), workload.format, **workload.options).createOrReplaceTempView(table)

found = {}
for name, query in workload.queries.items():
    frame = spark.sql(query)
    schema = to_arrow_schema(frame.schema, timezone="UTC")
    found[name] = answers.summarise(query, schema, frame.collect())
spark.stop()
json.dump(found, sys.stdout)
