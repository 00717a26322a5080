"""Finds the stretches of an answer that might fill a place, and weighs them."""

from collections.abc import Callable, Iterator
from functools import cache
from heapq import nlargest
from itertools import islice

from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.names.letters import NUMBER_MARK
from ocrlab.scoring.names.pair import ALIKE, MOST_HITS, MOST_RIVALS, Pair, Span, hits
from ocrlab.scoring.names.place import LEAST_FIT, Place, Support

_SEEDS_KEPT = 3
_LABEL_ABOVE = 0.5  # a label at the end of the line above may be another sentence's last word


def fits(pair: Pair, place: Place) -> Iterator[tuple[float, Span]]:
    answer, size = pair.answer, len(pair.answer.text)

    @cache
    def before(start: int) -> Support:
        skip = start > 1 and not answer.has_gap(start - 1) and pair.is_misread_mark(start - 1, place.start)
        return place.support_before(answer, start - skip)

    @cache
    def after(end: int) -> Support:
        skip = end < size and not answer.has_gap(end + 1) and pair.is_misread_mark(end, place.end)
        return place.support_after(answer, end + skip)

    for start, end in sorted(_spans(pair, place)):
        if 0 <= start < end <= size and pair.is_worth_weighing(place, start, end):
            fit = fit_of(pair, place, start, end, before(start), after(end))
            if fit >= LEAST_FIT:
                yield fit, (start, end)


def fit_of(pair: Pair, place: Place, start: int, end: int, before: Support, after: Support) -> float:
    answer = pair.answer
    found = answer.text[start:end]
    opens = before.seamless or pair.is_edge(start, start, end, place)
    closes = after.seamless or pair.is_edge(end, start, end, place)
    for edge, clean in ((start, opens), (end, closes)):
        if not clean and _is_one_word(answer.text[edge - 1 : edge + 1]):
            return 0
    if not (opens and closes) and Levenshtein.normalized_similarity(found, place.value) < ALIKE:
        return 0
    fit = place.fit(found, before, after, opens + closes, start / len(answer.text))
    if before.own and "\n" in answer.gap(start) and "\n" not in pair.reference.gap(place.start):
        fit -= _LABEL_ABOVE
    # An intact value needs no clean edges: it may touch text that the reference lacks.
    return max(fit, LEAST_FIT) if found == place.value and (opens or closes) else fit


def _spans(pair: Pair, place: Place) -> set[Span]:
    """Stretches worth weighing: after the left context, before the right one, and around the value."""
    answer, value, size = pair.answer, place.value, len(place.value)
    left, right = place.before.text, place.after.text
    total = len(answer.text)
    backwards = _likeliest(pair.backwards, left, lambda at: answer.has_gap(total - at))
    starts, ends = [total - at for at in backwards], _likeliest(answer.text, right, answer.has_gap)
    lengths = range(max(size - 2, 1), size + 3)
    spans = {(start, end) for start in starts for end in ends if 0 < end - start <= 2 * size + 8}
    intact = list(islice(hits(answer.text, value), MOST_RIVALS))
    for start in (*starts, *intact, *islice(hits(answer.text, value[:-1] or value), _SEEDS_KEPT)):
        spans.update((start, start + length) for length in lengths)
        spans.update((start, end) for end in _word_ends(pair, place, start, 1, 2 * size + 8))
    for end in (*ends, *(at + size for at in intact)):
        spans.update((end - length, end) for length in lengths)
        spans.update((start, end) for start in _word_ends(pair, place, end, -1, 2 * size + 8))
    spans.update((at - 1, at - 1 + size) for at in islice(hits(answer.text, value[1:] or value), _SEEDS_KEPT))
    return spans


def _word_ends(pair: Pair, place: Place, position: int, step: int, limit: int) -> list[int]:
    """The next gaps in one direction, within the limit: as many as the value has words."""
    gaps = [position]
    for _ in pair.reference.written(place.start, place.end).split():
        gaps.append(pair.answer.next_gap(gaps[-1]) if step > 0 else pair.answer.previous_gap(gaps[-1]))
    return [gap for gap in gaps[1:] if abs(gap - position) <= limit]


def _likeliest(text: str, context: str, has_gap: Callable[[int], bool]) -> list[int]:
    """Where the context most likely begins in the text. Its first letters may be misread."""
    if not context:
        return [len(text)]
    found: dict[int, int] = {}
    for skipped in (0, 1, 2):
        for size in (8, 4, 2):
            if len(seed := context[skipped : skipped + size]) < min(2, len(context)):
                continue
            for at in islice(hits(text, seed), MOST_HITS):
                found[at - skipped] = found.get(at - skipped, 0) + 3 - skipped
    # A short label is also common in running text, but there no gap sets it off.
    return nlargest(_SEEDS_KEPT, found, key=lambda at: found[at] + 2 * has_gap(at))


def _is_one_word(pair: str) -> bool:
    return all(letter.isascii() or letter == NUMBER_MARK for letter in pair)
