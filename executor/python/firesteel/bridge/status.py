"""What `statusTracker` tells of jobs and stages."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from types import SimpleNamespace
from weakref import WeakValueDictionary

from .driver import Driver
from .graph import parents_first
from .stand_in import StandIn, getters

GROUP = "spark.jobGroup.id"
TAGS = "spark.job.tags"
_RETAINED_JOBS = 1000


@dataclass(eq=False)
class StageRecord:
    id: int
    name: str
    tasks: int
    parents: list[StageRecord]
    # Whether it ends a job, and that job's number or its shuffle.
    key: tuple[bool, int] = (False, 0)
    complete: bool = False

    def lineage(self) -> list[StageRecord]:
        return parents_first(self, lambda ancestor: ancestor.parents)

    def mark_complete(self) -> None:
        for stage in parents_first(
            self, lambda ancestor: () if ancestor.complete else ancestor.parents
        ):
            stage.complete = True


@dataclass
class JobRecord:
    number: int
    properties: dict[str, str]
    result: StageRecord
    status: str = "RUNNING"


class StatusTracker(StandIn):
    def __init__(self, driver: Driver) -> None:
        super().__init__()
        self._driver, self._ids = driver, count()
        self._active: dict[int, JobRecord] = {}
        self._recent: dict[int, JobRecord] = {}
        self._stages: WeakValueDictionary[int, StageRecord] = WeakValueDictionary()

    def new_stage(self, name: str, tasks: int, parents: list[StageRecord]) -> StageRecord:
        stage = StageRecord(next(self._ids), name, tasks, parents)
        self._stages[stage.id] = stage
        return stage

    @contextmanager
    def running(self, job: JobRecord) -> Iterator[None]:
        self._active[job.number] = self._recent[job.number] = job
        self._recent.pop(job.number - _RETAINED_JOBS, None)
        outcome = "FAILED"
        try:
            yield
            job.result.mark_complete()
            outcome = "SUCCEEDED"
        finally:
            job.status = outcome
            del self._active[job.number]

    def active(self) -> list[JobRecord]:
        return list(self._active.values())

    def _progress(self) -> dict[StageRecord, list[int]]:
        """Of each running stage: its tasks done and running, its attempt, and its failures."""
        listed = self._driver.ask({"op": "progress"})[0]["value"]
        counts = {(result, owner): figures for result, owner, *figures in listed}
        stages = [stage for job in self.active() for stage in job.result.lineage()]
        progress = {stage: counts[stage.key] for stage in stages if stage.key in counts}
        for parent in [parent for stage in progress for parent in stage.parents]:
            parent.mark_complete()
        return progress

    def getJobIdsForGroup(self, group: str | None) -> list[int]:
        jobs = reversed(list(self._recent.values()))
        return [job.number for job in jobs if job.properties.get(GROUP) == group]

    def getActiveJobIds(self) -> list[int]:
        return list(self._active)

    def getActiveStageIds(self) -> list[int]:
        return [stage.id for stage in self._progress()]

    def getJobInfo(self, number: int) -> SimpleNamespace | None:
        if not (job := self._active.get(number) or self._recent.get(number)):
            return None
        return getters(status=job.status, stageIds=[stage.id for stage in job.result.lineage()])

    def getStageInfo(self, number: int) -> SimpleNamespace | None:
        if not (stage := self._stages.get(number)):
            return None
        progress = self._progress()
        done, running, attempt, failed = progress.get(
            stage, (stage.tasks * stage.complete, 0, 0, 0)
        )
        return getters(
            name=stage.name,
            numTasks=stage.tasks,
            numCompletedTasks=done,
            numActiveTasks=running,
            currentAttemptId=attempt,
            numFailedTasks=failed,
        )
