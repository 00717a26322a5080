"""Reads a plan file, lists the variants that it describes, and makes each variant's params.yaml."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from io import StringIO
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator
from ruamel.yaml import YAML

from ocrlab import workspace
from ocrlab._util.validation import Strict, read_yaml, refusing
from ocrlab.backends.base import Recipe
from ocrlab.backends.options import Options
from ocrlab.errors import UserError, refuse, unknown
from ocrlab.params import Benchmark, Params, parse_params, require_known, require_metric
from ocrlab.tasks import get_task, task_names

BASELINE = "baseline"
MOST_VARIANTS = 256
_NAME = re.compile(r"\w+([-.]\w+)*")  # it becomes part of a git ref
_LONGEST_NAME = 40

Settings = dict[str, Any]
Levels = list[Any] | dict[str, Any]  # a factor's values; a mapping names them


@dataclass(frozen=True)
class Variant:
    """Names one experiment of a plan, and what it sets."""

    name: str
    settings: Settings  # over the plan's baseline
    levels: tuple[str, ...] = ()  # in a sweep or a grid, the name of each factor's value


class Plan(Strict):
    """Holds the keys of a plan file, which docs/ablation.md describes."""

    benchmarks: list[str] | None = Field(default=None, min_length=1)
    models: list[str] | None = Field(default=None, min_length=1)
    task: str | None = None
    metric: str | None = None
    seeds: list[int] | None = Field(default=None, min_length=2)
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
        if self.seeds and len(set(self.seeds)) < len(self.seeds):
            raise ValueError("a seed is listed twice")
        count = prod(map(len, (self.sweep or self.grid or {}).values())) * len(self.variants or [1])
        if (count := count * len(self.seeds or [1])) > MOST_VARIANTS:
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
        """Holds each factor's values by name, in a sweep or a grid."""
        return {factor: _named(values) for factor, values in (self.sweep or self.grid or {}).items()}

    def expand(self) -> list[Variant]:
        """Lists the variants after the baseline, which in a sweep or a grid has each first value."""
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
    """Makes text fit to be part of a git ref."""
    return "-".join(found[0] for found in _NAME.finditer(text[:_LONGEST_NAME].replace(".lock", "-lock")))


def _named(values: Levels) -> dict[str, Any]:
    """Names values after themselves, or by their place where that would be long or not distinct."""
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


_BACKEND_SECTIONS = ("ollama", "openai")
_WHICH_SAMPLES = {"task", "source", "fingerprint", "models", "run.limit", "run.benchmarks", "run.models"}


@dataclass(frozen=True)
class Configured:
    """Holds a variant with the settings that it runs under."""

    variant: Variant
    text: str  # its params.yaml
    params: Params
    factors: list[str]  # in which it differs from the baseline
    seed: int | None = None  # one of the plan's `seeds`

    @property
    def name(self) -> str:
        return self.variant.name if self.seed is None else f"{self.variant.name}-seed{self.seed}"


def scope(plan: Plan, params: Params, benchmarks: Sequence[str], models: Sequence[str]) -> Settings:
    """Chooses what runs: as the command line says, else as the plan does, else as params.yaml does."""
    listed = params.run.benchmarks
    if plan.task and not (benchmarks or plan.benchmarks):
        if plan.task not in task_names():
            raise UserError(unknown("task", plan.task, task_names()))
        if not (listed := [name for name in listed if params.benchmarks[name].task == plan.task]):
            raise UserError(f"this plan is for the {plan.task} task. Name such a benchmark with --benchmark.")
    benchmarks, models = benchmarks or plan.benchmarks or listed, models or plan.models or params.run.models
    require_known("benchmark", benchmarks, params.benchmarks)
    require_known("model", models, params.models)
    return {"run.benchmarks": list(benchmarks), "run.models": list(models)}


def configure(place: object, plan: Plan, shared: Settings) -> list[Configured]:
    """Makes a params.yaml for each seed and variant, the baseline's first. `shared` beats the plan's."""
    seeds: Sequence[int | None] = plan.seeds or (None,)
    return [one for seed in seeds for one in _configure_seed(place, plan, shared, seed)]


def _configure_seed(place: object, plan: Plan, shared: Settings, seed: int | None) -> list[Configured]:
    seeded = {} if seed is None else {"options.seed": seed}
    yaml = YAML()  # it keeps comments and quotes, for `dvc exp apply`
    yaml.preserve_quotes = True
    source = workspace.PARAMS.read_bytes()
    made: list[Configured] = []
    for variant in plan.expand():
        edited = yaml.load(source)
        try:
            for settings in (shared, plan.baseline or {}, shared, variant.settings, seeded):
                for key, value in settings.items():
                    _set(edited, key, deepcopy(value))
            yaml.dump(edited, text := StringIO())
            params = parse_params(YAML(typ="safe").load(text.getvalue()))
        except UserError as error:
            raise UserError(f"{place}: {variant.name}: {error}") from error
        factors = _differing(made[0].params, params) if made else []
        made.append(Configured(variant, text.getvalue(), params, factors, seed))
    params = made[0].params
    require_metric(plan.metric, (get_task(params.benchmarks[name].task) for name in params.run.benchmarks))
    refuse(place, [problem for one in made[1:] if (problem := _problem(one, one_factor=not plan.grid))])
    return made


def _problem(one: Configured, one_factor: bool) -> str | None:
    name, factors = one.variant.name, one.factors
    if moved := sorted(_WHICH_SAMPLES.intersection(factors)):
        return f"'{name}' changes {moved[0]}, but variants must share their samples and models"
    if not factors:
        problem = f"'{name}' is the same as the baseline"
        if _set_by_every_recipe(one.params):
            problem += ". A recipe beats the benchmark: vary `models.NAME.recipe.TASK.KEY`"
        elif any(map(_may_be_overridden, one.variant.settings)):
            problem += ". Write options as `options.NAME`, which nothing overrides"
        return problem
    if one_factor and len(factors) > 1:
        return f"'{name}' changes {len(factors)} things ({', '.join(factors)}). Split it, or use `grid`"
    return None


def _may_be_overridden(key: str) -> bool:
    return key.rpartition(".")[2] in Options.model_fields and not key.startswith("options.")


def _set(document: dict[str, Any], key: str, value: Any) -> None:
    first, *rest = path = key.split(".")
    if first in Params.model_fields:
        _put(document, path, value)
        return
    tasks = (get_task(document["benchmarks"][name]["task"]) for name in document["run"]["benchmarks"])
    known = [*Benchmark.model_fields, *(own for task in tasks for own in task.settings.own_keys())]
    if first not in known:
        options = [f"options.{name}" for name in Options.model_fields]
        raise UserError(unknown("key", key, [*known, *options, "ollama.endpoint", "ollama.think"]))
    for benchmark in document["run"]["benchmarks"]:
        _put(document, ["benchmarks", benchmark, *path], deepcopy(value))
        if first == "prompt" and document["benchmarks"][benchmark].get("prompt_file"):
            document["benchmarks"][benchmark]["prompt_file"] = None  # it would beat the prompt
    if first == "options":
        # A backend's own value would beat the benchmark's.
        for section in (document.get(name) or {} for name in _BACKEND_SECTIONS):
            for option in set(rest[:1] or Options.model_fields) & set(section):
                section[option] = None


def _put(section: Any, path: list[str], value: Any) -> None:
    for key in path[:-1]:
        if section.get(key) is None:
            section[key] = {}
        if not isinstance(section := section[key], dict):
            raise UserError(f"{'.'.join(path)}: {key} has no keys")
    section[path[-1]] = value


def _differing(baseline: Params, variant: Params) -> list[str]:
    before, after = _in_force(baseline), _in_force(variant)
    replaced = _set_by_every_recipe(baseline)
    return [it for it in before | after if before.get(it) != after.get(it) and it not in replaced]


def _set_by_every_recipe(params: Params) -> set[str]:
    """Names the factors of the shared protocol that reach no model."""
    found = []
    for benchmark, model in product(params.run.benchmarks, params.run.models):
        recipe = params.recipe(benchmark, model) or Recipe()
        options = {f"options.{name}" for name in recipe.options.model_fields_set}
        found.append(options | set(recipe.model_dump(include={"prompt", "postprocess"}, exclude_none=True)))
    return set.intersection(*found)


def _in_force(params: Params) -> dict[str, list[Any]]:
    """Returns each factor's values wherever it applies. One that is set in two places is one factor."""
    found = defaultdict(list)
    for factor, where, value in _values(params):
        found[factor].append((where, value))
    return dict(found)


def _values(params: Params) -> Iterator[tuple[str, object, Any]]:
    for section in ("run", *_BACKEND_SECTIONS):
        for key, value in getattr(params, section).model_dump(exclude=set(Options.model_fields)).items():
            yield f"{section}.{key}", None, value
    for model in params.run.models:
        entry = params.models[model]
        recipe = entry.model_dump(include={"recipe"}, exclude_unset=True)  # in it, null differs from absent
        for key, value in (entry.model_dump() | recipe).items():
            yield f"model.{key}", model, value
    for name in params.run.benchmarks:
        benchmark = params.benchmarks[name]
        for key, value in benchmark.model_dump(exclude={"options", "prompt", "prompt_file"}).items():
            yield key, name, value
        yield "prompt", name, benchmark.read_prompt()
        for backend in sorted({params.models[model].backend for model in params.run.models}):
            for key, value in params.section(backend).over(benchmark.options).items():
                yield f"options.{key}", (name, backend), value
