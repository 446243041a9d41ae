"""The program that both engines run: client.py SOCKET ROOT. It does what the tester sends it.

A step is a line of Python. It has `spark`, `sql`, `show(frame)` for a result to compare, and the
dictionary `held`, whose DataFrames are read again after later steps. `$ROOT` in it stands for ROOT.
"""

import logging
import re
import sys
from multiprocessing.connection import Client
from typing import Any

from pyspark.sql import DataFrame, SparkSession

Json = dict[str, Any]

address, root = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("OFF")
logging.disable(logging.CRITICAL)
held: dict[str, DataFrame] = {}


def failure(error: Exception) -> Json:
    condition = re.search(r"\[([A-Z_0-9]{6,})[].]", str(error))
    return {"error": condition and condition[1], "message": str(error)[:400]}


def contents(frame: DataFrame) -> Json:
    rows = frame.selectExpr("to_json(struct(*))").collect()
    return {"columns": frame.schema.simpleString(), "rows": sorted(row[0] for row in rows)}


def contents_or_error(frame: DataFrame) -> Json:
    try:
        return contents(frame)
    except Exception as error:
        return {"error": failure(error)["error"]}


def databases() -> list[str]:
    return sorted(row[0] for row in spark.sql("SHOW DATABASES").collect())


def relations(among: list[str]) -> list[str]:
    """Every table and view of those databases by its full name, and every temporary view."""
    listed = (row for name in among for row in spark.sql(f"SHOW TABLES IN {name}").collect())
    return sorted({name if temporary else f"{db}.{name}" for db, name, temporary in listed})


def tables() -> list[str]:
    return [name for name in relations(databases()) if "." in name]


def observe() -> Json:
    """The databases, and the columns and rows of every table, view and held DataFrame."""
    state: Json = {"databases": databases()}
    frames = {}
    for name in relations(state["databases"]):
        try:
            frames[name] = spark.table(name)
            state[name] = {"columns": frames[name].schema.simpleString(), "rows": []}
        except Exception as error:
            frames.pop(name, None)
            state[name] = {"error": failure(error)["error"]}
    # One job for all of them costs Spark much less than a job for each.
    scans = [f"SELECT '{name}', to_json(struct(*)) FROM {name}" for name in frames]
    try:
        for name, row in sorted(spark.sql(" UNION ALL ".join(scans)).collect() if scans else []):
            state[name]["rows"].append(row)
    except Exception:
        state |= {name: contents_or_error(frame) for name, frame in frames.items()}
    return state | {f"held[{name!r}]": contents_or_error(frame) for name, frame in held.items()}


def run(step: str) -> Json:
    """The step's error, or what it showed."""
    shown: Json = {}
    names = {"spark": spark, "sql": spark.sql, "held": held}
    try:
        exec(step.replace("$ROOT", root), names | {"show": lambda f: shown.update(contents(f))})
    except Exception as error:
        return failure(error)
    return {"shown": shown} if shown else {}


def reset(settings: list[str]) -> bool:
    """Drops all that the steps have made, and says whether nothing is left."""
    held.clear()
    for statement in ["CLEAR CACHE", "USE default", *(f"RESET {key}" for key in settings)]:
        spark.sql(statement)
    for name in databases():
        if name != "default":
            spark.sql(f"DROP DATABASE {name} CASCADE")
    for name in sorted(relations(["default"]), key=lambda name: "." in name):
        if "error" in run(f"sql('DROP TABLE {name}')"):
            run(f"sql('DROP VIEW {name}')")
    return databases() == ["default"] and not relations(["default"])


with Client(address) as tester:
    while request := tester.recv():
        function, *arguments = request
        tester.send(globals()[function](*arguments))
