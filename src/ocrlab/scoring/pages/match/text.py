"""Matches text and formulas together, which gives the pairs that `text_edit` scores.

`quick_match` does most of it, a simpler matcher takes over if that is too much work (Q14), and a local search
then mends poor pairs.
"""

import re
from collections import Counter
from functools import cache
from statistics import median
from typing import NamedTuple

import numpy as np
from rapidfuzz.process import cdist

from ocrlab.scoring.pages.distance import TOLERANCE, assign, ned, ned_matrix
from ocrlab.scoring.pages.items import DISPLAY, INLINE, Item, ItemKind
from ocrlab.scoring.pages.latex import undelimit
from ocrlab.scoring.pages.limits import Note, TooMuchWorkError
from ocrlab.scoring.pages.match import ItemPair
from ocrlab.scoring.pages.match.quick import quick_match
from ocrlab.scoring.pages.normalise import (
    flatten,
    normalise,
    normalise_formula,
    normalise_text,
    replace_inline_formulas,
)
from ocrlab.scoring.pages.rows import cut_formulas

_POOR, _LONG, _LEAST_GAIN, _REACH = 0.45, 80, 0.2, 8
_MATH = re.compile(r"\$[^$]+\$|\\\([^)]+\\\)|\\(?:frac|sum|int|sqrt|left|right)")

_LONGEST_CHUNK = 10
_CLOSING = tuple('.!?。！？;；:：)]}」』”’"')
_CONTINUING = tuple(",.;:!?)]}%")


def match_mixed(truth: list[Item], predicted: list[Item], notes: set[Note]) -> list[ItemPair]:
    cut = cut_formulas(truth), cut_formulas(predicted)
    try:
        pairs = quick_match(*cut)
    except TooMuchWorkError:
        notes.add(Note.FALLBACK_MATCHER)
        pairs = fallback_match(*cut)
    return retry_poor_pairs([_as_text_if_kinds_differ(pair) for pair in pairs], predicted)


def _as_text_if_kinds_differ(pair: ItemPair) -> ItemPair:
    """Compare a pair as plain text if one side is a formula and the other is not."""
    truth_is_formula, predicted_is_formula = pair.category == DISPLAY, pair.subtype in (DISPLAY, INLINE)
    if not pair.predicted_indices or truth_is_formula == predicted_is_formula:
        return pair
    truth_raw = flatten(undelimit(pair.truth_raw) if truth_is_formula else pair.truth_raw)
    predicted_raw = flatten(undelimit(pair.predicted_raw) if predicted_is_formula else pair.predicted_raw)
    truth, predicted = normalise_text(truth_raw), normalise_text(predicted_raw)
    return pair._replace(
        truth_raw=truth_raw,
        predicted_raw=predicted_raw,
        truth=truth,
        predicted=predicted,
        cost=ned(truth, predicted),
    )


class _RetryCandidate(NamedTuple):
    places: range
    raw: str
    string: str


def retry_poor_pairs(pairs: list[ItemPair], pool: list[Item]) -> list[ItemPair]:
    """Look for better predictions for the titles and the long or mathematical blocks that matched badly."""
    if not (retried := [number for number, pair in enumerate(pairs) if _is_worth_retrying(pair)]):
        return pairs
    search = _LocalSearch(pairs, pool)
    found = [(number, *better) for number in retried if (better := search.better(pairs[number]))]
    repaired, taken = list(pairs), set[int]()
    for number, cost, candidate in sorted(found, key=lambda change: change[1] - pairs[change[0]].cost):
        if taken.isdisjoint(candidate.places):
            taken.update(candidate.places)
            first = pool[candidate.places.start]
            repaired[number] = pairs[number]._replace(
                cost=cost,
                predicted_indices=tuple(candidate.places),
                subtype=first.category,
                start=first.start,
                predicted_raw=candidate.raw,
                predicted=candidate.string,
            )
    return repaired


def _is_worth_retrying(pair: ItemPair) -> bool:
    if pair.cost <= _POOR or pair.category not in ("title", "text_block"):
        return False
    return pair.category == "title" or len(pair.truth) >= _LONG or _is_mathy(pair.truth_raw)


def _is_mathy(text: str) -> bool:
    return bool(_MATH.search(text)) or (("^" in text or "_" in text) and ("$" in text or "\\" in text))


class _LocalSearch:
    """This search looks at the free predictions near those that a pair holds."""

    def __init__(self, pairs: list[ItemPair], pool: list[Item]) -> None:
        self._pool = pool
        self._holders = Counter(place for pair in pairs for place in self._held(pair))
        self._normalise = cache(normalise_text)
        self._flattened = cache(self._flatten)
        self._candidates = cache(self._list_candidates)

    def better(self, pair: ItemPair) -> tuple[float, _RetryCandidate] | None:
        """Return the cost and the candidate that is clearly better than the pair's prediction, if any."""
        mathy = _is_mathy(pair.truth_raw)
        if mathy:
            target = replace_inline_formulas(pair.truth_raw, lambda span: normalise_formula(span.body))
        else:
            target = flatten(pair.truth_raw)
        if not (target := normalise_text(target)):
            return None
        held = self._held(pair)
        candidates, strings = self._candidates(held, mathy)
        costs = cdist([target], strings, scorer=ned, score_cutoff=0.5, dtype=np.float64)[0]
        cost = float(costs.min(initial=1))
        if cost > (0.45 if mathy else 0.35) or cost >= pair.cost - _LEAST_GAIN:
            return None

        def rank(candidate: _RetryCandidate) -> tuple[int, int]:
            return len(candidate.places), abs(candidate.places.start - min(held)) if held else 0

        return cost, min(
            (candidates[number] for number in np.flatnonzero(costs <= cost + TOLERANCE)), key=rank
        )

    def _held(self, pair: ItemPair) -> frozenset[int]:
        """Return the places in the pool that a pair holds.

        Q11: its indices were made for a list that was filtered and cut into rows, which the pool was not.
        """
        held = frozenset(index for index in pair.predicted_indices if index < len(self._pool))
        if held or pair.start is None:
            return held
        return frozenset(
            place for place, item in enumerate(self._pool) if item.start <= pair.start <= item.end
        )

    def _list_candidates(self, held: frozenset[int], mathy: bool) -> tuple[list[_RetryCandidate], list[str]]:
        """List the sequences of consecutive items that no other pair holds, and their strings."""
        first, stop = 0, len(self._pool)
        if held:
            first, stop = max(first, min(held) - _REACH), min(stop, max(held) + _REACH + 1)
        found = []
        for start in range(first, stop):
            raw = ""
            for place in range(start, min(stop, start + (8 if mathy else 4))):
                other_holders = self._holders[place] - (1 if place in held else 0)
                if other_holders > 0 or not (mathy or self._pool[place].kind is ItemKind.TEXT):
                    break
                raw += self._flattened(place)
                if string := self._normalise(raw):
                    found.append(_RetryCandidate(range(start, place + 1), raw, string))
        return found, [candidate.string for candidate in found]

    def _flatten(self, place: int) -> str:
        item = self._pool[place]
        return flatten(item.content if item.kind is ItemKind.TEXT else undelimit(item.content))


class _NormalisedItem(NamedTuple):
    place: int
    item: Item
    string: str


def fallback_match(truth: list[Item], predicted: list[Item]) -> list[ItemPair]:
    """Gather the predictions into chunks, and assign each block at most one chunk."""
    blocks = _entries(truth)
    pieces = sorted(_entries(predicted), key=lambda entry: entry.item.start)
    lengths = [len(block.string) for block in blocks if block.item.kind is ItemKind.TEXT]
    chunks = _chunks(pieces, int(median(lengths)) if lengths else 120)
    strings = ["".join(piece.string for piece in chunk) for chunk in chunks]
    costs = ned_matrix([block.string for block in blocks], strings)
    pairs = [
        ItemPair((place,), item.category, (item,), item.content, string) for place, item, string in blocks
    ]
    for row, column in assign(costs + _penalties(blocks, chunks)):
        chunk, cost = chunks[column], costs[row, column]
        if cost <= _farthest(blocks[row], chunk[0]):
            subtypes = {piece.item.category for piece in chunk}
            pairs[row] = pairs[row]._replace(
                cost=cost,
                predicted_indices=tuple(piece.place for piece in chunk),
                subtype=subtypes.pop() if len(subtypes) == 1 else "text_block",
                start=chunk[0].item.start,
                predicted_raw=" ".join(piece.item.content for piece in chunk),
                predicted=strings[column],
            )
    return pairs


def _entries(items: list[Item]) -> list[_NormalisedItem]:
    return [
        _NormalisedItem(place, item, string)
        for place, item in enumerate(items)
        if (string := normalise(item))
    ]


def _chunks(pieces: list[_NormalisedItem], typical: int) -> list[list[_NormalisedItem]]:
    """Gather text into chunks about as long as a typical block. A formula is a chunk by itself."""
    short = max(24, min(72, int(typical * 0.45)))
    target = max(2 * short, min(220, int(typical * 0.95)))
    cap = max(target + 48, min(320, int(typical * 1.35)))
    chunks: list[list[_NormalisedItem]] = []
    for piece in pieces:
        chunk = chunks[-1] if chunks else []
        length = sum(len(member.string) for member in chunk)
        if (
            0 < len(chunk) < _LONGEST_CHUNK
            and chunk[0].item.kind is piece.item.kind is ItemKind.TEXT
            and length + len(piece.string) <= cap
            and (
                length < target
                or _is_open(chunk[-1])
                or (len(chunk) == 1 and (len(piece.string) <= short or _continues(piece)))
            )
        ):
            chunk.append(piece)
        else:
            chunks.append([piece])
    return chunks


def _is_open(piece: _NormalisedItem) -> bool:
    return not piece.item.content.rstrip().endswith(_CLOSING)


def _continues(piece: _NormalisedItem) -> bool:
    first = piece.item.content.lstrip()[0]
    return first.islower() or first.isdigit() or first in _CONTINUING


def _penalties(blocks: list[_NormalisedItem], chunks: list[list[_NormalisedItem]]) -> np.ndarray:
    """Return the added costs of pairing text with a formula, and of lying far from the expected place."""
    block_is_formula = np.array([block.item.kind is ItemKind.FORMULA for block in blocks], dtype=bool)[
        :, None
    ]
    chunk_is_formula = np.array([chunk[0].item.kind is ItemKind.FORMULA for chunk in chunks], dtype=bool)
    kinds = np.where(block_is_formula == chunk_is_formula, 0, np.where(block_is_formula, 0.18, 0.10))
    expected = np.round(np.arange(len(blocks)) * (len(chunks) - 1) / max(len(blocks) - 1, 1))
    excess = abs(np.arange(len(chunks)) - expected[:, None]) - min(len(chunks) // 6 + 6, 48)
    return np.asarray(kinds + np.where(excess > 0, 0.30 + 0.02 * excess, 0))


def _farthest(block: _NormalisedItem, piece: _NormalisedItem) -> float:
    """Return the largest distance at which a block still takes a chunk."""
    steps = ((6, 0.40), (20, 0.55), (80, 0.68))
    limit = next((limit for length, limit in steps if len(block.string) <= length), 0.78)
    return limit if block.item.kind is piece.item.kind else limit - 0.08
