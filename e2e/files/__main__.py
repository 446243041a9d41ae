"""Reads every data file under some folders on real Spark and on Firesteel, and compares them."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from . import compare
from .compare import Verdict

parser = argparse.ArgumentParser(prog="python -m e2e.files", description=__doc__)
parser.add_argument("firesteel", type=Path, help="the command to test")
parser.add_argument("paths", type=Path, nargs="+", help="files, or folders of them")
parser.add_argument("--skip", action="append", default=[], help="leave out paths with this text")
parser.add_argument("--all", action="store_true", help="also print what either engine refuses")
arguments = parser.parse_args()

files = [
    file.resolve()
    for path in arguments.paths
    for file in [path, *sorted(path.rglob("*"))]
    if file.is_file() and compare.format_of(file) and not file.name.startswith(("_", "."))
    if not any(text in str(file) for text in arguments.skip)
]
outcomes, panics = compare.run(arguments.firesteel.resolve(), files)
for outcome in outcomes:
    verdict = outcome.verdict()
    if verdict is Verdict.DIFFERENT or (arguments.all and verdict is not Verdict.SAME):
        print(f"{outcome.path}: {verdict.name}", outcome.difference(), sep="\n")
counts = Counter(outcome.verdict() for outcome in outcomes)
print(f"{len(outcomes)} files:", ", ".join(f"{counts[kind]} {kind.value}" for kind in Verdict))
print(*panics, f"{len(panics)} panics", sep="\n")
sys.exit(bool(counts[Verdict.DIFFERENT] or panics))
