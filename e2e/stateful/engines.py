"""Runs whole sequences on long-lived applications, and keeps Spark's answers."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from e2e.workloads.cache import CACHE

from . import disk, hints
from .application import Application, Ended
from .reads import SETTINGS
from .world import UNREAD

# A step's `state`, with `error` and `message` if it failed. The state has a key for the databases,
# for each table, view and held DataFrame, for each folder of data files, and for what was shown.
Answer = dict[str, Any]

# Ends a step that a second application runs, on the same warehouse.
IN_SECOND = "  # in the second application"

# Raise it when an answer gets another form or meaning, so that Spark is asked again.
_ANSWER_VERSION = 3


class Engine:
    """Spark or Firesteel. Applications start on first use, and again if they cannot clean up."""

    def __init__(self, firesteel: Path | None) -> None:
        """`firesteel` is the command to test, or None for Spark."""
        self._firesteel = firesteel
        self._applications: list[Application] = []
        self._scratch = tempfile.TemporaryDirectory()
        self._root = Path(self._scratch.name, "root")

    def answers(self, steps: list[str]) -> Iterator[Answer]:
        """Runs each step when its answer is asked for, starting from an empty warehouse."""
        self._clean_up()
        while len(self._applications) <= any(step.endswith(IN_SECOND) for step in steps):
            self._applications.append(self._start())
        for place, step in enumerate(steps):
            application = self._applications[step.endswith(IN_SECOND)]
            if self._firesteel:
                answer = application.call("run", step)
            else:
                answer = hints.run_on_spark(application, steps[:place], step)
            state = {} if step.endswith(UNREAD) else application.call("observe")
            if "shown" in answer:
                state["shown"] = answer.pop("shown")
            yield answer | {"state": state | disk.folders(self._root)}

    def close(self) -> None:
        self._close_applications()
        self._scratch.cleanup()

    def _start(self) -> Application:
        if self._firesteel:
            return Application.on_firesteel(self._firesteel, self._root)
        return Application.on_spark(self._root)

    def _clean_up(self) -> None:
        try:
            resets = [application.call("reset", [*SETTINGS]) for application in self._applications]
        except Ended:
            resets = []
        if resets and all(resets):
            for entry in [*self._root.iterdir(), *self._root.glob("warehouse/*")]:
                if entry.is_dir() and entry.name not in ("warehouse", "_catalog"):
                    shutil.rmtree(entry)
        else:
            self._close_applications()
            shutil.rmtree(self._root, ignore_errors=True)
            self._root.mkdir()

    def _close_applications(self) -> None:
        while self._applications:
            self._applications.pop().close()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def sparks_answers(spark: Engine, steps: list[str]) -> list[Answer]:
    """Asks Spark, unless an earlier run has kept its answers to those steps."""
    file = CACHE / "data/stateful" / f"{digest([_ANSWER_VERSION, steps])}.json"
    if not file.exists():
        text = json.dumps(list(spark.answers(steps)))
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
            draft.write(text)
        Path(draft.name).rename(file)
    answers: list[Answer] = json.loads(file.read_text())
    return answers
