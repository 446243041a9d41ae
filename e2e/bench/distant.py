"""Times jobs on local files and on a store as slow as a cloud's, and compares the answers."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.request import urlopen

from e2e.harness import kube, servers
from e2e.ports import free_port
from e2e.workloads import cache, load

from .suites import Outcomes, require_same_answers, submit

SMALL_EXECUTORS = {"spark.master": "local-cluster[2,1,1024]", "spark.executor.memoryOverhead": "0"}

parser = argparse.ArgumentParser(prog="python -m e2e.bench.distant", description=__doc__)
parser.add_argument("firesteel", type=Path, help="an optimised build of the command")
parser.add_argument("--workloads", nargs="+", default=["tpch-10", "files"])
parser.add_argument("--jobs", default="", metavar="REGEX", help="run only the jobs that match")
arguments = parser.parse_args()
run = partial(submit, arguments.firesteel, arguments.jobs)


@contextmanager
def serving(script: str, port: int, *words: object) -> Iterator[None]:
    line = [sys.executable, str(Path(__file__).with_name(script)), *map(str, words)]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as server:
        try:
            kube.until(script, lambda: servers.listens(port))
            yield
        finally:
            server.kill()


@contextmanager
def distant(data: Path, milliseconds: int) -> Iterator[dict[str, str]]:
    """The settings with which the bucket named like `data` is that folder."""
    port = free_port()
    with serving("distant_store.py", port, data.parent, port, milliseconds):
        keys = {"endpoint": f"http://127.0.0.1:{port}", "access.key": "any", "secret.key": "any"}
        yield {
            f"spark.hadoop.fs.s3a.bucket.{data.name}.{key}": value for key, value in keys.items()
        }
        with urlopen(f"http://127.0.0.1:{port}/counts") as answer:
            counts = json.load(answer)
        print(f"{counts['requests']:,} requests for {counts['bytes'] / 1e9:.1f} GB")


def compare(title: str, local: Outcomes, remote: Outcomes) -> None:
    require_same_answers(local, remote)
    times = {job: (local[job]["seconds"], remote[job]["seconds"]) for job in remote}
    times[title] = sum(near for near, _ in times.values()), sum(far for _, far in times.values())
    for job, (near, far) in times.items():
        print(f"{job:<32}{near:8.2f} s{far:8.2f} s{far / near:6.2f}x", flush=True)


def queries(workload: str) -> None:
    data = load(workload).data
    cache.warm(data)
    for title, milliseconds, settings in [
        ("30 ms", 30, {}),
        ("30 ms, executors of 1 GiB", 30, SMALL_EXECUTORS),
        ("100 ms", 100, {}),
    ]:
        local = run(settings, "queries.py", workload)
        with distant(data, milliseconds) as store:
            compare(
                title, local, run(settings | store, "queries.py", workload, f"s3a://{data.name}")
            )


def files() -> None:
    def write(folder: Path) -> None:
        run({}, "stores.py", folder)

    data, port = cache.data("stores", write), free_port()
    cache.warm(data)
    with tempfile.TemporaryDirectory() as folder:
        local = run({}, "stores.py", data, folder)
    with servers.s3() as s3, serving("delay.py", port, port, s3.port), distant(data, 30) as store:
        places = f"s3a://{data.name}", f"s3a://{s3.new_bucket()}"
        compare("Files", local, run(s3.settings(port) | store, "stores.py", *places))


for name in arguments.workloads:
    files() if name == "files" else queries(name)
