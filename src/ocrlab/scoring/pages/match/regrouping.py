"""Other readings of the predicted formulas, each of which the formula matching tries."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, product
from math import prod

from ocrlab.scoring.pages.items import DISPLAY, INLINE, Item
from ocrlab.scoring.pages.latex import stack
from ocrlab.scoring.pages.rows import LOGIC_MARK, MULTI_LINE, cut_item, is_plain_list, split_rows

_MOST_ROWS, _MOST_REGROUPINGS = 8, 128
_CASES = re.compile(r"\\(begin|end)\{cases\}")
_LOOK_AHEAD = 200


def in_pool_order(formulas: Iterable[Item]) -> list[Item]:
    return sorted(formulas, key=lambda item: (item.start, item.category == INLINE, item.end))


def regroupings(pool: list[Item]) -> Iterator[list[Item]]:
    """The pool with its formulas of several rows cut in every possible way, unless those are too many."""
    cuts = [rows if 2 <= len(rows := cut_item(item)) <= _MOST_ROWS else [item] for item in pool]
    if 1 < prod(2 ** (len(rows) - 1) for rows in cuts) <= _MOST_REGROUPINGS:
        for combination in product(*map(_groupings, cuts)):
            yield in_pool_order(group for grouping in combination for group in grouping)


def _groupings(rows: list[Item]) -> Iterator[list[Item]]:
    for bits in range(2 ** (len(rows) - 1)):
        edges = [0, *(place + 1 for place in range(len(rows) - 1) if bits >> place & 1), len(rows)]
        yield [_group(rows[start:stop]) for start, stop in pairwise(edges)]


def _group(rows: list[Item]) -> Item:
    if len(rows) == 1:
        return rows[0]
    content = rf"\[{stack(row.content for row in rows)}\]"
    return rows[0]._replace(category=DISPLAY, content=content, end=rows[-1].end)


def rewrite_cases(latex: str) -> str:
    """A `cases` that lists the steps of an argument becomes a braced array."""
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
