"""Times the same programs on two cores of each engine, and checks the answers against Spark's."""

import argparse
import shutil
import sys
from pathlib import Path

from e2e.workloads.peers import ROOT

from . import chart
from .comparison import Comparison
from .suites import OURS, SUITES, read

CHARTED = ["tpch-10", "tpcds-10", "scheduling"]
ENGINES = [OURS, "sail", "spark"]
LOGS = ROOT / "dist/bench"

parser = argparse.ArgumentParser(prog="python -m e2e.bench", description=__doc__)
parser.add_argument("firesteel", type=Path, help="an optimised build of the command")
parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
parser.add_argument("--peers", nargs="*", choices=ENGINES[1:], default=ENGINES[1:])
parser.add_argument("--jobs", default="", metavar="REGEX", help="run only the jobs that match")
arguments = parser.parse_args()

mistakes, comparisons = [], {}
for name in arguments.suites:
    folder, suite = LOGS / name, SUITES[name]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    outcomes = {}
    for engine in [OURS, *(peer for peer in suite.peers if peer in arguments.peers)]:
        log = folder / f"{engine}.jsonl"
        suite.run(engine, arguments.firesteel.resolve(), arguments.jobs, log)
        outcomes[engine] = read(log)
    comparison = comparisons[name] = Comparison(suite.title, outcomes)
    print("\n".join(comparison.lines()), flush=True)
    for job in comparison.wrong(OURS):
        why = comparison.engines[OURS][job].get("error", "Spark gives another answer")
        mistakes.append(f"{name}, {job}: {why}")

charted = [comparisons[name] for name in CHARTED if name in comparisons]
is_whole = not arguments.jobs and not mistakes and len(charted) == len(CHARTED)
if is_whole and all(list(comparison.engines) == ENGINES for comparison in charted):
    chart.draw(charted, ROOT / "docs/speed.svg")
sys.exit("\n".join(mistakes) or 0)
