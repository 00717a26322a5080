"""The simpler matcher that takes over when growing runs is too much work (Q14)."""

from statistics import median
from typing import NamedTuple

import numpy as np

from ocrlab.scoring.pages.assignment import assign
from ocrlab.scoring.pages.distance import ned_matrix
from ocrlab.scoring.pages.items import Item, Kind
from ocrlab.scoring.pages.match.pairs import Pair
from ocrlab.scoring.pages.normalise import normalise

_LONGEST_CHUNK = 10
_CLOSING = tuple('.!?。！？;；:：)]}」』”’"')
_CONTINUING = tuple(",.;:!?)]}%")


class _Entry(NamedTuple):
    place: int
    item: Item
    string: str


def fallback_match(truth: list[Item], predicted: list[Item]) -> list[Pair]:
    blocks = _entries(truth)
    pieces = sorted(_entries(predicted), key=lambda entry: entry.item.start)
    lengths = [len(block.string) for block in blocks if block.item.kind is Kind.TEXT]
    chunks = _chunks(pieces, int(median(lengths)) if lengths else 120)
    strings = ["".join(piece.string for piece in chunk) for chunk in chunks]
    costs = ned_matrix([block.string for block in blocks], strings)
    pairs = [
        Pair((place,), item.category, (item.order,), item.content, string) for place, item, string in blocks
    ]
    for row, column in assign(costs + _penalties(blocks, chunks)):
        chunk, cost = chunks[column], costs[row, column]
        if cost <= _farthest(blocks[row], chunk[0]):
            subtypes = {piece.item.category for piece in chunk}
            pairs[row] = pairs[row]._replace(
                cost=cost,
                predicted_indices=tuple(piece.place for piece in chunk),
                subtype=subtypes.pop() if len(subtypes) == 1 else "text_block",
                start=chunk[0].item.start,
                predicted_raw=" ".join(piece.item.content for piece in chunk),
                predicted=strings[column],
            )
    return pairs


def _entries(items: list[Item]) -> list[_Entry]:
    return [_Entry(place, item, string) for place, item in enumerate(items) if (string := normalise(item))]


def _chunks(pieces: list[_Entry], typical: int) -> list[list[_Entry]]:
    """Text is gathered into chunks about as long as a typical block. A formula is a chunk by itself."""
    short = max(24, min(72, int(typical * 0.45)))
    target = max(2 * short, min(220, int(typical * 0.95)))
    cap = max(target + 48, min(320, int(typical * 1.35)))
    chunks: list[list[_Entry]] = []
    for piece in pieces:
        chunk = chunks[-1] if chunks else []
        length = sum(len(member.string) for member in chunk)
        if (
            0 < len(chunk) < _LONGEST_CHUNK
            and chunk[0].item.kind is piece.item.kind is Kind.TEXT
            and length + len(piece.string) <= cap
            and (
                length < target
                or _is_open(chunk[-1])
                or (len(chunk) == 1 and (len(piece.string) <= short or _continues(piece)))
            )
        ):
            chunk.append(piece)
        else:
            chunks.append([piece])
    return chunks


def _is_open(piece: _Entry) -> bool:
    return not piece.item.content.rstrip().endswith(_CLOSING)


def _continues(piece: _Entry) -> bool:
    first = piece.item.content.lstrip()[0]
    return first.islower() or first.isdigit() or first in _CONTINUING


def _penalties(blocks: list[_Entry], chunks: list[list[_Entry]]) -> np.ndarray:
    """For pairing text with a formula, and for lying far from the expected place."""
    block_is_formula = np.array([block.item.kind is Kind.FORMULA for block in blocks], dtype=bool)[:, None]
    chunk_is_formula = np.array([chunk[0].item.kind is Kind.FORMULA for chunk in chunks], dtype=bool)
    kinds = 0.18 * (block_is_formula & ~chunk_is_formula) + 0.10 * (~block_is_formula & chunk_is_formula)
    expected = np.round(np.arange(len(blocks)) * (len(chunks) - 1) / max(len(blocks) - 1, 1))
    excess = abs(np.arange(len(chunks)) - expected[:, None]) - min(len(chunks) // 6 + 6, 48)
    return np.asarray(kinds + np.where(excess > 0, 0.30 + 0.02 * excess, 0))


def _farthest(block: _Entry, piece: _Entry) -> float:
    steps = ((6, 0.40), (20, 0.55), (80, 0.68))
    limit = next((limit for length, limit in steps if len(block.string) <= length), 0.78)
    return limit if block.item.kind is piece.item.kind else limit - 0.08
