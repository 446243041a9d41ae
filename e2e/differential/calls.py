"""Templates of calls. `{kind}` is a column or a literal, `{!kind}` a literal and `<a|b>` a choice.

SQL's own `<`, `>` and `|` are written `‹`, `›` and `¦`. A function that is not listed here gets its template from its signature in docs/functions.md.
"""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/functions.md"

GROUPS = {
    "integral": "byte short int long",
    "numeric": "byte short int long float double money wide",
    "exact": "byte short int long money wide",
    "interval": "months span",
    "moment": "timestamp ntz",
    "array": "ints strings doubles nested pairs",
    "printable": "bool byte short int long float double money wide string digits date timestamp ntz months span",
    "atom": "bool byte short int long float double money wide string digits binary date timestamp ntz months span",
    "ordered": "bool int long float double money string binary date timestamp months span ints pair",
    "any": "bool int long double money string binary date timestamp ntz span ints strings map pair",
}
# What stands for each class of parameter.
_CLASSES = {
    "any timestamp": "moment", "array of array": "nested", "array of float": "floats", "array of string": "strings",
    "array of struct": "pairs", "array or map": "<ints|strings|map>", "int or bigint": "<integral|integral|digits>", "bigint": "<long|int|small>", "boolean": "bool",
    "date": "<date|date|date|timestamp|dated>", "double": "<double|double|numeric|digits>", "int": "<small|small|int>",
    "numeric or interval": "<numeric|numeric|interval>", "only date": "<date|date|moment>", "only timestamp": "<moment|moment|date>", "ordered array": "array", "seconds": "<small|money>",
    "string or binary": "string", "string": "<string|string|string|string|digits>", "struct": "pair",
    "timestamp": "<timestamp|timestamp|ntz|date>", "binary": "<binary|string>",
}  # fmt: skip

_TYPES = "<BOOLEAN|TINYINT|SMALLINT|INT|BIGINT|FLOAT|DOUBLE|DECIMAL(5,1)|DECIMAL(38,18)|STRING|BINARY|DATE|TIMESTAMP|TIMESTAMP_NTZ>"
_PATTERN = "<'yyyy-MM-dd'|'yyyy-MM-dd HH:mm:ss'|'dd MMM yy, h:mm a'|'EEEE D Q'|'HH:mm:ss.SSS XXX'>"
_PARSED = "<'yyyy-MM-dd'|'yyyy-MM-dd HH:mm:ss'|'yyyy-M'>"
_UNIT = "<YEAR|QUARTER|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND>"
_FIELD = "<YEAR|YEAROFWEEK|QUARTER|MONTH|WEEK|DAY|DOW|DOW_ISO|DOY|HOUR|MINUTE|SECOND>"
_NUMBER = "<'999'|'S999.99'|'000,000.0'|'$99.9MI'|'9999PR'>"
_KEY = "'0123456789abcdef'"
_VARIANT = "parse_json({document})"
_LIKE_KINDS = "<{int}, {int}|{numeric}, {numeric}|{string}, {string}|{date}, {moment}|{ints}, {ints}|{pair}, {pair}|{digits}, {int}>"
_ELEMENT = (
    "<{ints}, {small}|{strings}, {string}|{doubles}, {double}|{nested}, {ints}|{pairs}, {pair}>"
)
_ARRAYS = (
    "<{ints}, {ints}|{strings}, {strings}|{doubles}, {doubles}|{pairs}, {pairs}|{ints}, {doubles}>"
)
_CLOCK = "<2024|1999>, {small}, {small}, {small}, {small}, <{small}|{money}>"

OPERATORS = [
    "{numeric} <+|-|*|/|%> {numeric}", "{numeric} <+|-|*|/|%> {numeric}", "{exact} div {exact}", "<-|+>(<{int}|{long}|{byte}|{double}|{money}>)",
    "{digits} <+|-|*|/> {numeric}", "{integral} <&|^> {integral}", "{integral} ¦ {integral}", "~({integral})",
    "{integral} <‹‹|››|›››> {small}", "{string} ¦¦ {atom}", "{ints} ¦¦ {ints}",
    "{numeric} <=|!=|‹|‹=|›|›=|‹=›> {numeric}", "{atom} <=|‹|‹=›> {atom}", "{string} <=|‹|›=> {string}",
    "{ints} <=|‹|‹=›> {ints}", "{pair} <=|‹|›> {pair}", "{moment} <=|‹|›> <{date}|{moment}|{dated}>",
    "{bool} <AND|OR> {bool}", "NOT {bool}", "{bool} IS <|NOT> <TRUE|FALSE|UNKNOWN AS test>", "{any} IS <|NOT> NULL",
    "{numeric} IS <|NOT> DISTINCT FROM {numeric}", "{numeric} <|NOT> BETWEEN {numeric} AND {numeric}",
    "{numeric} <|NOT> IN ({numeric}, {!int}, <NULL|1>)", "{string} IN ({string}, {!string})",
    "{string} <|NOT> <LIKE|ILIKE> {like}", "{string} RLIKE {regex}", "{string} LIKE <ANY|ALL> ({!like}, {!like})",
    "CASE WHEN {bool} THEN {numeric} <|ELSE {numeric}> END", "CASE {small} WHEN 1 THEN {string} WHEN 2 THEN {string} END",
    f"<CAST|TRY_CAST>({{atom}} AS {_TYPES})", f"<CAST|TRY_CAST>({{atom}} AS {_TYPES})", f"<CAST|TRY_CAST>(<{{digits}}|{{dated}}> AS {_TYPES})",
    "CAST({any} AS STRING)", "CAST({array} AS <STRING|ARRAY‹STRING›>)", "CAST({pair} AS STRUCT‹x:DOUBLE,y:BINARY›)",
    "<{date}|{moment}> <+|-> {interval}", "<{date}|{moment}> - <{date}|{moment}>", "{date} <+|-> {small}",
    "{months} <+|-> {months}", "{span} <+|-|/> {span}", "{interval} <*|/> <{small}|{money}|{double}>",
    "{array}[{small}]", "{map}[{string}]", "({pair}).<a|b>", "pairs1.a",
]  # fmt: skip

# Several names may share their arguments.
_ARGUMENTS = {
    "coalesce ifnull nvl nullif equal_null greatest least": _LIKE_KINDS,
    "if nvl2": "{bool}, " + _LIKE_KINDS,
    "assert_true": "<{small} › -2|{bool}><|, 'no'>",
    "mod pmod try_add try_subtract try_multiply try_divide try_mod": "{numeric}, {numeric}",
    "round bround": "{numeric}<|, {!small}>",
    "ceil ceiling floor": "{numeric}<|, {!small}>",
    "bit_count": "<{integral}|{bool}>",
    "hex": "<{long}|{string}|{binary}>",
    "conv": "{digits}, <10|16|2>, <2|16|36|-10>",
    "width_bucket": "<{double}, {double}, {double}|{money}, 0, 10|{span}, {span}, {span}>, {small}",
    "levenshtein": "{string}, {string}<|, {!small}>",
    "try_make_interval": "{small}<|, {int}, {small}|, 1, 2, 3, {small}, {int}, {money}>",
    "repeat": "{string}, {small}",
    "space": "{small}",
    "lpad rpad": "<{string}, {small}|{string}, {small}, {string}|{binary}, {small}, {binary}>",
    "concat": "<{string}, {atom}|{binary}, {binary}|{ints}, {ints}|{strings}>",
    "concat_ws": "{string}, <{string}|{strings}|{int}>, <{string}|{strings}>",
    "elt": "{small}, {string}, {atom}",
    "reverse": "<{string}|{array}|{binary}|{int}>",
    "format_number": "{numeric}, <{small}|'#,##0.00'>",
    # Spark prints a binary's address in the JVM.
    "format_string printf": "<'%s and %5d', {printable}, {int}|'%.2f', {double}|'%-6s¦%08.3f', {string}, {double}|'%x', {long}>",
    "mask": "{string}<|, 'Q'|, 'Q', NULL, 'd', 'o'>",
    "collate": "{string}, 'UTF8_BINARY'",
    "sentences": "{string}",
    "regexp regexp_like rlike regexp_substr regexp_instr": "{string}, {regex}",
    # Java finds an empty match inside a character that takes two UTF-16 units, and breaks it.
    "regexp_count": "replace({string}, '😀'), {regex}",
    "regexp_extract regexp_extract_all": "replace({string}, '😀'), {regex}<|, 0|, {small}>",
    "regexp_replace": "replace({string}, '😀'), {regex}, <'-'|'[$0]'|''><|, 2>",
    "split": "replace({string}, '😀'), <{regex}|','|''><|, {small}>",
    "str_to_map": "<{string}|'a:1,b:2'><|, ' '|, ',', 'b'>",
    "encode": "{string}, <'UTF-8'|'UTF-16'|'UTF-16LE'|'ISO-8859-1'|'US-ASCII'>",
    "decode": "<{binary}, 'UTF-8'|{binary}, 'ISO-8859-1'|{small}, 1, {string}, 2, {string}, 'other'>",
    "to_binary try_to_binary": "<{digits}|{string}, 'utf-8'|{digits}, 'hex'|base64({binary}), 'base64'>",
    "unbase64": "base64({binary})",
    "from_base32": "to_base32({binary})",
    "make_valid_utf8 is_valid_utf8 validate_utf8 try_validate_utf8": "{string}",
    "parse_url try_parse_url": "{url}, <'HOST'|'PATH'|'QUERY'|'REF'|'PROTOCOL'|'FILE'|'AUTHORITY'|'USERINFO'|'QUERY', 'q'>",
    "sha2": "{binary}, <0|224|256|384|512|7>",
    "hmac": "{binary}, {string}<|, 'SHA-1'|, 'MD5'>",
    "aes_encrypt": "{binary}, " + _KEY + ", <'ECB'|'CBC', 'PKCS', X'00000000000000000000000000000001'>",
    "aes_decrypt try_aes_decrypt": f"aes_encrypt({{binary}}, {_KEY}), {_KEY}",
    "hash xxhash64": "<{atom}|{array}|{pair}><|, {atom}>",
    "to_number try_to_number": "{digits}, " + _NUMBER,
    "bigint binary boolean date decimal double float int smallint string timestamp tinyint": "{atom}",
    "date_format": "<{moment}|{date}>, <'yyyy-MM-dd HH:mm:ss.SSSSSS'|'dd MMM yy, h:mm a'|'EEEE D Q'>",
    "from_unixtime": "<{int}|{short}><|, " + _PATTERN + ">",
    "to_date to_timestamp to_timestamp_ltz to_timestamp_ntz try_to_date try_to_timestamp to_unix_timestamp unix_timestamp":
        "<{dated}|{dated}, " + _PARSED + "|{moment}|{date}>",
    "date_part datepart": f"'{_FIELD}', <{{moment}}|{{date}}>",
    "extract": f"<{_FIELD} FROM {{moment}}|<YEAR|MONTH> FROM {{months}}|<DAY|HOUR|SECOND> FROM {{span}}>",
    "date_trunc": f"'{_UNIT}', {{moment}}",
    "trunc": f"{{date}}, '{_UNIT}'",
    "timestampadd": _UNIT + ", {small}, {moment}",
    "timestampdiff": _UNIT + ", {moment}, {moment}",
    "add_months date_add date_sub dateadd": "{date}, <{small}|{short}>",
    "date_from_unix_date": "{short}",
    "timestamp_micros timestamp_millis timestamp_seconds": "<{int}|{short}>",
    "next_day": "{date}, <'Mon'|'TU'|'friday'|'x'>",
    "from_utc_timestamp to_utc_timestamp": "{timestamp}, {zone}",
    "convert_timezone": "<|{zone}, >{zone}, {ntz}",
    "make_date": "<2024|{short}>, {small}, {small}",
    "make_timestamp make_timestamp_ltz try_make_timestamp try_make_timestamp_ltz": _CLOCK + "<|, {zone}>",
    "make_timestamp_ntz try_make_timestamp_ntz": _CLOCK,
    "time_bucket": "<INTERVAL 15 MINUTES|INTERVAL 1 DAY|INTERVAL 3 MONTHS>, <{timestamp}|{ntz}, {!ntz}>",
    "array": _LIKE_KINDS,
    "array_append array_prepend array_contains array_position array_remove": _ELEMENT,
    "array_except array_intersect array_union arrays_overlap": _ARRAYS,
    "array_insert": "<{ints}, {small}, {int}|{strings}, {small}, {string}>",
    "array_repeat": "{any}, {small}",
    "sort_array": "{array}<|, false>",
    "element_at try_element_at": "<{array}, {small}|{map}, {string}>",
    "sequence": "<{small}, {small}|{small}, {small}, {small}|{date}, {date}, INTERVAL 50 YEARS>",
    "named_struct": "'x', {any}, 'y', {any}",
    "map": "<{string}, {any}|{small}, {int}, {small}, {long}>",
    "map_concat": "{map}, {map}",
    "map_contains_key": "{map}, {string}",
    "map_from_arrays": "<{ints}|{strings}>, {array}",
    "aggregate reduce": "{ints}, <0|{small}>, (sum, x) -› sum + x<|, sum -› sum * 2>",
    "array_sort": "<{array}|{ints}, (x, y) -› CASE WHEN x ‹ y THEN 1 WHEN x › y THEN -1 WHEN x IS NULL AND y IS NOT NULL THEN 1 WHEN y IS NULL AND x IS NOT NULL THEN -1 ELSE 0 END>",
    "exists filter forall": "{ints}, x -› x › {small}",
    "transform": "<{ints}, x -› x + {small}|{strings}, (x, i) -› concat(x, i)|{nested}, x -› transform(x, y -› y * size(x))>",
    "zip_with": "{ints}, {strings}, (x, y) -› concat(x, y)",
    "map_filter": "{map}, (k, v) -› v › {small}",
    "map_zip_with": "{map}, {map}, (k, v, w) -› coalesce(v, w)",
    "transform_keys transform_values": "{map}, (k, v) -› concat(k, {string})",
    "from_json": "{json}, <'a INT, b STRING'|'a DOUBLE'|'MAP‹STRING,STRING›'|'ARRAY‹STRING›'|'b STRUCT‹c:ARRAY‹STRING››'>",
    "get_json_object": "{json}, <{path}|'$.b.c[*]'>",
    "json_array_length json_object_keys parse_json try_parse_json": "{json}",
    "schema_of_json": "{!document}",
    "to_json": "<{pair}|{map}|{array}|struct({atom})>",
    "from_csv": "{csv}, 'a INT, b STRING'",
    "schema_of_csv": "<'1,a'|'1.5,true,2020-01-02'>",
    "to_csv to_xml": "{pair}",
    "from_xml": "{xml}, <'b ARRAY‹DOUBLE›, c STRING'|'_k STRING'>",
    "schema_of_xml": "{!xml}",
    "xpath": "{xml}, <'a/b/text()'|'a/@k'>",
    "xpath_boolean xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string": "{xml}, <'a/b'|'sum(a/b)'|'a/c'>",
    "is_valid_variant is_variant_null schema_of_variant variant_strip_nulls": _VARIANT,
    "to_variant_object": "<{pair}|{map}|{ints}>",
    "variant_get try_variant_get": _VARIANT + ", {path}<|, 'int'|, 'string'|, 'double'>",
    "variant_delete": _VARIANT + ", <'$.a'|'$[0]'|'$.b.c'>",
    "variant_set try_variant_set variant_insert try_variant_insert variant_array_append try_variant_array_append":
        _VARIANT + ", <'$.a'|'$.z'|'$.b.c'|'$[1]'>, <{int}|{string}>",
    "vector_norm vector_normalize": "{floats}<|, 1F|, 2F>",
    "bitmap_count": "{binary}",
    "rand randn random": "{!small}",
    "randstr": "<3|10>, {!small}",
    "uniform": "<0|1.5>, <10|100>, {!small}",
    "shuffle": "{ints}, {!small}",
    # Aggregates
    "any_value first first_value last last_value": "{any}<|, true>",
    "approx_count_distinct": "{atom}",
    # Spark's summary loses its least value where the next is NaN.
    "approx_percentile percentile_approx": "<{int}|{date}|nanvl({double}, 0)>, <0.5|0.9|array(0, 0.25, 1)>",
    "percentile": "<{int}|{money}|{months}>, <0.5|0.9|array(0, 0.25, 1)>",
    "median": "<{int}|{money}|{span}>",
    "count": "<{any}|*|DISTINCT {ordered}|{int}, {string}>",
    "sum try_sum": "<|DISTINCT ><{exact}|{interval}|{double}>",
    # A mean adds longs as doubles, and what extremes leave of the others depends on their order.
    "avg try_avg mean": "<|DISTINCT ><{int}|{short}|{money}|{wide}|{interval}|{double}>",
    "corr covar_pop covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy": "<{short}|{small}>, <{small}|{byte}>",
    "kurtosis skewness std stddev stddev_pop stddev_samp var_pop var_samp variance": "<{short}|{small}|{byte}>",
    "max_by min_by": "{any}, id<|, 2>",
    "mode": "{atom}, true",
    "histogram_numeric": "{small}, 20",
    "bitmap_construct_agg": "abs({small})",
    "bitmap_and_agg bitmap_or_agg": "{binary}",
    "schema_of_variant_agg": _VARIANT,
    # Windows
    "lag lead": "<{any}|{int}, {!small}|{string}, 2, {string}>",
    "nth_value": "{any}, <1|3><|, true>",
    "ntile": "<1|3|20>",
    "counter_diff": "abs({small})",
}  # fmt: skip

# Calls that need more around them, for an order that is not promised or a value that changes.
_WHOLE = {
    "array_agg collect_list collect_set": "sort_array(NAME({ordered}))",
    "collect_union": "sort_array(NAME({ints}))",
    "listagg string_agg": "NAME(string1<|, '-'>) WITHIN GROUP (ORDER BY string1<| DESC>)",
    "percentile_cont percentile_disc": "NAME(<0.3|0.5|1>) WITHIN GROUP (ORDER BY <int1|money1><| DESC>)",
    "curdate current_date current_timestamp localtimestamp now": "NAME() › {date}",
    "monotonically_increasing_id spark_partition_id": "NAME() ›= 0",
    # Spark names these by the function that it rewrites them to.
    "to_char to_varchar": f"NAME(<{{money}}, {_NUMBER}|{{timestamp}}, {_PATTERN}|{{binary}}, 'hex'>) AS printed",
    # Spark rounds a negated decimal to 34 digits.
    "negative abs": "<{int}|{long}|{byte}|{short}|{float}|{double}|{money}|{interval}>",
    "uuid": "length(NAME())",
    "window session_window window_time": "",
    # Spark has these for DataFrames alone.
    "product unwrap_udt": "",
}  # fmt: skip


def by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: template for names, template in table.items() for name in names.split()}


def _from_signature(parameters: str) -> str:
    template = ""
    for place, parameter in reversed(
        list(enumerate(filter(None, re.split(r", (?![^']*'$)", parameters))))
    ):
        name = parameter.split(" = ")[0].rstrip("?.")
        kinds = re.sub(r"\w+", r"{\g<0>}", _CLASSES.get(name, name))
        template = (", " if place else "") + kinds + template
        if name != parameter and (place or " = " in parameter):
            template = f"<|{template}>"
    return template


def signatures() -> dict[str, dict[str, str]]:
    """Each family's functions with their parameters."""
    families = re.findall(r"^### (.*)\n\n(.*)", PAGE.read_text(), re.MULTILINE)
    return {family: dict(re.findall(r"`(\w+)\((.*?)\)`", listed)) for family, listed in families}


def functions() -> dict[str, dict[str, str]]:
    """Each family's functions with their templates. An empty one is left to the queries of relations."""
    arguments, whole = by_name(_ARGUMENTS), by_name(_WHOLE)
    return {
        family: {
            name: whole[name].replace("NAME", name)
            if name in whole
            else f"{name}({arguments.get(name) or _from_signature(parameters)})"
            for name, parameters in listed.items()
        }
        for family, listed in signatures().items()
    }
