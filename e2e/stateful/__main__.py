"""Runs random sequences on Spark and Firesteel, and prints the shortest difference of each kind."""

import argparse
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from . import compare, sequences, two_applications
from .engines import Engine, sparks_answers


def seeds_or_file(text: str) -> list[int | Path]:
    if Path(text).is_file():
        return [Path(text)]
    first, _, last = text.partition("-")
    return list(range(int(first), int(last or first) + 1))


def steps_of(sequence: int | Path) -> list[str]:
    if isinstance(sequence, int):
        return sequences.generate(sequence)
    return [line for line in sequence.read_text().splitlines() if line and line[0] != "#"]


parser = argparse.ArgumentParser(prog="python -m e2e.stateful", description=__doc__)
parser.add_argument("firesteel", type=Path, help="the command to test")
parser.add_argument(
    "sequences", type=seeds_or_file, nargs="+", help="a seed, FIRST-LAST, or a file of steps"
)
modes = parser.add_mutually_exclusive_group()
modes.add_argument("--shrink", action="store_true", help="leave out the steps that play no part")
modes.add_argument("--spark-only", action="store_true", help="only keep Spark's answers for later")
modes.add_argument("--two", action="store_true", help="check two applications against a model")
arguments = parser.parse_args()

chosen = [sequence for some in arguments.sequences for sequence in some]
if arguments.two and any(isinstance(sequence, Path) for sequence in chosen):
    parser.error("--two takes only seeds")
differences: dict[str, dict[str, compare.Difference]] = defaultdict(dict)
with closing(Engine(None)) as spark, closing(Engine(arguments.firesteel.resolve())) as ours:
    for sequence in chosen:
        if arguments.spark_only:
            sparks_answers(spark, steps_of(sequence))
            continue
        if arguments.two:
            found = two_applications.check(ours, sequence)
        else:
            found = compare.check(ours, spark, steps_of(sequence))
        if found:
            differences[found.kind][str(sequence)] = found
    for kind in sorted(differences):
        name, shortest = min(differences[kind].items(), key=lambda entry: len(entry[1].steps))
        print(f"# Sequence {name}, the shortest of: {' '.join(differences[kind])}")
        print(compare.shrink(ours, spark, shortest) if arguments.shrink else shortest, end="\n\n")
if not arguments.spark_only:
    print(f"# {len(chosen)} sequences, {sum(map(len, differences.values()))} differ")
sys.exit(bool(differences))
