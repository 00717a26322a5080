"""Markdown's pipe tables become HTML, with the official conversion's losses (Q9)."""

from collections.abc import Iterator

from ocrlab.scoring.pages.items import Item
from ocrlab.scoring.pages.scan import shortest_spans, splice
from ocrlab.scoring.pages.split.tables import take_tables

# Q9: a line that ends in a space after its last bar does not end a run.
_RUN = (("|", "|\n"),)
_OPENER, _CLOSER = '<table border="1" >', "</table>"


def take_pipe_tables(text: str) -> tuple[str, list[Item]]:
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
    """A run is usually one line. If it has more, the second is taken for a ruler."""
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
    """Each line but the empty last one, or each table of touching small tables, and whether it is a table."""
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
