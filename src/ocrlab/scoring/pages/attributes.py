"""Averages scores by block attribute, such as TEDS over the tables that have merged cells.

These are the official evaluator's `group` figures. Unlike all others, they are means over samples (a table,
a formula's row, or a pair of text blocks), and not over pages.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import fsum
from typing import TypedDict


class AttributeScore(TypedDict):
    """This is one metric's mean over a page's samples that have one attribute."""

    attribute: str  # such as `table.with_span=True`
    metric: str
    samples: int
    mean: float


def score_attributes(
    metric: str, attributes: Iterable[Sequence[str]], scores: Iterable[float]
) -> list[AttributeScore]:
    """Average a page's scores by attribute, given the attributes and the score of each sample."""
    found = defaultdict(list)
    for names, score in zip(attributes, scores, strict=True):
        for name in names:
            found[name].append(score)
    return [
        AttributeScore(attribute=name, metric=metric, samples=len(values), mean=fsum(values) / len(values))
        for name, values in found.items()
    ]


def attribute_figures(scores: Iterable[AttributeScore]) -> dict[str, float]:
    """Merge the scores of many pages, under flat keys such as `table.with_span=True.teds` and `….samples`."""
    found = defaultdict(list)
    for score in scores:
        found[score["attribute"], score["metric"]].append(score)
    figures: dict[str, float] = {}
    for (attribute, metric), pages in sorted(found.items()):
        figures[f"{attribute}.samples"] = samples = sum(page["samples"] for page in pages)
        figures[f"{attribute}.{metric}"] = fsum(page["mean"] * page["samples"] for page in pages) / samples
    return figures
