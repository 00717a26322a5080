"""TEDS (Zhong et al., 2020): one less the tree edit distance of two tables, over the larger one's size."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ocrlab.scoring.pages import limits
from ocrlab.scoring.pages.distance import ned_matrix
from ocrlab.scoring.pages.table_parser import Element, parse_table
from ocrlab.scoring.pages.tree_distance import tree_distance

Label = tuple[str, int, int]  # tag, colspan, rowspan


class TableScores(NamedTuple):
    teds: float = 0
    teds_s: float = 0  # structure only: every cell counts as empty


@dataclass
class _Tree:
    """Nodes in post-order. A cell is a leaf, and what is in it is its content."""

    leftmost: list[int] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    contents: list[str | tuple[str, ...]] = field(default_factory=list)

    def add(self, element: Element) -> "_Tree":
        first = len(self.labels)
        if element.tag == "td":
            self.labels.append(("td", int(element.get("colspan", 1)), int(element.get("rowspan", 1))))
            self.contents.append(tuple(_tokens(element)) if len(element) else element.text or "")
        else:
            for child in element:
                self.add(child)
            self.labels.append((element.tag, 0, 0))
            self.contents.append("")
        self.leftmost.append(first)
        return self


def table_scores(truth: str, predicted: str) -> TableScores:
    """Of two normalised tables. Raises `TooMuchWorkError` where the official evaluator would time out."""
    tables = [table for html in (truth, predicted) if (table := parse_table(html)) is not None]
    if len(tables) < 2:
        return TableScores()
    # Q15: elements inside cells count, so markup in cells raises the scores.
    if not (size := max(int(table.xpath("count(.//*)")) for table in tables)):
        return TableScores()
    try:
        one, other = (_Tree().add(table) for table in tables)
    except ValueError:  # a span that is no integer
        return TableScores()
    if len(one.labels) * len(other.labels) > limits.TREE_COUPLES:
        raise limits.TooMuchWorkError
    codes = {label: code for code, label in enumerate({*one.labels, *other.labels})}
    differ = np.not_equal.outer(*([codes[label] for label in tree.labels] for tree in (one, other)))
    distance = tree_distance(
        one.leftmost, other.leftmost, np.maximum(differ, ned_matrix(one.contents, other.contents))
    )
    is_same_shape = (one.leftmost, one.labels) == (other.leftmost, other.labels)
    structure = 0 if is_same_shape else tree_distance(one.leftmost, other.leftmost, differ.astype(np.float64))
    return TableScores(1 - distance / size, 1 - structure / size)


def _tokens(element: Element) -> Iterator[str]:
    yield from element.text or ""
    for child in element:
        yield f"<{child.tag}>"
        yield from _tokens(child)
        if child.tag != "unk":
            yield f"</{child.tag}>"
        if child.tag != "td":
            yield from child.tail or ""
