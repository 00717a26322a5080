"""Formulas are matched again, by several plans, and the cheapest plan gives the formula samples."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ocrlab.scoring.pages import limits
from ocrlab.scoring.pages.assignment import assign
from ocrlab.scoring.pages.distance import TOLERANCE, ned_matrix
from ocrlab.scoring.pages.items import CAPTION, DISPLAY, INLINE, Item
from ocrlab.scoring.pages.match.alignment import alignments
from ocrlab.scoring.pages.match.pairs import Pair, Side, Sides, edit_ratio
from ocrlab.scoring.pages.match.quick import quick_match
from ocrlab.scoring.pages.match.regrouping import in_pool_order, regroupings, rewrite_cases
from ocrlab.scoring.pages.rows import cut_formulas

_NOT_FORMULAS = ("text_block", "code", CAPTION)


class _Plan(NamedTuple):
    pairs: list[Pair]  # one for each row of the ground truth
    listed: list[Item]  # where its prediction indices are looked up


def match_formulas(
    formulas: list[Item], candidates: list[Item], mixed_pairs: list[Pair], notes: set[limits.Note]
) -> list[Pair]:
    """Q13: surplus formulas cost nothing."""
    rows = cut_formulas(formulas)
    if not (truth := Side(rows)):
        return []
    pool = [
        item._replace(category=INLINE if item.category == INLINE else DISPLAY, source=source)
        for source, item in enumerate(dict.fromkeys(candidates))
    ]
    plans = _if_row_by_row([pair for pair in mixed_pairs if pair.category == DISPLAY], truth, pool)
    plans += _plans(rows, truth, pool, notes)
    ranked = [(_key(plan, len(pool), is_rewritten=False), plan) for plan in plans]
    if (rewritten := [item._replace(content=rewrite_cases(item.content)) for item in pool]) != pool:
        ranked += [
            (_key(plan, len(pool), is_rewritten=True), plan) for plan in _plans(rows, truth, rewritten, notes)
        ]
    best_key, best = ranked[0]
    for key, plan in ranked:
        gaps = (value - best_value for value, best_value in zip(key, best_key, strict=True))
        if next((gap for gap in gaps if abs(gap) > TOLERANCE), 0) < 0:
            best_key, best = key, plan
    return best.pairs


def _key(plan: _Plan, pool_size: int, *, is_rewritten: bool) -> tuple[float, ...]:
    paired = [pair for pair in plan.pairs if pair.predicted_indices]
    indices = (index for pair in paired for index in pair.predicted_indices)
    sources = {plan.listed[index].source for index in indices if index < len(plan.listed)}
    cost, unpaired = sum(pair.cost for pair in plan.pairs), len(plan.pairs) - len(paired)
    return cost, edit_ratio(paired) or 0, pool_size - len(sources), not is_rewritten, unpaired


def _if_row_by_row(pairs: list[Pair], truth: Side, pool: list[Item]) -> list[_Plan]:
    if len(pairs) != len(truth) or any(len(p.truth_indices) > 1 or p.subtype in _NOT_FORMULAS for p in pairs):
        return []
    return [_Plan(pairs, in_pool_order(pool))]  # Q11: the indices were made for another list


def _plans(rows: list[Item], truth: Side, unsorted: list[Item], notes: set[limits.Note]) -> Iterator[_Plan]:
    try:
        inline_last = sorted(unsorted, key=lambda item: (item.category == INLINE, item.start))
        yield from _if_row_by_row(quick_match(rows, inline_last), truth, unsorted)
    except limits.TooMuchWorkError:
        notes.add(limits.Note.PLAN_SKIPPED)
    pool = in_pool_order(unsorted)
    yield _assigned(truth, pool)
    yield from _aligned(truth, pool, notes)
    seen = set()
    for regrouped in regroupings(pool):
        plan = _assigned(truth, regrouped)
        outline = tuple((pair.orders, pair.predicted_indices, round(pair.cost, 6)) for pair in plan.pairs)
        if outline not in seen:
            seen.add(outline)
            yield plan
    if len(cut := cut_formulas(pool)) > len(pool):
        yield from _aligned(truth, cut, notes)


def _assigned(truth: Side, pool: list[Item]) -> _Plan:
    sides = Sides(truth, Side(pool))
    costs = padded = ned_matrix(truth.strings, sides.predicted.strings)
    rows, columns = costs.shape
    if rows + columns <= limits.SQUARE_SIDE:  # the padding changes only how ties fall
        padded = np.ones((rows + columns, columns + rows))
        padded[:rows, :columns], padded[rows:, columns:] = costs, 0
    chosen = {row: column for row, column in assign(padded) if row < rows and column < columns}
    pairs = [
        sides.pair([row], [chosen[row]], costs[row, chosen[row]]) if row in chosen else sides.pair([row])
        for row in range(rows)
    ]
    return _Plan(pairs, pool)


def _aligned(truth: Side, pool: list[Item], notes: set[limits.Note]) -> Iterator[_Plan]:
    try:
        for pairs in alignments(Sides(truth, Side(pool))):
            yield _Plan(pairs, pool)
    except limits.TooMuchWorkError:
        notes.add(limits.Note.PLAN_SKIPPED)
