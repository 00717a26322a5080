"""Interprets a task's view: it draws the charts that the view names, and fills in what it leaves open."""

from collections.abc import Iterator

from ocrlab._util.files import Row
from ocrlab.report import figures
from ocrlab.report.board import Board
from ocrlab.report.figures import Figure
from ocrlab.tasks import Chart, View, get_task


def view_of(board: Board) -> View:
    return get_task(board.task).view


def charts(board: Board) -> Iterator[Figure]:
    """Draws the task's charts or, if it names none, one for each headline metric."""
    headline = tuple(metric.name for metric in board.metrics)
    for chart in view_of(board).charts or [Chart("scores", headline)]:
        match chart.kind:
            case "scores" | "narrow_scores":
                names = tuple(_first_computed(board, choice.split("|")) for choice in chart.metrics)
                yield from figures.scores(board, names, narrow=chart.kind == "narrow_scores")
            case "exact_against_contained":
                yield from figures.exact_against_contained(board)
            case "cer_against_nrr":
                yield from figures.cer_against_nrr(board)
            case "error_kinds":
                yield from figures.error_kinds(board, board.t.choose(chart.unit))
    yield from figures.against_latency(board)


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


def _first_computed(board: Board, names: list[str]) -> str:
    return next(filter(board.has, names), names[0])
