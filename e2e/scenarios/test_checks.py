"""The checks that other scenarios rely on can fail."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from e2e.harness.command import Command
from e2e.workloads import order
from e2e.workloads.workload import Workload

ROOT = Path(__file__).parents[2]

FAILING_WATCHER = """
import socket
import threading

from e2e.harness import proxy, servers

def test_nothing_but_the_watcher_fails():
    with socket.create_server((servers.host(), 0)) as server:
        with proxy.before(server.getsockname()[1]) as relay:
            relay.watch = lambda _: open("no such file")
            with socket.create_connection((servers.host(), relay.port)) as client:
                client.sendall(b"a request")
                client.recv(1)
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(10)
"""


@pytest.mark.parametrize(
    ("keys", "rows", "wrong_row"),
    [
        ("a", [(1, 9), (1, 2), (2, 5)], None),
        ("a, total", [(1, 9), (1, 2), (2, 5)], 2),
        ("t.a, sum(b) DESC", [(1, 9), (1, 2), (2, 5)], None),
        ("2 DESC", [(1, 9), (1, 2), (2, 5)], 3),
        ("a, max(b), total", [(1, 9), (1, 2), (2, 5)], None),
        ("a", [(1, 0), (None, 0)], 2),
        ("a DESC", [(1, 0), (None, 0)], None),
        ("a NULLS LAST", [(1, 0), (None, 0)], None),
    ],
)
def test_rows_must_follow_the_keys_that_they_show_and_ties_need_not(
    keys: str, rows: list[tuple[object, ...]], wrong_row: int | None
) -> None:
    source = "(SELECT * FROM u ORDER BY b DESC) t"
    query = f"SELECT t.a, sum(b) AS total FROM {source} GROUP BY a ORDER BY {keys} LIMIT 9"
    mistake = order.mistake(query, ["a", "total"], rows)
    assert (mistake and int(mistake.split()[1])) == wrong_row


def test_the_right_rows_in_a_wrong_order_are_a_mistake(
    command: Command, tpch: Workload, out: Path
) -> None:
    backwards = replace(tpch, queries={"q01": f"{tpch.queries['q01']} DESC"})
    command.submit(backwards.script(out), "local[2]")
    mistakes = [mistake for mistake in tpch.mistakes(out) if mistake.startswith("q01")]
    assert mistakes == ["q01: row 3 is out of order by l_linestatus"]


def test_a_thread_that_fails_to_inject_its_fault_fails_its_test(tmp_path: Path) -> None:
    file = tmp_path / "test_watcher.py"
    file.write_text(FAILING_WATCHER)
    options = ["-c", "pyproject.toml", "-p", "no:cacheprovider"]
    line = [sys.executable, "-m", "pytest", *options, str(file)]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == pytest.ExitCode.TESTS_FAILED, done.stdout
    assert "the proxy's watcher failed" in done.stdout
