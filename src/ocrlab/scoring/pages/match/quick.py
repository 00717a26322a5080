"""The official `quick_match`: pairs blocks with paragraphs, though either may have been split or merged."""

from collections.abc import Iterator

import numpy as np

from ocrlab.scoring.pages.assignment import Matrix, assign
from ocrlab.scoring.pages.distance import ned, ned_matrix, occurs_within
from ocrlab.scoring.pages.items import Item, Kind
from ocrlab.scoring.pages.match.pairs import Pair, Side, Sides
from ocrlab.scoring.pages.match.runs import NEAR, Run, fuse_runs
from ocrlab.scoring.pages.truth import SIDE_TEXT

_FARTHEST_COUPLE = 0.7
_CONTAINED = 0.4


def quick_match(truth: list[Item], predicted: list[Item]) -> list[Pair]:
    """A pair for each entry of the truth. Raises `TooMuchWorkError` where the official one would time out."""
    sides = Sides(Side(truth), Side(predicted))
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
        [sides.truth.items[row].kind is Kind.FORMULA for row in rows],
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
    """The prediction that each side text keeps from the local search."""
    hits = {row: np.flatnonzero(costs[row] < NEAR).tolist() for row in side_rows}
    held = {row: columns[-1] for row, columns in hits.items() if columns}
    others = sorted(set().union(*hits.values()) - set(held.values()))
    idle = [row for row in side_rows if row not in held]
    return [*held.items(), *((idle[row], others[column]) for row, column in assign(costs[idle][:, others]))]


def _match(
    truth: list[str], is_formula: list[bool], predicted: list[str], costs: Matrix
) -> Iterator[tuple[list[int], Run, float]]:
    """Truth indices, prediction indices and cost of each pair."""
    runs = fuse_runs(truth, predicted, costs)
    fused = costs[:, [run[0] for run in runs]]
    longer = [column for column, run in enumerate(runs) if len(run) > 1]
    fused[:, longer] = ned_matrix(truth, [" ".join(predicted[i] for i in runs[column]) for column in longer])
    groups = {runs[column]: [row] for row, column in assign(fused) if fused[row, column] <= _FARTHEST_COUPLE}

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
