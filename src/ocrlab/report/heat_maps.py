"""Lays figures out as shaded tables, which stay legible on a phone and which no outlier can flatten."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan, nan
from typing import NamedTuple

from ocrlab.analysis.causes import CAUSES, NOT_READINGS, cause_of
from ocrlab.records import Result
from ocrlab.report.board import Board
from ocrlab.report.numbers import MISSING
from ocrlab.scoring.explain import KINDS
from ocrlab.scoring.metric import Metric

_MOST_ATTRIBUTES = 12
_MOST_KINDS = 40
_SHADES = 5
_ERROR_SHARES = (0, 0.01, 0.03, 0.1, 0.3)  # each that a share exceeds makes it a shade darker


class Cell(NamedTuple):
    text: str
    shade: int  # from 0 to `_SHADES`


@dataclass(frozen=True)
class HeatMap:
    """Has a column for each model. Blue shades a good score, and orange shades errors."""

    title: str
    caption: str
    of_errors: bool
    groups: dict[str, list[tuple[str, list[Cell]]]]  # named rows, under their headings


def causes(board: Board) -> Iterator[HeatMap]:
    if board.ranked_by:
        counts = {cause: [losses.count(cause) for losses in board.losses.values()] for cause in CAUSES}
        title = board.t("why.lost", metric=board.t.term("metric", board.ranked_by.name))
        yield from _counts(board, title, board.t("why.lost_caption"), "cause", counts)


def error_kinds(board: Board, unit: str) -> Iterator[HeatMap]:
    found = [_kinds(result) for result in board.results]
    counts = {kind: [own[kind] for own in found] for kind in KINDS}
    yield from _counts(
        board, board.t("chart.kinds", unit=unit), board.t("chart.kinds_caption"), "kind", counts
    )


def _kinds(result: Result) -> Counter[str]:
    """Counts each kind of error. A refusal, a loop or a cut-off answer is no reading, and has no kind."""
    if "error_kind" not in result.rows[0]:
        return Counter({kind: result.metrics.get(f"errors_{kind}", 0) for kind in KINDS})
    wrong = (row for row in result.rows if row["error_kind"])
    return Counter(row["error_kind"] for row in wrong if cause_of(row) not in NOT_READINGS)


def _counts(
    board: Board, title: str, caption: str, section: str, counts: Mapping[str, Sequence[int]]
) -> Iterator[HeatMap]:
    size = len(board.runs[0].rows)
    rows = [
        (board.t.term(section, name), [Cell(f"{it:,}", bisect_left(_ERROR_SHARES, it / size)) for it in own])
        for name, own in counts.items()
        if any(own)
    ]
    if rows:
        yield HeatMap(title, caption, True, {"": rows})


def by_slice(board: Board, first: Sequence[str]) -> Iterator[HeatMap]:
    """Shows each metric, these first, and then the rate of each cause, on every slice."""
    if not board.slices:
        return
    t, names = board.t, [metric.name for metric in (*board.metrics, *board.runs[0].task.other)]
    slices = {
        t.term("attribute", attribute): {
            f"{value} ({len(places):,})": places for value, places in own.items()
        }
        for attribute, own in [*board.slices.items()][:_MOST_ATTRIBUTES]
    }
    for name in filter(board.has, dict.fromkeys([*first, *names])):
        yield _metric_map(board, board.metric(name), slices)
    for cause in CAUSES:
        hits = [losses.causes == cause for losses in board.losses.values()]
        if any(hit.any() for hit in hits):
            groups = {
                attribute: [(name, [_rate(hit[at].mean()) for hit in hits]) for name, at in own.items()]
                for attribute, own in slices.items()
            }
            yield HeatMap(
                t("chart.rate", cause=t.term("cause", cause)), t("chart.rate_caption"), True, groups
            )


def breakdown(board: Board, metric: Metric, title: str) -> Iterator[HeatMap]:
    """Shows a metric on the commonest kinds of part that a task tells apart, such as tables with spans."""
    sizes = Counter(
        {
            key: result.metrics[key.removesuffix(metric.name) + "samples"]
            for result in board.results
            for key in result.metrics
            if key.endswith(f".{metric.name}")
        }
    )
    values: dict[str, dict[str, list[float]]] = {}
    for key, size in sorted(sizes.most_common(_MOST_KINDS)):
        attribute, _, value = key.removesuffix(f".{metric.name}").partition(".")[2].partition("=")
        row = [result.metrics.get(key, nan) * metric.scale for result in board.results]
        values.setdefault(attribute, {})[f"{value} ({size:,})"] = row
    if values:
        yield _shaded(board, title.format(metric=board.t.term("metric", metric.name)), metric, values)


def _rate(share: float) -> Cell:
    return Cell(f"{share * 100:.1f}" if share else "0", bisect_left(_ERROR_SHARES, share))


def _metric_map(board: Board, metric: Metric, slices: dict[str, dict[str, list[int]]]) -> HeatMap:
    tallies = board.tallies(metric).values()
    values = {
        attribute: {
            name: [tally.value_at(at) * metric.scale for tally in tallies] for name, at in own.items()
        }
        for attribute, own in slices.items()
    }
    return _shaded(board, board.t.term("metric", metric.name), metric, values)


def _shaded(board: Board, title: str, metric: Metric, values: dict[str, dict[str, list[float]]]) -> HeatMap:
    # Shades go by rank, so that one looping model leaves the others' differences visible.
    rows = [row for own in values.values() for row in own.values()]
    order = sorted({round(it, 1) for row in rows for it in row if not isnan(it)})

    def cell(value: float) -> Cell:
        if isnan(value):
            return Cell(MISSING, 0)
        place = bisect_left(order, round(value, 1)) / (len(order) - 1) if len(order) > 1 else 0.5
        shade = round(_SHADES * (place if metric.higher_is_better else 1 - place))
        return Cell(f"{value:,.{0 if value >= 99.95 else 1}f}", shade)

    groups = {key: [(name, [*map(cell, row)]) for name, row in own.items()] for key, own in values.items()}
    return HeatMap(title, board.t("chart.darker"), False, groups)
