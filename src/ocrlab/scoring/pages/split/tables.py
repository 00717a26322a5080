"""Finds the HTML, LaTeX and pipe tables in an answer."""

import re
from collections.abc import Iterable, Iterator

from ocrlab.scoring.pages.items import Item, ItemKind
from ocrlab.scoring.pages.latex import blank, shortest_spans, splice
from ocrlab.scoring.pages.split.formulas import cell_formulas

_HTML_TAG = re.compile(r"<table[^>]*>|</table>")
_TABULAR = re.compile(r"\\(begin|end)\{tabular\}")
_AFTER_OPENER, _AFTER_UNCLOSED = 8, 16  # where the official scan goes on, from an opener's first character

TableExtent = tuple[int, int]

# Q9: a line that ends in a space after its last bar does not end a run.
_RUN = (("|", "|\n"),)
_OPENER, _CLOSER = '<table border="1" >', "</table>"


def blank_latex_tables(text: str) -> str:
    """Blank the LaTeX tables. They score nothing, as in an official evaluator that lacks `latexmlc`."""
    floats = shortest_spans(text, ((r"\begin{table}", r"\end{table}"),))
    text = blank(text, ((span.start, span.end) for span in floats))
    marks = ((found[1] == "begin", found.start(), found.end()) for found in _TABULAR.finditer(text))
    places = list(_outermost(marks))
    # The character after each table is blanked too, and it may be the next table's first.
    return blank(blank(text, places), ((end, end + 1) for _, end in places if end < len(text)))


def take_html_tables(text: str) -> tuple[str, list[Item]]:
    """Take out the HTML tables. One that is cut off before `</table>` stays in the text (Q5)."""
    return take_tables(text, list(_outermost(_html_marks(text))), "html_table")


def take_tables(text: str, places: list[TableExtent], subtype: str) -> tuple[str, list[Item]]:
    """Blank the tables at these places, and return them and the formulas in their cells as items."""
    items = []
    for start, end in places:
        table = Item(ItemKind.TABLE, subtype, text[start:end], start, end)
        items += [table, *cell_formulas(table)]
    return blank(text, places), items


def _html_marks(text: str) -> Iterator[tuple[bool, int, int]]:
    position, limit = 0, text.rfind(">") + 1
    while found := _HTML_TAG.search(text, position, limit):
        opens = found[0] != "</table>"
        yield opens, found.start(), found.end()
        # The scan skips one character more than `<table>` has, so `<table></table>` never closes.
        position = found.start() + _AFTER_OPENER if opens else found.end()


def _outermost(marks: Iterable[tuple[bool, int, int]]) -> Iterator[TableExtent]:
    """Yield the closed tables that lie in no other. Each mark is a tag's (opens, start, end)."""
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


def take_pipe_tables(text: str) -> tuple[str, list[Item]]:
    """Take out Markdown's pipe tables as HTML, with the losses of the official conversion (Q9)."""
    runs = list(shortest_spans(text + "\n", _RUN))
    if len(runs) < 2:
        return text, []
    text = splice(text + "\n", ((run.start, run.end, _small_table(f"|{run.body}|")) for run in runs))
    lines, places, offset = [], [], 0
    for line, is_table in _fuse(text.split("\n")):
        if is_table:
            places.append((offset + 2, offset + 2 + len(line)))
            line = f"\n\n{line}\n\n"
        lines.append(line)
        offset += len(line) + 1
    return take_tables("\n".join(lines), places, "md2html_table")


def _small_table(run: str) -> str:
    """Convert one run of bars to HTML. It is usually one line; a second line is taken for the ruler."""
    first, *later = run.split("\n")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in (first, *later[1:])]
    # Q9: meant for the ruler, this also deletes every cell with a colon, such as a time of day.
    rows = [[cell for cell in row if ":" not in cell and "---" not in cell] for row in rows]
    lines = ["<table>"]
    for row in rows if any(rows) else []:
        lines += [
            "    <tr>",
            *(f'      <td colspan="1" rowspan="1">{cell}</td>' for cell in row),
            "    </tr>",
        ]
    return "\n".join([*lines, _CLOSER, ""])


def _fuse(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Join adjacent small tables into one, and yield each line or table, and whether it is a table.

    The empty last line is left out.
    """
    above: str | None = ""  # Q9: so the text gains a leading newline
    rows: list[str] | None = None
    for line, below in zip(lines, [*lines[1:], None], strict=True):
        if "<table>" in line:
            # Q9: the line above is lost, and so is what stands before the first bar.
            above, rows = None, rows or []
        elif rows is None:
            if above is not None:
                yield above, False
            above = line
        elif _CLOSER not in line:
            rows.append(line)
        if rows is not None and (below is None or (_CLOSER in line and "<table>" not in below)):
            if any("<td" in row for row in rows):
                yield "\n".join([_OPENER, *rows, _CLOSER]), True
            rows = None
