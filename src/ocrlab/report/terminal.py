"""This renders passages for the terminal or as Markdown. Text from users and models stays text."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tabulate import tabulate
from wcwidth import wcswidth

# Control characters could drive the terminal, and direction marks could reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDTH, _NARROWEST = 120, 12
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


class Heading(str):
    pass


class Quoted(str):
    """Marks a label, a prediction or a setting. Markdown sets it as code, where it can't link or mention."""


class TextTable(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    align: str = ""  # `l` or `r` for each column; left by default
    wrapped: Sequence[int] = ()  # the columns that take more lines, so that the table fits a terminal


Passage = str | TextTable


def as_text(blocks: Iterable[Passage]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, TextTable):
            parts.append(f"\n{_table(block, markdown=False)}\n")
        else:
            parts.append(f"\n{_plain(block)}" if isinstance(block, Heading) else _plain(block))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).strip("\n")


def as_markdown(blocks: Iterable[Passage]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, TextTable):
            parts.append(_table(block, markdown=True))
        else:
            parts.append(f"### {_escaped(block)}" if isinstance(block, Heading) else _escaped(block))
    return "\n\n".join(parts)


def _table(table: TextTable, markdown: bool) -> str:
    cell = _escaped if markdown else _plain
    rows = [[cell(value) for value in row] for row in table.rows]
    headers = [cell(header) for header in table.headers]
    return tabulate(
        rows,
        headers,
        tablefmt="pipe" if markdown else "simple",
        colalign=["right" if side == "r" else "left" for side in table.align.ljust(len(headers))],
        disable_numparse=True,
        maxcolwidths=_widths(headers, rows, table.wrapped) if table.wrapped and not markdown else None,
    )


def _widths(headers: list[str], rows: list[list[str]], wrapped: Sequence[int]) -> list[int]:
    """Narrows the widest of the wrapped columns until the table fits."""
    columns = zip([f"{header}  " for header in headers], *rows, strict=True)  # tabulate pads each header
    widths = [max(map(wcswidth, column)) for column in columns]
    for _ in range(sum(widths) + 2 * (len(widths) - 1) - _WIDTH):
        widest = max(wrapped, key=widths.__getitem__)
        widths[widest] -= widths[widest] > _NARROWEST
    return widths


def _plain(value: object) -> str:
    return _UNPRINTABLE.sub(lambda found: json.dumps(found[0])[1:-1].replace("\x7f", "\\x7f"), str(value))


def _escaped(value: object) -> str:
    text = _plain(value)
    if not (isinstance(value, Quoted) and text):
        return _MARKUP.sub(r"\\\g<0>", text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} " + text.replace("|", "\\|") + f" {fence}"


def excerpts(*texts: str, width: int = 30) -> list[Quoted]:
    """Cuts the same short stretch from each text, starting a little before they first differ."""
    first = next(
        (place for place, chars in enumerate(zip(*texts, strict=False)) if len(set(chars)) > 1),
        min(map(len, texts)),
    )
    start = max(first - width // 4, 0) if max(map(len, texts)) > width else 0
    before = "…" if start else ""
    return [
        Quoted(before + text[start : start + width] + ("…" if len(text) > start + width else ""))
        for text in texts
    ]
