"""Runs of consecutive predictions that together make one block."""

from collections.abc import Iterator
from typing import NamedTuple

from ocrlab.scoring.pages import limits
from ocrlab.scoring.pages.assignment import Matrix
from ocrlab.scoring.pages.distance import ned, occurs_within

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
    unsettled = [row for row, is_settled in enumerate(near.any(axis=1).tolist()) if not is_settled]
    grower = _Grower(predicted, near.any(axis=0).tolist())
    proposals = [grower.best_run(truth[row], costs[row].tolist()) for row in unsettled if grower.reaches]
    winners = {best.run.start: best.run for cluster in _clusters(proposals) for best in _best_path(cluster)}
    runs: list[Run] = []
    for index in range(len(predicted)):
        if not runs or index > runs[-1][-1]:
            runs.append(tuple(winners.get(index, [index])))
    return runs


class _Grower:
    def __init__(self, predicted: list[str], settled: list[bool]) -> None:
        self._predicted = predicted
        self._work = 0
        # How far a run from each start may go. In a loop many starts see the same strings ahead;
        # the first of them would win the tie, so the others are left out.
        firsts: dict[tuple[str, ...], range] = {}
        stop = len(predicted)
        for start in reversed(range(len(predicted))):
            if settled[start]:
                stop = start
            else:
                reach = range(start, min(stop, start + _LONGEST_RUN))
                firsts[tuple(predicted[start : reach.stop])] = reach
        self.reaches = sorted(firsts.values(), key=lambda reach: reach.start)

    def best_run(self, block: str, costs: list[float]) -> _Proposal:
        grown = (self._grow(block, reach, costs[reach.start]) for reach in self.reaches)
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
