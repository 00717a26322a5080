"""Delimited formulas in an answer, trimmed of numbers and captions."""

import re
from collections.abc import Iterator

from ocrlab.scoring.pages.items import CAPTION, DISPLAY, INLINE, Item, Kind
from ocrlab.scoring.pages.latex import BRACKETS, COMMAND, DOLLARS, DOUBLE_DOLLARS, PARENTHESES, pad, undelimit
from ocrlab.scoring.pages.normalise.plain import to_plain
from ocrlab.scoring.pages.scan import blank, collapse, replace_spans, shortest_spans, squeeze

_ANY = (DOUBLE_DOLLARS, BRACKETS, DOLLARS, PARENTHESES)
_REWRITTEN = (DOUBLE_DOLLARS, DOLLARS, PARENTHESES)
_GAPS = (r"\qquad", r"\quad", r"\enspace", r"\,", r"\;", r"\:")
_NUMBER = r"\\left\s*\(\s*[0-9IVXivx]+\s*\\right\s*\)|\(\s*[0-9IVXivx]+\s*\)"
_GAP = "|".join(map(re.escape, _GAPS))
_LEADING_NUMBER = re.compile(rf"({_NUMBER})(?:\s|{_GAP})*")
_TEXT_CAPTION = re.compile(rf"(?:{_GAP})\s*(\\text\s*\{{[^{{}}]*\}})$")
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


def take_formulas(text: str) -> tuple[str, list[Item]]:
    """Inline formulas become items and also stay in their paragraphs."""
    items, places = [], []
    # Q6: `\$` is not special, and any two currency signs make a formula.
    for span in shortest_spans(text, _ANY):
        source = text[span.start : span.end].replace("\n", " ")
        inner = next(shortest_spans(source, _REWRITTEN), None)
        is_display = inner is None or (inner.opener == "$$" and inner.body != "")
        content = replace_spans(source, _REWRITTEN, lambda found: rf"\[{found.body}\]")
        formula, captions = _trim(Item(Kind.FORMULA, DISPLAY if is_display else INLINE, content, *span[:2]))
        items += [*_cut_at_gaps(formula), *captions]
        if is_display:
            places.append((span.start, span.end))
    return blank(text, places), items


def is_trivial(item: Item) -> bool:
    return item.category == INLINE and bool(_TRIVIAL.match(squeeze(pad(item.content))))


def _trim(formula: Item) -> tuple[Item, list[Item]]:
    """The formula without its leading number and trailing captions, and those as text."""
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
        Item(Kind.TEXT, CAPTION, collapse(to_plain(source)), start, start + len(source))
        for source, start in removed
    ]
    return formula._replace(content=rf"\[ {body} \]"), captions


def _without_gap(body: str) -> str:
    body = body.rstrip()
    return body.removesuffix(next(filter(body.endswith, _GAPS), "")).rstrip()


def _last_group(body: str) -> str:
    r"""The `\text{…}` or `(…)` that follows a gap and ends the body, if any."""
    if found := _TEXT_CAPTION.search(body, max(0, body.rfind("{") - _CAPTION_LEAD)):
        return found[1]
    closed = body.removesuffix(".")
    found = _OPENING_AFTER_GAP.search(closed, closed.rfind(")", 0, -1) + 1) if closed.endswith(")") else None
    return body[found.end() - 1 :] if found else ""


def _is_caption(source: str) -> bool:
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
    """Sums set side by side, as in a school exercise, are a formula each."""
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
