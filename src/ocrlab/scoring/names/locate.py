"""Finds each field in a transcription, with the label's own text as the guide.

Intact values are counted first. Their neighbours only share them out among the label's places, and prove a
fault: a swap, a near copy in the value's place, or another caption. A poor fit alone makes nothing wrong.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.captions import restate_both
from ocrlab.scoring.names.contact import Contact, agreement, contact, outwards
from ocrlab.scoring.names.fields import AMOUNT, PERSON, Field, Found, Span, Verdict
from ocrlab.scoring.names.kinds import NOTATIONS, compare
from ocrlab.scoring.names.letters import COLONS, Letters, bare, hits, letters_of, sort_of, whole_occurrences
from ocrlab.scoring.names.occurrences import as_written, occurrences, other_notations

_ALIKE = 0.5  # the similarity from which text may be a misreading of a value
_SUPPORT = 2  # letters that must agree for a side to count
_CLEARLY = 3  # letters by which a rival must fit better
_NEAREST = 25  # a place is weighed against this many occurrences on each side of its own rank
_SEEDS = 8
_PARTING = re.compile(r"[\n|<\[（(：:]")
_WORST_FIRST = {"wrong": 0, "unsure": 1, "right": 2}


class Fit(NamedTuple):
    """Counts the letters that agree around a place and a span. The span's own line outweighs the rest."""

    on_line: int
    total: int
    before: int
    after: int

    @property
    def rank(self) -> tuple[int, int]:
        return self.on_line, self.total


@dataclass(eq=False)
class Place:
    """Holds one place of a field in the label, and what the answer has for it."""

    field: Field
    span: Span
    occurrence: Span | None = None
    how: str = "neighbours"
    at_best: Verdict = "right"

    def doubt(self, how: str) -> None:
        if self.at_best == "right":
            self.how, self.at_best = how, "unsure"

    def refute(self, occurrence: Span | None, how: str) -> None:
        self.occurrence, self.how, self.at_best = occurrence, how, "wrong"


def locate(label: str, fields: Sequence[Field], answer: str) -> list[Found]:
    """Says what the answer has for each field. Of a field's several places, the worst counts."""
    if not fields or answer == label.strip():
        return [Found(field.value, "neighbours") for field in fields]
    ours, theirs = Letters(label), Letters(answer)
    found = Search(ours, fields, theirs).run()
    if any(it.how != "neighbours" or it.at_best != "right" for it in found):
        restated = restate_both(ours, fields, theirs)
        if restated[0] is not ours or restated[2] is not theirs:
            return Search(*restated).run()
    return found


class Search:
    """Holds one label and one answer while the label's fields are looked for."""

    def __init__(self, label: Letters, fields: Sequence[Field], answer: Letters) -> None:
        self.label, self.fields, self.answer = label, fields, answer
        self.values = {letters_of(field.value) for field in fields}
        self.claimed: set[int] = set()  # the answer's letters that are a field's intact value
        self._contacts: dict[tuple[Span, Span, str], Contact] = {}

    def run(self) -> list[Found]:
        owned = [self._places(field) for field in self.fields]
        by_value = defaultdict(list)
        for place in (place for places in owned for place in places):
            by_value[letters_of(place.field.value), place.field.kind].append(place)
        for places in by_value.values():
            self._share_out(places)
        every = [place for places in owned for place in places]
        placed = [(place, place.occurrence) for place in every if place.occurrence]
        self.claimed = {at for _, span in placed for at in range(*span)}
        loose = [(place, span) for place, span in placed if not self._is_in_place(place, span)]
        self._find_swaps(loose)
        for place, span in loose:
            if place.at_best != "wrong":
                self._question(place, span)
        for place in every:
            if not place.occurrence:
                stand_in = self._stand_in(place)
                place.refute(stand_in, "likeness" if stand_in else "nowhere")
                if stand_in and place.field.kind in NOTATIONS:  # it may be the value, in a rare notation
                    place.at_best = "unsure"
        return [self._worst(field, places) for field, places in zip(self.fields, owned, strict=True)]

    def fit(self, place: Span, span: Span) -> Fit:
        answer, (start, end) = self.answer, span
        before, after = map(agreement, outwards(self.label, place), outwards(answer, span))
        on_line = min(before, start - answer.line_start(start)) + min(after, answer.line_end(end - 1) - end)
        return Fit(on_line, before + after, before, after)

    def _places(self, field: Field) -> list[Place]:
        spans = ((self.label.position(start), self.label.position(end)) for start, end in field.spans)
        places = [Place(field, span) for span in spans if span[0] < span[1]]
        longer = [it for it in self.fields if field.value in it.value != field.value] if places[1:] else []
        inside = {self.label.position(at) for it in longer for span in it.spans for at in range(*span)}
        return [place for place in places if place.span[0] not in inside] or places

    def _share_out(self, places: list[Place]) -> None:
        """Gives each place of a value one occurrence, best fit first. Places of no field take theirs too."""
        field = places[0].field
        spots = sorted({*whole_occurrences(self.label, field.value), *(place.span for place in places)})
        spans = occurrences(self.answer, field)
        options = self._options(field, spots, spans)
        if len({span for _, _, span in options}) < len(spots):
            options = self._options(field, spots, sorted([*spans, *other_notations(self.answer, field)]))
        given: dict[Span, Span] = {}
        takers: dict[Span, Span] = {}
        for _, spot, span in options:
            if spot not in given and span not in takers:
                given[spot], takers[span] = span, spot
        # With too few occurrences, a tie leaves open which place has lost its value.
        ties = [(spot, span) for _, spot, span in options if spot not in given]
        ties = [
            (it, span) for it, span in ties if self.fit(it, span).rank == self.fit(takers[span], span).rank
        ]
        contested = {spot: span for lost, span in ties for spot in (lost, takers[span])}
        for place in places:
            place.occurrence = given.get(place.span) or contested.get(place.span)
            if place.span in contested:
                place.doubt("contested")
            if place.occurrence and self._contact(place.span, place.occurrence, field.kind) == "near":
                place.doubt("touching")

    def _contact(self, place: Span, span: Span, kind: str) -> Contact:
        if (key := (place, span, kind)) not in self._contacts:
            self._contacts[key] = contact(self.answer, span, kind, self.label, place)
        return self._contacts[key]

    def _options(self, field: Field, spots: list[Span], spans: list[Span]) -> list[tuple[object, Span, Span]]:
        """Lists the pairs of a place and an occurrence that is whole there, the best first."""
        if len(spans) > _NEAREST:  # most are pieces of longer numbers
            whole = set(islice(whole_occurrences(self.answer, field.value), len(spots) + _NEAREST))
            spans = [span for span in spans if span in whole] or spans
        options = []
        for index, spot in enumerate(spots):
            first = max(min(index, len(spans)) - _NEAREST, 0)
            for rank, span in enumerate(spans[first : index + _NEAREST], first):
                if (touch := self._contact(spot, span, field.kind)) != "joined":
                    order = (*self.fit(spot, span).rank, touch == "apart", -abs(rank - index))
                    options.append((order, spot, span))
        return sorted(options, reverse=True)

    def _is_in_place(self, place: Place, span: Span) -> bool:
        """Tells whether so much agrees on both sides that no other place need be weighed."""
        return tuple(map(len, outwards(self.label, place.span))) == self.fit(place.span, span)[2:]

    def _find_swaps(self, loose: list[tuple[Place, Span]]) -> None:
        by_kind = defaultdict(list)
        for place, span in loose:
            by_kind[place.field.kind].append((place, span, self.fit(place.span, span).rank))
        for kind, entries in by_kind.items():
            for (one, here, own), (other, there, its_own) in combinations(entries, 2):
                if (crossed := self.fit(other.span, here).rank)[0] < own[0]:
                    continue
                back = self.fit(one.span, there).rank
                if back[0] < its_own[0] or letters_of(one.field.value) == letters_of(other.field.value):
                    continue
                is_reversed = kind in NOTATIONS and (one.span < other.span) != (here < there)
                if crossed > own and back > its_own:
                    one.refute(there, "neighbours")
                    other.refute(here, "neighbours")
                elif (
                    max(crossed[0] - own[0], back[0] - its_own[0]) >= _CLEARLY  # as Subtotal and Total are
                    or (is_reversed and max(own[1], its_own[1]) < _CLEARLY)  # only their order speaks
                    or (
                        crossed >= own
                        and back >= its_own
                        and (kind == PERSON or (crossed, back) != (own, its_own))
                    )
                ):
                    one.doubt("contested")
                    other.doubt("contested")

    def _question(self, place: Place, span: Span) -> None:
        """Looks for proof that an intact value is not the reading of this place."""
        fit = self.fit(place.span, span)
        if self._is_under_another_caption(place, span, fit) or self._is_on_anothers_line(place, span, fit):
            place.doubt("other_caption")
        elif fit.total < _SUPPORT and place.at_best == "right":
            place.how = "value"
        for rival, its_fit in self._candidates(place):
            if rival[0] < span[1] and span[0] < rival[1]:
                is_wider = rival[0] <= span[0] and span[1] <= rival[1] and place.how == "touching"
                if (
                    is_wider
                    and min(its_fit.before, its_fit.after) >= _SUPPORT
                    and self._adds_to(span, rival, place.field.kind)
                ):
                    place.refute(rival, "touching")
            elif its_fit.rank > fit.rank:
                self._weigh_rival(place, span, fit, rival, its_fit)
            if place.at_best == "wrong":
                return

    def _weigh_rival(self, place: Place, span: Span, fit: Fit, rival: Span, its_fit: Fit) -> None:
        """A near copy that fits clearly better is the reading. Other text there is only cause for doubt."""
        value, text = letters_of(place.field.value), self.answer.text[slice(*rival)]
        is_clear = its_fit.total >= fit.total + _CLEARLY
        is_stand_in = (
            abs(len(text) - len(value)) < 2
            and sort_of(text[0]) == sort_of(value[0])
            and self._is_placed(rival, its_fit)
        )
        if text in self.label.text and text not in value:
            if is_stand_in and any(
                self.fit(spot, span).rank > fit.rank and self.fit(spot, rival).rank < its_fit.rank
                for spot in self._spots(text)
            ):
                place.doubt("contested")
        elif is_clear and value not in text and self.claimed.isdisjoint(range(*rival)):
            is_whole = all(
                self.answer.has_gap(at) and not self.answer.runs_on(at) for at in rival
            ) or self._is_placed(rival, its_fit)
            if is_whole and Levenshtein.normalized_similarity(text, value) >= _ALIKE:
                if compare(place.field.kind, place.field.value, self._written(place, rival)) == "wrong":
                    place.refute(rival, "likeness")
            elif is_stand_in:
                place.doubt("contested")

    def _is_placed(self, span: Span, fit: Fit) -> bool:
        """Tells whether a span stands between a place's neighbours, or on one line with its caption."""
        is_caption = not COLONS.isdisjoint(self.answer.gap(span[1]))
        return fit.before >= _SUPPORT and (
            fit.after >= _SUPPORT or (fit.on_line >= _SUPPORT and not is_caption)
        )

    def _adds_to(self, span: Span, wider: Span, kind: str) -> bool:
        """Tells whether a wider span is one number or one phrase, with no text moved from elsewhere."""
        text = self.answer.text
        more = text[wider[0] : span[0]] + text[span[1] : wider[1]]
        if len(more) > _CLEARLY and any(_PARTING.search(self.label.gap(at)) for at, _ in self._spots(more)):
            return False
        # Beside Chinese or a code, what a space sets apart may be a stray mark.
        is_alike = (
            more.isdecimal()
            if kind == AMOUNT
            else set(map(sort_of, more + text[span[0]])) <= {"spaced", "mark"}
        )
        return is_alike and not _PARTING.search(self.answer.written(*wider))

    def _is_under_another_caption(self, place: Place, span: Span, fit: Fit) -> bool:
        """Tells whether a caption introduces the value that is not the one before its place."""
        answer, start = self.answer, span[0]
        gap = answer.gap(start)
        if not place.span[0] or (COLONS.isdisjoint(gap) and not any(it in gap for it in "|>")):
            return False
        if "\n" in gap.lstrip() and start and place.field.kind != PERSON:
            return False  # a colon that ends a line may close a preamble
        if not start:
            return ">" in gap and not COLONS.isdisjoint(self.label.gap(place.span[0]))
        caption = answer.text[max(answer.line_start(start - 1), start - 6) : start]
        word = answer.text[answer.previous_gap(start) : start]
        if fit.before >= min(len(caption), max(len(word), _SUPPORT)) or caption.endswith(
            letters_of(place.field.name)[-6:] or "\0"
        ):
            return False
        if caption in self.label.text[self.label.previous_gap(place.span[0]) : place.span[0]]:
            return False  # its own caption, less a letter
        longer = caption[-max(fit.before + 1, _SUPPORT) :]
        if (
            len(longer) > 1 and longer in self.label.text
        ):  # the label has this caption, so the layout says whose it is
            signs = ("\n" not in gap, not COLONS.isdisjoint(gap))
            return any(signs) if place.field.kind == PERSON else all(signs)
        ours = self.label.text[max(place.span[0] - len(caption) - 2, 0) : place.span[0]]
        return fit.before < _SUPPORT and fuzz.partial_ratio(caption, ours) < 100 * _ALIKE

    def _is_on_anothers_line(self, place: Place, span: Span, fit: Fit) -> bool:
        """Tells whether an amount or a date follows what the label has before another number."""
        start = span[0] - fit.before - _CLEARLY
        if place.field.kind not in NOTATIONS or start < self.answer.line_start(span[0]):
            return False
        lead, value = self.answer.text[start : span[0]], letters_of(place.field.value)
        following = (self.label.text[end : end + len(value)] for _, end in self._spots(lead))
        return not lead[-1].isdecimal() and any(it[:1].isdecimal() and it != value for it in following)

    def _stand_in(self, place: Place) -> Span | None:
        """Finds what was read in place of a value: the free span that best combines likeness and fit."""
        value, best, most = letters_of(place.field.value), None, 0.0
        for span, fit in self._candidates(place):
            text = self.answer.text[slice(*span)]
            likeness = Levenshtein.normalized_similarity(text, value)
            is_placed = self._is_placed(span, fit)
            if not is_placed and (likeness < _ALIKE or not self.claimed.isdisjoint(range(*span))):
                continue
            edges = sum(map(self.answer.has_gap, span))
            if text in self.values and is_placed:
                likeness = max(likeness, _ALIKE)
            elif text in value:
                if edges < 2 and not is_placed:
                    continue
            elif text in self.label.text and not self._is_copied(place, span, fit):
                continue
            merit = 4 * likeness + min(fit.before, 3) + min(fit.after, 3) + edges
            merit -= abs(len(text) - len(value)) / 2
            if is_placed and not COLONS.isdisjoint(self.answer.gap(span[0])):
                merit += 2
            if _PARTING.search(self.answer.written(*span)) and not _PARTING.search(place.field.value):
                merit -= 3
            if merit > most and (edges or is_placed):
                best, most = span, merit
        return best

    def _is_copied(self, place: Place, span: Span, fit: Fit) -> bool:
        """Tells whether text that the label has elsewhere was read here, and is not just a neighbour."""
        text, after = self.answer.text[slice(*span)], outwards(self.label, place.span)[1]
        if not self._is_placed(span, fit) or agreement(after, text) >= min(_SUPPORT, len(text)):
            return False
        is_beside = "\n" not in self.answer.gap(span[0])
        return is_beside and all(self.fit(spot, span).rank < fit.rank for spot in self._spots(text))

    def _spots(self, text: str) -> list[Span]:
        return [(at, at + len(text)) for at in islice(hits(self.label.text, text), _SEEDS)]

    def _candidates(self, place: Place) -> Iterator[tuple[Span, Fit]]:
        """Yields the spans beside the place's neighbours, and those around the value's nearest likeness."""
        answer, text, value = self.answer, self.answer.text, letters_of(place.field.value)
        before, after = (side.rstrip("\0") for side in outwards(self.label, place.span))
        starts = {at + len(seed) for seed in {before[:2], before[:5]} for at in self._hits(seed[::-1])}
        ends = {at for seed in {after[:2], after[:5]} for at in self._hits(seed)}
        if not before:
            starts.add(0)
        if not after:
            ends.add(len(text))
        if not place.occurrence and (like := fuzz.partial_ratio_alignment(value, text[:20_000])):
            starts |= {
                like.dest_start,
                answer.previous_gap(like.dest_start + 1),
                answer.next_gap(like.dest_start),
            }
            ends |= {like.dest_end, answer.next_gap(like.dest_end - 1), answer.previous_gap(like.dest_end)}
        spans = {(start, end) for start in starts for end in ends}
        spans |= {(at, min(at + len(value), len(text))) for at in starts if not answer.has_gap(at)}
        spans |= {(at, answer.next_gap(at + skip)) for at in starts for skip in (0, max(len(value) - 2, 0))}
        spans |= {(answer.previous_gap(at - skip), at) for at in ends for skip in (0, max(len(value) - 2, 0))}
        for start, end in sorted(spans):
            if 0 < end - start <= 2 * len(value) + 6 and text[start:end] != value:
                yield (start, end), self.fit(place.span, (start, end))

    def _hits(self, seed: str) -> Iterator[int]:
        return islice(hits(self.answer.text, seed), _SEEDS)

    def _written(self, place: Place, span: Span) -> str:
        """Returns a span as written. A sign that the label's text has outside the value is not part of it."""
        found = as_written(self.answer, span, place.field)
        if found == place.field.value:
            return found
        printed = as_written(self.label, place.span, place.field)
        return place.field.value if bare(found) == bare(printed) else found

    def _worst(self, field: Field, places: list[Place]) -> Found:
        if not places:  # a value with no letters, such as a dash
            return Found(field.value, "value") if field.value in self.answer.raw else Found("", "nowhere")
        found = [
            Found(self._written(it, it.occurrence) if it.occurrence else "", it.how, it.at_best)
            for it in places
        ]
        if len(found) == 1:
            return found[0]
        return min(
            found,
            key=lambda it: min(
                _WORST_FIRST[it.at_best], _WORST_FIRST[compare(field.kind, field.value, it.text)]
            ),
        )
