"""A comparison sets two runs side by side: their conditions, paired tests, slices and examples."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from math import isnan
from operator import eq
from typing import NamedTuple

import numpy as np

from ocrlab._util.files import Row
from ocrlab.analysis.causes import CAUSES, GapPart, split_gap
from ocrlab.analysis.cost import Cost
from ocrlab.analysis.ranking import same_predictions
from ocrlab.analysis.stats.significance import Difference, corrected, difference, sample_moves
from ocrlab.analysis.tallied import TalliedRun, shared_metrics
from ocrlab.errors import UserError, unknown
from ocrlab.params import load_params
from ocrlab.pipeline.results import WORKSPACE, Revision, find_revision, revision_names
from ocrlab.records import Change, Notice, Result

_SHOWN_SLICES = 5
_SHOWN_EXAMPLES = 3  # each way
_SMALLEST_SLICE = 5  # and at least 1% of the samples, or the list would hold only noise

MODEL_CONDITIONS = {"backend", "digest"}
SCORING_CONDITIONS = {"task", "task_version", "scorer", "scorer_version", "scored_with", "evaluator"}
_AFTER_THE_ANSWER = {"postprocess", "postprocess_code", *SCORING_CONDITIONS}
_PENALTIES = {"options.repeat_penalty", "options.presence_penalty", "options.frequency_penalty"}
MAY_BE_IGNORED = Notice("penalty_ignored")


class NamedResult(NamedTuple):
    """Gives a result the name that the reader knows it by: a model, a revision or a variant."""

    name: str
    result: Result


@dataclass(frozen=True)
class MovedSlice:
    attribute: str
    value: str
    samples: int
    a: float
    b: float
    part: float  # of the whole B − A; the parts of an attribute's slices add up to it


@dataclass(frozen=True)
class Example:
    image: str
    label: str
    a: str  # the predictions or, where tests stand in for the label, those that only this run failed
    b: str
    gained: bool
    cause: str  # why the worse of the two lost points
    slice: tuple[str, str] | None  # the attribute and value of the first listed slice that holds it
    question: str | None = None


@dataclass(frozen=True)
class Comparison:
    """Sets B against A, on the samples that both have.

    The first difference judges the pair, and the causes, slices and examples go by its metric.
    """

    benchmark: str
    a: str  # the runs' names
    b: str
    signatures: tuple[str, str]
    changes: list[Change]
    warnings: list[Notice]
    costs: tuple[Cost, Cost]
    samples: int = 0
    identical: int = 0  # samples with the same raw answer
    differences: list[Difference] = field(default_factory=list)
    causes: list[GapPart] = field(default_factory=list)
    slices: list[MovedSlice] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)

    @property
    def verdict(self) -> str | None:
        """Returns the verdict on B, or None if the runs share no sample or no metric."""
        return self.differences[0].verdict if self.differences else None


def compare(
    pairs: Sequence[tuple[NamedResult, NamedResult]],
    metric: str | None = None,
    counted: Sequence[TalliedRun] = (),
) -> list[Comparison]:
    """Compares each pair, and judges it on `metric`, or else on the one that ranks the benchmark's runs.

    Holm's correction is across the pairs of one benchmark, as on its leaderboard. `counted` has the
    runs that the caller has tallied already.
    """
    results = {id(run.result): run.result for pair in pairs for run in pair}
    tallied = {id(run.result): run for run in counted}
    tallied |= {key: TalliedRun(result) for key, result in results.items() if key not in tallied}
    found = []
    for a, b in pairs:
        peers = [result for result in results.values() if result.benchmark == a.result.benchmark]
        lead = metric or next((shared.name for shared in shared_metrics(peers)), None)
        found.append(_compare(a.name, b.name, tallied[id(a.result)], tallied[id(b.result)], lead))
    return _with_correction(found)


def _with_correction(comparisons: list[Comparison]) -> list[Comparison]:
    """Corrects the judging differences together. Each other metric is corrected as if it had judged."""
    families = defaultdict(list)
    for comparison in comparisons:
        for place, found in enumerate(comparison.differences):
            families[comparison.benchmark, found.metric.name if place else None].append(found)
    after = {
        id(before): new
        for family in families.values()
        for before, new in zip(family, corrected(family), strict=True)
    }
    return [replace(one, differences=[after[id(found)] for found in one.differences]) for one in comparisons]


def _compare(
    name_a: str, name_b: str, whole_a: TalliedRun, whole_b: TalliedRun, lead: str | None
) -> Comparison:
    a, b = _paired(whole_a, whole_b)
    changes = a.result.manifest.conditions.changes(b.result.manifest.conditions)
    warnings = confounding(changes)
    if any(change.name == "data" for change in changes):
        counts = {"a_count": len(whole_a.rows), "b_count": len(whole_b.rows)}
        warnings.append(Notice("other_data", {"a": name_a, "b": name_b, **counts}))
        warnings.append(Notice("shared_only", {"count": len(a.rows)}))
    warnings += lone_notices(name_a, a.result, b.result) + lone_notices(name_b, b.result, a.result)
    signatures = a.result.signature, b.result.signature
    costs = whole_a.cost, whole_b.cost
    heading = Comparison(a.result.benchmark, name_a, name_b, signatures, changes, warnings, costs)
    if not a.rows:
        return heading
    shared = sorted((name for name in a.tallies if name in b.tallies), key=lambda name: name != lead)
    same = same_predictions(a.rows, b.rows)
    differences = [found for name in shared if (found := difference(a.tallies[name], b.tallies[name], same))]
    identical = sum(map(eq, a.answers, b.answers))
    same_scores = not any(found.gained or found.lost for found in differences)
    warnings = warnings + without_effect(changes, identical == len(a.rows), same_scores)
    # Answers that were never in a store may be of any two models.
    if not changes and identical < len(a.rows) and a.result.manifest.store:
        warnings.append(Notice("variation"))
    if lone := sorted(a.tallies.keys() ^ b.tallies.keys()):
        warnings.append(Notice("one_side", {"names": ", ".join(lone)}))
    first = differences[0].metric.name if differences else None
    slices = _moved_slices(a, b, first) if first else []
    return replace(
        heading,
        warnings=warnings,
        samples=len(a.rows),
        identical=identical,
        differences=differences,
        causes=split_gap(a.losses(first), b.losses(first)) if first else [],
        slices=slices,
        examples=_examples(a, b, first, slices) if first else [],
    )


def _paired(a: TalliedRun, b: TalliedRun) -> tuple[TalliedRun, TalliedRun]:
    if a.keys == b.keys and np.array_equal(a.groups, b.groups):
        return a, b
    others = dict(zip(b.keys, b.rows, strict=True))
    a = TalliedRun(a.result, [row for key, row in zip(a.keys, a.rows, strict=True) if key in others])
    return a, TalliedRun(b.result, [others[key] for key in a.keys], grouped_as=a)


def _moved_slices(a: TalliedRun, b: TalliedRun, metric: str) -> list[MovedSlice]:
    """Lists first the slices that carry most of the gap, beyond what their size would."""
    left, right = a.tallies[metric], b.tallies[metric]
    parts, gap = right.from_perfect - left.from_perfect, right.value - left.value
    slices = [
        MovedSlice(attribute, value, len(at), left.value_at(at), right.value_at(at), float(parts[at].sum()))
        for attribute, values in a.slices.items()
        for value, at in values.items()
        if len(at) >= max(_SMALLEST_SLICE, len(a.rows) / 100)
    ]
    moved = [one for one in slices if not isnan(one.b - one.a) and one.a != one.b]
    sign = -1 if gap < 0 else 1
    return sorted(moved, key=lambda one: sign * (gap * one.samples / len(a.rows) - one.part))[:_SHOWN_SLICES]


def _examples(a: TalliedRun, b: TalliedRun, metric: str, slices: list[MovedSlice]) -> list[Example]:
    """Picks the largest gains and losses, from the first slices that have any, and of the main cause."""
    moves = sample_moves(a.tallies[metric], b.tallies[metric])
    holders = np.full(len(moves), len(slices))
    for number, moved in reversed([*enumerate(slices)]):
        holders[a.slices[moved.attribute][moved.value]] = number
    names = [*((moved.attribute, moved.value) for moved in slices), None]
    examples = []
    for sign, worse in ((1, a), (-1, b)):
        causes, sizes = worse.losses(metric).causes, np.maximum(sign * moves, 0)
        main = CAUSES[np.argmax([sizes[places].sum() for places in worse.losses(metric).places.values()])]
        order = np.lexsort((-sizes, causes != main, holders))
        for place in order[sizes[order] > 0][:_SHOWN_EXAMPLES]:
            row, cause = a.rows[place], str(causes[place])
            texts, holder = _texts(row, b.rows[place]), names[holders[place]]
            examples.append(Example(row["image"], *texts, sign > 0, cause, holder, row.get("question")))
    return examples


def _texts(a: Row, b: Row) -> tuple[str, str, str]:
    """Returns an example's label and its two sides. Of accepted answers, one that was given is the label."""
    if "failed_tests" in a:
        left, right = ([it["id"] for it in json.loads(row["failed_tests"])] for row in (a, b))
        return "", _marked(left, right), _marked(right, left)
    given = (it for it in a.get("answers", ()) if it in (a["prediction"], b["prediction"]))
    return next(given, a["label"]), a["prediction"], b["prediction"]


def _marked(failed: list[str], others: list[str]) -> str:
    return " ".join(f"✗ {name}" for name in failed if name not in others)


def confounding(changes: list[Change]) -> list[Notice]:
    """Says why a difference in score can't be put down to one cause."""
    names = [change.name for change in changes]
    if "backend" in names:
        return [Notice("backends")]
    return [Notice("confounded", {"count": len(names)})] if len(names) > 1 else []


def lone_notices(name: str, result: Result, other: Result) -> list[Notice]:
    """Lists what befell only this run, such as failed requests. It may explain a difference."""
    return [notice.in_run(name) for notice in result.manifest.notices if notice not in other.manifest.notices]


def without_effect(changes: list[Change], same_answers: bool, same_scores: bool) -> list[Notice]:
    """Calls out a setting that changed nothing."""
    names = [change.name for change in changes if change.name != "data"]
    if not names or not same_answers or MODEL_CONDITIONS & set(names):
        return []
    if not (sent := [name for name in names if name not in _AFTER_THE_ANSWER]):
        return [Notice("no_score_changed", {"names": " and ".join(names)})] if same_scores else []
    found = [Notice("no_answer_changed", {"names": " and ".join(sent)})]
    if _PENALTIES & set(sent):
        found.append(MAY_BE_IGNORED)
    if any(None in (change.a, change.b) for change in changes):
        found.append(Notice("server_default"))
    return found


class _Operand(NamedTuple):
    word: str
    revision: Revision
    model: str | None  # None: each model that it lists


def pair_runs(words: Sequence[str], benchmarks: Sequence[str] = ()) -> list[tuple[NamedResult, NamedResult]]:
    """Pairs the runs that the words after `ocrlab compare` name, on each benchmark.

    No word stands for all listed models, and a single one is paired with the workspace.
    """
    here = Revision(WORKSPACE)
    named = [_resolve(word, here) for word in words or here.listed["models"]]
    if len(named) == 1:
        if named[0].revision is here:
            raise UserError(
                "name two models, revisions or experiments, as in `ocrlab compare HEAD workspace`."
            )
        named.append(_Operand(WORKSPACE, here, None))
    if not (pairs := [pair for a, b in combinations(named, 2) for pair in _pairs(a, b, benchmarks)]):
        raise UserError("no benchmark was run with two of these. See each benchmark's `models`.")
    return pairs


def _resolve(word: str, here: Revision) -> _Operand:
    if word == WORKSPACE or word in here.listed["models"]:
        return _Operand(word, here, None if word == WORKSPACE else word)
    name, _, model = word.partition(":")
    if not (revision := find_revision(name)):
        if word in load_params().models:
            raise UserError(
                f"{word} is not in run.models. List it and run `dvc repro`, or name REVISION:{word}."
            )
        known = [*here.listed["models"], *revision_names()]
        raise UserError(unknown("model, revision or experiment", name, known))
    if model and model not in revision.listed["models"]:
        raise UserError(f"{name}: {unknown('model', model, revision.listed['models'])}")
    return _Operand(word, revision, model or None)


def _pairs(a: _Operand, b: _Operand, benchmarks: Sequence[str]) -> Iterator[tuple[NamedResult, NamedResult]]:
    shared = [name for name in a.revision.listed["benchmarks"] if name in b.revision.listed["benchmarks"]]
    if not shared:
        raise UserError(f"{a.word} and {b.word} have no benchmark in common.")
    for benchmark in benchmarks or shared:
        if benchmark not in shared:
            raise UserError(f"{a.word} and {b.word}: {unknown('benchmark', benchmark, shared)}")
        for left, right in _model_pairs(a, b):
            if left in a.revision.models_on(benchmark) and right in b.revision.models_on(benchmark):
                yield _run(a, benchmark, left), _run(b, benchmark, right)


def _model_pairs(a: _Operand, b: _Operand) -> list[tuple[str, str]]:
    left, right = ([side.model] if side.model else side.revision.listed["models"] for side in (a, b))
    if len(left) == len(right) == 1:
        return [(left[0], right[0])]
    if not (pairs := [(model, model) for model in left if model in right]):
        raise UserError(f"{a.word} and {b.word} have no model in common. Name each as REVISION:MODEL.")
    return pairs


def _run(side: _Operand, benchmark: str, model: str) -> NamedResult:
    name = side.word if side.model else f"{side.word}:{model}"
    return NamedResult(name, side.revision.result(benchmark, model))
