"""The program that both engines run: client.py TASK.json [spark].

The task lists files, each with its format and the place for its answer.
"""

import json
import re
import sys
from pathlib import Path

from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StructType

SAMPLE_ROWS = 5
EXACT = {
    "ignoreNullFields": "false",
    "timestampFormat": "G yyyy-MM-dd HH:mm:ss.SSSSSS",
    "timestampNTZFormat": "G yyyy-MM-dd HH:mm:ss.SSSSSS",
}
OPTIONS = {"csv": {"header": "true", "inferSchema": "true"}}
# PySpark's package has the class, but does not register its short name.
FORMATS = {"avro": "org.apache.spark.sql.avro.AvroFileFormat"} if "spark" in sys.argv[2:] else {}

spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
spark.sparkContext.setLogLevel("OFF")


def in_key_order(value: Column, kind: DataType) -> Column:
    """With each map as a sorted list. Spark orders the entries of Avro's maps by their hashes."""
    if isinstance(kind, MapType):
        keys = F.array_sort(F.map_keys(value))
        return F.transform(
            keys,
            lambda key: F.struct(
                key.alias("key"), in_key_order(value[key], kind.valueType).alias("value")
            ),
        )
    if isinstance(kind, ArrayType):
        return F.transform(value, lambda element: in_key_order(element, kind.elementType))
    if isinstance(kind, StructType):
        fields = [
            in_key_order(value[field.name], field.dataType).alias(field.name) for field in kind
        ]
        return F.when(value.isNotNull(), F.struct(*fields))
    return value


def answer(path: str, form: str) -> dict[str, object]:
    """The file's schema, a checksum of all its rows, and the first few, or else the error."""
    found: dict[str, object] = {}
    try:
        frame = spark.read.options(**OPTIONS.get(form, {})).load(path, FORMATS.get(form, form))
        found["schema"] = frame.schema.simpleString()
        numbered = frame.toDF(*(f"c{place}" for place in range(len(frame.columns))))
        whole = F.struct("*")
        whole = in_key_order(whole, numbered.schema) if form == "avro" else whole
        rows = numbered.select(F.to_json(whole, EXACT).alias("row"))
        # Both engines then show bytes that are not UTF-8 in the same way.
        text = F.expr("make_valid_utf8(row)")
        total = rows.agg(F.count("*"), F.sum(F.crc32(text.cast("binary")))).collect()[0]
        sample = [row[0][:2000] for row in rows.select(text).take(SAMPLE_ROWS)]
    except Exception as error:
        # Spark's errors reach Python under several unrelated types.
        causes = re.findall(r"^Caused by: (.*)", str(error), flags=re.MULTILINE)
        return found | {"error": " ".join([str(error).split("\n")[0], *causes[-1:]])[:600]}
    return found | {"rows": total[0], "checksum": total[1], "sample": sample}


for item in json.loads(Path(sys.argv[1]).read_text()):
    Path(item["answer"]).write_text(json.dumps(answer(item["path"], item["format"])))
