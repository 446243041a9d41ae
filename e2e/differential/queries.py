"""Fills templates into the seeded queries of one run."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import cycle
from random import Random

from . import calls, combinations, relations
from .values import FIRST_WILD_ROW, KINDS, ROWS

ZONES = ["UTC", "America/New_York"]
_SYMBOLS = str.maketrans("‹›¦", "<>|")
_PARTS = relations.PARTS | combinations.PARTS
_ORDER_MATTERS = ("any_value", "first", "last")


@dataclass(frozen=True)
class Query:
    text: str
    # The function, or else the kind of query.
    subject: str
    ansi: bool
    zone: str


def _chosen(template: str, random: Random) -> str:
    """Makes each choice, innermost first, and puts in each part."""
    while True:
        template, choices = re.subn(
            r"<([^<>]*)>", lambda match: random.choice(match[1].split("|")), template
        )
        if not choices:
            template, parts = re.subn(
                r"\[([a-z]+)\]", lambda match: _PARTS.get(match[1], match[0]), template
            )
            if not parts or "<" not in template:
                return template.translate(_SYMBOLS)


def _filled(template: str, random: Random, wild: bool) -> str:
    def value(place: re.Match[str]) -> str:
        kind = random.choice(calls.GROUPS.get(place[2], place[2]).split())
        if place[1] or random.random() < 0.15:
            return KINDS[kind].literal(random, wild)
        return f"{kind}{random.choice('12')}"

    return re.sub(r"\{(!?)([a-z]+)\}", value, _chosen(template, random))


def _over_t(family: str, name: str, template: str, random: Random) -> str:
    wild = random.random() < 0.5
    some = ", ".join(map(str, random.sample(range(FIRST_WILD_ROW, ROWS), 2)))
    rows = (
        random.choice(["t", f"t WHERE id IN ({some})"])
        if wild
        else f"t WHERE id < {FIRST_WILD_ROW}"
    )
    call = _filled(template, random, wild)
    if family == "Windows" or (name.startswith(_ORDER_MATTERS) and family == "Aggregates"):
        partition = random.choice(["", "PARTITION BY bool1 "])
        return f"SELECT id, {call} OVER ({partition}ORDER BY id) FROM {rows}"
    if family == "Aggregates":
        return random.choice(
            [f"SELECT {call} FROM {rows}", f"SELECT bool1, {call} FROM {rows} GROUP BY 1"]
        )
    if family.startswith("Random"):
        seeded = _filled(template.replace("{ints}", "{!ints}"), random, wild)
        return f"SELECT id, {seeded} FROM range(0, 9, 1, 3)"
    return f"SELECT id, {call} FROM {rows}"


def generate(random: Random, subjects: Collection[str] = ()) -> Iterator[Query]:
    """Each round has every function, operator and kind of query, or those among the `subjects`."""
    listed = [
        (family, *function)
        for family, all_ in calls.functions().items()
        for function in all_.items()
        if function[1]
    ]
    listed += [("Operators", "operator", template) for template in calls.OPERATORS * 3]
    listed += [("Relations", "relation", template) for template in relations.QUERIES * 3]
    for subject, templates in combinations.QUERIES.items():
        listed += [("Relations", subject, template) for template in templates * 3]
    if unknown := set(subjects) - {subject for _, subject, _ in listed}:
        raise ValueError(f"No query has the subject {', '.join(sorted(unknown))}.")
    listed = [entry for entry in listed if not subjects or entry[1] in subjects]
    random.shuffle(listed)
    for family, name, template in cycle(listed):
        is_whole = family == "Relations"
        text = _chosen(template, random) if is_whole else _over_t(family, name, template, random)
        yield Query(text, name, random.random() < 0.6, random.choice(ZONES))
