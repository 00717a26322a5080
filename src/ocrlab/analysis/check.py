"""This judges a workspace's scores against its thresholds, as far as their intervals allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, log, log10
from typing import Literal, NamedTuple, cast

from ocrlab.analysis.stats.intervals import (
    ALPHA,
    Interval,
    Z,
    bootstrap,
    full_marks,
    interval_of,
    may_be_unbounded,
    with_unseen,
)
from ocrlab.analysis.stats.tally import Tally, groups_of
from ocrlab.errors import UserError, refuse, unknown
from ocrlab.params import Params, chosen, require_known
from ocrlab.pipeline.results import load_results
from ocrlab.records import Result
from ocrlab.scoring.metric import Metric, Rows
from ocrlab.tasks import Task, get_task

Verdict = Literal["pass", "fail", "too few samples"]


@dataclass(frozen=True)
class Threshold:
    metric: Metric
    limit: float  # the least value allowed if higher is better, else the most


@dataclass(frozen=True)
class Judgement:
    """Holds the verdict on one threshold, and the interval that decides it."""

    threshold: Threshold
    value: float  # as measured
    samples: int  # how many the metric rests on
    interval: Interval
    verdict: Verdict
    capped: float | None  # for an error rate, its value with each sample's errors capped at its length
    needed: int | None = None  # about how many samples would decide; None if no number would
    unseen_failures: bool = False  # whether those, and not the errors seen, set the interval's bad end
    unsure: int = 0  # fields with no verdict; a pass holds with all of them counted as wrong
    hangs_on_unsure: bool = False  # whether a person's verdict on those, and not more samples, would decide
    caveat: str | None = None  # what a pass cannot vouch for


def read_thresholds(place: str, task: Task, given: Mapping[str, float | str | None]) -> list[Threshold]:
    metrics = {metric.name: metric for metric in task.headline + task.other}
    thresholds, problems = [], []
    for name, limit in given.items():
        if not (metric := metrics.get(name) or task.detail_metric(name)):
            problems.append(unknown("metric", name, metrics))
        elif limit is not None:
            try:
                thresholds.append(Threshold(metric, _limit(metric, limit)))
            except UserError as error:
                problems.append(f"{name}: {error}")
    refuse(place, problems)
    return thresholds


def _limit(metric: Metric, given: float | str) -> float:
    top = full_marks(metric)
    if isinstance(given, str):
        number, percent, rest = given.replace("％", "%").partition("%")
        try:
            limit = float(number) / metric.scale
        except ValueError:
            percent = ""
        if not percent or rest.strip():
            raise UserError(f"write a number or a percentage, such as 0.02 or 2%, not '{given}'")
    elif (top == 1 and given >= 1) or (top != 1 and 0 < given < 1):
        # Read as written, `cer: 2` or `overall: 0.8` would pass anything.
        meant = given if top == 1 else given * 100
        raise UserError(f"{given:g} is ambiguous. If you mean {meant:g}%, write that.")
    else:
        limit = given
    if not 0 < limit < top:
        raise UserError(
            "give a limit between 0% and 100%: no number of samples shows that errors never happen"
        )
    return limit


def judge(threshold: Threshold, rows: Rows) -> Judgement | None:
    """Judges one threshold, or returns None if its metric was not computed.

    No sample can bound an error rate, since a loop that it lacks may be of any length. So a pass claims
    the capped rate, and needs the measured one within the limit too.
    """
    metric, limit, groups = threshold.metric, threshold.limit, groups_of(rows)
    measured = Tally(metric, rows, groups)
    if not (seen := interval_of(measured)):
        return None
    claimed, capped = measured, None
    if may_be_unbounded(metric):
        claimed = Tally(metric, rows, groups, cap=full_marks(metric) / abs(metric.terms[0].weight))
        capped = claimed.value
    # A bootstrap knows only the errors that it saw, and a small set can miss a rare, wholly wrong answer.
    sampled = interval_of(claimed) or seen
    unseen = sampled if claimed.binomial else with_unseen(claimed)
    if metric.higher_is_better:
        ends = Interval(min(sampled.low, unseen.low, measured.value), seen.high)
        passes, fails, widened = ends.low >= limit, ends.high < limit, unseen.low <= sampled.low
    else:
        highest = seen.high if measured.value > limit else measured.value
        ends = Interval(seen.low, max(sampled.high, unseen.high, highest))
        passes, fails, widened = ends.high <= limit, ends.low > limit, unseen.high >= sampled.high
    verdict: Verdict = "pass" if passes else "fail" if fails else "too few samples"
    found = Judgement(threshold, measured.value, measured.samples, ends, verdict, capped)
    if passes or fails or abs(measured.value - limit) < 1e-12:
        return found
    within = (measured.value > limit) == metric.higher_is_better
    size = _deciding_size(claimed if within else measured, limit, within)
    needed = _about(max(size, measured.size + 1) * len(rows) / max(measured.size, 1))
    return replace(
        found,
        needed=needed,
        unseen_failures=within and widened and not claimed.binomial,
    )


def _deciding_size(tally: Tally, limit: float, passing: bool) -> float:
    """Estimates how many independent observations would decide, if the measured value held."""
    top, gap = full_marks(tally.metric), limit - tally.value
    if tally.binomial:
        return (Z / gap) ** 2 * limit * (top - limit)  # Wilson's bound, solved for n
    # This is the share of unseen samples that would carry the value to the limit.
    share = gap / (top - tally.value) if gap > 0 else -gap / tally.value
    size = log(ALPHA / 2) / log(1 - share) if passing or not tally.varies else 0
    if tally.varies:
        low, high = bootstrap(tally)
        size = max(size, tally.size * (((high if gap > 0 else low) - tally.value) / gap) ** 2)
    return size


def overall(judgements: list[Judgement]) -> Verdict:
    verdicts = {judgement.verdict for judgement in judgements}
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "too few samples"


def _about(count: float) -> int:
    """Rounds a count up to two significant figures."""
    step: int = 10 ** max(floor(log10(count)) - 1, 0)
    return ceil(count / step) * step


class Checked(NamedTuple):
    result: Result
    judgements: list[Judgement]


def check_result(result: Result, thresholds: Sequence[Threshold]) -> Checked:
    return Checked(result, [_judged(one, result) for one in thresholds])


def check_workspace(params: Params, benchmarks: Sequence[str], models: Sequence[str]) -> list[Checked]:
    checked = []
    names = chosen("benchmark", benchmarks, params.run.benchmarks)
    for name in names:
        entry, place = params.benchmarks[name], f"params.yaml: benchmarks.{name}.thresholds"
        if thresholds := read_thresholds(place, get_task(entry.task), entry.thresholds or {}):
            if models and not benchmarks and set(models).isdisjoint(params.models_on(name)):
                require_known("model", models, params.run.models, "run.models")
                continue
            results = load_results(None, [name], models, ask_servers=True)[name]
            checked += [check_result(result, thresholds) for result in results]
        elif benchmarks:
            raise _no_thresholds(name)
    if not checked:
        raise _no_thresholds(names[0])
    return checked


def _no_thresholds(benchmark: str) -> UserError:
    return UserError(
        f"nothing to check. In params.yaml, give benchmarks.{benchmark} `thresholds`, such as `cer: 2%`."
    )


def _judged(threshold: Threshold, result: Result) -> Judgement:
    """Passes only if the unsure verdicts may all be wrong, and fails only if they may all be right."""
    metric = threshold.metric
    doubt = cast(Task, result.task).doubt(metric, result.rows)
    worst = judge(threshold, doubt.at_worst)
    best = judge(threshold, doubt.at_best) if doubt.unsure else worst
    if not (worst and best):
        raise UserError(f"{metric.name} was not computed for {result.model} on {result.benchmark}.")
    ends = (*worst.interval, *best.interval)
    hangs = worst.verdict != best.verdict
    return replace(
        worst,
        value=min(worst.value, best.value),  # an unsure field counts neither as right nor as wrong
        interval=Interval(min(ends), max(ends)),
        verdict="too few samples" if hangs else worst.verdict,
        needed=None if hangs else worst.needed,
        unsure=doubt.unsure,
        hangs_on_unsure=hangs,
        caveat=doubt.caveat,
    )
