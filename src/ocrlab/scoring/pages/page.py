"""All steps for one page, but CDM, which is worked out for many pages at once."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from ocrlab.scoring.pages.items import Kind
from ocrlab.scoring.pages.limits import Note, TooMuchWorkError
from ocrlab.scoring.pages.match.formulas import match_formulas
from ocrlab.scoring.pages.match.pairs import Pair, edit_ratio
from ocrlab.scoring.pages.match.tables import match_tables
from ocrlab.scoring.pages.match.text import match_mixed
from ocrlab.scoring.pages.order import order_edit
from ocrlab.scoring.pages.split.markdown import split_markdown
from ocrlab.scoring.pages.surplus import surplus_share
from ocrlab.scoring.pages.teds import TableScores, table_scores
from ocrlab.scoring.pages.truth import SCORED_TEXT, Page, Truth, all_content, read_truth


@dataclass(frozen=True)
class Samples:
    text: list[Pair]
    formulas: list[Pair]
    tables: list[Pair]


class PageScores(NamedTuple):
    row: dict[str, Any]  # None where the page has nothing to score
    formulas: list[tuple[str, str]] | None  # CDM's (truth, prediction); None if the page has no formula


def match_page(truth: Truth, markdown: str, notes: set[Note]) -> Samples:
    answer = split_markdown(markdown)
    if answer.has_latex_table and truth.tables:
        notes.add(Note.LATEX_TABLE)
    mixed = match_mixed(truth.mixed, answer.mixed(), notes)
    candidates = answer.of_kind(Kind.FORMULA) + answer.of_kind(Kind.SPARE_FORMULA)
    return Samples(
        [pair for pair in mixed if pair.category in SCORED_TEXT],
        match_formulas(truth.formulas, candidates, mixed, notes),
        match_tables(truth.tables, answer.of_kind(Kind.TABLE)),
    )


def score_page(page: Page, markdown: str) -> PageScores:
    truth, notes = read_truth(page), set[Note]()
    samples = match_page(truth, markdown, notes)
    tables = [_table_scores(pair, notes) for pair in samples.tables] or [TableScores()]
    row = {
        "text_edit": edit_ratio(samples.text),
        "teds": fmean(table.teds for table in tables) if truth.tables else None,
        "teds_s": fmean(table.teds_s for table in tables) if truth.tables else None,
        "order_edit": order_edit(samples.text + samples.formulas + samples.tables),
        "formula_edit": edit_ratio(samples.formulas),
        "table_edit": edit_ratio(samples.tables),
        "surplus_share": surplus_share(all_content(page), markdown),
        "notes": " ".join(sorted(notes)),
    }
    formulas = [(pair.truth_raw, pair.predicted_raw) for pair in samples.formulas]
    return PageScores(row, formulas if truth.formulas else None)


def _table_scores(pair: Pair, notes: set[Note]) -> TableScores:
    try:
        return table_scores(pair.truth, pair.predicted)
    except TooMuchWorkError:
        notes.add(Note.TABLE_TOO_LARGE)
        return TableScores()
