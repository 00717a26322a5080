"""This measures what each variant did to the scores, and how a grid's factors interact."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ocrlab.analysis.ablation.plan import Variant
from ocrlab.analysis.compare import MAY_BE_IGNORED, Comparison, NamedResult, compare, confounding
from ocrlab.analysis.stats.intervals import Interval
from ocrlab.analysis.stats.significance import contrast, holm
from ocrlab.analysis.stats.tally import Tally, groups_of
from ocrlab.analysis.tallied import shared_metrics
from ocrlab.records import Notice, Result, attributes_of, dump_attributes
from ocrlab.scoring.metric import Metric

Number = TypeVar("Number", int, float)


@dataclass(frozen=True)
class Interaction:
    """Says what two changes do together, beyond the sum of what each does alone."""

    levels: tuple[str, str]
    delta: float
    interval: Interval
    p_holm: float


@dataclass(frozen=True)
class Effects:
    """Holds the variants' effects for one model on one benchmark."""

    runs: list[NamedResult]  # the baseline first
    metrics: list[Metric]
    comparisons: list[Comparison]  # of each other run with the baseline
    interactions: list[Interaction]  # on the first metric
    by_seed: list[list[float]] = field(default_factory=list)  # each run's first metric, if there are seeds


def measure_effects(
    variants: Sequence[Variant], results: Sequence[Result], lead: str | None = None
) -> Effects:
    """Tests each variant against the first. With seeds, `results` holds all variants for each in turn."""
    metrics = sorted(shared_metrics(results), key=lambda metric: metric.name != lead)
    by_seed = []
    if len(results) > len(variants):
        repeats = [results[place :: len(variants)] for place in range(len(variants))]
        by_seed = [[one.headline[metrics[0].name] for one in same] for same in repeats] if metrics else []
        results = [_pooled(same) for same in repeats]
    runs = [NamedResult(variant.name, result) for variant, result in zip(variants, results, strict=True)]
    comparisons = compare([(runs[0], run) for run in runs[1:]], metrics[0].name if metrics else None)
    comparisons = [
        replace(found, warnings=_warnings(found, comparisons, len(_moved(variants[0], variant))))
        for variant, found in zip(variants[1:], comparisons, strict=True)
    ]
    interactions = _interactions(variants, results, metrics[0]) if metrics else []
    return Effects(runs, metrics, comparisons, interactions, by_seed)


def _pooled(repeats: Sequence[Result]) -> Result:
    """Pools one variant's seeds. A sample's repeats form a group, so that they count as one observation."""
    first = repeats[0]
    rows = [
        row | {"attributes": dump_attributes(attributes | {"group": str(group)})}
        for result in repeats
        for row, attributes, group in zip(
            result.rows, attributes_of(result.rows), groups_of(first.rows), strict=True
        )
    ]
    metrics = {metric.name: metric.value(rows) for metric in first.task.headline}
    notices = list(dict.fromkeys(notice for result in repeats for notice in result.manifest.notices))
    used = [result.manifest.engineering for result in repeats]
    total = replace(
        used[0],
        prompt_tokens=_total([it.prompt_tokens for it in used]),
        output_tokens=_total([it.output_tokens for it in used]),
        truncation_unknown=sum(it.truncation_unknown for it in used),
    )
    data = replace(first.manifest.data, samples=len(rows))
    manifest = replace(first.manifest, notices=notices, engineering=total, data=data)
    money = _total([result.money_per_1000 for result in repeats])
    return replace(
        first, manifest=manifest, metrics=metrics, rows=rows, money_per_1000=money and money / len(repeats)
    )


def _total(values: Sequence[Number | None]) -> Number | None:
    known: list[Number] = [value for value in values if value is not None]
    return sum(known) if len(known) == len(values) else None


def _warnings(found: Comparison, siblings: list[Comparison], planned_changes: int) -> list[Notice]:
    """Adapts a comparison's warnings to what the plan intended and what its other variants show."""
    if not found.changes:
        return [*found.warnings, Notice("no_part")]
    needless = confounding(found.changes) if len(found.changes) == planned_changes else []
    names = [change.name for change in found.changes]
    if any(one.identical < one.samples for one in siblings if [it.name for it in one.changes] == names):
        needless.append(MAY_BE_IGNORED)
    return [warning for warning in found.warnings if warning not in needless]


def _moved(baseline: Variant, variant: Variant) -> list[int]:
    return [factor for factor, level in enumerate(variant.levels) if level != baseline.levels[factor]]


def _interactions(
    variants: Sequence[Variant], results: Sequence[Result], metric: Metric
) -> list[Interaction]:
    groups, base = groups_of(results[0].rows), variants[0].levels
    tallies = {
        one.levels: Tally(metric, result.rows, groups) for one, result in zip(variants, results, strict=True)
    }
    found = []
    for variant in variants:
        if len(moved := _moved(variants[0], variant)) == 2:
            first, second = (tallies[(*base[:at], variant.levels[at], *base[at + 1 :])] for at in moved)
            pairs = [(second, tallies[variant.levels]), (first, tallies[base])]
            levels = variant.levels[moved[0]], variant.levels[moved[1]]
            found.append(Interaction(levels, sum(b.value - a.value for a, b in pairs), *contrast(pairs)))
    return [replace(one, p_holm=p) for one, p in zip(found, holm([one.p_holm for one in found]), strict=True)]
