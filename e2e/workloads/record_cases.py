"""Runs the driver's SQL cases on real Spark, and writes each answer under its statement."""

import os
import re
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from . import peers

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

CASES = Path(__file__).parents[2] / "executor/driver/session/tests/sql/cases"
ANSWER = "--> "
MAX_ROWS = 100


def is_ordered(statement: str) -> bool:
    """Whether ORDER BY stands outside all parentheses."""
    while (flatter := re.sub(r"\([^()]*\)", "", statement)) != statement:
        statement = flatter
    return "ORDER BY" in statement


def is_assignment(statement: str) -> bool:
    """Whether its table only repeats what it sets. `answers.rs` asks no answer of these."""
    return statement.startswith("SET ") and ("=" in statement or " TIME ZONE " in statement)


def answer(spark: "SparkSession", statement: str) -> list[str]:
    try:
        frame = spark.sql(statement)
        if not frame.columns or is_assignment(statement):
            return []
        # The cells as `show` prints them, after the header.
        table = frame._jdf.getRows(MAX_ROWS + 1, 0)
    except Exception as error:
        # Spark's errors reach Python under several unrelated types, each with its condition.
        condition = re.search(r"\[([A-Z_]{6,})[].]", str(error))
        if not condition:
            raise
        return [f"error {condition[1]}"]
    rows = [table.apply(row).mkString(" | ").rstrip() for row in range(1, table.size())]
    assert len(rows) <= MAX_ROWS, f"too many rows: {statement}"
    header = " | ".join(f"{name}: {data_type}" for name, data_type in frame.dtypes)
    return [f"{header} (ordered)", *rows] if is_ordered(statement) else [header, *sorted(rows)]


def record(spark: "SparkSession", file: Path) -> None:
    cases = []
    for case in file.read_text().strip().split("\n\n"):
        lines = [line for line in case.splitlines() if not line.startswith(ANSWER)]
        statement = "\n".join(line for line in lines if not line.startswith("--"))
        cases.append("\n".join(lines + [ANSWER + line for line in answer(spark, statement)]))
    file.write_text("\n\n".join(cases) + "\n")


def main() -> None:
    python = peers.install("spark") / "python"
    if Path(sys.executable) != python:
        command = [str(python), "-m", "e2e.workloads.record_cases", *sys.argv[1:]]
        os.execve(python, command, peers.environment("spark") | peers.SPARK)

    from pyspark.sql import SparkSession

    # Tables that an earlier recording left would change the answers.
    warehouse = tempfile.TemporaryDirectory()
    spark = SparkSession.builder.config("spark.sql.warehouse.dir", warehouse.name).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for file in map(Path, sys.argv[1:]) if sys.argv[1:] else sorted(CASES.glob("*.sql")):
        with tempfile.TemporaryDirectory() as here:
            session = spark.newSession()
            session.conf.set("here", here)
            record(session, file)


if __name__ == "__main__":
    main()
