"""Interprets a task's view: it draws the charts that the view names, and fills in what it leaves open."""

from collections.abc import Iterator

from ocrlab._util.files import Row
from ocrlab.report import figures, heat_maps
from ocrlab.report.board import Board
from ocrlab.report.figures import Figure
from ocrlab.report.heat_maps import HeatMap
from ocrlab.tasks import View, get_task


def view_of(board: Board) -> View:
    return get_task(board.task).view


def charts(board: Board) -> Iterator[Figure]:
    if any(chart.kind == "cer_against_nrr" for chart in view_of(board).charts):
        yield from figures.cer_against_nrr(board)
    yield from figures.against_latency(board)
    yield from figures.against_size(board)


def error_maps(board: Board) -> Iterator[HeatMap]:
    yield from heat_maps.causes(board)
    for chart in view_of(board).charts:
        if chart.kind == "error_kinds":
            yield from heat_maps.error_kinds(board, board.t.choose(chart.unit))
        elif chart.kind == "breakdown":
            for name in chart.metrics:
                yield from heat_maps.breakdown(board, board.metric(name), board.t.choose(chart.title))


def merit(board: Board, view: View, row: Row) -> float:
    """Says how well a sample was read, from 0 to 1. By default it goes by the first headline metric."""
    if view.merit:
        return view.merit(row)
    first = board.metrics[0]
    if (value := first.value([row])) is None:
        return 1
    share = value * first.scale / 100
    return max(share if first.higher_is_better else 1 - share, 0)


def is_right(board: Board, view: View, row: Row) -> bool:
    return view.right(row) if view.right else merit(board, view, row) >= 1
