"""The report: one HTML file for all of a workspace's results."""

from dataclasses import dataclass
from pathlib import Path

from ocrlab import workspace
from ocrlab._util.files import read_json
from ocrlab.params import Params
from ocrlab.records import Result
from ocrlab.report import figures
from ocrlab.report.board import Board
from ocrlab.report.browser.samples import Browser, build_browser
from ocrlab.report.conditions import Entry, condition_entries, record_entries
from ocrlab.report.figures import Figure
from ocrlab.report.page import write_page
from ocrlab.report.strings import Strings
from ocrlab.report.views import View, view_of

INDEX = workspace.REPORT / "index.html"


@dataclass(frozen=True)
class Section:
    board: Board
    view: View
    figures: list[Figure]
    defences: list[Figure]
    heat_maps: dict[str, list[Figure]]  # by metric
    conditions: list[Entry]
    record: list[Entry]
    browser: Browser | None


def write_report(
    path: Path, params: Params, results: dict[str, list[Result]], language: str, summary_only: bool
) -> None:
    t = Strings(language)
    sections = []
    for name, runs in results.items():
        guards = workspace.guards_file(name)
        board = Board(name, runs, t, summary_only, read_json(guards) if guards.exists() else {})
        sections.append(_section(board, params.benchmarks[name].layout))
    scripts = ["page.js"] if summary_only else ["page.js", "markup.js", "cards.js", "samples.js"]
    write_page(path, "report.html", t, scripts, sections=sections, summary_only=summary_only)


def _section(board: Board, layout: str) -> Section:
    view, dataset = view_of(board), workspace.dataset_file(board.name)
    sliced = [board.ranked_by.name, *view.stressed] if board.ranked_by else []
    return Section(
        board,
        view,
        figures=[figure for draw in view.figures for figure in draw(board)],
        defences=list(figures.defences(board)),
        heat_maps={name: maps for name in sliced if (maps := list(figures.heat_maps(board, name)))},
        conditions=condition_entries(board.results, board.summary_only),
        record=record_entries(board.results, board.summary_only),
        browser=None if board.summary_only else build_browser(board, view, dataset, layout),
    )
