"""Queries over range() that keep executors busy for a chosen time and have a known answer.

Sizes come from the CPU time that the build under test takes on this machine, so a scenario has
time to strike whether the build is optimised or not.
"""

import resource
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from .command import Command

# The rows on the broadcast side of `Jobs.shuffle`: a multiple of 7.
WIDTH = 700


@dataclass(frozen=True)
class Job:
    sql: str
    answer: list[list[str]]


@dataclass(frozen=True)
class Jobs:
    """Every duration is in seconds of one core."""

    command: Command

    def scan(self, *groups: tuple[int, float]) -> Job:
        """One long stage with, for each group, that many tasks of that many seconds."""
        sizes = [(tasks, int(tasks * seconds * self._scan_rate)) for tasks, seconds in groups]
        return _scan(*sizes)

    def shuffle(self, maps: int, map_seconds: float, reduces: int, reduce_seconds: float) -> Job:
        """A map stage, then a stage in which every task needs every map task's output."""
        rows = int(reduces * reduce_seconds * self._join_rate)
        step = max(1, int(maps * map_seconds * self._scan_rate / rows))
        return _shuffle(rows, step, maps, reduces)

    @cached_property
    def _scan_rate(self) -> float:
        return self._rate(lambda rows: _scan((1, rows)), 1_000_000)

    @cached_property
    def _join_rate(self) -> float:
        return self._rate(lambda rows: _shuffle(rows, 1, 1, 1), 4 * WIDTH)

    def _rate(self, job: Callable[[int], Job], rows: int) -> float:
        start_up = self._cpu_seconds(job(rows // 1000))
        while (seconds := self._cpu_seconds(job(rows)) - start_up) < 0.5:
            rows *= 3
        return rows / seconds

    def _cpu_seconds(self, job: Job) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.command.submit(job.sql, "local[1]")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _scan(*groups: tuple[int, int]) -> Job:
    ranges = [f"SELECT id FROM range(0, {rows}, 1, {tasks})" for tasks, rows in groups]
    count = sum(rows for _, rows in groups)
    total = sum(rows // 7 * 21 + sum(range(rows % 7)) for _, rows in groups)
    sql = f"SELECT count(*), sum(id % 7) FROM ({' UNION ALL '.join(ranges)});"
    return Job(sql, [[str(count), str(total)]])


def _shuffle(rows: int, step: int, maps: int, reduces: int) -> Job:
    sql = f"""
        SELECT count(*), sum(a.n * ((a.n + b.id) % 7))
        FROM (
            SELECT /*+ REPARTITION({reduces}) */ id DIV {step} AS n
            FROM range(0, {rows * step}, 1, {maps}) WHERE id % {step} = 0
        ) a CROSS JOIN range(0, {WIDTH}, 1, 1) b;"""
    # For each n, the remainders by 7 average 3.
    return Job(sql, [[str(rows * WIDTH), str(3 * WIDTH * rows * (rows - 1) // 2)]])
