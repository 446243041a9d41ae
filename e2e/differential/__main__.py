"""Runs random queries on real Spark and on three executors, and prints each difference."""

import argparse
import sys
from pathlib import Path

from . import compare

parser = argparse.ArgumentParser(prog="python -m e2e.differential", description=__doc__)
parser.add_argument("firesteel", type=Path, help="the command to test")
parser.add_argument("seeds", type=int, nargs="+", help="each has tables of its own")
parser.add_argument("--queries", type=int, default=2000, help="for each seed")
parser.add_argument("--subject", action="append", default=[], help="only this function or kind")
arguments = parser.parse_args()

outcomes = [
    outcome
    for seed in arguments.seeds
    for outcome in compare.run(
        arguments.firesteel.resolve(), seed, arguments.queries, arguments.subject
    )
]
differing = [outcome for outcome in outcomes if outcome.difference()]
for outcome in sorted(differing, key=lambda outcome: outcome.query.subject):
    query = outcome.query
    print(f"-- ANSI {'on' if query.ansi else 'off'}, {query.zone}")
    print(query.text, outcome.difference(), "", sep="\n")
with_rows = sum(bool(outcome.spark.get("rows")) for outcome in outcomes)
crashes = sum(outcome.crashed_spark() for outcome in outcomes)
subjects = {outcome.query.subject for outcome in outcomes}
print(
    f"{len(outcomes)} queries on {len(subjects)} subjects, {with_rows} with rows, "
    f"{crashes} crashed Spark, {len(differing)} differ"
)
sys.exit(bool(differing))
