"""Cuts a formula of several lines into its rows, which are matched one by one."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ocrlab.scoring.pages.items import Item, ItemKind
from ocrlab.scoring.pages.latex import ENVIRONMENT, squeeze, undelimit, untag

_ALIGNING = r"aligned|align\*?|alignedat\*?"
_NESTING = rf"array|{_ALIGNING}|split|gathered|multline\*?|flalign\*?|eqnarray\*?|cases"
MULTI_LINE = re.compile(rf"\\begin\{{({_NESTING}|gather\*?)\}}")
LOGIC_MARK = re.compile(
    r"\\(?:Rightarrow|Leftrightarrow|Longrightarrow|Longleftrightarrow|longrightarrow|longleftrightarrow"
    r"|implies|therefore|because|uparrow|downarrow|Updownarrow|forall|exists)(?![A-Za-z])|单调|否定"
)
_NESTED = re.compile(rf"\\begin\{{(?:{_NESTING})\}}")
_CASE_ROW = re.compile(
    r"\(?\d|\\(?:Rightarrow|Leftrightarrow|Longrightarrow|Longleftrightarrow|implies|therefore|uparrow"
    r"|downarrow|Updownarrow|leftarrow|rightarrow)"
)
_WORDED_ROW = re.compile(r"\\(?:text|mathrm|operatorname)\s*\{")
_STRUCTURE = re.compile(r"\\(begin|end)\{[^{}]+\}|\\.|[{}&]", re.DOTALL)
_AFTER_BREAK = re.compile(r"\s*\*?(?:\s*\[[^\]]*\])?")
_ARGUMENT = re.compile(r"\s*\{([^{}]*)\}")
_LEFT_BRACE = re.compile(r"\\left\s*(?:\\\{|\.)")
_RIGHT_BRACE = re.compile(r"\\right\s*(?:\\\}|\.)$")
_SPACINGS = (r"\quad", r"\qquad", r"\,", r"\;", r"\!", r"\>", r"\:", "~")
_LABEL_BODY = r"\s*(?![a-z]{1,3}\s*[)\]])(?:[A-Za-z0-9.#-]+|(?:\\[A-Za-z]+\s*)+)\s*"
_TRAILING_LABEL = re.compile(rf"(?:(\\tag\*?\s*\{{[^{{}}]*\}})|\({_LABEL_BODY}\)|\[{_LABEL_BODY}\])$")
_LONGEST_LABEL = 200


def cut_formulas(items: Iterable[Item]) -> list[Item]:
    return [row for item in items for row in cut_item(item)]


def cut_item(item: Item) -> list[Item]:
    """Return an item for each row of a formula, or the item itself if it stays whole."""
    rows = formula_rows(item.content) if item.kind is not ItemKind.TEXT else ()
    if not rows:
        return [item]
    items, position = [], 0
    for number, row in enumerate(rows, 1):
        # A row that lost a tag or gained the tail is not in the content as it stands.
        if (first := item.content.find(row, position)) < 0:
            first = position
        position = min(first + len(row), len(item.content))
        start, end, order = item.start + first, item.start + position - 1, item.order + number / 1000
        items.append(item._replace(content=rf"\[{row}\]", start=start, end=end, order=order))
    return items


@lru_cache(maxsize=4096)
def formula_rows(latex: str) -> tuple[str, ...]:
    """Return a formula's two or more rows, or none if the formula stays whole."""
    if "\\\\" not in latex:
        return ()
    whole = undelimit(latex)
    rows, tail = _environment_rows(whole) or (split_rows(whole), "")
    rows = [kept for row in rows if (kept := untag(row).strip())]
    if len(rows) < 2:
        return ()
    if tail := untag(tail).strip():
        rows[-1] += f" {tail}"
    return tuple(rows)


def split_rows(text: str) -> list[str]:
    """Split LaTeX at the line breaks that lie outside all groups and environments."""
    rows, position = [], 0
    for mark, braces in _outer_marks(text):
        if mark[0] == "\\\\" and not braces and mark.start() >= position:
            rows.append(text[position : mark.start()])
            skipped = _AFTER_BREAK.match(text, mark.end())
            position = skipped.end() if skipped else mark.end()
    return [kept for row in (*rows, text[position:]) if (kept := row.strip())]


def first_cell(row: str) -> str | None:
    """Return what stands before the row's first `&`, or None if the row has none."""
    return next((row[: mark.start()] for mark, _ in _outer_marks(row) if mark[0] == "&"), None)


def is_plain_list(rows: list[str]) -> bool:
    """Tell whether there are several rows, none of which has an alignment mark."""
    return len(rows) >= 2 and all(first_cell(row) is None for row in rows)


def _outer_marks(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Yield each `&` and escape outside all environments, with the number of braces open around it."""
    environments = braces = 0
    for mark in _STRUCTURE.finditer(text):
        if mark[1]:
            environments = max(0, environments + (1 if mark[1] == "begin" else -1))
        elif mark[0] in "{}":
            braces = max(0, braces + (1 if mark[0] == "{" else -1))
        elif not environments:
            yield mark, braces


def _environment_rows(whole: str) -> tuple[list[str], str] | None:
    """Return the rows of the environment that starts the formula, and the text that follows it.

    The result is None if there is no such environment, or if it stays whole.
    """
    left = _LEFT_BRACE.match(whole)
    text = _RIGHT_BRACE.sub("", whole[left.end() if left else 0 :]).strip()
    if not (opening := MULTI_LINE.match(text)) or not (closing := _closing(text, opening[1])):
        return None
    position, arguments = opening.end(), []
    # Q10: a first row that starts with a simple brace group loses it.
    while argument := _ARGUMENT.match(text, position):
        arguments.append(argument[1])
        position = argument.end()
    body, tail = text[position : closing.start()], _without_labels(text[closing.end() :])
    rows = split_rows(body)
    spec = arguments[0] if arguments else ""
    if len(split_rows(tail)) > 1 or _stays_whole(opening[1], spec, body, rows, braced=text != whole):
        return None
    return rows, tail


def _closing(text: str, name: str) -> re.Match[str] | None:
    depth = 0
    for found in ENVIRONMENT.finditer(text):
        if found[2] == name:
            depth += 1 if found[1] == "begin" else -1
            if depth == 0:
                return found
    return None


def _without_labels(tail: str) -> str:
    """Remove equation numbers and labels from the end of the text that follows an environment."""
    tail = re.sub(r"\\label\s*\{[^{}]*\}", "", tail).strip()
    while label := _TRAILING_LABEL.search(tail, max(0, len(tail) - _LONGEST_LABEL)):
        before = tail[: label.start()]
        is_apart = not before or before[-1].isspace() or any(space in before[-10:] for space in _SPACINGS)
        if not (label[1] or is_apart):
            break
        tail = before.rstrip()
        while spacing := next(filter(tail.endswith, _SPACINGS), None):
            tail = tail.removesuffix(spacing).rstrip()
    return tail


def _stays_whole(name: str, spec: str, body: str, rows: list[str], *, braced: bool) -> bool:
    """Tell whether the rows are parts of one thing, such as a matrix or a definition by cases."""
    if name == "cases":
        return not (is_plain_list(rows) and LOGIC_MARK.search(body))
    nested = bool(_NESTED.search(body))
    later_case = any(_CASE_ROW.match(untag(row.lstrip("& \t\n")).strip()) for row in rows[1:])
    if re.fullmatch(_ALIGNING, name):
        if not braced:
            return nested and later_case
        led_rows = sum(bool(untag(first_cell(row) or "").strip()) for row in rows)
        return nested or led_rows >= 2 or later_case or any(map(_WORDED_ROW.search, rows[1:]))
    if name == "array":
        columns = re.sub(r"\||[@!]\{[^{}]*\}", "", squeeze(spec))
        if not re.fullmatch("[lcr]{1,2}", columns) or columns == "cc":
            return True
        return (nested and later_case) or (braced and set(columns) == {"l"} and len(rows) >= 2)
    return False
