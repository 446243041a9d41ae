"""Reads files as other tools write them: foreign.py SAMPLES [spark], in an empty folder.

`foreign.txt` has what this prints on Spark.
"""

# `show` calls its function at once.
# ruff: noqa: B023

import contextlib
import datetime
import json
import re
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import IntegerType, StringType, StructField, StructType

SAMPLES, HERE = Path(sys.argv[1]), Path.cwd()
AVRO = "org.apache.spark.sql.avro.AvroFileFormat" if "spark" in sys.argv[2:] else "avro"

spark = SparkSession.builder.getOrCreate()


def show(title: str, read: Callable[[], DataFrame]) -> None:
    print(f"-- {title}")
    try:
        frame = read()
        texts = [F.expr(f"make_valid_utf8(string(`{name}`))") for name in frame.columns]
        rows = sorted(" | ".join(map(str, row)) for row in frame.select(*texts).collect())
        print(frame.schema.simpleString(), *rows, sep="\n")
    except Exception as error:
        # Spark's errors reach Python under several unrelated types.
        conditions = re.findall(r"\[([A-Z_]{6,})[].]", str(error))
        print("error", *conditions[:1])


@contextlib.contextmanager
def setting(key: str, value: str) -> Iterator[None]:
    spark.conf.set(f"spark.sql.{key}", value)
    yield
    spark.conf.unset(f"spark.sql.{key}")


def place(name: str) -> str:
    (HERE / name).parent.mkdir(parents=True, exist_ok=True)
    return str(HERE / name)


def saved(name: str, text: str) -> str:
    Path(place(name)).write_text(text)
    return place(name)


def replace(name: str, old: bytes, new: bytes) -> str:
    content = Path(name).read_bytes()
    assert old in content
    Path(name).write_bytes(content.replace(old, new))
    return name


def old_calendars() -> None:
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    for name in ["int96.parquet", "micros.parquet", "millis.parquet", "times.avro"]:
        form = AVRO if name.endswith("avro") else "parquet"
        rows = spark.read.load(str(SAMPLES / name), form, datetimeRebaseMode="EXCEPTION")
        show(name, lambda: rows)
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    show("times.orc", lambda: spark.read.orc(str(SAMPLES / "times.orc")))
    # Each value is a row group, whose stored bounds would rule it out.
    days = [-719164, -354000, -141428, 0]
    instants = pa.array([day * 86_400_000_000 for day in days], pa.timestamp("us", "UTC"))
    table = pa.table({"day": pa.array(days, pa.date32()), "at": instants})
    pq.write_table(table, place("keyless"), row_group_size=1)
    for mode in ["CORRECTED", "LEGACY", "EXCEPTION"]:
        rows = spark.read.parquet(place("keyless"), datetimeRebaseMode=mode)
        show(f"no keys, {mode}", lambda: rows)
        if mode != "EXCEPTION":
            show("by date", lambda: rows.where("day = '0001-01-01' OR day = '1582-10-04'"))
            show("by time", lambda: rows.where("at = '1582-10-04'"))
    with setting("legacy.parquet.datetimeRebaseModeInRead", "LEGACY"):
        show("the older setting", lambda: spark.read.parquet(place("keyless")).select("day"))
    spark_2 = table.replace_schema_metadata({"org.apache.spark.version": "2.4.6"})
    pq.write_table(spark_2, place("spark-2"))
    show("Spark 2", lambda: spark.read.parquet(place("spark-2")))


def written_calendars() -> None:
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    rows = spark.read.parquet(str(SAMPLES / "micros.parquet")).coalesce(1)
    for mode in ["CORRECTED", "LEGACY", "EXCEPTION"]:
        for form in ["INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"]:
            path = place(f"written-{mode}-{form}")
            with (
                setting("parquet.outputTimestampType", form),
                setting("parquet.datetimeRebaseModeInWrite", mode),
                setting("parquet.int96RebaseModeInWrite", mode),
            ):
                try:
                    rows.write.parquet(path)
                except Exception as error:
                    print(mode, form, "WRITE_ANCIENT_DATETIME" in str(error))
                    continue
            file = pq.ParquetFile(
                next(Path(path).glob("*.parquet")), coerce_int96_timestamp_unit="us"
            )
            stored = file.read().slice(1, 8)
            print(
                mode, form, file.schema.column(2).physical_type, stored.schema.field("at").type.unit
            )
            print(sorted(key.decode() for key in file.metadata.metadata))
            print(stored["day"].cast("int32").to_pylist(), stored["at"].cast("int64").to_pylist())
            again = spark.read.parquet(
                path, datetimeRebaseMode="EXCEPTION", int96RebaseMode="EXCEPTION"
            )
            print(
                again.selectExpr("string(nested)").collect()
                == rows.selectExpr("string(nested)").collect()
            )
        with setting("avro.datetimeRebaseModeInWrite", mode.replace("EXCEPTION", "LEGACY")):
            rows.select("day", "at").write.save(place(f"avro-{mode}"), AVRO)
        again = spark.read.load(place(f"avro-{mode}"), AVRO, datetimeRebaseMode="EXCEPTION")
        print("avro", again.subtract(rows.select("day", "at")).count())
    spark.conf.set("spark.sql.session.timeZone", "UTC")


def variants() -> None:
    for name in ["shredded.parquet", "forced.parquet"]:
        show(name, lambda: spark.read.parquet(str(SAMPLES / name)))
    declared = spark.read.schema("v variant").parquet(str(SAMPLES / "forced.parquet"))
    show("declared", lambda: declared.selectExpr("try_variant_get(v, '$.a', 'int') AS a"))


def parquet_settings() -> None:
    noon = datetime.datetime(2024, 7, 1, 12)
    pq.write_table(pa.table({"at": [noon]}), place("impala"), use_deprecated_int96_timestamps=True)
    with setting("session.timeZone", "Europe/Paris"):
        for converts in ["false", "true"]:
            with setting("parquet.int96TimestampConversion", converts):
                show(f"INT96, {converts}", lambda: spark.read.parquet(place("impala")))
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    columns = {"bytes": [[b"x"]], "local": [noon], "nanos": pa.array([1500], pa.timestamp("ns"))}
    pq.write_table(pa.table(columns), place("plain"))
    spark.sql("SELECT X'78' AS bytes").write.parquet(place("described"))
    with (
        setting("parquet.binaryAsString", "true"),
        setting("parquet.inferTimestampNTZ.enabled", "false"),
        setting("legacy.parquet.nanosAsLong", "true"),
    ):
        show("inference", lambda: spark.read.parquet(place("plain")))
        show("with Spark's schema", lambda: spark.read.parquet(place("described")))
    numbers = spark.range(0, 200_000, 1, 1).selectExpr("xxhash64(id) AS n")
    numbers.write.option("parquet.block.size", 200_000).parquet(place("blocks"))
    footer = pq.read_metadata(next(Path(place("blocks")).glob("*.parquet")))
    print("row groups", 6 <= footer.num_row_groups <= 12)


def field_ids() -> None:
    def stored(name: str, kind: pa.DataType, number: int) -> pa.Field:
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    inner = pa.struct([stored("x", pa.int32(), 4), stored("y", pa.int32(), 5)])
    fields = [stored("a", pa.int32(), 1), stored("b", pa.int32(), 2), stored("s", inner, 3)]
    row = {"a": 1, "b": 2, "s": {"x": 4, "y": 5}}
    pq.write_table(pa.Table.from_pylist([row], pa.schema(fields)), place("ids"))
    key = "parquet.field.id"
    swapped = (
        StructType().add("x", IntegerType(), True, {key: 5}).add("y", IntegerType(), True, {key: 4})
    )
    schema = StructType([StructField("a", IntegerType(), True, {key: 2})])
    schema.add("c", StringType(), True, {key: 9}).add("renamed", swapped, True, {key: 3})
    show("ids are off", lambda: spark.read.schema(schema).parquet(place("ids")))
    with setting("parquet.fieldId.read.enabled", "true"):
        show("by id", lambda: spark.read.schema(schema).parquet(place("ids")))
        show("no ids", lambda: spark.read.schema(schema).parquet(place("impala")))
        with setting("parquet.fieldId.read.ignoreMissing", "true"):
            show("ignored", lambda: spark.read.schema(schema).parquet(place("impala")))
        spark.createDataFrame([(7, "b", (8, 9))], schema).coalesce(1).write.parquet(place("ours"))
        show("written", lambda: spark.read.schema(schema).parquet(place("ours")))
        other = StructType([StructField("other", IntegerType(), True, {key: 2})])
        show("renamed", lambda: spark.read.schema(other).parquet(place("ours")).where("other = 7"))


def odd_parquet() -> None:
    for is_coded in [True, False]:
        table = pa.table({"s": ["cafX", "tea", None], "l": [["cafX"], [], None]})
        pq.write_table(
            table,
            place("latin"),
            compression="none",
            use_dictionary=is_coded,
            write_statistics=False,
        )
        show("Latin-1", lambda: spark.read.parquet(replace(place("latin"), b"cafX", b"caf\xe9")))
    pq.write_table(
        pa.table({"n": [1, 2]}), place("zero"), use_dictionary=False, write_statistics=False
    )
    content = Path(place("zero")).read_bytes()
    # After the offset of the data come a dictionary's of 0, the pages' encodings and Dremio's list.
    before, encodings, after = re.split(
        rb"\x26\x08\x49(\x1c.{7}).*?\x00\x00", content, maxsplit=1, flags=re.S
    )
    changed = before + b"\x26\x08\x26\x00\x29" + encodings + b"\x29\x1c\x00\x00" + after[:-8]
    length = int.from_bytes(content[-8:-4], "little") + len(changed) - len(content[:-8])
    Path(place("zero")).write_bytes(changed + length.to_bytes(4, "little") + b"PAR1")
    show("a dictionary at 0", lambda: spark.read.parquet(place("zero")))


def odd_orc() -> None:
    orc.write_table(pa.table({"_col0": [1], "_col1": ["a"]}), place("hive"))
    for schema in ["id bigint, name string, later int", "id bigint"]:
        print("-- by position")
        try:
            print(spark.read.schema(schema).orc(place("hive")).where("id = 1").collect())
        except Exception:
            print("error")
    orc.write_table(pa.table({"b": [1], "a": [2]}), place("named"))
    forced = spark.read.schema("a bigint, b bigint").option("orc.force.positional.evolution", True)
    show("forced", lambda: forced.orc(place("named")))
    for version in ["0.11", "0.12"]:
        for share in [0.0, 1.0]:
            orc.write_table(
                pa.table({"s": ["cafX", "tea", None, "tea"]}),
                place("latin.orc"),
                file_version=version,
                dictionary_key_size_threshold=share,
            )
            show(
                "Latin-1", lambda: spark.read.orc(replace(place("latin.orc"), b"cafX", b"caf\xe9"))
            )
    nanos = [1_720_000_000_123_456_789, 10_000_000_001, -3_600_000_000_000, -(10**18) * 5]
    amounts = [
        Decimal(text) for text in ["1.000000000050", "-1.000000000049", "-0.000000000050", "7"]
    ]
    columns = {
        "at": pa.array(nanos, pa.timestamp("ns")),
        "amount": pa.array(amounts, pa.decimal128(38, 12)),
    }
    orc.write_table(pa.table(columns), place("old"), file_version="0.11")
    # Hive 0.11 wrote no size for a decimal and no length of metadata. They get unknown tags here.
    replace(place("old"), b"\x28\x26\x30\x0c", b"\x78\x26\x78\x0c")
    content = bytearray(Path(replace(place("old"), b"\x1a\x03GMT", b"\x1a\x03PST")).read_bytes())
    content[content.rindex(b"\x00\x0b\x28") + 2] = 0x78
    Path(place("old")).write_bytes(content)
    show("Hive 0.11, in PST", lambda: spark.read.orc(place("old")))
    # For this, pyarrow writes a negative fraction of a second.
    orc.write_table(pa.table({"at": pa.array([-10_000_000_001], pa.timestamp("ns"))}), place("odd"))
    with contextlib.suppress(Exception):
        print(spark.read.orc(place("odd")).collect())


def folders() -> None:
    pq.write_table(pa.table({"P": [1], "x": [2]}), place("both/q=a/p=9/part"))
    show("in file and folder", lambda: spark.read.parquet(place("both")).where("p = 9"))
    show("declared", lambda: spark.read.schema("p string, x long").parquet(place("both")))
    saved("both.csv/p=9/part", "p,x\n1,2\n")
    show("CSV", lambda: spark.read.csv(place("both.csv"), header=True))

    def log(name: str, *files: str) -> None:
        usual = {"size": 2, "isDir": False, "modificationTime": 1, "action": "add"}
        usual |= {"blockReplication": 1, "blockSize": 1}
        entries = [json.dumps(usual | {"path": (HERE / "sink" / file).as_uri()}) for file in files]
        saved(f"sink/_spark_metadata/{name}", "\n".join(["v1", *entries]))

    for number in range(5):
        saved(f"sink/k=a b/part-{number}", f"{number}\n")
    log("8", "k=a b/part-0")
    log("9.compact", "k=a b/part-1")
    log("10")
    log("11", "k=a b/part-3")
    show("a sink", lambda: spark.read.text(place("sink")))
    show("within it", lambda: spark.read.text(place("sink/k=a b")))
    with setting("streaming.fileStreamSink.ignoreMetadata", "true"):
        show("ignoring its log", lambda: spark.read.text(place("sink")))
    spark.sql("SELECT 'new' AS value").write.mode("overwrite").text(place("sink/"))
    show("overwritten", lambda: spark.read.text(place("sink")))


def text() -> None:
    blanks = saved("blanks.json", '{"z":"","s":"","a":[""],"":1}\n{"z":3,"a":[1]}\n')
    show("empty strings", lambda: spark.read.json(blanks))
    quoted = saved("quoted.json", '{"z":"1.50"}\n{"z":"30"}\n')
    show("decimals", lambda: spark.read.json(quoted, prefersDecimal=True))
    show("of a text", lambda: spark.sql("""SELECT schema_of_json('["", 1]') AS s"""))
    kinds = "10:30|T10:30:01|10:30:15.5|25:00|2024-01|2024-1-5|10.|1d|2024-01-05 10:30 PST"
    guessed = spark.read.csv(saved("kinds.csv", kinds), inferSchema=True, sep="|")
    print(guessed.schema.simpleString())
    show(
        "today", lambda: guessed.selectExpr("date(_c0) = current_date() AS today", "hour(_c0) AS h")
    )
    for form, content in [("csv", ""), ("csv", "\n\n"), ("json", ""), ("json", "{}\n{}\n")]:
        empty = spark.read.load(saved("empty", content), form, header=True, inferSchema=True)
        print(form, empty.columns, empty.count(), len(empty.collect()))
    unclosed = saved("unclosed.csv", '1,a,x\n2,"b,y\n3,c,z\n4,d,"w\n')
    for mode in ["PERMISSIVE", "DROPMALFORMED", "FAILFAST"]:
        show(mode, lambda: spark.read.csv(unclosed, "i int, s string, t string", mode=mode))
    show(
        "aside",
        lambda: spark.read.csv(unclosed, "i int, s string, t string, _corrupt_record string"),
    )
    for prunes in [True, False]:
        reader = spark.read.option("columnPruning", prunes)
        show(
            "pruning",
            lambda: reader.csv(unclosed, "i int, s string, t string", mode="DROPMALFORMED").select(
                "i"
            ),
        )
    lines = [
        '1,"a"b,c',
        '2,"a"b"c",d',
        '3,"a,b"c,d",e',
        '4,"a "b" c",d',
        '5,"a" b,c',
        r'6,"a\"b"c,d',
    ]
    stray, columns = saved("stray.csv", "\n".join(lines)), "n int, a string, b string, c string"
    for handling in [
        "STOP_AT_DELIMITER",
        "STOP_AT_CLOSING_QUOTE",
        "BACK_TO_DELIMITER",
        "SKIP_VALUE",
        "RAISE_ERROR",
    ]:
        show(handling, lambda: spark.read.csv(stray, columns, unescapedQuoteHandling=handling))
    with setting("jsonGenerator.ignoreNullFields", "false"):
        nulls = spark.sql("SELECT named_struct('a', int(NULL)) AS s")
        kept, dropped = F.to_json("s"), F.to_json("s", {"ignoreNullFields": "true"})
        show("null fields", lambda: nulls.select(kept.alias("kept"), dropped.alias("dropped")))
    spark.range(1).coalesce(1).write.option("extension", "tsv").csv(place("tabs"))
    print([file.suffix for file in Path(place("tabs")).glob("part-*")])


old_calendars()
written_calendars()
variants()
parquet_settings()
field_ids()
odd_parquet()
odd_orc()
folders()
text()
