"""Each limit of docs/limits.md, just under and just over, within a cap on memory and time."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from e2e.harness import kube
from e2e.harness.command import SESSION, Command

ROOT = Path(__file__).parents[2]
MIB, GIB = 2**20, 2**30
# What may be mapped, which includes every thread's stack. What is used must be far less.
MAPPED_BYTES = 16 * GIB
# A child of this process would inherit its peak.
WEIGH = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
sys.exit(code)
"""


@dataclass(frozen=True)
class Limit:
    """`make` writes the input of a size, and gives the command's arguments."""

    passes: int
    make: Callable[[int], list[str]]
    refusal: str
    # How much more is refused, where a few bytes of framing count too.
    step: int = 1
    resident_bytes: int = GIB
    is_slow: bool = False


def saved(name: str, text: str) -> str:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def sql(text: str) -> list[str]:
    return ["submit", "--master=local[2]", saved("app.sql", text)]


def python(text: str) -> list[str]:
    return ["submit", "--master=local[2]", saved("app.py", SESSION + text)]


def reading(format: str, text: str, name: str = "file") -> list[str]:
    saved(f"data/{name}", text)
    options = "path 'data', recursiveFileLookup true"
    view = f"CREATE TEMPORARY VIEW t (v STRING) USING {format} OPTIONS ({options})"
    return sql(f"{view}; SELECT length(v) FROM t")


def checking(name: str = "a", folders: int = 1) -> list[str]:
    settings = f"sparkConf: {{spark.local.dir: '{','.join(f'/{n}' for n in range(folders))}'}}"
    text = (ROOT / "examples/hello.yaml").read_text().replace("name: hello", f"name: {name}")
    return ["check", saved("app.yaml", f"{text}  {settings}")]


def counting(step: str) -> list[str]:
    return sql(f"WITH RECURSIVE r(n) AS (SELECT 1L UNION ALL {step}) SELECT count(*) FROM r")


ACCUMULATE = """
class Last(__import__("pyspark").AccumulatorParam):
    def zero(self, value): return b""
    def addInPlace(self, old, new): return new
last = sc.accumulator(b"", Last())
sc.range(0, 1, 1, 1).foreach(lambda _: last.add(bytes({})))
"""
LIMITS = {
    "Size of a script": Limit(
        64 * MIB, lambda n: sql("SELECT 1 --".ljust(n, "x")), "more than 64 MiB"
    ),
    "Nesting of a statement": Limit(
        997, lambda n: sql(f"SELECT {'(' * n}1{')' * n}"), "more than 1000 levels"
    ),
    "Parts of a statement": Limit(
        1_999_990,
        lambda n: sql(f"SELECT 1 IN ({','.join('2' * n)}) AS found"),
        "more than 2000000 parts",
        step=10,
        resident_bytes=4 * GIB,
        is_slow=True,
    ),
    "Steps of a DataFrame": Limit(
        1332,
        lambda n: python(
            f"rows = spark.range(1)\nfor _ in range({n}):\n"
            f"    rows = rows.withColumn('id', rows.id + 1)\nassert rows.collect()[0][0] == {n}"
        ),
        "more than 1000 levels",
    ),
    "Grouping sets": Limit(
        4096,
        lambda n: sql(f"SELECT 1 FROM range(0) GROUP BY GROUPING SETS ({','.join(['(id)'] * n)})"),
        "more than 4096 grouping sets",
    ),
    "Levels of a recursive query": Limit(
        100, lambda n: counting(f"SELECT n + 1 FROM r WHERE n < {n}"), "more than 100 levels"
    ),
    "Rows of a recursive query": Limit(
        1_000_000,
        lambda n: counting(f"SELECT id FROM r, range(2, {n + 1}) WHERE n = 1"),
        "more than 1000000 rows",
    ),
    "Size of a job's result": Limit(
        1023,
        lambda n: python(f"sc.range(0, {n}, 1, 8).map(lambda _: bytes({MIB})).collect()"),
        "spark.driver.maxResultSize",
        resident_bytes=4 * GIB,
        is_slow=True,
    ),
    "Accumulator updates of a task": Limit(
        16 * MIB - 200, lambda n: python(ACCUMULATE.format(n)), "at most 16 MiB", step=200
    ),
    "A string that a function makes": Limit(
        256 * MIB,
        lambda n: sql(f"SELECT octet_length(repeat(string(id), {n})) FROM range(1)"),
        "at most 256 MiB",
    ),
    "Such strings in a batch": Limit(
        2**18,
        lambda n: sql(f"SELECT max(repeat(string(id % 2), {n}) < '1') FROM range(0, 8192, 1, 1)"),
        "at most 2 GiB",
        resident_bytes=3 * GIB,
        is_slow=True,
    ),
    "Array elements in a batch": Limit(
        10_000,
        lambda n: sql(
            f"SELECT size(array_repeat(sequence(1, 10000), {n} + int(id))) FROM range(1)"
        ),
        "at most 100000000 elements",
        is_slow=True,
    ),
    "Nesting of JSON": Limit(
        1000,
        lambda n: sql(f"SELECT to_json(parse_json('{'[' * n}1{']' * n}')) AS n"),
        "at most 1000 levels",
    ),
    "Size of an XPath": Limit(
        4096, lambda n: sql(f"SELECT xpath_string('<a/>', '{'a' * n}') AS n"), "4096 bytes"
    ),
    "A CSV record": Limit(64 * MIB, lambda n: reading("csv", "x" * n), "over 64 MiB", is_slow=True),
    "Fields of a CSV record": Limit(
        20_480, lambda n: reading("csv", ",".join("x" * n)), "over 20480 fields"
    ),
    "Any other line": Limit(
        GIB,
        lambda n: reading("text", "x" * n),
        "over 1 GiB",
        resident_bytes=5 * GIB,
        is_slow=True,
    ),
    "Nesting of local folders": Limit(
        32, lambda n: reading("text", "x", "a/" * n + "file"), "more than 32 folders"
    ),
    "Name of a partition's local folder": Limit(
        255,
        lambda n: sql(
            "CREATE TABLE t USING parquet PARTITIONED BY (k) LOCATION 't' "
            f"AS SELECT 1 AS v, repeat('a', {n - len('k=')}) AS k"
        ),
        "a name may have 255 bytes",
    ),
    "Tasks in a stage": Limit(
        1_000_000,
        lambda n: sql(f"SELECT sum(id) FROM range(0, {n}, 1, {n})"),
        "at most 1000000 tasks",
        resident_bytes=2 * GIB,
        is_slow=True,
    ),
    "Name of an application": Limit(63, lambda n: checking("a" * n), "at most 63"),
    "Entries of `spark.local.dir`": Limit(64, lambda n: checking(folders=n), "at most 64 entries"),
}
# The tests of those that the command alone cannot reach.
ELSEWHERE = {
    "Size of a stage's plan": "a_job_with_too_much_code_ends_at_once",
    "Nesting of XML": "paths_and_documents_have_limits",
    "Steps of a path into a variant": "paths_and_documents_have_limits",
    "Name of a column in PostgreSQL": "test_names_and_columns_have_limits",
    "Columns written to PostgreSQL": "test_names_and_columns_have_limits",
    "Jobs at once": "jobs_at_once",
    "Memory in the scheduler": "memory_in_the_operator",
    "A message to the scheduler": "a_message_to_the_scheduler_has_a_limit",
    "A request to join": "a_pod_with_an_unknown_or_overlong_token_is_refused_for_good",
    "Sets of label values in metrics": "label_sets_of_metrics",
    "Cores of a local run": "other_masters_and_impossible_sizes_are_refused",
    "A Spark Connect request": "test_a_request_has_a_limit",
    "A Spark Connect upload": "test_an_upload_has_a_limit",
}


def capped(command: Command, limit: Limit, size: int) -> tuple[int, str, float]:
    """The exit code, the errors and the seconds."""
    caps = ["timeout", str(kube.PATIENCE), "prlimit", f"--data={MAPPED_BYTES}"]
    line = [sys.executable, "-c", WEIGH, *caps, str(command.program), *limit.make(size)]
    start = time.monotonic()
    done = subprocess.run(line, capture_output=True, text=True)
    assert int(done.stdout) < limit.resident_bytes
    return done.returncode, done.stderr[-2000:], time.monotonic() - start


@pytest.mark.parametrize(
    "limit",
    [
        pytest.param(limit, id=name, marks=[pytest.mark.long] * limit.is_slow)
        for name, limit in LIMITS.items()
    ],
)
def test_a_limit(
    command: Command, long: bool, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, limit: Limit
) -> None:
    monkeypatch.chdir(tmp_path)
    code, printed, _ = capped(command, limit, limit.passes)
    assert code == 0, printed
    subprocess.run(["rm", "-r", *map(str, tmp_path.iterdir())], check=True)
    code, printed, seconds = capped(command, limit, limit.passes + limit.step)
    subprocess.run(["rm", "-r", *map(str, tmp_path.iterdir())], check=True)
    assert code == 1, printed
    assert limit.refusal in printed
    assert not long or seconds < 15


def test_every_stated_limit_is_tested() -> None:
    rows = re.findall(r"^\| (.+?) \| \d", (ROOT / "docs/limits.md").read_text(), re.MULTILINE)
    assert sorted(rows) == sorted([*LIMITS, *ELSEWHERE])
    files = [*ROOT.glob("operator/**/*.rs"), *ROOT.glob("executor/**/*.rs")]
    sources = "".join(file.read_text() for file in [*files, *ROOT.glob("e2e/scenarios/*.py")])
    assert set(ELSEWHERE.values()) <= set(re.findall(r"(?:fn|def) (\w+)\(", sources))
