"""Each query of the workload that the argument names."""

import sys
from functools import partial

from pyspark.sql import SparkSession

from e2e.bench.programs.timing import report
from e2e.workloads import answers, load

workload = load(sys.argv[1])
spark = SparkSession.builder.appName(workload.name).getOrCreate()
for table, path in workload.tables.items():
    spark.read.load(str(path), workload.format, **workload.options).createOrReplaceTempView(table)


def run(query: str) -> object:
    frame = spark.sql(query)
    rows = frame.collect()
    return lambda: answers.ordered_digest(query, frame.columns, rows)


report({name: partial(run, query) for name, query in workload.queries.items()})
