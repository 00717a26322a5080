"""Seeded, stratified subsets."""

from collections import defaultdict
from collections.abc import Sequence

from ocrlab._util.hashing import hash_bytes
from ocrlab.records import Sample

_MAX_VALUES = 12


def stratified(samples: Sequence[Sample], count: int | None) -> list[Sample]:
    """`count` samples in their own order, each stratum in proportion. A larger count contains a smaller.

    Labels play no part, so correcting one does not change the subset.
    """
    if count is None or count >= len(samples):
        return list(samples)
    key = _stratum_key(samples)
    strata = defaultdict(list)
    for sample in samples:
        strata[sample.attributes.get(key)].append((hash_bytes(sample.id.encode()), sample.id))
    # Spreading each shuffled stratum evenly over one line makes every prefix of the line proportional.
    line = sorted(
        ((rank + 0.5) / len(members), member)
        for members in strata.values()
        for rank, member in enumerate(sorted(members))
    )
    chosen = {image for _, (_, image) in line[:count]}
    return [sample for sample in samples if sample.id in chosen]


def _stratum_key(samples: Sequence[Sample]) -> str:
    """The first attribute with few values."""
    for key in dict.fromkeys(key for sample in samples for key in sample.attributes):
        if key != "group" and 1 < len({sample.attributes.get(key) for sample in samples}) <= _MAX_VALUES:
            return key
    return ""
