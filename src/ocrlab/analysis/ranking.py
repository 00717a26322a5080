"""A leaderboard's order, its intervals, and the models that can't be told apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from ocrlab.analysis.stats.intervals import ALPHA, Interval, interval_of
from ocrlab.analysis.stats.significance import difference, holm
from ocrlab.analysis.stats.tally import Tally, groups_of
from ocrlab.errors import UserError
from ocrlab.records import Result
from ocrlab.scoring.metric import Metric


@dataclass(frozen=True)
class Standing:
    result: Result
    rank: int  # 1 + the number of models that are significantly better
    intervals: dict[str, Interval]  # of each headline metric that was computed
    tied_with: list[str]  # the models that it can't be told apart from, best first


def shared_metrics(results: Sequence[Result]) -> list[Metric]:
    """The headline metrics that all of them have. The first ranks them."""
    return [
        metric
        for metric in results[0].task.headline
        if all(metric.name in result.headline for result in results)
    ]


def standings(results: Sequence[Result]) -> list[Standing]:
    """One benchmark's results, best first. Ties come from paired tests with Holm's correction."""
    if len({result.manifest.conditions.get("data") for result in results}) > 1:
        raise UserError(f"{results[0].benchmark}: the models were scored on different data. Run `dvc repro`.")
    if not (metrics := shared_metrics(results)):
        return [Standing(result, 1, {}, []) for result in results]
    first, groups = metrics[0], groups_of(results[0].rows)
    ordered = sorted(results, key=lambda result: result.headline[first.name], reverse=first.higher_is_better)
    tallies = {
        result.model: {
            metric.name: Tally(metric, result.rows, groups)
            for metric in result.task.headline
            if metric.name in result.headline
        }
        for result in ordered
    }
    tested = {
        (upper, lower): found.p
        for upper, lower in combinations(tallies, 2)
        if (found := difference(tallies[upper][first.name], tallies[lower][first.name]))
    }
    beats = {pair for pair, p in zip(tested, holm([*tested.values()]), strict=True) if p < ALPHA}
    return [
        Standing(
            result,
            rank=1 + sum(lower == model for _, lower in beats),
            intervals={name: ends for name, tally in tallies[model].items() if (ends := interval_of(tally))},
            tied_with=[
                other for other in tallies if other != model and not {(model, other), (other, model)} & beats
            ],
        )
        for model, result in zip(tallies, ordered, strict=True)
    ]
