"""Reads files on both engines, and says how their answers relate."""

import enum
import hashlib
import json
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from e2e.workloads import peers
from e2e.workloads.cache import CACHE

Answer = dict[str, Any]

CLIENT = Path(__file__).with_name("client.py")
FORMATS = {
    ".avro": "avro",
    ".csv": "csv",
    ".json": "json",
    ".orc": "orc",
    ".parq": "parquet",
    ".parquet": "parquet",
    ".txt": "text",
}
CODECS = {".bz2", ".deflate", ".gz", ".lz4", ".snappy", ".zst"}


class Verdict(enum.Enum):
    SAME = "read as Spark reads them"
    BOTH_REFUSE = "refused by both"
    ONLY_WE_READ = "refused only by Spark"
    TYPE_REFUSED = "refused for a type that is named"
    STOPPED = "text that Spark garbles, stopped with the option to set"
    DIFFERENT = "differ"


@dataclass(frozen=True)
class Outcome:
    path: Path
    spark: Answer
    ours: Answer

    def verdict(self) -> Verdict:
        error = self.ours.get("error")
        if error and "INTERNAL_ERROR" in error:
            return Verdict.DIFFERENT
        if "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE" in (error or "") and "schema" in self.spark:
            return Verdict.TYPE_REFUSED
        if "error" in self.spark:
            return Verdict.BOTH_REFUSE if error else Verdict.ONLY_WE_READ
        if error and format_of(self.path) in ("csv", "json") and "the option" in error:
            return Verdict.STOPPED
        if error:
            return Verdict.DIFFERENT
        agree = all(self.spark[key] == self.ours[key] for key in ("schema", "rows", "checksum"))
        return Verdict.SAME if agree else Verdict.DIFFERENT

    def difference(self) -> str:
        """The first part of the two answers that differs."""
        spark, ours = self.spark, self.ours
        pairs = [(spark.get(key), ours.get(key)) for key in ("error", "schema", "rows")]
        pairs += zip(spark.get("sample", []), ours.get("sample", []), strict=False)
        pairs += [(spark.get("checksum"), ours.get("checksum"))]
        theirs, found = next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])
        return f"  Spark: {theirs}\n  ours:  {found}"


def format_of(path: Path) -> str | None:
    """The format that the file's name implies, if any."""
    return FORMATS.get((path.with_suffix("") if path.suffix in CODECS else path).suffix)


def run(firesteel: Path, files: list[Path]) -> tuple[list[Outcome], list[str]]:
    """Each file's outcome, and the panics that Firesteel logged.

    Spark reads a file only if its answer for those bytes is not in the cache.
    """
    known = CACHE / "data" / f"files-{_digest(CLIENT)}"
    known.mkdir(parents=True, exist_ok=True)
    sparks = [known / f"{_digest(file)}-{format_of(file)}.json" for file in files]
    if new := [(file, kept) for file, kept in zip(files, sparks, strict=True) if not kept.exists()]:
        _answer(["python", CLIENT], new, peers.environment("spark") | peers.SPARK, "spark")
    with tempfile.TemporaryDirectory() as folder:
        ours = [Path(folder, f"{place}.json") for place in range(len(files))]
        command: list[str | Path] = [firesteel, "submit", "--master", "local[2]", CLIENT]
        log = _answer(command, zip(files, ours, strict=True), None)
        outcomes = [
            Outcome(file, json.loads(theirs.read_text()), json.loads(found.read_text()))
            for file, theirs, found in zip(files, sparks, ours, strict=True)
        ]
    return outcomes, [line for line in log.splitlines() if "panicked" in line]


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16]


def _answer(
    command: list[str | Path],
    places: Iterable[tuple[Path, Path]],
    environment: dict[str, str] | None,
    *more: str,
) -> str:
    """Runs the client, and gives its log."""
    task = [
        {"path": str(file), "format": format_of(file), "answer": str(answer)}
        for file, answer in places
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "task.json").write_text(json.dumps(task))
        ended = subprocess.run(
            [*command, "task.json", *more], cwd=folder, env=environment, capture_output=True
        )
    log = ended.stderr.decode(errors="replace")
    if ended.returncode:
        raise RuntimeError(log[-3000:])
    return log
