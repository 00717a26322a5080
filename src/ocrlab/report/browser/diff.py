"""Character diffs, and the confusions that they show."""

import re
from collections import Counter
from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

_SLACK = 1000  # what a looping answer says past twice the label and this much is simply added
_LONG_TEXT = 64
_CHANCE_MATCH = 2  # in a long text, so few equal Latin letters amid changes are chance, and clutter the diff
_LATIN = re.compile("[A-Za-z ]+")
_LONGEST_CONFUSION = 2  # a longer replaced stretch is another word, not misread characters


def diff(label: str, prediction: str) -> list[int]:
    """Counts of code points, in threes: kept, missing from the prediction, added by it. The rest is kept."""
    if label == prediction:
        return []
    if label and label in prediction:  # keep it whole, although as few edits might scatter it
        before, _, after = prediction.partition(label)
        return [0, 0, len(before)] * bool(before) + [len(label), 0, len(after)] * bool(after)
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


def confusions(label: str, prediction: str, counts: list[int]) -> Iterator[tuple[str, str]]:
    """Each character of the label that was read as another."""
    read = written = 0
    for kept, missing, added in zip(counts[::3], counts[1::3], counts[2::3], strict=True):
        read, written = read + kept, written + kept
        if missing == added <= _LONGEST_CONFUSION:
            pairs = zip(label[read : read + missing], prediction[written : written + added], strict=True)
            yield from (pair for pair in pairs if pair[0] != pair[1] and not any(map(str.isspace, pair)))
        read, written = read + missing, written + added


def commonest(by_model: list[Counter[tuple[str, str]]], most: int) -> list[tuple[tuple[str, str], list[int]]]:
    """The pairs that are commonest over all models, each with every model's count."""
    overall: Counter[tuple[str, str]] = sum(by_model, Counter())
    return [(pair, [counts[pair] for counts in by_model]) for pair, _ in overall.most_common(most)]
