"""Ranks the runs of several commits or experiments, each against a baseline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ocrlab.analysis.compare import SCORING_CONDITIONS
from ocrlab.analysis.cost import COST_COLUMNS, Cost, cost_of
from ocrlab.analysis.ranking import same_predictions
from ocrlab.analysis.stats.intervals import Interval, interval_of
from ocrlab.analysis.stats.significance import Difference, corrected, difference
from ocrlab.analysis.stats.tally import Tally, groups_of
from ocrlab.errors import UserError, unknown
from ocrlab.pipeline.freshness import OutOfDateError
from ocrlab.pipeline.results import NoScoresError, Revision
from ocrlab.records import Change, Conditions, Notice, Result
from ocrlab.scoring.group_mean import GROUPS, GroupMean
from ocrlab.scoring.metric import Metric
from ocrlab.tasks import get_task


@dataclass(frozen=True)
class Entry:
    """Holds one model's run in one revision. A run that only git holds has no interval, test or cost."""

    name: str  # of the revision
    commit: str | None
    model: str
    value: float
    is_baseline: bool
    against: str  # the baseline's model that it is set against: its own, if the baseline ran that
    delta: float | None  # None for the baseline, and for a run on other samples
    changes: list[Change]  # from the baseline
    interval: Interval | None
    difference: Difference | None
    cost: Cost | None
    notices: list[Notice]
    other_rules: bool  # it was scored otherwise than the baseline, so a gain is no better reading

    @property
    def verdict(self) -> str:
        if self.is_baseline:
            return "baseline"
        if self.difference:
            return self.difference.verdict
        return "other_data" if self.delta is None else "untested"


@dataclass(frozen=True)
class Ranking:
    """Holds the runs on one choice of one benchmark's samples, best first."""

    benchmark: str
    metric: Metric
    samples: int | None
    baseline: str
    entries: list[Entry]


@dataclass(frozen=True)
class History:
    rankings: list[Ranking]
    left_out: list[str]  # the revisions that have a run with no scores, or with stale ones


@dataclass(frozen=True, eq=False)
class _Run:
    revision: Revision
    benchmark: str
    model: str
    headline: dict[str, float]
    result: Result | None  # None if DVC's cache lacks it

    @cached_property
    def keys(self) -> list[tuple[str, str]]:
        return [(row["image"], row["label"]) for row in self.result.rows] if self.result else []

    @property
    def settings(self) -> Conditions:
        return self.revision.settings(self.benchmark, self.model)

    @property
    def notices(self) -> list[Notice]:
        if self.result:
            return self.result.manifest.notices
        recipe = f"model.recipe.{self.settings['task']}."
        return [Notice("own_recipe")] if any(name.startswith(recipe) for name in self.settings) else []


def rank_revisions(
    revisions: Sequence[Revision],
    benchmarks: Sequence[str] = (),
    models: Sequence[str] = (),
    metric: str | None = None,
) -> History:
    """Ranks the runs of each benchmark. Its baseline is the first of the revisions that ran it."""
    for kind, names in (("benchmark", benchmarks), ("model", models)):
        known = dict.fromkeys(name for one in revisions for name in one.listed[f"{kind}s"])
        if wrong := [name for name in names if name not in known]:
            raise UserError(unknown(kind, wrong[0], known))
    groups, left_out = defaultdict(list), []
    for revision in revisions:
        for benchmark, model in _listed(revision, benchmarks, models):
            if run := _read(revision, benchmark, model, metric):
                # Scores on other samples can't share a ranking.
                data = [
                    it for it in run.settings.items() if it[0].split(".")[0] in ("task", "source", "limit")
                ]
                groups[benchmark, repr(sorted(data))].append(run)
            else:
                left_out.append(revision.name)
    if not groups:
        raise NoScoresError("none of these revisions records a run. Run `dvc repro` or `dvc exp run`.")
    if not (rankings := [found for runs in groups.values() if (found := _rank(runs, metric))]):
        raise UserError(f"these runs do not all have {metric or 'any one metric'}. Choose with --metric.")
    return History(rankings, list(dict.fromkeys(left_out)))


def _listed(
    revision: Revision, benchmarks: Sequence[str], models: Sequence[str]
) -> Iterator[tuple[str, str]]:
    for benchmark in revision.listed["benchmarks"]:
        if not benchmarks or benchmark in benchmarks:
            yield from ((benchmark, it) for it in revision.models_on(benchmark) if not models or it in models)


def _read(revision: Revision, benchmark: str, model: str, metric: str | None) -> _Run | None:
    headline = get_task(revision.settings(benchmark, model)["task"]).headline
    terms = [term for one in headline if metric in (None, one.name) for term in one.terms]
    counts = [column for term in terms for column in (term.numerator, term.denominator) if column]
    counts += [GROUPS] if any(isinstance(one, GroupMean) for one in headline) else []
    columns = list(dict.fromkeys(["image", "label", "prediction", "attributes", *COST_COLUMNS, *counts]))
    try:
        result = revision.load(benchmark, model, columns)
    except NoScoresError:
        recorded = revision.recorded(benchmark, model)
        return _Run(revision, benchmark, model, recorded, None) if recorded else None
    except OutOfDateError:
        return None
    return _Run(revision, benchmark, model, result.headline, result)


def _rank(runs: list[_Run], wanted: str | None) -> Ranking | None:
    first = runs[0]
    task = get_task(first.settings["task"]).ranked(first.settings)
    metrics = [one for one in task.headline if wanted in (None, one.name)]
    if not (metric := next((one for one in metrics if all(one.name in it.headline for it in runs)), None)):
        return None
    sign = -1 if metric.higher_is_better else 1
    runs = sorted(runs, key=lambda run: sign * run.headline[metric.name])
    baselines = {run.model: run for run in runs if run.revision is first.revision}
    best = next(iter(baselines.values()))
    groups = groups_of(best.result.rows) if best.result else None
    tallies = {
        run: Tally(
            metric,
            result.rows,
            groups if groups is not None and run.keys == best.keys else groups_of(result.rows),
        )
        for run in runs
        if (result := run.result)
    }
    entries = [_entry(run, baselines.get(run.model, best), metric, tallies) for run in runs]
    tests = iter(corrected([entry.difference for entry in entries if entry.difference]))
    entries = [replace(entry, difference=next(tests)) if entry.difference else entry for entry in entries]
    return Ranking(first.benchmark, metric, len(best.keys) or None, first.revision.name, entries)


def _entry(run: _Run, base: _Run, metric: Metric, tallies: dict[_Run, Tally]) -> Entry:
    value, ours, theirs = run.headline[metric.name], run.result, base.result
    delta, found = None if run is base else value - base.headline[metric.name], None
    if ours and theirs:
        changes = theirs.manifest.conditions.changes(ours.manifest.conditions)
        if run.keys != base.keys:
            delta = None
        elif run is not base:
            found = difference(tallies[base], tallies[run], same_predictions(theirs.rows, ours.rows))
    else:
        changes = base.settings.changes(run.settings)
    rules = {*SCORING_CONDITIONS, *get_task(run.settings["task"]).settings.own_keys()} - {"rank_by"}
    return Entry(
        run.revision.name,
        run.revision.commit,
        run.model,
        value,
        is_baseline=run is base,
        against=base.model,
        delta=delta,
        changes=changes if run.model == base.model else [Change("model", base.model, run.model), *changes],
        interval=interval_of(tallies[run]) if ours else None,
        difference=found,
        other_rules=any(change.name in rules for change in changes),
        cost=cost_of(ours) if ours else None,
        notices=run.notices,
    )
