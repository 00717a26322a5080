"""These functions make character diffs, and find the confusions that they show."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from heapq import nsmallest

from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.scorers import strict_form

_SLACK = 1000  # what a looping answer says past twice the label and this much is simply added
_LONG_TEXT = 64
_CHANCE_MATCH = 2  # in a long text, so few equal Latin letters amid changes are chance, and clutter the diff
_LATIN = re.compile("[A-Za-z ]+")
_LONGEST_CONFUSION = 2  # a longer replaced stretch is another word, not misread characters
_CONTEXT = 12  # characters on each side of a change, in an excerpt
_LONGEST_PIECE = 80
_LONGEST_EXCERPT = 160


def diff(label: str, prediction: str) -> list[int]:
    """Counts code points in threes: kept, missing from the prediction, added by it. The rest is kept."""
    if label == prediction:
        return []
    if label and label in prediction:  # keep it whole, although as few edits might scatter it
        before, _, after = prediction.partition(label)
        leading = [0, 0, len(before)] if before else []
        trailing = [len(label), 0, len(after)] if after else []
        return leading + trailing
    chance = _CHANCE_MATCH if len(label) > _LONG_TEXT else 0
    counts: list[int] = []
    kept = read = written = 0
    edits = Levenshtein.editops(label, prediction[: 2 * len(label) + _SLACK], score_hint=32)
    blocks = [(block.a, block.b, block.size) for block in edits.as_matching_blocks()[:-1]]
    for start, there, size in [*blocks, (len(label), len(prediction), 0)]:
        if 0 < size <= chance and start > read and _LATIN.fullmatch(label, start, start + size):
            continue
        if start > read or there > written:
            counts += (kept, start - read, there - written)
        kept, read, written = size, start + size, there + size
    return counts


@lru_cache(maxsize=1024)  # a model's answer is an example in many of its pairs
def excerpt(label: str, prediction: str) -> tuple[tuple[str, str], ...]:
    """Returns the first changes and their context, as pieces that are `kept`, `missing` or `added`."""
    pieces, shown = [], 0
    for kind, text in _pieces(strict_form(label), strict_form(prediction)):
        if shown > _LONGEST_EXCERPT:
            pieces.append(("kept", "…"))
            break
        most = 2 * _CONTEXT if kind == "kept" else _LONGEST_PIECE
        brief = text if len(text) <= most + 1 else f"{text[: most // 2]}…{text[-most // 2 :]}"
        shown += len(brief)
        if brief:
            pieces.append((kind, brief))
    return tuple(pieces)


def _pieces(label: str, prediction: str) -> Iterator[tuple[str, str]]:
    read = written = 0
    for kept, missing, added in _threes(diff(label, prediction)):
        yield "kept", label[read : (read := read + kept)]
        yield "missing", label[read : (read := read + missing)]
        yield "added", prediction[written + kept : (written := written + kept + added)]
    yield "kept", label[read:]


def _threes(counts: list[int]) -> Iterator[tuple[int, int, int]]:
    return zip(counts[::3], counts[1::3], counts[2::3], strict=True)


def confusions(label: str, prediction: str, counts: list[int]) -> Iterator[tuple[str, str]]:
    """Yields each character of the label that was read as another, with that other."""
    read = written = 0
    for kept, missing, added in _threes(counts):
        read, written = read + kept, written + kept
        if missing == added <= _LONGEST_CONFUSION:
            pairs = zip(label[read : read + missing], prediction[written : written + added], strict=True)
            yield from (pair for pair in pairs if pair[0] != pair[1] and not any(map(str.isspace, pair)))
        read, written = read + missing, written + added


def commonest(by_model: list[Counter[tuple[str, str]]], most: int) -> list[tuple[tuple[str, str], list[int]]]:
    """Returns the pairs that are commonest over all models, each with every model's count."""
    overall: Counter[tuple[str, str]] = sum(by_model, Counter())
    # Counter's own order would fill a tie with the first model's mistakes.
    pairs = nsmallest(most, overall, key=lambda pair: (-overall[pair], pair))
    return [(pair, [counts[pair] for counts in by_model]) for pair in pairs]
