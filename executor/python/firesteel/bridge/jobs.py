"""Turns plans into stages, runs jobs, and cancels them."""

from __future__ import annotations

import pickle
import sys
import threading
import traceback
from collections.abc import Iterable
from itertools import count
from pathlib import PurePath
from typing import TYPE_CHECKING, Callable

from pyspark import RDD, SparkContext

from .. import stage, steps
from ..steps import Step
from ..wire import Header
from .driver import Handle, OnPart, SparkError
from .graph import parents_first
from .rdd import JavaRDD
from .sources import absolute
from .status import JobRecord, StageRecord, StatusTracker

if TYPE_CHECKING:
    from .context import JavaSparkContext

_OURS = ("pyspark.", "firesteel.", "contextlib")
_numbers, _other_numbers = count(), count(1 << 32)


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.properties: dict[str, str] = {}


this_thread = _ThreadState()


def _is_for_side_effects() -> bool:
    """PySpark writes these as a map and a count, which the scheduler would feel free to copy."""
    actions = RDD.foreach.__code__, RDD.foreachPartition.__code__
    return any(frame.f_code in actions for frame, _ in traceback.walk_stack(sys._getframe()))


class ShuffleHandle(Handle):
    record: StageRecord


class Jobs:
    def __init__(self, context: JavaSparkContext) -> None:
        self._context, self._driver = context, context.driver
        self.status = StatusTracker(context.driver)

    def shuffle(self, last: Step, sink: stage.Sink, reduces: int) -> Step:
        described, code, record = self.stage(last, sink)
        dealt = isinstance(sink, stage.RoundRobin)
        described[-1]["order_sensitive"] |= dealt
        request = {"op": "shuffle", "steps": described, "reduces": reduces}
        handle = ShuffleHandle(self._driver.ask(request, code)[0]["value"])
        handle.needs, handle.record, record.key = last, record, (False, int(handle))
        return steps.Shuffled(handle, last.partitions, reduces, last.width if dealt else 1)

    def run(
        self,
        rdd: JavaRDD,
        sink: stage.Sink = stage.as_frames,
        partitions: Iterable[int] | None = None,
        save: tuple[str, str | None] | None = None,
    ) -> bytes:
        """`save` is a new folder for the partitions, and the class of their codec."""
        if self._context.stopped:
            raise SparkError("Cannot call methods on a stopped SparkContext")
        chosen = None if partitions is None else list(partitions)
        for _ in range(self._context.max_restarts + 1):
            outcome, result = self._run_once(rdd, sink, chosen, save)
            if "outdated" not in outcome:
                break
            if not rdd.drop_caches():
                raise SparkError(outcome["outdated"])
        else:
            raise SparkError(outcome["outdated"])
        if chosen:
            rdd.note_read(chosen, outcome["revision"])
        rdd.write_checkpoints()
        return result

    def _run_once(
        self,
        rdd: JavaRDD,
        sink: stage.Sink,
        partitions: list[int] | None,
        save: tuple[str, str | None] | None,
    ) -> tuple[Header, bytes]:
        last = rdd.plan()
        wanted = list(range(last.partitions)) if partitions is None else partitions
        if outside := [index for index in wanted if not 0 <= index < last.partitions]:
            raise SparkError(f"Attempting to access a non-existent partition: {outside[0]}")
        described, code, record = self.stage(last, sink)
        job = JobRecord(next(_numbers), dict(this_thread.properties), record)
        record.key, record.tasks = (True, job.number), len(wanted)
        request = {
            "op": "run",
            "number": job.number,
            "steps": described,
            "partitions": wanted,
            "pool": job.properties.get("spark.scheduler.pool", ""),
            "description": self._description(),
            "side_effects": _is_for_side_effects(),
            "save": save and (absolute(save[0]), save[1], self._context.storage()),
        }
        with self.status.running(job):
            answer, result = self._driver.ask(request, code)
        return answer["value"], result

    def query(
        self, request: Header, body: bytes, is_action: bool, on_part: OnPart | None
    ) -> tuple[Header, bytes]:
        """A request of a session's. Only an action counts, and can be cancelled, as a job."""
        if self._context.stopped:
            raise SparkError("Cannot call methods on a stopped SparkContext")
        properties = this_thread.properties
        pool = properties.get("spark.scheduler.pool", "")
        number = next(_numbers if is_action else _other_numbers)
        request = {**request, "op": "sql", "number": number, "pool": pool}
        request["worker_config"] = self._worker_config()
        request["description"] = self._description() if is_action else ""
        request["checkpoint_folder"] = self._context.checkpoint_folder
        if not is_action:
            return self._driver.ask(request, body, on_part)
        record = self.status.new_stage(self._context.call_site(), 0, [])
        with self.status.running(JobRecord(number, dict(properties), record)):
            return self._driver.ask(request, body, on_part)

    def _description(self) -> str:
        """What the web UI calls a job: the program's own words, or else its line."""
        if description := this_thread.properties.get("spark.job.description"):
            return description
        called, frame = "", sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OURS):
            called, frame = frame.f_code.co_name, frame.f_back
        return f"{called} at {PurePath(frame.f_code.co_filename).name}:{frame.f_lineno}"

    def _worker_config(self) -> Header:
        """What a worker needs to know of the program."""
        front = SparkContext._active_spark_context
        return {
            "properties": this_thread.properties,
            "environment": front.environment,
            "includes": list(dict.fromkeys(front._python_includes + self._driver.includes)),
            "cpus": int(self._context.conf().get("spark.task.cpus", "1")),
        }

    def cancel(self, chosen: Callable[[JobRecord], bool]) -> list[str]:
        numbers = [job.number for job in filter(chosen, self.status.active())]
        for number in numbers:
            self._driver.ask({"op": "cancel", "number": number})
        return list(map(str, numbers))

    def stage(self, last: Step, sink: stage.Sink) -> tuple[list[Header], bytes, StageRecord]:
        ordered = parents_first(last, lambda step: step.parents)
        places = {id(step): place for place, step in enumerate(ordered)}
        name = self._context.call_site()
        described = [
            {
                "name": name,
                "partitions": step.partitions,
                "narrow": [
                    (places[id(parent)], step.reads(n)) for n, parent in enumerate(step.parents)
                ],
                "shuffle": step.shuffle,
                "query": step.query,
                "cache": step.cache,
                "blobs": step.blobs,
                "barrier": step.barrier,
                "calls_python": step.calls_python,
                "order_sensitive": step.order_sensitive,
                "input_bytes": step.input_bytes(),
            }
            for step in ordered
        ]
        version = "{}.{}".format(*sys.version_info)
        code = stage.Stage(ordered, sink, python_version=version, **self._worker_config())
        inputs = [
            step.shuffle.record for step in ordered if isinstance(step.shuffle, ShuffleHandle)
        ]
        return described, pickle.dumps(code), self.status.new_stage(name, last.partitions, inputs)
