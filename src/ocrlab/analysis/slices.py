"""Slices divide the samples by each attribute, and by the length of their label."""

from bisect import bisect_left
from collections import defaultdict

from ocrlab.records import attributes_of
from ocrlab.scoring.group_mean import group_places
from ocrlab.scoring.metric import Rows

LABEL_LENGTH = "label length"
GROUP = "group"  # of a mean of groups. The attribute of this name marks documents, and is no slice
MOST_VALUES = 50  # an attribute with more names samples; it doesn't divide them
_LENGTH_TOPS = (0, 1, 2, 4, 8, 16, 64, 256, 1024, 4096)


def slice_places(rows: Rows) -> dict[str, dict[str, list[int]]]:
    """Maps each attribute and value to its rows' indexes. It leaves out an attribute that divides nothing."""
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    lengths = defaultdict(list)
    for place, (row, attributes) in enumerate(zip(rows, attributes_of(rows), strict=True)):
        lengths[bisect_left(_LENGTH_TOPS, len(row["label"]))].append(place)
        for attribute, value in attributes.items():
            if attribute != "group" and value != "":
                found[attribute][str(value)].append(place)
    slices = {attribute: dict(sorted(values.items())) for attribute, values in found.items()}
    slices[LABEL_LENGTH] = {_length_name(band): lengths[band] for band in sorted(lengths)}
    groups = {GROUP: named} if 1 < len(named := group_places(rows)) <= MOST_VALUES else {}
    return groups | {
        attribute: values
        for attribute, values in slices.items()
        if len(values) <= MOST_VALUES and any(len(places) < len(rows) for places in values.values())
    }


def _length_name(band: int) -> str:
    least = _LENGTH_TOPS[band - 1] + 1 if band else 0
    if band == len(_LENGTH_TOPS):
        return f"{least}+"
    return str(least) if least == _LENGTH_TOPS[band] else f"{least}–{_LENGTH_TOPS[band]}"
