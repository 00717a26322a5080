"""Each variant's params.yaml, and the factors in which two of them differ."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from io import StringIO
from typing import Any

from ruamel.yaml import YAML

from ocrlab import workspace
from ocrlab.analysis.ablation.plan import Plan, Settings, Variant
from ocrlab.backends.options import Options
from ocrlab.errors import UserError, refuse, unknown
from ocrlab.params import Benchmark, Params, parse_params, require_metric
from ocrlab.tasks import get_task, task_names

_BACKEND_SECTIONS = ("ollama", "openai")
_WHICH_SAMPLES = {"task", "source", "fingerprint", "run.limit", "run.benchmarks", "run.models"}


@dataclass(frozen=True)
class Configured:
    variant: Variant
    text: str  # its params.yaml
    params: Params
    factors: list[str]  # in which it differs from the baseline


def scope(plan: Plan, params: Params, benchmarks: Sequence[str], models: Sequence[str]) -> Settings:
    """What runs: as the command line says, else the plan, else params.yaml."""
    listed = params.run.benchmarks
    if plan.task and not (benchmarks or plan.benchmarks):
        if plan.task not in task_names():
            raise UserError(unknown("task", plan.task, task_names()))
        if not (listed := [name for name in listed if params.benchmarks[name].task == plan.task]):
            raise UserError(f"this plan is for the {plan.task} task. Name such a benchmark with --benchmark.")
    return {
        "run.benchmarks": _known("benchmark", benchmarks or plan.benchmarks or listed, params.benchmarks),
        "run.models": _known("model", models or plan.models or params.run.models, params.models),
    }


def _known(kind: str, names: Sequence[str], known: Collection[str]) -> list[str]:
    if missing := [name for name in names if name not in known]:
        raise UserError(unknown(kind, missing[0], known))
    return list(names)


def configure(place: object, plan: Plan, shared: Settings) -> list[Configured]:
    """The baseline first. `shared` beats the plan's baseline in every variant."""
    yaml = YAML()  # it keeps comments and quotes, for `dvc exp apply`
    yaml.preserve_quotes = True
    source = workspace.PARAMS.read_bytes()
    made: list[Configured] = []
    for variant in plan.expand():
        edited = yaml.load(source)
        try:
            for settings in (shared, plan.baseline or {}, shared, variant.settings):
                for key, value in settings.items():
                    _set(edited, key, deepcopy(value))
            yaml.dump(edited, text := StringIO())
            params = parse_params(YAML(typ="safe").load(text.getvalue()))
        except UserError as error:
            raise UserError(f"{place}: {variant.name}: {error}") from error
        made.append(
            Configured(variant, text.getvalue(), params, _differing(made[0].params, params) if made else [])
        )
    params = made[0].params
    require_metric(plan.metric, (get_task(params.benchmarks[name].task) for name in params.run.benchmarks))
    refuse(place, [problem for one in made[1:] if (problem := _problem(one, one_factor=not plan.grid))])
    return made


def _problem(one: Configured, one_factor: bool) -> str | None:
    name, factors = one.variant.name, one.factors
    if moved := sorted(_WHICH_SAMPLES.intersection(factors)):
        return f"'{name}' changes {moved[0]}, but variants must share their samples and models"
    if not factors:
        hint = ". Write options as `options.NAME`, which nothing overrides"
        return f"'{name}' is the same as the baseline" + hint * any(
            map(_may_be_overridden, one.variant.settings)
        )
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
    return [factor for factor in before | after if before.get(factor) != after.get(factor)]


def _in_force(params: Params) -> dict[str, list[Any]]:
    """Each factor's values wherever it applies. One that is set in two places is still one factor."""
    found = defaultdict(list)
    for factor, where, value in _values(params):
        found[factor].append((where, value))
    return dict(found)


def _values(params: Params) -> Iterator[tuple[str, object, Any]]:
    for section in ("run", *_BACKEND_SECTIONS):
        for key, value in getattr(params, section).model_dump(exclude=set(Options.model_fields)).items():
            yield f"{section}.{key}", None, value
    for model in params.run.models:
        for key, value in params.models[model].model_dump().items():
            yield f"model.{key}", model, value
    for name in params.run.benchmarks:
        benchmark = params.benchmarks[name]
        for key, value in benchmark.model_dump(exclude={"options"}).items():
            yield key, name, value
        for backend in sorted({params.models[model].backend for model in params.run.models}):
            for key, value in params.section(backend).over(benchmark.options).items():
                yield f"options.{key}", (name, backend), value
