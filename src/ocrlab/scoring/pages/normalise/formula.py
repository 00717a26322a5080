"""Formulas are compared without fonts, spacing, environments and most braces."""

import re
from functools import lru_cache

from ocrlab.scoring.pages.latex import group_ends, uncircle, undelimit, untag
from ocrlab.scoring.pages.scan import squeeze, sub_closed

_INNER_FORMULA = re.compile(r"\\\[(.+?)(?<!\\)\\\]|\\\((.+?)(?<!\\)\\\)")
_THIN_SPACE = re.compile(r"\\[!,;:]")
_ALIGNMENT = re.compile(r"(?<!\\)&")
_LAYOUT = [re.compile(rf"\\{start}.*?\}}") for start in (r"hspace\{", r"begin\{", r"end\{", "arraycolsep")]
# Q2: meant for column specs, this also takes the denominator out of \frac{a}{c}.
_COLUMN_SPEC = re.compile(r"\{[lcr| ]+\}")
# Q2: these go as substrings and in this order, so \rightarrow becomes "arrow".
_STYLES = (
    r"\mathbf \mathrm \mathnormal \mathit \mathbb \mathcal \mathscr \mathfrak \mathsf \mathtt \textbf \text "
    r"\boldmath \boldsymbol \operatorname \bm \symbfit \mathbfcal \symbf \scriptscriptstyle \notag "
    r"\setlength \coloneqq \space \thickspace \thinspace \medspace \nobreakspace \negmedspace \quad \qquad "
    r"\enspace \substackw"
)
_DELETED = (*_STYLES.split(), " ", "$$", r"\left", r"\right", r"\displaystyle", r"\text")
_SIMPLE_GROUP = re.compile(r"\{([A-Za-z0-9.+-]+)\}")
_REPEATED_BRACE = re.compile(r"(?<=\{)\{+|(?<=\})\}+")
_SHORT_GROUP = re.compile(r"\{([^{}]{1,160})\}")
_OPERATOR = re.compile(r"[=+\-^_\[\]()]|\\\\")


@lru_cache(maxsize=8192)
def normalise_formula(latex: str) -> str:
    text = untag(undelimit(uncircle(latex)))
    if inner := _INNER_FORMULA.search(text, 0, max(text.rfind(r"\]"), text.rfind(r"\)")) + 2):
        text = (inner[1] or inner[2]).strip()
    text = _ALIGNMENT.sub("", _THIN_SPACE.sub("", _without_phantoms(text)))
    text = text.replace(r"\mid", "|").replace(r"\vert", "|")
    text = text.replace(r"\{", "").replace(r"\}", "").replace("~", "")
    for pattern in _LAYOUT:
        text = sub_closed(pattern, "", text, "}")
    text = _COLUMN_SPEC.sub("", text).strip(".")
    for deleted in _DELETED:
        text = text.replace(deleted, "")
    return squeeze(_unbrace(text).lower())


def _without_phantoms(text: str) -> str:
    name = r"\phantom"
    if name + "{" not in text:
        return text
    ends, parts, position = group_ends(text), [], 0
    while (start := text.find(name + "{", position)) >= 0:
        parts.append(text[position:start])
        position = start + len(name)
        if position not in ends:
            break
        position = ends[position]
    return "".join(parts) + text[position:]


def _unbrace(text: str) -> str:
    before = None
    while text != before:
        before = text
        text = _SIMPLE_GROUP.sub(lambda group: group[1], text).replace("{}", "")
        text = _REPEATED_BRACE.sub("", text)
        text = _SHORT_GROUP.sub(lambda group: group[1] if _OPERATOR.search(group[1]) else group[0], text)
    return text
