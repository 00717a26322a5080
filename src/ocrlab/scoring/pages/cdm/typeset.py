"""Typesets many formulas in few TeX runs, each formula on the smallest paper that holds it.

No formula may affect another. Each lies in a file of its own, since TeX lets no unclosed argument run past
the end of a file. After each, TeX checks that its groups are as before. If they are not, the run ends there,
and the remaining formulas go to another.
"""

import os
import re
import secrets
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ocrlab.scoring.pages.cdm.colours import ColouredFormula, colour
from ocrlab.scoring.pages.cdm.dvi import Drawing, InkMark, locate, read_pages
from ocrlab.scoring.pages.cdm.tex import LONGEST_LINE, BrokenTexError, run_latex
from ocrlab.scoring.pages.cdm.tokens import CJK, UnreadableError, tokenise

# \mathcolor is LaTeX's own, because faulty formulas must fail as they do in the official evaluator.
# Beneath it, a colour is only a label in the DVI file, which spares xcolor's arithmetic.
_PREAMBLE = r"""
\documentclass[12pt]{article}
\usepackage{booktabs,amsmath,upgreek,amssymb}
\makeatletter
\def\current@color{black}
\def\set@color{\special{push \current@color}\aftergroup\reset@color}
\def\reset@color{\special{pop}}
\protected\def\color[#1]#2{\def\current@color{#2}\set@color\ignorespaces}
\@@input mathcolor.ltx
\pagestyle{empty}\nofiles
\textheight=16000pt \topmargin=0pt \headheight=0pt \headsep=0pt \oddsidemargin=0pt
\errorcontextlines=-1 \showboxdepth=-1 \hbadness=10000 \vbadness=10000
\def\ocr@say#1{\message{^^J\ocr@key#1^^J}}
\protected\def\StartFormula#1#2{%
  \ocr@say{start}\global\count1=#1
  \noindent\par % resets TeX's count of errors
  \global\expandafter\let\csname g__mathcolor_seq\expandafter\endcsname\csname c_empty_seq\endcsname
  \global\let\glb@currsize\@empty \global\@lastruleclass=0 \global\@thisruleclass=0 \global\@ignorefalse
  \begingroup\edef\ocr@level{\the\currentgrouplevel}%
  \hsize=#2pt \linewidth\hsize \columnwidth\hsize \textwidth\hsize
  \@@input #1.tex }
\def\ocr@level{-1}
\protected\def\EndFormula{%
  \ifnum\currentgrouplevel=\ifnum\currentiflevel=2 \ocr@level\else-1\fi\space
    \expandafter\@firstoftwo\else\expandafter\@secondoftwo\fi
  {\clearpage\endgroup\ocr@say{clean}}{\endinput\end{document}}}
"""
_TRIALS = {False: "x", True: r"\text{中}"}
_OVERFULL = re.compile(r"^Overfull \\hbox \(([\d.]+)pt too wide\)", re.MULTILINE)
# Either would have kept the official evaluator's run from writing a PDF.
_RUNAWAY = re.compile(r"^! (?:File ended while scanning|Incomplete \\if)", re.MULTILINE)
_FATAL = re.compile(
    r"^\(That makes 100 errors|^! (?:Emergency stop|TeX capacity exceeded|I can't go on|This can't happen)",
    re.MULTILINE,
)

_POINTS_PER_MM = 72.27 / 25.4
# These are A5 to A1, landscape. The width matters because TeX squeezes a formula that nearly fits.
_PAPERS = [
    (width * _POINTS_PER_MM, height * _POINTS_PER_MM)
    for width, height in ((210, 148), (297, 210), (420, 297), (594, 420), (841, 594))
]
_TOKENS_PER_PAPER = (600, 1300)  # a formula with more tokens than these starts on A4, or on A3
_TEXT_SHARE = 0.98
_TOKENS_PER_RUN = 8000  # well within the time limit, and worth the start of another TeX


@dataclass(frozen=True)
class TypesetFormula:
    marks: list[InkMark]  # none if TeX gave up
    excess: float = 0.0  # points by which the formula was too wide


def run_formulas(formulas: Sequence[tuple[str, float]], chinese: bool) -> dict[int, TypesetFormula]:
    """Run TeX on these (LaTeX, line width in points), and return the ones it finished, by index.

    At least one is always finished, so a caller that repeats the call with the rest comes to an end.
    """
    key = secrets.token_hex(8)  # no formula can forge a line of the transcript that has it
    with TemporaryDirectory(prefix="ocrlab-cdm-") as folder:
        _write(Path(folder), [(_TRIALS[chinese], 500), *formulas], chinese, key)
        run = run_latex(Path(folder), "formulas")
    preamble, *reports = run.transcript.split(f"{key}start")
    if len(reports) < 2 or "\n!" in preamble + reports[0]:
        errors = re.findall(r"^!.*", run.transcript, re.MULTILINE) or run.transcript.splitlines()[-1:]
        raise BrokenTexError(errors[0] if errors else "latex printed nothing")
    reports = reports[1:]
    last = len(reports) - 1
    if run.timed_out:  # The pages are lost. Only a formula that uses up the time by itself is to blame.
        if len(formulas) == 1:
            return {0: TypesetFormula([])}
        return {last: run_formulas([formulas[last]], chinese)[0]}
    if "\nOutput written on" not in reports[last]:
        raise BrokenTexError("latex wrote no DVI file")
    pages = read_pages(run.dvi)
    if not pages.get(0):
        raise BrokenTexError("a trial formula drew nothing")
    outcomes = {index: _outcome(report, pages.get(index + 1, [])) for index, report in enumerate(reports)}
    if f"{key}clean" not in reports[last] and _FATAL.search(reports[last]):
        outcomes[last] = TypesetFormula([])
    return outcomes


def _write(folder: Path, formulas: Sequence[tuple[str, float]], chinese: bool, key: str) -> None:
    lines = [_PREAMBLE, rf"\def\ocr@key{{{key}}}\makeatother"]
    if chinese:
        lines += [r"\usepackage{CJK}", r"\begin{document}", r"\begin{CJK}{UTF8}{gkai}"]
    else:
        lines.append(r"\begin{document}")
    for number, (latex, width) in enumerate(formulas):
        body = f"\\begin{{displaymath}}\n{latex}\n\\end{{displaymath}}\n"
        (folder / f"{number}.tex").write_text(body, encoding="utf-8", errors="replace")
        lines.append(rf"\StartFormula{{{number}}}{{{width:.3f}}}\EndFormula")
    if chinese:
        lines.append(r"\end{CJK}")
    lines.append(r"\end{document}")
    (folder / "formulas.tex").write_text("\n".join(lines), encoding="utf-8")


def _outcome(report: str, marks: list[InkMark]) -> TypesetFormula:
    if _RUNAWAY.search(report):
        return TypesetFormula([])
    return TypesetFormula(marks, max(map(float, _OVERFULL.findall(report)), default=0.0))


@dataclass
class _PendingFormula:
    text: str
    coloured: ColouredFormula
    paper: int

    @property
    def line_width(self) -> float:
        return _PAPERS[self.paper][0] * _TEXT_SHARE

    def grow(self, outcome: TypesetFormula) -> bool:
        """Move to larger paper if the formula did not fit and there is any, and tell whether it moved."""
        before, needed = self.paper, self.line_width + outcome.excess
        height = max((mark.y for mark in outcome.marks), default=0) / 2**16
        while self.paper + 1 < len(_PAPERS) and (self.line_width < needed or _PAPERS[self.paper][1] < height):
            self.paper += 1
        return self.paper > before


def typeset(texts: Iterable[str]) -> dict[str, Drawing]:
    """Return the drawing of each formula. One that cannot be typeset has an empty drawing."""
    drawings = dict.fromkeys(texts, Drawing())
    jobs: dict[bool, list[_PendingFormula]] = {False: [], True: []}
    for text in drawings:
        with suppress(UnreadableError):
            coloured = colour(tokenise(text))
            count = len(coloured.tokens)
            if count and len(coloured.latex.encode(errors="replace")) <= LONGEST_LINE:
                jobs[bool(CJK.search(text))].append(
                    _PendingFormula(text, coloured, bisect_left(_TOKENS_PER_PAPER, count))
                )
    batches = [(batch, chinese) for chinese in jobs for batch in _batches(jobs[chinese])]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for drawn in pool.map(lambda batch: _draw(*batch), batches):
            drawings.update(drawn)
    return drawings


def _batches(jobs: list[_PendingFormula]) -> Iterator[list[_PendingFormula]]:
    start = size = 0
    for end, job in enumerate(jobs, 1):
        size += len(job.coloured.tokens) + 10
        if size >= _TOKENS_PER_RUN or end == len(jobs):
            yield jobs[start:end]
            start, size = end, 0


def _draw(jobs: list[_PendingFormula], chinese: bool) -> dict[str, Drawing]:
    drawings = {}
    while jobs:
        outcomes = run_formulas([(job.coloured.latex, job.line_width) for job in jobs], chinese)
        for index, outcome in outcomes.items():
            if not (job := jobs[index]).grow(outcome):
                drawings[job.text] = locate(job.coloured.tokens, outcome.marks, _PAPERS[job.paper])
        jobs = [job for job in jobs if job.text not in drawings]
    return drawings
