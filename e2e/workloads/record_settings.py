"""Lists the SQL settings of real Spark, and those in the source of Delta Lake at the given path."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from . import peers

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

LIST = peers.ROOT / "crds/settings/src/support/spark.tsv"
DELTA_SOURCE = "spark/src/main/scala/org/apache/spark/sql/delta/sources/DeltaSQLConf.scala"
HEADING = "# Key, default, other names or `removed`. Written by e2e/workloads/record_settings.py.\n"
# These defaults come from the machine.
LOCAL = {"spark.sql.session.timeZone", "spark.sql.warehouse.dir"}

Row = tuple[str, str, str]


def of_spark(spark: "SparkSession") -> Iterator[Row]:
    """With the internal ones. A default that is another setting's value is left out."""
    classes = spark._jvm.java.lang.Class
    # Each of these registers its settings when it is loaded.
    holders = ["hive.HiveUtils", "internal.StaticSQLConf", "internal.SQLConf"]
    loaded = [classes.forName(f"org.apache.spark.sql.{name}$") for name in holders]
    registry = loaded[-1].getField("MODULE$").get(None)
    for entry in registry.getConfigEntries().toArray():
        key, default = entry.key(), entry.defaultValueString()
        is_stated = key not in LOCAL and not default.startswith("<")
        yield key, default if is_stated else "", entry.alternatives().mkString(",")
    removed = registry.removedSQLConfigs().values().iterator()
    while removed.hasNext():
        entry = removed.next()
        yield entry.key(), entry.defaultValue(), "removed"


def of_delta(source: str) -> Iterator[Row]:
    """A default is given where the source states it as a literal."""
    declaration = r'(SQLConf\.)?build(?:Static)?Conf\(\s*"([^"]+)"\s*\)'
    ending = r"\.(?:createOptional|fallbackConf|createWithDefault\w*\(\s*([^\n]*))"
    for has_prefix, name, argument in re.findall(f"{declaration}.*?{ending}", source, re.DOTALL):
        literal = re.match(r'(?:"([^"]*)"|(true|false|-?[\d.]+)[Ld]?)\)', argument)
        default = (literal[1] or literal[2] or "") if literal else ""
        yield name if has_prefix else f"spark.databricks.delta.{name}", default, ""


def record(spark: "SparkSession", delta: Path) -> None:
    rows = [*of_spark(spark), *of_delta((delta / DELTA_SOURCE).read_text())]
    LIST.write_text(HEADING + "".join("\t".join(row).rstrip() + "\n" for row in sorted(rows)))


def main() -> None:
    python = peers.install("spark") / "python"
    if Path(sys.executable) != python:
        command = [str(python), "-m", "e2e.workloads.record_settings", *sys.argv[1:]]
        os.execve(python, command, peers.environment("spark") | peers.SPARK)

    from pyspark.sql import SparkSession

    record(SparkSession.builder.getOrCreate(), Path(sys.argv[1]))


if __name__ == "__main__":
    main()
