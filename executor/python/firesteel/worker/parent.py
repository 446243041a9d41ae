"""The warm process from which workers are forked: one for each byte on its standard input."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
import traceback

# Generators nest once for each step of a stage.
_RECURSION_LIMIT = 10_000


def main(folder: str) -> None:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    sys.path.insert(0, "")
    sys.setrecursionlimit(_RECURSION_LIMIT)
    from .task import serve

    os.dup2(1, 2)
    # The collector would otherwise touch, and so copy, every page that workers share.
    gc.freeze()
    workers: set[int] = set()
    signal.signal(signal.SIGCHLD, lambda *_: _reap(workers))
    while os.read(0, 1):
        if pid := os.fork():
            workers.add(pid)
            continue
        try:
            _detach()
            serve(folder)
        except (EOFError, ConnectionError):
            pass
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    for pid in list(workers):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
    os._exit(0)


def _reap(workers: set[int]) -> None:
    with contextlib.suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            workers.discard(pid)


def _detach() -> None:
    # Its own group, so that what it starts is killed with it.
    os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Should the kernel have to choose, a worker is a smaller loss than its executor.
    with contextlib.suppress(OSError):
        os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")
    if random := sys.modules.get("numpy.random"):
        random.seed()
