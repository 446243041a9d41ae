"""A stage as it reaches a worker: its steps, and what becomes of the last one's partitions."""

from __future__ import annotations

import struct
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable

from . import frames, sequence_file
from .steps import Step

if TYPE_CHECKING:
    from .worker.task import Task

Sink = Callable[["Task", Step], None]

_SHUFFLE_BUFFER_BYTES = 4 << 20


@dataclass(frozen=True)
class Stage:
    # Parents come first, which also keeps pickling from recursing through a long lineage.
    steps: list[Step]
    sink: Sink
    properties: dict[str, str]
    environment: dict[str, str]
    # Archives of modules in the folder of files.
    includes: list[str]
    cpus: int
    python_version: str


def as_frames(task: Task, step: Step) -> None:
    task.output(step.chunks(task, task.partition))


def as_lines(task: Task, step: Step) -> None:
    task.output(frames.gather(line + b"\n" for line in step.frames(task, task.partition)))


def as_pickles(task: Task, step: Step) -> None:
    task.output(frames.gather(sequence_file.encode(step.frames(task, task.partition))))


def only_cached(task: Task, step: Step) -> None:
    """For a cache, which stores a whole partition before it gives any of it."""
    next(step.chunks(task, task.partition), None)


def by_key(task: Task, step: Step) -> None:
    """The step's frames take turns to be a reduce partition's number and a batch for it."""
    blocks: dict[int, bytearray] = defaultdict(bytearray)
    buffered = 0
    for key, batch in zip(*[step.frames(task, task.partition)] * 2):
        blocks[struct.unpack(">q", key)[0]] += frames.LENGTH.pack(len(batch)) + batch
        buffered += len(batch)
        if buffered >= _SHUFFLE_BUFFER_BYTES:
            task.write_blocks(blocks)
            blocks.clear()
            buffered = 0
    task.write_blocks(blocks)


@dataclass(frozen=True)
class RoundRobin:
    """Has the executor deal the step's elements to the reduce partitions, as it does SQL's rows."""

    reduces: int

    def __call__(self, task: Task, step: Step) -> None:
        buffer, lengths = bytearray(), []
        for element in step.elements(task, task.partition):
            start = len(buffer)
            for frame in element:
                buffer += frames.LENGTH.pack(len(frame)) + frame
            lengths.append(len(buffer) - start)
            if len(buffer) >= _SHUFFLE_BUFFER_BYTES:
                task.deal(self.reduces, lengths, bytes(buffer))
                buffer, lengths = bytearray(), []
        task.deal(self.reduces, lengths, bytes(buffer))
