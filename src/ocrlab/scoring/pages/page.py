"""Computes all scores of one page except CDM, which is cheaper for many pages at once."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from ocrlab.scoring.pages.attributes import AttributeScore, score_attributes
from ocrlab.scoring.pages.distance import assign, ned, ned_matrix
from ocrlab.scoring.pages.items import Item, ItemKind
from ocrlab.scoring.pages.latex import uncircle
from ocrlab.scoring.pages.limits import Note, TooMuchWorkError
from ocrlab.scoring.pages.match import ItemPair, MatchSide, MatchSides, edit_ratio
from ocrlab.scoring.pages.match.formulas import match_formulas
from ocrlab.scoring.pages.match.text import match_mixed
from ocrlab.scoring.pages.split import split_markdown
from ocrlab.scoring.pages.teds import TableScores, table_scores
from ocrlab.scoring.pages.truth import SCORED_TEXT, PageRecord, PageTruth, all_content, read_truth

_MARKUP = re.compile(
    r"</?[A-Za-z][^<>]{0,300}>|&#?\w{1,8};|```\w*|!\[|\]\([^()\s]{0,300}\)"
    r"|\\(?:begin|end)\{\w{1,30}\*?\}(?:\s*\{[lcr| ]{1,60}\})?|\\[A-Za-z]+"
)
_NOT_WRITING = re.compile(r"[\W_]+")
_NGRAM_SIZE = 5


@dataclass(frozen=True)
class PageMatches:
    """These are the matched pairs from which a page's text, formula and table scores come."""

    text: list[ItemPair]
    formulas: list[ItemPair]
    tables: list[ItemPair]


class PageScores(NamedTuple):
    row: dict[str, Any]  # None where the page has nothing to score
    formulas: list[tuple[str, str]] | None  # CDM's (truth, prediction); None if the page has no formula
    formula_attributes: list[list[str]]  # of each of those pairs


def match_page(truth: PageTruth, markdown: str, notes: set[Note]) -> PageMatches:
    """Split the answer, and pair its items with the truth's. Any limit that is met is added to `notes`."""
    answer = split_markdown(markdown)
    if answer.has_latex_table and truth.tables:
        notes.add(Note.LATEX_TABLE)
    mixed = match_mixed(truth.mixed, answer.mixed(), notes)
    candidates = answer.of_kind(ItemKind.FORMULA) + answer.of_kind(ItemKind.SPARE_FORMULA)
    return PageMatches(
        [pair for pair in mixed if pair.category in SCORED_TEXT],
        match_formulas(truth.formulas, candidates, mixed, notes),
        match_tables(truth.tables, answer.of_kind(ItemKind.TABLE)),
    )


def score_page(page: PageRecord, markdown: str) -> PageScores:
    """Score a Markdown answer against a page's record, and list the formula pairs that CDM needs."""
    truth, notes = read_truth(page), set[Note]()
    matches = match_page(truth, markdown, notes)
    tables = [_table_scores(pair, notes) for pair in matches.tables]
    row = {
        "text_edit": edit_ratio(matches.text),
        "teds": fmean([table.teds for table in tables] or [0]) if truth.tables else None,
        "teds_s": fmean([table.teds_s for table in tables] or [0]) if truth.tables else None,
        "order_edit": order_edit(matches.text + matches.formulas + matches.tables),
        "formula_edit": edit_ratio(matches.formulas),
        "table_edit": edit_ratio(matches.tables),
        "surplus_share": surplus_share(all_content(page), markdown),
        "notes": " ".join(sorted(notes)),
        "by_attribute": _by_attribute(matches, tables),
    }
    formulas = [(pair.truth_raw, pair.predicted_raw) for pair in matches.formulas]
    return PageScores(row, formulas if truth.formulas else None, _attributes("formula", matches.formulas))


def _by_attribute(matches: PageMatches, tables: Sequence[TableScores]) -> list[AttributeScore]:
    scores = []
    for element, pairs in (("text", matches.text), ("formula", matches.formulas), ("table", matches.tables)):
        if any(attributes := _attributes(element, pairs)):
            edits = [distance / length for distance, length in map(ItemPair.edits, pairs)]
            scores += score_attributes(f"{element}_edit", attributes, edits)
            if element == "table":
                scores += score_attributes("teds", attributes, [table.teds for table in tables])
                scores += score_attributes("teds_s", attributes, [table.teds_s for table in tables])
    return scores


def _attributes(element: str, pairs: Sequence[ItemPair]) -> list[list[str]]:
    """List each pair's attributes. One that several of its blocks have counts once."""
    return [
        list({f"{element}.{name}": None for block in pair.blocks for name in block.attributes})
        for pair in pairs
    ]


def _table_scores(pair: ItemPair, notes: set[Note]) -> TableScores:
    try:
        return table_scores(pair.truth, pair.predicted)
    except TooMuchWorkError:
        notes.add(Note.TABLE_TOO_LARGE)
        return TableScores()


def match_tables(tables: list[Item], predicted: list[Item]) -> list[ItemPair]:
    """Pair each table with a predicted one, however unlike they are. Surplus tables cost nothing (Q13)."""
    if not tables:
        return []
    sides = MatchSides(MatchSide(tables), MatchSide(predicted))
    chosen = dict(assign(ned_matrix(sides.truth.strings, sides.predicted.strings)))
    pairs = [sides.pair([row], [chosen[row]] if row in chosen else []) for row in range(len(sides.truth))]
    # Q12: the first predicted table has no start, so reading order always counts it as missing.
    return [pair._replace(start=None) if pair.predicted_indices == (0,) else pair for pair in pairs]


def reading_orders(pairs: Sequence[ItemPair]) -> tuple[list[float], list[float]]:
    """Return the blocks' order numbers as the truth has them, and as the answer has them.

    A block that was missed is absent from the second list, so it counts as an order error too.
    """
    placed = sorted((pair for pair in pairs if pair.start is not None), key=lambda pair: pair.start or 0)
    return sorted(_orders(pairs)), _orders(placed)


def order_edit(pairs: Sequence[ItemPair]) -> float | None:
    """Return the normalised edit distance between the true and the predicted reading order."""
    truth, predicted = reading_orders(pairs)
    ranks = {order: rank for rank, order in enumerate(truth)}
    return ned([ranks[order] for order in truth], [ranks[order] for order in predicted]) if truth else None


def _orders(pairs: Sequence[ItemPair]) -> list[float]:
    return [order for pair in pairs for order in pair.orders if order]


def surplus_share(page: str, answer: str) -> float | None:
    """Return the share of an answer that is not on the page, which official scores ignore (Q13).

    A letter or digit is surplus if it lies in no 5-gram that the page has. Each 5-gram of the page serves
    once, so repeats are surplus too. The result is None for an answer that has no letter or digit.
    """
    page, answer = _writing(page), _writing(answer)
    if not answer:
        return None
    size = max(1, min(_NGRAM_SIZE, len(page), len(answer)))
    unused = Counter(page[start : start + size] for start in range(len(page) - size + 1))
    covered = covered_up_to = 0
    for stop in range(size, len(answer) + 1):
        if unused.get(ngram := answer[stop - size : stop]):
            unused[ngram] -= 1
            covered += min(size, stop - covered_up_to)
            covered_up_to = stop
    return 1 - min(covered, len(page)) / len(answer)


def _writing(text: str) -> str:
    """Return a text's letters and digits, without markup or case."""
    return _NOT_WRITING.sub("", _MARKUP.sub("", uncircle(text))).casefold()
