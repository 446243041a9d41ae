"""What `import delta` gives: the `DeltaTable` of delta-spark, whose own needs a JVM."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TypeVar, Union

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf
from pyspark.sql.connect import proto

__all__ = ["DeltaMergeBuilder", "DeltaTable", "configure_spark_with_delta_pip"]

T = TypeVar("T")
Expression = Union[str, Column]
Assignments = Mapping[str, Expression]

tables = pip_utils = sys.modules[__name__]


def configure_spark_with_delta_pip(
    spark_session_builder: T, extra_packages: list[str] | None = None
) -> T:
    if extra_packages:
        spark_session_builder.config("spark.jars.packages", ",".join(extra_packages))  # type: ignore[attr-defined]
    return spark_session_builder


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class DeltaTable:
    def __init__(self, spark: SparkSession, name: str, alias: str | None = None) -> None:
        self._spark, self._name, self._alias = spark, name, alias

    @classmethod
    def forPath(cls, sparkSession: SparkSession, path: str) -> DeltaTable:
        # Without a slash it would be a table of the database `delta`.
        return cls.forName(sparkSession, f"delta.{_quoted(path if '/' in path else f'./{path}')}")

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> DeltaTable:
        table = cls(sparkSession, tableOrViewName)
        table.history(1)
        return table

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: str) -> bool:
        try:
            cls.forPath(sparkSession, identifier)
        except AnalysisException as error:
            if error.getCondition() != "DELTA_MISSING_DELTA_TABLE":
                raise
            return False
        return True

    def alias(self, aliasName: str) -> DeltaTable:
        return DeltaTable(self._spark, self._name, aliasName)

    def toDF(self) -> DataFrame:
        rows = self._spark.table(self._name)
        return rows.alias(self._alias) if self._alias else rows

    def history(self, limit: int | None = None) -> DataFrame:
        versions = self._spark.sql(f"DESCRIBE HISTORY {self._name}")
        return versions if limit is None else versions.limit(limit)

    def delete(self, condition: Expression | None = None) -> None:
        DeltaMergeBuilder(self).whenMatchedDelete(condition).execute()

    def update(self, condition: Expression | None = None, set: Assignments | None = None) -> None:
        DeltaMergeBuilder(self).whenMatchedUpdate(condition, set).execute()

    def merge(self, source: DataFrame, condition: Expression) -> DeltaMergeBuilder:
        return DeltaMergeBuilder(self, source, condition)


class DeltaMergeBuilder:
    def __init__(
        self, table: DeltaTable, source: DataFrame | None = None, condition: Expression = "true"
    ) -> None:
        name = f"{table._name} AS {_quoted(table._alias)}" if table._alias else table._name
        self._client, self._source = table._spark.client, source
        self._command = proto.MergeIntoTableCommand(target_table_name=name)
        self._command.merge_condition.CopyFrom(self._plan(condition))
        if source is not None:
            self._command.source_table_plan.CopyFrom(source._plan.plan(self._client))

    def _plan(self, expression: Expression) -> proto.Expression:
        return (sf.expr(expression) if isinstance(expression, str) else expression).to_plan(
            self._client
        )

    def _add(
        self, when: str, kind: str, condition: Expression | None, values: Assignments | None = None
    ) -> DeltaMergeBuilder:
        if kind in ("INSERT", "UPDATE") and not values:
            raise ValueError(f"An {kind.lower()} needs a dict of columns and their values")
        action = proto.MergeAction(action_type=f"ACTION_TYPE_{kind}")
        if condition is not None:
            action.condition.CopyFrom(self._plan(condition))
        for name, value in (values or {}).items():
            action.assignments.add(key=self._plan(sf.col(name)), value=self._plan(value))
        getattr(self._command, f"{when}_actions").add(merge_action=action)
        return self

    def whenMatchedUpdate(
        self, condition: Expression | None = None, set: Assignments | None = None
    ) -> DeltaMergeBuilder:
        return self._add("match", "UPDATE", condition, set)

    def whenMatchedUpdateAll(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._add("match", "UPDATE_STAR", condition)

    def whenMatchedDelete(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._add("match", "DELETE", condition)

    def whenNotMatchedInsert(
        self, condition: Expression | None = None, values: Assignments | None = None
    ) -> DeltaMergeBuilder:
        return self._add("not_matched", "INSERT", condition, values)

    def whenNotMatchedInsertAll(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._add("not_matched", "INSERT_STAR", condition)

    def whenNotMatchedBySourceUpdate(
        self, condition: Expression | None = None, set: Assignments | None = None
    ) -> DeltaMergeBuilder:
        return self._add("not_matched_by_source", "UPDATE", condition, set)

    def whenNotMatchedBySourceDelete(
        self, condition: Expression | None = None
    ) -> DeltaMergeBuilder:
        return self._add("not_matched_by_source", "DELETE", condition)

    def withSchemaEvolution(self) -> DeltaMergeBuilder:
        self._command.with_schema_evolution = True
        return self

    def execute(self) -> None:
        self._client.execute_command(proto.Command(merge_into_table_command=self._command))


def _refuse(name: str) -> None:
    def refused(*_: object, **_named: object) -> None:
        raise NotImplementedError(f"Firesteel does not support DeltaTable.{name}")

    setattr(DeltaTable, name, refused)


for _name in [
    "clone",
    "convertToDelta",
    "create",
    "createIfNotExists",
    "createOrReplace",
    "detail",
    "generate",
    "optimize",
    "replace",
    "restoreToTimestamp",
    "restoreToVersion",
    "upgradeTableProtocol",
    "vacuum",
]:
    _refuse(_name)
