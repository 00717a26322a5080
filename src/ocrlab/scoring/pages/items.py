"""Defines the item, which is the unit of matching: a block of the ground truth, or a piece of the answer."""

from enum import Enum
from typing import NamedTuple

DISPLAY = "equation_isolated"
INLINE = "equation_inline"
CAPTION = "equation_caption"


class ItemKind(Enum):
    """The kind of an item decides how it is normalised, and which matching it takes part in."""

    TEXT = "text"
    FORMULA = "formula"
    SPARE_FORMULA = "spare formula"  # text that looks like a formula; only the formula matching sees it
    TABLE = "table"


class Item(NamedTuple):
    """An item is a paragraph, a formula, a row of a formula or a table, with its place on the page."""

    kind: ItemKind
    category: str  # the block's category, or the piece's subtype
    content: str
    start: int = 0  # a piece's offset in the answer, as that stood at the step that found it (Q4)
    end: int = 0
    order: float = 0  # a block's place in reading order, or 0 if it has none
    source: int = 0  # for a formula's row, the index of the formula that it was cut from
    attributes: tuple[str, ...] = ()  # a block's, each such as `with_span=True`
