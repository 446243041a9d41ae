"""The Spark Connect session behind a `SparkSession`."""

from __future__ import annotations

import functools
from typing import Any, Callable
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyspark.sql
from pyspark import RDD
from pyspark.errors import utils as error_utils
from pyspark.sql.connect import plan, proto, udf
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.expressions import PythonUDF
from pyspark.sql.connect.readwriter import DataFrameReader
from pyspark.sql.connect.session import SparkSession
from pyspark.sql.types import DataType, StructType, _create_converter, _make_type_verifier

from ...classic_values import fitter
from ...rows import AsArrow
from .. import public_classes
from ..driver import Handle
from ..status import TAGS
from . import frame
from .channel import Channel


class ConnectSession(SparkSession):  # type: ignore[misc]
    def __init__(self, front: pyspark.sql.SparkSession) -> None:
        self.front, self.sparkContext = front, front.sparkContext
        self.channel = Channel(front._jsparkSession)
        super().__init__(self.channel)
        self.client.disable_reattachable_execute()
        self.client.set_retry_policies([])

    def createDataFrame(
        self,
        data: Any,  # noqa: ANN401
        schema: Any = None,  # noqa: ANN401
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        """Rows are checked and converted as in classic PySpark, where Connect's rules differ."""
        if isinstance(data, (DataFrame, np.ndarray, pd.DataFrame, pa.Table)):
            return super().createDataFrame(data, schema)
        if not isinstance(data, RDD):
            data = list(data)

        def each(change: Callable[[Any], Any]) -> Any:  # noqa: ANN401
            return data.map(change) if isinstance(data, RDD) else list(map(change, data))

        schema = self._parse_ddl(schema) if isinstance(schema, str) else schema
        if isinstance(schema, DataType):
            if not isinstance(schema, StructType):
                data, schema = each(lambda value: (value,)), StructType().add("value", schema)
            if verifySchema:
                verify = _make_type_verifier(schema)
                data = each(lambda row: verify(row) or row)
        else:
            names = None if schema is None else list(schema)
            if isinstance(data, RDD):
                schema = self.front._inferSchema(data, samplingRatio, names)
            else:
                schema = self.front._inferSchemaFromList(data, names)
            data = each(_create_converter(schema))
            for index, name in enumerate(names or []):
                schema.fields[index].name = schema.names[index] = name
        if isinstance(data, RDD):
            return self._from_rdd(data, schema)
        nulls = (None,) * len(schema)
        return super().createDataFrame([row or nulls for row in fitter(schema)(data)], schema)

    def _from_rdd(self, data: RDD, schema: StructType) -> DataFrame:
        # The jobs of a DataFrame do not pass through the bridge, which saves checkpoints.
        data._jrdd.write_checkpoints()
        last, jobs = data._jrdd.plan(), self.sparkContext._jsc.jobs
        steps, code, _ = jobs.stage(last, AsArrow(schema, data._jrdd_deserializer))
        made = self.channel.ask("Adopt", code, steps=steps, schema=schema.jsonValue())[0]
        return DataFrame(frame.Held(Handle(made["id"])), self)

    def addTag(self, tag: str) -> None:
        self.sparkContext.addJobTag(tag)

    def removeTag(self, tag: str) -> None:
        self.sparkContext.removeJobTag(tag)

    def getTags(self) -> set[str]:
        return set(self.sparkContext._jsc.getJobTags())

    def clearTags(self) -> None:
        self.sparkContext.clearJobTags()

    def interruptTag(self, tag: str) -> list[str]:
        jobs = self.sparkContext._jsc.jobs
        return list(jobs.cancel(lambda job: tag in job.properties.get(TAGS, "").split(",")))

    def interruptAll(self) -> list[str]:
        return list(self.sparkContext._jsc.jobs.cancel(lambda _: True))


def _active() -> ConnectSession | None:
    front = pyspark.sql.SparkSession.getActiveSession()
    session: ConnectSession | None = front and front._jsparkSession.connected(front)
    return session


class _Parsed(plan.LogicalPlan):  # type: ignore[misc]
    def __init__(self, lines: DataFrame, reader: DataFrameReader) -> None:
        super().__init__(lines._plan)
        self._reader = reader

    def plan(self, client: object) -> proto.Relation:
        relation, reader = self._create_proto_relation(), self._reader
        relation.parse.input.CopyFrom(self._child.plan(client))
        relation.parse.format = f"PARSE_FORMAT_{reader._format.upper()}"
        relation.parse.options.update(
            {key: value for key, value in reader._options.items() if value is not None}
        )
        if schema := reader._schema:
            relation.parse.schema.unparsed.data_type_string = schema
        return relation


def _also_from_rdd(read: Callable[..., DataFrame]) -> Callable[..., DataFrame]:
    """`spark.read.json` and `csv` take an RDD of lines."""

    @functools.wraps(read)
    def from_lines(
        reader: DataFrameReader,
        path: object,
        schema: object = None,
        *more: object,
        **options: object,
    ) -> DataFrame:
        if not isinstance(path, RDD):
            return read(reader, path, schema, *more, **options)
        lines = path.map(lambda line: line.decode() if isinstance(line, bytes) else str(line))
        reader.format(read.__name__)._set_opts(schema=schema, **options)
        return reader._df(_Parsed(reader._client.createDataFrame(lines, "string"), reader))

    return from_lines


def _pickled_once(build: Callable[..., Any]) -> Callable[..., Any]:
    """As in classic PySpark, a UDF keeps the values that its variables had at its first use."""
    pickles: WeakKeyDictionary[object, proto.PythonUDF] = WeakKeyDictionary()

    @functools.wraps(build)
    def call(user_function: udf.UserDefinedFunction, *arguments: object, **named: object) -> object:
        expression = build(user_function, *arguments, **named)
        function: PythonUDF = expression._function
        if user_function not in pickles and (session := _active()):
            pickles[user_function] = function.to_plan(session.client)
        if message := pickles.get(user_function):
            function.to_plan = lambda _: message
        return expression

    return call


def install() -> None:
    frame.install()
    DataFrameReader.csv = _also_from_rdd(DataFrameReader.csv)
    DataFrameReader.json = _also_from_rdd(DataFrameReader.json)
    SparkSession.getActiveSession = SparkSession._get_default_session = staticmethod(_active)
    SparkSession._getActiveSessionIfMatches = staticmethod(lambda _: _active())
    function = udf.UserDefinedFunction
    function._build_common_inline_user_defined_function = _pickled_once(
        function._build_common_inline_user_defined_function
    )
    # Finding the line that made each column is slow, and an error's traceback has it anyway.
    error_utils._enable_debugging_cache = False
    public_classes.adopt_connect()
