"""Formulas that were written as text: in a paragraph, an image's alt text or a table's cell."""

import re
from collections.abc import Iterator

from ocrlab.scoring.pages.items import Item, Kind
from ocrlab.scoring.pages.latex import pad
from ocrlab.scoring.pages.markup import CLOSE, OPEN, TEXT, tokenise
from ocrlab.scoring.pages.scan import collapse, squeeze

_LONGEST_TEXT, _LONGEST_CELL = 220, 120
_OPERATOR = re.compile(
    r"\\(?:frac|sqrt|sum|int|prod|times|div|square|cdots|left|right|approx|xrightarrow|longrightarrow)"
    r"|[=<>≤≥≈÷×±∑∫√→^_□△…%/+-]"
)
_MATH = re.compile(r"\\[A-Za-z]+|[\d\s=<>≤≥÷×±∑∫√^_□△…%/()+-]")
_DIGIT, _CJK, _WORD = re.compile(r"\d"), re.compile("[\u4e00-\u9fff]"), re.compile("[A-Za-z]{4,}")
_LONG_ARROW = re.compile(r"\\xrightarrow|\\longrightarrow")
_LABELLED_ARROW = re.compile(r"\\xrightarrow\{([^{}]*)\}")
_ARITHMETIC = re.compile(r"[=+\-×÷/≈]|\\(?:times|div|approx)")
_COMMANDS = ("cdots", "times", "div", "leq", "geq", "neq", "approx", "square", "triangle")
_AS_LATEX = str.maketrans(
    {sign: rf" \{name} " for sign, name in zip("…×÷≤≥≠≈□△", _COMMANDS, strict=True)}
    | dict(zip("（）［］｛｝", "()[]{}", strict=True))
)
_REDOX = "氧化还原反应"


def rescue(text: str, subtype: str, start: int, end: int) -> Iterator[Item]:
    if len(text := collapse(text)) <= _LONGEST_TEXT and _is_formula_like(text):
        content = _as_latex(text)
        kind = Kind.FORMULA if _LONG_ARROW.search(content) else Kind.SPARE_FORMULA
        yield Item(kind, subtype, content, start, end)


def cell_formulas(table: Item) -> Iterator[Item]:
    """Q8: a cell such as 2019-01-02 becomes a formula, and competes in the text matching."""
    start = table.start
    for text in _short_cells(table.content):
        if (
            _ARITHMETIC.search(text)
            and (len(_DIGIT.findall(text)) >= 2 or r"\frac" in text)
            and _is_formula_like(text)
        ):
            yield Item(Kind.FORMULA, "table_formula_rescue", _as_latex(text), start, start + len(text))
            start += len(text) + 1


def _short_cells(html: str) -> Iterator[str]:
    words: list[str] = []
    cells: list[list[int]] = []  # each cell's first word, and its end once it has closed
    opened = []
    for role, value, _ in tokenise(html):
        if role is TEXT:
            words += value.split()
        elif role is OPEN and value in ("td", "th"):
            cells.append([len(words)])
            opened.append(cells[-1])
        elif role is CLOSE and value in ("td", "th"):
            opened.pop().append(len(words))
    texts = (" ".join(words[first:end]) for first, end in cells if end - first <= _LONGEST_CELL)
    return (text for text in texts if len(text) <= _LONGEST_CELL)


def _is_formula_like(text: str) -> bool:
    body = pad(text)
    if not (operators := len(_OPERATOR.findall(body))):
        return False
    length, cjk, words = len(squeeze(body)), len(_CJK.findall(body)), len(_WORD.findall(body))
    return (
        (body != text and len(_MATH.sub("", body)) <= 18)
        or (("□" in body or r"\square" in body) and words <= 1 and length <= 80)
        or (("→" in body or bool(_LONG_ARROW.search(body))) and cjk <= 24 and length <= 120)
        or (operators >= 2 and bool(_DIGIT.search(body)) and words <= 2 and cjk <= 12 and length <= 100)
        or (operators >= 3 and words == 0 and cjk <= 18 and length <= 80)
    )


def _as_latex(text: str) -> str:
    body = _dress_arrow(pad(text).translate(_AS_LATEX))
    body = collapse(re.sub(r"(?<!\\)([%&])", r"\\\1", body))
    return body if body.startswith((r"\begin{", "$$", r"\[")) else rf"\[ {body} \]"


def _dress_arrow(body: str) -> str:
    if not (found := _LABELLED_ARROW.search(body)):
        return body
    label, before, after = found[1].strip(), body[: found.start()], body[found.end() :].rstrip()
    if label and "\\" not in label:
        label = rf"\text{{{label}}}"
    arrow = rf"\xrightarrow{{{label}}}"
    if after.endswith(_REDOX):
        arrow, after = rf"\underset{{\text{{{_REDOX}}}}}{{{arrow}}}", after.removesuffix(_REDOX)
    return f"{before} {arrow} {after}"
