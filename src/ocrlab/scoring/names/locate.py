"""Finds what an answer has in each field's place.

A field is found by what surrounds it; its value only breaks ties. So a moved line takes its field along,
while a name under another label, or in another sentence, does not stand in for it.
"""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.fields import PERSON, Field
from ocrlab.scoring.names.letters import Letters, without_markup
from ocrlab.scoring.names.pair import ALIKE, MOST_RIVALS, Pair, Span, hits
from ocrlab.scoring.names.place import COLONS, Place
from ocrlab.scoring.names.search import fit_of, fits
from ocrlab.scoring.names.settled import beyond_doubt

_OUTER_MARKS = re.compile(r"\A([\W_]*).*?([\W_]*)\Z", re.DOTALL)


def locate(reference: str, fields: Sequence[Field], answer: str) -> list[str]:
    """For each field, the answer's text in its place; empty if there is none."""
    if not fields or answer == reference.strip():
        return [field.value for field in fields]
    pair = Pair(Letters(reference), Letters(answer))
    places = [_place_of(pair, field) for field in fields]
    spans = _assign(pair, [place for place in places if place])
    return [
        _written(pair, field, spans.get(place)) if place else field.value * (field.value in answer)
        for field, place in zip(fields, places, strict=True)
    ]


class _Alignment:
    def __init__(self, reference: Letters, answer: Letters) -> None:
        self.reference, self.answer = reference, answer

    def place_of(self, field: Field) -> Place | None:
        """None for a value with no letters, such as a dash."""
        start, end = map(self.reference.position, (field.start, field.start + len(field.value)))
        return Place(self.reference, start, end, field.kind) if start < end else None

    def assign(self, places: list[Place]) -> dict[Place, Span]:
        """The best fits first. A stretch of the answer serves one place of the reference."""
        chosen = {place: span for place in places if (span := self._beyond_doubt(place))}
        fits = [
            (*fit, place) for place in places if place not in chosen for fit in self._options(place, places)
        ]
        for fit, span, place in sorted(fits, key=lambda entry: -entry[0]):
            if place in chosen or any(
                _overlap(span, taken) and not _overlap((place.start, place.end), (other.start, other.end))
                for other, taken in chosen.items()
            ):
                continue
            if self.could_be_value(place, *span) and not (
                self._is_moved_line(place, span[0], places) or self._belongs_elsewhere(place, span, fit)
            ):
                chosen[place] = span
        return chosen

    def written(self, field: Field, span: Span | None) -> str:
        if span is None:
            return ""
        found = self.answer.written(*span)
        if found == field.value:
            return found
        # A value may begin or end with marks, as ¥1,200 and 5% do.
        marks = _OUTER_MARKS.match(field.value)
        assert marks
        lead, tail = (len("".join(group.split())) for group in marks.groups())
        before, after = ("".join(without_markup(self.answer.gap(edge)).split()) for edge in span)
        lead -= found.startswith("-")
        return (before[-lead:] if lead > 0 else "") + found + after[:tail]

    def _beyond_doubt(self, place: Place) -> Span | None:
        """The usual cases, settled quickly. They need a lead-in that no other place of the reference has."""
        reference, answer, size = self.reference, self.answer, len(place.value)
        labelled = len(place.before.own) > 1
        first = max(place.start - (len(place.before.own) if labelled else _VOUCHING), 0)
        written_lead = reference.raw[reference.offset(first) : reference.offset(place.start)]
        if place.start - first < 2 or reference.raw.count(written_lead) > 1:
            return None
        lead, sequel = reference.text[first : place.start], reference.text[place.end : place.end + _VOUCHING]
        opens, closes = reference.has_gap(place.start), reference.has_gap(place.end)
        spans = []
        for at in islice(hits(answer.text, lead), MOST_HITS):
            start = at + len(lead)
            if answer.has_gap(start) != opens:
                continue
            if labelled and not place.after.own and answer.text.startswith(place.value, start):
                end = start + size if "\n" in answer.gap(start + size) else -1  # intact, and the line ends
            elif len(sequel) == _VOUCHING:  # whatever stands before the sequel, if it is about as long
                end = answer.text.find(sequel, start + max(size - 1, 1), start + size + 1 + _VOUCHING)
            else:
                return None
            if end > 0 and answer.has_gap(end) == closes:
                spans.append((start, end))
        if len(spans) != 1 or not self.could_be_value(place, *spans[0]):
            return None
        alike = Levenshtein.normalized_similarity(answer.text[slice(*spans[0])], place.value) >= ALIKE
        return spans[0] if alike else None

    def _options(self, place: Place, places: list[Place]) -> list[tuple[float, Span]]:
        """A value alone on its line may have moved. If it is intact, only its like can displace it."""
        fits = list(self._fits(place))
        text, value = self.answer.text, place.value
        if not place.alone or text.count(value) < self.reference.text.count(value):
            return fits
        alike = {other.value for other in places if other.kind == place.kind}

        def is_like(found: str) -> bool:
            as_long = place.kind == PERSON and abs(len(found) - len(value)) < 2
            return as_long or found in alike or Levenshtein.normalized_similarity(found, value) >= ALIKE

        return [(fit, span) for fit, span in fits if is_like(text[slice(*span)])]

    def _fits(self, place: Place) -> Iterator[tuple[float, Span]]:
        answer, size = self.answer, len(self.answer.text)

        @cache
        def before(start: int) -> Support:
            skip = (
                start > 1 and not answer.has_gap(start - 1) and self.is_misread_mark(start - 1, place.start)
            )
            return place.support_before(answer, start - skip)

        @cache
        def after(end: int) -> Support:
            skip = end < size and not answer.has_gap(end + 1) and self.is_misread_mark(end, place.end)
            return place.support_after(answer, end + skip)

        for start, end in sorted(self._spans(place)):
            if 0 <= start < end <= size and self.is_worth_weighing(place, start, end):
                fit = self._fit(place, start, end, before(start), after(end))
                if fit >= LEAST_FIT:
                    yield fit, (start, end)

    def is_worth_weighing(self, place: Place, start: int, end: int) -> bool:
        """Text that is unlike the value needs a gap, or a letter of the context, at each of its edges."""
        answer = self.answer
        if Levenshtein.normalized_similarity(answer.text[start:end], place.value) >= ALIKE:
            return True
        before, after = answer.text[max(start - 2, 0) : start], answer.text[end : end + 2]
        return (
            answer.has_gap(start)
            or not set(before).isdisjoint(place.before.text[:2])
            or answer.text[max(start - 3, 0) : start] in self._line_closings
        ) and (
            answer.has_gap(end)
            or not set(after).isdisjoint(place.after.text[:2])
            or answer.text[end : end + 3] in self._line_openings
        )

    def _spans(self, place: Place) -> set[Span]:
        """Stretches worth weighing: after the left context, before the right one, and around the value."""
        answer, value, size = self.answer, place.value, len(place.value)
        left, right = place.before.text, place.after.text
        total = len(answer.text)
        backwards = _likeliest(self._backwards, left, lambda at: answer.has_gap(total - at))
        starts, ends = [total - at for at in backwards], _likeliest(answer.text, right, answer.has_gap)
        lengths = range(max(size - 2, 1), size + 3)
        spans = {(start, end) for start in starts for end in ends if 0 < end - start <= 2 * size + 8}
        intact = list(islice(hits(answer.text, value), MOST_RIVALS))
        for start in (*starts, *intact, *islice(hits(answer.text, value[:-1] or value), _SEEDS_KEPT)):
            spans.update((start, start + length) for length in lengths)
            spans.update((start, end) for end in self._word_ends(start, 1, 2 * size + 8))
        for end in (*ends, *(at + size for at in intact)):
            spans.update((end - length, end) for length in lengths)
            spans.update((start, end) for start in self._word_ends(end, -1, 2 * size + 8))
        spans.update(
            (at - 1, at - 1 + size) for at in islice(hits(answer.text, value[1:] or value), _SEEDS_KEPT)
        )
        return spans

    def _word_ends(self, position: int, step: int, limit: int) -> list[int]:
        """The nearest gap in one direction, if there is one within the limit."""
        gap = self.answer.next_gap(position) if step > 0 else self.answer.previous_gap(position)
        return [gap] if abs(gap - position) <= limit else []

    def _fit(self, place: Place, start: int, end: int, before: Support, after: Support) -> float:
        answer = self.answer
        found = answer.text[start:end]
        opens = before.seamless or self.is_edge(start, start, end, place)
        closes = after.seamless or self.is_edge(end, start, end, place)
        for edge, clean in ((start, opens), (end, closes)):
            if not clean and _is_one_word(answer.text[edge - 1 : edge + 1]):
                return 0
        if not (opens and closes) and Levenshtein.normalized_similarity(found, place.value) < ALIKE:
            return 0
        fit = place.fit(found, before, after, opens + closes, start / len(answer.text))
        if before.own and "\n" in answer.gap(start) and "\n" not in self.reference.gap(place.start):
            fit -= _LABEL_ABOVE
        # An intact value needs no clean edges: it may touch text that the reference lacks.
        return max(fit, LEAST_FIT) if found == place.value and (opens or closes) else fit

    def is_edge(self, edge: int, start: int, end: int, place: Place) -> bool:
        answer = self.answer
        if answer.has_gap(edge):
            # Some engines put spaces between all characters.
            wider = (start, min(end + 1, len(answer.text))) if end - start == 1 else (start, end)
            return answer.gap(edge) != " " or not self._is_spaced(*wider, place)
        if edge == end:  # another line of the reference may have been joined on
            return answer.text[edge : edge + 3] in self._line_openings or self.is_misread_mark(
                edge, place.end
            )
        return answer.text[max(edge - 3, 0) : edge] in self._line_closings or self.is_misread_mark(
            edge - 1, place.start
        )

    def _is_spaced(self, start: int, end: int, place: Place) -> bool:
        return " " in self.answer.written(start, end) and " " not in self.reference.written(
            place.start, place.end
        )

    def is_misread_mark(self, position: int, reference_edge: int) -> bool:
        """Whether a letter such as 1 or i stands where the reference has punctuation beside Chinese."""
        beside = self.reference.text[max(reference_edge - 1, 0) : reference_edge + 1]
        return (
            self.answer.text[position].isascii()
            and not any(map(str.isascii, beside))
            and bool(self.reference.gap(reference_edge).strip())
        )

    def could_be_value(self, place: Place, start: int, end: int) -> bool:
        answer, reference = self.answer, self.reference
        found = answer.text[start:end]
        if found == place.value:
            return True
        ours = reference.written(place.start, place.end) + reference.gap(place.end)
        if COLONS.isdisjoint(ours) and not COLONS.isdisjoint(answer.written(start, end) + answer.gap(end)):
            return False  # a label
        size = len(place.value)
        if len(found) < size and place.value in answer.text[max(end - size, 0) : start + size]:
            return False  # a piece of the intact value
        if (at := found.find(place.value)) >= 0:
            inner = (start + at, start + at + size)
            if any(edge not in (start, end) and self.is_edge(edge, *inner, place) for edge in inner):
                return False  # the intact value, and more that is set apart from it
        if "\n" in answer.written(start, end).strip() and "\n" not in ours.strip():
            return abs(len(found) - size) < 2 and Levenshtein.distance(found, place.value) < 2 + size // 8
        if len(found) <= size or Levenshtein.normalized_similarity(found, place.value) >= ALIKE:
            return True
        spaced_out = all(answer.gap(position) == " " for position in range(start + 1, end))
        return _word_count(answer.written(start, end)) <= _word_count(ours) or spaced_out

    def _is_moved_line(self, place: Place, start: int, places: list[Place]) -> bool:
        """Whether another line of the reference starts here, and is no value to swap with ours."""
        answer = self.answer
        if answer.text.startswith(place.value, start):
            return False
        if place.before.own and not COLONS.isdisjoint(gap := answer.gap(start)) and "\n" not in gap:
            return False
        for first, last in pairwise(self.reference.line_starts):
            if last - first < 2 or first <= place.start < last:
                continue
            if answer.text.startswith(self.reference.text[first:last], start):
                kinds = {other.kind for other in places if other.start == first}
                return (
                    place.kind not in kinds
                    if kinds
                    else not (place.alone and abs(last - first - len(place.value)) < 2)
                )
        return False

    def _belongs_elsewhere(self, place: Place, span: Span, fit: float) -> bool:
        """Whether the reference has this text, or the label before it, in another place that fits better."""
        answer, (start, end) = self.answer, span
        label = answer.text[max(start - len(place.before.own), 0) : start]
        if label[::-1] != place.before.own and not COLONS.isdisjoint(answer.gap(start)):
            for at in islice(hits(self.reference.text, label or "\0"), MOST_RIVALS):
                if not COLONS.isdisjoint(self.reference.gap(at + len(label))):
                    return True
        found = answer.text[start:end]
        around = (answer.text[max(start - 2, 0) : end], answer.text[start : end + 2], found)
        rivals = {
            at + shift
            for text, shift in zip(around, (min(start, 2), 0, 0), strict=True)
            for at in islice(hits(self.reference.text, text), MOST_RIVALS)
        }
        for at in rivals:
            if place.start <= at and at + len(found) <= place.end:
                continue
            rival = Place(self.reference, at, at + len(found))
            supports = rival.support_before(answer, start), rival.support_after(answer, end)
            if self._fit(rival, start, end, *supports) > fit:
                return True
        return False

    @cached_property
    def _backwards(self) -> str:
        return self.answer.text[::-1]

    @cached_property
    def _line_openings(self) -> set[str]:
        return {self.reference.text[at : at + 3] for at in self.reference.line_starts}

    @cached_property
    def _line_closings(self) -> set[str]:
        return {self.reference.text[max(at - 3, 0) : at] for at in self.reference.line_starts}


def _place_of(pair: Pair, field: Field) -> Place | None:
    """None for a value with no letters, such as a dash."""
    start, end = map(pair.reference.position, (field.start, field.start + len(field.value)))
    return Place(pair.reference, start, end, field.kind) if start < end else None


def _assign(pair: Pair, places: list[Place]) -> dict[Place, Span]:
    """The best fits first. A stretch of the answer serves one place of the reference."""
    chosen = {place: span for place in places if (span := beyond_doubt(pair, place))}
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
    return chosen


def _written(pair: Pair, field: Field, span: Span | None) -> str:
    if span is None:
        return ""
    found = pair.answer.written(*span)
    if found == field.value:
        return found
    # A value may begin or end with marks, as ¥1,200 and 5% do.
    marks = _OUTER_MARKS.match(field.value)
    assert marks
    lead, tail = (len("".join(group.split())) for group in marks.groups())
    before, after = ("".join(without_markup(pair.answer.gap(edge)).split()) for edge in span)
    lead -= found.startswith("-")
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
    label = answer.text[max(start - len(place.before.own), 0) : start]
    if label[::-1] != place.before.own and not COLONS.isdisjoint(answer.gap(start)):
        for at in islice(hits(pair.reference.text, label or "\0"), MOST_RIVALS):
            if not COLONS.isdisjoint(pair.reference.gap(at + len(label))):
                return True
    found = answer.text[start:end]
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


def _overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]
