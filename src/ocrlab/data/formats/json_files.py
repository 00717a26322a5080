"""Reads JSON and JSON Lines. An array is read an item at a time, so a large file is never in memory."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from ocrlab.data.formats.annotations import foreign_format
from ocrlab.data.formats.base import SPACE, InputRow, Location, Problem, ReadContext, input_row, open_text

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_WHOLE_FILE = Location(name="the object")
_CHUNK = 2**20
_MAX_ITEM = 64 * _CHUNK
_GAP = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder()
# Keeps a bare 1.50 or 1E3 as it was typed. NaN is how pandas writes a cell that it took for missing.
_LITERAL = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)

_Items = Iterator[tuple[int, str, Any]]  # line, source and value


def read_json(path: Path, context: ReadContext) -> Iterator[InputRow]:
    columns_of: dict[tuple[str, ...], tuple[str, str] | None] = {}
    for location, source, item in _items(path, context):
        if not isinstance(item, dict):
            context.report(location, 'not an object such as {"image": "a.jpg", "text": "..."}')
            continue
        if (keys := tuple(item)) not in columns_of:
            columns_of[keys] = context.find_columns(keys)
        if columns := columns_of[keys]:
            yield input_row(location, _with_literals(source, item), columns)
        elif refusal := foreign_format(keys):
            context.report(Location(), refusal)
        elif isinstance(item.get("data_list"), list):
            yield from _mmocr(item["data_list"], context)
        elif "rec_texts" in item or "rec_text" in item:  # PaddleOCR 3's result
            yield InputRow(location, item.get("input_path"), source)
        elif location == _WHOLE_FILE:
            yield from _mapping(source, item, context)
        else:
            context.report(location, context.no_columns(keys))


def json_items(path: Path, context: ReadContext) -> Iterator[tuple[Location, Any]]:
    """Yields each item of a JSON array or of JSON Lines, with its place."""
    return ((location, item) for location, _, item in _items(path, context))


def first_item(path: Path, encoding: str | None) -> dict[str, Any]:
    """Returns the first object of a JSON file, and an empty one for any other file or folder."""
    if path.suffix.lower() not in JSON_SUFFIXES or not path.is_file():
        return {}
    objects = (item for _, item in json_items(path, ReadContext(encoding)) if isinstance(item, dict))
    return next(objects, {})


def _items(path: Path, context: ReadContext) -> Iterator[tuple[Location, str, Any]]:
    """Yields each item's location, source and value."""
    with open_text(path, context.encoding) as file:
        start = file.read(_CHUNK).lstrip(SPACE)
        file.seek(0)
        if start.startswith("["):
            items = _array(file, context)
        elif path.suffix.lower() == ".json" and start and not re.match(r"\{.*\}[ \t]*\n\s*\{", start):
            source = file.read()
            try:
                yield _WHOLE_FILE, source, _DECODER.decode(source)
            except (ValueError, RecursionError) as error:
                context.problems.append(_invalid(getattr(error, "lineno", 1), error))
            return
        else:
            items = _lines(file, context)
        for count, (line, source, item) in enumerate(items, 1):
            yield Location(line, "" if line >= count else f"item {count}"), source, item


def _with_literals(source: str, item: dict[str, Any]) -> dict[str, Any]:
    if numbers := [key for key, value in item.items() if type(value) in (int, float)]:
        literal = _LITERAL.decode(source)
        return item | {key: literal[key] for key in numbers}
    return item


def _lines(file: TextIO, context: ReadContext) -> _Items:
    for number, line in enumerate(file, 1):
        if source := line.strip(SPACE).removesuffix(","):
            try:
                yield number, source, _DECODER.decode(source)
            except (ValueError, RecursionError) as error:
                context.problems.append(_invalid(number, error))


def _array(file: TextIO, context: ReadContext) -> _Items:
    text = file.read(_CHUNK)
    at = text.index("[") + 1
    line = 1 + text.count("\n", 0, at)
    while True:
        start = gap.end() if (gap := _GAP.match(text, at)) else at
        line += text.count("\n", at, start)
        at = start
        if text.startswith("]", at):
            if (text[at + 1 :] + file.read(_CHUNK)).strip(SPACE):
                context.report(Location(line), "not valid JSON: text follows the closing bracket")
            return
        try:
            item, end = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            # The item may only have been cut off by the end of the chunk.
            if len(text) - at < _MAX_ITEM and (more := file.read(max(_CHUNK, len(text) - at))):
                text, at = text[at:] + more, 0
                continue
            context.problems.append(_invalid(line + text.count("\n", at, getattr(error, "pos", at)), error))
            return
        yield line, text[at:end], item
        line += text.count("\n", at, end)
        at = end


def _mmocr(items: list[Any], context: ReadContext) -> Iterator[InputRow]:
    for number, item in enumerate(items, 1):
        location = Location(name=f"item {number}")
        try:
            texts = [instance["text"] for instance in item["instances"] if not instance.get("ignore")]
            yield InputRow(location, item["img_path"], "\n".join(texts))
        except (KeyError, TypeError, AttributeError):
            context.report(
                location, "each item of MMOCR's data_list needs img_path, and instances with a text"
            )


def _mapping(source: str, item: dict[str, Any], context: ReadContext) -> Iterator[InputRow]:
    """Reads one object that maps images to their texts."""
    if context.fields and all(isinstance(value, dict) for value in item.values()):
        for image, cells in _LITERAL.decode(source).items():
            yield InputRow(Location(name=image), image, cells.pop("text", None), cells)
        return
    if any(isinstance(value, list | dict) for value in item.values()):
        context.report(Location(1), 'not an array such as [{"image": "a.jpg", "text": "..."}]')
        return
    # As pairs, so that an image that is listed twice is seen.
    pairs = json.loads(source, object_pairs_hook=list, parse_float=str, parse_int=str)
    yield from (InputRow(Location(name=f"entry {number}"), *pair) for number, pair in enumerate(pairs, 1))


def _invalid(line: int, error: Exception) -> Problem:
    cause = error.msg if isinstance(error, json.JSONDecodeError) else "a value too long or too deeply nested"
    return Problem(
        Location(line), f"not valid JSON: {cause}. It allows no comments, stray commas or code fences"
    )
