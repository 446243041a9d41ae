"""The program that both engines run: client.py TASK.json ANSWERS.json [spread]."""

import json
import re
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

MAX_ROWS = 1000

task, spread = json.loads(Path(sys.argv[1]).read_text()), "spread" in sys.argv[3:]
spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
spark.sparkContext.setLogLevel("OFF")
files = tempfile.TemporaryDirectory()


def create(name: str, columns: list[str], rows: list[str], declared: list[str] | None) -> None:
    """If `spread`, the rows lie in their order in several partitions, and one of those is empty."""
    whole = f"SELECT * FROM VALUES {', '.join(rows)} AS literals({', '.join(columns)})"
    ranges = ["id < 3", "id < 0", "id >= 3 AND id < 7", "id >= 7"] if spread else ["true"]
    spark.sql(whole).createOrReplaceTempView(f"all_{name}")
    table = spark.sql(
        " UNION ALL ".join(f"SELECT * FROM all_{name} WHERE {condition}" for condition in ranges)
    )
    if declared:
        path = f"{files.name}/{name}"
        table.write.parquet(path)
        schema = ", ".join(map(" ".join, zip(columns, declared, strict=True)))
        spark.sql(f"CREATE TABLE {name} ({schema}) USING parquet LOCATION '{path}'")
    else:
        (table.localCheckpoint() if spread else table).createOrReplaceTempView(name)


def answer(text: str) -> dict[str, object]:
    try:
        frame = spark.sql(text)
        schema = json.loads(frame.schema.json())
        shown = frame.toDF(*["c"] * len(schema["fields"]))._show_string(MAX_ROWS, False, True)
    except Exception as error:
        # Spark's errors reach Python under several unrelated types.
        condition = re.search(r"\[([A-Z_0-9]{6,})[].]", str(error))
        return {"error": condition and condition[1], "message": str(error)[:300]}
    records = re.split(r"^-RECORD \d+-*\n", shown, flags=re.MULTILINE)[1:]
    rows = [[line[7:].rstrip() for line in record.rstrip("\n").split("\n")] for record in records]
    return {"schema": schema["fields"], "rows": rows}


for name, table in task["tables"].items():
    create(name, **table)
answers, settings = [], None
for query in task["queries"]:
    if settings != (settings := (query["ansi"], query["zone"])):
        spark.conf.set("spark.sql.ansi.enabled", query["ansi"])
        spark.conf.set("spark.sql.session.timeZone", query["zone"])
    answers.append(answer(query["text"]))
Path(sys.argv[2]).write_text(json.dumps(answers))
