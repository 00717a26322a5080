"""A second try for titles and long or mathematical paragraphs that were paired badly."""

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
from rapidfuzz.process import cdist

from ocrlab.scoring.pages.distance import TOLERANCE, ned
from ocrlab.scoring.pages.items import Item, Kind
from ocrlab.scoring.pages.latex import undelimit
from ocrlab.scoring.pages.match.pairs import Pair
from ocrlab.scoring.pages.normalise import normalise_formula
from ocrlab.scoring.pages.normalise.text import flatten, normalise_text, replace_inline_formulas

_POOR, _LONG, _LEAST_GAIN, _REACH = 0.45, 80, 0.2, 8
_MATH = re.compile(r"\$[^$]+\$|\\\([^)]+\\\)|\\(?:frac|sum|int|sqrt|left|right)")


class _Candidate(NamedTuple):
    places: range
    raw: str
    string: str


def retry_poor_pairs(pairs: list[Pair], pool: list[Item]) -> list[Pair]:
    if not (retried := [number for number, pair in enumerate(pairs) if _is_worth_retrying(pair)]):
        return pairs
    search = _Search(pairs, pool)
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


def _is_worth_retrying(pair: Pair) -> bool:
    if pair.cost <= _POOR or pair.category not in ("title", "text_block"):
        return False
    return pair.category == "title" or len(pair.truth) >= _LONG or _is_mathy(pair.truth_raw)


def _is_mathy(text: str) -> bool:
    return bool(_MATH.search(text)) or (("^" in text or "_" in text) and ("$" in text or "\\" in text))


class _Search:
    def __init__(self, pairs: list[Pair], pool: list[Item]) -> None:
        self._pool = pool
        self._holders = Counter(place for pair in pairs for place in self._held(pair))
        self._normalise = cache(normalise_text)
        self._flattened = cache(self._flatten)
        self._candidates = cache(self._list_candidates)

    def better(self, pair: Pair) -> tuple[float, _Candidate] | None:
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

        def rank(candidate: _Candidate) -> tuple[int, int]:
            return len(candidate.places), abs(candidate.places.start - min(held)) if held else 0

        return cost, min(
            (candidates[number] for number in np.flatnonzero(costs <= cost + TOLERANCE)), key=rank
        )

    def _held(self, pair: Pair) -> frozenset[int]:
        """Q11: the indices were made for a list that was filtered and cut into rows; the pool was not."""
        held = frozenset(index for index in pair.predicted_indices if index < len(self._pool))
        if held or pair.start is None:
            return held
        return frozenset(
            place for place, item in enumerate(self._pool) if item.start <= pair.start <= item.end
        )

    def _list_candidates(self, held: frozenset[int], mathy: bool) -> tuple[list[_Candidate], list[str]]:
        """Stretches of items that no other pair holds, and their strings."""
        first, stop = 0, len(self._pool)
        if held:
            first, stop = max(first, min(held) - _REACH), min(stop, max(held) + _REACH + 1)
        found = []
        for start in range(first, stop):
            raw = ""
            for place in range(start, min(stop, start + (8 if mathy else 4))):
                if self._holders[place] > (place in held) or not (
                    mathy or self._pool[place].kind is Kind.TEXT
                ):
                    break
                raw += self._flattened(place)
                if string := self._normalise(raw):
                    found.append(_Candidate(range(start, place + 1), raw, string))
        return found, [candidate.string for candidate in found]

    def _flatten(self, place: int) -> str:
        item = self._pool[place]
        return flatten(item.content if item.kind is Kind.TEXT else undelimit(item.content))
