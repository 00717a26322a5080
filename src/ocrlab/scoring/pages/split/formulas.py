"""Finds the formulas in an answer: those in math delimiters, and those that were written as text."""

import re
from collections.abc import Iterator

from ocrlab.scoring.pages.items import CAPTION, DISPLAY, INLINE, Item, ItemKind
from ocrlab.scoring.pages.latex import (
    BRACKETS,
    COMMAND,
    DOLLARS,
    DOUBLE_DOLLARS,
    PARENTHESES,
    blank,
    collapse,
    pad,
    replace_spans,
    shortest_spans,
    squeeze,
    undelimit,
)
from ocrlab.scoring.pages.markup import CLOSE, OPEN, TEXT, tokenise
from ocrlab.scoring.pages.normalise import to_plain

_ANY = (DOUBLE_DOLLARS, BRACKETS, DOLLARS, PARENTHESES)
_REWRITTEN = (DOUBLE_DOLLARS, DOLLARS, PARENTHESES)
_GAPS = (r"\qquad", r"\quad", r"\enspace", r"\,", r"\;", r"\:")
_NUMBER = r"\\left\s*\(\s*[0-9IVXivx]+\s*\\right\s*\)|\(\s*[0-9IVXivx]+\s*\)"
_GAP = "|".join(map(re.escape, _GAPS))
_LEADING_NUMBER = re.compile(rf"({_NUMBER})(?:\s|{_GAP})*")
_TEXT_CAPTION = re.compile(rf"(?:{_GAP})\s*(\\text\s*\{{[^{{}}]*\}}\.?)$")
_OPENING_AFTER_GAP = re.compile(rf"(?:{_GAP})\s*\(")
_CAPTION_LEAD = len(r"\enspace \text ")
_MATH_SIGN = re.compile("[=<>≤≥÷×±∑∫√_^{}]")
_WIDE_GAP = re.compile(r"\\q?quad")
_NOT_ARITHMETIC = re.compile(
    r"\\(?:begin\{|end\{|mathbf|left|right|cdot|lambda|Gamma|varGamma|text|matrix|pmatrix|bmatrix)"
)
_RELATION = re.compile(r"[=≈≠≤≥]|\\(?:approx|neq|leq|geq)")
_TRIVIAL = re.compile(
    r"\\xrightarrow|\\longrightarrow|(?:[A-Za-z0-9._,]{1,24}|[ΓγλμνxyzuvwMNOabcABC0-9._,]{1,24})$"
)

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


def take_formulas(text: str) -> tuple[str, list[Item]]:
    """Take out the delimited formulas. Inline ones become items and also stay in their paragraphs."""
    items, places = [], []
    # Q6: `\$` is not special, and any two currency signs make a formula.
    for span in shortest_spans(text, _ANY):
        source = text[span.start : span.end].replace("\n", " ")
        inner = next(shortest_spans(source, _REWRITTEN), None)
        is_display = inner is None or (inner.opener == "$$" and inner.body != "")
        content = replace_spans(source, _REWRITTEN, lambda found: rf"\[{found.body}\]")
        formula, captions = _trim(
            Item(ItemKind.FORMULA, DISPLAY if is_display else INLINE, content, *span[:2])
        )
        items += [*_cut_at_gaps(formula), *captions]
        if is_display:
            places.append((span.start, span.end))
    return blank(text, places), items


def is_trivial(item: Item) -> bool:
    """Tell whether an inline formula is a mere name, number or arrow, and so takes no part in matching."""
    return item.category == INLINE and bool(_TRIVIAL.match(squeeze(pad(item.content))))


def _trim(formula: Item) -> tuple[Item, list[Item]]:
    """Return the formula without its leading number and trailing captions, and those as text items."""
    body = collapse(undelimit(formula.content))
    removed = []
    if number := _LEADING_NUMBER.match(body):
        removed.append((number[1], formula.start))
        body = body[number.end() :]
    while (caption := _last_group(body)) and _is_caption(caption):
        removed.append((caption, max(formula.start, formula.end - len(caption))))
        body = _without_gap(body.removesuffix(caption))
    if not removed:
        return formula, []
    while body.endswith(_GAPS):
        body = _without_gap(body)
    if not body:
        return formula._replace(content=collapse(formula.content)), []
    captions = [
        Item(ItemKind.TEXT, CAPTION, collapse(to_plain(source)), start, start + len(source))
        for source, start in removed
    ]
    return formula._replace(content=rf"\[ {body} \]"), captions


def _without_gap(body: str) -> str:
    body = body.rstrip()
    return body.removesuffix(next(filter(body.endswith, _GAPS), "")).rstrip()


def _last_group(body: str) -> str:
    r"""Return the `\text{…}` or `(…)` after a gap at the body's end, with any full stop, or else ""."""
    if found := _TEXT_CAPTION.search(body, max(0, body.rfind("{") - _CAPTION_LEAD)):
        return found[1]
    closed = body.removesuffix(".")
    found = _OPENING_AFTER_GAP.search(closed, closed.rfind(")", 0, -1) + 1) if closed.endswith(")") else None
    return body[found.end() - 1 :] if found else ""


def _is_caption(source: str) -> bool:
    """Tell whether the end of a formula is words, and not mathematics."""
    if re.fullmatch(_NUMBER, source) or not re.search("[A-Za-z]", source):
        return False
    signs = len(COMMAND.findall(source)) + len(_MATH_SIGN.findall(source))
    if signs > 6:
        return False
    plain = to_plain(source)
    letters = len(re.findall("[A-Za-z]", plain))
    if letters >= 10 and len(re.findall("[A-Za-z]{2,}", plain)) >= 2:
        return True
    return letters >= 14 and signs <= 3 and not re.search(r"\d", plain)


def _cut_at_gaps(formula: Item) -> Iterator[Item]:
    """Yield a formula for each of the sums that stand side by side, as in a school exercise."""
    parts = list(filter(None, map(str.strip, _WIDE_GAP.split(collapse(undelimit(formula.content))))))
    if len(parts) < 2 or not all(map(_is_arithmetic, parts)):
        yield formula
        return
    width = max(1, (formula.end - formula.start) // len(parts))
    for index, part in enumerate(parts):
        start = formula.start + index * width
        end = formula.end if index == len(parts) - 1 else start + width
        yield formula._replace(content=rf"\[ {part} \]", start=start, end=end)


def _is_arithmetic(part: str) -> bool:
    return (
        len(part) <= 160
        and not _NOT_ARITHMETIC.search(part)
        and bool(_RELATION.search(part))
        and (len(re.findall(r"\d", part)) >= 2 or r"\frac" in part)
    )


def rescue(text: str, subtype: str, start: int, end: int) -> Iterator[Item]:
    """Yield the text as a formula if it looks like one. It comes from a paragraph or an image's alt text."""
    if len(text := collapse(text)) <= _LONGEST_TEXT and _is_formula_like(text):
        content = _as_latex(text)
        kind = ItemKind.FORMULA if _LONG_ARROW.search(content) else ItemKind.SPARE_FORMULA
        yield Item(kind, subtype, content, start, end)


def cell_formulas(table: Item) -> Iterator[Item]:
    """Yield the cells that look like arithmetic as formulas.

    Q8: so a cell such as 2019-01-02 becomes a formula, and competes in the text matching.
    """
    start = table.start
    for text in _short_cells(table.content):
        if (
            _ARITHMETIC.search(text)
            and (len(_DIGIT.findall(text)) >= 2 or r"\frac" in text)
            and _is_formula_like(text)
        ):
            yield Item(ItemKind.FORMULA, "table_formula_rescue", _as_latex(text), start, start + len(text))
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
    """Typeset the label of a chemical reaction's arrow as text, as OmniDocBench's labels do."""
    if not (found := _LABELLED_ARROW.search(body)):
        return body
    label, before, after = found[1].strip(), body[: found.start()], body[found.end() :].rstrip()
    if label and "\\" not in label:
        label = rf"\text{{{label}}}"
    arrow = rf"\xrightarrow{{{label}}}"
    if after.endswith(_REDOX):
        arrow, after = rf"\underset{{\text{{{_REDOX}}}}}{{{arrow}}}", after.removesuffix(_REDOX)
    return f"{before} {arrow} {after}"
