"""every_type.py write|read FOLDER [orc]: rows of every type in each format, on either engine."""

import sys

from pyspark.sql import SparkSession

FLAT = {
    "flag": ["true", "false"],
    "tiny": ["-128Y", "0Y"],
    "small": ["32767S", "0S"],
    "int": ["-2147483648", "0"],
    "long": ["9223372036854775807L", "0L"],
    "float": ["0.1F", "float('NaN')"],
    "double": ["1e-300", "double('-Infinity')"],
    "narrow": ["-1.25BD", "0.00BD"],
    "middle": ["123456789012.345678BD", "0.000001BD"],
    "wide": ["1234567890123456789012345678.0123456789BD", "0.0000000001BD"],
    "text": [r"""'é😀,\"\\\t"x'""", "'#'"],
    "day": ["DATE '1900-01-01'", "DATE '9999-12-31'"],
    "instant": ["TIMESTAMP '1969-12-31 23:59:58.123Z'", "TIMESTAMP '2262-06-01 00:00:00Z'"],
    "local": ["TIMESTAMP_NTZ '2024-03-10 02:30:00.5'", "TIMESTAMP_NTZ '1950-01-01 00:00:00'"],
    "months": ["INTERVAL '-1-2' YEAR TO MONTH", "INTERVAL '0-0' YEAR TO MONTH"],
    "span": ["INTERVAL '3 04:05:06.7' DAY TO SECOND", "INTERVAL '-0 00:00:01' DAY TO SECOND"],
}
NESTED = {
    "blob": ["X'00FF'", "X''"],
    "list": ["array(array(1, NULL), NULL)", "array()"],
    "map": ["map('k', named_struct('at', TIMESTAMP '2020-01-01 00:00:00Z'))", "map()"],
    "pair": ["named_struct('a', 1.5BD, 'b', array('x'))", "named_struct('a', NULL, 'b', NULL)"],
}
VARIANT = {"variant": ["parse_json('{\"a\": [1, 2.5, null]}')", "parse_json('7')"]}
TEXT_CODECS = ["none", "gzip", "bzip2", "deflate", "lz4", "snappy"]
FORMATS = {
    "parquet": (FLAT | NESTED | VARIANT, ["none", "snappy", "gzip", "zstd", "lz4_raw"]),
    "csv": (FLAT, TEXT_CODECS),
    "json": (FLAT | NESTED, ["none", "gzip"]),
    "text": ({"text": FLAT["text"]}, ["none", "bzip2"]),
    "orc": (FLAT | NESTED, ["none", "snappy", "zlib", "zstd", "lz4"]),
}


def main(verb: str, folder: str, *extra: str) -> None:
    spark = SparkSession.builder.config("spark.sql.session.timeZone", "Asia/Kolkata").getOrCreate()
    for kind, (columns, codecs) in FORMATS.items():
        values = [
            ", ".join(f"{literals[row]} AS {name}" for name, literals in columns.items())
            for row in (0, 1)
        ]
        nulls = ", ".join(["NULL"] * len(columns))
        rows = spark.sql(" UNION ALL ".join(f"SELECT {cells}" for cells in [*values, nulls]))
        for codec in codecs if kind != "orc" or kind in extra else []:
            path, options = f"{folder}/{kind}-{codec}", {"header": True} if kind == "csv" else {}
            if verb == "write":
                rows.coalesce(1).write.save(path, kind, compression=codec, **options)
                continue
            found = spark.read.load(
                path, kind, rows.schema if kind in ("csv", "json") else None, **options
            )
            print(kind, codec, found.dtypes)
            found.show(truncate=False, vertical=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
