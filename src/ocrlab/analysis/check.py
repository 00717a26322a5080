"""This judges a workspace's scores against its thresholds, as far as their intervals allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, isclose, log10
from typing import Literal, NamedTuple

from ocrlab.analysis.stats.intervals import Interval, Z, best_provable, bootstrap, full_marks, interval_of
from ocrlab.analysis.stats.tally import Tally, groups_of
from ocrlab.errors import UserError, refuse, unknown
from ocrlab.params import Params, chosen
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
    threshold: Threshold
    value: float
    interval: Interval
    verdict: Verdict
    needed: int | None = None  # about how many samples would decide; None if no number would
    unseen_failures: bool = False  # whether those, and not the errors seen, set the interval's bad end


def read_thresholds(place: str, task: Task, given: Mapping[str, float | str | None]) -> list[Threshold]:
    metrics = {metric.name: metric for metric in task.headline + task.other}
    thresholds, problems = [], []
    for name, limit in given.items():
        if name not in metrics:
            problems.append(unknown("metric", name, metrics))
        elif limit is not None:
            try:
                thresholds.append(Threshold(metrics[name], _limit(metrics[name], limit)))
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
    """None if the metric was not computed."""
    metric, limit = threshold.metric, threshold.limit
    tally = Tally(metric, rows, groups_of(rows))
    if not (ends := interval_of(tally)):
        return None
    sign = 1 if metric.higher_is_better else -1
    worst, best = ends if metric.higher_is_better else ends[::-1]
    if sign * (best - limit) < 0:
        return Judgement(threshold, tally.value, ends, "fail")
    if sign * (worst - limit) >= 0:
        return Judgement(threshold, tally.value, ends, "pass")
    if abs(tally.value - limit) < 1e-12:
        return Judgement(threshold, tally.value, ends, "too few samples")
    needed = _about(max(_deciding_size(tally, limit), tally.size + 1) * len(rows) / max(tally.size, 1))
    unseen = not tally.binomial and isclose(worst, best_provable(tally))
    return Judgement(threshold, tally.value, ends, "too few samples", needed, unseen)


def _deciding_size(tally: Tally, limit: float) -> float:
    """How many independent observations would put the interval on one side, if the measured value held."""
    top, gap = full_marks(tally.metric), limit - tally.value

    def wilson_size(value: float) -> float:  # Wilson's bound, solved for n
        return (Z / (limit - value)) ** 2 * limit * (top - limit)

    if tally.binomial or not tally.varies:
        size = wilson_size(tally.value)
    else:
        low, high = bootstrap(tally)
        size = tally.size * (((high if gap > 0 else low) - tally.value) / gap) ** 2
    higher_is_better = tally.metric.higher_is_better
    passing = (gap < 0) == higher_is_better
    return max(size, wilson_size(top if higher_is_better else 0)) if passing else size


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


def check_workspace(params: Params, benchmarks: Sequence[str], models: Sequence[str]) -> list[Checked]:
    checked = []
    names = chosen("benchmark", benchmarks, params.run.benchmarks)
    for name in names:
        entry, place = params.benchmarks[name], f"params.yaml: benchmarks.{name}.thresholds"
        if thresholds := read_thresholds(place, get_task(entry.task), entry.thresholds or {}):
            results = load_results(None, [name], models, ask_servers=True)[name]
            checked += [Checked(result, [_judged(one, result) for one in thresholds]) for result in results]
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
    if not (judgement := judge(threshold, result.rows)):
        raise UserError(f"{threshold.metric.name} was not computed for {result.model} on {result.benchmark}.")
    return judgement
