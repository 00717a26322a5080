"""Checks the sections of params.yaml, and words their problems."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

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
    """Reads YAML 1.2, as DVC does: `no` is a word and `1e-5` a number."""
    try:
        return YAML(typ="safe").load(path.read_bytes())
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
