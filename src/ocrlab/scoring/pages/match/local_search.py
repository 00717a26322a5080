"""A second try for titles and long or mathematical paragraphs that were paired badly."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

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

    def better(self, pair: Pair) -> tuple[float, _Candidate] | None:
        mathy = _is_mathy(pair.truth_raw)
        if mathy:
            target = replace_inline_formulas(pair.truth_raw, lambda span: normalise_formula(span.body))
        else:
            target = flatten(pair.truth_raw)
        if not (target := normalise_text(target)):
            return None
        held, farthest = self._held(pair), 0.45 if mathy else 0.35
        best, best_cost, best_rank = None, 1.0, (0, 0)
        for candidate in self._candidates(held, mathy, longest=2 * len(target)):
            cost = ned(target, candidate.string, score_cutoff=0.5)
            rank = len(candidate.places), abs(candidate.places.start - min(held)) if held else 0
            if cost < best_cost - TOLERANCE or (cost <= best_cost + TOLERANCE and rank < best_rank):
                best, best_cost, best_rank = candidate, cost, rank
        return (
            (best_cost, best)
            if best and best_cost <= farthest and best_cost < pair.cost - _LEAST_GAIN
            else None
        )

    def _held(self, pair: Pair) -> list[int]:
        """Q11: the indices were made for a list that was filtered and cut into rows, and the pool is neither."""
        held = [index for index in pair.predicted_indices if index < len(self._pool)]
        if held or pair.start is None:
            return held
        return [place for place, item in enumerate(self._pool) if item.start <= pair.start <= item.end]

    def _candidates(self, held: list[int], mathy: bool, longest: int) -> Iterator[_Candidate]:
        """Stretches of free items. One that is over twice as long as the target cannot be near enough."""
        first, stop = 0, len(self._pool)
        if held:
            first, stop = max(first, min(held) - _REACH), min(stop, max(held) + _REACH + 1)
        for start in range(first, stop):
            raw = ""
            for place in range(start, min(stop, start + (8 if mathy else 4))):
                if self._holders[place] > (place in held) or not (
                    mathy or self._pool[place].kind is Kind.TEXT
                ):
                    break
                raw += self._flattened(place)
                if 0 < len(string := self._normalise(raw)) <= longest:
                    yield _Candidate(range(start, place + 1), raw, string)

    def _flatten(self, place: int) -> str:
        item = self._pool[place]
        return flatten(item.content if item.kind is Kind.TEXT else undelimit(item.content))
