"""Scores two drawings: their tokens are paired, and the pairs that lie in like places count."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ocrlab.scoring.pages.cdm.dvi import Drawing
from ocrlab.scoring.pages.distance import Matrix, assign
from ocrlab.scoring.pages.latex import COMMAND

BoolArray = NDArray[np.bool_]

_LOOKALIKE_COST, _PLACE_WEIGHT, _ORDER_WEIGHT = 0.005, 0.05, 0.15
_ROUNDS, _DRAWS, _SEED = 5, 500, 2026
_TOLERANCE = 30  # Q18: in pixels, nearly a line's height, so 2^2, 2_2 and 22 are equal.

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


def score(truth: Drawing, guess: Drawing) -> float:
    """Return the F1 of the tokens that agree in name and place, to three decimals."""
    if not truth.tokens or not guess.tokens:
        return 0.0
    if truth == guess:
        return 1.0
    ours, theirs = np.array(truth.boxes, dtype=float), np.array(guess.boxes, dtype=float)
    alike = _equal(*([canonical(token) for token in side.tokens] for side in (truth, guess)))
    names = np.where(_equal(truth.tokens, guess.tokens), 0, np.where(alike, _LOOKALIKE_COST, 1))
    edges = zip((ours / (truth.size * 2)).T, (theirs / (guess.size * 2)).T, strict=True)
    places = sum(abs(left[:, None] - right) for left, right in edges) / 4
    # Many assignments cost the same but for rounding, so the order of these operations is part of the score.
    longer = max(len(ours), len(theirs))
    order = abs(np.arange(len(ours))[:, None] / longer - np.arange(len(theirs)) / longer)
    rows, columns = np.transpose(assign(names + _PLACE_WEIGHT * places + _ORDER_WEIGHT * order))
    passed = _in_place(_centres(ours[rows]), _centres(theirs[columns]))
    return round(2 * int((passed & alike[rows, columns]).sum()) / (len(ours) + len(theirs)), 3)


@lru_cache(maxsize=512)
def draws(count: int) -> NDArray[np.int64]:
    """Return the index pairs that repeated `choice(count, 2, replace=False)` gives, each in either order.

    `choice` uses Floyd's algorithm and then a shuffle, which take three bounded integers. One call draws
    those for all pairs.
    """
    first, second, _ = np.random.default_rng(_SEED).integers([count - 1, count, 2], size=(_DRAWS, 3)).T
    return np.array([first, np.where(second == first, count - 1, second)])


def _equal(left: Sequence[str], right: Sequence[str]) -> BoolArray:
    codes = {token: code for code, token in enumerate({*left, *right})}
    flags: BoolArray = np.equal.outer([codes[token] for token in left], [codes[token] for token in right])
    return flags


def _centres(boxes: Matrix) -> Matrix:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _in_place(ours: Matrix, theirs: Matrix) -> BoolArray:
    """Tell which pairs lie in like places. Each round may fit another part, such as a wrapped line."""
    passed = np.full(len(ours), len(ours) <= 2)
    for _ in range(_ROUNDS):
        waiting = np.flatnonzero(~passed)
        if len(waiting) <= 2 or not (inliers := _best_fit(ours[waiting], theirs[waiting])).any():
            break
        passed[waiting[inliers]] = True
    return passed


def _best_fit(ours: Matrix, theirs: Matrix) -> BoolArray:
    """Return RANSAC's inliers: the pairs that the best of the drawn shifts and scales brings together."""
    first, second = draws(len(ours))
    shift = (theirs[first] + theirs[second]) / 2 - (ours[first] + ours[second]) / 2
    our_reach, their_reach = (np.hypot(*(side[first] - side[second]).T) / 2 for side in (ours, theirs))
    scale = their_reach[:, None] / (our_reach[:, None] + 1e-10)
    # The scale is about the centre of all pairs, not of the two drawn.
    centre = ours.mean(axis=0)
    x, y = (
        scale * (ours[:, axis] - centre[axis]) + centre[axis] + shift[:, [axis]] - theirs[:, axis]
        for axis in (0, 1)
    )
    distances = np.sqrt(x * x + y * y)
    inliers: BoolArray = distances < _TOLERANCE
    best = np.lexsort(((distances * inliers).sum(axis=1), -inliers.sum(axis=1)))[0]
    return inliers[best, :]


def canonical(token: str) -> str:
    """Return the one name that all tokens which look like this one share."""
    if not re.search("arrow|harpoon|[<>]", token):
        token = re.sub(r"^\\(?:left|right)", "", token)
    if token.startswith((r"\big", r"\Big")):  # The test is by prefix, so \bigcup becomes "p".
        token = (COMMAND.findall(token[4:]) or token)[-1]
    return re.sub(r"^(\\)(?:wide|var)|^\\string", r"\1", _SAME.get(token, token))
