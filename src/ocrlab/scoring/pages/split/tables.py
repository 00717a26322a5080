"""HTML and LaTeX tables in an answer."""

import re
from collections.abc import Iterable, Iterator

from ocrlab.scoring.pages.items import Item, Kind
from ocrlab.scoring.pages.scan import blank, shortest_spans
from ocrlab.scoring.pages.split.rescue import cell_formulas

_HTML_TAG = re.compile(r"<table[^>]*>|</table>")
_TABULAR = re.compile(r"\\(begin|end)\{tabular\}")
_AFTER_OPENER, _AFTER_UNCLOSED = 8, 16  # where the official scan goes on, from an opener's first character

Place = tuple[int, int]


def blank_latex_tables(text: str) -> str:
    """They score nothing, as in an official evaluator that lacks `latexmlc`."""
    floats = shortest_spans(text, ((r"\begin{table}", r"\end{table}"),))
    text = blank(text, ((span.start, span.end) for span in floats))
    marks = ((found[1] == "begin", found.start(), found.end()) for found in _TABULAR.finditer(text))
    places = list(_outermost(marks))
    # Each takes one more character with it, which may be the next one's first.
    return blank(blank(text, places), ((end, end + 1) for _, end in places if end < len(text)))


def take_html_tables(text: str) -> tuple[str, list[Item]]:
    """Q5: a table that is cut off before `</table>` stays in the text."""
    return take_tables(text, list(_outermost(_html_marks(text))), "html_table")


def take_tables(text: str, places: list[Place], subtype: str) -> tuple[str, list[Item]]:
    items = []
    for start, end in places:
        table = Item(Kind.TABLE, subtype, text[start:end], start, end)
        items += [table, *cell_formulas(table)]
    return blank(text, places), items


def _html_marks(text: str) -> Iterator[tuple[bool, int, int]]:
    position, limit = 0, text.rfind(">") + 1
    while found := _HTML_TAG.search(text, position, limit):
        opens = found[0] != "</table>"
        yield opens, found.start(), found.end()
        # One more than `<table>` is long, so `<table></table>` never closes.
        position = found.start() + _AFTER_OPENER if opens else found.end()


def _outermost(marks: Iterable[tuple[bool, int, int]]) -> Iterator[Place]:
    """The closed tables that lie in no other, from the (opens, start, end) of their tags."""
    ends: dict[int, int | None] = {}
    opened = []
    for opens, start, end in marks:
        if opens:
            opened.append(start)
            ends[start] = None
        elif opened:
            ends[opened.pop()] = end
    position = 0
    for start, closed_at in ends.items():
        if start >= position:
            position = closed_at or start + _AFTER_UNCLOSED
            if closed_at:
                yield start, closed_at
