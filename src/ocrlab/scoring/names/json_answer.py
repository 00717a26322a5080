"""Answers given as JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ocrlab.scoring.names.fields import clean

_OPENING = re.compile(r'(?:\[\s*)?\{\s*"')
_STRING = r'"(?:[^"\\]|\\.)*+"'
_PAIR = re.compile(rf'("[^"\\\n]{{1,100}}")\s*:\s*({_STRING})')
_SURROGATE = re.compile("[\ud800-\udfff]")
# Numbers stay as they were written: 1200.50 is not 1200.5.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


@dataclass(frozen=True)
class JsonAnswer:
    values: dict[str, list[str]]  # by field name, in the answer's order
    text: str | None  # the transcription, if it has one


def read_json_answer(answer: str, names: Collection[str]) -> JsonAnswer | None:
    """None unless the answer holds a JSON object with `text` or one of these field names."""
    if "{" not in answer or not (opening := _OPENING.search(answer)):
        return None
    try:
        pairs = list(_leaves(_DECODER.raw_decode(answer, opening.start())[0], ()))
    except (ValueError, RecursionError):
        pairs = list(_whole_pairs(answer))
    values = defaultdict(list)
    for path, value in pairs:
        # The whole path beats its end, so `buyer.name` is not taken for `name`.
        keys = (".".join(path[skipped:]) for skipped in range(len(path)))
        if key := next((key for key in keys if key in names), "text" * (path == ("text",))):
            values[key].append(clean(_SURROGATE.sub("\ufffd", value)).strip())
    if not values:
        return None
    lines = None if "text" in names else values.pop("text", None)
    return JsonAnswer(dict(values), "\n".join(lines) if lines else None)


def _leaves(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(node, list):
        for item in node:
            yield from _leaves(item, path)
    elif not isinstance(node, dict):
        yield path, "" if node is None else str(node)
    elif "value" in node:  # {"name": "buyer", "value": …}, or "buyer": {"value": …}
        yield from _leaves(node["value"], (*path, str(node["name"])) if "name" in node else path)
    else:
        for key, value in node.items():
            yield from _leaves(value, (*path, key))


def _whole_pairs(answer: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """What can be saved from JSON that was cut off or has a stray comma."""
    for key, value in _PAIR.findall(answer):
        with suppress(ValueError):
            yield (_DECODER.decode(key),), _DECODER.decode(value)
