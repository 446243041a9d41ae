"""A call of each built-in function over the events in the folder that the argument names."""

import re
import sys
from functools import partial

from pyspark.sql import SparkSession
from pyspark.sql import functions as sf
from pyspark.sql.types import ArrayType, DoubleType, FloatType, MapType, VariantType

from e2e.bench.programs.timing import report
from e2e.differential.calls import by_name, signatures
from e2e.workloads import answers

# The argument for each class of parameter.
_COLUMNS = {
    "any|ordered|integral|bigint": "visitor",
    "int": "small",
    "double": "score",
    "numeric.*": "price",
    "boolean": "paid",
    "string.*|binary": "text",
    "(only )?date": "day",
    ".*timestamp": "at",
    "array of float": "vector",
    "array of string": "tags",
    "array of array": "array(ints, ints)",
    "array of struct": "array(struct(kind, item))",
    ".*array( or map)?": "ints",
    "map": "traits",
    "struct": "device",
    "variant": "parse_json(json)",
}
_XML = "concat('<a><b>', small, '</b><c>', kind, '</c></a>')"
_KEY = "'0123456789abcdef'"
_CLOCK = "2024, small, small, small, small, small"
_ARGUMENTS = {
    "approx_percentile percentile_approx": "small, 0.9",
    "percentile": "item, 0.9",
    "bitmap_and_agg bitmap_or_agg bitmap_count is_valid_utf8 make_valid_utf8 validate_utf8 try_validate_utf8": "binary(code)",
    "bitmap_construct_agg": "item",
    "histogram_numeric": "item, 20",
    "max_by min_by": "code, id",
    "mode": "item, true",
    "array hash xxhash64 concat struct greatest least coalesce ifnull nvl nullif equal_null": "code, text",
    "array_append array_prepend array_contains array_position array_remove": "ints, small",
    "array_except array_intersect array_union arrays_overlap arrays_zip": "ints, array(small, 3)",
    "array_insert": "ints, 1, small",
    "array_join": "tags, ','",
    "element_at try_element_at": "tags, 1",
    "named_struct map": "'a', item, 'b', small",
    "sequence": "1, small",
    "slice": "ints, 1, small",
    "assert_true": "small > 0",
    "if nvl2": "paid, code, text",
    "bigint binary decimal double float int": "digits",
    "boolean smallint tinyint factorial space bit_count": "small",
    "date timestamp to_date to_timestamp to_timestamp_ltz to_timestamp_ntz try_to_date try_to_timestamp": "stamp",
    "to_unix_timestamp unix_timestamp": "stamp, 'yyyy-MM-dd HH:mm:ss'",
    "to_char to_varchar": "price, '990.00'",
    "to_number try_to_number": "digits, '99999999'",
    "convert_timezone": "'Europe/Berlin', 'Asia/Tokyo', at",
    "date_diff datediff months_between": "day, DATE '2020-02-03'",
    "date_format": "at, 'dd MMM yyyy HH:mm'",
    "date_part datepart date_trunc": "'MONTH', at",
    "extract": "MONTH FROM at",
    "from_utc_timestamp to_utc_timestamp": "at, 'America/New_York'",
    "make_date": "2024, small, small",
    "make_dt_interval make_ym_interval make_interval try_make_interval": "item, small",
    "make_timestamp make_timestamp_ltz make_timestamp_ntz try_make_timestamp try_make_timestamp_ltz try_make_timestamp_ntz": _CLOCK,
    "next_day": "day, 'Mon'",
    "time_bucket": "INTERVAL 15 MINUTES, at",
    "timestampadd": "MONTH, small, at",
    "timestampdiff": "DAY, TIMESTAMP '2020-02-03 04:05:06', at",
    "trunc": "day, 'MM'",
    "window session_window": "at, '1 hour'",
    "conv": "digits, 10, 16",
    "decode": "binary(text), 'UTF-8'",
    "encode": "text, 'UTF-8'",
    "from_base32": "to_base32(code)",
    "parse_url try_parse_url": "url, 'HOST'",
    "to_binary try_to_binary unhex luhn_check": "digits",
    "unbase64": "base64(code)",
    "regr_intercept": "score, item",
    "aes_encrypt": f"code, {_KEY}, 'ECB'",
    "aes_decrypt try_aes_decrypt": f"aes_encrypt(code, {_KEY}), {_KEY}",
    "sha2": "text, 256",
    "aggregate reduce": "ints, 0, (sum, n) -> sum + n",
    "exists filter forall": "ints, n -> n > small",
    "transform": "ints, n -> n + small",
    "zip_with": "ints, ints, (a, b) -> a * b",
    "map_filter": "traits, (k, v) -> v > small",
    "map_zip_with": "traits, traits, (k, a, b) -> a + b",
    "transform_keys transform_values": "traits, (k, v) -> concat(k, v)",
    "from_csv": "concat(digits, ',', kind), 'a INT, b STRING'",
    "from_json": "json, 'a INT, b STRING'",
    "from_xml": f"{_XML}, 'b INT, c STRING'",
    "get_json_object": "json, '$.c.d[1]'",
    "json_array_length": "concat('[', digits, ',', json, ']')",
    "json_object_keys parse_json try_parse_json": "json",
    "to_json to_variant_object": "device",
    "xpath": f"{_XML}, 'a/b/text()'",
    "xpath_boolean xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string": f"{_XML}, 'a/b'",
    "map_concat": "traits, map(kind, small)",
    "map_contains_key": "traits, country",
    "map_from_arrays": "array(kind, code), array(item, small)",
    "str_to_map": "concat('a:', digits, ',b:', kind)",
    "acosh": "score + 1",
    "round bround": "score, 3",
    "mod pmod try_add try_divide try_mod try_multiply try_subtract": "visitor, small",
    "width_bucket": "score, 0, 1, 20",
    "rand randn random": "1",
    "randstr": "10, 1",
    "shuffle": "ints, 1",
    "uniform": "0, 100, 1",
    "collate": "text, 'UTF8_BINARY'",
    "concat_ws": "'-', kind, code, text",
    "contains startswith endswith instr rlike regexp regexp_like": "text, 'fox'",
    "locate position": "'fox', text",
    "elt": "small % 2 + 1, code, text",
    "find_in_set": "kind, 'buy,cart,click'",
    "format_number": "price, 1",
    "format_string printf": "'%s: %5d', kind, item",
    "jaro_winkler_similarity levenshtein": "code, digits",
    "lpad rpad": "code, 12, '0'",
    "overlay": "text, kind, small",
    "regexp_count regexp_extract regexp_extract_all regexp_instr regexp_substr": "text, '([a-f]+)[n-z]'",
    "regexp_replace": "text, '[aeiou]+', '_'",
    "repeat": "kind, small",
    "replace translate": "text, 'fox', 'cat'",
    "reverse": "text",
    "split": "text, ' '",
    "split_part substring_index": "text, ' ', 3",
    "variant_get try_variant_get variant_delete": "parse_json(json), '$.a'",
    "variant_set try_variant_set variant_insert try_variant_insert": "parse_json(json), '$.z', small",
    "variant_array_append try_variant_array_append": "parse_json(json), '$.c.d', small",
    "nth_value": "visitor, 3",
    "ntile": "4",
    "lag lead counter_diff": "visitor",
}
_WHOLE = {
    "array_agg collect_list collect_set": "size(NAME(visitor))",
    "collect_union": "size(NAME(ints))",
    "listagg string_agg": "length(NAME(code))",
    "any_value first first_value last last_value": "NAME(visitor) >= 0",
    "percentile_cont percentile_disc": "NAME(0.9) WITHIN GROUP (ORDER BY visitor)",
    "uuid": "length(NAME())",
    "monotonically_increasing_id spark_partition_id": "NAME() >= 0",
    "make_interval try_make_interval": "extract(MONTH FROM NAME(item, small))",
    "between": "score BETWEEN 0.2 AND 0.7",
    "div": "visitor div small",
    "like ilike": "text NAME '%fox%dog%'",
    "in": "kind IN ('buy', 'cart')",
    "isnull isnotnull not": "NAME(score > 0.5)",
    "explode posexplode": "NAME(tags)",
    "inline": "NAME(array(device, device))",
    "json_tuple": "NAME(json, 'a', 'b')",
    "stack": "NAME(2, kind, item, code, small)",
}
# These have one value for a query, raise, or are no SQL function in Spark.
_UNTIMED = "cur.*|now|localtimestamp|e|pi|typeof|collation|schema_of_(csv|json|xml)|raise_error|product|unwrap_udt|window_time|session_window"
# Spark needs minutes for each of these, so they get a hundredth of the rows.
_SAMPLED = "xpath.*|.*_xml|sentences"
# These draw at random, or depend on the order in which rows are met.
_UNCOMPARED = "rand|randn|random|randstr|shuffle|uniform|histogram_numeric|vector_(avg|sum)"

spark = SparkSession.builder.appName("bench").getOrCreate()
events = spark.read.parquet(f"{sys.argv[1]}/events")


def from_signature(parameters: str) -> str:
    required = [
        parameter
        for parameter in parameters.split(", ")
        if parameter and not re.search(r"[?='.]", parameter)
    ]
    return ", ".join(
        next(column for kind, column in _COLUMNS.items() if re.fullmatch(kind, parameter))
        for parameter in required
    )


def checksum(column: str, kind: object) -> str:
    """An aggregate that needs every value. A float's last digit may differ between engines."""
    match kind:
        case DoubleType() | FloatType():
            return f"float(sum({column}))"
        case ArrayType(elementType=DoubleType() | FloatType()):
            return f"float(sum(get({column}, 0)))"
        case MapType():
            return f"sum(hash(map_entries({column})))"
        case VariantType():
            return f"count_if(is_variant_null({column})) + count({column})"
        case _:
            return f"sum(hash({column}))"


def run(family: str, name: str, call: str) -> object:
    rows = events.where("id % 100 = 0") if re.fullmatch(_SAMPLED, name) else events
    if family == "Aggregates":
        values = rows.groupBy("country").agg(sf.expr(call)).drop("country")
    elif family == "Windows":
        values = rows.selectExpr(f"{call} OVER (PARTITION BY item ORDER BY id)")
    else:
        values = rows.selectExpr(call)
    values = values.toDF(*(f"v{n}" for n in range(len(values.columns))))
    sums = values.selectExpr(*(checksum(column.name, column.dataType) for column in values.schema))
    found = sums.collect()
    return None if re.fullmatch(_UNCOMPARED, name) else partial(answers.digest, found)


arguments, whole = by_name(_ARGUMENTS), by_name(_WHOLE)
calls = {name: ("", template.replace("NAME", name)) for name, template in whole.items()}
for family, listed in signatures().items():
    for name, parameters in listed.items():
        if name in whole:
            calls[name] = family, calls[name][1]
        elif not re.fullmatch(_UNTIMED, name):
            calls[name] = family, f"{name}({arguments.get(name) or from_signature(parameters)})"

run("", "", "hash(visitor, text, at, ints)")
report({name: partial(run, family, name, call) for name, (family, call) in calls.items()})
