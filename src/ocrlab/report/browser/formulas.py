"""The formulas of a page, as MathML, and the page without them."""

import re
from collections.abc import Iterable
from contextlib import suppress

from math_core import LatexError, LatexToMathML

# The page's script finds formulas with this same pattern. Its first two groups are displayed ones.
# No body may hold its own opening, so a looping answer that never closes one is still read in one pass.
FORMULA = re.compile(
    r"\$\$([^$]{1,4000})\$\$"
    r"|\\\[((?:[^\\]|\\[^\[\]]){1,4000})\\\]"
    r"|\\\(((?:[^\\]|\\[^()]){1,1000})\\\)"
    r"|\$([^$\n]{1,1000})\$(?!\d)"
)
_MARKUP = re.compile(FORMULA.pattern + r"|</?[a-zA-Z][^<>]{0,200}>|[$\\{}^_#*|]")
_TAG = re.compile(r"\\tag\*?\s*\{([^{}]*)\}")  # the converter takes one only in a numbered environment
_CONVERTER = LatexToMathML(
    ignore_unknown_commands=True, allow_unreliable_rendering=True, fancy_error=False, max_expansions=0
)


def prose(text: str) -> str:
    """With spaces in place of formulas, tags and Markdown's marks, so that all else keeps its place."""
    return _MARKUP.sub(lambda found: " " * len(found[0]), text)


def formulas_in(texts: Iterable[str]) -> dict[str, str]:
    """Each formula, with its delimiters, to its MathML. One that can't be read is left to show as source."""
    found = {match[0]: match for text in texts for match in FORMULA.finditer(text)}
    converted = {}
    for source, match in found.items():
        group = match.lastindex or 0
        with suppress(LatexError):
            latex = _TAG.sub(r"\\qquad\\text{(\1)}", match[group])
            converted[source] = _CONVERTER.convert_with_local_state(latex, displaystyle=group <= 2)
    return converted
