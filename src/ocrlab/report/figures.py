"""Each function draws the report's figures of one kind, or none where a benchmark lacks the data."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isnan

from markupsafe import Markup

from ocrlab.analysis.ranking import Standing
from ocrlab.analysis.stats.intervals import Interval, interval_of
from ocrlab.analysis.stats.tally import Tally, groups_of
from ocrlab.report.board import Board
from ocrlab.report.charts import Estimate, Point, error_bars, heat_map, scatter, stacked_bars
from ocrlab.report.strings import Strings
from ocrlab.scoring.metric import Metric

_MOST_ATTRIBUTES = 12
_MOST_KINDS = 8  # as many as there are colours that everyone can tell apart
_ERRORS = "errors_"


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    svg: Markup
    legend: list[str] = field(default_factory=list)
    narrow: bool = False  # such figures share one row


def _direction(metric: Metric, t: Strings) -> str:
    return t("chart.higher" if metric.higher_is_better else "chart.lower")


def _axis_title(metric: Metric, t: Strings) -> str:
    return t("chart.axis", name=t.term("metric", metric.name), direction=_direction(metric, t))


def scores(board: Board, names: tuple[str, ...], narrow: bool = False) -> Iterator[Figure]:
    for metric in map(board.metric, names):
        estimates = []
        for one in board.standings:
            if ends := _interval(one, metric):
                value, low, high = (end * metric.scale for end in (one.result.metrics[metric.name], *ends))
                estimates.append(Estimate(board.label(one.result), value, low, high))
        if estimates:
            chart = error_bars(estimates, _direction(metric, board.t), narrow=narrow)
            yield Figure(
                board.t.term("metric", metric.name),
                board.t.term("meaning", metric.name),
                chart,
                narrow=narrow,
            )


def _interval(standing: Standing, metric: Metric) -> Interval | None:
    result = standing.result
    if metric in result.task.headline or result.metrics[metric.name] is None:
        return standing.intervals.get(metric.name)
    return interval_of(Tally(metric, result.rows, groups_of(result.rows)))


def exact_against_contained(board: Board) -> Iterator[Figure]:
    t = board.t
    exact = [result.headline["em"] * 100 for result in board.results]
    contained = [result.headline["cm"] * 100 for result in board.results]
    parts = {
        t("chart.exact"): exact,
        t("chart.contained"): [max(cm - em, 0) for em, cm in zip(exact, contained, strict=True)],
        t("chart.misread"): [100 - max(pair) for pair in zip(exact, contained, strict=True)],
    }
    chart = stacked_bars([*map(board.label, board.results)], parts, t("chart.share"), ".1f")
    yield Figure(t("chart.em_cm"), t("chart.em_cm_caption"), chart, list(parts))


def against_latency(board: Board) -> Iterator[Figure]:
    if not (metric := board.ranked_by):
        return
    points = [
        Point(board.label(result), latency, result.headline[metric.name] * metric.scale)
        for result in board.results
        if (latency := result.manifest.engineering.latency_median)
    ]
    if points:
        chart = scatter(points, board.t("chart.latency_axis"), _axis_title(metric, board.t))
        yield Figure(board.t("chart.latency"), board.t("chart.latency_caption"), chart)


def cer_against_nrr(board: Board) -> Iterator[Figure]:
    points = [
        Point(board.label(result), result.headline["cer"] * 100, result.headline["nrr"] * 100)
        for result in board.results
        if result.headline.keys() >= {"cer", "nrr"}
    ]
    if points:
        x_axis, y_axis = (_axis_title(board.metric(name), board.t) for name in ("cer", "nrr"))
        chart = scatter(points, x_axis, y_axis)
        yield Figure(board.t("chart.cer_nrr"), board.t("chart.cer_nrr_caption"), chart)


def error_kinds(board: Board, unit: str) -> Iterator[Figure]:
    t = board.t
    keys = dict.fromkeys(key for result in board.results for key in result.metrics if key.startswith(_ERRORS))
    counts = {
        t.term("kind", key.removeprefix(_ERRORS)): [result.metrics.get(key, 0) for result in board.results]
        for key in keys
    }
    kinds = sorted((kind for kind in counts if any(counts[kind])), key=lambda kind: -sum(counts[kind]))
    if not kinds:
        return
    named = kinds if len(kinds) <= _MOST_KINDS else kinds[: _MOST_KINDS - 1]
    parts = {kind: counts[kind] for kind in named}
    if rest := [counts[kind] for kind in kinds[len(named) :]]:
        parts[t("chart.other_kinds")] = [*map(sum, zip(*rest, strict=True))]
    chart = stacked_bars([*map(board.label, board.results)], parts, unit, "d")
    yield Figure(t("chart.kinds"), t("chart.kinds_caption"), chart, list(parts))


def defences(board: Board) -> Iterator[Figure]:
    """Draws the defences' grades for each model, all on one scale."""
    t = board.t
    by_model = {
        board.label(result): [
            Point(t.term("defence", one.defence), one.good_to_review * 100, one.wrong_let_through * 100)
            for one in board.guards.get(result.model, [])
            if one.good_to_review is not None and one.wrong_let_through is not None
        ]
        for result in board.results
    }
    extent = [point for points in by_model.values() for point in points]
    for model, points in by_model.items():
        if points:
            chart = scatter(points, t("guard.good_to_review"), t("guard.wrong_let_through"), extent)
            yield Figure(model, t("guard.caption"), chart)


def heat_maps(board: Board, name: str) -> Iterator[Figure]:
    """Draws a heat map for each attribute, all on one scale."""
    metric, groups = board.metric(name), groups_of(board.runs[0].rows)
    tallies = {board.label(result): Tally(metric, result.rows, groups) for result in board.results}
    slices = dict([*board.slices.items()][:_MOST_ATTRIBUTES])
    maps = {
        attribute: {
            model: [_or_none(tally.value_at(places) * metric.scale) for places in values.values()]
            for model, tally in tallies.items()
        }
        for attribute, values in slices.items()
    }
    cells = [
        cell
        for columns in maps.values()
        for column in columns.values()
        for cell in column
        if cell is not None
    ]
    if not cells:
        return
    worst, best = (min(cells), max(cells)) if metric.higher_is_better else (max(cells), min(cells))
    for attribute, columns in maps.items():
        rows = [f"{value} ({len(places):,})" for value, places in slices[attribute].items()]
        yield Figure(board.t.term("attribute", attribute), "", heat_map(rows, columns, worst, best))


def _or_none(value: float) -> float | None:
    return None if isnan(value) else value
