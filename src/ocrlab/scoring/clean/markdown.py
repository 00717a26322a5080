"""Writes the Markdown that page formats become, and the plain text that it stands for."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import unescape

_OPENING_FENCE = re.compile(r"\s*+```(?:html|json|markdown|md|latex|tex)?[ \t\r]*+\n")
_CODE = re.compile(r"(^ *+```[^`\n]*+$.*?(?:^ *+```|\Z))", re.MULTILINE | re.DOTALL)
_CUT_TAG = re.compile(r"<[|/]{0,2}(?:[A-Za-z_]\w{0,30}\|?)?\Z", re.ASCII)
_TABLE = re.compile(r"<table\b[^<>]*+>(.*?)(?:</table>|\Z)", re.DOTALL)
_TAG = re.compile(r"</?[a-z][^<>]*+>")
_CELL_BREAK = re.compile(r"</t[dh]>|<br ?/?>")
_BLOCK_MARKS = re.compile(r"^#{1,6} |^```.*|^(?:\$\$|\\\[)|(?:\$\$|\\\]) *+$", re.MULTILINE)
_PICTURE = re.compile(r"!\[[^\[\]]*+\]\([^()]*+\)")
_BOLD = re.compile(r"(?<![\w*])\*\*([^*\n]++)\*\*(?!\*)", re.ASCII)  # not the stars of a masked number


@dataclass
class Cell:
    html: str
    rows: int = 1
    columns: int = 1


def html_table(rows: Iterable[Iterable[Cell]]) -> str:
    body = "".join(f"<tr>{''.join(map(_html_cell, row))}</tr>" for row in rows)
    return f"<table>{body}</table>" if body else ""


def _html_cell(cell: Cell) -> str:
    rowspan = f' rowspan="{cell.rows}"' if cell.rows > 1 else ""
    colspan = f' colspan="{cell.columns}"' if cell.columns > 1 else ""
    return f"<td{rowspan}{colspan}>{cell.html}</td>"


def paragraphs(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, blocks)))


def heading(text: str, level: int) -> str:
    return f"{'#' * min(max(level, 1), 6)} {' '.join(text.split())}" if text.strip() else ""


def display_formula(latex: str) -> str:
    latex = latex.strip()
    if not latex or latex.startswith(("$$", r"\[")):
        return latex
    if latex[0] == latex[-1] == "$" and latex.count("$") == 2:
        latex = latex[1:-1]
    elif latex.startswith(r"\(") and latex.find(r"\)") == len(latex) - 2:
        latex = latex[2:-2]
    return f"$$\n{latex}\n$$"


def unfenced(text: str) -> str:
    """Returns an answer without the code fence around it, whose end may have been cut off."""
    fence = _OPENING_FENCE.match(text)
    return text[fence.end() :].rstrip().rstrip("`").strip() if fence else text.strip()


def outside_code(text: str, convert: Callable[[str], str]) -> str:
    """Converts all but fenced code, where markup is what the page shows."""
    parts = _CODE.split(text) if "```" in text else [text]
    parts[::2] = map(convert, parts[::2])
    converted = "".join(parts)
    return text if converted == text else converted.strip()


def without_code(text: str) -> str:
    return _CODE.sub("", text) if "```" in text else text


def without_cut_tag(text: str) -> str:
    return _CUT_TAG.sub("", text)


def plain_text(markdown: str) -> str:
    """Gives a converted page as a transcription has it, with a line for each block or row of a table."""
    text = _BOLD.sub(r"\1", _PICTURE.sub("", _BLOCK_MARKS.sub("", markdown)))
    lines = _TABLE.sub(_table_lines, text).splitlines()
    return "\n".join(filter(None, map(str.strip, lines)))


def _table_lines(table: re.Match[str]) -> str:
    rows = (_TAG.sub("", _CELL_BREAK.sub(" ", row)) for row in table[1].split("</tr>"))
    return "\n" + "\n".join(unescape_html(" ".join(row.split())) for row in rows) + "\n"


def unescape_html(text: str) -> str:
    """Reads only whole references, since models also write a bare `&`, as in `?a=1&copy=2`."""
    return re.sub(r"&#?\w{1,32};", lambda reference: unescape(reference[0]), text)
