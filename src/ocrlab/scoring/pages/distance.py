"""Measures edit distances between normalised strings, and finds the assignment of least cost."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Levenshtein
from rapidfuzz.process import cdist
from scipy.optimize import linear_sum_assignment

Matrix = NDArray[np.float64]

TOLERANCE = 1e-12

lev = Levenshtein.distance
ned = Levenshtein.normalized_distance  # the edit distance over the longer length


def assign(costs: Matrix) -> list[tuple[int, int]]:
    """Return the (row, column) pairs of the minimum-cost assignment, in order of rows.

    It must be SciPy's, so that ties are broken as in the official evaluator.
    """
    rows, columns = linear_sum_assignment(costs)
    return list(zip(rows.tolist(), columns.tolist(), strict=True))


def ned_matrix(rows: Sequence[Sequence[Hashable]], columns: Sequence[Sequence[Hashable]]) -> Matrix:
    """Return the normalised edit distance from each row's string to each column's.

    Loops and tables repeat their strings, so each distinct string is measured once.
    """
    (distinct_rows, row_places), (distinct_columns, column_places) = _distinct(rows), _distinct(columns)
    matrix: Matrix = cdist(distinct_rows, distinct_columns, scorer=ned, dtype=np.float64)
    return matrix.take(row_places, axis=0).take(column_places, axis=1)


def _distinct(strings: Sequence[Sequence[Hashable]]) -> tuple[list[Sequence[Hashable]], list[int]]:
    """Return the distinct strings, and the index of each given string among them."""
    index: dict[Sequence[Hashable], int] = {}
    places = [index.setdefault(string, len(index)) for string in strings]
    return list(index), places


def occurs_within(part: str, whole: str, share: float, *, inclusive: bool = False) -> bool:
    """Tell whether a substring of `whole`, as long as `part`, differs from it by less than this share."""
    size = len(part)
    edits = int(share * size) + 1
    while edits / size > share or (edits / size == share and not inclusive):
        edits -= 1
    return size <= len(whole) and _has_window(part, whole, edits)


def may_occur_within(parts: Sequence[str], whole: str, share: float) -> NDArray[np.bool_]:
    """Return False for each part that cannot occur within `whole`. This is a quick test of all at once."""
    sizes = np.fromiter(map(len, parts), dtype=np.intp, count=len(parts))
    common = cdist([whole], parts, scorer=LCSseq.similarity, dtype=np.int64)[0]
    return np.asarray((sizes <= len(whole)) & (sizes - common <= share * sizes + TOLERANCE))


@lru_cache(maxsize=65536)
def _has_window(part: str, whole: str, edits: int) -> bool:
    """Tell whether a substring of `whole`, as long as `part`, is within this many edits of it."""
    size = len(part)
    if size - LCSseq.similarity(part, whole) > edits:
        return False
    position, last = 0, len(whole) - size
    while position <= last:
        if (excess := lev(part, whole[position : position + size]) - edits) <= 0:
            return True
        position += (excess + 1) // 2  # a step to the right changes the distance by 2 at most
    return False
