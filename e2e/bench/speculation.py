"""Times a CPU-bound query on the test cluster: healthy, with a slow node, and with speculation.

Run it after `make cluster PROFILE=release`, under `e2e/cluster exec`.
"""

import argparse
import time
from contextlib import nullcontext
from pathlib import Path

from e2e.harness import testbed
from e2e.harness.application import manifest
from e2e.harness.cluster import Cluster
from e2e.harness.command import Command
from e2e.harness.jobs import Job, Jobs


def seconds_to_complete(job: Job, *, slow: bool, speculation: bool) -> float:
    cluster = Cluster()
    settings = {"spark.speculation": str(speculation)}
    spec = manifest("bench", job.sql, executors=3, settings=settings, driver_node=cluster.safe_node)
    try:
        with testbed.fault("slow-node", cluster.spare_node()) if slow else nullcontext():
            start = time.monotonic()
            assert cluster.start(spec).answer() == job.answer
            return time.monotonic() - start
    finally:
        cluster.clean_up()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m e2e.bench.speculation", description=__doc__)
    parser.add_argument("firesteel", type=Path, help="the command, as it is in the cluster's image")
    parser.add_argument("--tasks", type=int, default=3)
    parser.add_argument("--cpu-seconds", type=float, default=45, help="of the whole query")
    arguments = parser.parse_args()

    jobs = Jobs(Command(arguments.firesteel.resolve()))
    job = jobs.scan((arguments.tasks, arguments.cpu_seconds / arguments.tasks))
    print(job.sql)
    healthy = seconds_to_complete(job, slow=False, speculation=False)
    print(f"{'healthy nodes':<28} {healthy:6.1f} s", flush=True)
    for label, speculation in [("a slow node", False), ("a slow node, with speculation", True)]:
        seconds = seconds_to_complete(job, slow=True, speculation=speculation)
        print(f"{label:<28} {seconds:6.1f} s {seconds / healthy:5.2f}x", flush=True)


if __name__ == "__main__":
    main()
