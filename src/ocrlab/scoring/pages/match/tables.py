"""Each table of the page takes the nearest predicted one, however far that is."""

from ocrlab.scoring.pages.assignment import assign
from ocrlab.scoring.pages.distance import ned_matrix
from ocrlab.scoring.pages.items import Item
from ocrlab.scoring.pages.match.pairs import Pair, Side, Sides


def match_tables(tables: list[Item], predicted: list[Item]) -> list[Pair]:
    """Q13: surplus tables cost nothing."""
    if not tables:
        return []
    sides = Sides(Side(tables), Side(predicted))
    chosen = dict(assign(ned_matrix(sides.truth.strings, sides.predicted.strings)))
    pairs = [sides.pair([row], [chosen[row]] if row in chosen else []) for row in range(len(sides.truth))]
    # Q12: the first predicted table has no start, so reading order always counts it as missing.
    return [pair._replace(start=None) if pair.predicted_indices == (0,) else pair for pair in pairs]
