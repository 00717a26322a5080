"""Defines a metric that weighs groups alike. The data names them, and a sample may be in several."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import fmean

from ocrlab.scoring.metric import Metric, Rows, Term

GROUPS = "by_group"  # a column: JSON that maps each of a row's groups to its numerator and denominator


class GroupPlaces(list[int]):
    """Lists the rows that have a part in a group. As a slice, only that part of them counts."""

    def __init__(self, group: str) -> None:
        super().__init__()
        self.group = group


@dataclass(frozen=True)
class GroupTerm(Term):
    group: str = ""

    def counts(self, rows: Rows) -> tuple[list[float], list[float]]:
        pairs = [_parsed(row[GROUPS]).get(self.group, (0, 0)) for row in rows]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


@dataclass(frozen=True)
class GroupMean(Metric):
    """Averages the shares of the groups that the rows have, times the weight of its one term."""

    def by_group(self, rows: Rows) -> dict[str, float]:
        counts = {name: GroupTerm(GROUPS, group=name).counts(rows) for name in group_places(rows)}
        weight = sum(term.weight for term in self.terms)
        return {name: weight * sum(above) / sum(below) for name, (above, below) in counts.items()}

    def value(self, rows: Rows) -> float | None:
        return fmean(shares.values()) if (shares := self.by_group(rows)) else None


def with_terms(metric: Metric, rows: Rows) -> Metric:
    """Gives a mean of groups a term for each group of these rows, unless it has them already."""
    if not isinstance(metric, GroupMean) or isinstance(metric.terms[0], GroupTerm) or not rows:
        return metric
    names = group_places(rows)
    weight = metric.terms[0].weight / len(names)
    return replace(metric, terms=tuple(GroupTerm(GROUPS, weight=weight, group=name) for name in names))


def group_places(rows: Rows) -> dict[str, list[int]]:
    """Maps each group, in the order of their names, to its rows' indexes."""
    found: dict[str, list[int]] = {}
    for place, row in enumerate(rows):
        for name in _parsed(row.get(GROUPS) or "{}"):
            found.setdefault(name, GroupPlaces(name)).append(place)
    return dict(sorted(found.items()))


@lru_cache(maxsize=4096)
def _parsed(cell: str) -> dict[str, tuple[float, float]]:
    return dict(json.loads(cell))
