"""Answers given as JSON."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ocrlab.scoring.names.fields import clean
from ocrlab.scoring.names.letters import letters_of
from ocrlab.scoring.postprocess import storable

_Leaf = tuple[tuple[str, ...], str]  # the keys that lead to a value, and the value

_OPENING = re.compile(r'(?:\[\s*)?\{\s*"')
_STRING = r'"(?:[^"\\]|\\.)*+"'
_PAIR = re.compile(rf'("[^"\\\n]{{1,100}}")\s*:\s*({_STRING}|-?\d++(?:\.\d++)?(?=\s*(?:,(?!\d)|\}})))')
# The transcription, or a list of its lines. The last string may lack its closing quote.
_OPEN_STRING = r'"((?:[^"\\]|\\.)*+)(?:"|\\?\Z)'
_TEXT = re.compile(rf'"text"\s*:\s*(\[(?:[\s,]*+{_OPEN_STRING})+|{_OPEN_STRING})', re.DOTALL)
_ESCAPE = re.compile(r'(\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}))|\\')
_LABEL_KEYS, _NAME_KEYS = ("name", "field", "key", "label"), ("name", "姓名")
# Numbers stay as they were written: 1200.50 is not 1200.5.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


@dataclass(frozen=True)
class JsonAnswer:
    values: dict[str, list[str]]  # by field name, in the answer's order
    text: str | None  # the transcription, if it has one
    listing: str  # the answer with its JSON as plain lines, for keys that are the document's own labels

    @property
    def is_keyed(self) -> bool:
        """Whether it gives a transcription or any field by its name."""
        return bool(self.values or self.text)


def read_json_answer(answer: str, names: Collection[str]) -> JsonAnswer | None:
    """None unless the answer holds a JSON object. Keys match the names whatever their case and marks."""
    if "{" not in answer or not _OPENING.search(answer):
        return None
    by_letters = {letters_of(name): name for name in names}
    by_depth: dict[str, dict[int, list[str]]] = {}
    listing = []
    pieces = list(_pieces(answer))
    for prose, pairs in pieces:
        listing.append(prose)
        for path, given in pairs:
            value = clean(storable(given)).strip()
            listing.append(f"{' '.join(path)}: {value}")
            if key := _field_at(path, names, by_letters) or ("text" if path == ("text",) else None):
                by_depth.setdefault(key, {}).setdefault(len(path), []).append(value)
    # The outermost wins, so an item's `name` does not displace the document's.
    values = {key: depths[min(depths)] for key, depths in by_depth.items()}
    lines = None if "text" in names else values.pop("text", None)
    # Each page of a document answers for itself, and leaves empty what is on another.
    if sum(bool(pairs) for _, pairs in pieces) > 1:
        values = {name: [value for value in given if value] or given for name, given in values.items()}
    return JsonAnswer(values, "\n".join(lines) if lines else None, "\n".join(listing))


def _pieces(answer: str) -> Iterator[tuple[str, list[_Leaf]]]:
    """The text before each JSON value, and that value's leaves."""
    done = 0
    while opening := _OPENING.search(answer, done):
        try:
            document, end = _DECODER.raw_decode(answer, opening.start())
            leaves = list(_leaves(document, ()))
        except (ValueError, RecursionError):
            yield answer[done : opening.start()], list(_salvaged(answer[done:]))
            yield _PAIR.sub("", answer[opening.start() :]), []
            return
        yield answer[done : opening.start()], leaves
        done = end
    yield answer[done:], []


def _field_at(path: tuple[str, ...], names: Collection[str], by_letters: dict[str, str]) -> str | None:
    """The whole path beats its end, so `buyer.name` is the field `buyer.name` or `buyer` before `name`."""
    for skipped in range(len(path)):
        for keys in (path[skipped:], path[skipped:-1] if path[-1].lower() in _NAME_KEYS else ()):
            key = ".".join(keys)
            if name := key if key in names else by_letters.get(letters_of(key) or "\0"):
                return name
    return None


def _leaves(node: Any, path: tuple[str, ...]) -> Iterator[_Leaf]:
    if isinstance(node, list):
        for item in node:
            yield from _leaves(item, path)
    elif not isinstance(node, dict):
        yield path, "" if node is None else str(node)
    elif "value" in node:  # {"name": "buyer", "value": …}, or "buyer": {"value": …}
        named = [str(node[key]) for key in _LABEL_KEYS if key in node]
        yield from _leaves(node["value"], (*path, *named[:1]))
    else:
        for key, value in node.items():
            yield from _leaves(value, (*path, key))


def _salvaged(answer: str) -> Iterator[_Leaf]:
    """Yields the whole pairs of JSON that is cut off or malformed, and as much of `text` as is there."""
    for key, value in _PAIR.findall(_TEXT.sub("", answer)):
        with suppress(ValueError):
            yield (_DECODER.decode(key),), _DECODER.decode(value)
    for found in _TEXT.finditer(answer):
        for line in re.findall(_OPEN_STRING, found[1], re.DOTALL):
            # A backslash that starts no escape stands for itself.
            mended = _ESCAPE.sub(lambda escape: escape[1] or "\\\\", line)
            yield ("text",), _DECODER.decode(f'"{mended}"')
