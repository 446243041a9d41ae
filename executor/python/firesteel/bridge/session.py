"""Makes `SparkSession` a front for a Spark Connect session, which is made when it is first needed.

A program that uses only RDDs never imports Spark Connect's client, and needs none of its packages.
"""

from __future__ import annotations

import functools
import gc
import importlib
import sys
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

import pyspark.sql
from pyspark.errors.exceptions import base

from ..errors import with_condition
from ..wire import Header
from . import public_classes
from .conf import as_text
from .context import JavaSparkContext
from .stand_in import Option, StandIn, getters

if TYPE_CHECKING:
    from .sql.session import ConnectSession

_FORWARDED = """_parse_ddl _to_ddl addTag catalog clearTags client createDataFrame dataSource
    emptyDataFrame getTags interruptAll interruptTag range read readStream removeTag sql streams
    table tvf udf udtf"""
# Here, unlike over a network, the program's own rows need not travel in pieces.
_INLINE_ROWS = {"spark.sql.session.localRelationCacheThreshold": str(1 << 62)}
_ERRORS = {"java.lang.IllegalArgumentException": base.IllegalArgumentException}


class RuntimeConfig(StandIn):
    def __init__(self, session: SparkSession) -> None:
        super().__init__()
        self._session = session

    def _change(self, *changes: tuple[str, str | None]) -> Header:
        request = {"op": "configure", "session": self._session.id, "changes": changes}
        answer: Header = self._session.context.driver.ask(request)[0]["value"]
        if failure := answer.get("failure"):
            # The exception prints its condition before the message.
            message = failure["message"].removeprefix(f"[{failure['condition']}] ")
            kind = _ERRORS.get(failure["class"], base.AnalysisException)
            raise with_condition(kind, failure["condition"], message)
        return answer

    def set(self, key: str, value: object) -> None:
        self._change((key, as_text(value)))

    def unset(self, key: str) -> None:
        self._change((key, None))

    def get(self, key: str, *default: str) -> str:
        values: dict[str, str] = self._change()["set" if default else "effective"]
        if key not in values and not default:
            raise with_condition(
                base.SparkNoSuchElementException,
                "SQL_CONF_NOT_FOUND",
                f'The config "{key}" cannot be found.',
            )
        return values.get(key, *default)

    def getAllAsJava(self) -> dict[str, str]:
        return dict(self._change()["set"])

    def getConfs(self, keys: list[str]) -> list[str]:
        return list(map(self._change()["effective"].get, keys))

    def isModifiable(self, key: str) -> bool:
        return key.startswith("spark.sql.") and key in self._change()["effective"]


class SparkSession(StandIn):
    """The JVM's session, as far as PySpark's own reaches for it."""

    _default: ClassVar[SparkSession | None] = None

    def __init__(
        self, context: JavaSparkContext, options: Mapping[str, str], like: int | None = None
    ) -> None:
        super().__init__()
        given = {key: as_text(value) for key, value in options.items()}
        settings = {**_INLINE_ROWS, **context.conf().values, **given}
        self.context = context
        self.id = context.driver.handle({"op": "session", "like": like, "settings": settings})
        context.sessions.add(self)
        self._connected: ConnectSession | None = None
        self._connecting = threading.RLock()

    def connected(self, front: pyspark.sql.SparkSession) -> ConnectSession:
        with self._connecting:
            if self._connected is None:
                _use_connect()
                from .sql.session import ConnectSession

                self._connected = ConnectSession(front)
            return self._connected

    @classmethod
    def getDefaultSession(cls) -> Option[SparkSession]:
        return Option(cls._default)

    @classmethod
    def setDefaultSession(cls, session: SparkSession | None = None) -> None:
        cls._default = session

    getActiveSession = getDefaultSession
    setActiveSession = clearDefaultSession = clearActiveSession = setDefaultSession

    def applyModifiableSettings(self, options: Mapping[str, str]) -> None:
        for key, value in options.items():
            try:
                self.conf().set(key, value)
            except base.AnalysisException as error:
                if error._errorClass != "CANNOT_MODIFY_CONFIG":
                    raise

    def newSession(self) -> SparkSession:
        return SparkSession(self.context, {}, like=self.id)

    def sparkContext(self) -> JavaSparkContext:
        return self.context

    def conf(self) -> RuntimeConfig:
        return RuntimeConfig(self)

    def sessionState(self) -> object:
        return getters(conf=self.conf())

    def sqlContext(self) -> SparkSession:
        return self

    def setConf(self, key: str, value: object) -> None:
        self.conf().set(key, value)

    def version(self) -> str:
        return self.context.version()


@functools.cache
def _use_connect() -> bool:
    """PySpark asks this before it makes a column or a DataFrame."""
    pyspark.sql.utils.is_remote_only = lambda: True
    try:
        importlib.import_module(".sql.session", __package__).install()
    except ImportError as error:
        pyspark.sql.utils.is_remote_only = _use_connect
        raise ImportError(f"DataFrames need `pip install 'pyspark[connect]'`: {error}") from None
    # Each full collection would otherwise walk pandas and pyarrow, for tens of milliseconds.
    gc.collect()
    gc.freeze()
    return True


def _is_remote() -> bool:
    """Programs, and PySpark's own threads, must find the classic session."""
    caller = sys._getframe(1).f_globals.get("__name__", "")
    return caller.startswith(("pyspark.sql", "pyspark.pandas")) and _use_connect()


def _forward(name: str) -> None:
    is_method = callable(vars(pyspark.sql.SparkSession)[name])

    def call(front: pyspark.sql.SparkSession, /, *arguments: object, **named: object) -> object:
        member = getattr(front._jsparkSession.connected(front), name)
        return member(*arguments, **named) if is_method else member

    public_classes.forward(pyspark.sql.SparkSession, name, call)


def install() -> None:
    front = pyspark.sql.SparkSession
    pyspark.sql.utils.is_remote_only = _use_connect
    pyspark.sql.is_remote = _is_remote
    for name in ["active", "getActiveSession"]:
        setattr(front, name, classmethod(getattr(front, name).__wrapped__))
    for name in filter(vars(front).__contains__, _FORWARDED.split()):
        _forward(name)
    public_classes.install()
