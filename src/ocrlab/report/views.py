"""All that the report shows differently for each task."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from ocrlab._util.files import Row
from ocrlab.report import figures
from ocrlab.report.board import Board
from ocrlab.report.figures import Figure

_GOOD_PAGE = 0.9


@dataclass(frozen=True)
class View:
    figures: tuple[Callable[[Board], Iterable[Figure]], ...]
    merit: Callable[[Row], float]  # how well a sample was read, from 0 to 1; it orders the browser
    right: Callable[[Row], bool]
    right_means: str  # a key of strings.toml
    # How the browser shows an answer: in full in the list, by its wrong fields, or rendered once opened.
    display: str
    unofficial: str | None = None  # what to say where no official evaluator ran
    also_scored: tuple[str, ...] = ()  # metrics that an open sample shows, besides the headline ones
    stressed: tuple[str, ...] = ()  # metrics in the verdict and the heat maps, besides the one that ranks


def fields_of(row: Row) -> list[Row]:
    return list(json.loads(row.get("fields") or "[]"))


def _document_merit(row: Row) -> float:
    fields = [not field["error"] for field in fields_of(row)]
    return fmean([max(1 - (row["cer"] or 0), 0), fmean(fields or [1])])


def _page_merit(row: Row) -> float:
    distances = ["text_edit", "order_edit"] + ["formula_edit"] * (row["cdm"] is None)
    abilities = [1 - row[name] for name in distances if row[name] is not None]
    abilities += [row[name] for name in ("teds", "cdm") if row[name] is not None]
    return max(fmean(abilities or [1]), 0)


VIEWS = {
    "text": View(
        figures=(
            partial(figures.scores, names=("em",)),
            figures.exact_against_contained,
            partial(figures.error_kinds, unit="chart.wrong_answers"),
            partial(figures.scores, names=("anls", "cer")),
            figures.against_latency,
        ),
        merit=lambda row: row["similarity"],
        right=lambda row: row["em"] == 1,
        right_means="samples.right_text",
        display="line",
    ),
    "names": View(
        figures=(
            partial(figures.scores, names=("cer", "nrr", "field_accuracy")),
            figures.cer_against_nrr,
            partial(figures.error_kinds, unit="chart.wrong_names"),
            figures.against_latency,
        ),
        merit=_document_merit,
        right=lambda row: not any(field["error"] for field in fields_of(row)),
        right_means="samples.right_names",
        display="fields",
        stressed=("nrr",),
    ),
    "pages": View(
        figures=(
            figures.abilities,
            partial(figures.scores, names=("overall",)),
            figures.against_latency,
        ),
        merit=_page_merit,
        right=lambda row: _page_merit(row) >= _GOOD_PAGE,
        right_means="samples.right_pages",
        display="rendered",
        unofficial="board.unofficial_pages",
        also_scored=("formula_edit",),
    ),
}


def view_of(board: Board) -> View:
    """A task with no entry in VIEWS goes by its first headline metric."""
    if board.task in VIEWS:
        return VIEWS[board.task]
    first = board.metrics[0]

    def merit(row: Row) -> float:
        if (value := first.value([row])) is None:
            return 1
        share = value * first.scale / 100
        return max(share if first.higher_is_better else 1 - share, 0)

    names = tuple(metric.name for metric in board.metrics)
    return View(
        figures=(partial(figures.scores, names=names), figures.against_latency),
        merit=merit,
        right=lambda row: merit(row) >= 1,
        right_means="samples.right_other",
        display="line",
    )
