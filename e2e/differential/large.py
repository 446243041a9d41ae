"""Runs random queries over large tables with little memory and with much, and compares them."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from random import Random

from . import queries, values

CLIENT = Path(__file__).with_name("large_client.py")
# These take the square of a table's rows, whatever the memory.
QUADRATIC = re.compile(
    r"CROSS JOIN|p\.\w+ < q\.| OR p\.g = q\.g|collect_list\(k\) OVER|UNBOUNDED FOLLOWING"
)

parser = argparse.ArgumentParser(prog="python -m e2e.differential.large", description=__doc__)
parser.add_argument("firesteel", type=Path, help="the command to test")
parser.add_argument("seed", type=int)
parser.add_argument("--queries", type=int, default=300)
parser.add_argument("--rows", type=int, default=400_000, help="of each table")
parser.add_argument("--memory", type=int, default=16, help="the small executors', in MiB")
arguments = parser.parse_args()

random = Random(arguments.seed)
tables = {name: asdict(table) for name, table in values.tables(random).items() if name in "rs"}
generated = (query.text for query in queries.generate(random, ["relation"]))
texts = list(islice((text for text in generated if not QUADRATIC.search(text)), arguments.queries))


def answers(mebibytes: int) -> list[str]:
    with tempfile.NamedTemporaryFile("w") as task:
        json.dump({"tables": tables, "rows": arguments.rows, "queries": texts}, task)
        task.flush()
        master = f"--master=local-cluster[2,1,{mebibytes}]"
        line = [arguments.firesteel, "submit", master, "-cspark.executor.memoryOverhead=0"]
        return subprocess.check_output([*line, CLIENT, task.name], text=True).splitlines()


outcomes = list(zip(texts, answers(arguments.memory), answers(4096), strict=True))
differing = [outcome for outcome in outcomes if outcome[1] != outcome[2]]
for text, small, large in differing:
    print(text, f"small: {small}", f"large: {large}", "", sep="\n")
with_rows = sum(bool(re.match("[1-9]", large)) for *_, large in outcomes)
print(f"{len(outcomes)} queries, {with_rows} with rows, {len(differing)} differ")
sys.exit(bool(differing))
