"""Labels that stand above their values, as in a table's heading, are put beside them."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from ocrlab.scoring.names.labels import LONGEST_LABEL, Edit, Labels, letters_of, mentions, without_remark
from ocrlab.scoring.names.letters import Letters, without_markup
from ocrlab.scoring.names.place import COLONS

Cells = list[re.Match[str]]

_ROW = re.compile(r"<tr\b[^<>]*>(?:[^<]|<(?!/?tr\b))*+|(?:[^\n<]|<(?!tr\b))++")
_RULE = re.compile(r"[\s|:-]*")
_HTML_CELL = re.compile(r"(?:(?<=<t[dh]>)|(?<=[\"']>))(?:[^<]|<(?!/?t[dh]\b))*+(?=</t[dh]>)")
_RULED_CELL = re.compile(r"[^|\t]+")
_PLAIN_CELL = re.compile(r"(?:[^\s,，]|(?<=\d),(?=\d))+")


def label_cells(letters: Letters, labels: Labels, other: Letters | None = None) -> Iterator[Edit]:
    """Edits that move each heading into its cells. A heading that is a line of the `other` text stays."""
    if not _has_labels_side_by_side(letters, labels):
        return
    printed = {other.text[start:end] for start, end in pairwise(other.line_starts)} if other else set()
    lines = [line for line in _ROW.finditer(letters.raw) if not _RULE.fullmatch(without_markup(line[0]))]
    place = 0
    while place < len(lines):
        heading, body, size = _across(lines, place, labels) or _down(lines, place, labels)
        if body and "".join(letters_of(cell[0]) for cell in heading) not in printed:
            yield Edit(heading[0].start(), heading[-1].end(), "")
            for row in body:
                for label, cell in zip(heading, row, strict=True):
                    yield Edit(cell.start(), cell.start(), f" {_label(label, labels) or label[0].strip()}：")
        place += max(size, 1)


def _has_labels_side_by_side(letters: Letters, labels: Labels) -> bool:
    """Few texts do, and this is far quicker than splitting them into cells."""
    return any(
        first.end() == second.start() or letters.gap(first.end()).strip(" *") in ("(", "（")
        for first, second in pairwise(mentions(letters, labels))
    )


def _across(lines: list[re.Match[str]], place: int, labels: Labels) -> tuple[Cells, list[Cells], int] | None:
    """A row of labels, the rows under it, and how many lines they take."""
    heading = _cells(lines[place])
    known = [bool(_label(cell, labels)) for cell in heading]
    # In `| 甲方 | 王建國 | 乙方 | 李淑芬 |` no two labels are side by side.
    if not any(map(all, pairwise(known))) or (heading[0].re is _PLAIN_CELL and not all(known)):
        return None
    below = (_cells(lines[later]) for later in range(place + 1, len(lines)))
    body = list(takewhile(lambda row: len(row) == len(heading) and not _label(row[0], labels), below))
    return heading, body, 1 + len(body)


def _down(lines: list[re.Match[str]], place: int, labels: Labels) -> tuple[Cells, list[Cells], int]:
    """Labels on lines of their own, then as many values: a form that was read column by column."""
    below = (lines[later] for later in range(place, len(lines)))
    heading = list(takewhile(lambda line: _label(line, labels), below))
    size = len(heading)
    values = lines[place + size : place + 2 * size]
    if len(values) == size > 1 and not any(COLONS & set(line[0]) or _label(line, labels) for line in values):
        return heading, [values], 2 * size
    return heading, [], size


def _cells(line: re.Match[str]) -> Cells:
    if line[0].startswith("<tr"):
        cell = _HTML_CELL
    else:
        cell = _RULED_CELL if "|" in line[0] or "\t" in line[0] else _PLAIN_CELL
    return list(cell.finditer(line.string, line.start(), line.start() + len(line[0].rstrip())))


def _label(cell: re.Match[str], labels: Labels) -> str | None:
    if len(cell[0]) > LONGEST_LABEL:
        return None
    return labels.get(letters_of(cell[0])) or labels.get(letters_of(without_remark(cell[0])))
