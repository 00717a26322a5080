"""A place in the reference, and how well a stretch of an answer fits it.

The weights set an order of evidence. A letter of the field's own line counts 1, and outweighs all else.
Next come the two neighbouring lines together, then the value itself, then one neighbouring line alone.
"""

from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein, Prefix

from ocrlab.scoring.names.letters import Letters

REACH = 16  # letters of context on each side
_NEIGHBOUR, _BOTH_NEIGHBOURS, _VALUE, _CLEAN_EDGE, _SAME_DEPTH = 0.3, 0.6, 0.5, 0.3, 0.01
# Clean edges and one neighbour, or clean edges and half the value.
LEAST_FIT = 2 * _CLEAN_EDGE + _VALUE / 2 - _SAME_DEPTH
COLONS = frozenset(":：")


def agreement(ours: str, theirs: str, edits: int = 2) -> int:
    """How many letters agree from the start, less one for each edit that it pays to step over."""
    same = Prefix.similarity(ours, theirs)
    if not edits or len(ours) - same < 2:
        return same
    ours, theirs = ours[same:], theirs[same:]
    # Stepping over pays only if two letters agree soon after.
    near = theirs[: edits + 3]
    if ours[:2] not in near and ours[1:3] not in near and (edits < 2 or (ours[2:4] or "\0") not in near):
        return same
    edits -= 1
    beyond = max(
        agreement(ours[1:], theirs[1:], edits),
        agreement(ours, theirs[1:], edits),
        agreement(ours[1:], theirs, edits),
    )
    return same + max(beyond - 1, 0)


@dataclass(frozen=True, slots=True)
class Support:
    """What one side of a stretch says for a place."""

    own: int  # letters of the place's own line that agree
    neighbour: float  # the share of the next line out that agrees
    seamless: bool  # the reference's text goes on from here, even if nothing marks an edge


@dataclass(frozen=True, slots=True)
class Side:
    """The reference's letters on one side of a place, read outwards from it."""

    own: str
    neighbour: str | None  # None: out of reach. Empty: the document ends here

    @property
    def text(self) -> str:
        return self.own + (self.neighbour or "")

    def support(self, outwards: str) -> Support:
        own, size = agreement(self.own, outwards), len(self.own)
        if self.neighbour is None:
            share = own / size
        elif self.neighbour:
            # A misread line may have gained or lost a letter.
            line_ends = (size,) if own == size or (not own and size > 2) else (size - 1, size, size + 1)
            share = max(agreement(self.neighbour, outwards[end:]) for end in line_ends) / len(self.neighbour)
        else:
            share = float(len(outwards) <= size)
        seamless = _goes_on(self.own or self.neighbour or "", outwards) or (size == 1 and share >= 0.5)
        return Support(own, share, seamless)


class Place:
    def __init__(self, reference: Letters, start: int, end: int, kind: str | None = None) -> None:
        self.start, self.end, self.kind = start, end, kind
        self.value = reference.text[start:end]
        self._depth = start / len(reference.text)
        # A label that ends in a colon belongs to its value, even from the line above.
        labelled = not COLONS.isdisjoint(reference.gap(start))
        first, last = reference.line_start(max(start - labelled, 0)), reference.line_end(end - 1)
        above = reference.line_start(first - 1) if first else 0
        below = reference.line_end(last) if last < len(reference.text) else last
        self.before = _side(reference.text[first:start][::-1], reference.text[above:first][::-1])
        self.after = _side(reference.text[end:last], reference.text[last:below])
        self.alone = not (self.before.own or self.after.own)

    def support_before(self, answer: Letters, start: int) -> Support:
        return self.before.support(answer.text[max(start - 2 * REACH - 2, 0) : start][::-1])

    def support_after(self, answer: Letters, end: int) -> Support:
        return self.after.support(answer.text[end : end + 2 * REACH + 2])

    def fit(self, found: str, before: Support, after: Support, clean_edges: int, depth: float) -> float:
        return (
            before.own
            + after.own
            + _NEIGHBOUR * (before.neighbour + after.neighbour)
            + _BOTH_NEIGHBOURS * before.neighbour * after.neighbour
            + _VALUE * Levenshtein.normalized_similarity(self.value, found)
            + _CLEAN_EDGE * clean_edges
            - _SAME_DEPTH * abs(depth - self._depth)
        )


def _goes_on(context: str, outwards: str) -> bool:
    """Whether the context starts right here, and not after a letter or two that the reference lacks."""
    here = agreement(context, outwards)
    if here < (1 if outwards[:1] == context[:1] else 2):
        return False
    return here == len(context) or all(here >= agreement(context, outwards[skip:]) for skip in (1, 2))


def _side(own: str, neighbour: str) -> Side:
    return Side(own[:REACH], neighbour[:REACH] if len(own) <= REACH else None)
