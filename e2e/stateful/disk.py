"""Reads the data files under a folder with neither engine's help."""

import json
from pathlib import Path
from typing import Any

from pyarrow import parquet


def folders(root: Path) -> dict[str, list[str]]:
    """The sorted rows in each folder that has data files, under a key such as `a/p=1/*.parquet`."""
    found: dict[str, list[str]] = {}
    for file in root.rglob("*"):
        place = file.relative_to(root)
        if file.is_file() and file.name[0] not in "_." and "_catalog" not in place.parts:
            found.setdefault(f"{place.parent}/*{file.suffix}", []).extend(_rows(file))
    return {folder: sorted(rows) for folder, rows in found.items()}


def _rows(file: Path) -> list[str]:
    if file.suffix == ".parquet":
        rows = parquet.ParquetFile(file).read(use_threads=False).to_pylist()
    elif file.suffix == ".json":
        rows = list(map(json.loads, file.read_text().splitlines()))
    else:
        return file.read_text().splitlines()
    return [_text(row) for row in rows]


def _text(row: dict[str, Any]) -> str:
    return json.dumps(row, sort_keys=True, default=str, separators=(",", ":"))
