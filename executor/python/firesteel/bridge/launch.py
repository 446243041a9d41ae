"""Runs the user's file as `__main__`, with the bridge in place."""

from __future__ import annotations

import signal
import sys
import traceback
import types
from pathlib import Path

from .imports import DeltaFinder


def main(folder: str, program: str, *arguments: str) -> None:
    try:
        from . import jvm
        from .driver import Driver
    except ImportError as error:
        sys.exit(f"error: {sys.executable} cannot import PySpark 4 (see PYSPARK_PYTHON): {error}")

    driver = Driver(folder)
    submitted = driver.ask({"op": "settings"})[0]["value"]
    driver.includes = submitted["includes"]
    jvm.install(driver, submitted["settings"])
    sys.meta_path.insert(0, DeltaFinder())
    files = driver.folder / "files"
    archives = [files / name for name in driver.includes]
    sys.path[:1] = map(str, [Path(program).parent, files, *archives])
    sys.argv[:] = [program, *arguments]
    signal.signal(signal.SIGTERM, _leave)

    # Unlike with runpy, its globals stay whole for the threads that outlive its last line.
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = program
    try:
        exec(compile(Path(program).read_bytes(), program, "exec"), vars(module))
    except SystemExit as leaving:
        if isinstance(leaving.code, str):
            driver.ask({"op": "last_words", "message": leaving.code})
        raise
    except BaseException as error:
        own_frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(own_frames), own_frames)
        driver.ask({"op": "last_words", "message": _last_words(error)})
        sys.exit(128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1)


def _leave(number: int, _frame: object) -> None:
    # A signal to the whole process group comes twice, since the driver passes its own on.
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def _last_words(error: BaseException) -> str:
    """The exception's own line. For a failed job that is the worker's, followed by the place."""
    parameters: dict[str, str] = getattr(error, "getMessageParameters", dict)() or {}
    if not (in_worker := parameters.get("pythonException")):
        return "".join(traceback.format_exception_only(type(error), error)).strip()
    # The scheduler's words stand around the traceback: the task before it, the nodes after it.
    place, nodes = str(error).partition("\nTraceback")[0], str(error).rpartition("\n")[2]
    return f"{in_worker}\n{place.rstrip(': ')}{nodes}"
