"""The unit of matching: a block of the ground truth, or a piece of the answer."""

from enum import Enum
from typing import NamedTuple

DISPLAY = "equation_isolated"
INLINE = "equation_inline"
CAPTION = "equation_caption"


class ItemKind(Enum):
    TEXT = "text"
    FORMULA = "formula"
    SPARE_FORMULA = "spare formula"  # text that looks like a formula; only the formula matching sees it
    TABLE = "table"


class Item(NamedTuple):
    kind: ItemKind
    category: str  # the block's category, or the piece's subtype
    content: str
    start: int = 0  # of a piece: offsets into the answer as it stood at the step that found it (Q4)
    end: int = 0
    order: float = 0  # of a block: its place in reading order; 0 is none
    source: int = 0  # of a formula's row: which formula it was cut from
