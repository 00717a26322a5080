"""A board holds one benchmark's ranked results, and what a reader must know before comparing them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ocrlab.analysis.causes import Losses
from ocrlab.analysis.compare import MODEL_CONDITIONS
from ocrlab.analysis.cost import Cost
from ocrlab.analysis.ranking import Standing, standings
from ocrlab.analysis.slices import LABEL_LENGTH
from ocrlab.analysis.stats.tally import Tally
from ocrlab.analysis.tallied import TalliedRun, shared_metrics
from ocrlab.records import Conditions, Grade, Result
from ocrlab.report.strings import Strings
from ocrlab.report.summary import redact_notice
from ocrlab.scoring.metric import Metric


@dataclass(frozen=True)
class Board:
    name: str
    runs: Sequence[Result]
    t: Strings
    summary_only: bool = False
    guards: dict[str, list[Grade]] = field(default_factory=dict)  # each model's graded defences
    public: bool = False  # a summary that keeps its prompts, sources and slices

    @cached_property
    def tallied(self) -> dict[str, TalliedRun]:
        return {result.model: TalliedRun(result) for result in self.runs}

    @cached_property
    def standings(self) -> list[Standing]:
        return standings(list(self.tallied.values()))

    @cached_property
    def results(self) -> list[Result]:
        """Returns the results, best first."""
        return [standing.result for standing in self.standings]

    @property
    def task(self) -> str:
        return str(self.runs[0].manifest.conditions["task"])

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return self.runs[0].task.headline

    @property
    def ranked_by(self) -> Metric | None:
        return next(iter(shared_metrics(self.runs)), None)

    def metric(self, name: str) -> Metric:
        return next(metric for metric in (*self.metrics, *self.runs[0].task.other) if metric.name == name)

    def has(self, name: str) -> bool:
        """Says whether the metric was computed for any model."""
        return any(run.metrics[name] is not None for run in self.runs)

    def samples_behind(self, result: Result, metric: Metric) -> int:
        return self.tallied[result.model].tally(metric).samples

    def is_best(self, result: Result, metric: Metric) -> bool:
        """Says whether some model scores worse, and none better."""
        values = {run.headline[metric.name] for run in self.runs if metric.name in run.headline}
        best = max if metric.higher_is_better else min
        return len(values) > 1 and result.headline.get(metric.name) == best(values)

    def tallies(self, metric: Metric) -> dict[str, Tally]:
        return {result.model: self.tallied[result.model].tally(metric) for result in self.results}

    @cached_property
    def costs(self) -> dict[str, Cost]:
        return {result.model: self.tallied[result.model].cost for result in self.results}

    @cached_property
    def losses(self) -> dict[str, Losses]:
        """Holds each model's losses on the metric that ranks. It is empty if none does."""
        if not (metric := self.ranked_by):
            return {}
        return {result.model: self.tallied[result.model].losses(metric.name) for result in self.results}

    def main_cause(self, model: str) -> str:
        """Names what costs a model most points, with the number of such samples."""
        if not (losses := self.losses.get(model)) or not (cause := losses.main_cause):
            return ""
        return self.t("why.main", cause=self.t.term("cause", cause), count=f"{losses.count(cause):,}")

    @cached_property
    def slices(self) -> dict[str, dict[str, list[int]]]:
        """Maps each attribute and value to its rows' indexes. A summary has only the label's length."""
        found = self.tallied[self.runs[0].model].slices
        slices: dict[str, dict[str, list[int]]] = {}
        for name, values in found.items():
            if name == LABEL_LENGTH or not self.summary_only or (self.public and _is_shared(values)):
                # A list comes as an attribute for each entry, such as `special_issue.watermark`.
                listed, _, entry = name.partition(".")
                if entry and list(values) == ["yes"]:
                    name, values = listed, {entry: values["yes"]}
                slices.setdefault(name, {}).update(values)
        return slices

    @cached_property
    def notes(self) -> dict[str, list[str]]:
        """Maps each note to the models that it is about."""
        found: dict[str, list[str]] = {}
        for result in self.results:
            for note in dict.fromkeys(self._notes_on(result)):
                found.setdefault(note, []).append(result.model)
        return dict(sorted(found.items(), key=lambda note: self.is_everyone(note[1])))

    def marks(self, model: str) -> list[int]:
        """Returns the numbers of the notes that set a model apart."""
        notes = enumerate(self.notes.values(), 1)
        return [number for number, models in notes if model in models and not self.is_everyone(models)]

    def is_everyone(self, models: list[str]) -> bool:
        return len(models) == len(self.runs) > 1

    def label(self, result: Result) -> str:
        """Names a model in a chart, where a note's number would be lost."""
        return f"{result.model} †" if self.marks(result.model) else result.model

    @property
    def backends(self) -> list[str]:
        return sorted({result.manifest.conditions["backend"] for result in self.runs})

    def _notes_on(self, result: Result) -> Iterator[str]:
        for notice in result.manifest.notices:
            yield self.t.notice(redact_notice(notice) if self.summary_only else notice)
        if _has_recipe(result):  # its notice says so
            return
        own = result.manifest.conditions
        peers = [run.manifest.conditions for run in self.results if not _has_recipe(run)]
        peers = [peer for peer in peers if peer["backend"] == own["backend"] and "prompt" in peer]
        usual = max(peers, key=lambda one: sum(not _differing(one, peer) for peer in peers), default=own)
        if names := _differing(own, usual):
            yield self.t("board.other_conditions", names=", ".join(names))


def _has_recipe(result: Result) -> bool:
    return any(notice.code == "own_recipe" for notice in result.manifest.notices)


def _is_shared(values: dict[str, list[int]]) -> bool:
    """Says whether an attribute groups samples. One with a value for each may hold their text."""
    return any(len(places) > 1 for places in values.values())


def _differing(one: Conditions, other: Conditions) -> list[str]:
    return [change.name for change in one.changes(other) if change.name not in MODEL_CONDITIONS]
