"""Times TPC-H on two cores of each engine, from the start of its process to the end."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from e2e.workloads import answers, peers, tpch
from e2e.workloads.answers import Answer
from e2e.workloads.workload import Workload

ENGINES = ["firesteel", *sorted(peers.PACKAGES)]
Run = tuple[float, Mapping[str, Answer | None]]


def on_firesteel(program: Path, workload: Workload) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        out, script = Path(folder, "answers"), Path(folder, "tpch.sql")
        script.write_text(workload.script(out))
        command = [str(program), "submit", "--master", "local-cluster[2,1,6144]", str(script)]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=sys.stderr)
        return time.perf_counter() - start, workload.saved(out)


def on_peer(peer: str, workload: Workload) -> Run:
    peers.install(peer)
    start = time.perf_counter()
    found = peers.run(peer, workload)
    return time.perf_counter() - start, found


def warm_page_cache(workload: Workload) -> None:
    for file in workload.data.rglob("*.parquet"):
        file.read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m e2e.bench.tpch", description=__doc__)
    parser.add_argument("firesteel", type=Path, help="an optimised build of the command")
    parser.add_argument("--scale", choices=["0.01", "1", "10"], default="10")
    parser.add_argument("--engines", choices=ENGINES, nargs="+", default=ENGINES)
    arguments = parser.parse_args()

    workload = tpch.load(arguments.scale)
    expected = workload.expected()
    ours: float | None = None
    mistakes: list[str] = []
    print(f"TPC-H at scale {arguments.scale}")
    print(f"{'engine':<10} {'seconds':>8} {'x firesteel':>12}  answers that equal Spark's")
    for engine in sorted(arguments.engines, key=ENGINES.index):
        warm_page_cache(workload)
        if engine == "firesteel":
            seconds, found = on_firesteel(arguments.firesteel, workload)
            ours, mistakes = seconds, answers.differences(found, expected)
        else:
            seconds, found = on_peer(engine, workload)
        right = sum(not answers.differences(found, {name: expected[name]}) for name in expected)
        ratio = f"{seconds / ours:.2f}" if ours else "-"
        print(f"{engine:<10} {seconds:>8.1f} {ratio:>12}  {right} of {len(expected)}", flush=True)
    if mistakes:
        sys.exit("\n".join(mistakes))


if __name__ == "__main__":
    main()
