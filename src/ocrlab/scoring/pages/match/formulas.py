"""Matches formulas by several plans. The cheapest plan gives the pairs that are scored."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, product
from math import prod
from typing import NamedTuple

import numpy as np

from ocrlab.scoring.pages import limits
from ocrlab.scoring.pages.distance import TOLERANCE, assign, ned_matrix
from ocrlab.scoring.pages.items import CAPTION, DISPLAY, INLINE, Item
from ocrlab.scoring.pages.latex import stack
from ocrlab.scoring.pages.match import ItemPair, MatchSide, MatchSides, edit_ratio
from ocrlab.scoring.pages.match.alignment import alignments
from ocrlab.scoring.pages.match.quick import quick_match
from ocrlab.scoring.pages.rows import (
    LOGIC_MARK,
    MULTI_LINE,
    cut_formulas,
    cut_item,
    is_plain_list,
    split_rows,
)

_NOT_FORMULAS = ("text_block", "code", CAPTION)

_MOST_ROWS, _MOST_REGROUPINGS = 8, 128
_CASES = re.compile(r"\\(begin|end)\{cases\}")
_LOOK_AHEAD = 200


class _FormulaPlan(NamedTuple):
    pairs: list[ItemPair]  # one for each row of the ground truth
    listed: list[Item]  # the list in which the pairs' prediction indices are looked up


def match_formulas(
    formulas: list[Item], candidates: list[Item], mixed_pairs: list[ItemPair], notes: set[limits.Note]
) -> list[ItemPair]:
    """Return a pair for each row of the truth's formulas. Surplus formulas cost nothing (Q13)."""
    rows = cut_formulas(formulas)
    if not (truth := MatchSide(rows)):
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


def _key(plan: _FormulaPlan, pool_size: int, *, is_rewritten: bool) -> tuple[float, ...]:
    """Return the figures by which plans are ranked, with the most important first. Lower is better."""
    paired = [pair for pair in plan.pairs if pair.predicted_indices]
    indices = (index for pair in paired for index in pair.predicted_indices)
    sources = {plan.listed[index].source for index in indices if index < len(plan.listed)}
    cost, unpaired = sum(pair.cost for pair in plan.pairs), len(plan.pairs) - len(paired)
    return cost, edit_ratio(paired) or 0, pool_size - len(sources), not is_rewritten, unpaired


def _if_row_by_row(pairs: list[ItemPair], truth: MatchSide, pool: list[Item]) -> list[_FormulaPlan]:
    """Return the pairs as a plan if each row has a pair of its own and none took text, or else no plan."""
    if len(pairs) != len(truth) or any(len(p.truth_indices) > 1 or p.subtype in _NOT_FORMULAS for p in pairs):
        return []
    return [_FormulaPlan(pairs, in_pool_order(pool))]  # Q11: the indices were made for another list


def _plans(
    rows: list[Item], truth: MatchSide, unsorted: list[Item], notes: set[limits.Note]
) -> Iterator[_FormulaPlan]:
    """Yield the plans in the official order, which decides ties."""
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


def _assigned(truth: MatchSide, pool: list[Item]) -> _FormulaPlan:
    """Make the plan that gives each row at most one prediction, in any order."""
    sides = MatchSides(truth, MatchSide(pool))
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
    return _FormulaPlan(pairs, pool)


def _aligned(truth: MatchSide, pool: list[Item], notes: set[limits.Note]) -> Iterator[_FormulaPlan]:
    """Yield the plans that keep the predictions' order, as far as the limits allow."""
    try:
        for pairs in alignments(MatchSides(truth, MatchSide(pool))):
            yield _FormulaPlan(pairs, pool)
    except limits.TooMuchWorkError:
        notes.add(limits.Note.PLAN_SKIPPED)


def in_pool_order(formulas: Iterable[Item]) -> list[Item]:
    return sorted(formulas, key=lambda item: (item.start, item.category == INLINE, item.end))


def regroupings(pool: list[Item]) -> Iterator[list[Item]]:
    """Yield the pool with its formulas of several rows cut in every way, unless the ways are too many."""
    cuts = [rows if 2 <= len(rows := cut_item(item)) <= _MOST_ROWS else [item] for item in pool]
    if 1 < prod(2 ** (len(rows) - 1) for rows in cuts) <= _MOST_REGROUPINGS:
        for combination in product(*map(_groupings, cuts)):
            yield in_pool_order(group for grouping in combination for group in grouping)


def _groupings(rows: list[Item]) -> Iterator[list[Item]]:
    """Yield every way to gather consecutive rows into groups."""
    for bits in range(2 ** (len(rows) - 1)):
        edges = [0, *(place + 1 for place in range(len(rows) - 1) if bits >> place & 1), len(rows)]
        yield [_group(rows[start:stop]) for start, stop in pairwise(edges)]


def _group(rows: list[Item]) -> Item:
    if len(rows) == 1:
        return rows[0]
    content = rf"\[{stack(row.content for row in rows)}\]"
    return rows[0]._replace(category=DISPLAY, content=content, end=rows[-1].end)


def rewrite_cases(latex: str) -> str:
    """Rewrite a `cases` environment that lists the steps of an argument as a braced array."""
    levels, position = [""], 0  # what has been written so far, outside and in each open environment
    for mark in _CASES.finditer(latex):
        levels[-1] += latex[position : mark.start()]
        position = mark.end()
        if mark[1] == "begin":
            levels.append("")
        elif len(levels) == 1:
            levels[0] += mark[0]
        else:
            body = levels.pop()
            levels[-1] += _rewritten(body, latex[position : position + _LOOK_AHEAD])
    return r"\begin{cases}".join(levels) + latex[position:]


def _rewritten(body: str, ahead: str) -> str:
    is_argument = LOGIC_MARK.search(body) or LOGIC_MARK.search(ahead) or MULTI_LINE.match(ahead.lstrip())
    if is_argument and is_plain_list(split_rows(body)):
        return rf"\left\{{ \begin{{array}}{{l}} {body.strip()} \end{{array}} \right."
    return rf"\begin{{cases}}{body}\end{{cases}}"
