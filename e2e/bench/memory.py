"""Runs jobs that are large for executors of 512 MiB, whole and at a tenth of their size."""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

from e2e.harness.application import python_manifest, share
from e2e.harness.cluster import Cluster

from .suites import PROGRAMS

PROGRAM = PROGRAMS / "memory.py"

parser = argparse.ArgumentParser(prog="python -m e2e.bench.memory", description=__doc__)
parser.add_argument("firesteel", type=Path, nargs="?", help="runs here, and not on the cluster")
parser.add_argument("--jobs", default="", metavar="REGEX", help="run only the jobs that match")
arguments = parser.parse_args()


def on_pods(words: list[str], folder: Path) -> str:
    spec, cluster = python_manifest("memory", "", executors=2), Cluster()
    spec["spec"] |= {"mainApplicationSource": PROGRAM.read_text(), "arguments": words}
    spec["spec"]["executor"]["memory"] = "512m"
    share(spec, folder)
    try:
        application = cluster.start(spec)
        application.completes()
        assert not cluster.metrics.growth().total("firesteel_executor_restarts_total"), "a restart"
        return application.log()
    finally:
        cluster.clean_up()


def run(job: str, tenths: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        words = [job, str(tenths), folder]
        if arguments.firesteel:
            line = [arguments.firesteel, "submit", "--master=local-cluster[2,1,512]", PROGRAM]
            printed = subprocess.check_output([*line, *words], text=True)
        else:
            printed = on_pods(words, Path(folder))
    return dict(json.loads(re.findall(r'^\{"seconds.*', printed, re.MULTILINE)[0]))


for name in re.findall(r"@job\ndef (\w+)", PROGRAM.read_text()):
    if re.search(arguments.jobs, name):
        tenth, whole = run(name, 1), run(name, 10)
        growth = whole["seconds"] / tenth["seconds"]
        executor = f", an executor {whole['executor']} MiB" if whole["executor"] else ""
        peaks = f"the driver {whole['driver']} MiB{executor}"
        print(f"{name:<24}{whole['seconds']:6.2f} s {growth:5.1f}x its tenth; {peaks}", flush=True)
