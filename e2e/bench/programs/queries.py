"""queries.py WORKLOAD [FOLDER]: each query, over the workload's tables or those in FOLDER."""

import sys
from functools import partial

from pyspark.sql import SparkSession

from e2e.bench.programs.timing import report
from e2e.workloads import answers, load

workload = load(sys.argv[1])
spark = SparkSession.builder.appName(workload.name).getOrCreate()
for table, path in workload.tables.items():
    place = f"{sys.argv[2]}/{path.name}" if sys.argv[2:] else str(path)
    spark.read.load(place, workload.format, **workload.options).createOrReplaceTempView(table)


def run(query: str) -> object:
    frame = spark.sql(query)
    rows = frame.collect()
    return lambda: answers.ordered_digest(query, frame.columns, rows)


report({name: partial(run, query) for name, query in workload.queries.items()})
