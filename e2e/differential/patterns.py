"""Seeded queries with Java's regular expressions and date patterns, drawn from their grammars."""

from collections.abc import Iterator
from random import Random

from .queries import Query

SUBJECT = "patterns"
# The one construct among those drawn that is refused by name.
REFUSAL = "does not support reading the optional group"

_LETTERS = "aaabbbABc1_ -.éÉßſİı٣я中\u0301\u200d²\u00a0\t\x0b\r\n\n\x85\u2028"
_CHARACTERS = (
    r"a a a b b A B c 1 _ - é É s k i \. \- \  \t \n \r \x61 \x{e9} \u0042 \0141 \cJ \e ] }"
)
_ESCAPES = r"\d \D \w \W \s \S \h \H \v \V"
_PROPERTIES = """L Lu Ll IsL IsLu Mn M N Nd P Z C Cc LD L1 all ASCII Alpha Alnum Blank Cntrl Digit
    Graph Lower Print Punct Space Upper XDigit IsAlphabetic IsLetter IsLowercase IsUppercase IsDigit
    IsWhite_Space IsPunctuation IsHex_Digit IsIdeographic IsAssigned IsWord IsAlpha IsGraph IsLatin
    IsCyrillic IsHan IsCommon sc=Latn script=Arabic InBasicLatin InLatin-1Supplement InCyrillic
    InCombiningDiacriticalMarks blk=CJK_Unified_Ideographs gc=Ll javaLowerCase javaUpperCase
    javaWhitespace javaSpaceChar javaLetterOrDigit javaDigit javaISOControl javaMirrored
    javaJavaIdentifierStart javaJavaIdentifierPart javaUnicodeIdentifierPart"""
_RANGES = r"a-c A-Z 0-9 Z-a à-ÿ \x00-\x20 \u0400-\u04FF"
_ANCHORS = r"^ ^ $ $ \A \z \Z \b \b \B"
_FLAGS = "i i m m s d u iu U iU x md -i"
_COUNTS = "? * + ? * + {2} {0,2} {1,} {1,3} {0}"
_MALFORMED = r"( ) [ a{ a{,2} a{2,1} * a** \ \y \0 \x1 \p{Nope} [b-a] (?<1>a) (?P<n>a) (?#) \k<z>"
_REPLACEMENTS = ["<$0>", "<$0>", "<$1>", "$10", "${n1}", "", r"\$\\", "$"]

_ZONES = """UTC GMT Z +05:30 GMT-3 EST PST America/New_York America/St_Johns Europe/London
    Europe/Dublin Europe/Amsterdam Asia/Kolkata Australia/Lord_Howe America/Sao_Paulo"""
_ZONE_TEXTS = """Z z UTC utc GMT UT +01 +0130 +01:30 -013015 -01:30:15 +1 +19:00 -00:00 GMT+1
    GMT+01:30 UTC-08:00 EDT est PST CET CEST JST AEST ET XYZ Europe/Paris asia/tokyo Etc/GMT+5
    Pacific_Standard_Time Central_European_Summer_Time"""
_ZONE_FIELDS = "z zzz zzzz v vvvv VV O OOOO X XX XXX XXXX XXXXX x xx xxx xxxx xxxxx Z ZZZZ ZZZZZ"
# Each unit's fields, and texts that some of them read.
_UNITS = [
    ("yyyy yyyy yyyy y yy yyy yyyyy", "2025 2025 2024 2101 1850 25 0001 -0044 +12345 12345"),
    ("MM MM M MMM MMMM LL LLL", "07 07 02 11 7 13 Jul JULY feb May"),
    ("dd dd d", "04 04 29 31 4 00"),
    ("HH HH H hh h kk K", "21 01 01 12 00 24 9"),
    ("mm mm m", "10 10 59 5 60"),
    ("ss ss s", "07 07 59 7 60"),
    ("S SSS SSSSSS SSSSSSSSS", "1 123 123456 123456789"),
]
_EXTRA_UNITS = [("a", "AM pm"), ("D DD DDD", "185 060 60 366"), ("G GGGG", "AD bc Anno_Domini")]
_PRINTED_ONLY = "E EEEE F Q QQQ qqqq g '' 'o''clock' '''' [ ] aa ddd MMMMM Y n b # V OO '"
_TIMES = """2025-07-04T21:10:07.123456 2024-02-29T00:00:00 2024-11-03T06:30:00 1969-12-31T23:59:59.9
    2101-07-01T12:00:00 2400-03-12T12:00:00 9999-11-07T05:59:59 1880-01-01T12:00:00 0001-01-01
    -0044-03-15T12:00:00 +12345-06-01T00:00:00"""


def _one_of(choices: str, random: Random) -> str:
    return random.choice(choices.replace("\\  ", "\\\0 ").split()).replace("\0", " ")


def _quoted(text: str) -> str:
    escaped = (c if " " <= c <= "~" and c not in "\\'$" else f"\\u{ord(c):04x}" for c in text)
    return f"'{''.join(escaped)}'"


class _Expression:
    """One regular expression."""

    def __init__(self, random: Random) -> None:
        self._random, self.groups = random, 0
        self.text = (f"(?{self._pick(_FLAGS)})" if random.random() < 0.4 else "") + self._choice(2)
        if random.random() < 0.04:
            self.text = random.choice([self.text + "|", ""]) + self._pick(_MALFORMED)

    def _pick(self, choices: str) -> str:
        return _one_of(choices, self._random)

    def _choice(self, depth: int) -> str:
        lengths = [self._random.randint(1, 3) for _ in range(self._random.choice([1, 1, 1, 2]))]
        return "|".join("".join(self._term(depth) for _ in range(length)) for length in lengths)

    def _term(self, depth: int) -> str:
        random, draw = self._random, self._random.random()
        if draw < 0.15:
            return self._pick(_ANCHORS)
        if draw < 0.18:
            return random.choice([f"(?{self._pick(_FLAGS)})", r"\Qa.\E", r"\G"])
        if draw < 0.23:
            behind = "|".join(self._set() + random.choice(["", "?", "{1,2}", "b"]) for _ in "ab")
            return f"(?<{random.choice('=!')}{random.choice([behind, self._set()])})"
        if draw < 0.26 and self.groups:
            return random.choice([r"\1", r"\k<n1>", r"\2"])
        if draw < 0.5 and depth:
            opening = self._pick(f"( ( ( (?: (?: (?> (?= (?! (?{self._pick(_FLAGS)}:")
            if opening == "(":
                self.groups += 1
                opening = random.choice(["(", f"(?<n{self.groups}>"])
            atom = f"{opening}{self._choice(depth - 1)})"
        else:
            atom = r"\R" if draw > 0.97 else self._set()
        greed = random.choice(["", "", "", "?", "+"])
        return atom + (self._pick(_COUNTS) + greed if random.random() < 0.45 else "")

    def _set(self) -> str:
        draw = self._random.randrange(4)
        return self._member() if draw < 2 else self._class() if draw == 2 else "."

    def _member(self) -> str:
        named = f"\\{self._random.choice('ppP')}{{{self._pick(_PROPERTIES)}}}"
        return self._random.choice([self._pick(_CHARACTERS)] * 3 + [self._pick(_ESCAPES), named])

    def _class(self, depth: int = 1) -> str:
        random = self._random
        members = (random.choice([self._member(), self._pick(_RANGES)]) for _ in range(3))
        inside = "".join(m for m in members if m not in "-]") or "a"
        if depth and random.random() < 0.3:
            inside += random.choice(["", "&&"]) + self._class(depth - 1)
        return f"[{random.choice(['', '', '^'])}{inside}]"


def _regular_expression(random: Random) -> Query:
    expression = _Expression(random)
    pattern, group = _quoted(expression.text), random.randint(0, expression.groups)
    replacement = random.choice(_REPLACEMENTS if expression.groups else _REPLACEMENTS[:2])
    calls = [
        f"s RLIKE {pattern}",
        f"regexp_extract_all(s, {pattern}, {group})",
        f"regexp_replace(s, {pattern}, {_quoted(replacement)})",
        random.choice(["split", "regexp_count", "regexp_instr", "regexp_substr"])
        + f"(s, {pattern})",
    ]
    alphabets = ["ab", "abAB 1", "ab\r\n", "ab \n", _LETTERS, _LETTERS, _LETTERS, _LETTERS]
    texts = ["".join(random.choices(letters, k=random.randint(0, 7))) for letters in alphabets]
    return Query(_over(calls, texts), SUBJECT, True, "UTC")


def _date_pattern(random: Random) -> Query:
    units = _UNITS[random.choice([0, 0, 0, 1, 3]) :][: random.randint(1, 7)]
    units += [unit for unit in _EXTRA_UNITS if random.random() < 0.15]
    if random.random() < 0.5:
        units = [*units[: random.choice([0, 5])], (_ZONE_FIELDS, _ZONE_TEXTS)]
    marks = [random.choice(["", "-", " ", ":", "T"]) for _ in units]
    parts = [
        m.replace("T", "'T'") + _one_of(f, random) for m, (f, _) in zip(marks, units, strict=True)
    ]
    if random.random() < 0.2:
        parts[-1] = f"[{parts[-1]}]"
    pattern, zone = "".join(parts), _one_of(_ZONES, random)
    if random.random() < 0.5:
        texts = [
            "".join(
                mark + _one_of(samples, random).replace("_", " ")
                for mark, (_, samples) in zip(marks, units, strict=True)
            )
            for _ in range(12)
        ]
        call = f"try_to_timestamp(s, {_quoted(pattern)})"
        return Query(_over([call], texts), SUBJECT, True, zone)
    printed = f"date_format(timestamp(s), {_quoted(pattern)})"
    other = f"date_format(timestamp(s), {_quoted(pattern + ' ' + _one_of(_PRINTED_ONLY, random))})"
    calls = [other, f"unix_micros(try_to_timestamp({printed}, {_quoted(pattern)}))"]
    return Query(_over(calls, _TIMES.split()), SUBJECT, True, zone)


def _over(calls: list[str], texts: list[str]) -> str:
    columns = ", ".join(f"{call} AS c{place}" for place, call in enumerate(calls))
    rows = ", ".join(f"({place}, {_quoted(text)})" for place, text in enumerate(texts))
    return f"SELECT id, s, {columns} FROM VALUES {rows} AS texts(id, s)"


def generate(random: Random) -> Iterator[Query]:
    """Two regular expressions for each date pattern."""
    while True:
        yield from (_regular_expression(random), _regular_expression(random), _date_pattern(random))
