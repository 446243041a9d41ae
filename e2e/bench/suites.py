"""The benchmarks that need no cluster, and how an engine runs one."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from e2e.workloads import cache, load, peers

from .programs.timing import SERVER_CRASHED

OURS = "firesteel"
PROGRAMS = Path(__file__).with_name("programs")
MASTER = "local-cluster[2,1,6144]"


class Outcome(TypedDict, total=False):
    seconds: float
    answer: object
    error: str


Outcomes = dict[str, Outcome]


@dataclass(frozen=True)
class Suite:
    title: str
    program: str
    peers: Sequence[str] = ("sail", "spark")
    prepare: Callable[[], tuple[str, Path]] | None = field(default=None, repr=False)
    """Makes the data, and gives the program's argument and the data's folder."""
    sail_slots: int = 64

    def run(self, engine: str, firesteel: Path, only: str, log: Path) -> None:
        """Writes each job's outcome to `log`. A server that crashes is started again."""
        arguments = [str(PROGRAMS / self.program)]
        if self.prepare:
            argument, data = self.prepare()
            arguments.append(argument)
            cache.warm(data)
        ours = engine == OURS
        command = [str(firesteel), "submit", "--master", MASTER] if ours else ["python"]
        log.write_text("")
        while True:
            session = (
                nullcontext(os.environ.copy()) if ours else peers.session(engine, self.sail_slots)
            )
            jobs = {"BENCH_JOBS": only, "BENCH_DONE": str(len(read(log)))}
            with (
                session as environment,
                tempfile.TemporaryDirectory() as folder,
                log.open("a") as out,
            ):
                environment |= jobs | {"PYTHONPATH": str(peers.ROOT), "TZ": "UTC"}
                ended = subprocess.run(command + arguments, env=environment, cwd=folder, stdout=out)
            if ended.returncode != SERVER_CRASHED:
                return ended.check_returncode()


def read(log: Path) -> Outcomes:
    return {line.pop("name"): line for line in map(json.loads, log.read_text().splitlines())}


def submit(
    firesteel: Path, only: str, settings: Mapping[str, str], program: str, *words: str | Path
) -> Outcomes:
    """Runs the jobs of a program whose names match `only`, on Firesteel with these settings."""
    flags = [f"--conf={key}={value}" for key, value in {"spark.master": MASTER, **settings}.items()]
    environment = os.environ | {"PYTHONPATH": str(peers.ROOT), "BENCH_JOBS": only}
    line = [firesteel, "submit", *flags, PROGRAMS / program, *words]
    printed = subprocess.check_output(line, env=environment).splitlines()
    return {outcome.pop("name"): outcome for outcome in map(json.loads, printed)}


def require_same_answers(first: Outcomes, second: Outcomes) -> None:
    for job, outcome in second.items():
        if error := outcome.get("error") or first[job].get("error"):
            sys.exit(f"{job}: {error}")
        if outcome["answer"] != first[job]["answer"]:
            sys.exit(f"{job}: the answers differ")


def _queries(title: str, workload: str) -> Suite:
    return Suite(title, "queries.py", prepare=lambda: (workload, load(workload).data))


def _events(rows: int) -> Callable[[], tuple[str, Path]]:
    def write(folder: Path) -> None:
        with peers.session("spark") as environment:
            command = ["python", str(PROGRAMS / "tables.py"), str(folder), str(rows)]
            subprocess.run(command, env=environment, check=True)

    def prepare() -> tuple[str, Path]:
        folder = cache.data(f"events-{rows}", write)
        return str(folder), folder

    return prepare


SUITES = {
    "tpch-1": _queries("TPC-H, scale 1", "tpch-1"),
    "tpch-10": _queries("TPC-H, scale 10", "tpch-10"),
    "tpcds-10": _queries("TPC-DS, scale 10", "tpcds-10"),
    # Sail refuses a stage with more tasks than slots.
    "scheduling": Suite("Empty tasks and shuffles", "scheduling.py", sail_slots=6000),
    "frames-small": Suite("DataFrames, 50,000 rows", "frames.py", prepare=_events(50_000)),
    "frames-large": Suite("DataFrames, 10 million rows", "frames.py", prepare=_events(10**7)),
    "functions": Suite("Built-in functions", "functions.py", ["spark"], _events(10**7)),
    "rdds": Suite("RDDs", "rdds.py", ["spark"]),
    "udfs": Suite("Python functions", "udfs.py", ["spark"]),
    "files": Suite("Files", "files.py", ["spark"]),
}
