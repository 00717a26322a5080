"""Finds what an answer has in each field's place.

A field is found by what surrounds it; its value only breaks ties. So a moved line takes its field along,
while a name under another label, or in another sentence, does not stand in for it.
"""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.edges import whole_name
from ocrlab.scoring.names.fields import PERSON, Field
from ocrlab.scoring.names.letters import Letters, without_markup
from ocrlab.scoring.names.pair import ALIKE, MOST_RIVALS, Pair, Span, hits
from ocrlab.scoring.names.place import COLONS, Place
from ocrlab.scoring.names.restate import restate_pair
from ocrlab.scoring.names.search import fit_of, fits
from ocrlab.scoring.names.settled import beyond_doubt

_OUTER_MARKS = re.compile(r"\A([\W_]*).*?([\W_]*)\Z", re.DOTALL)
_MINUS_CURRENCY = re.compile(r"(?<!-)[-−][$¥￥€£]\Z")


def locate(reference: str, fields: Sequence[Field], answer: str) -> list[str]:
    """For each field, the answer's text in its place; empty if there is none."""
    if not fields or answer == reference.strip():
        return [field.value for field in fields]
    pair = Pair(Letters(reference), Letters(answer))
    places, spans = _settled(pair, fields)
    if len(spans) < len(places):
        restated, fields = restate_pair(pair, fields)
        if restated is not pair:
            pair, (places, spans) = restated, _settled(restated, fields)
        _assign(pair, [place for place in places if place], spans)
    return [
        _written(pair, field, place, spans.get(place)) if place else field.value * (field.value in answer)
        for field, place in zip(fields, places, strict=True)
    ]


def _settled(pair: Pair, fields: Sequence[Field]) -> tuple[list[Place | None], dict[Place, Span]]:
    places = [_place_of(pair, field) for field in fields]
    return places, {place: span for place in places if place and (span := beyond_doubt(pair, place))}


def _place_of(pair: Pair, field: Field) -> Place | None:
    """None for a value with no letters, such as a dash."""
    start, end = map(pair.reference.position, (field.start, field.start + len(field.value)))
    return Place(pair.reference, start, end, field.kind) if start < end else None


def _assign(pair: Pair, places: list[Place], chosen: dict[Place, Span]) -> None:
    """Fills in `chosen`, the best fits first. A stretch of the answer serves one place of the reference."""
    options = [
        (*fit, place) for place in places if place not in chosen for fit in _options(pair, place, places)
    ]
    for fit, span, place in sorted(options, key=lambda entry: -entry[0]):
        if place in chosen or any(
            _overlap(span, taken) and not _overlap((place.start, place.end), (other.start, other.end))
            for other, taken in chosen.items()
        ):
            continue
        if pair.could_be_value(place, *span) and not (
            _is_moved_line(pair, place, span[0], places) or _belongs_elsewhere(pair, place, span, fit)
        ):
            chosen[place] = span


def _written(pair: Pair, field: Field, place: Place, span: Span | None) -> str:
    if span is None:
        return ""
    if field.kind == PERSON:
        span = whole_name(pair, place, span)
    found = pair.answer.written(*span)
    sign = _MINUS_CURRENCY.search(pair.answer.gap(span[0]))
    if sign and not _MINUS_CURRENCY.search(pair.reference.gap(place.start)):
        return sign[0] + found
    if found == field.value:
        return found
    # A value may begin or end with marks, as ¥1,200 and 5% do.
    marks = _OUTER_MARKS.match(field.value)
    assert marks
    lead, tail = (len("".join(group.split())) for group in marks.groups())
    before, after = ("".join(without_markup(pair.answer.gap(edge)).split()) for edge in span)
    lead -= found.startswith(("-", "−"))
    return (before[-lead:] if lead > 0 else "") + found + after[:tail]


def _options(pair: Pair, place: Place, places: list[Place]) -> list[tuple[float, Span]]:
    """A value alone on its line may have moved. If it is intact, only its like can displace it."""
    options = list(fits(pair, place))
    text, value = pair.answer.text, place.value
    if not place.alone or text.count(value) < pair.reference.text.count(value):
        return options
    alike = {other.value for other in places if other.kind == place.kind}

    def is_like(found: str) -> bool:
        as_long = place.kind == PERSON and abs(len(found) - len(value)) < 2
        return as_long or found in alike or Levenshtein.normalized_similarity(found, value) >= ALIKE

    return [(fit, span) for fit, span in options if is_like(text[slice(*span)])]


def _is_moved_line(pair: Pair, place: Place, start: int, places: list[Place]) -> bool:
    """Whether another line of the reference starts here, and is no value to swap with ours."""
    answer = pair.answer
    if answer.text.startswith(place.value, start):
        return False
    if place.before.own and not COLONS.isdisjoint(gap := answer.gap(start)) and "\n" not in gap:
        return False
    for first, last in pairwise(pair.reference.line_starts):
        if last - first < 2 or first <= place.start < last:
            continue
        if answer.text.startswith(pair.reference.text[first:last], start):
            kinds = {other.kind for other in places if other.start == first}
            return (
                place.kind not in kinds
                if kinds
                else not (place.alone and abs(last - first - len(place.value)) < 2)
            )
    return False


def _belongs_elsewhere(pair: Pair, place: Place, span: Span, fit: float) -> bool:
    """Whether the reference has this text, or the label before it, in another place that fits better."""
    answer, (start, end) = pair.answer, span
    if pair.is_under_another_label(place, start):
        return True
    found = answer.text[start:end]
    if place.alone and found == place.value and _is_spare_line(pair, span):
        return False
    around = (answer.text[max(start - 2, 0) : end], answer.text[start : end + 2], found)
    rivals = {
        at + shift
        for text, shift in zip(around, (min(start, 2), 0, 0), strict=True)
        for at in islice(hits(pair.reference.text, text), MOST_RIVALS)
    }
    for at in rivals:
        if place.start <= at and at + len(found) <= place.end:
            continue
        rival = Place(pair.reference, at, at + len(found))
        supports = rival.support_before(answer, start), rival.support_after(answer, end)
        if fit_of(pair, rival, start, end, *supports) > fit:
            return True
    return False


def _is_spare_line(pair: Pair, span: Span) -> bool:
    """Whether it is a whole line, and the answer has its text often enough for all the reference's places."""
    answer, start = pair.answer, span[0]
    found = answer.text[slice(*span)]
    is_line = span == (answer.line_start(start), answer.line_end(start))
    return is_line and answer.text.count(found) >= pair.reference.text.count(found)


def _overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]
