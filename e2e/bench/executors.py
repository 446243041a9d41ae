"""Compares the CPU time that a workload's queries take on 16 executors and on 2."""

import argparse
import os
from pathlib import Path

from e2e.workloads import cache, load

from .suites import Outcomes, require_same_answers, submit

parser = argparse.ArgumentParser(prog="python -m e2e.bench.executors", description=__doc__)
parser.add_argument("firesteel", type=Path, help="an optimised build of the command")
parser.add_argument("--workload", default="tpch-10")
parser.add_argument("--jobs", default="", metavar="REGEX", help="run only the jobs that match")
arguments = parser.parse_args()


def cpu_seconds() -> float:
    """Of the processes that have ended, with those that they started."""
    times = os.times()
    return times.children_user + times.children_system


def measure(executors: int) -> tuple[Outcomes, float]:
    settings, before = {"spark.master": f"local-cluster[{executors},1,6144]"}, cpu_seconds()
    found = submit(arguments.firesteel, arguments.jobs, settings, "queries.py", arguments.workload)
    return found, cpu_seconds() - before


cache.warm(load(arguments.workload).data)
(few, few_seconds), (many, many_seconds) = measure(2), measure(16)
require_same_answers(few, many)
ratio = many_seconds / few_seconds
print(f"CPU time: {few_seconds:.1f} s on 2 executors, {many_seconds:.1f} s on 16 ({ratio:.2f}x)")
