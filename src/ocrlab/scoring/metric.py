"""Defines metrics as sums of per-sample counts, so that each can be sliced or resampled without the text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any

Rows = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Term:
    """A term is one column's sum over another's, in the rows whose numerator is not null."""

    numerator: str
    denominator: str | None = None  # None: each row counts once, which gives a mean
    weight: float = 1
    least_denominator: int = 0  # 1 for error rates: with no reference text, jiwer gives the edit count

    def counts(self, rows: Rows) -> tuple[list[float], list[float]]:
        """Return each row's numerator and denominator. Both are 0 where the row has no value."""
        values = [row.get(self.numerator) for row in rows]  # an older ocrlab may not have counted it
        sizes = [row.get(self.denominator, 0) for row in rows] if self.denominator else [1] * len(rows)
        return (
            [value or 0 for value in values],
            [0 if value is None else size for value, size in zip(values, sizes, strict=True)],
        )


@dataclass(frozen=True)
class Metric:
    """A metric is an offset plus a weighted sum of terms. All but Overall have one term."""

    name: str
    terms: tuple[Term, ...]
    offset: float = 0
    higher_is_better: bool = True
    proportion: bool = False  # each sample that counts scores 0 or 1
    scale: float = 100  # what to multiply by to show it out of 100

    def value(self, rows: Rows) -> float | None:
        """Return the metric over these rows, or None if no sample has what it needs."""
        total = self.offset
        for term in self.terms:
            numerators, denominators = term.counts(rows)
            if not (size := max(fsum(denominators), term.least_denominator)):
                return None
            total += term.weight * fsum(numerators) / size
        return total


def mean(name: str, *, higher_is_better: bool = True, proportion: bool = False) -> Metric:
    """Define the mean of the column that has the metric's name."""
    return Metric(name, (Term(name),), higher_is_better=higher_is_better, proportion=proportion)


def error_rate(name: str, edits: str, length: str) -> Metric:
    """Define a corpus-level error rate: all edits over the length of all labels."""
    return Metric(name, (Term(edits, length, least_denominator=1),), higher_is_better=False)
