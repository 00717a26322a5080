"""Defines the keys of params.yaml, loads it, and checks the names that it lists."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_type_hints

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from ocrlab import workspace
from ocrlab._util.validation import Strict, read_yaml, refusing
from ocrlab.backends import AnyModel
from ocrlab.backends.base import LiveModel, Model, Recipe
from ocrlab.backends.options import OllamaSettings, OpenAISettings, Options
from ocrlab.data.source import PDF_SIDE, Source
from ocrlab.errors import UserError, unknown
from ocrlab.records import HasMetrics
from ocrlab.scoring.postprocess import check_profile
from ocrlab.scoring.scorers import SCORERS
from ocrlab.tasks import LabelFormat, ScoreSettings, all_tasks, get_task, task_names


class GuardSettings(Strict):
    template: str | None = None
    known_names: str | None = None
    encoding: str | None = None  # of the known-name list
    hybrid: str | None = None  # the model that reads the fields again
    stability: int = Field(default=0, ge=0, le=12)  # extra readings of each document

    @property
    def active(self) -> bool:
        return bool(self.known_names or self.hybrid or self.stability)

    @model_validator(mode="after")
    def _has_template(self) -> Self:
        if self.active and not self.template:
            raise ValueError("the defences need a `template` that names the fields to guard")
        return self


# These names become DVC stage names, where `.` and `@` break, and `-` joins a benchmark to a model.
_NAMES = {
    "benchmark": (re.compile(r"\w+"), "letters, digits and _"),
    "model": (re.compile(r"\w[\w-]*"), "letters, digits, _ and -"),
}
# YAML reads a section with nothing under it as null.
_MAY_BE_EMPTY = BeforeValidator(lambda given: given or {})


def _one_of(kind: str, known: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise ValueError(unknown(kind, name, known))
        return name

    return AfterValidator(check)


def _profile(given: object) -> object:
    try:
        return check_profile(given) if isinstance(given, str | list) else given
    except UserError as error:
        raise ValueError(str(error)) from error


Profile = Annotated[str, BeforeValidator(_profile)]


def _by_digest(image: str) -> str:
    if not re.fullmatch(r"(\w[\w./:-]*@)?sha256:[0-9a-f]{64}", image):
        raise ValueError(
            "a tag can move, so give the image as name@sha256:DIGEST, or a local one's sha256:ID"
        )
    return image


class Run(Strict):
    benchmarks: list[str] = Field(min_length=1)
    models: list[str] = Field(min_length=1)
    limit: PositiveInt | None
    approve_above: NonNegativeInt | None = 200
    concurrency: PositiveInt = Field(default=1, le=1024)
    timeout: PositiveFloat | None = None
    offline: bool = False


class Benchmark(Strict):
    """Holds an entry of `benchmarks`. Beside these keys, it has those of its task's settings."""

    model_config = ConfigDict(extra="allow")

    task: str
    source: Source
    fingerprint: str | None = None
    layout: Literal["line", "page"]
    models: list[str] | None = Field(default=None, min_length=1)  # of `run.models`, only these run here
    prompt: str | None = None
    prompt_file: str | None = None  # it beats `prompt`
    options: Annotated[Options, _MAY_BE_EMPTY] = Options()
    json_schema: dict[str, Any] | None = None
    min_side: NonNegativeInt = Field(default=32, le=4096)
    pdf_side: int = Field(default=PDF_SIDE, ge=64, le=8192)
    require_gpu: bool = False
    cut_loops: bool = False
    postprocess: Profile
    scorer: Annotated[str, _one_of("scorer", SCORERS)]
    evaluator: Annotated[str, AfterValidator(_by_digest)] | None = None
    evaluator_timeout: PositiveFloat = 600
    guards: Annotated[GuardSettings, _MAY_BE_EMPTY] = GuardSettings()
    thresholds: dict[str, float | str | None] | None = None  # read by `ocrlab check`

    @property
    def own(self) -> dict[str, Any]:
        """Returns the value of each of the task's own keys."""
        return self.model_extra or {}

    @property
    def label_format(self) -> LabelFormat:
        return get_task(self.task).labels

    def read_prompt(self) -> str | None:
        """Returns the text of `prompt_file`, less the line break that ends a file, or else `prompt`."""
        if not self.prompt_file:
            return self.prompt
        if not (path := workspace.locate(self.prompt_file)).is_file():
            raise UserError(f"prompt_file: there is no file at {self.prompt_file}")
        try:
            return path.read_text(encoding="utf-8-sig").rstrip("\n")
        except UnicodeError as error:
            raise UserError(f"prompt_file: {self.prompt_file} is not UTF-8. Save it as UTF-8.") from error

    def score_settings(self, cache: Path | None = None) -> ScoreSettings:
        return get_task(self.task).settings(
            scorer=self.scorer, cache=cache, template=self.guards.template, **self.own
        )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        """Also checks the task's own keys, and fills in their defaults."""
        if not isinstance(given, dict) or not isinstance(name := given.get("task"), str):
            return given
        if name not in task_names():
            raise ValueError(unknown("task", name, task_names()))
        settings = get_task(name).settings
        known = [*cls.model_fields, *settings.own_keys()]
        for key in (key for key in given if key not in known):
            owners = [task.name for task in all_tasks() if key in task.settings.own_keys()]
            if not owners:
                raise ValueError(unknown("key", str(key), known))
            if given[key]:  # a key that is empty or switched off asks for nothing
                raise ValueError(f"`{key}` is a key of the {owners[0]} task; leave it out for {name}")
        own = {key: _own_value(settings, key, given) for key in settings.own_keys()}
        return {key: value for key, value in given.items() if key in known} | own

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        used = {"evaluate": ("evaluator", self.evaluator), "guard": ("guards", self.guards.active)}
        for stage, (key, is_set) in used.items():
            if is_set and stage not in get_task(self.task).stages:
                owners = " or ".join(task.name for task in all_tasks() if stage in task.stages)
                raise ValueError(f"`{key}` is for the {owners} task only; leave it empty for {self.task}")
        return self


def _own_value(settings: type[ScoreSettings], key: str, entry: dict[str, Any]) -> Any:
    if key not in entry:
        return getattr(settings(), key)
    try:
        return TypeAdapter(get_type_hints(settings)[key]).validate_python(entry[key], strict=True)
    except ValidationError as error:
        raise ValueError(f"{key}: {error.errors()[0]['msg']}, not {entry[key]!r:.60}") from error


class Report(Strict):
    title: str | None = None
    language: Literal["en", "zh-TW"] = "en"
    summary_only: bool = False


class Params(Strict):
    run: Run
    ollama: Annotated[OllamaSettings, _MAY_BE_EMPTY] = OllamaSettings()
    openai: Annotated[OpenAISettings, _MAY_BE_EMPTY] = OpenAISettings()
    report: Annotated[Report, _MAY_BE_EMPTY] = Report()
    models: dict[str, AnyModel]
    benchmarks: dict[str, Benchmark]

    def section(self, backend: str) -> Options:
        """Returns the options of the section that is named after a backend. Most backends have none."""
        section = getattr(self, backend, None)
        return section if isinstance(section, Options) else Options()

    def models_on(self, benchmark: str) -> list[str]:
        """Lists the models of `run.models` that run on this benchmark."""
        only = self.benchmarks[benchmark].models
        return [model for model in self.run.models if only is None or model in only]

    def recipe(self, benchmark: str, model: str) -> Recipe | None:
        return self.models[model].recipe.get(self.benchmarks[benchmark].task)

    def entry(self, benchmark: str, model: str) -> Benchmark:
        """Returns a benchmark as it holds for one model, whose recipe may replace its prompt and profile."""
        entry, recipe = self.benchmarks[benchmark], self.recipe(benchmark, model) or Recipe()
        if recipe.prompt is not None:  # a schema belongs to the prompt that asks for JSON
            own = {"prompt": recipe.prompt, "prompt_file": None, "json_schema": None}
            entry = entry.model_copy(update=own)
        if recipe.postprocess:
            entry = entry.model_copy(update={"postprocess": check_profile(recipe.postprocess)})
        return entry

    def listing(self, benchmarks: list[str], models: list[str]) -> Self:
        """Returns the same params, with these in `run`."""
        run = self.run.model_copy(update={"benchmarks": benchmarks, "models": models})
        return self.model_copy(update={"run": run})

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        _check_listed("benchmark", self.run.benchmarks, self.benchmarks)
        _check_listed("model", self.run.models, self.models)
        for name in self.run.models:
            _check_recipes(f"{workspace.PARAMS}: models.{name}.recipe", self.models[name])
        for name in self.run.benchmarks:
            place = f"{workspace.PARAMS}: benchmarks.{name}.models"
            require_known("model", self.benchmarks[name].models or (), self.models, place)
            if not self.models_on(name):
                raise UserError(f"{place} has none of run.models. Add one, or do not list {name}.")
        return self


def _check_recipes(place: str, model: Model) -> None:
    require_known("task", model.recipe, task_names(), place)
    for task, recipe in model.recipe.items():
        usable = {"postprocess", "max_side"} if isinstance(model, LiveModel) else {"postprocess"}
        if not model.generative and (dropped := sorted(recipe.model_fields_set - usable)):
            raise UserError(f"{place}.{task}: a {model.backend} model takes no `{dropped[0]}`")
        if recipe.postprocess:
            with refusing(f"{place}.{task}.postprocess"):
                TypeAdapter(Profile).validate_python(recipe.postprocess)


def _check_listed(kind: str, listed: list[str], known: Collection[str]) -> None:
    pattern, allowed = _NAMES[kind]
    require_known(kind, listed, known, f"{workspace.PARAMS}: run.{kind}s")
    for name in listed:
        if listed.count(name) > 1:
            raise ValueError(f"run.{kind}s: '{name}' is listed twice")
        if not pattern.fullmatch(name):
            raise ValueError(f"{kind}s: rename '{name}'; a {kind}'s name may hold only {allowed}")


def parse_params(document: object) -> Params:
    with refusing(workspace.PARAMS):
        return Params.model_validate(document)


def load_params() -> Params:
    if not workspace.PARAMS.exists():
        raise UserError("no params.yaml here. Run this in a workspace; `ocrlab init DIR` makes one.")
    return parse_params(read_yaml(workspace.PARAMS))


def require_metric(name: str | None, tasks: Iterable[HasMetrics]) -> None:
    """Refuses a metric that is a headline of none of these tasks."""
    if name:
        require_known("headline metric", [name], {metric.name for task in tasks for metric in task.headline})


def require_known(kind: str, names: Iterable[str], known: Collection[str], place: str = "") -> None:
    """Refuses the first name that is not known, and suggests the nearest one."""
    for name in names:
        if name not in known:
            raise UserError(f"{place}: {unknown(kind, name, known)}" if place else unknown(kind, name, known))


def chosen(kind: str, asked: Sequence[str], listed: Sequence[str]) -> list[str]:
    """Returns the listed names that were asked for, or all of them if none was."""
    require_known(kind, asked, listed, f"run.{kind}s")
    return [name for name in listed if name in asked or not asked]
