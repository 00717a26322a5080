"""The usual cases, in which a field is placed with no search."""

from itertools import islice

from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.pair import ALIKE, MOST_HITS, Pair, Span, hits
from ocrlab.scoring.names.place import Place

_VOUCHING = 3  # letters


def beyond_doubt(pair: Pair, place: Place) -> Span | None:
    """None unless the place has a lead-in that no other place of the reference has."""
    reference, answer, size = pair.reference, pair.answer, len(place.value)
    labelled = len(place.before.own) > 1
    first = max(place.start - (len(place.before.own) if labelled else _VOUCHING), 0)
    written_lead = reference.raw[reference.offset(first) : reference.offset(place.start)]
    if place.start - first < 2 or reference.raw.count(written_lead) > 1:
        return None
    lead, sequel = reference.text[first : place.start], reference.text[place.end : place.end + _VOUCHING]
    opens, closes = reference.has_gap(place.start), reference.has_gap(place.end)
    if lead not in answer.text:
        return _under_misread_lead(pair, place, lead)
    spans = []
    for at in islice(hits(answer.text, lead), MOST_HITS):
        start = at + len(lead)
        if answer.has_gap(start) != opens:
            continue
        if labelled and not place.after.own and answer.text.startswith(place.value, start):
            end = start + size
            if "\n" not in answer.gap(end):  # intact, but more may belong to it
                return None
        elif len(sequel) == _VOUCHING:  # whatever stands before the sequel, if it is about as long
            end = answer.text.find(sequel, start + max(size - 1, 1), start + size + 1 + _VOUCHING)
        else:
            return None
        if end > 0 and answer.has_gap(end) == closes:
            spans.append((start, end))
    if len(spans) != 1 or not pair.could_be_value(place, *spans[0]):
        return None
    alike = Levenshtein.normalized_similarity(answer.text[slice(*spans[0])], place.value) >= ALIKE
    return spans[0] if alike else None


def _under_misread_lead(pair: Pair, place: Place, lead: str) -> Span | None:
    """The value is intact, stands once in both texts, and follows what the reference has nowhere else."""
    reference, answer = pair.reference, pair.answer
    start = answer.text.find(place.value)
    end = start + len(place.value)
    if start < len(lead) or answer.text.count(place.value) != 1 or reference.text.count(place.value) != 1:
        return None
    misread = answer.text[start - len(lead) : start]
    if (
        misread in reference.text
        or set(misread).isdisjoint(lead)
        or pair.is_under_another_label(place, start)
    ):
        return None
    opens, closes = reference.gap(place.start), reference.gap(place.end)
    is_same = (answer.gap(start), answer.gap(end)) == (opens, closes)
    return (
        (start, end)
        if is_same and opens and (closes or answer.text.startswith(place.after.own[:2], end))
        else None
    )
