"""large_client.py TASK.json: prints a line for each query, over tables with many more rows."""

import json
import re
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

# Each key has a few rows, and sums of the doubles are exact in any order.
FILLER = """
    SELECT int(id), int(id DIV 2), concat('group ', id DIV 3), id * 7 % 100003,
      cast(id / 4 AS DECIMAL(10, 2)), double(id DIV 2) / 4, date_from_unix_date(int(id % 9000)),
      array(int(id DIV 2), 3)
    FROM range(100, {rows}, 1, 4) WHERE pmod(hash(id, '{name}'), 10) > 0
"""

task = json.loads(Path(sys.argv[1]).read_text())
spark = SparkSession.builder.getOrCreate()
files = tempfile.TemporaryDirectory()
for name, table in task["tables"].items():
    usual = f"VALUES {', '.join(table['rows'])} AS literals({', '.join(table['columns'])})"
    rows = spark.sql(f"SELECT * FROM {usual} UNION ALL {FILLER.format(name=name, **task)}")
    rows.write.parquet(f"{files.name}/{name}")
    spark.read.parquet(f"{files.name}/{name}").createOrReplaceTempView(name)

for text in task["queries"]:
    try:
        frame = spark.sql(text)
        named = frame.toDF(*(f"c{place}" for place in range(len(frame.columns))))
        # Either zero may stand for its group.
        digest = "sum(decimal(crc32(replace(to_json(struct(*)), '-0.0', '0.0'))))"
        print(*named.selectExpr("count(*)", digest).first(), flush=True)
    except Exception as error:
        condition = re.search(r"\[([A-Z_0-9]{6,})[].]", str(error))
        print("error", condition[1] if condition else repr(str(error)[:400]), flush=True)
