"""LaTeX to plain text with pylatexenc, for the strings that the official evaluator takes for LaTeX."""

import logging
import re
from functools import lru_cache

from pylatexenc import latex2text, latexwalker

from ocrlab.scoring.pages.latex import COMMAND, is_malformed

_WORD = re.compile("[A-Za-z]{3,}")
_MARK = re.compile("[{}$^_=&%#]")
_NOT_PROSE = re.compile(r"[{}$^_]|\\(?:frac|sqrt|left|right|begin|end|sum|int|alpha|beta)")

# It warns of each odd macro in a model's answer.
logging.getLogger("pylatexenc").addHandler(logging.NullHandler())

_SYNTAX = latexwalker.get_default_latex_context_db()
_SPELLINGS = latex2text.get_default_latex_context_db()
# Version 2.10, the official one, drops `\ensuremath`. The other two would print the date.
_DROPPED = [latex2text.MacroTextSpec(name, "") for name in ("ensuremath", "today", "maketitle")]
_SPELLINGS.add_context_category("dropped", macros=_DROPPED, prepend=True)


@lru_cache(maxsize=8192)
def to_plain(latex: str) -> str:
    latex = latex.strip()
    if _is_plain(latex) or is_malformed(latex):
        return latex
    try:
        return str(latex2text.LatexNodes2Text(_SPELLINGS).latex_to_text(latex, latex_context=_SYNTAX))
    except (
        Exception
    ):  # pylatexenc fails in many ways on odd input, and the official evaluator keeps the input
        return latex


def _is_plain(text: str) -> bool:
    if not any(character in text for character in "\\{}$"):
        return True
    commands, words, marks = (len(pattern.findall(text)) for pattern in (COMMAND, _WORD, _MARK))
    is_prose = (
        len(text) >= 32
        and words >= 6
        and text.count(" ") >= 5
        and commands + sum(map(text.count, "&%#")) <= 2
        and not _NOT_PROSE.search(text)
    )
    return (
        is_prose
        or (commands == 0 and text.endswith("\\") and not text.endswith("\\\\"))
        or (commands == marks == 0 and "\\" in text)
        or (words >= 2 and commands == 0 and marks <= 1)
        or (words >= 4 and commands <= 1 and marks <= 2)
    )
