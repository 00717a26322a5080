"""Moves the edges of a found name to where a reader would put them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.pair import Pair, Span
from ocrlab.scoring.names.place import COLONS, Place

_PARTING = re.compile(r"[(（\[【,，、;；|]")
_MISREAD = 0.6  # the similarity from which a word is taken for one of the reference


def whole_name(pair: Pair, place: Place, span: Span) -> Span:
    span = _without_aside(pair, place, span)
    return _with_all_words(pair, place, span) if place.value.isascii() else span


def _without_aside(pair: Pair, place: Place, span: Span) -> Span:
    """王建華（蓋章） is 王建華. A wrong name stays wrong: this only tells its kind."""
    answer, (start, end) = pair.answer, span
    if answer.text[start:end] == place.value or _PARTING.search(
        pair.reference.written(place.start, place.end)
    ):
        return span
    cuts = [start, *(at for at in range(start + 1, end) if _PARTING.search(answer.gap(at))), end]
    best = max(
        pairwise(cuts),
        key=lambda part: Levenshtein.normalized_similarity(answer.text[slice(*part)], place.value),
    )
    return span if answer.text[slice(*best)] == place.value else best


def _with_all_words(pair: Pair, place: Place, span: Span) -> Span:
    """A space does not end a Latin name: Mary Ann Jones is neither Mary Ann nor Ann Jones."""
    answer, (start, end) = pair.answer, span
    expected = list(_words_beside(pair, place))

    def belongs(first: int, last: int) -> bool:
        return (
            answer.written(first, last)[:1].isupper()
            and COLONS.isdisjoint(answer.gap(last))
            and not process.extractOne(
                answer.text[first:last],
                expected,
                scorer=Levenshtein.normalized_similarity,
                score_cutoff=_MISREAD,
            )
        )

    sequel = pair.reference.text[place.end : place.end + 3]
    if (
        not answer.has_gap(end)
        and answer.written(end, end + 1).islower()
        and answer.text[end : end + 3] != sequel
    ):
        end = answer.next_gap(end)
    while answer.gap(end) == " " and belongs(end, answer.next_gap(end)):
        end = answer.next_gap(end)
    while answer.gap(start) == " " and belongs(answer.previous_gap(start), start):
        start = answer.previous_gap(start)
    return start, end


def _words_beside(pair: Pair, place: Place) -> Iterator[str]:
    """What may touch the name without being part of it: its neighbours, and the ends of any moved line."""
    reference = pair.reference
    for edge in {place.start, place.end, *reference.line_starts}:
        if edge != place.start:
            yield reference.text[edge : reference.next_gap(edge)]
        if edge != place.end:
            yield reference.text[reference.previous_gap(edge) : edge]
