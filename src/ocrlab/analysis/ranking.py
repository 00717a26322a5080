"""This gives a leaderboard its order, its intervals, and the models that can't be told apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from ocrlab.analysis.stats.intervals import Interval, interval_of
from ocrlab.analysis.stats.significance import corrected, difference
from ocrlab.analysis.stats.tally import Tally
from ocrlab.analysis.tallied import TalliedRun, shared_metrics
from ocrlab.errors import UserError
from ocrlab.records import Result
from ocrlab.scoring.metric import Metric, Rows


@dataclass(frozen=True)
class Standing:
    result: Result
    rank: int  # 1 + the number of models that are significantly better
    intervals: dict[str, Interval]  # of each headline metric that was computed
    tied_with: list[str]  # the models that it can't be told apart from, best first
    identical_to: list[str]  # those of them that made the same predictions


def same_predictions(a: Rows, b: Rows) -> bool:
    return all(left["prediction"] == right["prediction"] for left, right in zip(a, b, strict=True))


def standings(runs: Sequence[TalliedRun]) -> list[Standing]:
    """Ranks one benchmark's results, best first. Ties come from paired tests with Holm's correction."""
    results = [run.result for run in runs]
    if len({result.manifest.conditions.get("data") for result in results}) > 1:
        raise UserError(f"{results[0].benchmark}: the models were scored on different data. Run `dvc repro`.")
    if not (metrics := shared_metrics(results)):
        return [Standing(result, 1, {}, [], []) for result in results]
    first, by_model = metrics[0], {run.result.model: run.tallies for run in runs}
    ordered = sorted(results, key=lambda result: result.headline[first.name], reverse=first.higher_is_better)
    tallies = {result.model: by_model[result.model] for result in ordered}
    verdicts = _verdicts(ordered, tallies, first)
    beats = {pair for pair, verdict in verdicts.items() if verdict == "worse"}
    twins = {frozenset(pair) for pair, verdict in verdicts.items() if verdict == "identical"}
    return [
        Standing(
            result,
            rank=1 + sum(lower == model for _, lower in beats),
            intervals={name: ends for name, tally in tallies[model].items() if (ends := interval_of(tally))},
            tied_with=[
                other for other in tallies if other != model and not {(model, other), (other, model)} & beats
            ],
            identical_to=[other for other in tallies if frozenset((model, other)) in twins],
        )
        for model, result in zip(tallies, ordered, strict=True)
    ]


def _verdicts(
    ordered: Sequence[Result], tallies: dict[str, dict[str, Tally]], ranking: Metric
) -> dict[tuple[str, str], str]:
    """Judges the lower model of each pair against the upper one, never more boldly than `compare` would."""
    pairs, family = [], []
    for upper, lower in combinations(ordered, 2):
        a, b = tallies[upper.model], tallies[lower.model]
        if found := difference(a[ranking.name], b[ranking.name], same_predictions(upper.rows, lower.rows)):
            pairs.append((upper, lower))
            family.append(found)
    verdicts = {}
    for (upper, lower), found in zip(pairs, corrected(family), strict=True):
        verdict, own = found.verdict, shared_metrics([upper, lower])[0].name
        # A third model may lack the metric by which `compare` judges these two.
        if verdict == "worse" and own != ranking.name:
            alone = difference(tallies[upper.model][own], tallies[lower.model][own])
            verdict = "worse" if alone and alone.verdict == "worse" else "unclear"
        verdicts[upper.model, lower.model] = verdict
    return verdicts
