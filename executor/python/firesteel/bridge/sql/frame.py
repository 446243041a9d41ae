"""A DataFrame is analysed where it is built, keeps its meaning, and has an RDD."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Callable

from pyspark import RDD
from pyspark.errors import PySparkAttributeError
from pyspark.serializers import AutoBatchedSerializer, CPickleSerializer
from pyspark.sql import SparkSession
from pyspark.sql.connect import plan, proto
from pyspark.sql.connect.column import Column
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.expressions import UnresolvedFunction
from pyspark.sql.types import Row, StructType

from ...rows import Queried
from ..driver import Handle
from ..rdd import JavaRDD
from . import missing

if TYPE_CHECKING:
    from .session import ConnectSession

# The client makes a DataFrame for each of these only to read its one answer.
_READ_AT_ONCE = (
    plan.ShowString,
    plan.HtmlString,
    plan.StatApproxQuantile,
    plan.StatCorr,
    plan.StatCov,
)


class Held(plan.LogicalPlan):  # type: ignore[misc]
    """A plan that the driver has analysed, and keeps for as long as this refers to it."""

    def __init__(self, handle: Handle, original: plan.LogicalPlan | None = None) -> None:
        super().__init__(None)
        self.handle = handle
        self._observations = original.observations if original else {}
        if original:
            self._root_plan_id = original._plan_id

    @property
    def observations(self) -> dict[str, object]:
        return self._observations

    def plan(self, _client: object) -> proto.Relation:
        relation = self._create_proto_relation()
        relation.cached_remote_relation.relation_id = str(self.handle)
        return relation


def _analyse(frame: DataFrame) -> None:
    original, session = frame._plan, frame._session
    if isinstance(original, _READ_AT_ONCE):
        return
    if isinstance(original, plan.CachedRemoteRelation):
        original.handle = Handle(original._relation_id)
        return
    relation = original.plan(session.client).SerializeToString()
    # A subquery with an outer column waits for the query around it.
    if pinned := session.channel.ask("Pin", relation)[0]["pinned"]:
        frame._plan = Held(Handle(pinned["id"]), original)
        frame._described = pinned["schema"]


def _schema(frame: DataFrame) -> StructType:
    if frame._cached_schema is None:
        frame._cached_schema = StructType.fromJson(json.loads(_described(frame)))
    return frame._cached_schema


def _described(frame: DataFrame) -> str:
    if not vars(frame).get("_described"):
        client = frame._session.client
        frame._described = client.schema(frame._plan.to_proto(client)).json()
    return str(frame._described)


def _columns(frame: DataFrame) -> list[str]:
    return [field["name"] for field in json.loads(_described(frame))["fields"]]


def _attribute(frame: DataFrame, name: str) -> Column:
    if name.startswith("_j"):
        raise PySparkAttributeError(
            errorClass="JVM_ATTRIBUTE_NOT_SUPPORTED", messageParameters={"attr_name": name}
        )
    if "_plan" not in vars(frame) or name not in _names(frame):
        raise PySparkAttributeError(
            errorClass="ATTRIBUTE_NOT_SUPPORTED", messageParameters={"attr_name": name}
        )
    return frame._col(name)


def _names(frame: DataFrame) -> frozenset[str]:
    if "_names" not in vars(frame):
        frame._names = frozenset(_columns(frame))
    return frozenset(frame._names)


def _rdd(frame: DataFrame) -> RDD:
    session: ConnectSession = frame._session
    context, schema, held = session.sparkContext, frame.schema, frame._plan

    @functools.cache
    def step() -> Queried:
        opened, code = session.channel.ask("Open", frame=held.handle)
        return Queried(Handle(opened["id"]), code, opened["partitions"], schema)

    rows = JavaRDD(context._jsc, "MapPartitionsRDD", [], lambda: step().partitions, step)
    return RDD(rows, context, AutoBatchedSerializer(CPickleSerializer()))


def _to_json(frame: DataFrame, use_unicode: bool = True) -> RDD:
    rows = frame.selectExpr("to_json(struct(*))").rdd
    return rows.map(lambda row: row[0] if use_unicode else row[0].encode())


def _iterate(frame: DataFrame, prefetchPartitions: bool = False) -> Iterator[Row]:
    return iter(frame.rdd.toLocalIterator(prefetchPartitions))


def _then_analysed(build: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(build)
    def initialise(frame: DataFrame, plan: plan.LogicalPlan, session: SparkSession) -> None:
        # The client also passes `frame.sparkSession`, which is the front.
        behind = (
            session._jsparkSession.connected(session)
            if isinstance(session, SparkSession)
            else session
        )
        build(frame, plan, behind)
        _analyse(frame)

    return initialise


def _checked(select: Callable[[DataFrame, object], object]) -> Callable[..., object]:
    @functools.wraps(select)
    def item(frame: DataFrame, key: object) -> object:
        column = select(frame, key)
        is_name = isinstance(key, str) and key != "*"
        if is_name and "_described" in vars(frame) and key not in _names(frame):
            frame.select(key)
        return column

    return item


def _or_unchanged(add: Callable[..., DataFrame]) -> Callable[..., DataFrame]:
    @functools.wraps(add)
    def with_columns(frame: DataFrame, *columns: dict[str, Column]) -> DataFrame:
        return frame if columns == ({},) else add(frame, *columns)

    return with_columns


def install() -> None:
    rdd = functools.cached_property(_rdd)
    rdd.__set_name__(DataFrame, "rdd")
    members = {
        "__getattr__": _attribute,
        "__getitem__": _checked(DataFrame.__getitem__),
        "__init__": _then_analysed(DataFrame.__init__),
        **missing.MEMBERS,
        "_schema": property(_schema),
        "columns": property(_columns),
        "foreach": lambda frame, f: frame.rdd.foreach(f),
        "foreachPartition": lambda frame, f: frame.rdd.foreachPartition(f),
        "rdd": rdd,
        "schema": property(lambda frame: StructType.fromJson(json.loads(_described(frame)))),
        "sparkSession": property(lambda frame: frame._session.front),
        "toJSON": _to_json,
        "toLocalIterator": _iterate,
        "withColumns": _or_unchanged(DataFrame.withColumns),
    }
    for name, member in members.items():
        setattr(DataFrame, name, member)
    Column.outer = lambda column: Column(UnresolvedFunction("firesteel.outer", [column._expr]))
    # Its handle releases it.
    del plan.CachedRemoteRelation.__del__
