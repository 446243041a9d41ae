"""Kinds of value, and the seeded tables that hold them."""

from dataclasses import dataclass, replace
from random import Random

ROWS = 16
# The rows from here on also hold extreme and malformed values.
FIRST_WILD_ROW = 8


@dataclass(frozen=True)
class Kind:
    type: str
    tame: list[str]
    wild: list[str]

    def literal(self, random: Random, wild: bool) -> str:
        value = random.choice(self.tame + self.wild * 2 if wild else self.tame)
        is_bare = self.type in ("STRING", "INT") and value != "-2147483648"
        return value if is_bare else f"CAST({value} AS {self.type})"

    def cell(self, random: Random, wild: bool) -> str:
        return (
            f"CAST(NULL AS {self.type})" if random.random() < 0.15 else self.literal(random, wild)
        )


def _bare(type_: str, tame: str, wild: str = "") -> Kind:
    return Kind(type_, tame.split("¦"), wild.split("¦") if wild else [])


def _text(tame: str, wild: str = "", type_: str = "STRING") -> Kind:
    def quoted(values: list[str]) -> list[str]:
        return ["'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'" for value in values]

    kind = _bare(type_, tame, wild)
    return Kind(type_, quoted(kind.tame), quoted(kind.wild))


_MOMENTS = (
    "2024-03-10 02:30:00¦2020-02-29 23:59:59.999999¦1999-12-31 12:00:00.5¦2024-11-03 01:30:00"
)
_FAR_MOMENTS = (
    "1970-01-01 00:00:00¦1969-12-31 23:59:59.000001¦9999-12-30 23:59:59¦1900-01-01 00:00:01"
)
_JSON = '{"a":1,"b":{"c":[1,2,{"d":"x"}]}}¦{"a":2.50,"b":null}¦[1,"x",true]¦{"a":"é\\n"}¦{}'

KINDS = {
    "bool": _bare("BOOLEAN", "true¦false"),
    "byte": _bare("TINYINT", "0¦1¦-3¦7¦20", "127¦-128"),
    "short": _bare("SMALLINT", "0¦2¦-45¦300", "32767¦-32768"),
    "int": _bare("INT", "0¦1¦2¦3¦-1¦-7¦12¦100¦2024", "2147483647¦-2147483648¦65536"),
    "small": _bare("INT", "1¦2¦3¦4", "0¦-1¦-2¦9¦30"),
    "long": _bare("BIGINT", "0¦1¦5¦-9¦86400¦1700000000", "9223372036854775807¦-9223372036854775808¦4294967296"),
    "float": _text("0.5¦1¦-2.25¦100.125¦3", "NaN¦Infinity¦-0.0¦3.4028235E38¦1E-10¦0.1", "FLOAT"),
    "double": _text("0¦0.5¦1¦-2.5¦1.005¦12345.678¦2", "NaN¦Infinity¦-Infinity¦-0.0¦1.7976931348623157E308¦1E-300¦1E7", "DOUBLE"),
    "money": _bare("DECIMAL(10,2)", "0¦1.5¦-2.25¦99.99¦3¦0.05", "99999999.99¦-99999999.99"),
    "wide": _bare("DECIMAL(38,10)", "0¦1.5¦-0.0000000005¦123456.789", "9999999999999999999999999999.9999999999¦-1234567890123456789.5"),
    "string": _text("a¦abc¦Hello World¦a,b,c¦ab ab¦b¦Spark SQL", "¦ ¦  pad  ¦héllo¦日本語¦straße¦a😀b¦it's¦50%_\\¦A1-b2"),
    "digits": _text("1¦42¦-7¦0¦100", " 5 ¦1.5¦1e3¦+3¦abc¦¦2147483648¦NaN¦true¦9223372036854775808"),
    "binary": _bare("BINARY", "X'61'¦X'414243'¦X'537061726B'", "X''¦X'00FF'¦X'C3A9'¦X'80'"),
    "date": _text("2024-02-29¦2020-01-31¦1999-12-31¦2023-07-04¦2021-01-03", "1970-01-01¦1900-03-01¦9999-12-31¦1600-01-01", "DATE"),
    "timestamp": _text(_MOMENTS, _FAR_MOMENTS, "TIMESTAMP"),
    "ntz": _text(_MOMENTS, _FAR_MOMENTS, "TIMESTAMP_NTZ"),
    "months": _text("1-2¦0-1¦-2-0¦0-0", "100-11", "INTERVAL YEAR TO MONTH"),
    "span": _text("1 02:03:04.5¦0 00:00:01¦-3 00:00:00¦0 12:00:00", "0 00:00:00¦40000 23:59:59.999999", "INTERVAL DAY TO SECOND"),
    "ints": _bare("ARRAY<INT>", "array(1, 2, 3)¦array(3, 1, 1, 2)¦array(7)¦array(2, -1)", "array()¦array(NULL)¦array(1, NULL, 1, NULL)"),
    "strings": _bare("ARRAY<STRING>", "array('a', 'b')¦array('b', 'c', 'a')¦array('abc')", "array()¦array('', NULL, 'é', '')"),
    "doubles": _bare("ARRAY<DOUBLE>", "array(1.5, 2)¦array(0.5, -2.5, 1)", "array(double('NaN'), 1, double('NaN'))¦array(NULL, 0)"),
    "floats": _bare("ARRAY<FLOAT>", "array(1, 2)¦array(0.5, -4)¦array(3, 4)", "array(0, 0)¦array(1, NULL)"),
    "nested": _bare("ARRAY<ARRAY<INT>>", "array(array(1), array(2, 3))¦array(array(4))", "array()¦array(array(), NULL)"),
    "map": _bare("MAP<STRING,INT>", "map('a', 1)¦map('b', 2, 'c', 3)¦map('abc', -1, 'a', 5)", "map()¦map('', NULL)"),
    "pair": _bare("STRUCT<a:INT,b:STRING>", "struct(1, 'x')¦struct(2, 'a,b')¦struct(1, 'a')", "struct(NULL, '')¦struct(0, NULL)"),
    "pairs": _bare("ARRAY<STRUCT<a:INT,b:STRING>>", "array(struct(1, 'x'), struct(2, 'y'))¦array(struct(3, 'z'))", "array()¦array(struct(1, NULL), NULL)"),
    "dated": _text("2024-02-29¦2020-01-31 10:20:30¦1999-12-31T23:59:59.5¦2023-07-04", "2020-1¦2023-02-30¦20200105¦ 2020-01-02 ¦2020-01-02 03:04:05+05:30¦x¦"),
    "zone": _text("UTC¦America/New_York¦Asia/Kolkata¦+03:00¦Europe/Berlin", "PST¦GMT+1"),
    "regex": _text("a¦(a)(b)?¦([a-z]+)¦(\\w+) (\\w+)¦(b|c)¦(l+)", "()¦(\\s*)¦(?i)(H)¦^(.)¦(.)$¦(\\d)¦(a(?=b))"),
    "like": _text("a%¦%b%¦_¦%¦a_c", "¦50\\%%¦%\\_%¦H%"),
    "json": _text(_JSON, '{"a":¦¦null¦12¦{"a":12345678901234567890}¦{"a":1e2,"b":[]}¦"x"'),
    "document": _text(_JSON, 'null¦12¦{"a":12345678901234567890}¦{"a":1e2,"b":[]}¦"x"'),
    "path": _text("$.a¦$.b¦$.b.c[2].d¦$[0]¦$.b.c", "$¦$['a']¦$.z"),
    "xml": _text("<a><b>1</b><b>2</b><c>x</c></a>¦<a><b>2.5</b></a>¦<a k='v'><c>é</c></a>", "<a/>"),
    "csv": _text('1,a¦2,"x,y"¦3,', "¦x,y¦1¦1,a,b"),
    "url": _text("https://u:p@a.example:80/x/y?q=1&r=a%20b#f¦http://a.example¦ftp://b.example/z", "a b¦/only/path?q=2"),
}  # fmt: skip

# For joins and groups, whose keys must repeat.
NARROW = {
    "k": _bare("INT", "1¦2¦3¦4"),
    "g": _text("a¦b¦c¦"),
    "v": _bare("BIGINT", "0¦1¦5¦-9¦100¦2147483647"),
    "m": _bare("DECIMAL(10,2)", "0¦1.5¦-2.25¦99.99¦3"),
    "x": _text("0¦0.5¦1¦-2.5¦NaN¦-0.0¦Infinity", type_="DOUBLE"),
    "d": KINDS["date"],
    "a": _bare("ARRAY<INT>", "array(1, 2)¦array()¦array(3, NULL)¦array(1, 2)¦array(4)"),
}

_WORDS = _text("a¦ab¦ab ¦é¦")
_WORD_LISTS = _bare("ARRAY<STRING>", "array('a')¦array('a ')¦array('a', NULL)¦array('ab', 'b')")
_REORDERED = "map('a', 1, 'b', 2)¦map('b', 2, 'a', 1)¦map('b', 1, 'a', 2)¦map('b', 2)¦map()"
# For a table of files, each with the type that the table declares.
STORED = {
    "c": ("CHAR(3)", _WORDS),
    "e": ("CHAR(5)", _WORDS),
    "w": ("VARCHAR(3)", _WORDS),
    "g": ("STRING", _WORDS),
    "l": ("ARRAY<CHAR(2)>", _WORD_LISTS),
    "n": ("ARRAY<CHAR(4)>", _WORD_LISTS),
    "z": ("MAP<STRING,INT>", _bare("MAP<STRING,INT>", _REORDERED)),
}


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[str]
    # The columns' types, if the rows are to be read from files.
    declared: list[str] | None = None


def tables(random: Random) -> dict[str, Table]:
    """`t` has two columns of each kind, such as `int1` and `int2`."""

    def table(kinds: dict[str, Kind], rows: int) -> Table:
        cells = (
            [str(row), *(kind.cell(random, row >= FIRST_WILD_ROW) for kind in kinds.values())]
            for row in range(rows)
        )
        return Table(["id", *kinds], [f"({', '.join(row)})" for row in cells])

    wide = {f"{name}{number}": kind for name, kind in KINDS.items() for number in (1, 2)}
    views = {"t": table(wide, ROWS), "r": table(NARROW, 14), "s": table(NARROW, 9)}
    stored = table({name: kind for name, (_, kind) in STORED.items()}, 12)
    declared = ["INT", *(spelt for spelt, _ in STORED.values())]
    return views | {"h": replace(stored, declared=declared)}
