"""A reference and an answer side by side, and where a value can begin and end in the answer."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.letters import Letters, is_alphabetic, without_markup
from ocrlab.scoring.names.place import COLONS, Place

Span = tuple[int, int]  # of the answer's letters

ALIKE = 0.5  # the similarity from which text may be a misreading of a value
MOST_HITS = 300  # of one search; an answer that loops has no end of them
MOST_RIVALS = 20


class Pair:
    def __init__(self, reference: Letters, answer: Letters) -> None:
        self.reference, self.answer = reference, answer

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
        if reference.has_gap(place.start) and self._is_word_ending(start, end):
            return False  # of a longer label: the "ed" of "Witnessed by:"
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

    def is_under_another_label(self, place: Place, start: int) -> bool:
        answer, reference = self.answer, self.reference
        if COLONS.isdisjoint(answer.gap(start)):
            return False
        # The place's own line may hold more than its label, so the last word is tried too.
        for size in {len(place.before.own), start - answer.previous_gap(start)} if place.before.own else ():
            label = answer.text[max(start - size, 0) : start]
            if label and not reference.text.endswith(label, 0, place.start):
                ends = (at + len(label) for at in islice(hits(reference.text, label), MOST_RIVALS))
                if any(not COLONS.isdisjoint(reference.gap(end)) for end in ends):
                    return True
        return False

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

    def _is_word_ending(self, start: int, end: int) -> bool:
        joint = self.answer.written(start - 1, end) if start else ""
        return joint.isalpha() and joint[1:].islower() and is_alphabetic(joint)

    def _is_spaced(self, start: int, end: int, place: Place) -> bool:
        return " " in self.answer.written(start, end) and " " not in self.reference.written(
            place.start, place.end
        )

    @cached_property
    def backwards(self) -> str:
        return self.answer.text[::-1]

    @cached_property
    def _line_openings(self) -> set[str]:
        return {self.reference.text[at : at + 3] for at in self.reference.line_starts}

    @cached_property
    def _line_closings(self) -> set[str]:
        return {self.reference.text[max(at - 3, 0) : at] for at in self.reference.line_starts}


def hits(text: str, needle: str) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + 1)


def _word_count(text: str) -> int:
    return len(without_markup(text).split())
