"""One name for tokens that look alike."""

import re

from ocrlab.scoring.pages.latex import COMMAND

_SPELLINGS = {
    ".": r"\dot \Dot \cdot \cdotp \ldotp",
    "|": r"\mid \vert \lvert \rvert",
    r"\|": r"\Vert \lVert \rVert \parallel",
    r"\to": r"\rightarrow",
    "T": r"\top",
    "'": r"\prime",
    "*": r"\ast",
    r"\langle": r"\left<",
    r"\rangle": r"\right>",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    "[": r"\lbrack",
    "]": r"\rbrack",
    "/": r"\slash \blackslash",
    r"\le": r"\leq",
    r"\ge": r"\geq",
    r"\not=": r"\neq",  # and so it differs from \ne
    ":": r"\colon",
    r"\tilde": r"\Tilde",
    r"\ddot": r"\Ddot",
    r"\bar": r"\Bar",
    r"\vec": r"\Vec",
    r"\dagger": r"\dag",
    r"\ddagger": r"\ddag",
    "<": r"\textlangle \textless",
    ">": r"\textrangle \textgreater",
    "n": r"\textbackslash",
    "_": r"\textunderscore \=",
    r"\lnot": r"\neg",
}
_SAME = {spelling: form for form, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def canonical(token: str) -> str:
    if not re.search("arrow|harpoon|[<>]", token):
        token = re.sub(r"^\\(?:left|right)", "", token)
    if token.startswith((r"\big", r"\Big")):  # by prefix, so \bigcup is "p"
        token = (COMMAND.findall(token[4:]) or token)[-1]
    return re.sub(r"^(\\)(?:wide|var)|^\\string", r"\1", _SAME.get(token, token))
