"""Aligns formula rows with predictions in order, where one row may take several predictions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ocrlab.scoring.pages import limits
from ocrlab.scoring.pages.distance import TOLERANCE, Matrix, ned_matrix
from ocrlab.scoring.pages.items import INLINE
from ocrlab.scoring.pages.match import ItemPair, MatchSide, MatchSides

_SLACK = 1e-9  # more than the rounding of any sum of costs

Members = tuple[int, ...]


class _AlignmentState(NamedTuple):
    """A state is the best way found to align a number of rows with a number of predictions."""

    cost: float = 0
    edits: int = 0
    length: int = 0
    inline_pairs: int = 0
    chosen: tuple[tuple[Members, float], ...] = ()  # for each row done: its predictions and their cost

    def beats(self, other: "_AlignmentState") -> bool:
        if abs(self.cost - other.cost) > TOLERANCE:
            return self.cost < other.cost
        if bool(self.length) != bool(other.length):
            return bool(self.length)
        if self.length and abs(gap := self.edits / self.length - other.edits / other.length) > TOLERANCE:
            return gap < 0
        return self.inline_pairs < other.inline_pairs


def alignments(sides: MatchSides) -> Iterator[list[ItemPair]]:
    """Yield the alignment without gaps, then the one with gaps. Raises `TooMuchWorkError` at a limit."""
    rows, size = len(sides.truth), len(sides.predicted)
    longest = min(size, 12 if rows > 1 and abs(rows - size) >= 2 else 10)
    if abs(rows - size) >= 3:
        gaps = 2
    elif rows != size or size >= 4:
        gaps = 1
    else:
        gaps = 0
    consecutive = _sequences(sides.predicted, longest, 0)
    yield _align(sides, consecutive)
    if len(gapped := _sequences(sides.predicted, longest, gaps)) > len(consecutive):
        yield _align(sides, gapped)


def _sequences(predicted: MatchSide, longest: int, gaps: int) -> list[tuple[Members, str]]:
    """List the sequences of predictions that may stand for one row, with their strings.

    The order is lexicographic. A loop gives many sequences with the same ends and string. The first of them
    would win the tie, so only that one is listed.
    """
    found: dict[tuple[int, int, str], Members] = {}
    items, strings = predicted.unfiltered, predicted.strings

    def extend(members: Members, string: str, gaps_left: int, one_source: bool, run_of_display: bool) -> None:
        first, last = members[0], members[-1]
        if found.setdefault((first, last, string), members) is not members or len(members) == longest:
            return
        if len(found) > limits.ALIGNMENT_SEQUENCES:
            raise limits.TooMuchWorkError
        for place in range(last + 1, min(len(items), last + 2 + gaps_left)):
            jumped = place - last - 1
            same = one_source and items[place].source == items[first].source
            display = run_of_display and not jumped and items[place].category != INLINE
            if same or display:
                extend((*members, place), f"{string} {strings[place]}", gaps_left - jumped, same, display)

    for start, item in enumerate(items):
        extend((start,), strings[start], gaps, True, item.category != INLINE)
    return [(members, string) for (_, _, string), members in found.items()]


def _align(sides: MatchSides, sequences: list[tuple[Members, str]]) -> list[ItemPair]:
    """Find the cheapest alignment by dynamic programming, with the official tie-breaks."""
    truth, size = sides.truth.strings, len(sides.predicted)
    strings = [string for _, string in sequences]
    if sum(map(len, set(strings))) * sum(len(row) // 64 + 1 for row in truth) > limits.ALIGNMENT_WORK:
        raise limits.TooMuchWorkError
    costs = ned_matrix(truth, strings)
    starts = np.array([members[0] for members, _ in sequences], dtype=np.intp)
    stops = np.array([members[-1] + 1 for members, _ in sequences], dtype=np.intp)
    # Costs alone are found with arrays. The tie-breaks then run only over the steps of the cheapest paths.
    before = _least_costs(costs, starts, stops, size)
    after = _least_costs(costs[::-1], size - stops, size - starts, size)[::-1, ::-1]
    bound = before[-1, -1] + _SLACK
    states = {0: _AlignmentState()}
    for row, string in enumerate(truth):
        steps: dict[int, list[int]] = {}
        for number in np.flatnonzero(
            before[row, starts] + costs[row] + after[row + 1, stops] <= bound
        ).tolist():
            steps.setdefault(sequences[number][0][0], []).append(number)
        following: dict[int, _AlignmentState] = {}
        for done, state in _visit(states, before[row] + after[row] <= bound):
            _offer(following, done, state._replace(cost=state.cost + 1, chosen=(*state.chosen, ((), 1))))
            for number in steps.get(done, ()):
                (members, joined), cost = sequences[number], costs.item(row, number)
                length = max(len(string), len(joined))
                is_inline = len(members) == 1 and sides.predicted.unfiltered[done].category == INLINE
                paired = _AlignmentState(
                    state.cost + cost,
                    state.edits + round(cost * length),
                    state.length + length,
                    state.inline_pairs + (1 if is_inline else 0),
                    (*state.chosen, (members, cost)),
                )
                _offer(following, members[-1] + 1, paired)
        states = following
    best = dict(_visit(states, before[-1] + after[-1] <= bound))[size]
    return [sides.pair([row], members, cost, joint=" ") for row, (members, cost) in enumerate(best.chosen)]


def _least_costs(costs: Matrix, starts: np.ndarray, stops: np.ndarray, size: int) -> Matrix:
    """Return the least cost of reaching each (rows done, predictions done)."""
    skips = np.arange(size + 1, dtype=np.float64)
    least = [skips]
    for row_costs in costs:
        reached = least[-1] + 1
        np.minimum.at(reached, stops, least[-1][starts] + row_costs)
        least.append(np.minimum.accumulate(reached - skips) + skips)
    return np.array(least)


def _visit(
    states: dict[int, _AlignmentState], is_cheapest: np.ndarray
) -> Iterator[tuple[int, _AlignmentState]]:
    """Yield one row's states from left to right, and let each also skip a prediction."""
    for done in np.flatnonzero(is_cheapest).tolist():
        if (state := states.get(done)) is not None:
            _offer(states, done + 1, state._replace(cost=state.cost + 1))
            yield done, state


def _offer(states: dict[int, _AlignmentState], done: int, state: _AlignmentState) -> None:
    """Record the state if it beats the one that has used as many predictions."""
    if done not in states or state.beats(states[done]):
        states[done] = state
