"""Reading order: the edit distance between the blocks' own order and the order of their predictions."""

from collections.abc import Sequence

from ocrlab.scoring.pages.distance import ned
from ocrlab.scoring.pages.match.pairs import Pair


def reading_orders(pairs: Sequence[Pair]) -> tuple[list[float], list[float]]:
    """A block that was missed is absent from the second list, so it counts as an order error too."""
    placed = sorted((pair for pair in pairs if pair.start is not None), key=lambda pair: pair.start or 0)
    return sorted(_orders(pairs)), _orders(placed)


def order_edit(pairs: Sequence[Pair]) -> float | None:
    truth, predicted = reading_orders(pairs)
    ranks = {order: rank for rank, order in enumerate(truth)}
    return ned([ranks[order] for order in truth], [ranks[order] for order in predicted]) if truth else None


def _orders(pairs: Sequence[Pair]) -> list[float]:
    return [order for pair in pairs for order in pair.orders if order]
