"""Sets of queries with their data and Spark's answers, the same on every engine."""

from . import flights, tpch
from .workload import Workload


def load(name: str) -> Workload:
    """`flights` or `tpch-SCALE`. The first use fetches or generates its data."""
    if name == "flights":
        return flights.load()
    if name.startswith("tpch-"):
        return tpch.load(name.removeprefix("tpch-"))
    raise ValueError(f"no workload is named {name}: choose flights or tpch-SCALE")
