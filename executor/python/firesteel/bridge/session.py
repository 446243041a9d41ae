"""Enough of the JVM's SparkSession for a program to reach its `sparkContext` and `conf`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from .conf import SparkConf
from .context import JavaSparkContext
from .stand_in import Option, StandIn


class SparkSession(StandIn):
    _default: ClassVar[SparkSession | None] = None

    def __init__(self, context: JavaSparkContext, options: Mapping[str, str]) -> None:
        super().__init__()
        self._context, self._conf = context, SparkConf({**context.conf().values, **options})

    @classmethod
    def getDefaultSession(cls) -> Option[SparkSession]:
        return Option(cls._default)

    @classmethod
    def setDefaultSession(cls, session: SparkSession | None = None) -> None:
        cls._default = session

    getActiveSession = getDefaultSession
    setActiveSession = clearDefaultSession = clearActiveSession = setDefaultSession

    def applyModifiableSettings(self, options: Mapping[str, str]) -> None:
        self._conf.values.update(options)

    def sparkContext(self) -> JavaSparkContext:
        return self._context

    def conf(self) -> SparkConf:
        return self._conf

    def version(self) -> str:
        return self._context.version()

    def getTags(self) -> set[str]:
        return set()
