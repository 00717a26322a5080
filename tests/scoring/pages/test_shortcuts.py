"""Each fast routine against the slow, plain way of getting the same result, on seeded random input."""

import html
import random
import re
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from bs4 import BeautifulSoup

from ocrlab.scoring.pages.distance import lev, may_occur_within, ned, occurs_within
from ocrlab.scoring.pages.items import DISPLAY, INLINE, Item, ItemKind
from ocrlab.scoring.pages.latex import MATH_DELIMITERS, shortest_spans
from ocrlab.scoring.pages.match import MatchSide, MatchSides
from ocrlab.scoring.pages.match.alignment import alignments
from ocrlab.scoring.pages.normalise import normalise_table
from ocrlab.scoring.pages.teds import tree_distance


def text(rng, pieces, most, least=0):
    return "".join(rng.choices(pieces, k=rng.randint(least, most)))


def test_spans_are_those_of_a_lazy_pattern():
    rng = random.Random(1)
    pattern = re.compile(r"\$\$.*?\$\$|\\\[.*?\\\]|\\\(.*?\\\)|\$.*?\$", re.DOTALL)
    for _ in range(2000):
        given = text(rng, ["$", "$$", r"\[", r"\]", r"\(", r"\)", "a", "\n", "\\"], 12)
        spans = [span[:2] for span in shortest_spans(given, MATH_DELIMITERS)]
        assert spans == [found.span() for found in pattern.finditer(given)]


def test_skipping_windows_misses_none():
    rng = random.Random(2)
    for _ in range(2000):
        part, whole = text(rng, "abcd", 10, least=1), text(rng, "abcd", 30)
        starts = range(len(whole) - len(part) + 1)
        least = min((lev(part, whole[i : i + len(part)]) / len(part) for i in starts), default=9)
        assert occurs_within(part, whole, 0.4) == (least < 0.4)
        assert occurs_within(part, whole, 0.6, inclusive=True) == (least <= 0.6)
        assert least > 0.6 or may_occur_within([part], whole, 0.6)[0]


def random_tree(rng, leftmost, depth):
    first = len(leftmost)
    for _ in range(rng.randint(0, 3) if depth else 0):
        random_tree(rng, leftmost, depth - 1)
    leftmost.append(first)
    return leftmost


def distance_by_definition(one, other, relabel):
    @cache
    def forests(a, i, b, j):
        """Between the nodes a..i-1 and b..j-1."""
        if a == i or b == j:
            return (i - a) + (j - b)
        x, y = one[i - 1], other[j - 1]
        matched = forests(a, x, b, y) + forests(x, i - 1, y, j - 1) + relabel[i - 1, j - 1]
        return min(forests(a, i - 1, b, j) + 1, forests(a, i, b, j - 1) + 1, matched)

    return forests(0, len(one), 0, len(other))


def test_tree_distance_is_exact_for_any_shape():
    rng = random.Random(4)
    for seed in range(150):
        one, other = random_tree(rng, [], 3), random_tree(rng, [], 3)
        relabel = np.random.default_rng(seed).choice([0, 0.3, 0.8, 1], (len(one), len(other)))
        assert tree_distance(one, other, relabel) == pytest.approx(
            distance_by_definition(one, other, relabel)
        )


def alignment_cost_by_search(rows, pool, gaps):
    @cache
    def rest(row, done):
        if row == len(rows):
            return len(pool) - done
        costs = [1 + rest(row + 1, done), *([1 + rest(row, done + 1)] if done < len(pool) else [])]
        for count in range(len(pool) - done):
            for later in combinations(range(done + 1, len(pool)), count):
                items, last = [pool[i] for i in (done, *later)], (done, *later)[-1]
                jumped = last - done - count
                one_source = len({item.source for item in items}) == 1 and jumped <= gaps
                if one_source or (not jumped and all(item.category == DISPLAY for item in items)):
                    joined = " ".join(item.content for item in items)
                    costs.append(ned(rows[row].content, joined) + rest(row + 1, last + 1))
        return min(costs)

    return rest(0, 0)


def test_the_alignment_is_the_cheapest():
    rng = random.Random(5)
    for _ in range(100):
        rows = [
            Item(ItemKind.FORMULA, DISPLAY, text(rng, "xy", 6, least=1)) for _ in range(rng.randint(1, 3))
        ]
        pool = [
            Item(
                ItemKind.FORMULA,
                rng.choice([DISPLAY, INLINE]),
                text(rng, "xy", 3, least=1),
                source=rng.randint(0, 1),
            )
            for _ in range(len(rows) + 3)
        ]
        plans = list(alignments(MatchSides(MatchSide(rows), MatchSide(pool))))
        for pairs, gaps in ((plans[0], 0), (plans[-1], 2)):
            passed = sum(run[-1] - run[0] + 1 for pair in pairs if (run := pair.predicted_indices))
            cost = sum(pair.cost for pair in pairs) + len(pool) - passed
            assert cost == pytest.approx(alignment_cost_by_search(rows, pool, gaps))


def table_by_beautiful_soup(markup):
    """The official steps, for the tags and characters that the test below uses."""
    soup = BeautifulSoup(markup, "html.parser")
    for cell in soup.find_all("th"):
        cell.name = "td"
    for tag in soup.find_all(["thead", "tbody", "span"]):
        tag.unwrap()
    for tag in soup.find_all("math"):
        tag.replace_with(f"${tag.get('alttext', '')}$")
    soup = BeautifulSoup(str(soup), "html.parser")
    for node in soup.find_all(string=True):
        if node.find_parent("td"):
            node.replace_with(" ".join(node.split()))
    rows = re.search("<table[^>]*>(.*)</table>", html.unescape(str(soup)).replace("\n", ""))[1]
    rows = re.sub("</?(?:sup|p)>", "", re.sub(r"\s+", " ", rows.replace(' class="k"', "")))
    return f'<html><body><table border="1" >{rows}</table></body></html>'


def test_broken_tables_nest_as_in_beautiful_soup():
    rng = random.Random(6)
    names = ["tr", "td", "td", "th", "thead", "span", "b", "sup", "p", "table"]
    pieces = [
        *(f"<{name}>" for name in names),
        *(f"</{name}>" for name in names),
        *(
            "<br>",
            "<td/>",
            "<TD rowspan=2 class='k' colspan=\"3\" nowrap>",
            '<math alttext="x>1"><mi>x</mi></math>',
        ),
        *("a", " b ", " ", "\n", "&lt;", "&amp;lt;", "R&D ", "&#65;", "< 5"),
    ]
    for _ in range(400):
        markup = f"<table>{text(rng, pieces, 20)}</table>"
        assert normalise_table(markup) == table_by_beautiful_soup(markup), markup
