"""Each function draws the report's figures of one kind, or none where a benchmark lacks the data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from markupsafe import Markup

from ocrlab.report.board import Board
from ocrlab.report.charts import Point, edge_of, scatter
from ocrlab.report.strings import Strings
from ocrlab.scoring.metric import Metric


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    svg: Markup


def _direction(metric: Metric, t: Strings) -> str:
    return t("chart.higher" if metric.higher_is_better else "chart.lower")


def _axis_title(metric: Metric, t: Strings) -> str:
    return t("chart.axis", name=t.term("metric", metric.name), direction=_direction(metric, t))


def against_latency(board: Board) -> Iterator[Figure]:
    yield from _against(board, "latency", {model: cost.latency for model, cost in board.costs.items()})


def against_size(board: Board) -> Iterator[Figure]:
    sizes = {result.model: (result.manifest.identity.parameters or 0) / 1e9 for result in board.results}
    yield from _against(board, "size", sizes)


def _against(board: Board, name: str, values: Mapping[str, float | None]) -> Iterator[Figure]:
    """Draws the metric that ranks against another figure, if that is known for two models or more."""
    if not (metric := board.ranked_by):
        return
    points = [
        Point(board.label(result), value, result.headline[metric.name] * metric.scale)
        for result in board.results
        if (value := values[result.model])
    ]
    if len(points) > 1:
        t, shown = board.t, points if metric.higher_is_better else _pinned(points, "y")
        chart = scatter(shown, t(f"chart.{name}_axis"), _axis_title(metric, t))
        yield Figure(t(f"chart.{name}"), t(f"chart.{name}_caption"), chart)


def _pinned(points: list[Point], axis: str) -> list[Point]:
    """Moves an error rate that would flatten the rest to the chart's edge, and puts it in the label."""
    edge = edge_of([getattr(point, axis) for point in points], 30)
    pinned = []
    for label, x, y in points:
        if axis == "x" and x > edge:
            pinned.append(Point(f"{label} ({x:,.0f} ⇢)", edge, y))
        elif axis == "y" and y > edge:
            pinned.append(Point(f"{label} ({y:,.0f} ⇡)", x, edge))
        else:
            pinned.append(Point(label, x, y))
    return pinned


def cer_against_nrr(board: Board) -> Iterator[Figure]:
    points = [
        Point(board.label(result), result.headline["cer"] * 100, result.headline["nrr"] * 100)
        for result in board.results
        if result.headline.keys() >= {"cer", "nrr"}
    ]
    if points:
        x_axis, y_axis = (_axis_title(board.metric(name), board.t) for name in ("cer", "nrr"))
        chart = scatter(_pinned(points, "x"), x_axis, y_axis)
        yield Figure(board.t("chart.cer_nrr"), board.t("chart.cer_nrr_caption"), chart)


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
