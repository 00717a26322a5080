"""Searches a formula for the glyphs of a test, each with the same neighbours."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

MAX_STEPS = 200_000  # for one test on one formula. The official search has no limit, and may never end
_REACH = 5  # pixels that a neighbour may lie off the line
_TINY = 1e-6

Neighbours = tuple[int | None, ...]  # right, left, down and up, by their places in the formula


class SearchLimitError(Exception):
    """The search took `MAX_STEPS` without an answer."""


@dataclass(slots=True)
class Glyph:
    character: str
    x: float  # of its centre
    y: float


class Glyphs:
    """Holds a formula's glyphs in the document's order, and finds their neighbours when asked."""

    def __init__(self, glyphs: list[Glyph]) -> None:
        self.all = glyphs
        self.characters = [glyph.character for glyph in glyphs]
        self.counts = Counter(self.characters)
        self.places: dict[str, list[int]] = defaultdict(list)
        for place, character in enumerate(self.characters):
            self.places[character].append(place)
        self._neighbours: dict[int, Neighbours] = {}

    def neighbours(self, place: int) -> Neighbours:
        if place not in self._neighbours:
            self._neighbours[place] = tuple(direction.next_to(place) for direction in self._directions)
        return self._neighbours[place]

    @cached_property
    def _directions(self) -> list["_Direction"]:
        xs, ys = [glyph.x for glyph in self.all], [glyph.y for glyph in self.all]
        axes = ((xs, ys), ([-x for x in xs], ys), (ys, xs), ([-y for y in ys], xs))
        return [_Direction(along, across) for along, across in axes]


class _Direction:
    def __init__(self, along: list[float], across: list[float]) -> None:
        self._along, self._across = along, across
        self._order = sorted(range(len(along)), key=along.__getitem__)

    def next_to(self, place: int) -> int | None:
        """Returns the nearest glyph that lies further on and in line. A tie goes to the earlier one."""
        along, across, found = self._along, self._across, None
        low, high = across[place] - _REACH - _TINY, across[place] + _REACH + _TINY
        for other in self._order[bisect_right(self._order, along[place] + _TINY, key=along.__getitem__) :]:
            if found is not None and along[other] > along[found] + _TINY:
                break
            if low <= across[other] <= high and (found is None or other < found):
                found = other
        return found


def holds(formula: Glyphs, test: Glyphs) -> bool:
    """Tells whether each glyph of the test can be given its own glyph of the formula."""
    return test.counts <= formula.counts and _Search(formula, test).succeeds()


class _Search:
    def __init__(self, formula: Glyphs, test: Glyphs) -> None:
        self._formula, self._test, self._steps = formula, test, 0
        self._choices: list[set[int]] = []
        # For each glyph of the test: the directions in which it has an earlier glyph, and that glyph.
        self._links: list[list[tuple[int, int]]] = []

    def succeeds(self) -> bool:
        return self._list_choices() and self._narrow() and self._backtrack()

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise SearchLimitError

    def _list_choices(self) -> bool:
        """Finds for each glyph of the test those that have the same characters around them."""
        formula, test = self._formula, self._test
        for place, character in enumerate(test.characters):
            around = [(way, other) for way, other in enumerate(test.neighbours(place)) if other is not None]
            self._spend(len(choices := formula.places[character]))
            for way, other in around:
                choices = [
                    choice
                    for choice in choices
                    if (beside := formula.neighbours(choice)[way]) is not None
                    and formula.characters[beside] == test.characters[other]
                ]
            if not choices:
                return False
            self._choices.append(set(choices))
            self._links.append([(way, other) for way, other in around if other < place])
        return True

    def _narrow(self) -> bool:
        """Drops choices that no linked glyph agrees with. That leaves little to try in a matrix of zeros."""
        choices, neighbours = self._choices, self._formula.neighbours
        links = [(place, way, other) for place, links in enumerate(self._links) for way, other in links]
        size = None
        while size != (size := sum(map(len, choices))):
            for place, way, other in links:
                self._spend(len(choices[place]))
                choices[place] = {it for it in choices[place] if neighbours(it)[way] in choices[other]}
                choices[other] &= {neighbours(it)[way] for it in choices[place]}
            links.reverse()
        return all(len(shared) >= users for shared, users in Counter(map(frozenset, choices)).items())

    def _backtrack(self) -> bool:
        given: list[int] = []
        used: set[int] = set()
        untried: list[Iterator[int]] = []
        while len(given) < len(self._choices):
            if len(untried) == (place := len(given)):
                untried.append(iter(sorted(self._choices[place])))
            for choice in untried[-1]:
                self._spend(1)
                beside = self._formula.neighbours(choice)
                if choice not in used and all(beside[way] == given[it] for way, it in self._links[place]):
                    given.append(choice)
                    used.add(choice)
                    break
            else:
                if not given:
                    return False
                untried.pop()
                used.remove(given.pop())
        return True
