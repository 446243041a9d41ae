"""The `firesteel` command on this machine."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .kube import PATIENCE


@dataclass(frozen=True)
class Command:
    program: Path

    def run(self, *arguments: str | Path) -> str:
        """What it prints. It must succeed."""
        return subprocess.check_output([self.program, *arguments], text=True, timeout=PATIENCE)

    def submit(self, sql: str, master: str) -> str:
        with tempfile.NamedTemporaryFile("w", suffix=".sql") as script:
            script.write(sql)
            script.flush()
            return self.run("submit", "--master", master, script.name)
