"""Times a join on the cluster with even keys, and with one key that has half the rows."""

import statistics

from e2e.harness.application import python_manifest
from e2e.harness.cluster import Cluster

PROGRAM = """
import time
spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
keys = spark.range(0, 4_000_000, 1, 8).selectExpr("id AS k", "concat('name ', id) AS name")
for key in ["id % 4000000", "if(id % 2 = 0, 1, id % 4000000)"] * 4:
    facts = spark.range(0, 40_000_000, 1, 24).selectExpr(f"{key} AS k", "string(id) AS text")
    start = time.perf_counter()
    count, _ = facts.join(keys, "k").selectExpr("count(*)", "max(xxhash64(name, text))").first()
    assert count == 40_000_000
    print("seconds", time.perf_counter() - start)
"""


def main() -> None:
    cluster = Cluster()
    spec = python_manifest("skew", PROGRAM, {"spark.speculation": "true"})
    spec["spec"]["executor"] |= {"instances": 2, "memory": "1g", "memoryOverhead": "0m"}
    try:
        application = cluster.start(spec)
        application.completes()
        lines = [
            line.split() for line in application.log().splitlines() if line.startswith("seconds")
        ]
        restarts = cluster.metrics.growth().total("firesteel_executor_restarts_total")
    finally:
        cluster.clean_up()
    even, skewed = (
        statistics.median(float(seconds) for _, seconds in lines[at::2]) for at in (2, 3)
    )
    print(f"even {even:.2f} s, skewed {skewed:.2f} s, ratio {skewed / even:.2f}")
    print(f"{restarts:.0f} executors restarted")


if __name__ == "__main__":
    main()
