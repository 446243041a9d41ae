"""Writes the files in `samples`, which only Spark makes: write_samples.py FOLDER, on Spark."""

import shutil
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

TIMES = """
SELECT id, date(text) AS day, timestamp(text) AS at, cast(text AS TIMESTAMP_NTZ) AS local,
    array(named_struct('day', date(text), 'times', map(id, timestamp(text)))) AS nested
FROM VALUES (1, '-0044-03-15 12:00:00'), (2, '0001-01-01 00:00:00'), (3, '1000-02-28 23:59:59.5'),
    (4, '1582-10-04 01:02:03'), (5, '1582-10-15 00:00:00'), (6, '1883-11-18 11:00:00'),
    (7, '1899-12-31 10:00:00'), (8, '1969-12-31 10:00:00.25'), (9, '2024-07-01 00:00:00'),
    (10, NULL) AS given(id, text)"""
VARIANTS = """
SELECT id, parse_json(text) AS v, array(parse_json(text)) AS inside
FROM VALUES (1, '{"a": 1, "b": [{"c": "x"}, {"c": 2}], "d": 1.50}'), (2, '{"a": "one", "z": null}'),
    (3, '{"a": 300, "b": [], "d": null}'), (4, '[1]'), (5, 'null'), (6, NULL),
    (7, '{"a": 2, "b": [null, {}], "d": 2.25}') AS given(id, text)"""

spark = SparkSession.builder.getOrCreate()


def write(name: str, query: str, form: str, settings: dict[str, str]) -> None:
    for key, value in settings.items():
        spark.conf.set(f"spark.sql.{key}", value)
    with tempfile.TemporaryDirectory() as folder:
        spark.sql(query).coalesce(1).write.save(folder, form, "overwrite")
        shutil.copy(next(Path(folder).glob("part-*")), Path(sys.argv[1], name))
    for key in settings:
        spark.conf.unset(f"spark.sql.{key}")


spark.conf.set("spark.sql.session.timeZone", "UTC")
write("times.orc", TIMES, "orc", {})
write("shredded.parquet", VARIANTS, "parquet", {})
shredding = "a int, b array<struct<c string>>, d decimal(5, 2)"
write("forced.parquet", VARIANTS, "parquet", {"variant.forceShreddingSchemaForTest": shredding})
spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
write("int96.parquet", TIMES, "parquet", {"parquet.int96RebaseModeInWrite": "LEGACY"})
spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY")
for unit in ["micros", "millis"]:
    form = {"parquet.outputTimestampType": f"TIMESTAMP_{unit.upper()}"}
    write(f"{unit}.parquet", TIMES, "parquet", form)
write(
    "times.avro",
    f"SELECT * EXCEPT (nested), INTERVAL 3 MONTHS AS span FROM ({TIMES})",
    "org.apache.spark.sql.avro.AvroFileFormat",
    {"avro.datetimeRebaseModeInWrite": "LEGACY"},
)
