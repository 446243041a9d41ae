"""Records the English names that real Spark's Java prints and reads for time zones."""

import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import peers

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

FOLDER = Path(__file__).parents[2] / "executor/sql/functions/src/pattern"
HEADER = "# Made by `python -m e2e.workloads.zone_names`. Each line has {}.\n"


def _names(java: Any, zone: str) -> tuple[str, ...]:  # noqa: ANN401
    """Those of a zone that Java's table of names leaves out."""
    english, name = java.util.Locale.US, java.util.TimeZone.getTimeZone(zone).getDisplayName
    seasonal = (name(daylight, style, english) for daylight in (False, True) for style in (1, 0))
    now = java.time.ZonedDateTime.now(java.time.ZoneId.of(zone))
    generic = now.format(java.time.format.DateTimeFormatter.ofPattern("vvvv|v", english))
    return (*seasonal, *generic.split("|"))


def record(spark: "SparkSession") -> None:
    java = spark._jvm.java
    regions = set(java.time.ZoneId.getAvailableZoneIds())
    zones_by_names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for row in java.text.DateFormatSymbols(java.util.Locale.US).getZoneStrings():
        zone, *names = row
        if zone in regions and not zone.startswith("SystemV"):
            zones_by_names[tuple(names)].append(zone)
    unlisted = regions.difference(*zones_by_names.values())
    for zone in (zone for zone in unlisted if not zone.startswith("SystemV")):
        zones_by_names[_names(java, zone)].append(zone)
    lines = ("|".join([*names, " ".join(sorted(zones))]) for names, zones in zones_by_names.items())
    columns = "the long and short names for standard, daylight and any time, then their zones"
    (FOLDER / "printed_zones.txt").write_text(HEADER.format(columns) + "\n".join(sorted(lines)))

    lines_read = []
    for letters, first in (("z", 1), ("zzzz", 0)):
        formatter = java.time.format.DateTimeFormatter.ofPattern(letters, java.util.Locale.US)
        for name in sorted({name for names in zones_by_names for name in names[first::2]}):
            position = java.text.ParsePosition(0)
            parsed = formatter.parseUnresolved(name, position)
            if parsed and position.getIndex() == len(name) and not name.startswith(("GMT", "UT")):
                zone = parsed.query(java.time.temporal.TemporalQueries.zoneId()).getId()
                lines_read.append(f"{letters}|{name}|{zone}")
    columns = "a pattern, a name that it reads, and the zone that the name stands for"
    (FOLDER / "read_zones.txt").write_text(HEADER.format(columns) + "\n".join(lines_read))


if __name__ == "__main__":
    python = peers.install("spark") / "python"
    if Path(sys.executable) != python:
        command = [str(python), "-m", "e2e.workloads.zone_names"]
        os.execve(python, command, peers.environment("spark") | peers.SPARK)

    import pyspark.sql

    record(pyspark.sql.SparkSession.builder.getOrCreate())
