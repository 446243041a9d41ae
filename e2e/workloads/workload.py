"""Tables and named queries, and the SQL script that saves each query's answer."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from . import answers
from .answers import Answer


@dataclass(frozen=True)
class Workload:
    name: str
    data: Path
    """A folder with one file or folder for each table."""
    format: str
    queries: dict[str, str]
    options: dict[str, str] = field(default_factory=dict)

    @property
    def tables(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.data.iterdir())}

    @property
    def expected_file(self) -> Path:
        return Path(__file__).parent / "expected" / f"{self.name}.jsonl"

    def expected(self) -> dict[str, Answer]:
        """Spark's answers, as `python -m e2e.workloads NAME --record` saved them."""
        records = map(json.loads, self.expected_file.read_text().splitlines())
        return {record.pop("name"): record for record in records}

    def script(self, out: Path) -> str:
        statements = []
        for table, path in self.tables.items():
            options = {"path": str(path), **self.options}
            listed = ", ".join(f"{key} '{value}'" for key, value in options.items())
            statements.append(
                f"CREATE OR REPLACE TEMPORARY VIEW {table} USING {self.format} OPTIONS ({listed})"
            )
        for name, query in self.queries.items():
            statements.append(f"INSERT OVERWRITE DIRECTORY '{out / name}' USING parquet\n{query}")
        return "".join(f"{statement};\n" for statement in statements)

    def saved(self, out: Path) -> dict[str, Answer | None]:
        """What the script wrote."""
        return {name: answers.read(query, out / name) for name, query in self.queries.items()}

    def mistakes(self, out: Path) -> list[str]:
        """Where that differs from Spark's answers."""
        return answers.differences(self.saved(out), self.expected())
