"""The PySpark programs in e2e/programs. Run as a module, it records what real Spark prints."""

import subprocess
import tempfile
from pathlib import Path

from . import peers

PROGRAMS = sorted((Path(__file__).parents[1] / "programs").glob("*.py"))
# Examples that come with pyspark, and the start of a line that each prints.
PYSPARK_EXAMPLES = {
    "pi": "Pi is roughly 3.1",
    "transitive_closure": "TC has 6816 edges",
    "als": "Iteration 4",
    "status_api_demo": "Job results are",
}
# Otherwise each round of the closure doubles its partitions, up to 65,534.
FEW_PARTITIONS = {"spark.default.parallelism": "4"}


def printed_by_spark(program: Path) -> str:
    environment = peers.environment("spark") | peers.SPARK
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.check_output(["python", program], cwd=folder, env=environment, text=True)


if __name__ == "__main__":
    for program in PROGRAMS:
        program.with_suffix(".txt").write_text(printed_by_spark(program))
