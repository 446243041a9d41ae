"""A stage as it reaches a worker: its steps, and what becomes of the last one's partitions."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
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
    pairs = zip(*[step.frames(task, task.partition)] * 2)
    _shuffle(task, ((struct.unpack(">q", key)[0], [batch]) for key, batch in pairs))


@dataclass(frozen=True)
class RoundRobin:
    reduces: int

    def __call__(self, task: Task, step: Step) -> None:
        turns = enumerate(step.elements(task, task.partition), task.partition)
        _shuffle(task, ((turn % self.reduces, element) for turn, element in turns))


def _shuffle(task: Task, elements: Iterator[tuple[int, Iterable[bytes]]]) -> None:
    blocks: dict[int, bytearray] = defaultdict(bytearray)
    buffered = 0
    for reduce, element in elements:
        for frame in element:
            blocks[reduce] += frames.LENGTH.pack(len(frame)) + frame
            buffered += len(frame)
        if buffered >= _SHUFFLE_BUFFER_BYTES:
            task.write_blocks(blocks)
            blocks.clear()
            buffered = 0
    task.write_blocks(blocks)
