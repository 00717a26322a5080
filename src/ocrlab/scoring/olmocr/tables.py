"""Finds a page's Markdown and HTML tables, and the cells that are related to a cell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from ocrlab.scoring.olmocr.text import normalise

if TYPE_CHECKING:
    from bs4 import Tag

MAX_SLOTS = 1_000_000  # grid slots and nodes of one page's HTML tables; a dense real page has a few thousand


class OddTableError(Exception):
    """A table's spans contradict each other, which stops the official scorer, or it is past the limit."""


@dataclass(eq=False, slots=True)
class Cell:
    text: str  # normalised
    is_heading: bool
    rows: range
    columns: range


class Grid:
    def __init__(self, cells: list[Cell], slots: dict[tuple[int, int], Cell]) -> None:
        self.cells, self._slots = cells, slots
        self.height = 1 + max((row for row, _ in slots), default=-1)
        self.width = 1 + max((column for _, column in slots), default=-1)
        self._neighbours: dict[tuple[Cell, str], set[Cell]] = {}

    def related(self, cell: Cell, relation: str) -> set[Cell]:
        if not relation.endswith("_heading"):
            return self._next_to(cell, relation)
        direction = "up" if relation == "top_heading" else "left"
        reached: set[Cell] = set()
        waiting = [cell]
        while waiting:
            waiting += (found := self._next_to(waiting.pop(), direction) - reached)
            reached |= found
        headings = {it for it in reached if it.is_heading}
        return headings or {it for it in reached if not self._next_to(it, direction)}

    def _next_to(self, cell: Cell, direction: str) -> set[Cell]:
        if (cell, direction) not in self._neighbours:
            steps = {
                "up": range(cell.rows.start - 1, -1, -1),
                "down": range(cell.rows.stop, self.height),
                "left": range(cell.columns.start - 1, -1, -1),
                "right": range(cell.columns.stop, self.width),
            }[direction]
            if direction in ("up", "down"):
                found = {self._first((row, column) for row in steps) for column in cell.columns}
            else:
                found = {self._first((row, column) for column in steps) for row in cell.rows}
            self._neighbours[cell, direction] = {it for it in found if it}
        return self._neighbours[cell, direction]

    def _first(self, places: Iterable[tuple[int, int]]) -> Cell | None:
        return next(filter(None, map(self._slots.get, places)), None)


def markdown_tables(page: str) -> Iterator[Grid]:
    """Takes each run of two or more lines with a pipe for a table."""
    for has_pipes, run in groupby(page.strip().split("\n"), lambda line: "|" in line):
        if has_pipes and len(lines := list(run)) > 1:
            slots = {
                (row, column): Cell(
                    normalise(text), row == 0 or column == 0, range(row, row + 1), range(column, column + 1)
                )
                for row, texts in enumerate(_markdown_rows(lines))
                for column, text in enumerate(texts)
            }
            yield Grid(list(slots.values()), slots)


def _markdown_rows(lines: list[str]) -> Iterator[list[str]]:
    bare = (line.replace("|", "").strip() for line in lines)
    rule = next((place for place, line in enumerate(bare) if line and not line.strip("-: ")), None)
    for place, line in enumerate(lines):
        if place == rule or not line.strip("-:| "):
            continue
        texts = [text.strip() for text in line.split("|")]
        if not texts[0]:
            del texts[0]
        if not texts[-1]:
            del texts[-1]
        if texts:
            yield texts


class HtmlTables:
    """Reads a page's HTML tables, nested ones too. Broken HTML is not repaired."""

    def __init__(self, page: str) -> None:
        self.grids: list[Grid] = []
        self.has_odd = False  # whether a table was left out
        self._room = MAX_SLOTS
        if "<table" not in page.lower():
            return
        from bs4 import BeautifulSoup, ParserRejectedMarkup

        try:
            tables = BeautifulSoup(page, "html.parser").find_all("table")
        except ParserRejectedMarkup:
            tables, self.has_odd = [], True  # type: ignore[assignment]
        for table in tables:
            try:
                self.grids.append(self._grid(table))
            except OddTableError:
                self.has_odd = True
                if self._room < 0:
                    break

    def _spend(self, slots: int) -> None:
        if slots > MAX_SLOTS:  # one absurd span leaves room for the other tables
            raise OddTableError
        self._room -= slots
        if self._room < 0:
            raise OddTableError

    def _below(self, element: "Tag") -> list["Tag"]:
        nodes = list(element.descendants)
        self._spend(len(nodes))
        return nodes  # type: ignore[return-value]

    def _grid(self, table: "Tag") -> Grid:
        rows = [node for node in self._below(table) if node.name == "tr"]
        cells: list[Cell] = []
        slots: dict[tuple[int, int], Cell] = {}
        for row, element in enumerate(rows):
            above = [parent.name for parent in element.parents]
            self._spend(len(above))
            column = 0
            for child in element.children:
                if child.name not in ("td", "th"):  # type: ignore[attr-defined]
                    continue
                while (row, column) in slots:
                    column += 1
                cells.append(cell := self._cell(child, row, column, len(rows), "thead" in above))  # type: ignore[arg-type]
                _claim(slots, cell)
                column = cell.columns.stop
        grid = Grid(cells, slots)
        self._spend(grid.height * grid.width)
        if any(cell.rows.stop > max(grid.height, len(rows)) for cell in cells):
            raise OddTableError
        return grid

    def _cell(self, element: "Tag", row: int, column: int, rows: int, in_head: bool) -> Cell:
        rowspan = str(element.get("rowspan", "")).strip()
        height = rows - row if rowspan == "0" else _span(rowspan)
        width = _span(str(element.get("colspan", "")))
        self._spend(height * width)
        # These types leave out comments, scripts and styles, as `get_text` does.
        wanted = element.interesting_string_types or ()
        pieces = [
            "\n" if node.name == "br" else str(node)
            for node in self._below(element)
            if node.name == "br" or type(node) in wanted
        ]
        is_heading = in_head or element.name == "th"
        text = normalise("".join(pieces).strip())
        return Cell(text, is_heading, range(row, row + height), range(column, column + width))


def _span(value: str) -> int:
    try:
        return max(int(value), 1)
    except ValueError:
        return 1


def _claim(slots: dict[tuple[int, int], Cell], cell: Cell) -> None:
    """Gives a cell its slots. A row span from above that it crosses ends there, in that column."""
    for column in cell.columns:
        if crossed := slots.get((cell.rows.start, column)):
            for row in range(cell.rows.start, crossed.rows.stop):
                del slots[row, column]
        for row in cell.rows:
            slots[row, column] = cell
