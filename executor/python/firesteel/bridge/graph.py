"""Walking a lineage, which may be far deeper than Python's stack."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Callable, TypeVar

T = TypeVar("T")


def parents_first(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    """Each node once, after its parents, and so `root` last."""
    ordered, seen, path = [], {id(root)}, [(root, iter(parents(root)))]
    while path:
        parent = next((node for node in path[-1][1] if id(node) not in seen), None)
        if parent is None:
            ordered.append(path.pop()[0])
        else:
            seen.add(id(parent))
            path.append((parent, iter(parents(parent))))
    return ordered
