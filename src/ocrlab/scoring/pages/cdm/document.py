"""One TeX run for many formulas, each of which finds TeX as if it came first.

A formula lies in a file of its own, since TeX lets no unclosed argument run past the end of a file. After
each, TeX checks that its groups are as before. If not, the run ends there, and the rest need another.
"""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ocrlab.scoring.pages.cdm.dvi import Mark, read_pages
from ocrlab.scoring.pages.cdm.tex import BrokenTexError, run_latex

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


@dataclass(frozen=True)
class Outcome:
    marks: list[Mark]  # none if TeX gave up
    excess: float = 0.0  # points by which the formula was too wide


def run_formulas(formulas: Sequence[tuple[str, float]], chinese: bool) -> dict[int, Outcome]:
    """Outcomes, by index, of at least one of these (LaTeX, line width in points)."""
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
            return {0: Outcome([])}
        return {last: run_formulas([formulas[last]], chinese)[0]}
    if "\nOutput written on" not in reports[last]:
        raise BrokenTexError("latex wrote no DVI file")
    pages = read_pages(run.dvi)
    if not pages.get(0):
        raise BrokenTexError("a trial formula drew nothing")
    outcomes = {index: _outcome(report, pages.get(index + 1, [])) for index, report in enumerate(reports)}
    if f"{key}clean" not in reports[last] and _FATAL.search(reports[last]):
        outcomes[last] = Outcome([])
    return outcomes


def _write(folder: Path, formulas: Sequence[tuple[str, float]], chinese: bool, key: str) -> None:
    lines = [_PREAMBLE, rf"\def\ocr@key{{{key}}}\makeatother"]
    lines += [r"\usepackage{CJK}"] * chinese + [r"\begin{document}"] + [r"\begin{CJK}{UTF8}{gkai}"] * chinese
    for number, (latex, width) in enumerate(formulas):
        body = f"\\begin{{displaymath}}\n{latex}\n\\end{{displaymath}}\n"
        (folder / f"{number}.tex").write_text(body, encoding="utf-8", errors="replace")
        lines.append(rf"\StartFormula{{{number}}}{{{width:.3f}}}\EndFormula")
    lines += [r"\end{CJK}"] * chinese + [r"\end{document}"]
    (folder / "formulas.tex").write_text("\n".join(lines), encoding="utf-8")


def _outcome(report: str, marks: list[Mark]) -> Outcome:
    if _RUNAWAY.search(report):
        return Outcome([])
    return Outcome(marks, max(map(float, _OVERFULL.findall(report)), default=0.0))
