"""A task owns its labels, settings, defaults, scoring, version and view.

A task is plain data and module-level functions, so it can be pickled. Every stage imports the tasks that
params.yaml names, so a task's module imports its heavy libraries where it uses them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ocrlab._util.files import Row
from ocrlab.data.formats.base import LabelFormat
from ocrlab.records import Conditions, Notice, Sample
from ocrlab.scoring.metric import Metric, Rows
from ocrlab.scoring.postprocess import Reads
from ocrlab.scoring.scorers import SCORERS

Wording = tuple[str, str]  # in English, and in Traditional Chinese


@dataclass(frozen=True)
class ScoreSettings:
    """Says how to score. Each field that a task's subclass adds is a key of its benchmark entries."""

    scorer: str = "strict"
    cache: Path | None = None  # a folder in which a slow task may keep scores between runs
    template: str | None = None  # the file of `guards.template`, whose captions may find fields

    @classmethod
    def own_keys(cls) -> list[str]:
        shared = {it.name for it in fields(ScoreSettings)}
        return [it.name for it in fields(cls) if it.name not in shared]

    def conditions(self) -> dict[str, Any]:
        """Returns the settings that may move a score."""
        return self.scorer_conditions() | {key: getattr(self, key) for key in self.own_keys()}

    def scorer_conditions(self) -> dict[str, Any]:
        version = SCORERS[self.scorer].version
        return {"scorer": self.scorer} | ({"scorer_version": version} if version != 1 else {})

    def environment(self) -> str | None:
        """Names the outside program that scores depend on, such as TeX. It is empty if that is missing."""
        return None


def _no_keys(samples: Sequence[Sample]) -> dict[str, Any]:
    return {}


@dataclass(frozen=True)
class Defaults:
    """Holds what `ocrlab init` writes into a new benchmark entry."""

    prompt: str = "請辨識圖片中的全部文字，依原本的換行輸出。只輸出文字，不要加任何說明。"
    options: Mapping[str, Any] = field(default_factory=lambda: {"temperature": 0, "num_predict": 2048})
    layout: Literal["line", "page"] | None = None  # None: what the images suggest
    postprocess: str = "clean"
    settings: Mapping[str, Any] = field(default_factory=dict)  # values of the task's own keys
    for_labels: Callable[[Sequence[Sample]], Mapping[str, Any]] = _no_keys  # keys that depend on the labels


@dataclass(frozen=True)
class Chart:
    """Asks the report for one of its kinds of chart."""

    kind: Literal["cer_against_nrr", "error_kinds", "breakdown"]
    unit: Wording = ("Wrong answers", "錯誤回答數")  # what `error_kinds` counts
    # A `breakdown` shows the figures named `PART.ATTRIBUTE=VALUE.METRIC` of each of these metrics.
    metrics: tuple[str, ...] = ()
    title: Wording = ("{metric}", "{metric}")


@dataclass(frozen=True)
class View:
    """Says how the report shows a task. The defaults go by its headline metrics."""

    charts: tuple[Chart, ...] = ()
    merit: Callable[[Row], float] | None = None  # how well a sample was read, from 0 to 1
    right: Callable[[Row], bool] | None = None  # None: its merit is 1
    right_means: Wording = (
        "Right means a perfect score on the first metric.",
        "「正確」指第一項指標達到最佳值。",
    )
    # How the browser shows an answer: in full in the list, by its wrong fields, or rendered once opened.
    display: Literal["line", "fields", "rendered", "tests"] = "line"
    unofficial: Wording | None = None  # what to say where no official evaluator ran
    also_scored: tuple[str, ...] = ()  # metrics that an open sample shows, besides the headline ones
    stressed: tuple[str, ...] = ()  # metrics in the verdict and the heat maps, besides the one that ranks
    listed: Callable[[str], bool] | None = None  # which figures `ocrlab score` has in its table. None: all
    title: Wording | None = None  # the task's name for readers
    metric_titles: Mapping[str, Wording] = field(default_factory=dict)
    metric_meanings: Mapping[str, Wording] = field(default_factory=dict)
    notices: Mapping[str, Wording] = field(default_factory=dict)  # by code, with blanks such as {count}


class Doubt(NamedTuple):
    """Holds the counts behind a metric, with all unsure verdicts taken as right and as wrong."""

    at_best: Rows
    at_worst: Rows
    unsure: int = 0
    caveat: str | None = None  # what a pass cannot vouch for


def _no_details(rows: Rows) -> dict[str, Any]:
    return {}


def _no_metric(name: str) -> Metric | None:
    return None


def _as_counted(metric: Metric, rows: Rows) -> Doubt:
    return Doubt(rows, rows)


def _nothing(given: object) -> list[Any]:
    return []


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """Ties one kind of benchmark to the pipeline. Only `name`, `score` and `headline` are required."""

    name: str  # the same as its entry point's
    # Gives one row of counts for each sample, from the samples, their predictions and the task's settings.
    # All rows have the same keys, with None where there is no value.
    score: Callable[[Sequence[Sample], Sequence[str], Any], list[Row]]
    headline: tuple[Metric, ...]  # the first that was computed ranks the leaderboard
    other: tuple[Metric, ...] = ()
    version: int = 1  # raise it whenever the same answers would get other scores
    labels: LabelFormat = field(default_factory=LabelFormat)
    settings: type[ScoreSettings] = ScoreSettings
    # The optional stages that work on this task. Their keys are valid only in its benchmark entries.
    stages: frozenset[Literal["evaluate", "guard"]] = frozenset()
    defaults: Defaults = field(default_factory=Defaults)
    view: View = field(default_factory=View)
    details: Callable[[Rows], dict[str, Any]] = _no_details  # figures that are no metric, such as counts
    detail_metric: Callable[[str], Metric | None] = _no_metric  # lets a threshold name one of the details
    doubt: Callable[[Metric, Rows], Doubt] = _as_counted  # the counts by which `check` judges a metric
    notices: Callable[[Rows], list[Notice]] = _nothing  # on samples that were not scored in full
    problems: Callable[[Sequence[Sample]], list[str]] = _nothing  # of the labels; asked before any request
    reads: Reads = "text"  # what `clean` makes of a model's page format: Markdown, or else plain text
    postprocess: str = "clean"  # the default of `ocrlab score`
    question: Callable[[Sample], str] | None = None  # a sample's own, which the prompt takes as {question}
    expected_flags: frozenset[str] = frozenset()  # normal for this task, so not raised
    page_break: str = "\n"  # joins the answers for the pages of one sample
    timeout: float = 180  # seconds a request may take
    back_off: tuple[float, ...] = (2, 5)  # seconds between its attempts, as in the OCF study

    def settings_from(self, given: Mapping[str, Any]) -> ScoreSettings:
        """Builds the task's settings from those of the given values that it has a field for."""
        return self.settings(**{it.name: given[it.name] for it in fields(self.settings) if it.name in given})

    def conditions(self, settings: ScoreSettings) -> Conditions:
        """Returns the conditions of scoring, for the `score` stage and for `ocrlab score` alike."""
        conditions = Conditions(task=self.name, **settings.conditions())
        if environment := settings.environment():
            conditions["scored_with"] = environment
        # Results from before tasks had versions are of version 1, and keep their signatures.
        if self.version != 1:
            conditions["task_version"] = self.version
        return conditions

    def ranked(self, settings: Mapping[str, Any]) -> "Task":
        """Returns the task with the metric that the setting `rank_by` names, if any, as its first."""
        if not (first := settings.get("rank_by")):
            return self
        return replace(self, headline=tuple(sorted(self.headline, key=lambda metric: metric.name != first)))

    def summarise(self, rows: Rows) -> dict[str, Any]:
        metrics = {metric.name: metric.value(rows) for metric in self.headline + self.other}
        return {**metrics, "samples": len(rows), **self.details(rows)}
