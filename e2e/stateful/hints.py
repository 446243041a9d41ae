"""Tells Spark what Firesteel finds out for itself, so that both must then leave the same rows."""

import re

from .application import Application

_INFERRED_TABLE = re.compile(r"TABLE [^(]* USING parquet LOCATION '\S+'\"")
FROM_ITSELF = re.compile(r'INSERT OVERWRITE (\S+) SELECT \* FROM \1"')
_LISTS_PARTITIONS = re.compile(r"(?:REPAIR TABLE|ALTER TABLE(?=.* PARTITION)) ([\w.]+)")

# The property of a table in which Firesteel counts every folder, as it has no list of partitions.
_UNLISTED = "unlisted"


def run_on_spark(spark: Application, earlier: list[str], step: str) -> dict[str, object]:
    """Runs the step, with whatever else Spark needs to act as docs/storage.md says of Firesteel."""
    inferred = _INFERRED_TABLE.search(step)
    tables = inferred and spark.call("tables")
    answer: dict[str, object] = spark.call("run", step)
    while completed := _with_layout(step, str(answer.get("message"))):
        step, answer = completed, spark.call("run", completed)
    if answer.get("error") == "UNSUPPORTED_OVERWRITE" and (table := FROM_ITSELF.search(step)):
        # Firesteel does write, which leaves a file even if the table has no rows.
        rows = f'spark.table("{table[1]}").localCheckpoint()'
        spark.call("run", f'{rows}.write.insertInto("{table[1]}", overwrite=True)')
    for new in set(spark.call("tables")) - set(tables) if tables is not None else []:
        spark.call("run", f"sql(\"ALTER TABLE {new} SET TBLPROPERTIES ({_UNLISTED} = '')\")")
    if any(map(_INFERRED_TABLE.search, [*earlier, step])):
        if "error" not in answer and (table := _LISTS_PARTITIONS.search(step)):
            unset = f"UNSET TBLPROPERTIES IF EXISTS ({_UNLISTED})"
            spark.call("run", f'sql("ALTER TABLE {table[1]} {unset}")')
        _recover_unlisted(spark)
    if re.search("TRUNCATE|RENAME", step):
        # Spark computes its caches again after these, but from the old lists of files.
        spark.call("run", 'spark.catalog.refreshByPath("$ROOT/warehouse")')
    return answer


def _recover_unlisted(spark: Application) -> None:
    for table in spark.call("tables"):
        is_unlisted = f'"{_UNLISTED}" in dict(sql("SHOW TBLPROPERTIES {table}").collect())'
        spark.call("run", f'{is_unlisted} and sql("MSCK REPAIR TABLE {table} SYNC PARTITIONS")')


def _with_layout(step: str, error: str) -> str | None:
    """An appending `saveAsTable` with the format or the partitioning that Spark missed in it."""
    if ".format(" not in step and (
        found := re.search(r"existing table \S+ is `(Csv|Json|Parquet)", error)
    ):
        return step.replace(".saveAsTable(", f'.format("{found[1].lower()}").saveAsTable(')
    if found := re.search(r"columns: \[\]\.\s+Existing partition columns: \[(.+?)\]", error):
        return step.replace(".saveAsTable(", f".partitionBy({found[1].split(', ')}).saveAsTable(")
    return None
