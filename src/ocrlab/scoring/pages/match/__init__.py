"""Pairs the ground truth's items with the answer's. This module has the types that all matchers share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ocrlab.scoring.pages.distance import lev
from ocrlab.scoring.pages.items import DISPLAY, Item
from ocrlab.scoring.pages.latex import stack
from ocrlab.scoring.pages.normalise import normalise


class MatchSide:
    """One side of a matching is a list of items, without those that normalise to nothing.

    Q11: indices refer to this filtered list, and yet the official evaluator reads an item's order, start,
    subtype, source and attributes at the same index of the unfiltered one. So a `---` shifts all later ones.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        kept = [(item, string) for item in items if (string := normalise(item))]
        self.items = [item for item, _ in kept]
        self.strings = [string for _, string in kept]
        self.unfiltered = items[: len(kept)]

    def __len__(self) -> int:
        return len(self.items)


class ItemPair(NamedTuple):
    """A pair joins items of the ground truth with the predictions that stand for them, if there are any."""

    truth_indices: tuple[int, ...]
    category: str
    blocks: tuple[Item, ...]  # whose orders and attributes count, which Q11 may shift
    truth_raw: str
    truth: str
    cost: float = 1  # steers the matching; the scores measure the strings again
    predicted_indices: tuple[int, ...] = ()
    subtype: str = ""
    start: int | None = None
    predicted_raw: str = ""
    predicted: str = ""

    @property
    def orders(self) -> tuple[float, ...]:
        return tuple(block.order for block in self.blocks)

    def edits(self) -> "EditCount":
        truth, predicted = self.truth or self.truth_raw, self.predicted or self.predicted_raw
        return EditCount(lev(truth, predicted), max(len(truth), len(predicted)))


class EditCount(NamedTuple):
    distance: int
    length: int  # of the longer string


def edit_ratio(pairs: Sequence[ItemPair]) -> float | None:
    """Return the pairs' edits over their lengths, or None if they hold no text."""
    edits = [pair.edits() for pair in pairs]
    length = sum(edit.length for edit in edits)
    return sum(edit.distance for edit in edits) / length if length else None


@dataclass(frozen=True)
class MatchSides:
    truth: MatchSide
    predicted: MatchSide

    def pair(
        self, rows: Sequence[int], columns: Sequence[int] = (), cost: float = 1, joint: str = ""
    ) -> ItemPair:
        """Build the pair of the truth's items at `rows` and the predictions at `columns`."""
        blocks = [self.truth.items[row] for row in rows]
        category = Counter(block.category for block in blocks).most_common(1)[0][0]
        pair = ItemPair(
            tuple(rows),
            category,
            tuple(self.truth.unfiltered[row] for row in rows),
            _raw(blocks, stacked=category == DISPLAY),
            "".join(self.truth.strings[row] for row in rows),
        )
        if not columns:
            return pair
        first = self.predicted.unfiltered[columns[0]]
        pieces = [self.predicted.items[column] for column in columns]
        return pair._replace(
            cost=cost,
            predicted_indices=tuple(columns),
            subtype=first.category,
            start=first.start,
            predicted_raw=_raw(pieces, stacked="equation" in first.category),
            predicted=joint.join(self.predicted.strings[column] for column in columns),
        )


def _raw(items: Sequence[Item], *, stacked: bool) -> str:
    """Join the items' contents, as the rows of an array if they are formulas."""
    contents = [item.content for item in items]
    return stack(contents) if stacked and len(items) > 1 else "".join(contents)
