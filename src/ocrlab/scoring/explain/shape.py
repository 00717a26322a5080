"""Whether two characters look alike, by the shape codes of Unicode's Unihan database."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Hamming, Levenshtein

TABLE = Path(__file__).with_name("shapes.tsv")  # written by tools/make_shapes.py
_PLAIN_TWINS = (
    "0OoDQ〇○",
    "1lI|i",
    "2Zz",
    "5Ss",
    "6Gb",
    "8B",
    "38",
    "9gq",
    "17",
    "UVuv",
    "Cc",
    "一-—_",
    "口O0",
)


class _Shape(NamedTuple):
    strokes: int
    cangjie: str  # up to five parts, in the order of writing
    corners: list[str]  # the four-corner codes
    series: set[str]  # characters of one series share their phonetic component


@cache
def _table() -> str:
    return TABLE.read_text(encoding="utf-8")


@cache
def _shape(character: str) -> _Shape | None:
    # A run needs few of the rows, and searching for them is quicker than parsing all.
    table = _table()
    if (start := table.find(f"{character}\t")) < 0:
        return None
    strokes, cangjie, corners, series = table[start + 2 : table.index("\n", start)].split("\t")
    return _Shape(int(strokes), cangjie, corners.split(), set(series.split()))


def look_alike(first: str, second: str) -> bool:
    if first.isascii() or second.isascii():
        return any(first in twins and second in twins for twins in _PLAIN_TWINS)
    if not ((one := _shape(first)) and (other := _shape(second))):
        return False
    if one.series & other.series:
        return True
    strokes_apart = abs(one.strokes - other.strokes)
    shared_parts = Levenshtein.normalized_similarity(one.cangjie, other.cangjie)
    corners_apart = min((Hamming.distance(a, b) for a in one.corners for b in other.corners), default=4)
    return (
        (shared_parts >= 0.6 and strokes_apart <= 4)
        or (corners_apart == 0 and strokes_apart <= 3)
        or (shared_parts >= 0.5 and strokes_apart <= 2)
        or (corners_apart == 1 and shared_parts >= 0.25 and strokes_apart <= 2)
    )
