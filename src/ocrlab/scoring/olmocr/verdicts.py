"""Runs a test on one answer for its page, and says why it failed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ocrlab.scoring.olmocr import kinds
from ocrlab.scoring.olmocr.glyphs import SearchLimitError, holds
from ocrlab.scoring.olmocr.katex import FormulaLimitError, Katex, Typeset, may_hold
from ocrlab.scoring.olmocr.tables import Grid, HtmlTables, markdown_tables
from ocrlab.scoring.olmocr.text import (
    SPACES,
    bar,
    best_part,
    near_start,
    normalise,
    pairs,
    whole_similarity,
)

_UNDECIDED = ("odd_table", "search_limit", "formula_limit")  # counted, so they go before other reasons
_LONGEST_QUOTE = 300
_LONGEST_REPEAT = 5
_FOOTNOTE_CONTEXT = 200
_DISALLOWED = re.compile(
    "[\u4e00-\u9fff\u3040-\u30ff\U0001f1e0-\U0001f1ff\U0001f300-\U0001f64f\U0001f680-\U0001f6ff]"
)
_IMAGE = re.compile(r"!\[(?>.*?\]\().*?\)")
_HEADING = re.compile(r"^#{1,6}\s+(.+)", re.MULTILINE)
_FORMATS = {
    "heading": [("<h[1-6][^>]*>", "</h[1-6]>")],
    "bold": [(r"\*\*",) * 2, ("__",) * 2, ("<b[^>]*>", "</b>"), ("<strong[^>]*>", "</strong>")],
    "italic": [
        (r"(?<!\*)\*(?!\*)",) * 2,
        ("(?<!_)_(?!_)",) * 2,
        ("<i[^>]*>", "</i>"),
        ("<em[^>]*>", "</em>"),
    ],
}
_DELIMITERS = [(r"\\\(", r"\\\)"), (r"\\\[", r"\\\]"), (r"\$\$", r"\$\$"), (r"\$", r"\$")]
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Failure:
    """Says why a test failed, as a code and the values that its wording needs."""

    code: str
    values: dict[str, str | int] = field(default_factory=dict)


def _failure(code: str, **values: str | int) -> Failure:
    return Failure(code, {name: _cut(it) if isinstance(it, str) else it for name, it in values.items()})


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


class Formulas:
    """Typesets each formula once. One serves all answers for a PDF."""

    def __init__(self, katex: Katex) -> None:
        self._katex = katex
        self._known: dict[str, Typeset | None] = {}
        self._past_limit: set[str] = set()
        self.empty: set[str] = set()  # tests' formulas that were found to have no glyph

    def typeset(self, latex: str) -> Typeset | None:
        if latex in self._past_limit:
            raise FormulaLimitError
        if latex not in self._known:
            try:
                self._known[latex] = self._katex.typeset(latex)
            except FormulaLimitError:
                self._past_limit.add(latex)
                raise
        return self._known[latex]


class Page:
    """Holds one answer, and what its tests share."""

    def __init__(self, answer: str, formulas: Formulas, check_disallowed_characters: bool) -> None:
        self.raw = answer.replace("\r\n", "\n").replace("\r", "\n")
        self._formulas, self._check_characters = formulas, check_disallowed_characters

    def run(self, test: kinds.Test) -> Failure | None:
        """Returns None if the test passes."""
        match test:
            case kinds.Present():
                return self._presence(test)
            case kinds.Order():
                return self._order(test)
            case kinds.Table():
                return self._table(test)
            case kinds.Baseline():
                return self._baseline(test)
            case kinds.Math():
                return self._math(test)
            case kinds.Format():
                return self._format(test)
            case kinds.Footnote():
                return self._footnote(test)

    @cached_property
    def _text(self) -> str:
        return normalise(self.raw)

    @cached_property
    def _markdown(self) -> list[Grid]:
        return list(markdown_tables(self.raw))

    @cached_property
    def _html(self) -> HtmlTables:
        return HtmlTables(self.raw)

    @cached_property
    def _delimited(self) -> list[list[str]]:
        """Lists the formulas for each kind of delimiter. Each pass deletes what it took."""
        text, found = self.raw, []
        for opening, closing in _DELIMITERS:
            taken = list(pairs(opening, closing, text, least=1))
            found.append([inside.strip() for _, inside in taken])
            starts, ends = [0, *(it.stop for it, _ in taken)], [*(it.start for it, _ in taken), len(text)]
            text = "".join(text[start:end] for start, end in zip(starts, ends, strict=True))
        return found

    def _presence(self, test: kinds.Present) -> Failure | None:
        wanted, text = normalise(test.text), self._text
        if not test.case_sensitive:
            wanted, text = wanted.lower(), text.lower()
        if test.first_n or test.last_n:
            text = text[: test.first_n] + (text[-test.last_n :] if test.last_n else "")
        similarity, nearest = best_part(wanted, text)
        is_there = similarity >= bar(wanted, test.max_diffs)
        if isinstance(test, kinds.Absent):
            return _failure("unwanted_text", text=test.text, found=nearest) if is_there else None
        return None if is_there else _failure("no_text", text=test.text, found=nearest)

    def _order(self, test: kinds.Order) -> Failure | None:
        if (before := near_start(normalise(test.before), self._text, test.max_diffs)) is None:
            return _failure("no_passage", text=test.before)
        if (after := near_start(normalise(test.after), self._text, test.max_diffs, last=True)) is None:
            return _failure("no_passage", text=test.after)
        return None if before < after else _failure("wrong_order", before=test.before, after=test.after)

    def _table(self, test: kinds.Table) -> Failure | None:
        def fits(wanted: str, text: str) -> bool:
            return whole_similarity(wanted, text) >= max(0.5, bar(wanted, test.max_diffs))

        grids = ([] if test.ignore_markdown_tables else self._markdown) + self._html.grids
        relations = {name: text for name in kinds.RELATIONS if (text := normalise(getattr(test, name)))}
        wanted, closest = normalise(test.cell), None
        fitting = ((grid, cell) for grid in grids for cell in grid.cells if fits(wanted, cell.text))
        for grid, cell in fitting:
            for met, (name, text) in enumerate(relations.items()):
                related = grid.related(cell, name)
                if not any(fits(text, other.text) for other in related):
                    if not closest or met > closest[0]:
                        closest = met, name, related
                    break
            else:
                return None
        if self._html.has_odd:
            return _failure("odd_table", cell=test.cell)
        if not closest:
            return _failure("no_cell" if grids else "no_table", cell=test.cell)
        _, name, related = closest
        found = " | ".join(sorted(other.text for other in related))
        return _failure("wrong_neighbour", cell=test.cell, relation=name, text=relations[name], found=found)

    def _baseline(self, test: kinds.Baseline) -> Failure | None:
        if test.max_length is not None:
            text = _IMAGE.sub("", self.raw) if test.max_length_skips_image_alt_tags else self.raw
            count = sum(map(str.isalnum, text))
            return (
                _failure("not_blank", count=count, most=test.max_length) if count > test.max_length else None
            )
        if not any(map(str.isalnum, self.raw)):
            return _failure("no_letters")
        text, copies = SPACES.sub(" ", self.raw), test.max_repeats + 1
        for size in range(1, _LONGEST_REPEAT + 1):
            if size * copies <= len(text) and text.endswith(text[-size:] * copies):
                return _failure("repeats", text=text[-size:], most=test.max_repeats)
        checks = test.check_disallowed_characters
        if (self._check_characters if checks is None else checks) and (found := _DISALLOWED.search(text)):
            return _failure("disallowed_character", found=found[0])
        return None

    def _math(self, test: kinds.Math) -> Failure | None:
        delimited = self._delimited[: 2 if test.ignore_dollar_delimited else None]
        formulas = dict.fromkeys(latex for found in delimited for latex in found)
        if not formulas:
            return _failure("no_formula", math=test.math)
        if test.math in formulas:
            return None
        try:
            wanted = self._formulas.typeset(test.math)
            if not wanted or not wanted.glyphs.all:  # with nothing to place, any formula will do
                self._formulas.empty.add(test.math)
                return None
        except FormulaLimitError:
            return _failure("formula_limit", math=test.math)
        # The likeliest go first, so that a pass typesets few.
        bare = "".join(test.math.split())
        ranked = sorted(formulas, key=lambda latex: -whole_similarity(bare, "".join(latex.split())))
        code = "wrong_formula"
        for latex in (it for it in ranked if may_hold(it, wanted)):
            try:
                if (formula := self._formulas.typeset(latex)) and _contains(formula, wanted):
                    return None
            except SearchLimitError:
                code = "search_limit"
            except FormulaLimitError:
                code = "formula_limit"
        return _failure(code, math=test.math, found=ranked[0])

    def _format(self, test: kinds.Format) -> Failure | None:
        pieces = [
            inside for marks in _FORMATS[test.format] for _, inside in pairs(marks[0], marks[1], self.raw)
        ]
        if test.format == "heading":
            pieces += _HEADING.findall(self.raw)
        fold = str if test.case_sensitive else str.lower
        wanted = fold(normalise(test.text))
        least = bar(wanted, test.max_diffs)
        if any(best_part(wanted, fold(normalise(piece)))[0] >= least for piece in set(pieces)):
            return None
        return _failure("no_format", text=test.text, format=test.format)

    def _footnote(self, test: kinds.Footnote) -> Failure | None:
        if not (marks := list(self._marks(test.marker))):
            return _failure("no_marker", marker=test.marker)
        before = (self.raw[max(mark.start() - _FOOTNOTE_CONTEXT, 0) : mark.start()] for mark in marks)
        after = (self.raw[mark.end() : mark.end() + _FOOTNOTE_CONTEXT] for mark in marks)
        for code, given, contexts in (
            ("not_before_marker", test.appears_before_marker, before),
            ("not_after_marker", test.appears_after_marker, after),
        ):
            if given is None:
                continue
            wanted = _squeeze(text := normalise(given))
            near = slice(-2 * len(wanted), None) if contexts is before else slice(2 * len(wanted))
            squeezed = filter(None, map(_squeeze, contexts))
            if not any(best_part(wanted, it[near])[0] >= bar(text, test.max_diffs) for it in squeezed):
                return _failure(code, marker=test.marker, text=given)
        return None

    def _marks(self, marker: str) -> Iterator[re.Match[str]]:
        yield from re.finditer(rf"\[\^{re.escape(marker)}\](?!:)", self.raw)
        yield from re.finditer(f"<sup[^>]*>{re.escape(marker)}</sup>", self.raw, re.IGNORECASE)
        if marker.isascii() and marker.isdigit():
            yield from re.finditer(marker.translate(_SUPERSCRIPTS), self.raw)


def _contains(formula: Typeset, wanted: Typeset) -> bool:
    if wanted.mathml in formula.mathml:
        return True
    return wanted.glyphs.counts <= formula.characters and holds(formula.glyphs, wanted.glyphs)


def _squeeze(text: str) -> str:
    return "".join(filter(str.isalnum, normalise(text))).lower()


@dataclass(frozen=True)
class Verdict:
    failure: Failure | None  # None if the test passed
    share: float = 0  # of the attempts that passed
    by_blank_page: bool = False  # it passed, and would not have without blank attempts
    by_any_formula: bool = False  # it passed, and its own formula asks for nothing


def judge(test: kinds.Test, attempts: list[Page], formulas: Formulas) -> Verdict:
    """Passes a test if more than half of the attempts at its page do."""
    if not attempts:
        return Verdict(Failure("unanswered"))
    outcomes = [attempt.run(test) for attempt in attempts]
    passing = [attempt for attempt, failure in zip(attempts, outcomes, strict=True) if not failure]
    share = len(passing) / len(attempts)
    if share <= 0.5:
        failures = list(filter(None, outcomes))
        return Verdict(next((it for it in failures if it.code in _UNDECIDED), failures[0]), share)
    written = sum(bool(attempt.raw.strip()) for attempt in passing)
    by_any_formula = isinstance(test, kinds.Math) and test.math in formulas.empty
    return Verdict(None, share, 2 * written <= len(attempts), by_any_formula)
