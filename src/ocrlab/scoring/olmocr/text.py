"""Normalises, compares and searches text as the benchmark does."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from ocrlab.scoring.unicode_forms import normal_form

# Each pass works on what the one before it left.
_MARKUP = (
    (re.compile("<br/?>"), " "),
    (re.compile(r"\*\*(.*?)\*\*"), r"\1"),
    (re.compile("__(.*?)__"), r"\1"),
    (re.compile("</?b>"), ""),
    (re.compile("</?i>"), ""),
    (re.compile(r"(\*\*|__)(.*?)\1"), r"\2"),
    (re.compile(r"([*_])(.*?)\1"), r"\2"),
)
SPACES = re.compile(r"\s+")
_PLAIN = str.maketrans("‘’‚“”„\u2011\u2012\u2013\u2014\u2212＿\u00b5", "'''\"\"\"-----_\u03bc")


def normalise(text: str) -> str:
    """Removes emphasis, and unifies spaces, quotes and dashes. The ends are not trimmed."""
    if "<" in text or "*" in text or "_" in text:
        for pattern, replacement in _MARKUP:
            text = pattern.sub(replacement, text)
    text = SPACES.sub(" ", text)
    return text if text.isascii() else normal_form("NFC", text).translate(_PLAIN)


def whole_similarity(a: str, b: str) -> float:
    """Returns `fuzz.ratio` over 100, rounded as RapidFuzz 4.1 does. Earlier releases break ties otherwise."""
    length = len(a) + len(b)
    return 100 * (length - Indel.distance(a, b)) / length / 100 if length else 1.0


def best_part(wanted: str, text: str) -> tuple[float, str]:
    """Compares the shorter string, whichever it is, with the best stretch of the longer.

    Returns their similarity, and the part of the text that was compared.
    """
    if not wanted or not text:
        return float(wanted == text), ""
    if wanted in text:
        return 1.0, wanted
    match = fuzz.partial_ratio_alignment(wanted, text)
    assert match  # None only with a cut-off
    found = text[match.dest_start : match.dest_end]
    return whole_similarity(wanted[match.src_start : match.src_end], found), found


def bar(text: str, max_diffs: int) -> float:
    """Returns the similarity that a match of the text must reach. Rounding decides ties, as it does there."""
    return 1.0 - max_diffs / (len(text) or 1)


def pairs(opening: str, closing: str, text: str, least: int = 0) -> Iterator[tuple[slice, str]]:
    """Yields the extent and the inside of each opening pattern with its nearest closing one, in one pass."""
    opens, closes = re.compile(opening, re.IGNORECASE), re.compile(closing, re.IGNORECASE)
    place = 0
    while (first := opens.search(text, place)) and (last := closes.search(text, first.end() + least)):
        yield slice(first.start(), place := last.end()), text[first.end() : last.start()]


def near_start(wanted: str, text: str, max_diffs: int, *, last: bool = False) -> int | None:
    """Returns where the first or the last occurrence within so many edits starts."""
    if not max_diffs:
        start = text.rfind(wanted) if last else text.find(wanted)
        return None if start < 0 else start
    from fuzzysearch.common import consolidate_overlapping_matches
    from fuzzysearch.levenshtein import find_near_matches_levenshtein

    matches = list(find_near_matches_levenshtein(wanted, text, max_diffs))
    # `find_near_matches` merges all overlapping matches, which is quadratic in a loop. One run is enough.
    runs: list[list[int]] = []
    for start, end in sorted((match.start, match.end) for match in matches):
        if runs and start < runs[-1][1]:
            runs[-1][1] = max(runs[-1][1], end)
        else:
            runs.append([start, end])
    if not runs:
        return None
    start, end = runs[-1 if last else 0]
    best = consolidate_overlapping_matches([match for match in matches if start <= match.start < end])
    return int(best[-1 if last else 0].start)
