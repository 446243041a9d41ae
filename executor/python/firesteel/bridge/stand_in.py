"""What becomes of a call that only a JVM could answer."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Generic, NoReturn, TypeVar

from py4j.protocol import Py4JError

T = TypeVar("T")


class NeedsJvm(Py4JError):  # type: ignore[misc]
    pass


class Missing:
    """Any path into the JVM. Calling it fails, with the path."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> Missing:
        if name.startswith("__"):
            raise AttributeError(name)
        return Missing(f"{self._path}.{name}")

    def __call__(self, *_: object) -> NoReturn:
        raise NeedsJvm(f"{self._path} needs a JVM, and Firesteel has none")


class StandIn(Missing):
    """Answers some calls of the JVM's class of the same name."""

    def __init__(self) -> None:
        super().__init__(type(self).__name__)


def getters(**values: object) -> SimpleNamespace:
    """An object with a method for each value."""
    return SimpleNamespace(**{name: lambda value=value: value for name, value in values.items()})


class Option(Generic[T]):
    def __init__(self, value: T | None) -> None:
        self._value = value

    def get(self) -> T | None:
        return self._value

    def isEmpty(self) -> bool:
        return self._value is None

    def isDefined(self) -> bool:
        return self._value is not None

    nonEmpty = isDefined
