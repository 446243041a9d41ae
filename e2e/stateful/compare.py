"""Finds the first step of a sequence after which Firesteel differs from what is expected."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .application import Ended
from .engines import Answer, Engine, digest, sparks_answers
from .hints import FROM_ITSELF
from .world import UNREAD

# Where Firesteel may succeed although Spark refuses: Spark's condition, and a pattern of the step.
# Only the error is waived. The rows and files after the step must still be Spark's.
ACCEPTED = [
    # Old files go only after the new ones are written, so a query may read what it replaces.
    ("UNSUPPORTED_OVERWRITE", FROM_ITSELF.pattern),
    # A folder that does not exist yet has no partition to recover. Spark's error has no name.
    (None, r"MSCK REPAIR TABLE|RECOVER PARTITIONS"),
]


@dataclass(frozen=True)
class Difference:
    """`steps` end with the one that differs, and `kind` is the same for like differences."""

    steps: list[str]
    kind: str
    details: str

    def __str__(self) -> str:
        """The steps and then comments, which `python -m e2e.stateful` can replay from a file."""
        told = (f"# {line}" for line in [self.kind, *self.details.splitlines()])
        return "\n".join([*self.steps, *told])


def check(ours: Engine, spark: Engine, steps: list[str]) -> Difference | None:
    return first_difference(steps, sparks_answers(spark, steps), ours.answers(steps))


def first_difference(
    steps: list[str], expected: list[Answer], ours: Iterator[Answer], reference: str = "Spark"
) -> Difference | None:
    """`expected` comes from `reference`. Each state in it is whole, or is its digest."""
    for count, (step, wanted) in enumerate(zip(steps, expected, strict=True), start=1):
        try:
            found = next(ours)
        except Ended as ended:
            return Difference(steps[:count], "Firesteel ended", str(ended))
        is_alike = _same_outcome(step, wanted, found)
        states = _other_states(wanted["state"], found["state"], reference)
        if states or not is_alike:
            conditions = [answer.get("error", "success") or "error" for answer in (wanted, found)]
            cause = "other rows or files" if is_alike else " expected, got ".join(conditions)
            told = [f"{reference}: {_told(wanted)}", f"ours:  {_told(found)}", *states]
            return Difference(steps[:count], f"{_operation(step)}: {cause}", "\n".join(told))
    return None


def shrink(ours: Engine, spark: Engine, difference: Difference) -> Difference:
    """Leaves out each step without which the last one still differs in the same way."""
    last = difference.steps[-1].removesuffix(UNREAD)
    for place in reversed(range(len(difference.steps) - 1)):
        # These steps keep Spark from showing an old list of files.
        if re.match(r'held\.pop|sql\("REFRESH', difference.steps[place]):
            continue
        fewer = [*difference.steps[:place], *difference.steps[place + 1 : -1], last]
        found = check(ours, spark, fewer)
        if found and (found.steps, found.kind) == (fewer, difference.kind):
            difference = found
    return difference


def _same_outcome(step: str, expected: Answer, ours: Answer) -> bool:
    if "error" not in expected:
        return "error" not in ours
    condition = expected["error"]
    if "error" not in ours:
        return any(condition == name and re.search(form, step) for name, form in ACCEPTED)
    if ours["error"] == "INSERT_PARTITION_COLUMN_ARITY_MISMATCH" and "PARTITION (" in step:
        # Spark's error has this condition too, but its message keeps the one that it replaced.
        return bool(condition == "INSERT_COLUMN_ARITY_MISMATCH")
    # An error that Spark has no name for is matched by any.
    return not condition or condition.startswith("_LEGACY") or condition == ours["error"]


def _other_states(expected: Answer | str, ours: Answer, reference: str) -> list[str]:
    if isinstance(expected, str):
        return [] if expected == digest(ours) else [f"Another state than ours: {_brief(ours)}"]
    return [
        f"{key}, {engine} {_brief(state.get(key, 'absent'))}"
        for key in sorted(expected | ours)
        if expected.get(key) != ours.get(key)
        for engine, state in [(f"{reference}:", expected), ("ours: ", ours)]
    ]


def _brief(value: object) -> str:
    return re.sub(r'\\?"', "", json.dumps(value))


def _told(answer: Answer) -> str:
    if "error" not in answer:
        return "succeeds"
    return " ".join(str(answer.get("message", answer["error"])).split())[:240]


def _operation(step: str) -> str:
    """Such as `DROP VIEW` or `saveAsTable`."""
    method = re.search(r"\.(\w+)\([^()]*\)(?:  #.*)?$", step)
    words = re.match(r'(?:show\()?sql\("([A-Z ]*[A-Z])', step)
    plain = words and re.sub(r" (IF( NOT)? EXISTS|OR REPLACE)", "", words[1])
    return method[1] if method else plain or "read"
