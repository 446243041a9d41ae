"""TPC-H. The data and the query templates come from tpchgen; the texts are the TPC's, not ours."""

import re
import subprocess
import tempfile
from pathlib import Path

from . import cache
from .workload import Workload

CRATE_VERSION = "4.0.0"

# The specification's validation parameters, at every scale.
PARAMETERS = {
    1: "90",
    2: "15|BRASS|EUROPE",
    3: "BUILDING|1995-03-15",
    4: "1993-07-01",
    5: "ASIA|1994-01-01",
    6: "1994-01-01|0.06|24",
    7: "FRANCE|GERMANY",
    8: "BRAZIL|AMERICA|ECONOMY ANODIZED STEEL",
    9: "green",
    10: "1993-10-01",
    11: "GERMANY|0.0001000000",
    12: "MAIL|SHIP|1994-01-01",
    13: "special|requests",
    14: "1995-09-01",
    15: "1996-01-01",
    16: "Brand#45|MEDIUM POLISHED|49|14|23|45|19|3|36|9",
    17: "Brand#23|MED BOX",
    18: "300",
    19: "Brand#12|Brand#23|Brand#34|1|10|20",
    20: "forest|1994-01-01|CANADA",
    21: "SAUDI ARABIA",
    22: "13|31|23|29|30|18|17",
}
LIMITS = {2: 100, 3: 10, 10: 20, 18: 100, 21: 100}


def load(scale: str) -> Workload:
    def generate(folder: Path) -> None:
        parts = 2 if float(scale) < 1 else 4 if float(scale) < 10 else 8
        options = ["--scale-factor", scale, "--parts", str(parts), "--output-dir", str(folder)]
        subprocess.run(["tpchgen-cli", "parquet", *options], check=True)

    source = cache.data(f"tpchgen-{CRATE_VERSION}", _fetch_templates) / "queries.rs"
    templates = re.findall(r'const Q(\d+): &str = r#"(.*?)"#', source.read_text(), re.DOTALL)
    queries = {f"q{int(number):02}": _query(int(number), text) for number, text in templates}
    return Workload(f"tpch-{scale}", cache.data(f"tpch-{scale}", generate), "parquet", queries)


def _fetch_templates(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as project:
        for command in [
            "init --lib --vcs none --name templates",
            f"add tpchgen@={CRATE_VERSION}",
            "vendor",
        ]:
            subprocess.run(["cargo", "--quiet", *command.split()], cwd=project, check=True)
        source = Path(project, "vendor/tpchgen/src/q_and_a/queries.rs")
        (folder / source.name).write_text(source.read_text())


def _query(number: int, template: str) -> str:
    values = PARAMETERS[number].split("|")
    text = re.sub(r":(\d+)", lambda place: values[int(place[1]) - 1], template).strip()
    # Spark has no precision on an interval's field (query 1).
    text = text.replace("day (3)", "day")
    # A view that is created, read and dropped becomes a common table expression (query 15).
    view = r"create view (.*?) as\s(.*?);(.*);\s*drop view.*"
    text = re.sub(view, r"with \1 as (\2)\3", text, flags=re.DOTALL).replace("revenue:s", "revenue")
    text = text.removesuffix(";")
    return f"{text}\nlimit {LIMITS[number]}" if number in LIMITS else text
