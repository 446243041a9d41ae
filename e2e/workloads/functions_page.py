"""Prints docs/functions.md. Run it with `firesteel submit`."""

import inspect
import tempfile
from itertools import groupby

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession, functions

# A call of each part of the API that Firesteel might lack.
PROBES = {
    "DataFrame.checkpoint": "rows.checkpoint()",
    "DataFrame.mapInArrow": "rows.mapInArrow(lambda batches: batches, rows.schema).collect()",
    "DataFrame.mergeInto": "rows.mergeInto('d', rows.id > 0).whenMatched().delete().merge()",
    "DataFrame.pandas_api": "rows.pandas_api().head().to_pandas()",
    "DataFrame.rdd": "rows.rdd.collect()",
    "DataFrameReader.csv": "spark.read.csv([], 'a INT')",
    "DataFrameReader.json": "spark.read.json([], 'a INT')",
    "DataFrameReader.orc": "spark.read.schema('a INT').orc([])",
    "DataFrameReader.parquet": "spark.read.schema('a INT').parquet()",
    "DataFrameReader.text": "spark.read.text([])",
    "DataFrameReader.xml": "spark.read.xml([], schema='a INT')",
    "DataFrameWriter.bucketBy": "rows.write.bucketBy(2, 'id').saveAsTable('bucketed')",
    "DataFrameWriter.csv": "rows.write.csv(folder)",
    "DataFrameWriter.json": "rows.write.json(folder)",
    "DataFrameWriter.orc": "rows.write.orc(folder)",
    "DataFrameWriter.parquet": "rows.write.parquet(folder)",
    "DataFrameWriter.partitionBy": "pairs.write.partitionBy('k').save(folder)",
    "DataFrameWriter.saveAsTable": "rows.write.saveAsTable('t')",
    "DataFrameWriter.insertInto": "rows.write.insertInto('t')",
    "DataFrameWriter.text": "rows.selectExpr('string(id)').write.text(folder)",
    "DataFrameWriterV2.createOrReplace": "rows.writeTo('t').createOrReplace()",
    "DataFrameWriterV2.overwritePartitions": "rows.writeTo('t').overwritePartitions()",
    "Catalog.getCreateTableString": "spark.catalog.getCreateTableString('t')",
    "Catalog.getTableProperties": "spark.catalog.getTableProperties('t')",
    "Catalog.listPartitions": "spark.catalog.listPartitions('p')",
    "Catalog.listTables": "spark.catalog.listTables()",
    "SparkSession.readStream": "spark.readStream.format('rate').load()",
    "UDFRegistration.registerJavaFunction": "spark.udf.registerJavaFunction('f', 'F', 'int')",
}


def quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def is_refused(spark: SparkSession, call: str, folder: str) -> bool:
    try:
        eval(
            call,
            {
                "spark": spark,
                "rows": spark.range(2),
                "pairs": spark.sql("SELECT 1 a, 2 k"),
                "folder": f"{folder}/{hash(call)}",
            },
        )
    except Exception as error:
        if not isinstance(error, PySparkException) or "support" not in str(error).lower():
            raise
        return True
    return False


def main(folder: str) -> None:
    spark = SparkSession.builder.config("spark.sql.warehouse.dir", folder).getOrCreate()
    listed = spark.catalog.listFunctions()
    print("# Functions and APIs\n")
    print("`firesteel submit e2e/workloads/functions_page.py` prints this page.\n")
    print("## Functions that work\n\n`int?` may be left out, and `any...` may repeat.")
    for family, members in groupby(
        sorted(listed, key=lambda function: function.className or "~"),
        lambda function: function.className,
    ):
        print(f"\n### {family or 'Syntax, tables and facts of the session'}\n")
        print(quoted([function.description or function.name for function in members]))

    known = {function.name for function in listed}
    sources = {
        name: inspect.getsource(function)
        for name, function in inspect.getmembers(functions, inspect.isfunction)
    }
    lacking = [
        name
        for name, source in sources.items()
        if f'"{name}"' in source.rpartition('"""')[2] and name.islower()
    ]
    lacking = [
        name
        for name in lacking
        if name.removesuffix("_outer") not in known and not _is_the_clients(name)
    ]
    print(f"\n## Functions that are refused\n\n{quoted(lacking)}\n")

    spark.sql("CREATE TABLE d (id BIGINT) USING delta")
    spark.sql("CREATE TABLE p (id BIGINT, k INT) USING parquet PARTITIONED BY (k)")
    refused = [name for name, call in PROBES.items() if is_refused(spark, call, folder)]
    print("## APIs\n")
    print(
        "DataFrame, Column, GroupedData, Window, `na`, `stat`, Observation and Catalog work, with"
    )
    print(f"{quoted([name for name in PROBES if name not in refused])}.\n")
    print(f"These are refused: {quoted(refused)}.")


def _is_the_clients(name: str) -> bool:
    """Whether Spark Connect's client builds it out of something else."""
    from pyspark.sql.connect.functions import builtin

    return f'"{name}"' not in inspect.getsource(getattr(builtin, name, main)) or name in (
        "when",
        "lit",
        "col",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as warehouse:
        main(warehouse)
