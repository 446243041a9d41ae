"""Programs that stop at a point of their choice, while executors are lost with their files."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from . import kube
from .application import python_manifest, share
from .cluster import Cluster
from .command import SESSION, Command

EXECUTORS = 2
# `lose()` stops the driver until the loss. `halfway`, as a function of partitions, lets four tasks
# through and stops the next one on each executor.
PRELUDE = """\
import itertools, os, random, time
from pyspark.sql import functions as F
FOLDER = {folder!r}
def await_loss():
    while not os.path.exists(FOLDER + "/lost"):
        time.sleep(0.02)
def lose():
    open(FOLDER + "/ready", "w").close()
    await_loss()
def halfway(rows):
    for ticket in itertools.count():
        try:
            open(f"{{FOLDER}}/ticket-{{ticket}}", "x").close()
            break
        except FileExistsError:
            pass
    if ticket >= 4:
        lose() if ticket == 3 + {executors} else await_loss()
    return rows
def interrupted(frame):
    return frame.mapInArrow(halfway, frame.schema)
def shuffled(rows):
    rows = list(rows)
    random.SystemRandom().shuffle(rows)
    return rows
def in_any_order(frame):
    def mix(batches):
        return (batch.take(shuffled(range(len(batch)))) for batch in shuffled(batches))
    return frame.mapInArrow(mix, frame.schema)
def draw(*_):
    return random.SystemRandom().getrandbits(62)
def tally(ids):
    ids = list(ids)
    print(len(ids), "rows,", len(set(ids)), "distinct")
"""


@dataclass(frozen=True)
class Loss:
    """Runs a source that has `spark`, `sc` and the functions of the prelude."""

    folder: Path
    """The program and the test signal each other here."""

    def locally(
        self,
        command: Command,
        source: str,
        meanwhile: Callable[[], object] = object,
        settings: Mapping[str, str] | None = None,
        spared: int = 0,
    ) -> subprocess.CompletedProcess[str]:
        """Loses all executors but `spared`."""
        program = self.folder / "app.py"
        program.write_text(SESSION + self._with_prelude(source))
        flags = [f"--conf={key}={value}" for key, value in (settings or {}).items()]
        master = f"--master=local-cluster[{EXECUTORS},1,1024]"
        line = [str(command.program), "submit", master, *flags, str(program)]
        out, errors = self.folder / "stdout", self.folder / "stderr"
        with (
            out.open("w") as to_out,
            errors.open("w") as to_errors,
            subprocess.Popen(line, cwd=self.folder, stdout=to_out, stderr=to_errors) as running,
        ):
            try:
                kube.until("the program", lambda: self._is_ready() or running.poll() is not None)
                assert self._is_ready(), errors.read_text()
                meanwhile()
                executors = _children_like(running.pid)
                assert len(executors) == EXECUTORS
                for executor in executors[spared:]:
                    _destroy(executor)
                (self.folder / "lost").touch()
                running.wait(kube.PATIENCE)
            finally:
                (self.folder / "lost").touch()
                running.terminate()
        return subprocess.CompletedProcess(
            line, running.returncode, out.read_text(), errors.read_text()
        )

    def on_cluster(
        self, cluster: Cluster, source: str, meanwhile: Callable[[], object] = object
    ) -> list[str]:
        """The lines of the driver's log. The application must complete in its first run."""
        spec = python_manifest("loss", self._with_prelude(source), executors=EXECUTORS)
        share(spec, self.folder)
        application = cluster.start(spec)
        application.until("the program", self._is_ready)
        meanwhile()
        victims = set(map(kube.name_of, application.executors(EXECUTORS)))
        kube.kubectl("delete", "pod", *victims, "--force", "--grace-period=0")
        assert victims.isdisjoint(map(kube.name_of, application.executors(EXECUTORS)))
        (self.folder / "lost").touch()
        application.completes()
        assert application.status()["executionAttempts"] == 1
        return application.log().splitlines()

    def _with_prelude(self, source: str) -> str:
        return PRELUDE.format(folder=str(self.folder), executors=EXECUTORS) + dedent(source)

    def _is_ready(self) -> bool:
        return (self.folder / "ready").exists()


def _destroy(executor: int) -> None:
    """Kills an executor, and leaves its successor no shuffle output to recover."""
    for descriptor in Path(f"/proc/{executor}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if (file := descriptor.readlink()).suffix == ".index":
                file.unlink()
    os.kill(executor, signal.SIGKILL)


def _children_like(parent: int) -> list[int]:
    """The children of a process that run the same program as it does."""
    pids = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            is_child = f"\nPPid:\t{parent}\n" in status.read_text()
            if is_child and status.with_name("exe").samefile(f"/proc/{parent}/exe"):
                pids.append(int(status.parent.name))
    return pids
