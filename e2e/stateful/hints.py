"""Tells Spark what Firesteel finds out for itself, so that both must then leave the same rows."""

import re

from .application import Application

_INFERRED_TABLE = re.compile(r"TABLE [^(]* USING parquet LOCATION '\S+'\"")


def run_on_spark(spark: Application, step: str) -> dict[str, object]:
    """Runs the step, with whatever else Spark needs to act as docs/storage.md says of Firesteel."""
    inferred = _INFERRED_TABLE.search(step)
    tables = inferred and spark.call("tables")
    answer: dict[str, object] = spark.call("run", step)
    while completed := _with_layout(step, str(answer.get("message"))):
        step, answer = completed, spark.call("run", completed)
    for new in set(spark.call("tables")) - set(tables) if tables is not None else []:
        spark.call("run", f'sql("MSCK REPAIR TABLE {new}")')
    if re.search("TRUNCATE|RENAME", step):
        # Spark computes its caches again after these, but from the old lists of files.
        spark.call("run", 'spark.catalog.refreshByPath("$ROOT/warehouse")')
    return answer


def _with_layout(step: str, error: str) -> str | None:
    """An appending `saveAsTable` with the format or the partitioning that Spark missed in it."""
    if ".format(" not in step and (
        found := re.search(r"existing table \S+ is `(Csv|Json|Parquet)", error)
    ):
        return step.replace(".saveAsTable(", f'.format("{found[1].lower()}").saveAsTable(')
    if found := re.search(r"columns: \[\]\.\s+Existing partition columns: \[(.+?)\]", error):
        return step.replace(".saveAsTable(", f".partitionBy({found[1].split(', ')}).saveAsTable(")
    return None
