"""Times RDD jobs on two cores of Firesteel and of Spark."""

import argparse
import json
import subprocess
from pathlib import Path

from e2e.workloads import peers

PROGRAM = Path(__file__).with_name("rdd_jobs.py")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m e2e.bench.rdd", description=__doc__)
    parser.add_argument("firesteel", type=Path, help="an optimised build of the command")
    submit = [parser.parse_args().firesteel, "submit", "--master", "local-cluster[2,1,6144]"]
    environment = peers.environment("spark") | peers.SPARK
    ours, sparks = (
        json.loads(subprocess.check_output([*command, PROGRAM], env=environment))
        for command in [submit, ["python"]]
    )
    print(f"{'seconds':<20} {'firesteel':>10} {'spark':>8} {'ratio':>8}")
    for name, (seconds, answer) in ours.items():
        spark_seconds, spark_answer = sparks[name]
        assert answer == spark_answer, f"{name}: {answer} is not Spark's {spark_answer}"
        print(f"{name:<20} {seconds:>10.2f} {spark_seconds:>8.2f} {spark_seconds / seconds:>8.1f}")


if __name__ == "__main__":
    main()
