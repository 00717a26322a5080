"""A formula as a list of tokens, with spellings that draw alike made the same."""

import re
from collections.abc import Iterator

from ocrlab.scoring.pages.cdm.commands import UnreadableError, named
from ocrlab.scoring.pages.cdm.parse import Tokens, parse, spelled
from ocrlab.scoring.pages.latex import is_malformed

CJK = re.compile("[\u4e00-\u9fff]")

_LONGEST_PARSED = 20_000
_CJK_RUN = re.compile(r"(\\text\s*\{[\u3400-\u4dbf\u4e00-\u9fff]+\})|[\u3400-\u4dbf\u4e00-\u9fff]+")
_CJK_PUNCTUATION = str.maketrans({"，": ", ", "：": ": ", "；": "; "})
_PERCENT = "<PERCENTAGETOKEN>"
_ALIGNED = re.compile(r"\\(begin|end)\{(?:split|align|alignedat|alignat|eqnarray)\*?\}")
_DOTS = named("ldots cdots dots dotsb dotsc dotsi dotsm dotso hdots dddot mathellipsis") | {"…"}
_FUNCTIONS = named(
    "ex ln lg cot min max ker hom sec scs csc deg arg log dim exp sin cos tan tanh cosh sinh coth"
    " arcsin arccos arctan"
)
_MODULO = named("mod bmod pmod")
_BIG = frozenset(f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m"))
_COLOURS = named("color textcolor mathcolor colorbox cellcolor pagecolor")
_FUSED_GROUPS = {r"\hspace": 1, r"\rule": 2, r"\begin{array}": 1}


def tokenise(text: str) -> Tokens:
    if CJK.search(text):
        text = _CJK_RUN.sub(lambda run: run[1] or rf"\text{{{run[0]}}}", text.translate(_CJK_PUNCTUATION))
    return list(_respell(_split(text)))


def closers(tokens: Tokens) -> dict[int, int]:
    """The place of the closing brace of each opening one that has one."""
    found, opened = {}, []
    for place, token in enumerate(tokens):
        if token == "{":
            opened.append(place)
        elif token == "}" and opened:
            found[opened.pop()] = place
    return found


def _split(text: str) -> Tokens:
    text = text.replace(r"\%", _PERCENT)
    cleaned = _clean(text)
    if not is_malformed(cleaned, _LONGEST_PARSED):
        try:
            return parse(cleaned)
        except UnreadableError:
            pass
    # Q16: whole unspaced stretches become single tokens, and the placeholder is typeset.
    return [token for token in text.strip().split(" ") if token]


def _clean(text: str) -> str:
    text = text.replace("\n", " ").replace("\r", " ").removeprefix("%").partition("%")[0]
    text = _ALIGNED.sub(r"\\\1{aligned}", text).replace("{smallmatrix}", "{matrix}")
    text = re.sub(r"\\~|\\>|\$", " ", text)
    text = re.sub(r"\\label\{[^{}]*\}", "", text)
    if not any(word in text for word in ("matrix", "cases", "array", "begin")):
        text = text.replace(r"\\", r"\,")
    return text.replace(r"{\rm", r"\mathrm{").replace(r"\rm{", r"\mathrm{").replace(_PERCENT, r"\%")


def _respell(tokens: Tokens) -> Iterator[str]:
    ends = closers(tokens)
    place = 0
    while place < len(tokens):
        token, start = tokens[place], place
        place += 1
        if token in _DOTS:
            yield from "..."
        elif token in ("--", "---"):
            yield from token
        elif token in _FUNCTIONS:
            yield from spelled(r"\mathrm", token)
        elif token in _MODULO:
            yield from spelled(r"\mathrm", "mod")
        elif token in _COLOURS:
            place = ends.get(place, start) + 1
        elif token in _BIG and tokens[place : place + 1] not in (["{"], ["}"]):
            place += 1
            yield "".join(tokens[start:place])
        elif token in _FUSED_GROUPS:
            for _ in range(_FUSED_GROUPS[token]):
                place = ends.get(place, place - 1) + 1
            yield "".join(tokens[start:place])
        elif token == r"\mathrm" and place in ends and _is_chinese_text(tokens[place + 1 : ends[place]]):
            yield r"\text"
        elif token != r"\lefteqn":
            yield token


def _is_chinese_text(group: Tokens) -> bool:
    return "{" not in group and any(map(CJK.search, group))
