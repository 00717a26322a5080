"""How much of an answer is not on the page. The official scores charge nothing for it (Q13)."""

import re
from collections import Counter

from ocrlab.scoring.pages.latex import uncircle

_MARKUP = re.compile(
    r"</?[A-Za-z][^<>]{0,300}>|&#?\w{1,8};|```\w*|!\[|\]\([^()\s]{0,300}\)"
    r"|\\(?:begin|end)\{\w{1,30}\*?\}(?:\s*\{[lcr| ]{1,60}\})?|\\[A-Za-z]+"
)
_NOT_WRITING = re.compile(r"[\W_]+")
_STRETCH = 5


def surplus_share(page: str, answer: str) -> float | None:
    """The share of the answer's letters and digits that lie in no stretch of five that the page has.

    Each stretch of the page serves once, so repeats are surplus. None for an answer with no writing.
    """
    page, answer = _writing(page), _writing(answer)
    if not answer:
        return None
    size = max(1, min(_STRETCH, len(page), len(answer)))
    unused = Counter(page[start : start + size] for start in range(len(page) - size + 1))
    covered = covered_up_to = 0
    for stop in range(size, len(answer) + 1):
        if unused.get(stretch := answer[stop - size : stop]):
            unused[stretch] -= 1
            covered += min(size, stop - covered_up_to)
            covered_up_to = stop
    return 1 - min(covered, len(page)) / len(answer)


def _writing(text: str) -> str:
    return _NOT_WRITING.sub("", _MARKUP.sub("", uncircle(text))).casefold()
