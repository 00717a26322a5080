"""Reads the file in which a person overrules verdicts. It holds keys and no names, so git may keep it."""

import re
from collections.abc import Mapping

from ocrlab._util.hashing import hash_json
from ocrlab.errors import UserError
from ocrlab.scoring.explain import explain
from ocrlab.scoring.names.fields import Reading, Verdict

Overrules = Mapping[str, Verdict]

_LINE = re.compile(r"([0-9a-f]{12})[\s:,]+(right|wrong)")


def read_overrules(text: str) -> Overrules:
    """Reads lines such as `3fa94c01b7de right`. What follows a `#` is a remark."""
    overrules: dict[str, Verdict] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not (line := line.partition("#")[0].strip().lower()):
            continue
        if not (parts := _LINE.fullmatch(line)):
            raise UserError(
                f"line {number}: write a field's key and then `right` or `wrong`, as in `3fa94c01b7de right`"
            )
        verdict: Verdict = "right" if parts[2] == "right" else "wrong"
        if overrules.setdefault(parts[1], verdict) != verdict:
            raise UserError(f"line {number}: {parts[1]} is both right and wrong")
    return overrules


def overrule(readings: list[Reading], sample_id: str, answer: str, overrules: Overrules) -> None:
    """Gives each reading its key, and the verdict that a person gave it. A key lapses with its answer."""
    tie = hash_json([sample_id, answer])
    for index, reading in enumerate(readings):
        twins = sum(other["name"] == reading["name"] for other in readings[:index])
        reading["key"] = key = hash_json([tie, reading["name"], reading["value"], twins])[:12]
        if (verdict := overrules.get(key)) and verdict != reading["verdict"]:
            error = explain(reading["value"], reading["found"]) or "unrelated"
            reading["verdict"], reading["how"] = verdict, "overruled"
            reading["error"] = error if verdict == "wrong" else None
