"""Runs one seed on both engines, and says where their answers differ."""

import hashlib
import json
import math
import re
import subprocess
import tempfile
from collections.abc import Collection
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from e2e.workloads import cache, peers

from . import patterns, queries, values
from .queries import Query

Answer = dict[str, Any]

CLIENT = Path(__file__).with_name("client.py")
THREE_EXECUTORS = "local-cluster[3,1,1024]"
# Compiling each small query would take Spark far longer than running it.
QUICK_SPARK = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.leafNodeDefaultParallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
_OF_A_ROW = {"ARITHMETIC_OVERFLOW", "DIVIDE_BY_ZERO", "REMAINDER_BY_ZERO"}
_FLOAT = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")


@dataclass(frozen=True)
class Outcome:
    query: Query
    spark: Answer
    ours: Answer

    def crashed_spark(self) -> bool:
        """Whether Spark met a fault of its own, and so has no answer."""
        return self.spark.get("error") == "INTERNAL_ERROR" or "key not found" in self.spark.get(
            "message", ""
        )

    def difference(self) -> str | None:
        spark, ours = self.spark, self.ours
        if self.crashed_spark() or patterns.REFUSAL in ours.get("message", ""):
            return None
        if "error" in spark or "error" in ours:
            # An error that Spark has no name for is matched by any.
            agree = (
                "error" in spark
                and "error" in ours
                and _unnamed(spark["error"]) in (None, ours["error"])
            )
            # Where several rows would each fail, a cast of a whole column can fail first.
            agree |= ours.get("error") == "CAST_INVALID_INPUT" and spark.get("error") in _OF_A_ROW
            return None if agree else f"Spark: {_told(spark)}\nours:  {_told(ours)}"
        for theirs, our_column in zip(
            map(_described, spark["schema"]), map(_described, ours["schema"]), strict=False
        ):
            if theirs != our_column:
                return f"Spark: {theirs}\nours:  {our_column}"
        inexact = [_tolerance(json.dumps(column["type"])) for column in spark["schema"]]
        ordered = bool(re.search(r"ORDER BY [^()]*$", self.query.text))
        expected, found = (
            answer["rows"] if ordered else sorted(answer["rows"], key=_place)
            for answer in (spark, ours)
        )
        if len(expected) != len(found) or len(spark["schema"]) != len(ours["schema"]):
            return f"Spark: {_told(spark)}\nours:  {_told(ours)}"
        for theirs, our_row in zip(expected, found, strict=False):
            if not all(map(_same_cell, theirs, our_row, inexact)):
                return f"Spark: {theirs}\nours:  {our_row}"
        return None


def _place(row: list[str]) -> list[str]:
    """Either zero may be a group's least, so the sign of one must not order the rows."""
    return ["0.0" if cell == "-0.0" else cell for cell in row]


def _unnamed(condition: str | None) -> str | None:
    return None if not condition or condition.startswith("_LEGACY") else condition


def _told(answer: Answer) -> str:
    return str(
        answer["message"]
        if "error" in answer
        else f"{len(answer['rows'])} rows, {answer['rows'][:3]}"
    )


def _described(field: Answer) -> str:
    described = json.dumps(
        [field["name"], field["type"], field["nullable"]], ensure_ascii=False, sort_keys=True
    )
    return re.sub(r'"metadata": \{[^{}]*\}, ', "", described)


def _tolerance(described: str) -> float:
    """Floats may differ in their last digits, as the order of a sum or a library's sine can."""
    return 1e-6 if "float" in described else 1e-12 if "double" in described else 0


def _same_cell(expected: str, found: str, inexact: float) -> bool:
    if expected == found or not inexact:
        return expected == found
    theirs, ours = _FLOAT.split(expected), _FLOAT.split(found)
    close = (
        math.isclose(float(a), float(b), rel_tol=inexact, abs_tol=inexact)
        for a, b in zip(theirs[1::2], ours[1::2], strict=False)
    )
    return theirs[::2] == ours[::2] and all(close)


def run(firesteel: Path, seed: int, count: int, subjects: Collection[str] = ()) -> list[Outcome]:
    random = Random(seed)
    tables = {name: asdict(table) for name, table in values.tables(random).items()}
    is_patterns = set(subjects) == {patterns.SUBJECT}
    generated = patterns.generate(random) if is_patterns else queries.generate(random, subjects)
    asked = sorted(islice(generated, count), key=lambda query: (query.ansi, query.zone))
    task = json.dumps({"tables": tables, "queries": list(map(asdict, asked))})

    def on_spark(folder: Path) -> None:
        flags = " ".join(f"--conf {key}={value}" for key, value in QUICK_SPARK.items())
        submit = {"PYSPARK_SUBMIT_ARGS": f"--master local[1] {flags} pyspark-shell"}
        _answer(["python", CLIENT], task, folder, peers.environment("spark") | peers.SPARK | submit)

    known = cache.data(f"differential-{hashlib.sha256(task.encode()).hexdigest()[:16]}", on_spark)
    with tempfile.TemporaryDirectory() as folder:
        command: list[str | Path] = [firesteel, "submit", "--master", THREE_EXECUTORS, CLIENT]
        _answer(command, task, Path(folder), None, "spread")
        spark, ours = (
            json.loads(Path(place, "answers.json").read_text()) for place in (known, folder)
        )
    return list(map(Outcome, asked, spark, ours))


def _answer(
    command: list[str | Path],
    task: str,
    folder: Path,
    environment: dict[str, str] | None,
    *more: str,
) -> None:
    (folder / "task.json").write_text(task)
    with (folder / "log").open("w") as log:
        ended = subprocess.run(
            [*command, "task.json", "answers.json", *more], cwd=folder, env=environment, stderr=log
        )
    if ended.returncode:
        raise RuntimeError((folder / "log").read_text()[-3000:])
    (folder / "log").unlink()
