"""Comparisons as a document, and as JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ocrlab.analysis.comparison import Comparison
from ocrlab.analysis.document import (
    Block,
    Heading,
    Table,
    counted,
    excerpts,
    p_value,
    points,
    score,
    span,
)
from ocrlab.analysis.paired import Difference
from ocrlab.records import Change

DIFFERENCE_HEADERS = ["difference", "95% interval", "p (Holm)", "gained", "lost", "verdict"]
_METRIC_HEADERS = ["metric", "A", "B", *DIFFERENCE_HEADERS]


def comparison_blocks(comparisons: Sequence[Comparison]) -> Iterator[Block]:
    for comparison in comparisons:
        yield Heading(f"{comparison.benchmark}: A = {comparison.a}, B = {comparison.b}")
        yield from _conditions(comparison)
        if comparison.differences:
            yield from _statistics(comparison)
    yield from _legend(comparisons)


def overview_blocks(comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """For many pairs: a row for each, on its first metric."""
    for benchmark in dict.fromkeys(one.benchmark for one in comparisons):
        pairs = [one for one in comparisons if one.benchmark == benchmark]
        yield Heading(benchmark)
        rows = [[one.a, one.b, *_metric_cells(found)] for one in pairs for found in one.differences[:1]]
        if rows:
            yield Table(["run A", "run B", *_METRIC_HEADERS], rows, "lllrrrrrrr")
        yield from _pooled_conditions(pairs)
    yield from _legend(comparisons)
    yield "Name two for their conditions, other metrics, slices and examples. --json has them for all pairs."


def _pooled_conditions(pairs: Sequence[Comparison]) -> Iterator[str]:
    names = dict.fromkeys(change.name for one in pairs for change in one.changes)
    yield f"Conditions that differ: {', '.join(names) or 'none'}."
    warned = defaultdict(list)
    for one in pairs:
        for warning in one.warnings:
            warned[warning].append(f"{one.a} and {one.b}")
    for warning, which in warned.items():
        named = "; ".join(which) if len(which) <= 3 else counted(len(which), "pair")
        yield f"Warning, for {named}: {warning.text()}"


def _legend(comparisons: Sequence[Comparison]) -> Iterator[str]:
    if tests := sum(len(comparison.differences) for comparison in comparisons):
        yield f"Differences are B − A, in points; verdicts are on B. p allows for {counted(tests, 'test')}."


def difference_cells(found: Difference) -> list[str]:
    return [
        points(found.metric, found.delta),
        span(found.metric, found.interval, signed=True),
        p_value(found.p_holm),
        f"{found.gained:,}",
        f"{found.lost:,}",
        found.verdict,
    ]


def _metric_cells(found: Difference) -> list[str]:
    metric = found.metric
    return [metric.name, score(metric, found.a), score(metric, found.b), *difference_cells(found)]


def _conditions(comparison: Comparison) -> Iterator[Block]:
    if comparison.changes:
        yield Table(["condition", "A", "B"], [_change_cells(change) for change in comparison.changes])
    else:
        yield "No condition differs."
    if comparison.warnings:
        yield f"Warning: {' '.join(notice.text() for notice in comparison.warnings)}"


def _change_cells(change: Change) -> list[str]:
    return [change.name, *excerpts(*(setting(value) for value in (change.a, change.b)), width=40)]


def setting(value: object) -> str:
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _statistics(comparison: Comparison) -> Iterator[Block]:
    yield (
        f"{counted(comparison.samples, 'sample')}, {comparison.identical:,} with identical answers."
        f" Signatures: {' and '.join(comparison.signatures)}."
    )
    yield Table(_METRIC_HEADERS, [_metric_cells(found) for found in comparison.differences], "lrrrrrrr")
    metric = comparison.differences[0].metric
    if comparison.slices:
        rows = [
            [
                *excerpts(f"{moved.attribute}: {moved.value}", width=50),
                f"{moved.samples:,}",
                score(metric, moved.a),
                score(metric, moved.b),
                points(metric, moved.b - moved.a),
            ]
            for moved in comparison.slices
        ]
        yield Table([f"where {metric.name} moved most", "samples", "A", "B", "difference"], rows, "lrrrr")
    if comparison.examples:
        rows = [
            [
                "gained" if example.gained else "lost",
                *excerpts(example.image, width=60),
                *excerpts(example.label, example.a, example.b),
            ]
            for example in comparison.examples
        ]
        yield Table(["example", "image", "label", "A", "B"], rows)


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    """Rates are fractions, as in metrics.json."""
    found = asdict(comparison)
    del found["differences"]
    found["warnings"] = [notice.text() for notice in comparison.warnings]
    return found | {"metrics": {one.metric.name: _difference_json(one) for one in comparison.differences}}


def _difference_json(found: Difference) -> dict[str, Any]:
    names = "a", "b", "delta", "interval", "test", "p", "p_holm", "gained", "lost", "verdict"
    return {name: getattr(found, name) for name in names}
