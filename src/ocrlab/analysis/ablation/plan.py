"""A plan file, and the variants that it describes."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from ocrlab._util.validation import Strict, refusing
from ocrlab.params import read_yaml

BASELINE = "baseline"
MOST_VARIANTS = 256
_NAME = re.compile(r"\w+([-.]\w+)*")  # it becomes part of a git ref
_LONGEST_NAME = 40

Settings = dict[str, Any]
Levels = list[Any] | dict[str, Any]  # a factor's values; a mapping names them


@dataclass(frozen=True)
class Variant:
    name: str
    settings: Settings  # over the plan's baseline
    levels: tuple[str, ...] = ()  # in a sweep or a grid, the name of each factor's value


class Plan(Strict):
    benchmarks: list[str] | None = Field(default=None, min_length=1)
    models: list[str] | None = Field(default=None, min_length=1)
    task: str | None = None
    metric: str | None = None
    baseline: Settings | None = None
    variants: dict[str, Settings] | None = Field(default=None, min_length=1, max_length=MOST_VARIANTS)
    sweep: dict[str, Any] | None = Field(default=None, min_length=1)
    grid: dict[str, Any] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.variants, self.sweep, self.grid].count(None) != 2:
            raise ValueError("give exactly one of `variants`, `sweep` and `grid`")
        if len(self.sweep or ()) > 1:
            raise ValueError("a `sweep` varies one factor; use `grid` for several")
        for factor, values in (self.sweep or self.grid or {}).items():
            if not isinstance(values, list | dict) or len(values) < 2:
                raise ValueError(f"{factor} needs a list of two or more values")
        if (count := prod(map(len, (self.sweep or self.grid or {}).values()))) > MOST_VARIANTS:
            raise ValueError(f"this makes {count:,} experiments; the limit is {MOST_VARIANTS}")
        # Case is ignored, as some file systems do where git keeps the experiments' names.
        for name, times in Counter(variant.name.lower() for variant in self.expand()).items():
            if times > 1:
                raise ValueError(f"two variants would be named '{name}'")
        for name in self.variants or ():
            if name != slug(name):
                raise ValueError(f"rename '{name}': use at most {_LONGEST_NAME} letters, digits, _, . and -")
        return self

    @property
    def factors(self) -> dict[str, dict[str, Any]]:
        """For a sweep or a grid: each factor's values, by name."""
        return {factor: _named(values) for factor, values in (self.sweep or self.grid or {}).items()}

    def expand(self) -> list[Variant]:
        """The baseline first. In a sweep or a grid it has each factor's first value."""
        if self.variants:
            return [Variant(BASELINE, {}), *(Variant(*named) for named in self.variants.items())]
        factors = self.factors
        return [
            Variant(
                "-".join(levels),
                {factor: factors[factor][level] for factor, level in zip(factors, levels, strict=True)},
                levels,
            )
            for levels in product(*factors.values())
        ]


def read_plan(path: Path) -> Plan:
    with refusing(path):
        return Plan.model_validate(read_yaml(path) or {})


def slug(text: str) -> str:
    return "-".join(found[0] for found in _NAME.finditer(text[:_LONGEST_NAME].replace(".lock", "-lock")))


def _named(values: Levels) -> dict[str, Any]:
    """Values are named after themselves; by their place where that would be long or not distinct."""
    if isinstance(values, dict):
        texts, values = [str(name) for name in values], list(values.values())
    else:
        texts = [_text(value) for value in values]
    names = [slug(text) if len(text) <= _LONGEST_NAME else "" for text in texts]
    if "" in names or len(set(names)) < len(names):
        names = [f"value{place}" for place in range(1, len(names) + 1)]
    return dict(zip(names, values, strict=True))


def _text(value: object) -> str:
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
