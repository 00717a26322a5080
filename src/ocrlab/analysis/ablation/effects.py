"""What each variant did to the scores, and how a grid's factors interact."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ocrlab.analysis.ablation.plan import Variant
from ocrlab.analysis.comparison import Comparison, Run, compare
from ocrlab.analysis.comparison_view import DIFFERENCE_HEADERS, comparison_json, difference_cells
from ocrlab.analysis.conditions import MAY_BE_IGNORED, confounding
from ocrlab.analysis.document import Block, Heading, Table, counted, p_value, points, score, span
from ocrlab.analysis.intervals import ALPHA, Interval
from ocrlab.analysis.paired import contrast, holm
from ocrlab.analysis.ranking import shared_metrics
from ocrlab.analysis.tally import Tally, groups_of
from ocrlab.records import Notice, Result
from ocrlab.scoring.metric import Metric


@dataclass(frozen=True)
class Interaction:
    """What two changes do together, beyond the sum of what each does alone."""

    levels: tuple[str, str]
    delta: float
    interval: Interval
    p_holm: float


@dataclass(frozen=True)
class Effects:
    """One model on one benchmark."""

    runs: list[Run]  # the baseline first
    metrics: list[Metric]
    comparisons: list[Comparison]  # of each other run with the baseline
    interactions: list[Interaction]  # on the first metric


def measure_effects(
    variants: Sequence[Variant], results: Sequence[Result], lead: str | None = None
) -> Effects:
    runs = [Run(variant.name, result) for variant, result in zip(variants, results, strict=True)]
    comparisons = compare([(runs[0], run) for run in runs[1:]], lead, per_metric=True)
    comparisons = [
        replace(found, warnings=_warnings(found, comparisons, len(_moved(variants[0], variant))))
        for variant, found in zip(variants[1:], comparisons, strict=True)
    ]
    metrics = sorted(shared_metrics(results), key=lambda metric: metric.name != lead)
    return Effects(
        runs, metrics, comparisons, _interactions(variants, results, metrics[0]) if metrics else []
    )


def _warnings(found: Comparison, siblings: list[Comparison], planned_changes: int) -> list[Notice]:
    """A comparison's warnings, given what the plan intended and what its other variants show."""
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


def effects_blocks(effects: Effects) -> Iterator[Block]:
    baseline, metrics = effects.runs[0].result, effects.metrics
    yield Heading(f"{baseline.benchmark}, {baseline.model}: {counted(len(baseline.rows), 'sample')}")
    if not metrics:
        return
    first = metrics[0]
    rows = [
        [run.name, *(score(metric, run.result.headline[metric.name]) for metric in metrics)]
        for run in effects.runs
    ]
    rows[0] += [""] * (len(DIFFERENCE_HEADERS) + 1)
    for row, found in zip(rows[1:], effects.comparisons, strict=True):
        tested = next(one for one in found.differences if one.metric.name == first.name)
        row += [*difference_cells(tested), f"{found.samples - found.identical:,}"]
    headers = ["variant", *(metric.name for metric in metrics), f"Δ {first.name}", *DIFFERENCE_HEADERS[1:]]
    yield Table([*headers, "answers changed"], rows, "l" + "r" * (len(headers) - 2) + "lr")
    for found in effects.comparisons:
        if found.warnings:
            yield f"{found.b} against {found.a}: {' '.join(notice.text() for notice in found.warnings)}"
    if effects.interactions:
        rows = [
            [
                " × ".join(one.levels),
                points(first, one.delta),
                span(first, one.interval, signed=True),
                p_value(one.p_holm),
                "they interact" if one.p_holm < ALPHA else "unclear",
            ]
            for one in effects.interactions
        ]
        yield Table(
            ["together", f"Δ {first.name} beyond the sum", "95% interval", "p (Holm)", "verdict"],
            rows,
            "lrrr",
        )


def effects_json(effects: Effects) -> dict[str, Any]:
    baseline = effects.runs[0].result
    return {
        "benchmark": baseline.benchmark,
        "model": baseline.model,
        "scores": {run.name: run.result.headline for run in effects.runs},
        "comparisons": [
            comparison_json(replace(comparison, examples=[])) for comparison in effects.comparisons
        ],
        "interactions": [vars(one) for one in effects.interactions],
    }
