"""Runs of consecutive predictions that together make one block."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ocrlab.scoring.pages import limits
from ocrlab.scoring.pages.assignment import Matrix
from ocrlab.scoring.pages.distance import may_occur_within, ned, occurs_within

NEAR = 0.25
_LONGEST_RUN = 160
_PART_OF_BLOCK = 0.6

Run = tuple[int, ...]


class _Proposal(NamedTuple):
    run: range
    cost: float


def fuse_runs(truth: list[str], predicted: list[str], costs: Matrix) -> list[Run]:
    """All prediction indices in order, grouped into runs. Most runs have one member."""
    near = costs < NEAR
    unsettled = np.flatnonzero(~near.any(axis=1)).tolist()
    grower = _Grower(predicted, set(np.flatnonzero(near.any(axis=0)).tolist()))
    proposals = [grower.best_run(truth[row], costs[row]) for row in unsettled if grower.reaches]
    winners = {best.run.start: best.run for cluster in _clusters(proposals) for best in _best_path(cluster)}
    runs: list[Run] = []
    for index in range(len(predicted)):
        if not runs or index > runs[-1][-1]:
            runs.append(tuple(winners.get(index, [index])))
    return runs


class _Grower:
    def __init__(self, predicted: list[str], settled: set[int]) -> None:
        self._predicted = predicted
        self._work = 0
        # How far a run from each start may go. In a loop many starts see the same strings ahead;
        # the first of them would win the tie, so the others are left out.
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

    def best_run(self, block: str, costs: Matrix) -> _Proposal:
        """The run nearest to the block, the first on ties. `costs` are those of the single predictions."""
        fits = may_occur_within(self._predicted, block, _PART_OF_BLOCK)
        may_grow = fits & np.append(fits[1:], False)
        nearest = int(self._starts[costs[self._starts].argmin()])
        # A run's cost only falls as it grows, so of those that cannot grow, only the nearest can win.
        starts = sorted({nearest, *self._starts[may_grow[self._starts]].tolist()})
        grown = (self._grow(block, self.reaches[start], costs.item(start)) for start in starts)
        return min(grown, key=lambda proposal: proposal.cost)

    def _grow(self, block: str, reach: range, cost: float) -> _Proposal:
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
        return _Proposal(range(reach.start, stop), cost)


def _clusters(proposals: list[_Proposal]) -> Iterator[list[_Proposal]]:
    cluster: list[_Proposal] = []
    stop = 0
    for proposal in sorted(proposals, key=lambda proposal: proposal.run.start):
        if cluster and proposal.run.start >= stop:
            yield cluster
            cluster = []
        cluster.append(proposal)
        stop = max(stop, proposal.run.stop)
    if cluster:
        yield cluster


def _best_path(cluster: list[_Proposal]) -> list[_Proposal]:
    """Of overlapping proposals, some that do not overlap. The search is greedy, like the official one."""
    paths = [[cluster[0]]]
    for proposal in cluster[1:]:
        placed = [_offer(path, proposal) for path in paths]
        if not any(placed):
            paths.append([proposal])
    return min(paths, key=lambda path: sum(member.cost for member in path) / len(path))


def _offer(path: list[_Proposal], proposal: _Proposal) -> bool:
    """Whether the path had the proposal's run, or took it."""
    if same := next((member for member in path if member.run == proposal.run), None):
        if proposal.cost < same.cost:
            path.remove(same)
            path.append(proposal)
        return True
    if any(member.run.stop > proposal.run.start for member in path):
        return False
    path.append(proposal)
    return True
