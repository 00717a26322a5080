"""Turns a pair's raw strings into the formulas that are typeset."""

import re

from ocrlab.scoring.pages.cdm.tex import LONGEST_LINE
from ocrlab.scoring.pages.latex import BRACKETS, PARENTHESES, group_ends, undelimit, untag

EMPTY_SPEC = r"\\begin\{array\}\s*\{\s*\}"

_LONGEST = 20_000  # the same limit as for parsing; it bounds the searches below
_MATRIX = "(?:[bpvV]|small)?matrix"
_FONT = re.compile(r"\\(?:boldsymbol|mathbf|mathrm|mathit|mathsf|mathtt|textbf)\s*\{([^{}]*)\}")
_GRID = re.compile(
    rf"(\\begin\{{(?:(array)\}}\s*\{{[^{{}}]*|({_MATRIX}))\}})(.*?)(\\end\{{(?(2)array|\3)\}})", re.DOTALL
)
_LONE_MATRIX = re.compile(
    rf"\\begin\{{aligned\}}\s*(\\begin\{{({_MATRIX})\}}.*?\\end\{{\2\}})\s*\\end\{{aligned\}}", re.DOTALL
)
_STACK = re.compile(r"\\begin\{array\}\s*\{l\}(.*)\\end\{array\}", re.DOTALL)
_STRUCTURE = re.compile(r"\\(?:begin|end)\{[^{}]*\}|\\.|[{}&]", re.DOTALL)


def variants(truth: str, prediction: str) -> tuple[str, list[str]]:
    """Return the ground truth, and the forms of the prediction, of which the best one counts."""
    truth = _unwrap(untag(undelimit(truth)))
    prediction = _unwrap(prediction.split("```latex")[-1].split("```")[0])
    if not prediction or max(len(truth), len(prediction)) > LONGEST_LINE:
        return truth, []
    if not (is_matrix_like(truth) or is_matrix_like(prediction)):
        return truth, [prediction]
    if re.search(EMPTY_SPEC, truth):
        truth = tidy(truth)
    return truth, list(dict.fromkeys([prediction, tidy(prediction)]))


def _unwrap(text: str) -> str:
    text = text.strip().strip("$").strip()
    for opener, closer in (BRACKETS, PARENTHESES):
        if text.startswith(opener) and text.endswith(closer):
            text = text[len(opener) : -len(closer)].strip()
    return untag(text).strip()


def is_matrix_like(text: str) -> bool:
    if re.search(rf"\\begin\{{{_MATRIX}\}}", text):
        return True
    return r"\begin{array}" in text and any(mark in text for mark in (r"\left[", r"\right]", "&"))


def tidy(text: str) -> str:
    """Spell a formula with a matrix more plainly, which gives it a second chance to match."""
    if len(text) > _LONGEST:
        return text
    text = _one_pass(text)
    if stacked := _STACK.fullmatch(text):
        rows = _split(stacked[1], r"\\")
        if any(map(is_matrix_like, rows)):
            text = r" \qquad ".join(_one_pass(row) for row in rows if row)
    return _one_pass(text)


def _one_pass(text: str) -> str:
    text = re.sub(EMPTY_SPEC, r"\\begin{array}{l}", _unbrace(text)).replace(r"\dfrac", r"\frac")
    text = re.sub(r"_\{\s*_\{([^{}]*)\}\s*\}", r"_{\1}", text)
    unwrapped = 1
    while unwrapped:
        text, unwrapped = _FONT.subn(r"\1", text)
    text = _GRID.sub(_tidy_grid, text.replace(r"\operatorname{det}", r"\det"))
    text = re.sub(rf"(\\begin\{{{_MATRIX}\}})\s*\\\\", r"\1", text)
    text = re.sub(rf"\\\\\s*(\\end\{{{_MATRIX}\}})", r"\1", text)
    return _LONE_MATRIX.sub(r"\1", text).strip()


def _tidy_grid(grid: re.Match[str]) -> str:
    rows = [_less_empty_end([_unbrace(cell) for cell in _split(row, "&")]) for row in _split(grid[4], r"\\")]
    body = r" \\ ".join(_less_empty_end([" & ".join(cells) for cells in rows]))
    return f"{grid[1]} {body} {grid[5]}"


def _less_empty_end(parts: list[str]) -> list[str]:
    return parts if parts[-1] else parts[:-1]


def _unbrace(text: str) -> str:
    """Remove the braces that enclose the whole text."""
    ends, start, stop = group_ends(text), 0, len(text)
    while True:
        inner = text[start:stop]
        start, stop = stop - len(inner.lstrip()), start + len(inner.rstrip())
        if ends.get(start) != stop:
            return text[start:stop]
        start, stop = start + 1, stop - 1


def _split(text: str, separator: str) -> list[str]:
    """Split the text at the separators that lie in no group or environment, and trim the parts."""
    parts, start, depth = [], 0, 0
    for found in _STRUCTURE.finditer(text):
        mark = found[0]
        if mark == separator and depth == 0:
            parts.append(text[start : found.start()].strip())
            start = found.end()
        if mark.startswith(("{", r"\begin")):
            depth += 1
        elif mark.startswith(("}", r"\end")):
            depth -= 1
    return [*parts, text[start:].strip()]
