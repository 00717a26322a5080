"""Moves the edges of a found name to where a reader would put them."""

import re
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.letters import is_alphabetic
from ocrlab.scoring.names.pair import Pair, Span
from ocrlab.scoring.names.place import COLONS, Place

_PARTING = re.compile(r"[(（\[【,，、;；|]")
_BEFORE_VALUE, _AFTER_VALUE = COLONS | set("|>"), frozenset("\n|<")
_MOST_STRAYS = 2  # more letters than this may be a label, or a line that was joined on
_MISREAD = 0.6  # the similarity from which a word is taken for one of the reference


def whole_name(pair: Pair, place: Place, span: Span) -> Span:
    span = _with_strays(pair, place, _without_aside(pair, place, span))
    return _with_all_words(pair, place, span) if is_alphabetic(place.value) else span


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


def _with_strays(pair: Pair, place: Place, span: Span) -> Span:
    """The search may take a letter that was added to a name for part of a rewritten label beside it."""
    answer, reference, (start, end) = pair.answer, pair.reference, span

    def are_strays(first: int, last: int, edge: int, beside: str) -> bool:
        return (
            last - first <= _MOST_STRAYS
            and set(answer.text[first:last]).isdisjoint(beside[:_MOST_STRAYS])
            and not pair.is_edge(edge, *span, place)
        )

    if not answer.has_gap(start) and reference.has_gap(place.start):
        first = answer.previous_gap(start)
        if _BEFORE_VALUE.intersection(answer.gap(first)) and are_strays(
            first, start, start, place.before.text
        ):
            start = first
    if not answer.has_gap(end) and not place.after.own:
        last = answer.next_gap(end)
        if _AFTER_VALUE.intersection(answer.gap(last)) and are_strays(end, last, end, place.after.text):
            end = last
    return start, end


def _with_all_words(pair: Pair, place: Place, span: Span) -> Span:
    """A space or hyphen does not end a name: Mary Ann Jones is neither Mary Ann nor Ann Jones."""
    answer, reference, (start, end) = pair.answer, pair.reference, span
    # What may touch the name without being part of it: its neighbour, or the near end of any moved line.
    lines = set(reference.line_starts)
    before = [reference.text[reference.previous_gap(at) : at] for at in lines - {place.end} | {place.start}]
    after = [reference.text[at : reference.next_gap(at)] for at in lines - {place.start} | {place.end}]

    def belongs(first: int, last: int, expected: list[str]) -> bool:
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

    sequel = reference.text[place.end : place.end + 3]
    if (
        not answer.has_gap(end)
        and answer.written(end, end + 1).islower()
        and answer.text[end : end + 3] != sequel
    ):
        end = answer.next_gap(end)
    while answer.gap(end) in (" ", "-") and belongs(end, answer.next_gap(end), after):
        end = answer.next_gap(end)
    while answer.gap(start) == " " and belongs(answer.previous_gap(start), start, before):
        start = answer.previous_gap(start)
    return start, end
