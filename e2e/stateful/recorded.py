"""Digests of Spark's answers to the first seeds, kept in the repository for tests without Java.

`python -m e2e.stateful.recorded` writes them again, which any change to the generator needs.
"""

import json
from contextlib import closing
from pathlib import Path

from . import sequences
from .engines import Answer, Engine, digest, sparks_answers

SEEDS = range(1, 61)
FILE = Path(__file__).with_name("recorded.jsonl")


def load() -> dict[int, list[Answer]]:
    """Each seed's answers, with a digest in place of each state."""
    answers = {}
    for record in map(json.loads, FILE.read_text().splitlines()):
        if record["steps"] != digest(sequences.generate(record["seed"])):
            raise ValueError("The generator has changed: run python -m e2e.stateful.recorded")
        answers[record["seed"]] = record["answers"]
    return answers


def _record(spark: Engine, seed: int) -> str:
    steps = sequences.generate(seed)
    answers = sparks_answers(spark, steps)
    for answer in answers:
        answer.pop("message", None)
        answer["state"] = digest(answer["state"])
    record = {"seed": seed, "steps": digest(steps), "answers": answers}
    return json.dumps(record, separators=(",", ":"))


if __name__ == "__main__":
    with closing(Engine(None)) as engine:
        FILE.write_text("".join(f"{_record(engine, seed)}\n" for seed in SEEDS))
