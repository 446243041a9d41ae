"""Prints the options that Spark has for each source. Run it with Spark's Python:

python options.py > executor/storage/formats/tests/spark_options.txt
"""

from pyspark.sql import SparkSession

SOURCES = "org.apache.spark.sql.execution.datasources"
LISTS = {
    "avro": "org.apache.spark.sql.avro.AvroOptions",
    "csv": "org.apache.spark.sql.catalyst.csv.CSVOptions",
    "json": "org.apache.spark.sql.catalyst.json.JSONOptions",
    "orc": f"{SOURCES}.orc.OrcOptions",
    "parquet": f"{SOURCES}.parquet.ParquetOptions",
    "text": f"{SOURCES}.text.TextOptions",
}

jvm = SparkSession.builder.getOrCreate()._jvm
assert jvm is not None


def registered(name: str) -> set[str]:
    """The options in the list that a Scala object keeps."""
    return set(getattr(jvm, name).getAllOptions().mkString(" ").split())


def constants(name: str) -> set[str]:
    """The strings that a Scala object has as constants, for one that keeps no list."""
    holder = getattr(getattr(jvm, f"{name}$"), "MODULE$")
    names = [method.getName() for method in holder.getClass().getMethods()]
    return {getattr(holder, constant)() for constant in names if constant.isupper()}


common = registered(f"{SOURCES}.FileIndexOptions")
common |= constants("org.apache.spark.sql.catalyst.FileSourceOptions")
options = {source: registered(name) | common for source, name in LISTS.items()}
options["jdbc"] = constants(f"{SOURCES}.jdbc.JDBCOptions")
for source, names in sorted(options.items()):
    print(*(f"{source} {name}" for name in sorted(names)), sep="\n")
