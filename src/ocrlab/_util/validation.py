"""Checks the sections of params.yaml, and words their problems."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ocrlab import workspace
from ocrlab._util.cache import CacheEntry
from ocrlab._util.hashing import hash_bytes
from ocrlab.errors import UserError, refuse, unknown


class Strict(BaseModel):
    """Refuses unknown keys, naming the nearest right one, and converts no value to another type."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            if problems := [unknown("key", str(key), known) for key in given if key not in known]:
                raise ValueError(" ".join(problems))
        return given


@contextmanager
def refusing(place: object) -> Iterator[None]:
    """Turns a failed validation into one error that lists the file's problems."""
    try:
        yield
    except ValidationError as error:
        refuse(place, _describe(error))


def _describe(error: ValidationError) -> list[str]:
    """Words each problem as `dotted.key: cause`."""
    lines = []
    for problem in error.errors():
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            cause = "this key is required"
        elif problem["type"] != "value_error":
            cause += f", not {problem['input']!r:.60}"
            if problem["type"] == "string_type" and not isinstance(problem["input"], list | dict | None):
                cause += ". Put it in quotes"
        place = ".".join(map(str, problem["loc"]))
        lines.append(f"{place}: {cause}" if place else cause)
    return lines


def read_yaml(path: Path) -> Any:
    """Reads a YAML file. A workspace caches what it holds, since every stage would parse it again."""
    text = path.read_bytes()
    entry, stamp = CacheEntry(workspace.root() / workspace.CACHE / "yaml", str(path)), hash_bytes(text)
    if (known := entry.read()) and known[0] == stamp:
        return known[1]
    document = parse_yaml(text, path)
    if entry.file.parents[1].is_dir() and b"&" not in text:  # JSON would spell out each use of an anchor
        with suppress(TypeError):  # and it has no dates
            if json.loads(json.dumps(document)) == document:
                entry.try_to_write([stamp, document])
    return document


def parse_yaml(text: str | bytes, place: object) -> Any:
    """Parses YAML 1.2, as DVC does: `no` is a word and `1e-5` a number."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise UserError(f"{place} is not valid YAML: {' '.join(str(error).split())}") from error
