"""Follows the official `quick_match`, which pairs blocks with paragraphs that may be split or merged.

A run is a sequence of consecutive predictions that together stand for one block.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ocrlab.scoring.pages import limits
from ocrlab.scoring.pages.distance import Matrix, assign, may_occur_within, ned, ned_matrix, occurs_within
from ocrlab.scoring.pages.items import Item, ItemKind
from ocrlab.scoring.pages.match import ItemPair, MatchSide, MatchSides
from ocrlab.scoring.pages.truth import SIDE_TEXT

_FARTHEST_PAIR = 0.7
_CONTAINED = 0.4

ParagraphRun = tuple[int, ...]  # the indices of consecutive predictions

NEAR = 0.25
_LONGEST_RUN = 160
_PART_OF_BLOCK = 0.6


def quick_match(truth: list[Item], predicted: list[Item]) -> list[ItemPair]:
    """Pair the truth's items with the predictions.

    Raises `TooMuchWorkError` where the official evaluator would time out.
    """
    sides = MatchSides(MatchSide(truth), MatchSide(predicted))
    if not sides.truth or not sides.predicted:
        return [sides.pair([row]) for row in range(len(sides.truth))]
    costs = ned_matrix(sides.truth.strings, sides.predicted.strings)
    if costs.shape == (1, 1):
        return [sides.pair([0], [0], costs[0, 0])]
    side_rows = [row for row, item in enumerate(sides.truth.items) if item.category in SIDE_TEXT]
    rows = [row for row, item in enumerate(sides.truth.items) if item.category not in SIDE_TEXT]
    columns = np.flatnonzero(~(costs[side_rows] < NEAR).any(axis=0)).tolist()
    matches = _match(
        [sides.truth.strings[row] for row in rows],
        [sides.truth.items[row].kind is ItemKind.FORMULA for row in rows],
        [sides.predicted.strings[column] for column in columns],
        costs[rows][:, columns],
    )
    pairs = [
        sides.pair([rows[index] for index in group], [columns[index] for index in run], cost)
        for group, run, cost in matches
    ]
    return pairs + [
        sides.pair([row], [column], costs[row, column]) for row, column in _held(costs, side_rows)
    ]


def _held(costs: Matrix, side_rows: list[int]) -> list[tuple[int, int]]:
    """Return the prediction that each unscored block, such as a header, withholds from the local search."""
    hits = {row: np.flatnonzero(costs[row] < NEAR).tolist() for row in side_rows}
    held = {row: columns[-1] for row, columns in hits.items() if columns}
    others = sorted(set().union(*hits.values()) - set(held.values()))
    idle = [row for row in side_rows if row not in held]
    return [*held.items(), *((idle[row], others[column]) for row, column in assign(costs[idle][:, others]))]


def _match(
    truth: list[str], is_formula: list[bool], predicted: list[str], costs: Matrix
) -> Iterator[tuple[list[int], ParagraphRun, float]]:
    """Yield the truth indices, the prediction indices and the cost of each pair."""
    runs = fuse_runs(truth, predicted, costs)
    fused = costs[:, [run[0] for run in runs]]
    longer = [column for column, run in enumerate(runs) if len(run) > 1]
    fused[:, longer] = ned_matrix(truth, [" ".join(predicted[i] for i in runs[column]) for column in longer])
    groups = {runs[column]: [row] for row, column in assign(fused) if fused[row, column] <= _FARTHEST_PAIR}

    paired = {row for group in groups.values() for row in group}
    used = {index for run in groups for index in run}
    left_over = [row for row in range(len(truth)) if row not in paired and not is_formula[row]]
    for index, string in enumerate(predicted):
        for row in left_over:
            if len(truth[row]) <= len(string) and occurs_within(truth[row], string, _CONTAINED):
                used.add(index)
                if row not in paired:
                    paired.add(row)
                    groups.setdefault((index,), []).append(row)
    for run, group in groups.items():
        group.sort()
        yield group, run, ned("".join(truth[row] for row in group), " ".join(predicted[i] for i in run))

    # The order in which Python lists these differences decides ties, as it does in the official evaluator.
    rows, columns = list(set(range(len(truth))) - paired), list(set(range(len(predicted))) - used)
    last_resort = {rows[row]: columns[column] for row, column in assign(costs[rows][:, columns])}
    yield from (([row], (column,), 1) for row, column in last_resort.items())
    # Q13: the predictions that are still left cost nothing.
    yield from (([row], (), 1) for row in sorted(rows) if row not in last_resort)


class _RunProposal(NamedTuple):
    run: range
    cost: float


def fuse_runs(truth: list[str], predicted: list[str], costs: Matrix) -> list[ParagraphRun]:
    """Group all prediction indices into runs, in order. Most runs have one member."""
    near = costs < NEAR
    unsettled = np.flatnonzero(~near.any(axis=1)).tolist()
    grower = _RunGrower(predicted, set(np.flatnonzero(near.any(axis=0)).tolist()))
    proposals = [grower.best_run(truth[row], costs[row]) for row in unsettled if grower.reaches]
    winners = {best.run.start: best.run for cluster in _clusters(proposals) for best in _best_path(cluster)}
    runs: list[ParagraphRun] = []
    for index in range(len(predicted)):
        if not runs or index > runs[-1][-1]:
            runs.append(tuple(winners.get(index, [index])))
    return runs


class _RunGrower:
    """This class extends runs towards a block that no single prediction matches, and counts its work."""

    def __init__(self, predicted: list[str], settled: set[int]) -> None:
        self._predicted = predicted
        self._work = 0
        # Find how far a run from each start may go. In a loop, many starts see the same strings ahead.
        # The first of them would win the tie, so the others are left out.
        firsts: dict[tuple[str, ...], range] = {}
        stop = len(predicted)
        for start in reversed(range(len(predicted))):
            if start in settled:
                stop = start
            else:
                reach = range(start, min(stop, start + _LONGEST_RUN))
                firsts[tuple(predicted[start : reach.stop])] = reach
        self.reaches = {reach.start: reach for reach in firsts.values()}
        self._starts = np.array(sorted(self.reaches), dtype=np.intp)

    def best_run(self, block: str, costs: Matrix) -> _RunProposal:
        """Return the first of the runs nearest to the block. `costs` are those of the single predictions."""
        fits = may_occur_within(self._predicted, block, _PART_OF_BLOCK)
        may_grow = fits & np.append(fits[1:], False)
        nearest = int(self._starts[costs[self._starts].argmin()])
        # A run's cost only falls as it grows, so of those that cannot grow, only the nearest can win.
        starts = sorted({nearest, *self._starts[may_grow[self._starts]].tolist()})
        grown = (self._grow(block, self.reaches[start], costs.item(start)) for start in starts)
        return min(grown, key=lambda proposal: proposal.cost)

    def _grow(self, block: str, reach: range, cost: float) -> _RunProposal:
        """Extend a run for as long as the next prediction is part of the block and brings it no further."""
        joined, stop = self._predicted[reach.start], reach.start + 1
        while stop < reach.stop and len(joined) <= len(block):
            self._work += len(joined) + len(block) + limits.RUN_STEP_CHARGE
            if self._work > limits.RUN_WORK:
                raise limits.TooMuchWorkError
            following = self._predicted[stop]
            longer = f"{joined} {following}"
            if (
                len(following) > len(block)
                or (longer_cost := ned(block, longer)) > cost
                or (
                    stop == reach.start + 1
                    and not occurs_within(joined, block, _PART_OF_BLOCK, inclusive=True)
                )
                or not occurs_within(following, block, _PART_OF_BLOCK)
            ):
                break
            joined, cost, stop = longer, longer_cost, stop + 1
        return _RunProposal(range(reach.start, stop), cost)


def _clusters(proposals: list[_RunProposal]) -> Iterator[list[_RunProposal]]:
    """Group the proposed runs that overlap."""
    cluster: list[_RunProposal] = []
    stop = 0
    for proposal in sorted(proposals, key=lambda proposal: proposal.run.start):
        if cluster and proposal.run.start >= stop:
            yield cluster
            cluster = []
        cluster.append(proposal)
        stop = max(stop, proposal.run.stop)
    if cluster:
        yield cluster


def _best_path(cluster: list[_RunProposal]) -> list[_RunProposal]:
    """Choose runs that do not overlap from a cluster. The search is greedy, like the official one."""
    paths = [[cluster[0]]]
    for proposal in cluster[1:]:
        placed = [_offer(path, proposal) for path in paths]
        if not any(placed):
            paths.append([proposal])
    return min(paths, key=lambda path: sum(member.cost for member in path) / len(path))


def _offer(path: list[_RunProposal], proposal: _RunProposal) -> bool:
    """Add the proposal to the path if it fits, and tell whether the path now has its run."""
    if same := next((member for member in path if member.run == proposal.run), None):
        if proposal.cost < same.cost:
            path.remove(same)
            path.append(proposal)
        return True
    if any(member.run.stop > proposal.run.start for member in path):
        return False
    path.append(proposal)
    return True
